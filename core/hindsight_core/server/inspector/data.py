"""The routes that the page reads and acts through. They are private to it, and may change in any release."""

from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Depends, Request, Response

from hindsight_core.client import Hindsight
from hindsight_core.errors import InvalidInputError, NotFoundError
from hindsight_core.models.query import Query as StreamQuery
from hindsight_core.models.records import Memory, Operation
from hindsight_core.models.settings import BankSettings
from hindsight_core.models.values import Budget, MemoryType
from hindsight_core.resources.inspection import InspectionPort
from hindsight_core.server.inspector.arguments import Cursor, Json, Readable, Writable
from hindsight_core.server.inspector.listing import PAGE, entity_graph, newest_first, page_of
from hindsight_core.server.inspector.prompt import add_prompt_routes

_RECALLED = 10
_QUOTES = 50
_PREVIEWED = 200
# The last time zone ends a day this long after UTC.
_WESTMOST = timedelta(hours=12)


async def _keep_out_of_caches(response: Response) -> None:
    """What has been erased must not live on in a browser's cache."""
    response.headers["Cache-Control"] = "no-store"


def data_router(client: Hindsight) -> APIRouter:
    routes = APIRouter(dependencies=[Depends(_keep_out_of_caches)])
    _add_lists(routes, client)
    _add_details(routes, client)
    _add_actions(routes, client)
    add_prompt_routes(routes, client)
    return routes


def _state(client: Hindsight, bank_id: str) -> Json:
    return {"stats": client.banks.stats(bank_id), "paused": client._upkeep.why_paused(bank_id)}


def _end_of(client: Hindsight, bank_id: str, day: date) -> datetime:
    """The day's last moment, in the time zone of what was last said by then."""
    end = datetime.combine(min(day, date.max - timedelta(days=2)), time.max, UTC)
    latest = StreamQuery().before(end + _WESTMOST).sort_by("mentioned_at", descending=True).limit(1)
    said = client.query(bank_id, latest)
    return end.replace(tzinfo=said[0].mentioned_at.tzinfo) if said else end


def _add_lists(routes: APIRouter, client: Hindsight) -> None:
    @routes.get("/banks")
    def banks(request: Request, search: str = "", cursor: Cursor = 0) -> Json:
        grant, wanted = request.state.grant, search.casefold()
        seen = [bank for bank in client.banks.list() if grant.sees(bank.id) and wanted in bank.id.casefold()]
        page = page_of(seen[cursor:], cursor)
        for bank in page["items"]:
            grant.require(bank.id, whole_bank=True, write=False)
        listed = [bank.model_dump(include={"id", "created_at"}) for bank in page["items"]]
        return page | {"items": [bank | _state(client, bank["id"]) for bank in listed]}

    @routes.get("/memories")
    def memories(bank: Readable, network: MemoryType, search: str = "", cursor: Cursor | None = None) -> Json:
        return newest_first(client, bank, network, search, cursor)

    @routes.get("/mental-models")
    def mental_models(bank: Readable, search: str = "", cursor: Cursor = 0) -> Json:
        page = page_of(client.mental_models.list(bank, limit=PAGE + 1, offset=cursor), cursor)
        words, models = search.casefold().split(), page["items"]
        texts = [(model, f"{model.name} {model.source_query} {model.content}".casefold()) for model in models]
        return page | {"items": [model for model, text in texts if all(word in text for word in words)]}

    @routes.get("/pending")
    def pending(bank: Readable, cursor: Cursor = 0) -> Json:
        return page_of(client.memories.list(bank, status="pending", limit=PAGE + 1, offset=cursor), cursor)

    @routes.get("/timeline")
    def timeline(bank: Readable, entity: str | None = None, cursor: Cursor = 0) -> Json:
        query = StreamQuery().sort_by("mentioned_at", descending=True).limit(cursor + PAGE + 1)
        return page_of(client.query(bank, query.with_entity(entity) if entity else query)[cursor:], cursor)

    @routes.get("/operations")
    def operations(bank: Readable, cursor: Cursor = 0) -> Json:
        return page_of(client.operations.list(bank, limit=PAGE + 1, offset=cursor), cursor)


def _add_details(routes: APIRouter, client: Hindsight) -> None:
    @routes.get("/bank")
    def summary(bank: Readable) -> Json:
        held = client.memories.list(bank, status="pending", limit=100)
        return _state(client, bank) | {"pending": len(held)}

    @routes.get("/graph")
    def graph(bank: Readable, around: str | None = None) -> Json:
        return entity_graph(client, bank, around)

    @routes.get("/memory")
    def memory(bank: Readable, memory_id: str) -> Json:
        found = client.memories.get(bank, memory_id)
        quotes = []
        for evidence in found.evidence[-_QUOTES:]:
            # Another process may erase a source between the two reads.
            with suppress(NotFoundError):
                quotes.append({"quote": evidence.quote, "source": client.memories.get(bank, evidence.id)})
        return {"memory": found, "quotes": quotes, "history": client.memories.history(bank, memory_id)}

    @routes.get("/preview")
    def preview(bank: Readable, memory_id: str) -> Json:
        going = client.memories.preview_forget(bank, memory_id=memory_id)
        return {"items": going[:_PREVIEWED], "total": len(going)}

    @routes.get("/settings")
    def settings(bank: Readable) -> Json:
        return client.banks.get(bank).settings

    @routes.post("/recall")
    def recall(
        bank: Readable,
        query: Annotated[str, Body()],
        budget: Annotated[Budget, Body()] = "mid",
        network: Annotated[MemoryType | None, Body()] = None,
        as_of: Annotated[date | None, Body()] = None,
    ) -> Json:
        options: Json = {"budget": budget, "types": [network] if network else None}
        options["as_of"] = as_of and _end_of(client, bank, as_of)
        found = client.recall(bank, query, limit=_RECALLED, trace=True, **options)
        return {"results": found.results, "trace": found.trace}


def _add_actions(routes: APIRouter, client: Hindsight) -> None:
    @routes.post("/approve")
    def approve(bank: Writable, memory_id: str) -> Memory:
        return client.memories.approve(bank, memory_id)

    @routes.post("/restore")
    def restore(bank: Writable, memory_id: str) -> Memory:
        return client.memories.restore(bank, memory_id)

    @routes.post("/correct")
    def correct(bank: Writable, memory_id: str, text: Annotated[str, Body(embed=True)]) -> Memory:
        return client.memories.update(bank, memory_id, text=text)

    @routes.post("/forget")
    def forget(bank: Writable, memory_id: str, mode: Literal["erase", "archive"]) -> Json:
        return {"forgotten": client.forget(bank, memory_id=memory_id, mode=mode)}

    @routes.post("/retry")
    def retry(bank: Writable, operation_id: str) -> Operation:
        # A retry wipes the error, and with no one to run the job it would look healthy for ever.
        if not InspectionPort(client._runtime).can_run(bank, operation_id):
            raise InvalidInputError(
                "This job needs an LLM, and the server has none. Set HINDSIGHT_MEMORY_LLM and start it again."
            )
        return client.operations.retry(bank, operation_id)

    @routes.post("/settings")
    def configure(bank: Writable, changes: Annotated[Json, Body()]) -> Json:
        for name in sorted(changes.keys() - BankSettings.model_fields.keys()):
            raise InvalidInputError(f"there is no setting {name!r:.80}")
        return client.banks.update(bank, **changes).settings
