"""A PostgreSQL server of the tests' own, which they may restart."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from tests.support.service import free_port


def programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class Postgres:
    def __init__(self):
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="lrface-pg-")), free_port()
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "-U", "lrface", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.control("start")

    def _run(self, program, *words):
        subprocess.run(
            [programs() / program, "-D", self.folder / "data", *words],
            user=self.user,
            cwd=self.folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def control(self, action):
        options = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1"
        self._run("pg_ctl", action, "-w", "-m", "immediate", "-o", options, "-l", self.folder / "log")

    def new_database(self):
        name, server = f"t{uuid.uuid4().hex}", f"postgresql://lrface@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def close(self):
        self.control("stop")
        shutil.rmtree(self.folder)
