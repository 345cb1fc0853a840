"""What can be set for a bank."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hindsight_core.models.values import Id, Request, Strings, Text, Trust

Trait = Annotated[int, Field(ge=1, le=5)]
_FOR_AN_LLM = (
    *("retain_mission", "retain_extraction_mode", "retain_custom_instructions", "entity_labels"),
    *("observations_mission", "reflect_mission", "disposition"),
)


class LabelValue(Request):
    value: Id
    description: Text = ""


def _label_value(value: object) -> object:
    return {"value": value} if isinstance(value, str) else value


class EntityLabel(Request):
    """A closed vocabulary. A fact with a value gains the entity `key:value`, and with `tag` that tag."""

    key: Id
    description: Text = ""
    type: Literal["value", "multi-values"] = "value"
    values: tuple[Annotated[LabelValue, BeforeValidator(_label_value)], ...] = Field(min_length=1)
    optional: bool = True
    tag: bool = False


class Disposition(Request):
    """How reflect leans, each trait from 1 to 5."""

    skepticism: Trait = 3
    literalism: Trait = 3
    empathy: Trait = 3


class BankSettings(Request):
    name: Text | None = None
    # Who the user is, where a bank has several people.
    user_speaker: Id | None = None
    retain_mission: Text | None = None
    retain_extraction_mode: Literal["concise", "verbose", "custom", "verbatim"] = "concise"
    retain_custom_instructions: Text | None = None
    entity_labels: tuple[EntityLabel, ...] = ()
    observations_mission: Text | None = None
    reflect_mission: Text | None = None
    disposition: Disposition = Field(default_factory=Disposition)
    # What "forget that" in a user's turn does.
    forget_requests: Literal["archive", "erase", "ignore"] = "archive"
    redact_secrets: bool = True
    redact_personal_data: bool = False
    # A write with any of these waits as `pending` until it is approved.
    review_trust: tuple[Trust, ...] = ()
    review_sources: Strings = ()
    review_tags: Strings = ()
    # What an agent's forget tool takes is only archived, until an operator erases it.
    review_deletions: bool = False
    retention_days: Annotated[float, Field(gt=0, le=365_000)] | None = None

    # With each such period since a memory was last confirmed, what is left of its freshness halves.
    half_life_days: Annotated[float, Field(gt=0, le=365_000)] | None = None
    summarize_every: Annotated[int, Field(ge=2, le=10_000)] | None = None
    summarize_hours: Annotated[float, Field(gt=0, le=1_000_000)] | None = None
    summarize_archive: bool = False

    @property
    def retention_micros(self) -> int | None:
        return None if self.retention_days is None else int(self.retention_days * 86_400_000_000)

    def idle_without_llm(self) -> list[str]:
        """The names of those that are set, and that only an LLM heeds."""
        defaults = BankSettings()
        return [name for name in _FOR_AN_LLM if getattr(self, name) != getattr(defaults, name)]

    def to_stored(self) -> str:
        """Not pydantic's own JSON, which refuses a tag that holds half a surrogate pair."""
        return json.dumps(self.model_dump(exclude_unset=True), ensure_ascii=False)

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """None restores a setting's default."""
        merged = self.model_dump(exclude_unset=True) | dict(changes)
        if isinstance(changes.get("disposition"), Mapping):
            merged["disposition"] = self.disposition.model_dump() | dict(changes["disposition"])
        return self.of(merged)

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.retain_extraction_mode == "custom" and not self.retain_custom_instructions:
            raise ValueError('retain_extraction_mode="custom" needs retain_custom_instructions')
        if len({label.key for label in self.entity_labels}) < len(self.entity_labels):
            raise ValueError("entity_labels: each key may appear once")
        return self
