"""Every verb of the Python client, under its own name and with its own arguments."""

import io
import json
from contextlib import nullcontext
from functools import partial
from typing import Any

from fastapi import Request, Response

from hindsight_core.adapters.remote import wire
from hindsight_core.adapters.remote.verbs import (
    KEEP_A_TURN,
    LOCAL_ARGUMENTS,
    NOT_OFFERED,
    PATH,
    VERBS,
    Verb,
    method_of,
    signature_of,
)
from hindsight_core.client import Hindsight
from hindsight_core.errors import AccessDeniedError, InvalidInputError, NotFoundError
from hindsight_core.models.records import Bank, Memory
from hindsight_core.models.requests import Page, Scope
from hindsight_core.models.values import check_id
from hindsight_core.server.access import Grant
from hindsight_core.server.routes.base import BankCall, Json, JsonReply, group
from hindsight_core.server.routes.directives import require_own_directives
from hindsight_core.server.routes.documents import changing

router = group("calls", prefix=PATH)

_SLOW = ("reflect", "summarize", "flush", "retain_batch", "chat.answer", "mental_models.refresh", "banks.")
_WITH_DIRECTIVES = ("reflect", "context", "chat.before", "chat.begin", "chat.answer")
_LABELLED = ("retain", "retain_batch", "chat.after", "profile", "mental_models.list", "mental_models.create")
_CHAT_OPTIONS = ("request", "options")


@router.get("")
def list_calls() -> JsonReply:
    """Each verb with the names of its arguments."""
    return JsonReply(
        {name: [x for x in signature_of(name).parameters if x not in LOCAL_ARGUMENTS] for name in VERBS}
    )


@router.post("/{verb}")
async def call(verb: str, arguments: Json, request: Request) -> Response:
    """The body holds the Python method's arguments by name, and the reply is its result."""
    if verb not in VERBS:
        raise NotFoundError(
            f"{verb:.80} can't be called: {NOT_OFFERED.get(verb, f'GET {PATH} lists the verbs')}"
        )
    client: Hindsight = request.app.state.client
    work = partial(_run, request, verb, arguments)
    body = await client._calls.off_loop(work, slow=verb.startswith(_SLOW), writes=VERBS[verb].writes)
    return Response(body, media_type="application/json")


def _run(request: Request, name: str, given: Json) -> bytes:
    client: Hindsight = request.app.state.client
    grant: Grant = request.state.grant
    if refused := given.keys() & {*LOCAL_ARGUMENTS, "path", "self"}:
        raise InvalidInputError(f"no request may give {min(refused)}, which names code, a model or a path")
    if name == "feedback":
        name, given = "chat.feedback", {"bank_id": given.pop("bank_id", None), "request": given}
    if name == "banks.import_":
        export = str(given.pop("export", ""))
        given = {
            "bank_id": given.get("bank_id") or _bank_of(export),
            "path": io.BytesIO(export.encode("utf-8", "replace")),
        }
    _allow(client, grant, name, VERBS[name], given)
    given |= {"path": io.BytesIO()} if name == "banks.export" else {}
    given |= {"may_write": grant.moves_lessons_in} if name == "chat.feedback" else {}
    typed = wire.arguments(name, given)
    # A page is cut from what the key sees, or its length would count the rest.
    is_filtered = name in ("memories.list", "banks.list") and (grant.is_scoped or grant.banks is not None)
    window = Page.of({key: typed.pop(key) for key in Page.model_fields if is_filtered and key in typed})
    documents = _documents_of(name, given)
    with (
        changing(request, BankCall(client, given["bank_id"], grant), documents)
        if documents
        else nullcontext()
    ):
        result = method_of(client, name)(**typed)
    if name == "banks.export":
        return wire.encoded(given["path"].getvalue().decode())
    if isinstance(result, list):
        result[:] = [_as_seen(grant, one) for one in result if _may_see(grant, one)]
        result[:] = result[window.offset :][: window.limit]
    return wire.encoded(result)


