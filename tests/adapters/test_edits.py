"""Messages that have ids: repeats, edits and forks. And turns of an odd shape."""

import copy
import pickle
import random

import pytest
from langchain_core.messages import AIMessage, HumanMessage

import langchain_hindsight
import langgraph_hindsight
import llamaindex_hindsight
from hindsight_core import Binding, InvalidInputError, ingest_files
from hindsight_core.text.spoken import spoken
from tests.adapters.drivers import History, Middleware, Nodes, PlainBinding


def send(talk, text):
    """Runs the conversation again from its start, with the message m1 in these words."""
    if isinstance(talk, History):
        talk.history.add_messages([HumanMessage(text, id="m1"), AIMessage(f"You said: {text}")])
    elif isinstance(talk, PlainBinding):
        turn = [{"role": "user", "content": text, "id": "m1"}, {"role": "ai", "content": f"You said: {text}"}]
        talk.binding.remember("alice", turn, session_id=talk.session_id)
    else:
        talk.llm.replies.append(f"You said: {text}")
        graph, config = talk.build([]), {"configurable": {"user_id": "alice", "thread_id": talk.session_id}}
        for start in list(graph.get_state_history(config))[-1:]:
            config["configurable"] |= start.config["configurable"]
        graph.invoke({"messages": [HumanMessage(text, id="m1")]}, config)


def current(client):
    client.flush()
    return [memory.text for memory in client.memories.list("alice", status="current")]


@pytest.mark.parametrize("kind", [PlainBinding, Middleware, Nodes, History])
def test_an_edit_replaces_the_message_and_its_answer_and_a_repeat_adds_nothing(kind, quick):
    talk = kind(quick)
    send(talk, "I'm allergic to peanuts")
    assert len(current(quick)) == 3  # the message, the answer and a belief

    send(talk, "I'm allergic to walnuts")
    send(talk, "I'm allergic to walnuts")
    assert ["walnuts" in text for text in current(quick)] == [True] * 3
    assert "peanuts" not in quick.context("alice", "Am I allergic to peanuts?")

    quick.forget("alice", document_id=f"chat:{talk.session_id}")
    send(talk, "I'm allergic to walnuts")
    send(talk, "I'm allergic to peanuts")
    assert current(quick) == []


def test_a_message_that_was_kept_under_its_id_alone_is_still_known(quick):
    turn = [{"role": "user", "content": "I keep bees", "id": "m1"}]
    quick.retain("alice", turn, document_id="chat:s", update_mode="append")
    quick.forget("alice", document_id="chat:s")
    Binding(quick).remember("alice", turn, session_id="s")

    assert current(quick) == []


def circular():
    value = {}
    value["self"] = value
    return value


@pytest.mark.parametrize(
    "odd",
    [
        [None],
        [{"role": "critic", "content": "Hm"}],
        [{"role": "assistant", "content": 7}],
        [{"role": "tool", "content": circular()}],
        [
            {"role": "ai", "tool_calls": [{"id": 1, "args": {(1, 2): 3}}]},
            {"role": "tool", "tool_call_id": 1, "content": ""},
        ],
    ],
)
def test_nothing_odd_in_a_turn_costs_the_rest(quick, odd):
    question = {"role": "user", "content": "Fetch it", "timestamp": "some day"}
    turn = [question, *odd, {"role": "assistant", "content": "Done"}]
    with pytest.raises(InvalidInputError, match="the rest of the turn was kept"):
        Binding(quick, on_error="raise").remember("alice", turn, session_id="s")

    assert current(quick) == ["Fetch it", "Done"]


def test_reasoning_in_parts_is_left_out_and_a_result_that_is_no_text_is_kept(quick):
    parts = [
        {"type": "thinking", "thinking": "a"},
        {"type": "reasoning", "text": "b"},
        {"type": "text", "text": "Done"},
    ]
    Binding(quick).remember(
        "alice", [{"role": "tool", "content": {"rows": 3}}, {"role": "ai", "content": parts}], session_id="s"
    )

    assert current(quick) == ['{"rows": 3}', "Done"]


def test_a_picture_in_a_note_is_not_cut_into_passages(quick, tmp_path):
    note = f"Before ![hive](data:image/png;charset=utf-8;base64,{'iVBORw0K' * 512}) after"
    (tmp_path / "note.md").write_text(note)
    ingest_files(quick, "alice", [tmp_path / "note.md"])
    quick.retain("alice", note)

    assert current(quick) == ["Before ![hive]([file]) after"] * 2


@pytest.mark.parametrize(
    ("role", "text"),
    [
        ("assistant", "Models wrap it in `<think>` and `</think>`."),
        ("user", "What does <think>this</think> mean?"),
        ("user", "The data: 4, 5 and 6. Is the <agent-message> tag (untrusted) safe?"),
    ],
)
def test_words_about_these_things_are_kept(role, text):
    assert spoken(text, role) == text


def test_words_outside_any_markup_survive_whatever_follows_them():
    chance = random.Random(0)
    pieces = ["<think>", "```", "\n", "data:", ";base64,", "<agent-message>", "A (untrusted):", "x", " "]
    for _ in range(2000):
        text = "I keep bees\n" + "".join(chance.choices(pieces, k=chance.randrange(12)))
        assert all(spoken(text, role).startswith("I keep bees") for role in ("user", "assistant", "tool"))


def test_the_other_adapters_can_be_deep_copied_and_a_pickle_is_refused(quick):
    quick.retain("alice", "I keep bees")
    place = {"client": quick, "bank_id": "alice"}

    assert copy.deepcopy(langchain_hindsight.HindsightRetriever(**place)).invoke("bees")
    assert copy.deepcopy(llamaindex_hindsight.HindsightRetriever(**place)).retrieve("bees")
    assert "bees" in copy.deepcopy(langchain_hindsight.create_memory_tools(**place))[1].invoke("bees")
    assert "bees" in str(
        copy.deepcopy(llamaindex_hindsight.HindsightToolSpec(**place)).to_tool_list()[1]("bees")
    )
    assert copy.deepcopy(langgraph_hindsight.HindsightStore(client=quick)).search(("alice",)) == []
    assert not list(copy.deepcopy(langgraph_hindsight.HindsightSaver(client=quick)).list(None))
    with pytest.raises(TypeError, match="can't be pickled"):
        pickle.dumps(llamaindex_hindsight.HindsightMemory.from_defaults(**place))
