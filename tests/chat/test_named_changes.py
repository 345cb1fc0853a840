"""Sentences that name what they end."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hindsight_core.text.retractions import ended_in, retractions_in

GUESTS = "The guests are the Holm family, the choir and our old neighbours"


def ended(earlier, later):
    spans = (ended_in(earlier, retraction) for retraction in retractions_in(later))
    return [earlier[slice(*span)] for span in spans if span]


@pytest.mark.parametrize(
    ("earlier", "later", "part"),
    [
        (
            "I love sea kayaking",
            "I used to love sea kayaking, but my shoulder says no",
            "I love sea kayaking",
        ),
        ("I like fennel and I like okra", "i dont like okra anymore", "okra"),
        ("I need to paint the fence", "finished painting the fence", "I need to paint the fence"),
        (GUESTS, "Please remove 'Holm family' from the list", "Holm family"),
        ("The deposit is £1,250 and due in May", "change the deposit from £1,250 to £900", "1,250"),
    ],
)
def test_only_the_named_part_ends(earlier, later, part):
    assert ended(earlier, later) == [part]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I love olives", "I used to hate olives"),
        ("I used to love sea kayaking", "I used to love sea kayaking, as I said"),
        ("I love sea kayaking", "My aunt used to love sea kayaking"),
        ("I need to paint the fence", "if I finished painting the fence, I could rest"),
        ("I need to paint the fence", "finished painting the shed"),
        ("The fence paint is green", "finished painting the fence"),
        ("I live in Tartu", "remove 'live in Tartu' from my bio"),
    ],
)
def test_a_look_alike_ends_nothing(earlier, later):
    assert ended(earlier, later) == []


@settings(derandomize=True, max_examples=60)
@given(st.text(max_size=40), st.text(max_size=40))
def test_an_ended_part_lies_within_the_earlier_sentence(thing, rest):
    earlier = f"I love {thing} {rest}"
    for retraction in retractions_in(f"I used to love {thing}"):
        start, end = ended_in(earlier, retraction) or (0, 1)
        assert 0 <= start < end <= len(earlier)


def test_a_long_history_is_read_in_the_order_said(quick):
    told = [f"I love rug{number}" for number in range(20)]
    turns = [*told, *(f"Note {n}" for n in range(1000)), *(x.replace("I", "I used to") for x in told)]
    quick.retain_batch("u", [{"content": text, "role": "user", "speaker": "Ida"} for text in turns])
    quick.flush()
    for text in told:
        found = next(x for x in quick.recall("u", text) if x.text == text)
        assert found.outdated or found.status == "superseded"
