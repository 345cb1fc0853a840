"""Python, REST, the command and MCP have the same verbs, but for the gaps that are named here."""

import inspect

from hindsight_core import Hindsight
from hindsight_core.adapters.tools import SERVED
from hindsight_core.cli.app import main
from hindsight_core.resources.base import Resource
from tests.server.served import served

NOWHERE = {
    "close": "it ends a client, and is no verb of a bank",
    "on": "it takes a callback",
    "threads.claim": "only the checkpointer calls it",
    "threads.connect": "it returns a connection to the database",
}
NOT_IN_REST = {
    "banks.backup": "it names a path on the server",
    "graph.export": "it names a path on the server",
    "threads.delete": "a thread is named without its bank, so no key could be checked",
}
# The verb behind each tool.
TOOLS = {
    **{name: name for name in ("retain", "recall", "reflect", "forget", "profile", "feedback")},
    "list_memories": "query",
    "list_banks": "banks.list",
    "timeline": "memories.timeline",
    "correct": "memories.update",
    "preview_forget": "memories.preview_forget",
    "read_mental_model": "mental_models.get",
    "create_mental_model": "mental_models.create",
}
# A verb, or a noun for the rest of its verbs.
NOT_IN_MCP = {
    "an operator's settings and upkeep": "banks operations entities graph documents flush summarize",
    "an agent mustn't write its own rules": "directives",
    "an agent mustn't overrule a review": "memories.approve memories.restore",
    "an operator keeps the pages": "mental_models.update mental_models.delete mental_models.refresh",
    "a framework's own storage": "items transcripts threads",
    "another tool covers it": "retain_batch context memories.list memories.get memories.history "
    "mental_models.list mental_models.history",
}


def verbs_of(client):
    def methods(holder):
        found = inspect.getmembers(type(holder), inspect.isfunction)
        return [name for name, one in found if name[0] != "_" and not inspect.iscoroutinefunction(one)]

    nouns = {name: one for name, one in vars(client).items() if isinstance(one, Resource) and name[0] != "_"}
    return {*methods(client), *(f"{noun}.{verb}" for noun, one in nouns.items() for verb in methods(one))}


def test_every_verb_is_everywhere_or_its_gap_is_named(tmp_path, capsys):
    with served(tmp_path) as server:
        python = verbs_of(server.memory)
        rest = {
            verb for verb in server.ask("admin", "GET", "/v1/default/calls").json() if "chat." not in verb
        }
    main(["call"])
    command = {line.split()[0] for line in capsys.readouterr().out.splitlines()}

    assert python ^ command == NOWHERE.keys()
    assert python ^ rest == NOWHERE.keys() | NOT_IN_REST.keys()
    assert TOOLS.keys() == {tool.name for tool in SERVED} | {"list_banks"}
    assert set(TOOLS.values()) <= python
    gaps = set(" ".join(NOT_IN_MCP.values()).split())
    lacking = python - NOWHERE.keys() - set(TOOLS.values())
    assert {verb if verb in gaps else verb.partition(".")[0] for verb in lacking} == gaps


def test_every_verb_of_the_client_has_an_async_twin():
    own = {name for name, _ in inspect.getmembers(Hindsight, inspect.isfunction) if name[0] != "_"}
    twins = {name for name in own if inspect.iscoroutinefunction(getattr(Hindsight, name))}

    assert {f"a{name}" for name in own - twins - NOWHERE.keys()} == twins
