"""Directives. One with a tag binds every call that has it, so only a key to the whole bank writes them."""

from hindsight_core.errors import AccessDeniedError
from hindsight_core.models.reflection import Directive, DirectiveRequest
from hindsight_core.models.values import Strings, TagsMatch
from hindsight_core.server.access import Grant
from hindsight_core.server.routes import base
from hindsight_core.server.routes.base import Body, JsonReply, PathId, Reading, Size, TagList, WritingAll

router = base.group("directives")


class NewDirective(DirectiveRequest, Body):
    pass


class DirectiveChange(Body):
    name: str | None = None
    content: str | None = None
    priority: int | None = None
    tags: Strings | None = None
    is_active: bool | None = None


def binds(directive: Directive, grant: Grant) -> bool:
    """Whether the directive applies to calls made with this grant."""
    return not grant.tags or not directive.tags or not set(grant.tags).isdisjoint(directive.tags)


def require_own_directives(call: base.BankCall, tags: list[str] | None) -> None:
    """A further tag narrows the memories, but would bring in that tag's directives."""
    if call.grant.tags and set(tags or ()) - set(call.grant.tags):
        in_force = call.client.directives.list(call.bank_id, tags=tags)
        if not all(binds(directive, call.grant) for directive in in_force):
            raise AccessDeniedError("these tags bring in directives outside this key's scope; leave them out")


@router.get("/directives")
def list_directives(
    call: Reading,
    tags: TagList = None,
    tags_match: TagsMatch = "any",
    active_only: bool = True,
    limit: Size = 100,
    offset: Size = 0,
) -> JsonReply:
    """Highest priority first. Those without tags are always listed."""
    has_tags = base.tag_filter(tags, tags_match)
    binding = [rule for rule in call.client.directives.list(call.bank_id) if binds(rule, call.grant)]
    tagged = [rule for rule in binding if not rule.tags or has_tags(rule.tags)]
    found = [rule for rule in tagged if rule.is_active or not active_only]
    return JsonReply(base.paged(found, limit, offset, dict))


@router.post("/directives")
def create_directive(call: WritingAll, body: NewDirective) -> JsonReply:
    return JsonReply(dict(call.client.directives.create(call.bank_id, **body.given())))


@router.get("/directives/{directive_id}")
def get_directive(call: Reading, directive_id: PathId) -> JsonReply:
    directive = call.client.directives.get(call.bank_id, directive_id)
    if not binds(directive, call.grant):
        raise call.missing("directive", directive_id)
    return JsonReply(dict(directive))


@router.patch("/directives/{directive_id}")
def update_directive(call: WritingAll, directive_id: PathId, body: DirectiveChange) -> JsonReply:
    return JsonReply(dict(call.client.directives.update(call.bank_id, directive_id, **body.given())))


@router.delete("/directives/{directive_id}")
def delete_directive(call: WritingAll, directive_id: PathId) -> JsonReply:
    if not call.client.directives.delete(call.bank_id, directive_id):
        raise call.missing("directive", directive_id)
    return JsonReply({"status": "deleted"})
