"""What a bank's settings do to a write before it is stored: redact it, and perhaps hold it for review."""

from dataclasses import replace

from hindsight_core.models.entry import Entry
from hindsight_core.models.requests import RetainItem
from hindsight_core.models.settings import BankSettings
from hindsight_core.retain.messages import Turn
from hindsight_core.text.redaction import Redactor


def redactor_for(settings: BankSettings) -> Redactor:
    return Redactor(settings.redact_secrets, settings.redact_personal_data)


def redacted(item: RetainItem, turns: list[Turn], redactor: Redactor) -> tuple[RetainItem, list[Turn]]:
    """Ids and tags are left as they are, since callers look things up by them."""
    clean = {name: redactor.value(getattr(item, name)) for name in ("context", "source", "metadata")}
    clean["entities"] = tuple(name for name in item.entities if redactor.text(name) == name)
    changed = {name: value for name, value in clean.items() if value != getattr(item, name)}
    speakers = {name: redactor.value(name) for name in {turn.speaker for turn in turns}}
    return (
        item.model_copy(update=changed) if changed else item,
        [replace(turn, text=redactor.text(turn.text), speaker=speakers[turn.speaker]) for turn in turns],
    )


def needs_review(entry: Entry, settings: BankSettings) -> bool:
    return (
        entry.trust in settings.review_trust
        or entry.source in settings.review_sources
        or any(tag in settings.review_tags for tag in entry.tags)
    )
