"""Back up and restore."""

from pathlib import Path
from typing import Annotated

import typer

from lrface.cli.shared import local_data, local_settings, say


def backup(file: Annotated[Path, typer.Argument(dir_okay=False, help="The file to write.")]) -> None:
    """Copy people, models and keys to one file, even while the service runs."""
    from lrface.errors import ConflictError
    from lrface.storage.backup import save

    if file.exists():
        raise ConflictError("file_exists", f"{file} exists already. Name a new file.")
    with local_data(must_exist=True) as context:
        save(context.database, file)
    say(f"Wrote {file}. It holds faces, and erasing a person does not reach it.")


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A file from `lrface backup`.")],
    replace: Annotated[bool, typer.Option("--replace", help="Erase the people and models that are there now.")] = False,
) -> None:
    """Load a backup into SQLite or PostgreSQL, even while the service runs."""
    from lrface.services import restoring

    restored = restoring.restore(local_settings(), file, replace)
    say(f"Restored {file}.")
    if restored.damaged_copy:
        say(f"The damaged database is now in {restored.damaged_copy}. Delete it soon: erasure does not reach it.")
    if restored.key_advice:
        say(restored.key_advice)
