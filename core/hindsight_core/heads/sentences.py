"""Reading a person's message sentence by sentence: what kind each is, and whether it is their own words."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hindsight_core.heads.grammar import correct
from hindsight_core.heads.model import LIKELY, SENTENCE, Head, head
from hindsight_core.heads.quoting import Span, quoted_among
from hindsight_core.text.chunks import split_sentences

# As a passage of one sentence is embedded, so that its vector can serve for both.
AS_EMBEDDED = "user: {}"
# What is stored of a sentence: its span in the passage, and its chances in 255ths.
RECORD = np.dtype([("start", "<u2"), ("end", "<u2"), ("quoted", "?"), ("chances", "u1", len(SENTENCE))])
# So many sentences at each end of a message are read closely before its middle is judged.
_ENDS = 5
_IDLE = [SENTENCE.index("ask"), SENTENCE.index("chat")]
_TELLING = [at for at in range(len(SENTENCE)) if at not in _IDLE]
_PLAINLY = 0.7
_COLON = re.compile(r":\s+(?=\S)|：")
_QUOTATION = re.compile(r'"[^"\n]*"|“[^”\n]*”|「[^」\n]*」')
_SHORT_QUOTATION = 18
_ANNOUNCEMENT = 160
# The head's `frame` is also what closes a text, which points back.
_CLOSES = re.compile(r"(?i)\b(?:that|above|end|over|stop|done|was|back)\b")
# One or two words, which mean little without the sentence before them.
_AFTERTHOUGHT = re.compile(r" +[A-Za-z']+(?: [A-Za-z']+)?[.!]*")

Embed = Callable[[list[str]], NDArray[np.float32]]


class ReadPassage(NamedTuple):
    records: NDArray[np.void]
    # A row for each sentence, scaled to fill a byte. All zero for quoted and idle ones; None with no
    # embedder.
    vectors: NDArray[np.int8] | None


def read_message(
    passages: Sequence[tuple[str, str]], fitted: Head, embed: Embed | None, is_announced: bool = False
) -> list[ReadPassage]:
    """One result for each passage, which is given as the white space before it and its text."""
    spans, owners, whole = [], [], ""
    for number, (lead, text) in enumerate(passages):
        whole += lead if whole else ""
        for start, end in sentence_spans(text):
            spans.append(Span(len(whole) + start, len(whole) + end))
            owners.append((number, start, end))
        whole += text
    # What someone is quoted as saying tells nothing of the sentence's own kind.
    texts = [_QUOTATION.sub(_elided, whole[start:end]) for start, end in spans]
    chances = (by_words := head("sentence").chances(texts)).copy()
    vectors: dict[int, NDArray[np.float32]] = {}

    # Half of what people type is plainly a question or small talk, and isn't worth a vector.
    is_idle = chances[:, _IDLE].sum(axis=1) - chances[:, _TELLING].sum(axis=1) > _PLAINLY

    def read_closely(places: list[int]) -> None:
        places = [at for at in places if not is_idle[at]]
        if embed is not None and places:
            embedded = embed([AS_EMBEDDED.format(texts[at]) for at in places])
            chances[places] = fitted.chances([texts[at] for at in places], embedded)
            vectors.update(zip(places, embedded, strict=True))

    read_closely([at for at in range(len(texts)) if at < _ENDS or at >= len(texts) - _ENDS])
    quoted = quoted_among(whole, spans, chances)
    if is_announced and not quoted.any():
        quoted = chances[:, [SENTENCE.index("ask"), SENTENCE.index("frame")]].max(axis=1) < LIKELY
    read_closely([at for at in range(len(texts)) if at not in vectors and not quoted[at]])

    for text, own, its_words in zip(texts, chances, by_words, strict=True):
        correct(own, its_words, text)
    records = np.zeros(len(spans), RECORD)
    numbers, records["start"], records["end"] = np.array(owners, np.intp).reshape(-1, 3).T
    records["quoted"], records["chances"] = quoted, (255 * chances).round()
    packed = _packed(vectors, len(spans)) if vectors else None
    return [
        ReadPassage(records[numbers == number], None if packed is None else packed[numbers == number])
        for number in range(len(passages))
    ]


def announces(text: str, fitted: Head, embed: Embed | None) -> bool:
    """Whether a message says nothing but that the next will be pasted or made up."""
    is_one = len(text) < _ANNOUNCEMENT and len(sentence_spans(text)) == 1 and not _QUOTATION.search(text)
    if not is_one or _CLOSES.search(text) or head("sentence").read(text)["frame"] < LIKELY / 4:
        return False
    return fitted.read(text, embed([AS_EMBEDDED.format(text)])[0] if embed else None)["frame"] > LIKELY


def is_meant(records: NDArray[np.void]) -> NDArray[np.bool_]:
    """For each sentence, whether its speaker says it in earnest and in their own name."""
    chances = records["chances"] / np.float32(255)
    is_other = chances[:, SENTENCE.index("other")] > LIKELY
    return np.asarray(~records["quoted"] & ~is_other, np.bool_)


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Sentences, with one such as "Proofread this: Hi all" parted at its colon."""
    spans: list[tuple[int, int]] = []
    for start, end in split_sentences(text):
        if spans and _AFTERTHOUGHT.fullmatch(text, spans[-1][1], end) and text[spans[-1][1] - 1] == ".":
            spans[-1] = (spans[-1][0], end)
            continue
        colon = _COLON.search(text, start, min(end, start + 200))
        if (
            colon
            and colon.end() < end
            and head("sentence").read(text[start : colon.start() + 1])["frame"] > LIKELY / 2
        ):
            spans.append((start, colon.start() + 1))
            start = colon.end()
        spans.append((start, end))
    return spans


def _elided(quotation: re.Match[str]) -> str:
    return quotation[0] if len(quotation[0].encode("utf-8", "replace")) < _SHORT_QUOTATION else '"…"'


def _packed(vectors: dict[int, NDArray[np.float32]], count: int) -> NDArray[np.int8]:
    packed = np.zeros((count, len(next(iter(vectors.values())))), np.int8)
    for at, vector in vectors.items():
        packed[at] = (vector * 127 / max(float(np.abs(vector).max()), 1e-9)).round()
    return packed
