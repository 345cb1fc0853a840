"""In a large bank, an expiry rebuilds no index, and a recall does not read every repeat."""

from functools import partial

import pytest

from hindsight_core.storage.sqlite import connections
from hindsight_core.testing import FixedClock, HashEmbedder
from tests.core.test_costs import SAID_AGAIN, Steps, notes, repeats

MODELS = {"embedder": HashEmbedder(16), "reranker": None}


@pytest.fixture
def steps(monkeypatch):
    steps, connect = Steps(), connections._open
    monkeypatch.setattr(connections, "_open", lambda *given: steps.watch(connect(*given)))
    return steps


def test_finding_what_was_said_many_times_with_the_default_limits(steps, open_memory):
    memory, said, taken = open_memory(**MODELS), repeats(1500, SAID_AGAIN), []
    for items in (said[:600], said[600:]):
        memory.retain_batch("b", items)
        memory.flush()
        taken.append([steps.of(partial(verb, "b", SAID_AGAIN)) for verb in (memory.recall, memory.context)])

    assert all(large <= 1.5 * small for small, large in zip(*taken, strict=True))


def test_one_memory_expiring_leaves_a_large_banks_index_in_place(open_memory, folder):
    clock = FixedClock("2026-03-10")
    memory = open_memory(clock=clock, **MODELS)
    memory.retain_batch("b", [*notes(520), {"content": "The gate code is 4471", "expires_at": "2026-03-11"}])
    memory.flush()
    [index] = folder.glob("chroma/*/*")
    clock.advance(days=2)

    assert not memory.flush()
    assert "4471" not in memory.recall("b", "gate code").to_prompt_string()
    assert list(folder.glob("chroma/*/*")) == [index]
