"""A PostgreSQL server of the tests' own, which they may restart."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from tests.support.service import free_port, require, until


def programs():
    found = shutil.which("initdb", path=os.environ.get("POSTGRES_BIN"))
    found = found or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


def with_pgvector(url):
    with psycopg.connect(url) as connection:
        found = connection.execute("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'").fetchone()
    require(found, "POSTGRES_BIN, of a PostgreSQL with pgvector")
    return url


def live_bytes(url):
    """Every value in every table. Dead rows stay on disk until PostgreSQL reuses their space."""
    with psycopg.connect(url) as connection:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
        values = [value for (table,) in tables for row in connection.execute(f"TABLE {table}") for value in row]
    return b"".join(value if isinstance(value, bytes) else str(value).encode() for value in values)


def _answers(url):
    with suppress(psycopg.OperationalError), psycopg.connect(url):
        return True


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

    @contextmanager
    def frozen(self):
        postmaster = psutil.Process(int((self.folder / "data" / "postmaster.pid").read_text().split()[0]))
        postmaster.suspend()
        children = postmaster.children()
        try:
            for child in children:
                child.suspend()
            yield
        finally:
            for process in (*children, postmaster):
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    @contextmanager
    def pooled(self, url):
        """The URL of a PgBouncer in transaction mode, with fewer connections than its clients have."""
        program, port = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin"), free_port()
        require(program, "pgbouncer")
        (users := self.folder / "users.txt").write_text('"lrface" ""')
        (config := self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = trust\n"
            f"auth_file = {users}\npool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
        )
        pooled = url.replace(f":{self.port}/", f":{port}/")
        with subprocess.Popen([program, "--quiet", config], user=self.user) as pooler:
            try:
                until(lambda: _answers(pooled))
                yield pooled
            finally:
                pooler.kill()

    def close(self):
        self.control("stop")
        shutil.rmtree(self.folder)
