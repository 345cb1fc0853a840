import pytest

from hindsight_core.text.tokens import count_tokens, truncate_tokens

PROSE = "I moved to a small house near the river last spring, and I still walk to work every morning."

# Each text with the larger of its cl100k and o200k counts.
MEASURED = [
    (PROSE, 21),
    ("2025-03-04T07:30:00+13:00", 16),
    ("def area(r):\n    return math.pi * r**2", 12),
    ("9f86d081884c7d659a2feaa0c55ad015a3bf4f1b", 26),
    ("我周末在苏州学陶艺。", 14),
    ("저는 서울에서 살아요", 12),
    ("🎉👍🏽", 9),
]


@pytest.mark.parametrize(("text", "real"), MEASURED)
def test_the_estimate_is_not_low(text, real):
    assert count_tokens(text) >= real


def test_the_estimate_is_close_on_prose():
    assert count_tokens(PROSE) <= 1.25 * dict(MEASURED)[PROSE]


def test_truncating_keeps_what_fits():
    assert truncate_tokens(PROSE, count_tokens(PROSE)) == PROSE
    assert truncate_tokens("one two six ten", 3) in ("one two", "one two six")
    assert truncate_tokens(PROSE, 0) == ""
