"""The API reference, from signatures and docstrings. `python -m tests.promises.reference` rewrites it."""

import ast
import inspect
import re
import textwrap
import typing
from pathlib import Path

from hindsight_core import Hindsight
from hindsight_core.models import values
from tests.promises import public

PAGE = Path(__file__).parents[2] / "docs" / "api.md"
_WIDTH = 110
_HEAD = """\
# API reference

<!-- Generated from signatures and docstrings by: python -m tests.promises.reference -->

These names keep working in later releases, as do frameworks' own methods. All else is private.
Each name comes with the first sentence of its docstring; `help()` has the rest, with types and examples.
"""
_NOUNS = """\
A `list` is complete unless given a `limit`. A `get` raises `NotFoundError` for an unknown id, unless it says
otherwise."""


def _signature(name, function, returns=True):
    node = public.source_of(inspect.unwrap(function))
    text = name + public.parameters(function)
    result = ast.unparse(node.returns).removeprefix("builtins.") if returns and node.returns else "None"
    text += "" if result == "None" else f" -> {result}"
    text = "async " * inspect.iscoroutinefunction(function) + text.replace("'", '"')
    return textwrap.fill(text, _WIDTH, subsequent_indent="        ", break_on_hyphens=False)


def _fenced(text):
    return f"```text\n{text}\n```"


def _summary(thing):
    """The first sentence of its docstring."""
    paragraph = (ast.get_docstring(public.source_of(thing)) or "").split("\n\n")[0]
    return (
        ""
        if paragraph.startswith("Args:")
        else re.split(r"(?<=\.) (?=[A-Z`])", " ".join(paragraph.split()))[0]
    )


def _own_methods(cls):
    """Without properties, and without what a framework's base class defines and documents."""
    theirs = [base for base in cls.__mro__ if not public.is_ours(base)]
    return {
        name: member
        for name, member in public.methods(cls, inherited=False).items()
        if not isinstance(member, property)
        and (name == "__call__" or not name.startswith("_"))
        and (name == "from_defaults" or not any(name in vars(base) for base in theirs))
    }


def _listing(cls):
    """Each method's signature, with its summary under it."""
    members = _own_methods(cls)
    twins = [name for name in members if name[0] == "a" and name[1:] in members]
    for name in [name for name in members if name not in twins]:
        function = public.function_of(members[name])
        yield _signature(name, function)
        if summary := _summary(inspect.unwrap(function)):
            yield f"    {summary}"
    if twins:
        yield textwrap.fill(f"Async: {', '.join(twins)}", _WIDTH, subsequent_indent="        ")


def _fields(cls):
    declared = [] if public.constructor(cls) else [*public.fields(cls, inherited=False)]
    members = public.methods(cls, inherited=False)
    properties = [name for name, member in members.items() if isinstance(member, property)]
    return [f"`{name}`" for name in dict.fromkeys([*public.attributes(cls), *declared, *properties])]


def _entry(name, thing):
    if not inspect.isclass(thing):
        yield from (f"**`{name}`**: {_summary(thing)}", _fenced(_signature(name, thing)))
        return
    fields = ", ".join(_fields(thing))
    yield f"**`{name}`**: {_summary(thing)}" + (f" Fields: {fields}." if fields else "")
    init = public.constructor(thing)
    if lines := [*([_signature(name, init, returns=False)] if init else []), *_listing(thing)]:
        yield _fenced("\n".join(lines))


def _records(records):
    for name, record in records.items():
        members = [f"those of `{base.__name__}`" for base in record.__bases__ if base in records.values()]
        members += [*_fields(record), *(f"`{method}()`" for method in _own_methods(record))]
        # A list's docstring says what it holds.
        kind = f"{_summary(record)} " if issubclass(record, list) else ""
        yield f"- **`{name}`**: {kind}{', '.join(members)}"


def _errors(errors):
    for name, error in errors.items():
        bases = [base for base in error.__bases__ if base in errors.values() or not public.is_ours(base)]
        yield f"- **`{name}`** ({', '.join(f'`{base.__name__}`' for base in bases)}): {_summary(error)}"


def _choices():
    aliases = {
        name: alias for name, alias in vars(values).items() if typing.get_origin(alias) is typing.Literal
    }
    for name, alias in sorted(aliases.items()):
        yield f"- {name}: {', '.join(f'`{value}`' for value in typing.get_args(alias))}"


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
        yield from (f"**`memory.{name}`**: {_summary(cls)}", _fenced("\n".join(_listing(cls))))
    yield "## Records"
    yield "What the calls above return. Each can be imported from `hindsight_core`."
    yield "\n".join(_records(records))
    yield from ("### Choices", "These are plain strings.", "\n".join(_choices()))
    yield from ("## Errors", "\n".join(_errors(errors)))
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
