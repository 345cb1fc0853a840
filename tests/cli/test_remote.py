"""The command with a URL and a key, and the commands that reach every verb."""

import pytest

from tests.server.served import served


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served(tmp_path_factory.mktemp("remote")) as running:
        yield running


@pytest.fixture
def there(server, monkeypatch):
    monkeypatch.setenv("HINDSIGHT_MEMORY_URL", server.url)
    monkeypatch.setenv("HINDSIGHT_MEMORY_API_KEY", "admin")
    return server.memory


def test_the_commands_work_on_a_server_and_make_no_store_here(run, there, tmp_path):
    assert run("retain", "al", "I'm allergic to peanuts", "--session-id", "s", "--wait", "--json").status == 0
    for command in (["recall", "al", "peanuts"], ["reflect", "al", "peanuts"], ["profile", "al"]):
        assert "peanuts" in run(*command).out
    assert run("feedback", "al", "--bad", "--note", "Check the label", "--json").json["moved"] == 1
    assert run("banks", "set", "al", "review_deletions=true").json["review_deletions"] is True
    assert run("doctor", "al", "--json").json["banks"][0]["use"]["searches"] == 1
    assert run("export", "al", "al.jsonl").status == run("import", "al.jsonl", "--bank", "copy").status == 0
    assert there.banks.get("copy").settings["review_deletions"] is True
    assert "peanuts" in run("forget", "al", "--session-id", "s", "--preview").out
    assert run("forget", "al", "--session-id", "s", "--json").json["forgotten"] == 1
    assert run("reindex", "copy").status == run("banks", "delete", "copy", "--yes").status == 0
    assert "al" in [bank["id"] for bank in run("banks", "--json").json]
    assert not (tmp_path / "home").exists()


def test_a_flag_comes_before_the_environment_and_a_scoped_key_manages_its_own(run, server, monkeypatch):
    monkeypatch.setenv("HINDSIGHT_MEMORY_API_KEY", "wrong")
    flags = ["--url", server.url, "--api-key=ida", "--json"]
    assert run("retain", "team", "Ida draws maps", *flags).status == 0
    (memory,) = server.memory.memories.list("team", types=["world"])

    assert memory.tags == ["user:ida"]
    assert run(*flags, "forget", "team", "--memory-id", memory.id).json["forgotten"] == 1
    assert "a valid key is needed" in run("recall", "team", "maps", "--url", server.url).err


@pytest.mark.parametrize(
    "command", [["backup", "copy"], ["serve"], ["worker"], ["reindex", "--embedder", "multilingual"]]
)
def test_what_needs_the_store_itself_says_so(run, there, server, command):
    outcome = run(*command, "--url", server.url)

    assert outcome.status == 2 and "server" in outcome.err


@pytest.mark.parametrize("place", ["folder", "server"])
def test_call_reaches_a_verb_that_has_no_command(run, request, place):
    if place == "server":
        request.getfixturevalue("there")
    made = run("call", "directives.create", "bank_id=42", "name=7", "content=Use metres", 'tags=["a"]').json

    assert (made["bank_id"], made["name"], made["tags"]) == ("42", "7", ["a"])
    assert run("call", "directives.list", "bank_id=42").json == [made]
    for mistake, cause in [
        (["fly"], "no verb"),
        (["banks.get"], "bank_id"),
        (["banks.get", "42"], "NAME=VALUE"),
    ]:
        outcome = run("call", *mistake)
        assert outcome.status == 2 and cause in outcome.err
