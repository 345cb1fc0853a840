"""Retain: validate, split into passages, embed, and plan the commit."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain

from hindsight_core.models.changes import ChangeSet, DocumentHead
from hindsight_core.models.entry import Entry, new_id
from hindsight_core.models.messages import Message
from hindsight_core.models.requests import RetainItem
from hindsight_core.models.results import RetainResult
from hindsight_core.models.settings import BankSettings
from hindsight_core.ports import BankReader, Embedder
from hindsight_core.retain.admission import check_labels, keep_long_labels_once, needs_review, redacted
from hindsight_core.retain.passages import passages_of, texts_to_embed
from hindsight_core.retain.utterances import Utterance, utterances_of
from hindsight_core.text.redaction import redactor_for

# What a repeated retain may change about a document without replacing it.
_TAKEN_OVER = (
    "tags",
    "metadata",
    "source",
    "trust",
    "agent_id",
    "visibility",
    "importance",
    "kind",
    "expires_at",
)
_EMBED_AT_ONCE = 256
_MOST_EARLIER = 10_000


@dataclass(frozen=True)
class _SplitUtterance:
    utterance: Utterance
    passages: list[Entry]
    trail: str


class RetainBatch:
    """One call's items, split and ready to be planned against a bank, as if retained one after another."""

    def __init__(self, items: Sequence[RetainItem], settings: BankSettings, now: datetime) -> None:
        self._named = {item.document_id for item in items if item.document_id}
        self._redactors = [redactor_for(settings) for _ in items]
        utterances = [self._utterances(item, position, len(items)) for position, item in enumerate(items)]
        self._items: list[RetainItem] = []
        self._pieces: list[list[_SplitUtterance]] = []
        for given, given_utterances, redactor in zip(items, utterances, self._redactors, strict=True):
            check_labels(given, sum(len(utterance.text) for utterance in given_utterances))
            item, its_utterances = redacted(given, given_utterances, redactor)
            item = item if item.document_id else item.model_copy(update={"document_id": new_id()})
            self._items.append(item)
            self._pieces.append(
                [
                    _SplitUtterance(utterance, *passages_of(item, utterance, now))
                    for utterance in its_utterances
                ]
            )
        for pieces in self._pieces:
            keep_long_labels_once([passage for piece in pieces for passage in piece.passages])
        self._passages = {x.id: x for pieces in self._pieces for piece in pieces for x in piece.passages}
        for passage in self._passages.values():
            passage.status = "pending" if needs_review(passage, settings) else "current"
        self.operation_id = new_id()
        self.results: list[RetainResult] = []

    @property
    def may_be_known(self) -> bool:
        """Whether the bank could hold some of this already, which is worth knowing before embedding."""
        return bool(self._named)

    def weigh(self, importance: Callable[[Entry], float]) -> None:
        """Let the user's function judge the passages that came with no importance."""
        for item, pieces in zip(self._items, self._pieces, strict=True):
            for passage in (x for piece in pieces for x in piece.passages if item.importance is None):
                passage.importance = importance(passage)

    def embed(self, embedder: Embedder, only: ChangeSet | None = None) -> None:
        """Give each passage its vector; with `only`, just the passages that those changes add."""
        wanted = self._passages if only is None else only.added
        by_text: dict[str, list[Entry]] = defaultdict(list)
        for piece in chain.from_iterable(self._pieces):
            for passage, text in zip(piece.passages, texts_to_embed(piece.passages), strict=True):
                if passage.vector is None and passage.id in wanted:
                    by_text[text].append(passage)
        texts = list(by_text)
        for start in range(0, len(texts), _EMBED_AT_ONCE):
            batch = texts[start : start + _EMBED_AT_ONCE]
            for text, vector in zip(batch, embedder.embed_passages(batch), strict=True):
                for passage in by_text[text]:
                    passage.vector = vector

    def plan(self, reader: BankReader) -> ChangeSet:
        state = _Documents(reader, self._items, self._pieces, self._named)
        outcomes = [state.apply(item, pieces) for item, pieces in zip(self._items, self._pieces, strict=True)]
        changes = state.changes
        self.results = [
            RetainResult(
                document_id=item.document_id or "",
                memory_ids=ids,
                operation_id=self.operation_id if changes.added.keys() & ids else None,
                redacted=redactor.counts,
            )
            for item, ids, redactor in zip(self._items, outcomes, self._redactors, strict=True)
        ]
        return changes

    def _utterances(self, item: RetainItem, position: int, count: int) -> list[Utterance]:
        try:
            return utterances_of(item, self._redactors[position])
        except ValueError as error:
            if count > 1:
                error.args = (f"items[{position}]: {error}",)
            raise


