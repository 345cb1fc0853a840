import pytest

from hindsight_core import InvalidInputError, NotFoundError
from hindsight_core.testing import FixedClock, HashEmbedder
from hindsight_core.text.tokens import count_tokens

pytestmark = pytest.mark.both_back_ends

BEES = "Orla keeps bees"
ASK = "Who keeps bees?"


def page(text, quote=BEES):
    return {"evidence": [quote], "known": True, "answer": text}


def contents(memory):
    return [version.content for version in memory.mental_models.history("b", "m")]


def test_a_digest_is_there_at_once_and_cites_its_sources(quick):
    quick.retain_batch("b", [{"content": f"Orla keeps bees in hive {n}"} for n in range(30)])
    model = quick.mental_models.create("b", "Bees", ASK, max_tokens=128)
    assert BEES in model.content and count_tokens(model.content) <= 128
    assert model.based_on and all(citation.id in model.content for citation in model.based_on)
    assert not model.is_stale and not model.generated


def test_models_are_managed_per_bank(quick):
    models = quick.mental_models
    empty = models.create("b", "Bees", ASK, id="m")
    assert (empty.content, empty.is_stale) == ("", False)
    with pytest.raises(InvalidInputError, match="already has"):
        models.create("b", "Again", ASK, id="m")
    quick.retain("b", "Locker 417 holds skis")
    changed = models.update("b", "m", source_query="What does the locker hold?", pinned=True)
    assert "skis" in changed.content and (changed.name, changed.pinned) == ("Bees", True)
    assert models.update("b", "m", tags=["work"]).content == "" and contents(quick) == []
    assert not models.delete("other", "m") and models.delete("b", "m")
    with pytest.raises(NotFoundError):
        models.refresh("b", "m")


def test_a_list_is_a_strict_scope(quick):
    for name, options in {
        "all": {"pinned": True},
        "work": {"tags": ["work"]},
        "both": {"tags": ["work", "q1"], "pinned": True},
        "own": {"tags": ["work"], "agent_id": "a"},
    }.items():
        quick.mental_models.create("b", name, ASK, **options)

    def names(**options):
        return [model.name for model in quick.mental_models.list("b", **options)]

    assert names() == ["all", "work", "both"] and names(limit=1, offset=1) == ["work"]
    assert names(tags=["work"], agent_id="a") == ["work", "both", "own"]
    assert names(tags=["work"], pinned=True) == ["both"]


def test_only_a_relevant_write_costs_a_call(scripted):
    memory, llm = scripted(page("In Tartu.", "live in Tartu"), page("In Ghent.", "to Ghent"), embedder=None)
    memory.retain("b", "I live in Tartu", speaker="Alice", timestamp="2025-01-10")
    assert not memory.mental_models.create("b", "Home", "Where does Alice live?", id="m").generated
    memory.flush()
    first = memory.mental_models.get("b", "m")
    assert first.generated and first.content.startswith("In Tartu.") and first.based_on[0].id in first.content

    memory.retain("b", "I am allergic to nuts", speaker="Alice")
    assert not memory.mental_models.get("b", "m").is_stale
    memory.flush()
    assert memory.mental_models.get("b", "m") == first and len(llm.calls) == 1

    memory.retain("b", "I moved to Ghent", speaker="Alice", timestamp="2025-05-10")
    memory.flush()
    now = memory.mental_models.get("b", "m")
    assert now.content.startswith("In Ghent.") and not now.is_stale and len(llm.calls) == 2
    assert contents(memory)[:2] == [now.content, first.content]


def test_without_an_llm_a_generated_page_stays_and_is_marked_stale(scripted, open_memory):
    memory, _ = scripted(page("Only Orla."))
    memory.retain("b", BEES)
    memory.mental_models.create("b", "Bees", ASK, id="m")
    memory.flush()
    memory.close()
    plain = open_memory(embedder=HashEmbedder(), reranker=None)
    plain.retain("b", "Wren keeps bees")
    plain.flush()
    model = plain.mental_models.get("b", "m")
    assert model.is_stale and model.content.startswith("Only Orla.")
    assert "stale" in plain.reflect("b", ASK).text
    plain.close()
    memory, _ = scripted(page("Orla and Wren."))
    memory.flush()
    assert memory.mental_models.get("b", "m").content.startswith("Orla and Wren.")


