"""Sentences and passages, as spans of the original text."""

import re

from hindsight_core.text.english import is_common, word_set
from hindsight_core.text.tokens import count_tokens, fitting_end

_BOUNDARY = re.compile(r"[\n\r\u2028\u2029]|[。！？｡।؟။។][。！？!?”’」』）)]*|(?P<stop>[.!?…]+)[\"'”’)\]*_]*")
_LAST_WORD = re.compile(r"(?<![\w.'’])[\w.]+\Z")
_NEXT_WORD = re.compile(r"\s{1,8}[\"'“‘(\[]?(\w{0,20})")
_NON_SPACE = re.compile(r"\S")
_PARAGRAPH = re.compile(r"\n[ \t\r]*\n")
_SPACE = re.compile(r"\s+")
_CLAUSE = re.compile(r"[，、；：,;]")
_GOES_ON = re.compile(r"\r?\n[ \t]{0,8}(?!i\b|im\b|ive\b)[a-z]")
_DANGLING = word_set(
    "a an the of to per and or but with from by at my our your their than is are was were in for"
)
_FULL_LINE = 64
_DOTTED = re.compile(r"(?:[a-z]{1,2}\.)+[a-z]")
_NEVER_LAST = word_set("mr mrs ms mx dr prof mt vs cf e.g i.e approx capt sgt lt rev")
_SELDOM_LAST = word_set("st etc inc ltd co corp jr sr ave rd blvd dept univ al")
_BEFORE_NUMBER = word_set(
    "no fig vol p pp ch sec ext apt tel jan feb mar apr jun jul aug sep sept oct nov dec"
)


def split_sentences(text: str) -> list[tuple[int, int]]:
    """The (start, end) of each sentence, trimmed of whitespace. Most line breaks end a sentence."""
    spans: list[tuple[int, int]] = []
    start = 0
    for match in _BOUNDARY.finditer(text):
        if _ends_sentence(text, start, match) if match["stop"] else not _is_wrapped(text, match.start()):
            spans += _trimmed(text, start, match.end())
            start = match.end()
    return spans + _trimmed(text, start, len(text))


def split_passages(text: str, max_tokens: int = 200) -> list[tuple[int, int]]:
    """Spans of at most `max_tokens` that cover all but whitespace, broken where a reader would pause.

    A single character that costs more than `max_tokens` still gets a span.
    """
    text = text.rstrip()
    spans: list[tuple[int, int]] = []
    end = 0
    while first := _NON_SPACE.search(text, end):
        end = _passage_end(text, first.start(), max_tokens)
        spans += _trimmed(text, first.start(), end)
    return spans


def _passage_end(text: str, start: int, max_tokens: int) -> int:
    limit = fitting_end(text, start, max_tokens)
    if limit == len(text):
        return limit
    if limit == start:
        return start + 1
    # If the rest is short, breaking late would leave a scrap with too little in it to be found.
    latest = limit
    if fitting_end(text, limit, max_tokens // 4) == len(text):
        latest = start + (len(text) - start) * 3 // 4
    # The window reaches past the limit because what follows a full stop decides whether it is one.
    window = text[start : limit + 24]
    room = min(latest, limit) - start
    for breaks, earliest in (
        ([match.start() for match in _PARAGRAPH.finditer(window)], room // 3),
        ([end for _, end in split_sentences(window)], room // 5),
    ):
        for at in reversed(breaks):
            if earliest < at <= room and at < len(window) and count_tokens(window[:at]) <= max_tokens:
                return start + at
    spaces = [match.start() for match in _SPACE.finditer(window)]
    clauses = [match.end() for match in _CLAUSE.finditer(window)]
    for breaks, last in ((spaces, room), (spaces, limit - start), (clauses, room)):
        if at := max((at for at in breaks if at <= last), default=0):
            return start + at
    return fitting_end(text, start, max_tokens * 3 // 4) if latest < limit and max_tokens > 40 else limit


def _is_wrapped(text: str, at: int) -> bool:
    """Whether a sentence runs over a line break: in lower case, from a word that can't end one."""
    if not _GOES_ON.match(text, at):
        return False
    line = text[max(0, at - _FULL_LINE) : at].rpartition("\n")[2].rstrip("\r")
    is_full = len(line) >= _FULL_LINE - 1 and line[-1].isalpha()
    return is_full or line.endswith(",") or line.rstrip().rpartition(" ")[2] in _DANGLING


def _ends_sentence(text: str, start: int, match: re.Match[str]) -> bool:
    stop, end = match["stop"], match.end()
    following = _NEXT_WORD.match(text, end)
    if not following:
        # Inside a number, a version or a URL, unless the script puts no space after a sentence.
        return stop[-1] in "!?" and "\u3040" <= text[end : end + 1] <= "\ud7a3"
    after = following[1]
    if after[:1].islower() and (end > match.end("stop") or stop.endswith(("..", "…"))):
        return False
    last = _LAST_WORD.search(text, max(0, match.start() - 12), match.start()) if stop == "." else None
    if not last:
        return True
    word = last[0].lower()
    if word in _NEVER_LAST and not (word == "ms" and last[0].islower()):
        return False
    if word in _BEFORE_NUMBER:
        return not after[:1].isdigit()
    if word.isdigit():
        opens_line = last.start() - start < 9 and not text[start : last.start()].strip()
        opens_list_item = opens_line and len(word) < 3
        return not opens_list_item
    if word in _SELDOM_LAST or _DOTTED.fullmatch(word) or (len(word) == 1 and last[0].isupper()):
        return after[:1].isupper() and (len(after) > 1 or after == "I") and is_common(after.lower(), 0)
    return True


def _trimmed(text: str, start: int, end: int) -> list[tuple[int, int]]:
    piece = text[start:end].lstrip()
    start = end - len(piece)
    return [(start, start + len(piece.rstrip()))] if piece else []
