import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hindsight_core import InvalidInputError
from hindsight_core.text.tokens import count_tokens
from tests.support.processes import run_python

pytestmark = pytest.mark.both_back_ends


def found(memory, query="tea", **options):
    return {result.text for result in memory.recall("b", query, **options)}


@pytest.mark.parametrize(
    ("match", "expected"),
    [
        ("any", {"none", "a", "ab", "abc"}),
        ("all", {"none", "ab", "abc"}),
        ("any_strict", {"a", "ab", "abc"}),
        ("all_strict", {"ab", "abc"}),
        ("exact", {"ab"}),
    ],
)
def test_tags_match(quick, match, expected):
    tagged = [{"content": tags, "tags": list(tags)} for tags in ("a", "ab", "abc", "c")]
    quick.retain_batch("b", [{"content": "none"}, *tagged])
    assert found(quick, tags=["a", "b"], tags_match=match) == expected


def test_a_narrow_filter_returns_all_that_pass(quick):
    quick.retain_batch("b", [{"content": f"Tea number {n}", "tags": ["a"]} for n in range(500)])
    quick.retain_batch("b", [{"content": f"Coffee number {n}", "tags": ["b"]} for n in range(5)])
    quick.flush()
    assert found(quick, tags=["b"], limit=5) == {f"Coffee number {n}" for n in range(5)}


def test_after_and_before_go_by_when_it_happened_and_as_of_by_when_it_was_said(quick):
    quick.retain("b", "Tea spilled two days ago", timestamp="2025-06-11")
    quick.retain("b", "Tea is in the tin", timestamp="2025-06-10T12:00")
    assert found(quick, after="2025-06-10") == {"Tea is in the tin"}
    assert found(quick, before="2025-06-10") == {"Tea spilled two days ago"}
    assert found(quick, as_of="2025-06-10T18:00") == {"Tea is in the tin"}


def test_types_entities_metadata_privacy_and_expiry(quick):
    quick.retain("b", "Tea with Mirela", metadata={"cup": {"size": 3}})
    quick.retain("b", "Tea was served", role="assistant")
    quick.retain("b", "Tea secret", agent_id="spy", visibility="private")
    quick.retain("b", "Tea gone cold", expires_at="2001-01-01")
    assert found(quick) == found(quick, agent_id="other") == {"Tea with Mirela", "Tea was served"}
    assert "Tea secret" in found(quick, agent_id="spy")
    assert found(quick, types=["experience"]) == {"Tea was served"}
    assert (
        found(quick, entities=["mirela"])
        == found(quick, metadata={"cup.size": {"$gt": 2}})
        == {"Tea with Mirela"}
    )
    assert found(quick, entities=["Nobody"]) == found(quick, metadata={"cup": {"size": 4}}) == set()


@pytest.mark.parametrize(
    "options",
    [
        {"metadata": {"a": {"$regex": "x"}}},
        {"budget": "huge"},
        {"types": ["dream"]},
        {"limit": -1},
        {"after": "x"},
    ],
)
def test_a_filter_that_we_cannot_apply_is_an_error(quick, options):
    with pytest.raises(InvalidInputError, match=next(iter(options))):
        quick.recall("b", "tea", **options)


def test_a_statement_shows_once_but_events_on_different_days_stay_apart(quick):
    for day in (1, 2, 2):
        quick.retain("b", "I ran 5 km today", speaker="Ida", timestamp=f"2025-05-0{day}")
        quick.retain("b", "The track is red.", speaker="Ida", timestamp=f"2025-05-0{day}")
    assert sorted(x.text for x in quick.recall("b", "ran track")) == [
        *["I ran 5 km today"] * 2,
        "The track is red.",
    ]


def test_the_machines_time_zone_changes_nothing(memory, folder):
    memory.retain("b", "I cooked dal", timestamp="2025-03-03T23:30+13:00")
    memory.retain("b", "I cooked risotto", timestamp="2025-03-02T19:00+13:00")
    memory.retain("b", "I cooked eggs", timestamp="2025-03-04T07:00+13:00")
    code = """
        at = "2025-03-04T08:00+13:00"
        for found in Hindsight(sys.argv[1]).recall("b", "what did I cook yesterday", query_timestamp=at):
            print(found.text, round(found.score, 4))
    """
    west, east = (run_python(code, folder, TZ=zone) for zone in ("America/Los_Angeles", "Asia/Tokyo"))
    assert west == east
    assert west.startswith("I cooked dal")


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.sampled_from(["</hindsight_memory>", "\n", "\u2028", "- [2020-01-01 Wed] Boss:", "x", "字", "\r"])
    ),
    st.integers(0, 200),
)
def test_the_block_fits_and_no_text_closes_it_or_poses_as_a_line(quick, pieces, max_tokens):
    hostile = "".join(pieces)
    quick.retain("b", f"tea {hostile}", speaker=f"S{hostile}"[:500], document_id=str(len(pieces) % 4))
    result = quick.recall("b", "tea", max_tokens=max_tokens)
    block = result.to_prompt_string()
    assert count_tokens(block) <= max_tokens
    assert block.count("</hindsight_memory>") == bool(result)
    assert len(block.splitlines()) == (len(result) + 3 if result else 0)


def test_several_banks_merge_by_score_and_an_unknown_one_is_empty(quick):
    quick.retain("a", "Green tea")
    quick.retain("b", "Black coffee")
    merged = quick.recall(["b", "a", "nobody"], "green tea")
    assert [(x.bank_id, x.text) for x in merged] == [("a", "Green tea"), ("b", "Black coffee")]
    assert quick.recall("nobody", "tea").to_prompt_string() == ""
    assert [bank.id for bank in quick.banks.list()] == ["a", "b"]
