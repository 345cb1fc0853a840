"""What every resource shares."""

from contextlib import AbstractContextManager
from typing import Any, Self, TypeVar

from hindsight_core.engine import Engine
from hindsight_core.errors import NotFoundError
from hindsight_core.models.requests import Page, Scope
from hindsight_core.models.values import check_id
from hindsight_core.models.visibility import View
from hindsight_core.runtime.life_cycle import Runtime
from hindsight_core.storage.tables.reader import Reader

T = TypeVar("T")


class Resource:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def __deepcopy__(self, _: object) -> Self:
        """Like the client that it belongs to, it is shared by the copies of whatever holds it."""
        return self

    @property
    def _engine(self) -> Engine:
        return self._runtime.engine

    def _view(self, reader: Reader, scope: Scope | None = None) -> View:
        return reader.view(self._engine.now(), scope)

    def _redacted(self, bank_id: str, given: dict[str, Any], *names: str) -> dict[str, Any]:
        """The arguments, with no secret in those of these names."""
        texts = (name for name in names if isinstance(given[name], str))
        return given | {name: self._engine.redact([check_id(bank_id)], given[name]) for name in texts}

    def _read(self, bank_id: str) -> AbstractContextManager[Reader]:
        return self._engine.ledger.read(check_id(bank_id))


def page(limit: int | None = None, offset: int = 0) -> Page:
    return Page.of({"limit": limit, "offset": offset})


def only(found: list[T], noun: str, wanted: str, bank_id: str) -> T:
    if not found:
        raise NotFoundError(f"bank {bank_id!r} has no {noun} {wanted!r}; list them to see what it has")
    return found[0]