def test_a_page_without_a_true_quote_gives_way_to_the_digest(scripted):
    memory, _ = scripted(page("Wren does.", "Wren keeps bees"))
    memory.retain("b", BEES)
    memory.mental_models.create("b", "Bees", ASK, id="m")
    model = memory.mental_models.refresh("b", "m")
    assert not model.generated and BEES in model.content and not memory.flush()


def test_erasure_reaches_every_version_and_no_older_one_returns(scripted, open_memory, folder):
    memory, _ = scripted(page("First."), page("Second, with Zibbet."), ConnectionError())
    memory.retain("b", BEES)
    memory.mental_models.create("b", "Bees", ASK, id="m")
    memory.flush()
    memory.retain("b", "Zibbet keeps away from bees", document_id="dog")
    memory.flush()
    assert "Zibbet" in contents(memory)[0]
    memory.documents.delete("b", "dog")
    model = memory.mental_models.get("b", "m")
    assert not model.generated and (model.is_stale or BEES in model.content)
    assert "Zibbet" not in "".join(contents(memory))
    memory.close()
    open_memory(embedder=HashEmbedder(), reranker=None).flush()
    assert not [path for path in folder.rglob("*") if path.is_file() and b"Zibbet" in path.read_bytes()]


def test_a_page_is_not_committed_from_a_memory_erased_meanwhile(scripted):
    def erase(*_):
        memory.documents.delete("b", "dog")
        return page("Orla, and not Zibbet.")

    memory, _ = scripted(erase, page("Orla."))
    memory.retain("b", BEES)
    memory.retain("b", "Zibbet keeps away from bees", document_id="dog")
    memory.mental_models.create("b", "Bees", ASK, id="m")
    memory.flush()
    assert contents(memory)[0].startswith("Orla.") and "Zibbet" not in "".join(contents(memory))


def test_a_page_is_not_shown_once_a_source_has_expired(open_memory):
    clock = FixedClock("2025-01-01")
    memory = open_memory(embedder=HashEmbedder(), reranker=None, clock=clock)
    memory.retain("b", BEES)
    memory.retain("b", "Wren keeps bees", expires_at="2025-01-02")
    assert "Wren" in memory.mental_models.create("b", "Bees", ASK, id="m").content
    memory.flush()
    clock.advance(days=2)
    lapsed = memory.mental_models.get("b", "m")
    assert (lapsed.content, lapsed.based_on, lapsed.is_stale) == ("", [], True)
    memory.flush()
    assert BEES in memory.mental_models.get("b", "m").content and "Wren" not in "".join(contents(memory))


def test_a_page_is_not_shown_once_a_source_has_left_its_scope(quick):
    quick.retain("b", BEES, document_id="d", tags=["work"])
    assert quick.mental_models.create("b", "Bees", ASK, id="m", tags=["work"]).content
    quick.retain("b", BEES, document_id="d", tags=["home"])
    assert quick.mental_models.get("b", "m").content == "" and contents(quick) == []


def test_history_is_bounded_and_holds_only_changes(quick):
    quick.mental_models.create("b", "Bees", ASK, id="m", max_tokens=2000)
    for hive in range(13):
        quick.retain("b", f"Orla keeps bees in hive {hive}")
        quick.mental_models.refresh("b", "m")
    quick.flush()
    latest = quick.mental_models.refresh("b", "m").content
    before = contents(quick)
    quick.mental_models.refresh("b", "m")
    assert len(before) == 10 and before[0] == latest and contents(quick) == before


def test_a_digest_says_which_part_of_a_passage_is_outdated(memory):
    memory.retain("b", "I live in Tartu and I'm allergic to nuts", speaker="Alice", timestamp="2025-01-05")
    memory.mental_models.create("b", "Allergies", "What is Alice allergic to?", id="m")
    memory.flush()
    memory.retain("b", "I moved to Ghent", speaker="Alice", timestamp="2025-05-02")
    memory.flush()
    content = memory.mental_models.get("b", "m").content
    assert "allergic to nuts" in content and ("Tartu" not in content or "outdated" in content)
