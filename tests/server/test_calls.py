"""Every verb under /calls, with each kind of key. A new verb fails here until it is given arguments."""

import io
import json
import random

import pytest

from hindsight_core import Binding
from hindsight_core.adapters.remote.verbs import LOCAL_ARGUMENTS, NOT_OFFERED, PATH, VERBS, signature_of
from tests.server.served import served

TURN = [
    {"role": "user", "content": "Fetch the SECRET map"},
    {"role": "ai", "tool_calls": [{"id": "1", "name": "fetch", "args": {"what": "map"}}]},
    {"role": "tool", "tool_call_id": "1", "content": "ValueError: the SECRET map needs a licence"},
]
# These name no bank, and tell a key only of its own.
GENERAL = ("flush", "banks.list")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served(tmp_path_factory.mktemp("calls")) as running:
        yield running


def fill(memory, bank, private=False):
    """All that isn't Ida's says SECRET. It is Bo's by its tag, or else the critic's own."""
    scope = {"agent_id": "critic"} if private else {"tags": ["user:bo"]}
    labels = scope | ({"visibility": "private"} if private else {})
    memory.banks.delete(bank)
    memory.retain(bank, "Ida draws a map", tags=["user:ida"], session_id="s")
    said = memory.retain(bank, "I'm allergic to SECRET map ink", document_id="d", session_id="s", **labels)
    memory.retain(bank, "Bo has a SECRET map", document_id="chat:s", session_id="s", **labels)
    memory.flush()
    memory.mental_models.create(bank, "SECRET page", "map", id="page", pinned=True, **scope)
    rule = memory.directives.create(bank, "Rule", "A rule" if private else "A SECRET rule", tags=["user:bo"])
    memory.transcripts.append(bank, "s", [{"text": "SECRET"}])
    memory.items.put((bank,), "key", {"text": "SECRET"}, index=False)
    if not private:
        memory.retain(bank, "An untagged SECRET map", session_id="s")
        Binding(memory, on_error="raise", **scope).remember(bank, TURN, session_id="s")
        Binding(memory, **scope).context(bank, "map", session_id="s")
    memory.flush()
    return {"memory_id": said.memory_ids[0], "operation_id": said.operation_id, "directive_id": rule.id}


def arguments(verb, bank, ids, scope=None):
    """Valid ones, which aim at what is SECRET in the bank."""
    scope, item = scope or {}, {"namespace": [bank], "key": "key", "value": {"text": "mine"}}
    known = ids | item | {"bank_id": bank, "query": "map", "document_id": "d", "session_id": "s"}
    known |= {"mental_model_id": "page", "name": "Bo", "content": "Mine", "source_query": "map", "count": 9}
    known |= {"options": scope, "request": {"query": "map", "session_id": "s", "turns": 9} | scope}
    known |= {"messages": [{"role": "user", "text": "Mine"}], "good": False, "items": [item]}
    known |= {"entity": "Bo", "source": "Bo", "target": "Ida", "into": "Ida"}
    wanted = signature_of(verb).parameters
    given = {
        name: known[name]
        for name, parameter in wanted.items()
        if name != "path"
        and parameter.kind is not parameter.VAR_KEYWORD
        and (parameter.default is parameter.empty or name in ("bank_id", "memory_id"))
    }
    given |= {name: value for name, value in scope.items() if name in wanted}
    return given | {
        "retain": {"document_id": "d"},
        "retain_batch": {"items": [{"content": "Mine", "document_id": "d"} | scope]},
        "query": {"query": {"tags": scope.get("tags", [])}},
        "context": {"session_id": "s"},
        "chat.feedback": {"request": {"good": False, "session_id": "s"} | scope},
        "memories.update": {"text": "Mine"},
        "mental_models.create": {"id": "page"},
        "items.search": {"prefix": [bank]},
        "banks.import_": {"export": ""},
        "banks.update": {"name": "Mine"},
    }.get(verb, {})


def call(server, key, verb, given):
    return server.ask(key, "POST", f"{PATH}/{verb}", given)


def state(memory, bank):
    memory.flush()
    memory.banks.export(bank, written := io.BytesIO())
    return written.getvalue(), memory.items.get((bank,), "key")


def test_the_walks_arguments_reach_each_verb(server):
    """Otherwise the refusals below might only be of bad arguments."""
    ids, rejected = fill(server.memory, "own"), {}
    for verb in sorted(VERBS, key=lambda verb: (VERBS[verb].writes, verb.endswith(("delete", "forget")))):
        reply = call(server, "admin", verb, arguments(verb, "own", ids))
        if reply.status_code not in (200, 404):
            rejected[verb] = reply.json()["detail"]
    # For what the bank holds or lacks, and not for the form of the call.
    assert rejected.keys() == {"banks.extract", "banks.import_", "mental_models.create"}, rejected


def test_a_key_for_another_bank_gets_nothing_and_changes_nothing(server):
    ids = fill(server.memory, "team")
    before = state(server.memory, "team")
    for verb in VERBS:
        reply = call(server, "elsewhere", verb, arguments(verb, "team", ids))
        if verb in GENERAL:
            assert reply.status_code == 200 and "team" not in reply.text
        else:
            assert reply.status_code == 403, verb
    for verb, given in [
        ("recall", {"bank_id": ["elsewhere", "team"], "query": "map"}),
        ("banks.reindex", {}),
        ("banks.import_", {"export": before[0].decode()}),
    ]:
        assert call(server, "elsewhere", verb, given).status_code == 403, verb
    assert state(server.memory, "team") == before


