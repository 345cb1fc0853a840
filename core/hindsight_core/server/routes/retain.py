"""Retain: one item or many, now or "async"."""

from typing import Any, ClassVar, Self

from fastapi import Request
from pydantic import Field, field_validator, model_validator

from hindsight_core.models.requests import RetainItem
from hindsight_core.models.values import Strings
from hindsight_core.server.routes.base import BankCall, Body, Json, JsonReply, Writing, group
from hindsight_core.server.routes.documents import changing
from hindsight_core.server.routes.operations import FINISHED
from hindsight_core.server.statuses import NotOfferedError

router = group("memory")


class ItemBody(RetainItem, Body):
    harmless: ClassVar = {
        "resolve_entities": (True, False),
        "observation_scopes": ("combined",),
        "timestamp": ("unset",),
    }

    content: str | list[Json] = Field(description="Text, text blocks, or chat messages.")

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        """Left to the client, which sees the item once the key's agent_id is on it."""
        return self

    @field_validator("content")
    @classmethod
    def _as_text(cls, content: str | list[Json]) -> str | list[Json]:
        if isinstance(content, str) or not content or any("role" in block for block in content):
            return content
        if not all(block.get("type") == "text" and isinstance(block.get("text"), str) for block in content):
            raise NotOfferedError("a block that isn't text", "send the text of images and files")
        return "\n\n".join(block["text"] for block in content)


class Retain(Body):
    items: list[ItemBody]
    in_background: bool = Field(False, alias="async")
    document_tags: Strings = ()


@router.post("/memories")
def retain(call: Writing, body: Retain, request: Request) -> JsonReply:
    """Store all of the items or none. They can be recalled once this answers, with `async` too."""
    items = _items(call, body)
    with changing(request, call, {item["document_id"] for item in items if "document_id" in item}):
        results = call.client.retain_batch(call.bank_id, items)
    operation_id = next((result.operation_id for result in results if result.operation_id), None)
    if operation_id and call.grant.is_scoped:
        request.app.state.receipts.add(operation_id, call.grant)
    return JsonReply(
        {
            "success": True,
            "bank_id": call.bank_id,
            "items_count": len(results),
            "async": body.in_background,
            "operation_id": operation_id or FINISHED,
            "document_ids": [result.document_id for result in results],
        }
    )


def _items(call: BankCall, body: Retain) -> list[dict[str, Any]]:
    items, begun = [], set()
    for item in body.items:
        given = item.given()
        tags = [*item.tags, *body.document_tags] if body.document_tags else given.get("tags")
        given |= call.grant.labels(tags, item.agent_id)
        # The client puts a batch's document_id on each item, and each would replace the one before.
        if item.document_id is not None and item.document_id in begun:
            given["update_mode"] = "append"
        begun.add(item.document_id)
        items.append(given)
    return items
