"""Background jobs. A job that has ended never changes its status again."""

import time
import uuid
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from lrface.schemas.base import Problem
from lrface.schemas.training import Job, JobRequest, JobStatus, Report
from lrface.storage.database import Write
from lrface.storage.tables import job_erasures, jobs

_UNFINISHED = jobs.c.status.in_(["queued", "running"])
_INTERRUPTED = Problem(code="interrupted", message="The service stopped before the job ended. Submit it again.")


def add(write: Write, request: JobRequest) -> str:
    job_id, now = uuid.uuid4().hex, time.time()
    row = {"status": "queued", "progress": 0, "stage": "waiting", "heartbeat": now, "created_at": now}
    write.connection.execute(sql.insert(jobs), {"id": job_id, "request": request.model_dump_json(), **row})
    return job_id


def _job(row: Any) -> Job:
    return Job(
        id=row.id,
        task=JobRequest.model_validate_json(row.request).task,
        status=row.status,
        progress=row.progress,
        stage=row.stage,
        model=row.model_id,
        error=row.error and Problem.model_validate_json(row.error),
        report=row.report and Report.model_validate_json(row.report),
        created_at=row.created_at,
    )


def get(connection: Connection, job_id: str) -> Job | None:
    row = connection.execute(sql.select(jobs).where(jobs.c.id == job_id)).first() if job_id.isprintable() else None
    return _job(row) if row else None


def request_of(connection: Connection, job_id: str) -> JobRequest:
    return JobRequest.model_validate_json(
        connection.execute(sql.select(jobs.c.request).where(jobs.c.id == job_id)).scalar_one()
    )


def latest(connection: Connection, limit: int) -> list[Job]:
    return [_job(row) for row in connection.execute(sql.select(jobs).order_by(jobs.c.created_at.desc()).limit(limit))]


def unfinished(connection: Connection) -> dict[str, float]:
    """Each such job's last heartbeat."""
    return {
        row.id: row.heartbeat for row in connection.execute(sql.select(jobs.c.id, jobs.c.heartbeat).where(_UNFINISHED))
    }


def update(connection: Connection, job_id: str, **values: Any) -> bool:
    """False when the job has already ended."""
    return bool(connection.execute(sql.update(jobs).where(jobs.c.id == job_id, _UNFINISHED).values(values)).rowcount)


def end(connection: Connection, job_id: str, status: JobStatus, error: Problem | None = None) -> bool:
    connection.execute(sql.delete(job_erasures).where(job_erasures.c.job_id == job_id))
    done = {"progress": 1} if status == "succeeded" else {}
    return update(connection, job_id, status=status, stage=status, error=error and error.model_dump_json(), **done)


def interrupt(connection: Connection, job_id: str) -> None:
    end(connection, job_id, "failed", _INTERRUPTED)


def note_erasures(write: Write, digests: Sequence[bytes]) -> None:
    """Jobs under way may have read these people already, and must leave them out of their models."""
    for job_id in unfinished(write.connection):
        if new := set(digests) - erasures(write.connection, job_id):
            write.connection.execute(sql.insert(job_erasures), [{"job_id": job_id, "digest": digest} for digest in new])


def erasures(connection: Connection, job_id: str) -> set[bytes]:
    return set(connection.scalars(sql.select(job_erasures.c.digest).where(job_erasures.c.job_id == job_id)))
