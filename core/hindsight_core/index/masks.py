"""A request's filters, as the rows that pass them."""

import json
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from hindsight_core.index.table import STATUSES, TYPES, BankTable
from hindsight_core.models.requests import Filters
from hindsight_core.models.times import to_micros
from hindsight_core.models.visibility import SHOWN_STATUSES, View
from hindsight_core.text.names import name_key

_HIDDEN = [code for code, status in enumerate(STATUSES) if status not in SHOWN_STATUSES]


def passing(table: BankTable, filters: Filters, now: datetime) -> NDArray[np.bool_]:
    """The rows that `View.shows` would admit, and that pass the other filters too."""
    mask: NDArray[np.bool_] = table.alive & View(now, table.retention).within_time(table.said, table.expires)
    for status in _HIDDEN:
        mask &= table.status != status
    admitted = [
        filters.admits(json.loads(tags), owner, json.loads(labels))
        for tags, labels, owner in table.scopes.values
    ]
    if not all(admitted):
        mask &= np.array(admitted)[table.scope]
    if filters.types is not None:
        mask &= np.array([name in filters.types for name in TYPES])[table.type]
    if filters.after is not None:
        mask &= table.end >= to_micros(filters.after)
    if filters.before is not None:
        mask &= table.start < to_micros(filters.before)
    if filters.as_of is not None:
        mask &= table.said <= to_micros(filters.as_of)
    if filters.entities:
        mask &= about(table, filters.entities)
    if filters.metadata is not None:
        matches = np.zeros(len(table.metadatas.values), np.bool_)
        for code in np.unique(table.metadata[mask]):
            matches[code] = filters.metadata.matches(json.loads(table.metadatas.values[code]))
        mask &= matches[table.metadata]
    return mask


def ranked(table: BankTable, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The rows to rank. A fact or belief is among them only if its passage fails the filters."""
    return mask & ~mask.take(table.parent) if table.kin.sources else mask


def about(table: BankTable, names: tuple[str, ...]) -> NDArray[np.bool_]:
    """Rows that mention any of the names."""
    mask = np.zeros(len(table), np.bool_)
    for name in names:
        mask[np.array(table.mentions[table.entity_code(name_key(name))])] = True
    return mask
