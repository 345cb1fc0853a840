"""Mental models."""

from typing import ClassVar, Literal

from hindsight_core.errors import AccessDeniedError
from hindsight_core.models.reflection import MentalModel
from hindsight_core.models.values import Strings, TagsMatch
from hindsight_core.server.routes import base
from hindsight_core.server.routes.base import BankCall, Json, JsonReply, PathId, Reading, Size, Writing
from hindsight_core.server.routes.operations import FINISHED

Detail = Literal["metadata", "content", "full"]

router = base.group("mental models")


class Trigger(base.Body):
    """A mental model is always kept up to date, so there is nothing to set."""

    harmless: ClassVar = {
        "refresh_after_consolidation": (True,),
        "mode": ("full",),
        "tags_match": ("all_strict",),
        "exclude_mental_models": (False,),
        "keep_trace": (False,),
    }


class Refresh(base.Body):
    mode: Literal["full"] = "full"


class MentalModelChange(base.Body):
    name: str | None = None
    source_query: str | None = None
    tags: Strings | None = None
    max_tokens: int | None = None
    pinned: bool | None = None
    trigger: Trigger | None = None


class NewMentalModel(MentalModelChange):
    id: str | None = None
    name: str
    source_query: str


@router.get("/mental-models")
def list_mental_models(
    call: Reading,
    tags: base.TagList = None,
    tags_match: TagsMatch = "any",
    detail: Detail = "metadata",
    limit: Size = 100,
    offset: Size = 0,
) -> JsonReply:
    has_tags = base.tag_filter(tags, tags_match)
    every = call.client.mental_models.list(call.bank_id, **call.grant.labels())
    found = [model for model in every if has_tags(model.tags)]
    return JsonReply(base.paged(found, limit, offset, lambda model: _shown(model, detail)))


@router.post("/mental-models")
def create_mental_model(call: Writing, body: NewMentalModel) -> JsonReply:
    """It holds a digest at once. An LLM, if there is one, writes its page shortly."""
    arguments = body.given(but=["trigger"]) | call.grant.labels(body.tags)
    model = call.client.mental_models.create(call.bank_id, **arguments)
    return JsonReply({"mental_model_id": model.id, "operation_id": FINISHED})


@router.get("/mental-models/{mental_model_id}")
def get_mental_model(call: Reading, mental_model_id: PathId, detail: Detail = "full") -> JsonReply:
    return JsonReply(_shown(_get(call, mental_model_id), detail))


@router.patch("/mental-models/{mental_model_id}")
def update_mental_model(call: Writing, mental_model_id: PathId, body: MentalModelChange) -> JsonReply:
    changes = body.given(but=["trigger"])
    if body.tags is not None:
        changes["tags"] = call.grant.labels(body.tags)["tags"]
    model = call.client.mental_models.update(call.bank_id, _own(call, mental_model_id), **changes)
    return JsonReply(_shown(model))


@router.delete("/mental-models/{mental_model_id}")
def delete_mental_model(call: Writing, mental_model_id: PathId) -> JsonReply:
    call.client.mental_models.delete(call.bank_id, _own(call, mental_model_id))
    return JsonReply({"status": "deleted"})


@router.post("/mental-models/{mental_model_id}/refresh")
async def refresh_mental_model(
    call: Writing, mental_model_id: PathId, body: Refresh | None = None
) -> JsonReply:
    """Answers once the page is written."""
    await call.slowly(lambda: call.client.mental_models.refresh(call.bank_id, _own(call, mental_model_id)))
    return JsonReply({"operation_id": FINISHED, "status": "completed"})


@router.get("/mental-models/{mental_model_id}/history")
def get_mental_model_history(call: Reading, mental_model_id: PathId) -> JsonReply:
    """Its last ten pages, newest first."""
    versions = call.client.mental_models.history(call.bank_id, _get(call, mental_model_id).id)
    return JsonReply([version.model_dump() for version in versions])


def _get(call: BankCall, mental_model_id: str) -> MentalModel:
    model = call.client.mental_models.get(call.bank_id, mental_model_id)
    if not call.grant.covers(model.tags, model.agent_id):
        raise call.missing("mental model", mental_model_id)
    return model


def _own(call: BankCall, mental_model_id: str) -> str:
    model = _get(call, mental_model_id)
    if call.grant.agent_id not in (None, model.agent_id):
        raise AccessDeniedError("this mental model is shared; an agent's key changes only the agent's own")
    return model.id


def _shown(model: MentalModel, detail: Detail = "full") -> Json:
    shown = model.model_dump(include={"id", "bank_id", "name", "tags", "pinned", "is_stale", "generated"})
    shown["last_refreshed_at"] = model.refreshed_at
    if detail != "metadata":
        shown |= model.model_dump(include={"source_query", "content", "max_tokens"})
    if detail == "full":
        shown["reflect_response"] = {"text": model.content, "based_on": [*map(dict, model.based_on)]}
    return shown
