"""Cutting the client's lists to what one screen needs."""

import json
from collections.abc import Sequence
from typing import Any

from hindsight_core.client import Hindsight
from hindsight_core.models.records import Entity, Memory
from hindsight_core.models.values import MemoryType
from hindsight_core.resources.inspection import InspectionPort

PAGE = 30
NODES = 40
_CHUNK = 250
_MOST_SCANNED = 5000


def page_of(found: Sequence[Any], cursor: int) -> dict[str, Any]:
    """`found` starts at the cursor, and runs past a page if there is more."""
    return {"items": found[:PAGE], "next": cursor + PAGE if len(found) > PAGE else None}


def newest_first(
    client: Hindsight, bank_id: str, network: MemoryType, search: str, cursor: int | None
) -> dict[str, Any]:
    """A page of the memories that hold every word of `search`.

    Recall would hide the pending, the archived and the private, which are what one inspects a bank for.
    The cursor counts from the oldest, so new arrivals don't shift it. A rare word gives a short page and
    a cursor, rather than one request that reads the whole bank.
    """
    words = search.casefold().split()
    end = client.banks.stats(bank_id).by_type.get(network, 0) if cursor is None else cursor
    floor = max(end - _MOST_SCANNED, 0)
    found: list[dict[str, Any]] = []
    port = InspectionPort(client._runtime)
    while end > floor:
        start = max(end - (_CHUNK if words else PAGE), floor)
        chunk = client.memories.list(bank_id, types=[network], limit=end - start, offset=start)
        earlier = port.earlier_wordings(bank_id, [memory.id for memory in chunk]) if words else {}
        for position, memory in reversed([*enumerate(chunk, start)]):
            places = _places_of(words, memory, earlier.get(memory.id, []))
            if None not in places:
                found.append(dict(memory) | {"found_in": [place for place in places if place != "text"]})
            if len(found) == PAGE:
                return {"items": found, "next": position or None}
        end = start
    return {"items": found, "next": end or None}


def _places_of(words: list[str], memory: Memory, earlier: list[str]) -> list[str | None]:
    """The parts of the memory in which the words are first found, with None for a word that is in none."""
    parts: dict[str, Sequence[str | None]] = {
        "text": [memory.text],
        "speaker": [memory.speaker],
        "tags": memory.tags,
        "context": [memory.context],
        "metadata": [json.dumps(memory.metadata, ensure_ascii=False)],
        "history": earlier,
        "entities": memory.entities,
        "quotes": [evidence.quote for evidence in memory.evidence],
        "source": [memory.source],
    }
    texts = {name: " ".join(filter(None, part)).casefold() for name, part in parts.items()}
    places = (next((name for name, text in texts.items() if word in text), None) for word in words)
    return list(dict.fromkeys(places))


def entity_graph(client: Hindsight, bank_id: str, around: str | None) -> dict[str, Any]:
    """The most mentioned entities, or one and its neighbours, with the edges among them."""
    nodes: list[Entity]
    if around is None:
        nodes = client.entities.list(bank_id, limit=NODES)
    else:
        centre = client.entities.get(bank_id, around)
        nodes = [centre, *client.entities.neighbors(bank_id, centre.id, limit=NODES - 1)]
    place = {node.id: position for position, node in enumerate(nodes)}
    edges = {
        frozenset((node.id, other.id)): {
            "source": place[node.id],
            "target": place[other.id],
            "weight": len(other.memory_ids),
            "relations": other.relations,
        }
        for node in nodes
        for other in client.entities.neighbors(bank_id, node.id, limit=NODES)
        if other.id in place
    }
    shown = [{name: getattr(node, name) for name in Entity.model_fields} for node in nodes]
    return {"nodes": shown, "edges": [*edges.values()]}
