"""Repeats, changes and names, with no LLM."""

import itertools

import pytest

from hindsight_core import InvalidInputError
from hindsight_core.storage.search.kuzu import open_database
from hindsight_core.testing import HashEmbedder

pytestmark = pytest.mark.both_back_ends

JANUARY, MARCH, MAY, SEPTEMBER = "2025-01-10", "2025-03-10", "2025-05-10", "2025-09-10"


def tell(memory, *statements, speaker="Ida", **options):
    """Each statement is a text, or a pair of text and date; plain texts follow one another by a month."""
    for month, statement in enumerate(statements, 1):
        text, day = statement if isinstance(statement, tuple) else (statement, f"2025-{month:02}-01")
        memory.retain("b", text, speaker=speaker, timestamp=day, document_id=f"{text}@{day}", **options)
        memory.flush()


def beliefs(memory):
    found = sorted(memory.memories.list("b", types=["observation"]), key=lambda x: x.mentioned_at)
    return [(x.text.rstrip("."), x.status, x.proof_count) for x in found]


def recalled(memory, query, **options):
    return [(x.text, x.status) for x in memory.recall("b", query, **options)]


def test_the_assistant_repeating_a_memory_is_no_new_proof(quick):
    tell(quick, "Orla keeps bees")
    for turn in range(20):
        block = quick.recall("b", "bees").to_prompt_string()
        chat = [
            {"role": "user", "content": f"{block}\nAnd {turn}?"},
            {"role": "assistant", "content": "Orla keeps bees"},
        ]
        quick.retain("b", chat, speaker="Ida")
    quick.flush()
    [belief] = quick.memories.list("b", types=["observation"])
    assert (belief.proof_count, [x.quote for x in belief.evidence]) == (1, ["Orla keeps bees"])


def test_one_thing_said_three_ways_is_one_line_with_three_proofs(quick):
    tell(quick, "I take oat milk", "I always have oat milk in my coffee", "Oat milk is what I take")
    [line] = quick.recall("b", "oat milk")
    assert (line.type, line.proof_count, len(line.evidence)) == ("observation", 3, 3)
    assert str(line.last_confirmed_at.date()) == "2025-03-01"
    assert "said 3 times" in quick.recall("b", "oat milk").to_prompt_string()
    [earlier] = quick.recall("b", "oat milk", as_of="2025-02-15")
    assert (earlier.proof_count, len(earlier.evidence)) == (2, 2)
    assert earlier.confidence < line.confidence
    assert [x.event for x in quick.memories.history("b", line.id)] == [
        "formed",
        "strengthened",
        "strengthened",
    ]


@pytest.mark.parametrize("arrival", [1, -1])
@pytest.mark.parametrize(
    ("old", "new", "question"),
    [
        ("I live in Tartu", "I moved to Ghent", "Where does Ida live?"),
        ("I live in Tartu", "I moved to Ghent in February 2025", "Where does Ida live?"),
        ("The budget is 5000", "The budget is now 8000", "What is the budget?"),
        ("我住在北京", "我搬到上海了", "我住在哪里"),
        ("I enjoy jogging", "I can't stand jogging now", "Does Ida enjoy jogging?"),
    ],
)
def test_a_change_supersedes_in_either_order_of_arrival(quick, old, new, question, arrival):
    tell(quick, *[(old, JANUARY), (new, MAY)][::arrival])
    for types in (None, ["world"], ["observation"]):
        assert [status for _, status in recalled(quick, question, types=types)] == ["current", "superseded"]
        assert [status for _, status in recalled(quick, question, types=types, as_of=MARCH)] == ["current"]
    assert [text for text, _ in recalled(quick, question)] == [new, old]
    assert recalled(quick, question, as_of=MARCH) == [(old, "current")]
    assert "outdated since 2025-05-10" in quick.recall("b", question).to_prompt_string()


def test_a_question_about_the_past_leads_with_the_past(quick):
    tell(quick, "I live in Tartu", "I moved to Ghent")
    assert recalled(quick, "Where did Ida live before Ghent?")[0] == ("I live in Tartu", "superseded")
    assert recalled(quick, "When did Ida move to Ghent?")[0] == ("I moved to Ghent", "current")


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_moving_back_is_a_third_belief_whatever_the_order_of_arrival(quick, order):
    story = [("I live in Tartu", JANUARY), ("I moved to Ghent", MAY), ("I live in Tartu", SEPTEMBER)]
    tell(quick, *(story[place] for place in order))
    assert [status for _, status, _ in beliefs(quick)] == ["superseded", "superseded", "current"]
    assert recalled(quick, "Where does Ida live?")[0] == ("I live in Tartu", "current")


