"""The API reference, from signatures and docstrings. `python -m tests.promises.reference` rewrites it."""

import ast
import inspect
import re
import textwrap
import typing
from pathlib import Path

from hindsight_core import Hindsight
from hindsight_core.models import values
from hindsight_core.models.health import FindingKind
from tests.promises import public

PAGE = Path(__file__).parents[2] / "docs" / "api.md"
_WIDTH = 110
_HEAD = """\
# API reference

<!-- Generated from signatures and docstrings by: python -m tests.promises.reference -->

Every public Python name is on this page, and keeps working in later releases. All other modules are private.
The [command](command.md), the [REST API](server.md) and the [MCP tools](mcp.md) have pages of their own.
"""
_NOUNS = """\
A `list` is complete unless given a `limit`. A `get` raises `NotFoundError` for an unknown id, unless it says
otherwise."""


def _signature(name, function, returns=True):
    node = public.source_of(inspect.unwrap(function))
    text = name + public.parameters(function)
    text += f" -> {ast.unparse(node.returns).removeprefix('builtins.')}" if returns and node.returns else ""
    text = "async " * inspect.iscoroutinefunction(function) + text.replace("'", '"')
    return textwrap.fill(text, _WIDTH, subsequent_indent="    ", break_on_hyphens=False)


def _fenced(text):
    return f"```text\n{text}\n```"


def _prose(thing):
    """A docstring's paragraphs as Markdown."""
    for paragraph in filter(None, (ast.get_docstring(public.source_of(thing)) or "").split("\n\n")):
        if paragraph.startswith(">>>"):
            yield f"```pycon\n{paragraph}\n```"
        elif paragraph.startswith("Args:"):
            entries = re.split(r"\n {4}(?! )", paragraph)[1:]
            pairs = [" ".join(entry.split()).split(": ", 1) for entry in entries]
            yield "\n".join(f"- `{names.replace(', ', '`, `')}`: {meaning}" for names, meaning in pairs)
        else:
            yield paragraph


def _methods(cls):
    """One listing, in which each docstring stands under its signature."""
    members = public.methods(cls, inherited=False)
    twins = [name for name in members if name[0] == "a" and name[1:] in members]
    entries = []
    for name, member in members.items():
        if name in twins or isinstance(member, property) or (name.startswith("_") and name != "__call__"):
            continue
        function = public.function_of(member)
        doc = ast.get_docstring(public.source_of(inspect.unwrap(function))) or ""
        lines = [f"  # {line}" for line in doc.splitlines() if line]
        entries.append("\n".join([_signature(name, function), *lines]))
    if entries:
        yield _fenced("\n".join(entries))
    if twins:
        yield textwrap.fill(f"Async twins: {', '.join(f'`{name}`' for name in twins)}.", _WIDTH)


def _fields(cls):
    declared = {} if public.constructor(cls) else public.fields(cls, inherited=False)
    for name, member in public.methods(cls, inherited=False).items():
        if isinstance(member, property):
            declared[name] = ast.unparse(public.source_of(member.fget).returns)
    listed = [f"`{name}`" for name in public.attributes(cls) if name not in declared]
    return ", ".join(listed + [f"`{name}: {kind}`" for name, kind in declared.items()]).replace("'", '"')


def _entry(name, thing):
    yield f"### `{name}`"
    if not inspect.isclass(thing):
        yield _fenced(_signature(name, thing))
        yield from _prose(thing)
        return
    if init := public.constructor(thing):
        yield _fenced(_signature(name, init, returns=False))
    yield from _prose(thing)
    if fields := _fields(thing):
        yield f"Fields: {fields}."
    yield from _methods(thing)


def _records(records):
    rows = ["| record | what it is | members |", "|---|---|---|"]
    for name, record in records.items():
        members = [f"those of `{x.__name__}`" for x in record.__bases__ if x in records.values()]
        members.append(_fields(record))
        for method, member in public.methods(record, inherited=False).items():
            if inspect.isfunction(member) and not method.startswith("_"):
                members.append(f"`{_signature(method, member)}`")
        cells = [f"`{name}`", " ".join(" ".join(_prose(record)).split()), ", ".join(filter(None, members))]
        rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(rows)


def _errors(errors):
    rows = ["| error | is also | when |", "|---|---|---|"]
    for name, error in errors.items():
        bases = [x for x in error.__bases__ if x in errors.values() or not public.is_ours(x)]
        rows.append(f"| `{name}` | {', '.join(f'`{x.__name__}`' for x in bases)} | {error.__doc__} |")
    return "\n".join(rows)


def _choices():
    aliases = {name: x for name, x in vars(values).items() if typing.get_origin(x) is typing.Literal}
    rows = ["| type | values |", "|---|---|"]
    for name, alias in sorted((aliases | {"FindingKind": FindingKind}).items()):
        rows.append(f"| `{name}` | {', '.join(f'`{value}`' for value in typing.get_args(alias))} |")
    return "\n".join(rows)


def _is_record(thing):
    return inspect.isclass(thing) and bool(public.fields(thing) or issubclass(thing, list))


def _blocks():
    core = public.exports("hindsight_core")
    errors = {name: x for name, x in core.items() if inspect.isclass(x) and issubclass(x, Exception)}
    records = {name: x for name, x in core.items() if _is_record(x) and name != "Tool"}
    yield _HEAD.rstrip()
    yield "## The client"
    yield "`from hindsight_core import Hindsight`. A time is a `datetime`, a `date` or ISO text."
    yield from _entry("Hindsight", core.pop(Hindsight.__name__))
    yield "## Nouns"
    yield _NOUNS
    for name, cls in public.nouns().items():
        yield from (f"### `memory.{name}`", *_prose(cls), *_methods(cls))
    yield "## Records"
    yield "What the calls above return. Each can be imported from `hindsight_core`."
    yield _records(records)
    yield from ("### Choices", "These types are plain strings, with no name to import.", _choices())
    yield from ("## Errors", _errors(errors))
    yield "## The rest of `hindsight_core`"
    for name in [name for name in core if name not in errors | records]:
        yield from _entry(name, core[name])
    for module in public.MODULES[1:]:
        yield f"## `{module}`"
        for name, thing in public.exports(module).items():
            yield from _entry(name, thing)


def render():
    return "\n\n".join(_blocks()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8", newline="\n")
