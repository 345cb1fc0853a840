import subprocess

import pytest

from hindsight_core import InvalidInputError
from hindsight_core.providers.embedders import resolve_embedder
from hindsight_core.testing import FixedClock, HashEmbedder
from tests.support.disk import files_holding
from tests.support.extractor import ScriptedExtractor
from tests.support.processes import command

pytestmark = pytest.mark.both_back_ends

DOG = "Pavo's dog is Zibbet"


def stored_vector(text):
    """The store scales each vector to unit length again, which may move its last bit."""
    return resolve_embedder(HashEmbedder()).embed_passages([text])[0].astype("<f4").tobytes()


def said(memory, bank="b"):
    return [x.text for x in memory.memories.list(bank, types=["world"])]


def everything(memory, bank="b"):
    memories, models = memory.memories.list(bank), memory.mental_models.list(bank)
    return repr(
        [
            memories,
            models,
            [memory.memories.history(bank, x.id) for x in memories],
            [memory.mental_models.history(bank, x.id) for x in models],
            [noun.list(bank) for noun in (memory.documents, memory.entities, memory.operations)],
            memory.recall(bank, "Pavo's dog barks").results,
        ]
    ).lower()


class TestErase:
    def test_nothing_of_a_document_is_left_in_any_network_or_file(self, quick, folder):
        quick.retain_batch("b", [{"content": f"Shelf {n} holds jars"} for n in range(60)])
        quick.retain("b", DOG, document_id="dog")
        quick.retain("b", "Pavo's dog is very old")
        quick.flush()
        model = quick.mental_models.create("b", "Dog", "What is Pavo's dog called?")
        vector = stored_vector(DOG)
        assert "Zibbet" in model.content
        assert ("chroma.sqlite3" if quick.path else "memories") in files_holding(folder, vector)

        assert quick.forget("b", document_id="dog") == 1
        assert "zibbet" not in everything(quick)
        quick.flush()
        assert "very old" in quick.mental_models.get("b", model.id).content
        assert files_holding(folder, "zibbet", vector) == []

    @pytest.mark.embedded_only
    def test_the_bytes_go_while_another_process_owns_the_index(self, open_memory, folder):
        code = """
            memory = open_quick()
            memory.retain("b", "The quokkas are hibernating", document_id="d")
            memory.retain("b", "The shed is locked")
            memory.flush()
            print("ready", flush=True)
            input()
            print([x.text for x in memory.recall("b", "quokkas")])
        """
        with subprocess.Popen(command(code, folder), stdin=-1, stdout=-1, text=True) as owner:
            assert owner.stdout.readline() == "ready\n"
            vector = stored_vector("The quokkas are hibernating")
            assert "chroma.sqlite3" in files_holding(folder, vector)
            memory = open_memory(embedder=HashEmbedder(), reranker=None)
            memory.forget("b", document_id="d")
            assert not memory.flush(60)
            assert files_holding(folder, "quokka", "hibern", vector) == []
            assert owner.communicate("\n")[0] == "['The shed is locked']\n"

    def test_a_fact_that_borrowed_a_name_goes_and_its_passage_is_read_again(self, open_memory, folder):
        named = ["Zibbet"]
        facts = lambda text: [f"{named[0]} barks a lot"] if "barks" in text and named else []  # noqa: E731
        memory = open_memory(embedder=HashEmbedder(), reranker=None, llm=ScriptedExtractor(facts))
        memory.retain("b", "Pavo got a dog, Zibbet", document_id="one", session_id="s")
        memory.retain("b", "He barks a lot", document_id="two", session_id="s")
        memory.flush()
        assert (
            "He barks a lot (that is: Zibbet barks a lot)" in memory.recall("b", "Zibbet").to_prompt_string()
        )
        named.clear()
        memory.forget("b", document_id="one")
        assert "zibbet" not in everything(memory)
        assert not memory.flush()
        assert (said(memory), files_holding(folder, "zibbet")) == (["He barks a lot"], [])

    @pytest.mark.parametrize("which", [0, 1, 2])
    def test_an_observation_loses_one_proof_and_that_quote(self, quick, which):
        ways = ["I take oat milk", "I always have oat milk in my coffee", "Oat milk is what I take"]
        quick.retain_batch("b", [{"content": x, "document_id": x, "speaker": "Ida"} for x in ways])
        quick.flush()
        [before] = quick.recall("b", "oat milk")
        quick.forget("b", document_id=ways.pop(which))
        [after] = quick.recall("b", "oat milk")
        assert (after.id, after.proof_count, [x.quote for x in after.evidence]) == (before.id, 2, ways)
        assert after.text == ways[0]

    def test_forgetting_an_observation_forgets_where_it_was_said(self, quick):
        quick.retain_batch("b", [{"content": x} for x in ("I live in Tartu", "I moved to Ghent")])
        quick.flush()
        [news] = quick.memories.list("b", types=["observation"], status="current")
        assert quick.forget("b", memory_id=news.id) == 1
        assert [(x.text, x.status) for x in quick.memories.list("b")] == [("I live in Tartu", "current")] * 2

    def test_one_message_leaves_its_document(self, quick):
        chat = [{"role": "user", "content": x} for x in ("one", "two", "three")]
        ids = quick.retain("b", chat, document_id="d").memory_ids
        quick.forget("b", memory_id=ids[1])
        assert quick.documents.get("b", "d").text == "user: one\nuser: three"
        assert len(quick.retain("b", chat, document_id="d").memory_ids) == 3

    def test_an_items_memory_takes_the_item_with_it_but_not_a_transcript(self, quick):
        quick.items.put(("b",), "k", {"note": DOG})
        quick.transcripts.append("b", "s", [{"content": DOG}])
        quick.forget("b", entity="Zibbet")
        assert (quick.items.get(("b",), "k"), len(quick.transcripts.get("b", "s"))) == (None, 1)

    def test_a_deleted_bank_leaves_no_bytes_and_takes_nothing_of_another(self, quick, open_memory, folder):
        for bank, word in (("zanzibar", "quokka"), ("b", "wombat")):
            quick.retain(bank, f"I keep a {word}")
            quick.items.put((bank,), f"{word}-key", {"pet": word})
            quick.transcripts.append(bank, "s", [{"content": word}])
            quick.directives.create(bank, "tone", f"Praise the {word}")
            quick.mental_models.create(bank, "Pets", f"Who keeps a {word}?")
        quick.flush()
        before = everything(quick)
        quick.banks.delete("zanzibar")
        quick.flush()
        assert files_holding(folder, "quokka", "zanzibar") == []
        quick.close()
        assert everything(open_memory(embedder=HashEmbedder(), reranker=None)) == before


