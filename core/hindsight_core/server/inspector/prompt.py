"""The routes for what an agent is told: the block for a message, the profile and the lessons."""

from typing import Annotated

from fastapi import APIRouter, Body, Request

from hindsight_core.client import Hindsight
from hindsight_core.models.requests import BlockRequest
from hindsight_core.resources.inspection import InspectionPort
from hindsight_core.server.inspector.arguments import Cursor, Json, Readable
from hindsight_core.server.inspector.listing import page_of
from hindsight_core.server.inspector.reasons import explained
from hindsight_core.text.tokens import count_tokens

# Far more than any prompt gives a profile.
_PROFILE_TOKENS = 20_000


def add_prompt_routes(routes: APIRouter, client: Hindsight) -> None:
    port = InspectionPort(client._runtime)

    @routes.post("/block")
    def block(request: Request, bank: Readable, options: Annotated[Json, Body()]) -> Json:
        # As `Binding` asks, but never with `reflect`, which would spend money on a look.
        asked = BlockRequest.of({"query": ""} | options | {"tags_match": "all_strict", "reflect": False})
        for other in filter(None, [*asked.shared_banks, asked.lessons_bank]):
            request.state.grant.require(other, whole_bank=True, write=False)
        made = client._chat.explain(bank, asked)
        lines = list(explained(made, port.traces(bank, asked)))
        return {"lines": lines, "tokens": count_tokens(made.text), "is_full": made.is_full}

    @routes.get("/profile")
    def profile(bank: Readable, speaker: str | None = None) -> Json:
        return {"lines": list(client.profile(bank, speaker=speaker, max_tokens=_PROFILE_TOKENS))}

    @routes.get("/lessons")
    def lessons(bank: Readable, cursor: Cursor = 0) -> Json:
        return page_of(port.lessons(bank)[cursor:], cursor)
