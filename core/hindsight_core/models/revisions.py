"""A later sentence that takes back an earlier one, as the heads judge it. Ids and spans only: no text."""

import json
from collections.abc import Sequence
from typing import NamedTuple


class Revises(NamedTuple):
    """Kept with the later passage."""

    later_span: tuple[int, int]
    earlier: str
    # The earlier passage's revision. After a correction the span means nothing.
    revision: int
    earlier_span: tuple[int, int]
    # Whether all of the earlier sentence has surely ended. If not, the two are shown together.
    ends: bool


def revisions_as_text(revisions: Sequence[Revises]) -> str:
    return json.dumps(revisions) if revisions else ""


def revisions_from(text: str) -> list[Revises]:
    rows = json.loads(text) if text else []
    return [Revises((a, b), key, revision, (c, d), ends) for (a, b), key, revision, (c, d), ends in rows]
