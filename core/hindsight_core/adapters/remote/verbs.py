"""The calls that can be made on a server. Their arguments and results are those of the Python methods."""

from collections.abc import Callable
from functools import cache
from inspect import Signature, signature
from typing import Any, Literal, NamedTuple

from hindsight_core.client import Hindsight
from hindsight_core.resources import (
    banks,
    directives,
    documents,
    entities,
    graph,
    items,
    memories,
    mental_models,
    operations,
    ports,
    threads,
    transcripts,
)

PATH = "/v1/default/calls"
NOUNS: dict[str, type] = {
    "banks": banks.Banks,
    "chat": ports.ChatPort,
    "directives": directives.Directives,
    "documents": documents.Documents,
    "entities": entities.Entities,
    "graph": graph.Graph,
    "items": items.Items,
    "memories": memories.Memories,
    "mental_models": mental_models.MentalModels,
    "operations": operations.Operations,
    "threads": threads.Threads,
    "transcripts": transcripts.Transcripts,
}


class Verb(NamedTuple):
    writes: bool
    # What a key must cover. With "scope", a key that is held to tags or an agent has the call narrowed to
    # those; with "memory", it must see the memory that is named; "anyone" names no bank.
    needs: Literal["anyone", "scope", "memory", "bank", "store"]
    # Whether it may be sent again when it isn't known to have arrived.
    repeatable: bool = True


def _all(names: str, verb: Verb) -> dict[str, Verb]:
    return dict.fromkeys(names.split(), verb)


VERBS = {
    **_all("flush banks.list", Verb(False, "anyone")),
    **_all("recall reflect context profile query memories.list mental_models.list", Verb(False, "scope")),
    **_all("chat.before chat.search chat.answer chat.latest", Verb(False, "scope")),
    **_all("retain retain_batch chat.begin chat.after", Verb(True, "scope")),
    **_all("feedback chat.feedback mental_models.create", Verb(True, "scope", repeatable=False)),
    **_all("memories.get memories.history memories.timeline memories.preview_forget", Verb(False, "memory")),
    **_all("forget chat.forget memories.update memories.restore", Verb(True, "memory")),
    **_all(
        "banks.get banks.stats banks.health banks.export directives.get directives.list "
        "documents.get documents.list "
        "entities.get entities.list entities.neighbors mental_models.get mental_models.history "
        "operations.get "
        "operations.list threads.list transcripts.get",
        Verb(False, "bank"),
    ),
    **_all(
        "banks.create banks.update banks.delete banks.extract banks.redact banks.reindex directives.update "
        "directives.delete documents.delete entities.merge memories.approve mental_models.update "
        "mental_models.delete mental_models.refresh operations.retry operations.cancel transcripts.delete",
        Verb(True, "bank"),
    ),
    **_all(
        "summarize banks.import_ directives.create transcripts.append", Verb(True, "bank", repeatable=False)
    ),
    # An item's bank follows from its namespace, and a search may cross banks.
    **_all("items.get items.search items.namespaces", Verb(False, "store")),
    **_all("items.put items.put_batch items.delete banks.update_defaults", Verb(True, "store")),
}
# These keep a turn's messages.
KEEP_A_TURN = ("chat.begin", "chat.after")
# What no request may do, and why.
NOT_OFFERED = {
    **dict.fromkeys(("banks.backup", "graph.export"), "it names a path on the server; run it there"),
    **dict.fromkeys(
        ("threads.claim", "threads.delete", "threads.connect"),
        "the checkpointer needs the database itself; give it a Hindsight with a folder or a database_url",
    ),
    "on": "its callbacks would have to run in the server",
}
# Arguments that are code, or that name a model on the server.
LOCAL_ARGUMENTS = ("embedder", "progress", "bank_for", "may_write")


def method_of(client: object, name: str) -> Callable[..., Any]:
    """The bound method of a verb."""
    noun, _, verb = name.rpartition(".")
    method: Callable[..., Any] = getattr(
        getattr(client, "_chat" if noun == "chat" else noun) if noun else client, verb
    )
    return method


@cache
def signature_of(name: str) -> Signature:
    """Without `self`."""
    noun, _, verb = name.rpartition(".")
    whole = signature(getattr(NOUNS[noun] if noun else Hindsight, verb), eval_str=True)
    return whole.replace(parameters=list(whole.parameters.values())[1:])
