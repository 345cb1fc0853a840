"""A stored item's value: kept exactly as JSON, and read out as text."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from hindsight_core.config import limit
from hindsight_core.errors import InvalidInputError

# Field names that add nothing to the text under them.
_BLAND = frozenset({"content", "data", "fact", "memory", "note", "text", "value"})


def exact_copy(value: object) -> dict[str, Any]:
    """A copy of the value, if JSON will give it back as it is."""
    if not isinstance(value, Mapping):
        raise InvalidInputError(f"value must be a dict, not {type(value).__name__}")
    size, depth = limit("DOCUMENT_BYTES"), limit("METADATA_DEPTH")
    spent = 0

    def copy(node: object, path: tuple[object, ...]) -> Any:
        nonlocal spent
        spent += len(node) + 1 if isinstance(node, str) else 1
        size.check(spent, "value: its size in bytes")
        if node is None or type(node) in (str, int, float, bool):
            return node
        depth.check(len(path) + 1, "value: its nesting depth")
        if isinstance(node, list):
            return [copy(part, (*path, at)) for at, part in enumerate(node)]
        if isinstance(node, dict) and all(type(name) is str for name in node):
            return {copy(name, path): copy(part, (*path, name)) for name, part in node.items()}
        fault = "has a key that is not a str" if isinstance(node, dict) else f"is a {type(node).__name__}"
        raise InvalidInputError(
            f"value{''.join(f'[{step!r}]' for step in path)} {fault}, which JSON can't carry exactly; "
            "convert it to a dict, list, str, number, bool or None"
        )

    result: dict[str, Any] = copy(dict(value), ())
    try:
        encoded = json.dumps(result, ensure_ascii=False)
    except ValueError as error:
        raise InvalidInputError(f"value: {error}") from None
    size.check(len(encoded.encode("utf-8", "replace")), "value: its size in bytes")
    return result


def with_lists(node: Any) -> Any:
    """A filter with its tuples as lists, which is what stored values hold."""
    if isinstance(node, Mapping):
        return {name: with_lists(part) for name, part in node.items()}
    return [with_lists(part) for part in node] if isinstance(node, list | tuple) else node


def phrases(node: object, label: str = "") -> Iterator[str]:
    """A value as a person would read it out: `diet: vegan`, `home city: Ghent`."""
    if isinstance(node, Mapping):
        for name, part in node.items():
            bland = name in _BLAND and isinstance(part, str | Mapping)
            yield from phrases(part, label if bland else f"{label} {name}".replace("_", " ").strip())
    elif isinstance(node, list | tuple):
        if label and not any(isinstance(part, Mapping | list | tuple) for part in node):
            yield from phrases(", ".join(phrases(node)), label)
        else:
            for part in node:
                yield from phrases(part, label)
    elif node is not None and (text := str(node).strip()):
        is_file = text.startswith("data:") and ";base64," in text[:100]
        if not is_file:
            yield f"{label}: {text}" if label else text
