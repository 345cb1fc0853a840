"""The options that every command shares, and the store that they name."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from hindsight_core.client import Hindsight
from hindsight_core.config import IN_MEMORY, store_folder
from hindsight_core.errors import NotFoundError
from hindsight_core.services.sqlite_store import has_store

PathOption = Annotated[
    str | None,
    typer.Option(
        "--path", metavar="DIR", help="The store. Default: HINDSIGHT_MEMORY_HOME, else your data folder."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
WaitOption = Annotated[bool, typer.Option("--wait", help="Finish all background work before exiting.")]
BankArgument = Annotated[str, typer.Argument(metavar="BANK", help="Whose memory, such as a user's id.")]
TagsOption = Annotated[list[str] | None, typer.Option(metavar="TAG", help="A tag. Repeat for several.")]


@dataclass
class Invocation:
    path: str | None = None
    as_json: bool = False

    @classmethod
    def of(cls, context: typer.Context, path: str | None, as_json: bool) -> "Invocation":
        """Joins what was given after a command's name to what was given before it."""
        shared = context.ensure_object(cls)
        shared.path = shared.path if path is None else path
        shared.as_json |= as_json
        return shared

    def open(self, *, create: bool = False) -> Hindsight:
        """Without `create` a missing store reads as empty, so a mistyped path leaves no folder behind."""
        folder = store_folder(self.path)
        return Hindsight(self.path if create or (folder and folder.exists()) else IN_MEMORY)

    @property
    def place(self) -> str:
        return str(store_folder(self.path) or IN_MEMORY)

    def existing_store(self) -> Path | None:
        folder = store_folder(self.path)
        return folder if folder and has_store(folder) else None

    def require_bank(self, memory: Hindsight, bank_id: str) -> None:
        if not has_bank(memory, bank_id):
            raise NotFoundError(self.no_such_bank(bank_id))

    def no_store(self) -> str:
        return f"there is no store in {self.place}; give its folder with --path"

    def no_such_bank(self, bank_id: str) -> str:
        return f"there is no bank {bank_id!r} in {self.place}; `hindsight-memory banks` lists them"


def has_bank(memory: Hindsight, bank_id: str) -> bool:
    try:
        memory.banks.get(bank_id)
    except LookupError:
        return False
    return True


def finish(memory: Hindsight, *, wait: bool) -> None:
    """Leaves no local job for the next process. Only `wait` pays for Chroma's import."""
    if wait:
        memory.flush()
    else:
        memory._runtime.worker.flush(None, local_only=True)