class TestSelectors:
    @pytest.fixture
    def bank(self, quick):
        quick.retain("b", "Mirela rang", tags=["home"], timestamp="2020-01-01")
        quick.retain("b", "saw mirela's van", tags=["home", "cars"], timestamp="2024-01-01")
        quick.retain("b", "It rains", speaker="Mirela", tags=["work"], timestamp="2024-01-01")
        quick.retain("b", "Mirelas are a kind of plum", timestamp="2020-01-01")
        return quick

    @pytest.mark.parametrize(
        ("selectors", "gone"),
        [
            ({"tags": ["home"]}, [0, 1]),
            ({"tags": ["home", "cars"]}, [1]),
            ({"entity": "Mirela"}, [0, 1, 2]),
            ({"before": "2021-01-01"}, [0, 3]),
            ({"entity": "Mirela", "before": "2021-01-01"}, [0]),
            ({"document_id": "unknown"}, []),
            ({"entity": ".*"}, []),
        ],
    )
    def test_they_are_strict_and_join_with_and(self, bank, selectors, gone):
        before = said(bank)
        assert bank.forget("b", **selectors) == len(gone)
        assert said(bank) == [text for place, text in enumerate(before) if place not in gone]

    @pytest.mark.parametrize(
        "selectors", [{}, {"tags": []}, {"entity": ""}, {"mode": "erase"}, {"tags": [], "entity": "x"}]
    )
    def test_selecting_nothing_is_an_error(self, bank, selectors):
        with pytest.raises(InvalidInputError):
            bank.forget("b", **selectors)
        assert len(said(bank)) == 4


