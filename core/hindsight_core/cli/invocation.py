"""The options that every command shares, and the store that they name."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Literal

import typer

from hindsight_core.adapters.remote.client import connect
from hindsight_core.cli.output import note, print_json, say
from hindsight_core.client import Hindsight
from hindsight_core.config import IN_MEMORY, URL_VARIABLE, Location, locate
from hindsight_core.errors import AccessDeniedError, InvalidInputError, NotFoundError
from hindsight_core.storage.sqlite.files import has_store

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
    is_local: bool = False
    url: str | None = None
    api_key: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, context: typer.Context, path: str | None, as_json: bool) -> "Invocation":
        """The shared options, whether they were given before the command's name or after it."""
        shared = context.ensure_object(cls)
        shared.path = shared.path if path is None else path
        shared.as_json |= as_json
        return shared

    @property
    def server(self) -> str | None:
        """The URL of the server to use. A --path comes before one from the environment."""
        return self.url or (None if self.path or self.is_local else os.environ.get(URL_VARIABLE)) or None

    def on_the_store(self, command: str) -> "Invocation":
        """For a command that needs the store itself, and so leaves a server in the environment aside."""
        if self.url:
            raise InvalidInputError(f"{command} works on the store itself; run it on the server's machine")
        self.is_local = True
        return self

    def open(self, *, create: bool = False, llm: Literal[False] | None = None) -> Hindsight:
        """A client. Without `create`, a missing store reads as empty, so a mistyped path makes no folder."""
        if self.server:
            return connect(self.server, api_key=self.api_key)
        location = self.location
        if location.database_url and self.path is not None:
            note(f"Using {location.name}, not {self.path}, since HINDSIGHT_MEMORY_DATABASE_URL is set.")
        is_missing = location.folder is not None and not location.folder.exists()
        return Hindsight(IN_MEMORY if is_missing and not create else self.path, llm=llm)

    @property
    def location(self) -> Location:
        return locate(self.path)

    @property
    def place(self) -> str:
        return self.server or self.location.name

    def has_store(self) -> bool:
        if self.server:
            return True
        location = self.location
        return has_store(location.folder) if location.folder else not location.keeps_nothing

    def require_bank(self, memory: Hindsight, bank_id: str) -> None:
        if problem := self.missing_bank(memory, bank_id):
            raise NotFoundError(problem)

    def missing_bank(self, memory: Hindsight, bank_id: str) -> str | None:
        """A message that the bank doesn't exist, or None if it does."""
        try:
            memory.banks.get(bank_id)
        except LookupError:
            return self.no_such_bank(bank_id)
        except AccessDeniedError:
            pass  # a key with a scope may use a bank, though not see it whole
        return None

    def report(self, facts: object, sentence: str) -> None:
        """Print the facts if --json was given, and otherwise the sentence."""
        if self.as_json:
            print_json(facts)
        else:
            say(sentence)

    def no_store(self) -> str:
        return f"there is no store in {self.place}; give its folder with --path"

    def no_such_bank(self, bank_id: str) -> str:
        return f"there is no bank {bank_id!r} in {self.place}; `hindsight-memory banks` lists them"


def finish(memory: Hindsight, *, wait: bool) -> None:
    """Finish the jobs that need no LLM. With `wait`, finish all, which includes Chroma's slow import."""
    if wait:
        memory.flush()
    else:
        memory._upkeep.finish_jobs()


@contextmanager
def stop_signal() -> Iterator[threading.Event]:
    """Set by SIGTERM, with which service managers ask for a clean exit."""
    stopped = threading.Event()
    before = signal.signal(signal.SIGTERM, lambda *_: stopped.set())
    try:
        yield stopped
    finally:
        signal.signal(signal.SIGTERM, before)
