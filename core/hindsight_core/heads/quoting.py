"""Which sentences of a message are not the speaker's own account: pasted, quoted or made up."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hindsight_core.heads.model import LIKELY, PERSONAL, SENTENCE

_FRAME, _ASK = SENTENCE.index("frame"), SENTENCE.index("ask")
_MARKED = re.compile(
    r'```.*?(?:```|\Z)|""".*?"""|^[ \t]*>[^\n]*|"[^"]{0,4000}"|“[^”]{0,4000}”', re.DOTALL | re.MULTILINE
)
_MAIL = re.compile(
    r"^(?:(?:From|Subject|Sent|Betreff|Objet|Asunto):[ \t]|-{2,} ?(?:Forwarded|Original)|On .{8,90} wrote:)"
    r"|\ADear (?!(?i:assistant|ai|bot|diary)\b)[\w .'/-]{1,40},"
    # A greeting that isn't the message's first line opens a letter within it.
    r"|(?<=\n)(?:Dear|Hi|Hello)\b[\w .'-]{0,30},[ \t]*$",
    re.MULTILINE,
)
_PARAGRAPH = re.compile(r"\n[ \t\r]*\n")
# In characters: a message so long is seldom typed, and a closing remark is seldom longer than this.
_PASTED, _REMARK = 1200, 240
# In characters: anything shorter in quotation marks is a name or a title.
_TITLE = 32
# The middle of a long message is the speaker's own only if this share of it is about them.
_ABOUT_THEM = 0.4


class Span(NamedTuple):
    start: int
    end: int


def quoted_among(text: str, spans: Sequence[Span], chances: NDArray[np.float32]) -> NDArray[np.bool_]:
    """For each sentence. Form decides where it can, and otherwise a sentence that announces a text."""
    starts, ends = np.array(spans, np.intp).reshape(-1, 2).T
    quoted = np.zeros(len(spans), np.bool_)
    for found in _MARKED.finditer(text):
        if found[0][0] in '"“' and len(found[0]) < _TITLE:
            continue
        covered = np.minimum(ends, found.end()) - np.maximum(starts, found.start())
        quoted |= covered > 0.8 * (ends - starts)
    frames = np.flatnonzero((chances[:, _FRAME] > LIKELY) & ~quoted)
    mail = _MAIL.search(text)
    if mail:
        quoted |= starts >= mail.start()
    if len(frames) and not quoted[frames[0] :][:2].any():
        # With nothing after it, it speaks of what came before.
        is_closing = frames[0] == len(spans) - 1 or (frames[0] == len(spans) - 2 and len(spans) > 5)
        quoted[: frames[0]] |= is_closing and not quoted.any()
        quoted[frames[0] + 1 :] |= not is_closing
    elif len(text) > _PASTED and not quoted.any() and len(spans) > 4:
        middle = chances[1:-1]
        quoted[1:-1] = (middle[:, PERSONAL].max(axis=1) > LIKELY).mean() < _ABOUT_THEM
        # An end is theirs only if it asks something, or announces the text.
        quoted[[0, -1]] = quoted[1] & (chances[[0, -1]][:, [_FRAME, _ASK]].max(axis=1) < LIKELY)
    last_break = max((found.end() for found in _PARAGRAPH.finditer(text)), default=0)
    remark = starts >= last_break
    is_remark = last_break and len(text) - last_break < _REMARK and not _MARKED.match(text, last_break)
    if is_remark and "```" not in text[last_break:] and (chances[remark][:, [_FRAME, _ASK]] > LIKELY).any():
        quoted[remark] = False
    return quoted