class _Documents:
    """The documents that a call touches, as they stand after the items applied so far."""

    def __init__(
        self,
        reader: BankReader,
        items: list[RetainItem],
        pieces: list[list[_SplitUtterance]],
        named: set[str],
    ) -> None:
        self.changes = ChangeSet()
        self._reader = reader
        self._heads = reader.documents(named)
        self._entries: dict[str, dict[str, Entry]] = defaultdict(dict)
        replaced = {x.document_id or "" for x in items if x.update_mode == "replace"} & self._heads.keys()
        for entry in reader.of_documents(replaced):
            self._entries[entry.document_id or ""][entry.id] = entry
        self._seen = reader.seen(
            {
                (item.document_id or "", key)
                for item, its_pieces in zip(items, pieces, strict=True)
                for piece in its_pieces
                if item.update_mode == "append" and (message := piece.utterance.message)
                for key in (*_marks(message), *message.former_keys)
            }
        )

    def apply(self, item: RetainItem, pieces: list[_SplitUtterance]) -> list[str]:
        name = item.document_id or ""
        head = self._heads.get(name)
        if item.update_mode == "append" or not pieces:
            return self._append(item, head or DocumentHead(id=name), pieces)
        if head is not None and head.fingerprint == _fingerprint("", pieces):
            return self._take_over(item, head)
        for memory_id in self._entries.pop(name, {}):
            self.changes.remove(memory_id)
        if head is not None:
            self.changes.unseen_documents.add(name)
            for known in (self._seen, self.changes.seen):
                known -= {pair for pair in known if pair[0] == name}
        return self._append(item, DocumentHead(id=name), pieces)

    def _append(self, item: RetainItem, head: DocumentHead, pieces: list[_SplitUtterance]) -> list[str]:
        added = []
        for piece in pieces:
            if message := piece.utterance.message:
                if item.update_mode == "append" and self._has_seen(head.id, message):
                    continue
                if message.keys and message.id and (head.id, message.id) in self._seen:
                    self._archive_earlier(head.id, message.id)
                for known in (self._seen, self.changes.seen):
                    known.update((head.id, mark) for mark in _marks(message))
            first, *rest = piece.passages
            gap = head.trail or ("\n" if head.fingerprint else "")
            for entry in (replace(first, lead=gap + first.lead), *rest):
                entry.topics = _topics(head.id, message) if message and message.keys else ()
                self.changes.add(entry)
                self._entries[head.id][entry.id] = entry
                added.append(entry.id)
            head = replace(head, fingerprint=_fingerprint(head.fingerprint, [piece]), trail=piece.trail)
        if added:
            self._keep(item, head)
        return added

    def _archive_earlier(self, document_id: str, message_id: str) -> None:
        """An edit takes back the message's earlier words, and the answer that they got."""
        passages = self._reader.on_topics([_topic(document_id, message_id)], _MOST_EARLIER)
        facts = self._reader.dependents([passage.id for passage in passages], ["supports"])
        for entry in (*passages, *(fact for fact in facts if fact.form == "fact")):
            if entry.status != "pending":
                self.changes.change(replace(entry, status="archived", summarised=False))
                self.changes.hidden.add(entry.id)

    def _has_seen(self, document_id: str, message: Message) -> bool:
        """By its id alone, unless that id was kept with its words: then other words are an edit."""
        by_words = message.keys and (document_id, _with_words(message.id)) in self._seen
        wanted = (*message.keys, *message.former_keys, None if by_words else message.id)
        return any((document_id, key) in self._seen for key in wanted)

    def _take_over(self, item: RetainItem, head: DocumentHead) -> list[str]:
        given = {name: getattr(item, name) for name in _TAKEN_OVER if name in item.model_fields_set}
        entries = self._entries[head.id]
        for entry in list(entries.values()):
            if any(getattr(entry, name) != value for name, value in given.items()):
                entries[entry.id] = replace(entry, **given)
                self.changes.change(entries[entry.id])
                rescoped = entries[entry.id].scope != entry.scope
                (self.changes.altered if rescoped else self.changes.revisit).add(entry.id)
                self._keep(item, head)
        return [entry.id for entry in entries.values() if entry.form == "passage"]

    def _keep(self, item: RetainItem, head: DocumentHead) -> None:
        given = {name: getattr(item, name) for name in ("tags", "metadata") if name in item.model_fields_set}
        self._heads[head.id] = self.changes.documents[head.id] = replace(head, **given)


def _marks(message: Message) -> list[str]:
    """What the ledger keeps to know the message again, even after it is erased."""
    own = [message.id, *([_with_words(message.id)] if message.keys else [])] if message.id else []
    return [*own, *message.keys]


def _topics(document_id: str, message: Message) -> tuple[str, ...]:
    """By these an edit finds the passages. A tool call did happen, so editing its question leaves it."""
    ids = (message.id, None if message.call else message.reply_to)
    return tuple(_topic(document_id, message_id) for message_id in dict.fromkeys(ids) if message_id)


def _topic(document_id: str, message_id: str) -> str:
    return hashlib.blake2b(ascii((document_id, message_id)).encode(), digest_size=8).hexdigest()


def _with_words(message_id: str | None) -> str:
    return f"\0kept with its words:{message_id}"


def _fingerprint(so_far: str, pieces: list[_SplitUtterance]) -> str:
    """A chain, so that a document built by appending equals the same utterances given at once."""
    for piece in pieces:
        utterance = piece.utterance
        said = (
            so_far,
            utterance.role,
            utterance.speaker,
            utterance.timestamp and utterance.timestamp.isoformat(),
            utterance.text,
        )
        so_far = hashlib.blake2b(ascii(said).encode(), digest_size=16).hexdigest()
    return so_far
