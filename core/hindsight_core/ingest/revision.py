"""Brings a note's memories in line with its file: new wording in, old wording out, erased wording never.

The bank keeps a digest for each time a sentence was added ("+") and each time an edit took it out ("-").
Whatever was added, not taken out, and is no longer there has been erased. Going by sentences means that an
edit beside an erased one doesn't bring it back, while undoing an edit does bring the old wording back.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from hindsight_core.ingest.notes import Note
from hindsight_core.ingest.source import digest
from hindsight_core.models.block import without_blocks
from hindsight_core.models.entry import Entry
from hindsight_core.models.values import mend
from hindsight_core.ports import BankReader
from hindsight_core.text.chunks import split_passages, split_sentences
from hindsight_core.text.redaction import redactor_for


@dataclass
class Passage:
    """`text` ends with the white space that follows it in the file."""

    text: str
    context: str | None
    redacted: dict[str, int]
    id: str = ""
    marks: list[str] = field(default_factory=list)


@dataclass
class NoteChanges:
    """`marks` are stored together with the removal of `outdated`."""

    new: list[Passage] = field(default_factory=list)
    known: int = 0
    outdated: list[str] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)


def revise(reader: BankReader, document_id: str, note: Note) -> NoteChanges:
    """The passages to add and to remove, so that the document matches the note."""
    wanted = list(_passages(reader, note))
    stored = [entry for entry in reader.of_documents([document_id]) if entry.form == "passage"]
    live = Counter(key for entry in stored for key in _keys(_original(entry)))
    in_file = {key for passage in wanted for key in _keys(passage.text)}
    added, dropped = (_Marks(reader, document_id, sign, in_file | live.keys()) for sign in "+-")
    changes = NoteChanges()
    for key in in_file:  # an interrupted run may have stored a passage and not its marks
        changes.marks += added.next([key] * (live[key] + dropped.counts[key] - added.counts[key]))
    erased = added.counts - dropped.counts - live
    unclaimed = _Unclaimed(stored, note)
    changed = [passage for passage in wanted if not unclaimed.claim(passage)]
    moving = Counter(key for entry in unclaimed for key in _keys(_original(entry)))
    for passage in changed:
        passage.text = _without(passage.text, erased, moving)
        if passage.text.strip() and not unclaimed.claim(passage):
            passage.marks = added.next(_keys(passage.text))
            passage.id = digest(passage.marks)
            changes.new.append(passage)
    changes.known = len(wanted) - len(changes.new)
    for entry in unclaimed:
        keys = _keys(_original(entry))
        # Remove only what ingest added, and not what was retained into the document in another way.
        if all(added.counts[key] > dropped.counts[key] for key in keys):
            changes.outdated.append(entry.id)
            changes.marks += dropped.next(keys)
    return changes


def _passages(reader: BankReader, note: Note) -> Iterator[Passage]:
    """Redacted and split as retain would, so that they can be compared with what it stored."""
    for paragraph in note.paragraphs:
        redactor = redactor_for(reader.settings)
        text = redactor.text(without_blocks(mend(paragraph.text))) + "\n\n"
        context = paragraph.context and redactor.text(mend(paragraph.context))
        starts = [start for start, _ in split_passages(text)]
        for start, end in pairwise([*starts, len(text)]):
            yield Passage(text[start:end], context, dict(redactor.counts) if start == starts[0] else {})


class _Marks:
    """Counts each sentence's "+" or "-" marks, by asking the bank for mark 1, 2, 3 and so on."""

    def __init__(self, reader: BankReader, document_id: str, sign: str, keys: Collection[str]) -> None:
        self._sign = sign
        self.counts = Counter[str]()
        low, high = 1, 1
        while keys:
            asked = {(document_id, f"{key}{sign}{n}"): key for key in keys for n in range(low, high + 1)}
            self.counts.update(asked[pair] for pair in reader.seen(asked))
            keys = [key for key in keys if self.counts[key] == high]
            low, high = high + 1, 2 * high

    def next(self, keys: Iterable[str]) -> list[str]:
        marks = []
        for key in keys:
            self.counts[key] += 1
            marks.append(f"{key}{self._sign}{self.counts[key]}")
        return marks


class _Unclaimed:
    """The stored passages that nothing in the file has matched yet."""

    def __init__(self, stored: list[Entry], note: Note) -> None:
        self._note = note
        self._by_text: dict[str, list[Entry]] = defaultdict(list)
        for entry in stored:
            self._by_text[_key(_original(entry))].append(entry)

    def claim(self, passage: Passage) -> bool:
        alike = self._by_text.get(_key(passage.text), [])
        for position, entry in enumerate(alike):
            # Keep one that the user corrected, demoted or archived, even if its heading or date changed.
            tended = entry.corrections or entry.demoted or entry.status == "archived"
            dated = self._note.date in (None, entry.mentioned_at)
            if tended or (entry.context == passage.context and dated and {*self._note.tags} <= {*entry.tags}):
                del alike[position]
                return True
        return False

    def __iter__(self) -> Iterator[Entry]:
        return (entry for alike in self._by_text.values() for entry in alike)


def _without(text: str, erased: Counter[str], moving: Counter[str]) -> str:
    """The text without its erased sentences. An equal sentence that only moves between passages stays."""
    if not erased:
        return text
    spans, kept = split_sentences(text), []
    for (start, end), (following, _) in pairwise([*spans, (len(text), 0)]):
        if erased[key := _key(text[start:end])] > 0 and moving[key] <= 0:
            erased[key] -= 1
        else:
            moving[key] -= 1
            kept.append(text[start:following])
    return "".join(kept)


def _original(entry: Entry) -> str:
    return entry.corrections[0][1] if entry.corrections else entry.text


def _keys(text: str) -> list[str]:
    return [_key(text[start:end]) for start, end in split_sentences(text)]


def _key(text: str) -> str:
    return digest(*text.split())
