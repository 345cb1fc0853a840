from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hindsight_core import HindsightError, InvalidInputError, NotFoundError

pytestmark = pytest.mark.both_back_ends


def said(memory, bank="b"):
    return memory.memories.list(bank, types=["world", "experience"])


def texts(memory, bank="b"):
    return [item.text for item in said(memory, bank)]


def test_every_argument_comes_back_after_a_restart(open_memory):
    first = open_memory()
    result = first.retain(
        "b",
        "The kiln reached cone six",
        speaker="Ida",
        role="user",
        timestamp="2025-03-04T07:30+13:00",
        session_id="s",
        document_id="d",
        context="pottery log",
        tags=["clay"],
        metadata={"page": 3, "on": date(2025, 3, 4)},
        entities=["Big Kiln"],
        source="notebook",
        trust="web",
        agent_id="potter",
        visibility="private",
        importance=0.9,
        kind="procedural",
        expires_at="2999-01-01",
    )
    first.close()
    stored = open_memory().memories.get("b", result.memory_ids[0]).model_dump()
    expected = {
        "text": "The kiln reached cone six",
        "type": "world",
        "speaker": "Ida",
        "session_id": "s",
        "document_id": "d",
        "context": "pottery log",
        "tags": ["clay"],
        "metadata": {"page": 3, "on": "2025-03-04"},
        "entities": ["Big Kiln"],
        "source": "notebook",
        "trust": "web",
        "agent_id": "potter",
        "visibility": "private",
        "importance": 0.9,
        "kind": "procedural",
        "expires_at": datetime(2999, 1, 1, tzinfo=UTC),
        "status": "current",
    }
    assert {name: stored[name] for name in expected} == expected


class TestTime:
    def test_this_morning_is_the_speakers_own_day_and_the_offset_is_kept(self, quick):
        quick.retain("b", "I fixed the gate this morning", timestamp="2025-03-04T07:30+13:00")
        [gate] = said(quick)
        assert gate.occurred_start.date() == gate.occurred_end.date() == date(2025, 3, 4)
        assert gate.mentioned_at.isoformat() == "2025-03-04T07:30:00+13:00"
        assert "[2025-03-04 Tue]" in quick.recall("b", "gate").to_prompt_string()

    @pytest.mark.parametrize(
        ("text", "first", "last"),
        [
            ("The kiln cracked two days ago", "2025-06-09", "2025-06-09"),
            ("我上周去了苏州", "2025-06-02", "2025-06-08"),
            ("We sailed last Friday", "2025-06-06", "2025-06-06"),
            ("It rained in June", "2025-06-01", "2025-06-30"),
            ("I signed on 29.12.2023", "2023-12-29", "2023-12-29"),
            ("I was away between March and May", "2025-03-01", "2025-05-31"),
        ],
    )
    def test_a_time_phrase_dates_the_memory(self, quick, text, first, last):
        quick.retain("b", text, timestamp="2025-06-11")
        [found] = said(quick)
        assert (str(found.occurred_start.date()), str(found.occurred_end.date())) == (first, last)

    @pytest.mark.parametrize("text", ["May I borrow v2.3.1?", "It cost 2000 dollars", "Add 3/4 cup of rice"])
    def test_what_only_looks_like_a_date_dates_nothing(self, quick, text):
        quick.retain("b", text)
        assert said(quick)[0].occurred_start is None

    def test_an_ambiguous_timestamp_is_refused_with_the_form_to_use(self, quick):
        with pytest.raises(InvalidInputError, match=r"ambiguous.*YYYY-MM-DD"):
            quick.retain("b", "Hello", timestamp="03/04/2025")

    @pytest.mark.parametrize(
        "moment", [datetime.min, datetime.max, "0001-01-01T00:00+14:00", date(1969, 7, 20)]
    )
    def test_the_far_ends_of_time_are_kept(self, quick, moment):
        quick.retain("b", "It snowed yesterday", timestamp=moment, expires_at=datetime.max)
        assert quick.recall("b", "snowed").results[0].mentioned_at.year in (1, 1969, 9999)


