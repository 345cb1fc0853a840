"""What the readers of other programs' files share."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from hindsight_core.errors import how_to_install
from hindsight_core.ingest.source import UnreadableError, digest


def arguments_of(product: str, key: object, title: object, created: object) -> dict[str, Any]:
    """A conversation is a document known by the product's id, so that a later export only adds to it."""
    name = f"{product}:{key or digest(title, created)}"
    context = title.strip() if isinstance(title, str) else ""
    return {"document_id": name, "session_id": name, "source": product, "context": context or None}


def where(arguments: Mapping[str, Any]) -> str:
    """An export is one long line, so a line number alone would not help."""
    return f"in conversation {arguments['context'] or arguments['document_id']!r:.80}"


def branch(parents: Mapping[str, object], leaf: str) -> tuple[list[str], object]:
    """The ids from the root to `leaf`, and the parent that the first of them names."""
    path: dict[str, None] = {}
    node: object = leaf
    while isinstance(node, str) and node in parents and node not in path:
        path[node] = None
        node = parents[node]
    return list(reversed(path)), node


def members(value: object) -> dict[str, Any]:
    """Exports write null for any object that they have nothing to put in."""
    return value if isinstance(value, dict) else {}


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def library(name: str) -> Any:
    """A module of the extra `documents`."""
    try:
        return import_module(name)
    except ImportError:
        raise UnreadableError(f"reading this needs {name}: {how_to_install('documents')}") from None
