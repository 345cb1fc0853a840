import pytest

from hindsight_core import InvalidInputError, Query
from hindsight_core.testing import FixedClock, HashEmbedder, ScriptedLLM
from tests.support.disk import files_holding
from tests.support.extractor import ScriptedExtractor

pytestmark = pytest.mark.both_back_ends

MUST_SURVIVE = [
    "We decided to print with Zibbet Press.",
    "The run is 1,200 copies.",
    "We will not use gloss.",
]
CHATTER = [
    f"The {thing} looked rather pleasant in the light." for thing in ("harbour", "garden", "studio", "hall")
]
SUMMARIES = Query().from_source("system_summary")


def meeting(memory, **options):
    lines = ["Hello!", *CHATTER[:2], *MUST_SURVIVE, *CHATTER[2:], "I live in Tartu.", "Thanks, bye"]
    items = [
        {"content": x, "speaker": "Ida", "timestamp": "2025-03-04", "session_id": "s"} | options
        for x in lines
    ]
    return [result.memory_ids[0] for result in memory.retain_batch("b", items)]


def test_a_summary_keeps_decisions_numbers_and_negations_and_points_to_its_originals(quick):
    ids = meeting(quick)
    summary = quick.summarize("b", session_id="s")
    assert all(f"2025-03-04 Ida: {line}" in summary.text for line in MUST_SURVIVE)
    assert "Hello" not in summary.text
    assert not all(line in summary.text for line in CHATTER)
    assert (summary.source, [x.id for x in summary.evidence]) == ("system_summary", ids)
    again = quick.summarize("b", last_n=len(ids))
    assert [x.id for x in quick.query("b", SUMMARIES)] == [again.id]


def test_archived_originals_stay_reachable_and_their_beliefs_go_on(quick):
    ids = meeting(quick)
    summary = quick.summarize("b", archive=True)
    assert [x.id for x in quick.query("b", Query())] == [summary.id]
    assert [(x.id, x.status) for x in quick.memories.timeline("b", summary.id)] == [
        (x, "archived") for x in ids
    ]
    quick.retain("b", "I moved to Ghent", speaker="Ida", timestamp="2025-05-01")
    quick.flush()
    assert [x.text for x in quick.memories.list("b", types=["observation"], status="superseded")] == [
        "I live in Tartu"
    ]
    assert quick.memories.get("b", ids[-2]).status == "archived"


@pytest.mark.parametrize("mode", ["erase", "archive"])
def test_forgetting_an_original_reaches_the_summary_and_the_rest_is_summarized_again(quick, folder, mode):
    ids = meeting(quick)
    quick.summarize("b", archive=True)
    quick.forget("b", memory_id=ids[3], mode=mode)
    assert "Zibbet" not in quick.recall("b", "Zibbet Press").to_prompt_string()
    assert not quick.flush()
    [summary] = quick.query("b", SUMMARIES)
    assert [line in summary.text for line in MUST_SURVIVE] == [False, True, True]
    assert bool(files_holding(folder, "zibbet")) == (mode == "archive")


def test_a_summary_never_spans_scopes(quick):
    meeting(quick, tags=["work"])
    quick.retain("b", "The gift costs 80 euros", tags=["home"])
    quick.retain("b", "The vault code is 4471", agent_id="spy", visibility="private")
    assert quick.summarize("b").tags == ["work"]
    assert {x.tags[0]: "gift" in x.text for x in quick.query("b", SUMMARIES, agent_id="spy")} == {
        "work": False,
        "home": True,
    }
    with pytest.raises(InvalidInputError, match="nothing to summarize"):
        quick.summarize("b", session_id="unknown")


def test_what_the_llm_leaves_out_is_added_back(open_memory):
    llm = ScriptedExtractor(
        otherwise=ScriptedLLM({"summary": "Ida decided to print with Zibbet Press, in gloss."})
    )
    memory = open_memory(embedder=HashEmbedder(), reranker=None, llm=llm)
    meeting(memory)
    first, *rest = memory.summarize("b").text.splitlines()
    assert (first[:11], rest) == ("Ida decided", [f"2025-03-04 Ida: {line}" for line in MUST_SURVIVE[1:]])


def test_summaries_on_a_schedule_of_memories_or_hours(open_memory):
    clock = FixedClock("2025-03-04")
    memory = open_memory(embedder=HashEmbedder(), reranker=None, clock=clock)
    memory.banks.create("b", summarize_every=4, summarize_hours=6)
    meeting(memory)
    for hours, sizes in ((0, [4, 4]), (7, [4, 4, 2]), (7, [4, 4, 2])):
        clock.advance(hours=hours)
        assert not memory.flush()
        assert [len(x.evidence) for x in memory.query("b", SUMMARIES)] == sizes
