"""Changing one table of a TOML text and no other character. The standard library can only read TOML."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple


class _Statement(NamedTuple):
    """A header, a key with its value, a comment or a blank line."""

    text: str
    table: tuple[str, ...]
    key: str | None
    is_header: bool


def with_values(text: str, table: tuple[str, ...], values: Mapping[str, str | list[str]]) -> str:
    """The table's other keys stay. Its names must be bare keys."""
    end = "\r\n" if "\r\n" in text else "\n"
    lines = "".join(f"{key} = {json.dumps(x, ensure_ascii=False)}{end}" for key, x in values.items())
    statements = list(_statements(text))
    if not any(x.is_header and x.table == table for x in statements):
        gap = "" if not text else end if text.endswith("\n") else end * 2
        return f"{text}{gap}[{'.'.join(table)}]{end}{lines}"
    return "".join(
        x.text + lines if x.is_header and x.table == table else x.text
        for x in statements
        if not (x.table == table and x.key in values)
    )


def without_table(text: str, table: tuple[str, ...]) -> str:
    """Its sub-tables go too. Comment lines stay, as they may be about the next table."""
    kept: list[str] = []
    for statement in _statements(text):
        if statement.table[: len(table)] != table or not (statement.is_header or statement.key):
            kept.append(statement.text)
        elif statement.is_header and kept and not kept[-1].strip():
            kept.pop()
    return "".join(kept)


def _statements(text: str) -> Iterator[_Statement]:
    """Lines are joined until they parse, so a string that spans lines is never taken for a header."""
    pending = ""
    table: tuple[str, ...] = ()
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        pending += line
        try:
            parsed = tomllib.loads(pending)
        except tomllib.TOMLDecodeError:
            continue
        if is_header := pending.lstrip().startswith("["):
            table = _names(parsed)
        yield _Statement(pending, table, None if is_header else next(iter(parsed), None), is_header)
        pending = ""


def _names(header: Any) -> tuple[str, ...]:
    if not isinstance(header, dict) or not header:
        return ()
    [(name, inner)] = header.items()
    return (name, *_names(inner))
