"""What every route shares: who is calling, how bodies are read, and how replies are written."""

import json
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, ClassVar, TypeVar
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Path, Query, Request
from fastapi.responses import JSONResponse
from pydantic import AfterValidator, ConfigDict, model_validator

from hindsight_core.client import Hindsight
from hindsight_core.errors import NotFoundError
from hindsight_core.models import values
from hindsight_core.models.requests import Scope
from hindsight_core.server.access import Grant
from hindsight_core.server.gate import BANKS
from hindsight_core.server.statuses import NotOfferedError

T = TypeVar("T")
Json = dict[str, Any]

BANK = BANKS + "/{bank_id}"
# The gate leaves paths escaped.
PathId = Annotated[str, Path(), AfterValidator(lambda text: values.check_id(unquote(text), "an id"))]
Size = Annotated[int, Query(ge=0, lt=2**31)]
TagList = Annotated[list[str] | None, Query()]


class JsonReply(JSONResponse):
    """Returned as it is, so that FastAPI doesn't walk and copy each result."""

    def render(self, content: Any) -> bytes:
        # As ASCII, since an id may hold half a surrogate pair.
        return json.dumps(content, separators=(",", ":"), default=datetime.isoformat).encode()


class Body(values.Request):
    """A null is an option left out. An unknown option is refused, unless it asks for what happens anyway."""

    # FastAPI warns of a deferred model when it first meets it.
    model_config = ConfigDict(defer_build=False)
    harmless: ClassVar[Mapping[str, tuple[object, ...]]] = {}

    @model_validator(mode="before")
    @classmethod
    def _without_the_idle(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        options = {name: value for name, value in given.items() if value is not None}
        return {name: value for name, value in options.items() if value not in cls.harmless.get(name, ())}

    def given(self, *, but: Iterable[str] = ()) -> Json:
        """The options that the request set, by name, except those in `but`."""
        return {name: getattr(self, name) for name in self.model_fields_set.difference(but)}


@dataclass(frozen=True)
class BankCall:
    """A request that the caller's key allows on one bank."""

    client: Hindsight
    bank_id: str
    grant: Grant

    async def slowly(self, work: Callable[[], T]) -> T:
        """What `work` returns, run on the threads for slow calls."""
        return await self.client._calls.off_loop(work, slow=True)

    def missing(self, noun: str, wanted: str) -> NotFoundError:
        """The error for a record outside the key's scope. It is the same as for one that doesn't exist."""
        return NotFoundError(f"bank {self.bank_id!r} has no {noun} {wanted!r}; list them to see what it has")


def _allowed(*, write: bool = False, whole_bank: bool = False) -> Callable[..., Awaitable[BankCall]]:
    async def call(request: Request, bank_id: PathId) -> BankCall:
        grant: Grant = request.state.grant
        grant.require(bank_id, write=write, whole_bank=whole_bank)
        return BankCall(request.app.state.client, bank_id, grant)

    return call


# A route that takes one of the first two must itself keep to the grant's scope.
Reading = Annotated[BankCall, Depends(_allowed())]
Writing = Annotated[BankCall, Depends(_allowed(write=True))]
ReadingAll = Annotated[BankCall, Depends(_allowed(whole_bank=True))]
WritingAll = Annotated[BankCall, Depends(_allowed(write=True, whole_bank=True))]


async def _refuse_unknown_options(request: Request) -> None:
    if request.scope["query_string"]:
        known = {parameter.alias for parameter in request.scope["route"].dependant.query_params}
        for name in sorted(request.query_params.keys() - known):
            raise NotOfferedError(f"the option {name:.80}")


def group(name: str, prefix: str = BANK) -> APIRouter:
    """A router whose routes refuse unknown query options."""
    return APIRouter(prefix=prefix, tags=[name], dependencies=[Depends(_refuse_unknown_options)])


def paged(
    found: Sequence[T], limit: int, offset: int, shape: Callable[[T], Json], key: str = "items"
) -> Json:
    items = [shape(each) for each in found[offset : offset + limit]]
    return {key: items, "total": len(found), "limit": limit, "offset": offset}


def tag_filter(tags: list[str] | None, tags_match: str) -> Callable[[list[str]], bool]:
    scope = Scope.of({"tags": tags, "tags_match": tags_match})
    return lambda its_tags: scope.admits(its_tags, None)


def holds(wanted: str | None, *texts: str | None) -> bool:
    """Whether any of the texts contains `wanted`, ignoring case. True if nothing is wanted."""
    return not wanted or any(wanted.casefold() in text.casefold() for text in texts if text)


def within(moment: datetime | None, start: datetime | None, end: datetime | None) -> bool:
    return moment is not None and (start is None or start <= moment) and (end is None or moment < end)
