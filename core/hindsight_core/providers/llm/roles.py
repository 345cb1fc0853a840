"""How each embedding model is told a query from a passage."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

_OPTIONS = ("input_type", "task_type", "taskType", "task")


@dataclass(frozen=True)
class Role:
    """What goes before each text, and what is added to the request."""

    prefix: str = ""
    options: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Roles:
    query: Role = field(default_factory=Role)
    passage: Role = field(default_factory=Role)


def _option(name: str, query: str, passage: str) -> Roles:
    return Roles(Role(options={name: query}), Role(options={name: passage}))


def _prefixes(query: str, passage: str) -> Roles:
    return Roles(Role(query), Role(passage))


# The first pattern that is found in the model's name counts. A provider that takes an option adds the
# model's prefixes itself, so providers come before the open models.
_BY_NAME = {
    # litellm already sends "search_document" for everything, so passages' vectors don't change.
    r"^cohere/|^embed-|^(?:bedrock/)?(?:\w+\.)?cohere\.embed": Roles(
        query=Role(options={"input_type": "search_query"})
    ),
    r"^voyage/": _option("input_type", "query", "document"),
    r"^nvidia_nim/(?!.*(?:clip|bge))": _option("input_type", "query", "passage"),
    r"^jina_ai/jina-embeddings-v[3-9]": _option("task", "retrieval.query", "retrieval.passage"),
    r"gemini-embedding-2|embedding-?gemma": _prefixes(
        "task: search result | query: ", "title: none | text: "
    ),
    r"^(?:gemini|vertex_ai)/(?:gemini|text|text-multilingual)-embedding": _option(
        "task_type", "RETRIEVAL_QUERY", "RETRIEVAL_DOCUMENT"
    ),
    r"(?<![a-z0-9])e5[-_](?:small|base|large)(?![-_]instruct)": _prefixes("query: ", "passage: "),
    r"nomic-embed-text": _prefixes("search_query: ", "search_document: "),
}


def roles_for(model: str, options: Mapping[str, Any]) -> Roles:
    """Empty roles for a model that needs none, and where the user's options already name one."""
    given = {*options, *(options.get("extra_body") or ())}
    if given.intersection(_OPTIONS):
        return Roles()
    return next((roles for name, roles in _BY_NAME.items() if re.search(name, model.lower())), Roles())
