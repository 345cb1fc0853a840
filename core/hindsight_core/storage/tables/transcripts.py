"""Chat transcripts: messages kept exactly, in order, by bank and conversation."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, insert, select

from hindsight_core.storage.tables.reader import Reader
from hindsight_core.storage.tables.schema import transcripts


def append(reader: Reader, session_id: str, messages: Sequence[str]) -> None:
    """`messages` are JSON."""
    rows = [{"bank": reader.state.pk, "session_id": session_id, "message": message} for message in messages]
    reader.connection.execute(insert(transcripts), rows)


def read(reader: Reader, session_id: str, last: int | None) -> list[dict[str, Any]]:
    messages = select(transcripts.c.message).where(*_of(reader, session_id))
    newest_first = messages.order_by(transcripts.c.pk.desc())
    return [json.loads(message) for message in reader.connection.scalars(newest_first.limit(last))][::-1]


def remove(reader: Reader, session_id: str) -> bool:
    return bool(reader.connection.execute(delete(transcripts).where(*_of(reader, session_id))).rowcount)


def _of(reader: Reader, session_id: str) -> tuple[Any, Any]:
    return transcripts.c.bank == reader.state.pk, transcripts.c.session_id == session_id