class TestWhoSaidIt:
    def test_every_passage_of_a_long_reply_keeps_its_speaker(self, quick):
        reply = (
            " ".join(f"Rule {n} of the style guide concerns spacing." for n in range(200)) + " I prefer tabs."
        )
        quick.retain("b", [{"role": "assistant", "content": reply}], speaker="Uma")
        assert len(said(quick)) > 5
        assert {(x.speaker, x.type) for x in said(quick)} == {("assistant", "experience")}
        assert "Uma" not in [x.name for x in quick.entities.list("b")]

    def test_the_users_words_are_world_and_the_assistants_are_experience(self, quick):
        chat = [{"role": "user", "content": "I adopted a ferret"}, {"role": "assistant", "content": "Lovely"}]
        quick.retain("b", chat, speaker="Uma")
        assert [(x.text, x.type, x.speaker, x.trust) for x in said(quick)] == [
            ("I adopted a ferret", "world", "Uma", "user"),
            ("Lovely", "experience", "assistant", "agent"),
        ]

    def test_the_bank_id_appears_in_no_memory_or_entity(self, quick):
        bank = "shop::room-7::u42"
        quick.retain(bank, "I collect maps")
        quick.flush()
        shown = [x.model_dump(exclude={"bank_id", "id", "document_id"}) for x in quick.memories.list(bank)]
        assert shown
        assert "u42" not in repr([shown, quick.entities.list(bank)])


class TestMessages:
    def test_text_parts_are_kept_and_images_and_system_prompts_are_not(self, quick, folder):
        picture = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUg=="
        parts = [{"type": "text", "text": "My shed"}, {"type": "image_url", "image_url": {"url": picture}}]
        call = {
            "id": "c1",
            "type": "function",
            "function": {"name": "measure", "arguments": '{"what": "shed"}'},
        }
        quick.retain(
            "b",
            [
                {"role": "system", "content": "You are terse."},
                {"role": "user", "content": parts},
                {"role": "assistant", "content": None, "tool_calls": [call]},
                {"role": "tool", "tool_call_id": "c1", "content": "3 m wide"},
            ],
        )
        assert texts(quick) == ["My shed", 'I called measure({"what": "shed"}). Result: 3 m wide']
        assert not any(b"iVBORw0KGgo" in file.read_bytes() for file in folder.glob("ledger*"))

    def test_a_call_cut_off_from_its_result_waits_for_it(self, quick):
        call = {"id": "m1", "role": "assistant", "content": None, "tool_calls": [{"id": "c", "name": "ping"}]}
        result = {"id": "m2", "role": "tool", "tool_call_id": "c", "content": "timed out", "status": "error"}
        quick.retain("b", [call], document_id="d", update_mode="append")
        assert texts(quick) == []
        quick.retain("b", [call, result], document_id="d", update_mode="append")
        assert [(x.text, x.type) for x in said(quick)] == [
            ("I called ping(). It failed: timed out", "experience")
        ]

    def test_anthropic_tool_parts_pair_up(self, quick):
        use = {"type": "tool_use", "id": "t", "name": "weigh", "input": {"item": "clay"}}
        result = {"type": "tool_result", "tool_use_id": "t", "content": [{"type": "text", "text": "4 kg"}]}
        quick.retain("b", [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}])
        assert texts(quick) == ['I called weigh({"item": "clay"}). Result: 4 kg']

    def test_our_own_block_is_never_retained(self, quick):
        quick.retain("b", "Orla keeps bees")
        block = quick.recall("b", "bees").to_prompt_string()
        for content in (f"{block}\nthanks", block, block.rpartition("\n")[0] + "\nthanks"):
            quick.retain("b", content)
        assert texts(quick) == ["Orla keeps bees", "thanks", "thanks"]


