"""`hindsight-memory call` and `feedback`"""

import json
from typing import Annotated, Any

import typer

from hindsight_core.adapters.remote import wire
from hindsight_core.adapters.remote.verbs import VERBS, method_of, signature_of
from hindsight_core.cli.invocation import BankArgument, Invocation, JsonOption, PathOption, finish
from hindsight_core.cli.output import counted, print_json, say
from hindsight_core.errors import InvalidInputError

# Those of adapters are no part of the public interface.
OFFERED = [
    *(name for name in VERBS if not name.startswith("chat.")),
    "banks.backup",
    "graph.export",
    "threads.delete",
]
Pairs = Annotated[
    list[str] | None, typer.Argument(metavar="[NAME=VALUE]...", help="A value is JSON, or else text.")
]


def call(
    context: typer.Context,
    verb: Annotated[str | None, typer.Argument(metavar="[VERB]", help="Such as directives.create.")] = None,
    arguments: Pairs = None,
    path: PathOption = None,
) -> None:
    """Call any method of the Python client, and print its result as JSON. With no VERB, list them."""
    if verb is None:
        for name in sorted(OFFERED):
            say((name, "bold"), " ", " ".join(signature_of(name).parameters))
        return
    if verb not in OFFERED:
        raise InvalidInputError(f"there is no verb {verb!r:.80}; `hindsight-memory call` lists them")
    signature, given = signature_of(verb), values_of(arguments or [])
    for name, text in (pair.split("=", 1) for pair in arguments or []):
        if (parameter := signature.parameters.get(name)) is not None:
            # An id of 42 is text.
            is_text = parameter.annotation in (str, str | None) or name in ("bank_id", "path", "folder")
            given |= {name: text} if is_text else {}
    given = wire.arguments(verb, given)
    with Invocation.of(context, path, True).open(create=verb not in VERBS or VERBS[verb].writes) as memory:
        result = method_of(memory, verb)(**given)
        finish(memory, wait=False)
    print_json(json.loads(wire.encoded(result)))


def values_of(pairs: list[str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, is_pair, text in (pair.partition("=") for pair in pairs):
        if not is_pair:
            raise InvalidInputError(f"{name!r:.80} is not of the form NAME=VALUE")
        try:
            values[name] = json.loads(text)
        except ValueError:
            values[name] = text
    return values


def feedback(
    context: typer.Context,
    bank: BankArgument,
    good: Annotated[bool | None, typer.Option("--good/--bad", help="How it turned out.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the feedback on the same thing.")] = False,
    session_id: Annotated[str | None, typer.Option(help="A conversation.")] = None,
    memory_id: Annotated[str | None, typer.Option(help="One memory or lesson.")] = None,
    note: Annotated[str | None, typer.Option(help="What to do next time. It becomes a lesson.")] = None,
    query: Annotated[str | None, typer.Option(help="The task that the note is about.")] = None,
    path: PathOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say how a conversation or a memory turned out."""
    if undo == (good is not None):
        raise InvalidInputError("give one of --good, --bad and --undo")
    invocation = Invocation.of(context, path, as_json)
    with invocation.open(create=note is not None) as memory:
        count = memory.feedback(
            bank, good=good, session_id=session_id, memory_id=memory_id, query=query, note=note
        )
    invocation.report({"bank_id": bank, "moved": count}, f"Noted for {counted(count, 'memory', 'memories')}.")
