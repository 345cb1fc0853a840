"""What counts as one turn, and when it is on disk."""

import json
import subprocess
import sys
import threading

import pytest

from hindsight_core import Hindsight, StorageError
from hindsight_core.testing import HashEmbedder
from tests.wrappers.api_server import REFUSE

REPLY = "Noted, thanks."
# Leaves out the observations that background work may have drawn by then.
SAID = ["world", "experience"]


def user(text):
    return {"role": "user", "content": text}


def test_the_same_words_in_a_later_turn_are_kept_and_a_retry_is_not(connect, stored):
    model, history = connect("chat"), []
    for _ in range(3):
        history.append(user("Go on"))
        model.create(history)
        history.append(model.create(history).choices[0].message)
    assert stored() == ["Go on", REPLY] * 3


def test_with_no_history_words_are_new_once_another_turn_has_come_between(connect, stored):
    model = connect("chat")
    for text in ("Lights on", "Lights on", "Lights off", "Lights on"):
        model.create([user(text)])
    assert stored()[::2] == ["Lights on", "Lights off", "Lights on"]


def test_a_retry_is_known_to_another_wrapper_of_the_same_session(connect, stored, quick):
    for _ in range(2):
        connect("chat", session_id="s1", speaker="Alice", tags=["home"]).create([user("I keep bees")])
    assert stored() == ["I keep bees", REPLY]
    first = quick.memories.list("alice", types=SAID)[0]
    assert (first.session_id, first.speaker, list(first.tags)) == ("s1", "Alice", ["home"])


def test_an_unanswered_message_is_kept_once_when_the_user_goes_on(connect, stored):
    model = connect("chat")
    model.create([user("I keep bees")], stream=True).close()
    model.create([user("I keep bees"), user("And hens")])
    assert stored() == ["I keep bees", "And hens", REPLY]


def test_a_retry_does_not_recall_again(connect, server, quick):
    quick.retain("alice", "My bees are Buckfast bees")
    recalled, server.script = [], [REFUSE]
    quick.on("recall", recalled.append)
    model = connect("chat")
    with pytest.raises(Exception, match="400"):
        model.create([user("Which bees are my bees?")])
    model.create([user("Which bees are my bees?")])
    assert len(recalled) == 1


def test_the_next_call_recalls_the_last_unless_the_prompt_shows_it(connect, server):
    model, told = connect("chat"), [user("My bees are Buckfast bees")]
    answer = model.create(told).choices[0].message
    model.create([user("Which bees are my bees?")])
    model.create([*told, answer, user("Do my bees sting?")])
    assert [json.dumps(request).count("Buckfast") for request in server.requests] == [1, 1, 1]


def test_the_reply_does_not_wait_for_the_write_but_flush_and_close_do(connect, quick, open_memory):
    go_on = threading.Event()
    quick.on("retain", lambda _: go_on.wait(60))
    connect("chat").create([user("I keep bees")])
    connect("chat", bank_id="bob").create([user("I keep hens")])
    assert quick.flush(timeout=0) is True
    go_on.set()
    quick.close()
    assert len(open_memory(embedder=HashEmbedder(), reranker=None).memories.list("bob", types=SAID)) == 2


def test_flush_finds_the_turn_stored(connect, quick):
    connect("chat").create([user("I keep bees")])
    assert quick.flush() is False
    assert len(quick.memories.list("alice", types=SAID)) == 2


async def test_a_fault_of_the_memory_is_logged_and_the_call_goes_on(connect, quick, caplog):
    model, async_model = connect("chat"), connect("chat", is_async=True)
    strict = connect("chat", on_error="raise")
    quick.close()
    assert model.create([user("Hello")]).id
    assert list(model.create([user("Hello")], stream=True))
    assert (await async_model.create([user("Hello")])).id
    assert "Memory failed to retain" in caplog.text
    with pytest.raises(StorageError):
        strict.create([user("Hello")])


def test_on_request_a_failed_write_is_raised_by_the_next_call(connect, quick, monkeypatch):
    def full(*arguments, **options):
        raise StorageError("the disk is full")

    monkeypatch.setattr(quick._chat, "after", full)
    model = connect("chat", on_error="raise")
    model.create([user("Hello")])
    with pytest.raises(StorageError, match="full"):
        model.create([user("Again")])


SCRIPT = """
import sys
from hindsight_core import wrap_openai
assert not {"openai", "anthropic", "litellm"} & set(sys.modules)
from openai import OpenAI
client = wrap_openai(OpenAI(base_url=sys.argv[1], api_key="test-key"), bank_id="alice")
client.chat.completions.create(model="m", messages=[{"role": "user", "content": "I keep bees"}])
"""


def test_a_script_that_just_exits_has_its_turn_in_the_default_store(server):
    done = subprocess.run([sys.executable, "-c", SCRIPT, server.url], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Memory failed" not in done.stderr
    with Hindsight() as memory:
        assert [x.text for x in memory.memories.list("alice", types=SAID)] == ["I keep bees", REPLY]


def test_forgetting_right_after_a_reply_reaches_that_turn(connect, stored, quick):
    connect("chat").create([user("My dog is Zibbet")])
    assert quick.forget("alice", entity="Zibbet") == 1
    assert stored() == [REPLY]
