import re

import pytest

from hindsight_core import InvalidInputError
from hindsight_core.server.access import AccessDeniedError, Grant, Keys
from hindsight_core.server.app import create_app
from tests.server.served import BANKS, served

TEAM = f"{BANKS}/team"
PUBLIC = re.compile(r"/|/health|/inspector/static/.*")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served(tmp_path_factory.mktemp("access")) as running:
        memory = running.memory
        running.bos = memory.retain("team", "Bo hides a SECRET map", tags=["user:bo"], document_id="bo")
        memory.retain("team", "Ida draws a map", tags=["user:ida"], document_id="ida")
        memory.retain("team", "An untagged SECRET map", document_id="plain")
        private = {"agent_id": "critic", "visibility": "private"}
        memory.retain("team", "A PRIVATE SECRET map", document_id="critic", **private)
        memory.retain("team", "A SECRET start", tags=["user:bo"], document_id="mixed")
        memory.retain("team", "An end", tags=["user:ida"], document_id="mixed", update_mode="append")
        memory.flush()
        memory.mental_models.create("team", "SECRET page", "map", id="bo", tags=["user:bo"])
        memory.mental_models.create("team", "SECRET page", "map", id="plain")
        memory.mental_models.create("team", "PRIVATE SECRET page", "map", id="critic", agent_id="critic")
        running.rule = memory.directives.create("team", "Rule", "A SECRET rule", tags=["user:bo"])
        yield running


@pytest.fixture(scope="module")
def routes(server):
    """Every method and path in the app's own table, with the bank `team` and `x` for other ids."""
    found = set(_walk(create_app(server.memory, Keys({})).routes))
    assert len(found) > 40
    return sorted((verb, re.sub("{.*?}", "x", path.replace("{bank_id}", "team"))) for verb, path in found)


def _walk(table, prefix=""):
    for route in table:
        if hasattr(route, "original_router"):
            yield from _walk(route.original_router.routes, prefix + route.include_context.prefix)
        else:
            yield from ((verb, prefix + route.path) for verb in route.methods)


def test_every_route_refuses_a_missing_or_wrong_key(server, routes):
    for verb, path in [*routes, ("POST", "/mcp"), ("POST", "/mcp/team/"), ("GET", "/unknown"), ("POST", "/")]:
        if not (verb in ("GET", "HEAD") and PUBLIC.fullmatch(path)):
            for key in (None, "admi"):
                assert server.ask(key, verb, path).status_code == 401, (verb, path)
    assert server.ask(None, "GET", "/health").status_code == 200


def test_every_route_refuses_a_key_for_another_bank(server, routes):
    """A route either names a bank and refuses, or is listed here and tells nothing of it.

    test_calls.py walks the verbs under /calls.
    """
    general = re.compile(
        r"/(docs|openapi.json|version|health/.*|v1/default/(banks|calls.*)|inspector/api/banks)"
    )
    for verb, path in routes:
        # The inspector names its bank in the query.
        query = {"bank_id": "team"} if path.startswith("/inspector/") else None
        reply = server.ask("elsewhere", verb, path, {} if verb != "GET" else None, params=query)
        if general.fullmatch(path) or PUBLIC.fullmatch(path):
            assert "team" not in reply.text
        else:
            assert reply.status_code == 403, (verb, path)
    assert server.ask("elsewhere", "POST", "/mcp/team/", {}).status_code == 403


def test_a_key_for_reading_changes_nothing(server, routes):
    for verb, path in routes:
        if path.startswith(BANKS) and verb != "GET" and not path.endswith(("/recall", "/reflect", "/export")):
            assert server.ask("reader", verb, path, {}).status_code == 403, (verb, path)
    assert server.ask("reader", "POST", f"{TEAM}/reflect", {"query": "map", "save": True}).status_code == 403
    assert server.ask("reader", "POST", f"{TEAM}/reflect", {"query": "map"}).status_code == 200


@pytest.mark.parametrize(("key", "hidden"), [("ida", "SECRET"), ("planner", "PRIVATE")])
def test_a_scoped_key_reads_nothing_outside_its_scope(server, routes, key, hidden):
    ids = ["bo", "plain", "critic", "mixed", server.rule.id]
    ids += [memory.id for memory in server.memory.memories.list("team")]
    paths = {
        re.sub(r"/x\b", f"/{x}", path)
        for verb, path in routes
        for x in ids
        if verb == "GET" and path.startswith(BANKS)
    }
    for path in [*paths, f"{TEAM}/mental-models?detail=full", f"{TEAM}/memories/list?q=secret"]:
        assert hidden not in server.ask(key, "GET", path).text, path
    for verb, include in (("memories/recall", "source_facts"), ("reflect", "facts")):
        reply = server.ask(key, "POST", f"{TEAM}/{verb}", {"query": "map", "include": {include: {}}})
        assert "Ida draws" in reply.text and hidden not in reply.text
    for path in ("entities", "operations", "stats", "config", "transfer/download"):
        assert server.ask(key, "GET", f"{TEAM}/{path}").status_code == 403
    assert server.ask(key, "GET", f"{TEAM}/operations/{server.bos.operation_id}").status_code == 404