def _allow(client: Hindsight, grant: Grant, name: str, verb: Verb, given: Json) -> None:
    """Raises unless the key may make the call, and narrows the arguments to the key's scope."""
    writes = verb.writes or any(given.get(flag) for flag in ("save", "repair", "refresh_ttl"))
    if verb.needs == "anyone":
        return
    if verb.needs == "store" or (name == "banks.reindex" and given.get("bank_id") is None):
        if grant.banks is not None:
            raise AccessDeniedError("this call may reach any bank; use a key that isn't held to some")
        grant.require("", write=writes, whole_bank=True)
        return
    named = given.get("bank_id")
    for bank_id in named if isinstance(named, list) and name == "recall" else [named]:
        grant.require(check_id(bank_id), write=writes, whole_bank=verb.needs == "bank")
    for options in (given[key] for key in _CHAT_OPTIONS if isinstance(given.get(key), dict)):
        _allow_other_banks(grant, options, writes=name in KEEP_A_TURN)
    if grant.is_scoped and verb.needs == "memory":
        if given.get("memory_id") is None:
            raise AccessDeniedError("a key with a scope acts on one memory at a time; give a memory_id")
        memory_id = check_id(given["memory_id"], "memory_id")
        if given.get("entity") is not None:
            raise AccessDeniedError("a name is forgotten in the whole bank; use a key with no scope")
        if not grant.admits(client.memories.get(given["bank_id"], memory_id)):
            raise BankCall(client, given["bank_id"], grant).missing("memory", memory_id)
    elif grant.is_scoped:
        _narrow(grant, name, given)
        if name in _WITH_DIRECTIVES:
            for holder in _holders(name, given):
                require_own_directives(BankCall(client, given["bank_id"], grant), holder["tags"])


def _allow_other_banks(grant: Grant, options: Json, *, writes: bool) -> None:
    """What is shared has no tags, so a key that is held to tags can't reach it."""
    shared = options.get("shared_banks") or []
    for bank_id in shared if isinstance(shared, list) else [shared]:
        grant.require(check_id(bank_id, "shared_banks"), whole_bank=bool(grant.tags))
    if options.get("lessons_bank") is not None:
        grant.require(
            check_id(options["lessons_bank"], "lessons_bank"), write=writes, whole_bank=bool(grant.tags)
        )


def _narrow(grant: Grant, name: str, given: Json) -> None:
    def scope(of: Json, match: str = "any") -> Json:
        return grant.scope(of.get("tags"), of.get("tags_match") or match, of.get("agent_id"))

    for holder in _holders(name, given):
        if name in _LABELLED:
            holder |= grant.labels(holder.get("tags"), holder.get("agent_id"))
        elif name == "query":
            terms = holder["query"] if isinstance(holder.get("query"), dict) else {}
            labels = grant.labels(terms.get("tags"), holder.get("agent_id"))
            holder |= {"query": terms | {"tags": labels["tags"] or []}, "agent_id": labels["agent_id"]}
        elif name != "memories.list":
            # Arguments of a search that come beside its options override them.
            holder |= scope(
                holder
                | {key: given.pop(key) for key in Scope.model_fields if holder is not given and key in given}
            )


def _holders(name: str, given: Json) -> list[Json]:
    """The objects among the arguments that hold a scope."""
    nested = [given[key] for key in _CHAT_OPTIONS if key in given]
    holders = given.get("items") if name == "retain_batch" else nested or [given]
    if not isinstance(holders, list) or not all(isinstance(holder, dict) for holder in holders):
        raise InvalidInputError("items, request and options must hold objects")
    return holders


def _documents_of(name: str, given: Json) -> set[str]:
    if name in KEEP_A_TURN:
        return {f"chat:{given['session_id']}"}
    items = [given] if name == "retain" else given["items"] if name == "retain_batch" else []
    named = (
        (item.get("document_id") for item in items if isinstance(item, dict))
        if isinstance(items, list)
        else ()
    )
    return {document for document in named if isinstance(document, str)}


def _may_see(grant: Grant, found: Any) -> bool:
    if isinstance(found, Bank):
        return grant.sees(found.id)
    return not isinstance(found, Memory) or grant.admits(found)


def _as_seen(grant: Grant, found: Any) -> Any:
    """A bank's settings are not for a key with a scope."""
    return found.model_copy(update={"settings": {}}) if isinstance(found, Bank) and grant.is_scoped else found


def _bank_of(export: str) -> object:
    try:
        return json.loads(export.partition("\n")[0])["bank_id"]
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InvalidInputError(
            "line 1: this is not an export, which begins with a header that names its bank"
        ) from None