def test_a_move_retires_only_its_half_of_a_turn(quick):
    turn = "I live in Tartu and I'm allergic to nuts"
    tell(quick, turn, "I moved to Ghent")
    first = quick.recall("b", "allergic to what?").results[0]
    assert (first.text, first.status, first.outdated) == (turn, "current", ["I live in Tartu"])
    assert recalled(quick, "Where does Ida live?")[0][0] == "I moved to Ghent"
    assert 'outdated: "I live in Tartu"' in quick.recall("b", "nuts").to_prompt_string()


@pytest.mark.parametrize(
    "pair",
    [
        ("Wren is a nurse at Alder Clinic", "Wren runs the Alder Clinic choir"),
        ("I like tea", "I like coffee"),
        ("Locker 417 holds skis", "Locker 418 holds paint"),
        ("I live in Tartu", "My sister moved to Ghent"),
        ("I live in Tartu", "I might move to Ghent"),
    ],
)
def test_both_stay_current(quick, pair):
    tell(quick, *pair)
    assert {(x.status, x.proof_count) for x in quick.memories.list("b")} == {("current", 1)}


def test_beliefs_never_cross_speakers_or_scopes(quick):
    tell(quick, ("I live in Tartu", JANUARY), tags=["home"])
    tell(quick, ("I moved to Ghent", MARCH), tags=["work"])
    tell(quick, ("I moved to Oslo", MAY), tags=["home"], speaker="Tom")
    tell(quick, ("I moved to Lyon", SEPTEMBER), tags=["home"], agent_id="spy", visibility="private")
    assert [status for _, status, _ in beliefs(quick)] == ["current"] * 4
    quick.retain(
        "b",
        "I moved to Ghent",
        speaker="Ida",
        timestamp=MARCH,
        document_id=f"I moved to Ghent@{MARCH}",
        tags=["home"],
    )
    assert [status for _, status, _ in beliefs(quick)] == ["superseded", "current", "current", "current"]


def test_a_source_of_lower_trust_weakens_a_belief_and_cannot_end_it(quick):
    tell(quick, ("The budget is 5000", JANUARY))
    [before] = quick.memories.list("b", types=["observation"])
    tell(quick, ("The budget is now 9000", MAY), trust="web")
    after = quick.memories.get("b", before.id)
    assert (after.status, after.confidence < before.confidence) == ("current", True)
    assert [x.event for x in quick.memories.history("b", before.id)] == ["formed", "weakened"]


def test_replacing_the_news_makes_the_old_belief_current_again(quick):
    tell(quick, ("I live in Tartu", JANUARY), ("I moved to Ghent", MAY))
    quick.retain("b", "Nice weather today", document_id=f"I moved to Ghent@{MAY}")
    assert beliefs(quick) == [("I live in Tartu", "current", 1)]
    assert recalled(quick, "Where does Ida live?")[0] == ("I live in Tartu", "current")


class TestCorrection:
    def test_what_depends_on_a_passage_follows_it(self, quick):
        tell(quick, "I live in Tartu", "I moved to Gent")
        typo = quick.recall("b", "Gent", types=["world"]).results[0]
        assert quick.memories.update("b", typo.id, text="I moved to Ghent").id == typo.id
        assert beliefs(quick) == [("I live in Tartu", "superseded", 1), ("I moved to Ghent", "current", 1)]
        assert (
            quick.documents.get("b", typo.document_id).text
            == recalled(quick, "Ghent")[0][0]
            == "I moved to Ghent"
        )
        assert "Gent" not in [x.name for x in quick.entities.list("b")]
        steps = [(x.event, x.text) for x in quick.memories.history("b", typo.id) if x.memory_id == typo.id]
        assert steps == [("said", "I moved to Gent"), ("corrected", "I moved to Ghent")]

    def test_a_corrected_observation_overrules_its_sources(self, quick):
        tell(quick, "Orla keeps bees")
        [wrong] = quick.memories.list("b", types=["observation"])
        right = quick.memories.update("b", wrong.id, text="Orla keeps wasps")
        assert (right.type, right.text) == ("observation", "Orla keeps wasps")
        assert recalled(quick, "bees") == [("Orla keeps wasps", "current"), ("Orla keeps bees", "superseded")]

    def test_an_empty_correction_is_refused(self, quick):
        [memory_id] = quick.retain("b", "Orla keeps bees").memory_ids
        with pytest.raises(InvalidInputError, match="text"):
            quick.memories.update("b", memory_id, text=" ")


