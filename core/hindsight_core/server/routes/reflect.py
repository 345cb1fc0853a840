"""Reflect."""

from typing import ClassVar

from pydantic import Field

from hindsight_core.models.reflection import ReflectRequest, ReflectResult
from hindsight_core.server.routes.base import BankCall, Body, Json, JsonReply, Reading, group
from hindsight_core.server.routes.directives import require_own_directives
from hindsight_core.server.routes.recall import fact, stored

router = group("memory")


class GroundsBody(Body):
    facts: Json | None = Field(default=None, description="`{}` asks for `based_on`.")


class Reflect(ReflectRequest, Body):
    harmless: ClassVar = {
        "max_tokens": (4096,),
        "apply_all_directives": (False,),
        "exclude_mental_models": (False,),
        "exclude_mental_model_ids": ([],),
        "tag_groups": ([],),
    }

    include: GroundsBody = Field(default_factory=GroundsBody)


@router.post("/reflect")
async def reflect(call: Reading, body: Reflect) -> JsonReply:
    """Answer from memory, under `text`. With no LLM it is a dated briefing, and `generated` is false."""
    call.grant.require(call.bank_id, write=body.save)
    return JsonReply(await call.slowly(lambda: _answer(call, body)))


def _answer(call: BankCall, body: Reflect) -> Json:
    scope = call.grant.scope(body.tags, body.tags_match, body.agent_id)
    require_own_directives(call, scope["tags"])
    result = call.client.reflect(call.bank_id, **(body.given(but=["include"]) | scope))
    usage = {name: getattr(result.usage, name) for name in ("input_tokens", "output_tokens", "total_tokens")}
    return {
        "text": result.text,
        "generated": result.generated,
        "based_on": None if body.include.facts is None else _based_on(call, result),
        "structured_output": result.structured_output,
        "usage": usage,
    }


def _based_on(call: BankCall, result: ReflectResult) -> Json:
    memories = stored(call, (cited.id for cited in result.based_on if cited.type != "mental_model"))
    models = [cited for cited in result.based_on if cited.type == "mental_model"]
    rules = call.client.directives.list(call.bank_id)
    followed = [rule for rule in rules if rule.id in result.trace.directives]
    return {
        "memories": [fact(memory) for memory in memories],
        "mental_models": [{"id": model.id, "text": model.text} for model in models],
        "directives": [{"id": rule.id, "name": rule.name, "content": rule.content} for rule in followed],
    }