def test_a_scope_can_not_be_widened(server):
    recall = f"{TEAM}/memories/recall"
    assert server.ask("ida", "POST", recall, {"query": "map", "tags": ["user:bo"]}).json()["results"] == []
    assert server.ask("planner", "POST", recall, {"query": "map", "agent_id": "critic"}).status_code == 403
    assert (
        server.ask("ida", "POST", f"{TEAM}/reflect", {"query": "map", "tags": ["user:bo"]}).status_code == 403
    )


@pytest.mark.parametrize("key", ["ida", "planner"])
def test_a_scoped_key_changes_nothing_outside_its_scope(server, key):
    def state():
        return server.memory.documents.list("team"), server.memory.mental_models.get("team", "bo").name

    before = state()
    for name in ("bo", "plain", "critic", "mixed"):
        for mode in ("replace", "append"):
            items = [{"content": "Mine now", "document_id": name, "update_mode": mode}]
            assert server.ask(key, "POST", f"{TEAM}/memories", {"items": items}).status_code == 403
        for verb, path in [("DELETE", "documents"), ("DELETE", "mental-models"), ("PATCH", "mental-models")]:
            assert server.ask(key, verb, f"{TEAM}/{path}/{name}", {"name": "Mine"}).status_code in (403, 404)
    for verb, path in [("DELETE", ""), ("DELETE", "/config"), ("DELETE", f"/directives/{server.rule.id}")]:
        assert server.ask(key, verb, TEAM + path).status_code == 403
    assert state() == before


@pytest.mark.parametrize(
    ("key", "given", "labels"),
    [("ida", {}, (["user:ida"], None)), ("planner", {"visibility": "private"}, ([], "planner"))],
)
def test_a_scoped_key_manages_its_own(server, key, given, labels):
    own = f"{BANKS}/own-{key}"
    for text in ("Draft", "Final"):
        reply = server.ask(
            key, "POST", f"{own}/memories", {"items": [{"content": text, "document_id": "d"} | given]}
        )
    assert server.ask(key, "GET", f"{own}/operations/{reply.json()['operation_id']}").status_code == 200
    stored = server.memory.memories.list(f"own-{key}")[0]
    assert (stored.text, stored.tags, stored.agent_id) == ("Final", *labels)
    server.ask(key, "POST", f"{own}/mental-models", {"id": "m", "name": "M", "source_query": "Final"})
    assert server.ask(key, "PATCH", f"{own}/mental-models/m", {"tags": []}).json()["tags"] == labels[0]
    for path in ("mental-models", "documents"):
        (item,) = server.ask(key, "GET", f"{own}/{path}").json()["items"]
        assert server.ask(key, "DELETE", f"{own}/{path}/{item['id']}").status_code == 200


@pytest.mark.parametrize(
    ("tags", "match", "expected"),
    [
        (None, "any", (["a"], "all_strict")),
        (["b"], "any", (["a", "b"], "all_strict")),
        (["a", "b"], "any_strict", (["a"], "all_strict")),
        (["b", "c"], "all", (["a", "b", "c"], "all_strict")),
        ([], "exact", (["a"], "exact")),
    ],
)
def test_a_grant_narrows_strictly(tags, match, expected):
    scope = Grant(tags=("a",)).scope(tags, match)
    assert (scope["tags"], scope["tags_match"]) == expected


def test_what_can_not_be_combined_is_refused():
    with pytest.raises(AccessDeniedError, match="one tag at a time"):
        Grant(tags=("a",)).scope(["b", "c"], "any")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "not toml",
        '[[keys]]\nkey = "hush"\nbank = ["typo"]',
        '[[keys]]\nkey = "hush"\nread_only = "yes"',
        '[[keys]]\nkey = "hush hush"',
        '[[keys]]\nkey = "hush"\n[[keys]]\nkey = "hush"\nread_only = true',
    ],
)
def test_a_faulty_keys_file_is_refused_without_showing_a_key(tmp_path, text):
    (tmp_path / "keys.toml").write_text(text)
    with pytest.raises(InvalidInputError) as refusal:
        Keys.load(keys_file=tmp_path / "keys.toml")
    assert "hush" not in str(refusal.value)


def test_a_keys_file_from_notepad_is_read(tmp_path):
    (tmp_path / "keys.toml").write_bytes(b'\xef\xbb\xbf[[keys]]\r\nkey = "hush"\r\nread_only = true\r\n')
    assert Keys.load(keys_file=tmp_path / "keys.toml").grant_for(b"hush") == Grant(read_only=True)


def test_the_environment_gives_a_key_and_an_empty_one_is_an_error(monkeypatch):
    monkeypatch.setenv("HINDSIGHT_MEMORY_API_KEY", "hush")
    assert (Keys.load().grant_for(b"hush"), Keys.load().grant_for(b"hus")) == (Grant(), None)
    monkeypatch.setenv("HINDSIGHT_MEMORY_API_KEY", "")
    with pytest.raises(InvalidInputError):
        Keys.load()
