"""What holds for every input."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hindsight_core.text.chunks import split_passages, split_sentences
from hindsight_core.text.names import candidate_keys, find_names, name_key
from hindsight_core.text.shape import Shape, shape_of
from hindsight_core.text.terms import terms
from hindsight_core.text.tokens import count_tokens, truncate_tokens

FRAGMENTS = [
    *" \n\0\ud800.?,-_'@《》。王在\u0301ก서ו👍\ufdfa",
    "Ana",
    "the ",
    " of ",
    "'s",
    "417",
    "Dr. ",
    "\n\n",
]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=5), max_size=60).map("".join)
quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def assert_covers(text, spans):
    reached = 0
    for start, end in spans:
        assert reached <= start < end
        assert not text[reached:start].strip()
        assert text[start:end] == text[start:end].strip()
        reached = end
    assert not text[reached:].strip()


@quick
@given(texts)
def test_terms_can_be_stored(text):
    for term in terms(text):
        assert term.split() == [term]
        assert len(term) <= 64
        assert b"\0" not in term.encode()


@quick
@given(texts, st.integers(5, 60))
def test_spans_cover_the_text_and_fit(text, budget):
    assert_covers(text, split_sentences(text))
    spans = split_passages(text, budget)
    assert_covers(text, spans)
    assert all(count_tokens(text[start:end]) <= budget for start, end in spans)


@quick
@given(texts, texts, st.integers(0, 40))
def test_budgets_hold(a, b, budget):
    assert count_tokens(f"{a}\n{b}") <= count_tokens(a) + count_tokens(b) + 1
    assert a.startswith(truncate_tokens(a, budget))
    assert count_tokens(truncate_tokens(a, budget)) <= budget


@quick
@given(texts)
def test_names_are_in_the_text_and_can_be_looked_up(text):
    keys = candidate_keys(text)
    for name in find_names(text):
        assert name in text
        assert name_key(name) in keys
        assert b"\0" not in name.encode()
    assert Shape.TIME_PHRASE not in shape_of(text)


@pytest.mark.parametrize("unit", ["a", "Ab ", ".", " ", "1,", "a-", "'s", "王", "\u0301\u0316"])
def test_repetitive_text_takes_no_quadratic_time(unit):
    text = f"x{unit * 50_000}x"
    started = time.process_time()
    for function in (terms, find_names, name_key, shape_of, count_tokens, split_passages, split_sentences):
        function(text)
    assert time.process_time() - started < 10
