"""One rule says what is visible, whichever call asks."""

import pytest

from hindsight_core import Binding, NotFoundError, Query
from hindsight_core.testing import FixedClock, HashEmbedder

pytestmark = pytest.mark.both_back_ends


@pytest.mark.parametrize("ends_by", ["retention", "expiry"])
def test_what_no_longer_lasts_is_hidden_everywhere_before_any_upkeep(open_memory, ends_by):
    clock = FixedClock("2026-03-10")
    memory = open_memory(embedder=HashEmbedder(), reranker=None, clock=clock)
    memory.banks.update("b", retention_days=1 if ends_by == "retention" else None)
    end = "2026-03-11" if ends_by == "expiry" else None
    old = memory.retain("b", "Orla keeps bees", session_id="s", expires_at=end)
    memory.mental_models.create("b", "Bees", "Who keeps bees?", id="bees", pinned=True)
    memory._runtime.worker.stop()

    def everywhere():
        return [
            repr(found)
            for found in (
                memory.recall("b", "bees"),
                memory.query("b", Query()),
                memory.memories.list("b"),
                memory.documents.list("b"),
                memory.entities.list("b"),
                memory.context("b", "", session_id="s"),
                Binding(memory).context("b", "bees"),
                memory.reflect("b", "Who keeps bees?"),
                memory.mental_models.get("b", "bees"),
            )
        ]

    assert all("Orla" in shown for shown in everywhere())
    clock.advance(days=3)
    assert [shown for shown in everywhere() if "Orla" in shown] == []
    assert memory.banks.stats("b").memories == 0
    with pytest.raises(NotFoundError):
        memory.memories.get("b", old.memory_ids[0])


def test_a_listing_shows_every_status_and_scope_and_the_others_do_not(quick):
    quick.banks.update("b", review_trust=["web"])
    quick.retain("b", "bees one", trust="web", session_id="s")
    quick.retain("b", "bees two", agent_id="a", visibility="private", session_id="s")
    quick.forget("b", memory_id=quick.retain("b", "bees three", session_id="s").memory_ids[0], mode="archive")

    assert len(quick.memories.list("b")) == 3
    assert not quick.recall("b", "bees")
    assert not quick.query("b", Query())
    assert not quick.context("b", "bees", session_id="s")
    assert not quick.reflect("b", "bees").based_on