class TestArchiveAndDemote:
    def test_archiving_hides_and_restoring_brings_back_with_its_effects(self, quick):
        quick.retain("b", "I live in Tartu", timestamp="2025-01-01")
        [news] = quick.retain("b", "I moved to Ghent", timestamp="2025-05-01").memory_ids
        quick.flush()
        model = quick.mental_models.create("b", "Home", "Where do I live, Tartu or Ghent?")
        assert quick.forget("b", memory_id=news, mode="archive") == 1
        assert [(x.text, x.status) for x in quick.recall("b", "live Ghent")] == [
            ("I live in Tartu", "current")
        ]
        assert "Ghent" not in quick.mental_models.get("b", model.id).content
        assert quick.memories.get("b", news).status == "archived"
        quick.memories.restore("b", news)
        assert [x.status for x in quick.recall("b", "Where do I live?")] == ["current", "superseded"]

    def test_an_archived_observation_is_restored_by_its_id_or_erased_with_its_source(self, quick):
        quick.retain_batch("b", [{"content": DOG, "document_id": name} for name in "xy"])
        quick.flush()
        [belief] = quick.recall("b", "dog")
        quick.forget("b", memory_id=belief.id, mode="archive")
        assert not quick.recall("b", "dog")
        assert quick.memories.restore("b", belief.id).proof_count == 2
        quick.forget("b", memory_id=belief.id, mode="archive")
        quick.forget("b", entity="Zibbet")
        assert quick.memories.list("b") == []

    def test_an_archived_observation_keeps_no_quote_of_an_erased_dispute(self, quick, folder):
        quick.retain("b", "I live in Ghent")
        quick.retain("b", "I live in Zorbville", trust="web", document_id="page")
        quick.flush()
        quick.forget("b", memory_id=quick.memories.list("b", types=["observation"])[0].id, mode="archive")
        quick.forget("b", document_id="page")
        quick.flush()
        assert files_holding(folder, "zorbville") == []

    def test_a_demoted_memory_is_still_found_but_lower(self, memory):
        memory.retain_batch(
            "b", [{"content": x} for x in ("The spare key is in the shed", "A spare key hangs by the door")]
        )
        first, second = (x.id for x in memory.recall("b", "Where is the spare key?"))
        memory.forget("b", memory_id=first, mode="demote")
        assert [x.id for x in memory.recall("b", "Where is the spare key?")] == [second, first]
        memory.memories.restore("b", first)
        assert [x.id for x in memory.recall("b", "Where is the spare key?")] == [first, second]


@pytest.mark.parametrize("by_bank", [False, True])
def test_what_has_expired_is_hidden_at_once_and_then_erased(open_memory, folder, by_bank):
    clock = FixedClock("2025-01-01")
    memory = open_memory(embedder=HashEmbedder(), reranker=None, clock=clock)
    memory.banks.create("b", retention_days=30 if by_bank else None)
    memory.retain("b", DOG, expires_at=None if by_bank else "2025-01-31")
    clock.advance(days=20)
    memory.retain("b", "The dog sleeps")
    memory.flush()
    assert len(memory.recall("b", "dog")) == 2
    clock.advance(days=11)
    assert [x.text for x in memory.recall("b", "dog")] == ["The dog sleeps"]
    assert not memory.flush()
    assert files_holding(folder, "zibbet") == []


def test_the_review_gate_holds_chosen_writes_until_approved(quick):
    quick.banks.create("b", review_trust=["web"])
    quick.retain("b", "The budget is 5000")
    [held] = quick.retain("b", "The venue is Alder Hall", trust="web").memory_ids
    quick.forget("b", memory_id=held, mode="archive")
    quick.memories.restore("b", held)
    quick.flush()
    assert [x.id for x in quick.memories.list("b", status="pending")] == [held]
    assert "Alder" not in quick.recall("b", "venue").to_prompt_string() + quick.reflect("b", "venue").text
    assert quick.memories.approve("b", held).status == "current"
    assert "Alder" in quick.recall("b", "venue", types=["observation"]).to_prompt_string()


def test_a_private_memory_binds_recall_reflect_observations_and_mental_models(quick):
    quick.retain("b", "The vault code is 4471", agent_id="spy", visibility="private")
    quick.retain("b", "The vault is downstairs", agent_id="spy")
    quick.flush()
    for agent, sees in (("spy", True), ("clerk", False), (None, False)):
        views = [
            quick.recall("b", "vault code", agent_id=agent).to_prompt_string(),
            quick.recall("b", "vault code", agent_id=agent, types=["observation"]).to_prompt_string(),
            quick.mental_models.create(
                "b", f"Vault {agent}", "What is the vault code?", agent_id=agent
            ).content,
            quick.reflect("b", "What is the vault code?", agent_id=agent).text,
        ]
        assert ["4471" in view for view in views] == [sees] * 4
