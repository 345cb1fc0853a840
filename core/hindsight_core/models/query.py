"""`Query`: filters, an order and a limit over a bank's stream of memories."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, Self, TypeAlias

from hindsight_core.errors import InvalidInputError
from hindsight_core.models.values import Count, Fraction, Kind, Request, Strings, Text, Time, TimeLike

SortField: TypeAlias = Literal["mentioned_at", "occurred_start", "importance", "confidence", "score"]


class _Step(Request):
    time: Time | None = None
    names: Strings = ()
    kinds: tuple[Kind, ...] = ()
    text: Text = ""
    fraction: Fraction = 0
    count: Count = 0
    field: SortField = "mentioned_at"


def _checked(method: str, **arguments: Any) -> _Step:
    if any(value is None or value == () for value in arguments.values()):
        raise InvalidInputError(f"Query.{method} needs a value")
    return _Step.of(arguments, f"Query.{method}: ")


@dataclass(frozen=True)
class Terms:
    """What a `Query` holds. Each of `sources`, `sessions` and `kinds` is a series of any-of conditions."""

    after: datetime | None = None
    before: datetime | None = None
    tags: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    sources: tuple[tuple[str, ...], ...] = ()
    sessions: tuple[tuple[str, ...], ...] = ()
    kinds: tuple[tuple[str, ...], ...] = ()
    min_importance: float = 0
    meaning: str | None = None
    threshold: float | None = None
    last_n: int | None = None
    sort: tuple[SortField, bool] | None = None
    limit: int | None = None


@dataclass(frozen=True)
class Query:
    """Immutable and fluent. All filters must hold; then come `last_n`, the order, and `limit`.

    >>> Query().with_tag("budget").after("2025-03-01").sort_by("importance", descending=True).limit(5)
    """

    _terms: Terms = field(default_factory=Terms)

    def after(self, time: TimeLike) -> Self:
        """What happened, or else was said, at or after this time."""
        return self._with(after=max(filter(None, (self._terms.after, _checked("after", time=time).time))))

    def before(self, time: TimeLike) -> Self:
        """What happened, or else was said, before this time."""
        return self._with(before=min(filter(None, (self._terms.before, _checked("before", time=time).time))))

    def with_tag(self, *tags: str) -> Self:
        """What has all of these tags."""
        return self._with(tags=self._terms.tags + _checked("with_tag", names=tags).names)

    def with_entity(self, *names: str) -> Self:
        """What mentions all of these entities."""
        return self._with(entities=self._terms.entities + _checked("with_entity", names=names).names)

    def from_source(self, *sources: str) -> Self:
        """What has any of these as its `source`."""
        return self._with(sources=(*self._terms.sources, _checked("from_source", names=sources).names))

    def in_session(self, *session_ids: str) -> Self:
        """What was said in any of these conversations."""
        return self._with(sessions=(*self._terms.sessions, _checked("in_session", names=session_ids).names))

    def of_kind(self, *kinds: Kind) -> Self:
        """What is of any of these kinds."""
        return self._with(kinds=(*self._terms.kinds, _checked("of_kind", kinds=kinds).kinds))

    def min_importance(self, importance: float) -> Self:
        """What is at least this important, from 0 to 1."""
        least = _checked("min_importance", fraction=importance).fraction
        return self._with(min_importance=max(self._terms.min_importance, least))

    def semantic_similarity(self, text: str, threshold: float | None = None) -> Self:
        """What bears on this text: recall's `score` must reach `threshold`, by default a low one."""
        step = _checked("semantic_similarity", text=text, fraction=threshold or 0)
        return self._with(meaning=step.text, threshold=threshold)

    def last_n(self, count: int) -> Self:
        """Of what passes the filters, only what was said last."""
        return self._with(last_n=_checked("last_n", count=count).count)

    def sort_by(self, field: SortField | Literal["timestamp"], *, descending: bool = False) -> Self:
        """Without it: oldest first, or best first with `semantic_similarity`."""
        name = _checked("sort_by", field="mentioned_at" if field == "timestamp" else field).field
        return self._with(sort=(name, bool(descending)))

    def limit(self, count: int) -> Self:
        """At most this many, counted after sorting."""
        return self._with(limit=_checked("limit", count=count).count)

    def _with(self, **changes: Any) -> Self:
        return replace(self, _terms=replace(self._terms, **changes))