class TestEntities:
    def names(self, memory):
        return {x.name: x.mention_count for x in memory.entities.list("b")}

    def test_one_name_is_one_entity_and_look_alikes_stay_apart(self, quick):
        notes = ["QVRB is late", "Ask QVRB", "QVRB's report", "We audit QVRB", "QVRD is new"]
        tell(quick, *notes, "Locker 417 holds skis", "Locker 418 holds paint", speaker=None)
        assert self.names(quick) == {"QVRB": 4, "QVRD": 1, "Locker 417": 1, "Locker 418": 1}

    def test_a_merge_holds_for_filters_neighbours_and_later_memories(self, quick):
        tell(quick, "Bob met Mirela", "Robert Lind visited Ghent", speaker=None)
        merged = quick.entities.merge("b", "bob", into="Robert Lind")
        assert (merged.name, merged.aliases, merged.mention_count) == ("Robert Lind", ["Bob"], 2)
        quick.retain("b", "Bob phoned Mirela")
        assert len(quick.recall("b", "who?", entities=["Robert Lind"])) == 3
        assert [(x.name, len(x.memory_ids)) for x in quick.entities.neighbors("b", "Bob")] == [
            ("Mirela", 2),
            ("Ghent", 1),
        ]
        assert quick.entities.get("b", merged.id) == quick.entities.get("b", "Bob")

    def test_the_exported_graph_answers_cypher(self, quick, tmp_path):
        odd = 'Ghent, "a" \\ city\nwith two lines'
        tell(quick, "I live in Tartu", "I moved to Ghent", odd, session_id="s")
        path = quick.graph.export("b", tmp_path / "out" / "graph.kuzu")
        database, connection = open_database(path, megabytes=64)
        ask = connection.execute
        changes = "MATCH (new)-[:SUPERSEDES]->(old)<-[:SUPPORTS]-(said) RETURN new.text, said.text"
        assert ask(changes).get_all() == [["I moved to Ghent", "I live in Tartu"]]
        last = "MATCH (m)-[:FOLLOWS]->()-[:MENTIONS]->(:Entity {name: 'Ghent'}) RETURN m.text, m.mentioned_at"
        assert [(text, str(at)) for text, at in ask(last).get_all()] == [(odd, "2025-03-01 00:00:00")]
        database.close()
        with pytest.raises(InvalidInputError, match="exists"):
            quick.graph.export("b", path)


def test_settings_are_checked_merged_and_kept(quick):
    quick.banks.create("b", retain_mission="Keep decisions", disposition={"empathy": 5})
    quick.banks.update("b", disposition={"skepticism": 1})
    with pytest.raises(InvalidInputError, match="retain_misson"):
        quick.banks.update("b", retain_misson="typo")
    settings = quick.banks.get("b").settings
    assert settings["retain_mission"] == "Keep decisions"
    assert settings["disposition"] == {"skepticism": 1, "literalism": 3, "empathy": 5}
    assert quick.banks.update("b", retain_mission=None).settings["retain_mission"] is None


def test_news_has_outdated_the_old_by_the_time_a_short_lived_client_has_closed(open_memory):
    for day, text in enumerate(["I live in Tartu", "I moved to Ghent"], 1):
        with open_memory(embedder=HashEmbedder(), reranker=None) as memory:
            memory.retain("b", text, speaker="Alice", timestamp=f"2025-01-0{day}")
    found = open_memory(embedder=HashEmbedder(), reranker=None).recall("b", "Does Alice live in Tartu?")
    assert {x.text: x.status for x in found} == {
        "I live in Tartu": "superseded",
        "I moved to Ghent": "current",
    }
