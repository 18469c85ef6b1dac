"""Keys and the audit log."""

import os
import threading
import time
from collections import Counter

from lrface.errors import ConflictError, NotFoundError
from lrface.schemas.access import Audit, Key, KeyRequest, Keys, NewKey
from lrface.services.context import Context
from lrface.storage import access
from lrface.storage.access import AuditEvent, key_digest

ENVIRONMENT_KEY = Key(id="environment", label="LRFACE_API_KEY", role="admin")


def configured_keys(context: Context) -> dict[bytes, Key]:
    secret = context.settings.api_key
    return {key_digest(secret.get_secret_value().encode()): ENVIRONMENT_KEY} if secret else {}


def _is_owner(key: Key) -> bool:
    return key.role == "admin" and key.collection is None


def ensure_admin_key(context: Context) -> None:
    """With no key configured and none stored, make one and leave it where only the owner can read it."""
    if context.settings.api_key:
        return
    with context.database.write() as write:
        if not any(map(_is_owner, access.keys_by_digest(write.connection).values())):
            new = access.add_key(write, KeyRequest(label="first start", role="admin"))
            context.settings.key_file.unlink(missing_ok=True)
            with open(context.settings.key_file, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(new.key)
                file.flush()
                os.fsync(file.fileno())


def create_key(context: Context, request: KeyRequest) -> NewKey:
    with context.database.write() as write:
        return access.add_key(write, request)


def list_keys(context: Context) -> Keys:
    return Keys(keys=list(context.gallery.current().keys.values()))


def revoke_key(context: Context, key_id: str) -> None:
    with context.database.write() as write:
        if not access.delete_key(write, key_id):
            raise NotFoundError("unknown_key", "There is no stored key with that id.")
        if not context.settings.api_key and not any(map(_is_owner, access.keys_by_digest(write.connection).values())):
            raise ConflictError("last_admin_key", "This is the last admin key. Create another one first.")


class AuditLog:
    """Counts requests in memory and writes them about once a second, so that none waits for the disk."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._lock = threading.Lock()
        self._pending: Counter[AuditEvent] = Counter()

    def record(self, key_id: str, action: str, status: int) -> None:
        with self._lock:
            self._pending[int(time.time()), key_id, action, status] += 1

    def flush(self) -> None:
        with self._lock:
            counts, self._pending = self._pending, Counter()
        try:
            if counts:
                with self._context.database.transaction() as connection:
                    access.record(connection, counts)
        except Exception:
            with self._lock:
                self._pending.update(counts)
            raise

    def prune(self) -> None:
        with self._context.database.transaction() as connection:
            access.prune(connection, time.time() - self._context.settings.audit_days * 86400)

    def read(self, offset: int, limit: int) -> Audit:
        self.flush()
        with self._context.database.read() as connection:
            return Audit(entries=access.audit_entries(connection, offset, limit))