@pytest.mark.parametrize("key", ["elsewhere", "ida"])
@pytest.mark.parametrize(
    "other", [{"shared_banks": ["team"]}, {"shared_banks": "team"}, {"lessons_bank": "team"}]
)
def test_no_option_leads_to_another_bank(server, key, other):
    takers = [verb for verb in VERBS if {"options", "request"} & signature_of(verb).parameters.keys()]
    assert len(takers) >= 7
    for verb in takers:
        assert (
            call(server, key, verb, arguments(verb, "elsewhere", {"memory_id": "1"}, other)).status_code
            == 403
        )
    # Nor beside the options, where a search takes further arguments.
    beside = arguments("chat.search", "elsewhere", {}) | other
    assert call(server, key, "chat.search", beside).status_code == 400


def test_a_key_for_reading_changes_nothing(server):
    ids = fill(server.memory, "team")
    before = state(server.memory, "team")
    for verb in VERBS:
        reply = call(server, "reader", verb, arguments(verb, "team", ids))
        assert (reply.status_code == 403) == VERBS[verb].writes, verb
    for verb, flag in (("reflect", "save"), ("banks.health", "repair"), ("items.get", "refresh_ttl")):
        assert call(server, "reader", verb, arguments(verb, "team", ids) | {flag: True}).status_code == 403
    assert state(server.memory, "team") == before


@pytest.mark.parametrize(
    ("key", "scopes"),
    [
        ("ida", [{}, {"tags": ["user:bo"]}, {"tags": ["user:ida", "user:bo"]}, {"tags_match": "exact"}]),
        ("planner", [{}, {"agent_id": "critic"}]),
    ],
)
def test_a_scoped_key_reads_and_changes_nothing_outside_its_scope(server, key, scopes):
    memory = server.memory
    ids = fill(memory, "team", private=key == "planner")

    def others():
        memory.flush()
        found = [*memory.memories.list("team"), *memory.directives.list("team"), memory.banks.get("team")]
        kept = [one for one in found if "SECRET" in repr(one) or one is found[-1]]
        return kept, memory.mental_models.get("team", "page").name, memory.transcripts.get("team", "s")

    before, answered = others(), set()
    for verb in VERBS:
        for scope in scopes:
            reply = call(server, key, verb, arguments(verb, "team", ids, scope))
            assert reply.status_code < 500 and "SECRET" not in reply.text, (verb, scope)
            answered |= {verb} if "Ida draws" in reply.text else set()
    assert answered >= {
        "recall",
        "reflect",
        "context",
        "query",
        "memories.list",
        "chat.before",
        "chat.search",
    }
    assert others() == before


def test_a_scoped_key_cannot_go_from_its_own_memory_to_anothers(server):
    fill(server.memory, "team")
    (own,) = call(server, "ida", "memories.list", {"bank_id": "team", "limit": 1}).json()
    mine = {"bank_id": "team", "memory_id": own["id"]}
    for verb in ("memories.timeline", "memories.history", "memories.preview_forget"):
        reply = call(server, "ida", verb, mine)
        assert reply.status_code == 200 and "SECRET" not in reply.text
    for wider in (mine | {"entity": "Bo"}, {"bank_id": "team", "session_id": "s"}):
        assert call(server, "ida", "forget", wider).status_code == 403
    beside = {"bank_id": "team", "query": "map", "options": {}, "tags": None, "tags_match": "any"}
    assert "SECRET" not in call(server, "ida", "chat.search", beside).text
    assert call(server, "ida", "forget", mine).json() == 1


def test_a_scoped_key_cannot_take_back_anothers_note(server):
    note = {"good": False, "session_id": "s", "note": "Ask before sharing the map", "tags": ["user:bo"]}
    call(server, "admin", "chat.feedback", {"bank_id": "notes", "request": note})
    before = server.memory.memories.list("notes")

    call(server, "ida", "feedback", {"bank_id": "notes", "good": None, "session_id": "s"})
    assert server.memory.memories.list("notes") == before != []


def test_no_request_names_a_path_or_a_model(server, tmp_path):
    server.memory.retain("paths", "Ida draws a map")
    for verb in NOT_OFFERED:
        assert call(server, "admin", verb, {"bank_id": "paths", "folder": str(tmp_path)}).status_code == 404
    for verb in VERBS:
        for name, parameter in signature_of(verb).parameters.items():
            is_local = any(kind in str(parameter.annotation) for kind in ("Path", "Callable", "Embedder"))
            if is_local or name in (*LOCAL_ARGUMENTS, "path", "folder", "file", "model", "llm", "reranker"):
                reply = call(server, "admin", verb, {"bank_id": "paths", name: str(tmp_path / "named")})
                assert "no request may give" in reply.text, (verb, name)
    for name in ("llm", "embedder", "reranker"):
        assert call(server, "admin", "banks.update", {"bank_id": "paths", name: "a/b"}).status_code == 400
    assert list(tmp_path.iterdir()) == []


def test_an_odd_argument_causes_no_server_error(server):
    ids, chance, failed = fill(server.memory, "odd"), random.Random(0), []
    headers = {"Content-Type": "application/json", "Connection": "close"}
    for verb in sorted(VERBS.keys() - {"banks.delete"}):
        valid = arguments(verb, "odd", ids)
        for name in sorted({*signature_of(verb).parameters, *valid}):
            key, odd = (
                chance.choice(["admin", "admin", "ida"]),
                chance.choice(["\ud800", None, 10**30, [[]], {"a": {}}]),
            )
            body = json.dumps(valid | {name: odd})
            if server.ask(key, "POST", f"{PATH}/{verb}", content=body, headers=headers).status_code >= 500:
                failed.append((verb, name, odd))
    assert failed == []
