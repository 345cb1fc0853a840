"""What a bank's settings do to a write before it is stored: redact it, and perhaps hold it for review."""

from dataclasses import replace

from hindsight_core.config import limit
from hindsight_core.models.entry import Entry
from hindsight_core.models.requests import RetainItem
from hindsight_core.models.settings import BankSettings
from hindsight_core.retain.utterances import Utterance
from hindsight_core.text.indexing import LONG_LABEL
from hindsight_core.text.redaction import Redactor

_PASSAGE_CHARS = 700


def redacted(
    item: RetainItem, utterances: list[Utterance], redactor: Redactor
) -> tuple[RetainItem, list[Utterance]]:
    """Ids and tags are left as they are, since callers look things up by them."""
    clean = {name: redactor.value(getattr(item, name)) for name in ("context", "source", "metadata")}
    clean["entities"] = tuple(name for name in item.entities if redactor.text(name) == name)
    changed = {name: value for name, value in clean.items() if value != getattr(item, name)}
    speakers = {name: redactor.value(name) for name in {utterance.speaker for utterance in utterances}}
    return (
        item.model_copy(update=changed) if changed else item,
        [
            replace(utterance, text=redactor.text(utterance.text), speaker=speakers[utterance.speaker])
            for utterance in utterances
        ],
    )


def needs_review(entry: Entry, settings: BankSettings) -> bool:
    return (
        entry.trust in settings.review_trust
        or entry.source in settings.review_sources
        or any(tag in settings.review_tags for tag in entry.tags)
    )


def check_labels(item: RetainItem, text_chars: int) -> None:
    """Every passage carries the metadata, so that recall can filter by it."""
    size = limit("DOCUMENT_BYTES")
    for name in ("context", "source"):
        size.check(len(getattr(item, name) or ""), f"{name}: its size")
    if (copied := len(str(item.metadata))) > LONG_LABEL:
        size.check(
            copied * (text_chars // _PASSAGE_CHARS), "metadata: its size, counted once for each passage,"
        )


def keep_long_labels_once(passages: list[Entry]) -> None:
    """Only the first passage keeps all of a long context or source."""
    for passage in passages[1:]:
        passage.context = passage.context and passage.context[:LONG_LABEL]
        passage.source = passage.source and passage.source[:LONG_LABEL]
