"""Entities are the names that memories mention, joined by aliases. One exists while a memory mentions it."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sqlalchemy import ColumnElement, delete, func, insert, select

from hindsight_core.models.records import Entity
from hindsight_core.storage.tables.codec import digest
from hindsight_core.storage.tables.look_ups import BY_THE_USER
from hindsight_core.storage.tables.schema import aliases, memories, mentions
from hindsight_core.text.names import name_key

if TYPE_CHECKING:
    from hindsight_core.storage.tables.reader import Reader


@dataclass
class Aliases:
    main_key: dict[str, str] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)


def aliases_of(reader: Reader) -> Aliases:
    """The bank's aliases. The user's merges win, and an alias that the model gave two entities is ignored."""
    rows = reader.connection.execute(select(aliases).where(aliases.c.bank == reader.state.pk)).all()
    found = Aliases()
    claimed: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        claimed[row.key].add(name_key(row.stands_for))

    def root(key: str) -> str:
        while key in found.main_key:
            key = found.main_key[key]
        return key

    for row in sorted(rows, key=lambda row: (row.memory != BY_THE_USER, row.key)):
        alias, main = root(row.key), root(name_key(row.stands_for))
        if alias != main and (row.memory == BY_THE_USER or len(claimed[row.key]) == 1):
            found.main_key[alias] = main
            found.names |= {row.key: row.name, name_key(row.stands_for): row.stands_for}
    found.main_key = {key: root(key) for key in found.main_key}
    return found


def entities_of(reader: Reader, mentioned_in: ColumnElement[bool] | None = None) -> dict[str, Entity]:
    """By main key, most mentioned first. `mentioned_in` chooses the memories that count."""
    known = aliases_of(reader)
    counted = select(mentions.c.key, func.min(mentions.c.name), func.count())
    if mentioned_in is not None:
        its_memory = (memories.c.bank == mentions.c.bank) & (memories.c.id == mentions.c.memory)
        counted = counted.select_from(mentions.join(memories, its_memory)).where(mentioned_in)
    names, counts = dict(known.names), defaultdict[str, int](int)
    counted = counted.where(mentions.c.bank == reader.state.pk).group_by(mentions.c.key)
    for key, name, count in reader.connection.execute(counted):
        names.setdefault(key, name)
        counts[known.main_key.get(key, key)] += count
    others = defaultdict(list)
    for alias, main in sorted(known.main_key.items()):
        others[main].append(names[alias])
    return {
        key: Entity(id=digest(key), name=names[key], aliases=others[key], mention_count=counts[key])
        for key in sorted(counts, key=lambda key: (-counts[key], key))
    }


def find(entities: dict[str, Entity], name_or_id: str) -> list[Entity]:
    key = name_key(name_or_id)
    if key in entities:
        return [entities[key]]
    every = entities.values()
    return [entity for entity in every if entity.id == name_or_id or key in map(name_key, entity.aliases)]


def merge(reader: Reader, alias: str, main: str) -> None:
    row = {"bank": reader.state.pk, "memory": BY_THE_USER, "key": name_key(alias)}
    reader.connection.execute(delete(aliases).filter_by(**row))
    reader.connection.execute(insert(aliases), row | {"name": alias, "stands_for": main})


def drop_unmentioned_merges(reader: Reader) -> None:
    """Delete each merge with a name that no memory mentions any more, so that the name is erased too."""
    ours = (aliases.c.bank == reader.state.pk, aliases.c.memory == BY_THE_USER)
    for row in reader.connection.execute(select(aliases).where(*ours)).all():
        for key in (row.key, name_key(row.stands_for)):
            mention = select(mentions.c.key).where(mentions.c.bank == reader.state.pk, mentions.c.key == key)
            if reader.connection.execute(mention.limit(1)).first() is None:
                reader.connection.execute(delete(aliases).where(*ours, aliases.c.key == row.key))
