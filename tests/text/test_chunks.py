import pytest

from hindsight_core.text.chunks import split_passages, split_sentences
from hindsight_core.text.tokens import count_tokens


@pytest.mark.parametrize(
    "marked",
    [
        "One. |Two! |Three?",
        "Dr. Lee paid 3.50 for v2.3.1. |It works.",
        "See https://example.org/a.b?c=d. |Then call.",
        "Fruit, e.g. Pears, etc. and more.",
        "J. K. Smith lives in the U.S. |She is happy.",
        'He said "Stop." |We did.',
        "well... maybe",
        "i moved. |its nice",
        "1. Wash\n|2. Dry",
        "我搬家了。|你呢？|很好",
    ],
)
def test_sentences_end_at_the_marks(marked):
    text = marked.replace("|", "")
    assert [text[a:b] for a, b in split_sentences(text)] == [s.strip() for s in marked.split("|")]


def passages(text, max_tokens):
    return [text[a:b] for a, b in split_passages(text, max_tokens)]


def test_a_text_that_fits_is_one_passage():
    assert passages("  One.\n\nTwo. ", 200) == ["One.\n\nTwo."]
    assert passages(" \n", 200) == []


def test_paragraphs_are_preferred_to_sentences():
    paragraph = ("The cat sat by the door. " * 4).strip()
    assert passages("\n\n".join([paragraph] * 3), 50) == [paragraph] * 3


@pytest.mark.parametrize("sentence", ["The cat sat by the door. ", "我周末在苏州学陶艺。"])
def test_sentences_are_preferred_to_words(sentence):
    assert all(p.endswith(sentence.strip()) for p in passages(sentence * 30, 50))


@pytest.mark.parametrize("count", range(45, 110, 4))
def test_words_stay_whole_and_the_last_piece_is_no_scrap(count):
    pieces = passages("word " * count, 50)
    assert " ".join(pieces).split() == ["word"] * count
    assert count_tokens(pieces[-1]) >= 10
