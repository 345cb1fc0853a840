"""A bank's directives. They have a table of their own, which nothing retained can reach."""

import json
from collections.abc import Collection
from typing import Any

from sqlalchemy import Row, delete, insert, select, update

from hindsight_core.models.entry import new_id
from hindsight_core.models.reflection import Directive, DirectiveRequest
from hindsight_core.models.times import from_micros
from hindsight_core.storage.tables.codec import sought, to_json
from hindsight_core.storage.tables.commit import ensure_bank
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.storage.tables.schema import directives


def find(reader: Reader, only: str | None = None) -> list[Directive]:
    """Highest priority first, then oldest first."""
    statement = select(directives).where(directives.c.bank == reader.state.pk)
    if only is not None:
        statement = statement.where(directives.c.id == sought(only))
    rows = reader.connection.execute(statement.order_by(directives.c.priority.desc(), directives.c.pk))
    return [_directive(reader.bank_id, row) for row in rows]


def in_force(reader: Reader, tags: Collection[str] | None) -> list[Directive]:
    """The active directives that apply to a call with these tags."""
    active = (directive for directive in find(reader) if directive.is_active)
    return [directive for directive in active if not directive.tags or set(tags or ()) & set(directive.tags)]


def add(reader: Reader, request: DirectiveRequest, now: int) -> str:
    """Store the directive, and return its new id."""
    ensure_bank(reader, now)
    directive_id = new_id()
    row = _row(request) | {"id": directive_id, "bank": reader.state.pk, "created_at": now}
    reader.connection.execute(insert(directives), row)
    return directive_id


def change(reader: Reader, directive_id: str, request: DirectiveRequest) -> None:
    chosen = (directives.c.bank == reader.state.pk, directives.c.id == sought(directive_id))
    reader.connection.execute(update(directives).where(*chosen).values(_row(request)))


def remove(reader: Reader, directive_id: str) -> bool:
    chosen = (directives.c.bank == reader.state.pk, directives.c.id == sought(directive_id))
    return reader.connection.execute(delete(directives).where(*chosen)).rowcount > 0


def _directive(bank_id: str, row: Row[Any]) -> Directive:
    decoded = {"tags": json.loads(row.tags), "created_at": from_micros(row.created_at)}
    return Directive(**row._asdict() | decoded, bank_id=bank_id)


def _row(request: DirectiveRequest) -> dict[str, Any]:
    return dict(request) | {"tags": to_json(request.tags)}