class TestDocuments:
    def test_the_same_content_adds_nothing_and_new_tags_are_taken_over(self, quick):
        first = quick.retain("b", "Gate code 4471", document_id="d", tags=["old"], metadata={"v": 1})
        again = quick.retain("b", "Gate code 4471", document_id="d", tags=["new"])
        assert again.memory_ids == first.memory_ids
        assert [(x.tags, x.metadata) for x in said(quick)] == [(["new"], {"v": 1})]
        assert quick.documents.get("b", "d").tags == ["new"]
        assert len(quick.recall("b", "gate", tags=["new"], tags_match="any_strict")) == 1

    def test_other_content_replaces_the_document(self, quick):
        quick.retain("b", "Mirela has the key", document_id="d")
        assert quick.recall("b", "key")
        quick.retain("b", "Tomas has the key", document_id="d")
        assert [x.text for x in quick.recall("b", "key")] == ["Tomas has the key"]
        assert [x.name for x in quick.entities.list("b")] == ["Tomas"]

    def test_append_skips_message_ids_already_seen_even_after_erasure(self, quick):
        one, two = ({"id": n, "role": "user", "content": f"line {n}"} for n in (1, 2))
        quick.retain("b", [one], document_id="d", update_mode="append")
        quick.retain("b", [one, two, two], document_id="d", update_mode="append")
        assert quick.documents.get("b", "d").text == "user: line 1\nuser: line 2"
        assert quick.documents.delete("b", "d")
        quick.retain("b", [one, two], document_id="d", update_mode="append")
        assert texts(quick) == []
        quick.retain("b", [one], document_id="d")
        assert texts(quick) == ["line 1"]

    def test_a_batch_acts_as_its_items_would_one_after_another(self, quick):
        items = [
            {"content": "draft", "document_id": "d"},
            {"content": "final", "document_id": "d"},
            {"content": "postscript", "document_id": "d", "update_mode": "append"},
        ]
        assert len(quick.retain_batch("b", items)) == 3
        assert quick.documents.get("b", "d").text == "final\npostscript"

    @settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
    @given(st.text(min_size=1).filter(str.strip), st.integers(1, 60))
    def test_the_original_text_comes_back_exactly(self, quick, text, times):
        quick.retain("b", text * times, document_id="d")
        assert quick.documents.get("b", "d").text == text * times

    def test_lists_page_and_a_missing_record_is_named(self, quick):
        quick.retain_batch("b", [{"content": f"note {n}", "document_id": f"d{n}"} for n in range(5)])
        assert [x.id for x in quick.documents.list("b", limit=2, offset=1)] == ["d1", "d2"]
        assert [x.text for x in quick.memories.list("b", offset=4)] == ["note 4"]
        assert quick.banks.stats("b").documents == 5
        for resource in (quick.documents, quick.memories, quick.entities, quick.operations):
            assert resource.list("nobody") == []
            with pytest.raises(NotFoundError, match="'ghost'"):
                resource.get("b", "ghost")


circular = {}
circular["self"] = circular


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"content": "  "}, "empty"),
        ({"content": None}, "content"),
        ({"content": b"bytes"}, "bytes"),
        ({"content": ["bare string"]}, r"content\[0\]"),
        ({"content": [{"role": "Alice", "content": "hi"}]}, "role"),
        ({"content": [{"role": "user", "text": "hi"}]}, "content"),
        ({"content": [{"role": "user", "content": "hi", "timestamp": "soon"}]}, "ISO 8601"),
        ({"content": "x" * (10 * 1024 * 1024 + 1)}, "HINDSIGHT_MEMORY_MAX_DOCUMENT_BYTES"),
        ({"timestamp": timedelta(1)}, "timestamp"),
        ({"tags": [1]}, "tags"),
        ({"tags": [str(n) for n in range(257)]}, "256"),
        ({"document_id": "x" * 513}, "512"),
        ({"metadata": {"a": object()}}, "JSON"),
        ({"metadata": {"a": "x" * 70_000}}, "65,536"),
        ({"metadata": circular}, "depth"),
        ({"importance": 2}, "importance"),
        ({"importance": float("nan")}, "importance"),
        ({"visibility": "private"}, "agent_id"),
        ({"update_mode": "append"}, "document_id"),
        ({"speeker": "Ida"}, "speeker"),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing_of_the_call(quick, arguments, cause):
    with pytest.raises(HindsightError, match=rf"items\[1\].*{cause}") as caught:
        quick.retain_batch("b", [{"content": "fine"}, {"content": "fine too"} | arguments])
    assert isinstance(caught.value, ValueError)
    assert quick.banks.list() == []


def test_a_limit_can_be_moved(quick, monkeypatch):
    monkeypatch.setenv("HINDSIGHT_MEMORY_MAX_TAGS", "300")
    quick.retain("b", "many tags", tags=[str(n) for n in range(300)])
    assert len(said(quick)[0].tags) == 300


@pytest.mark.parametrize(
    "odd", ["nul\0byte", "half \ud83d pair", "[SEP] <|endoftext|>", "'; DROP TABLE x --", "\uffff0000"]
)
def test_odd_text_is_ordinary_text(memory, odd):
    memory.retain(odd, f"Lantern {odd}", speaker=odd, tags=[odd], document_id=odd, metadata={"k": odd})
    memory.flush()
    [found] = memory.recall(odd, f"lantern {odd}", tags=[odd], tags_match="all_strict")
    assert found.text == f"Lantern {odd}".replace("\ud83d", "\ufffd")
    assert (found.bank_id, found.document_id) == (odd, odd)
    assert memory.recall(odd, "lantern").to_prompt_string().encode()
