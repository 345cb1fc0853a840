"""The graph arm: from what the question names and the best first hits, to memories that share a name."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from hindsight_core.index.edges import MOST_MENTIONS, Edge
from hindsight_core.ports import BankSearch, Floats, Hits, Rows
from hindsight_core.recall.clues import Clues, best, best_places

_SEEDS = 6
# An entity in more memories than this connects everything to everything.
_HUB = 30
_MOST_BRIDGES = 12
_LINKS = (Edge.CAUSES, Edge.SUPERSEDES)


@dataclass(frozen=True)
class Hop:
    """The rows that one seed leads to, through one entity or link."""

    seed: int
    rows: Rows
    # How sure the first pass is of the seed, from 0 to 1.
    strength: float
    # Whether the rows give the reason for the seed.
    explains: bool = False


def walk(bank: BankSearch, clues: Clues, first_hits: Rows, depth: int) -> tuple[Hits, list[Hop]]:
    """The rows reached, and the hops to them. One query leaves the seeds, and a second their entities."""
    named = [code for code in clues.subjects.entities if not _is_hub(clues, code)]
    strength = _seeds(clues, first_hits)
    first = bank.edges_from(np.array([*strength, *(-code for code in named)], np.intp))
    served_by = Counter(first.served_by)
    about: list[int] = []
    hops: list[Hop] = []
    seeds_of: dict[int, list[int]] = defaultdict(list)
    for start, kind, end in first.found.tolist():
        if kind == Edge.MENTIONS:
            if -end not in clues.subjects.entities and not _is_hub(clues, -end):
                seeds_of[end].append(start)
        elif kind == -Edge.MENTIONS and clues.mask[end]:
            about.append(end)
        elif abs(kind) in _LINKS and clues.mask[end]:
            hops.append(Hop(start, np.array([end], np.intp), strength[start], kind == -Edge.CAUSES))

    # By name among equals, since an entity's number differs between processes.
    names = clues.table.entities.values
    shared = [node for node in seeds_of if len(clues.table.mentions[-node]) > 1]
    shared.sort(key=lambda node: (-max(strength[seed] for seed in seeds_of[node]), names[-node]))
    bridges = shared[:_MOST_BRIDGES]
    if bridges:
        second = bank.edges_from(np.array(bridges, np.intp))
        served_by.update(second.served_by)
        edges = second.found[clues.mask[second.found[:, 2]]]
        for node in bridges:
            rows = edges[edges[:, 0] == node, 2]
            if len(rows) > 1:
                hops += [Hop(seed, rows[rows != seed], strength[seed]) for seed in seeds_of[node]]

    reached = np.unique(np.concatenate([np.array(about, np.intp), *(hop.rows for hop in hops)]))
    pull = np.zeros(len(reached), np.float32)
    for hop in hops:
        at = np.searchsorted(reached, hop.rows)
        pull[at] = np.maximum(pull[at], hop.strength)
    return Hits(best(reached, clues.rough(reached) + 6 * pull, depth), dict(served_by)), hops


def _seeds(clues: Clues, rows: Rows) -> dict[int, float]:
    """The best rows, with their strengths. A describing word, as "sister" in "Ana's sister", adds to it."""
    rough: Floats = clues.rough(rows)
    keywords = clues.keywords
    if describing := [at for at, term in enumerate(keywords.terms) if term in clues.question.describing]:
        rarity = keywords.rarity[describing]
        rough = rough + 4 * keywords.held(rows)[:, describing] @ (rarity / rarity.sum())
    places = best_places(rows, rough, _SEEDS)
    strengths = np.exp(rough[places] - rough[places[0]])
    return dict(zip(rows[places].tolist(), strengths.tolist(), strict=True))


def _is_hub(clues: Clues, code: int) -> bool:
    rows = clues.table.mentions[code]
    if len(rows) <= _HUB or len(rows) > MOST_MENTIONS:
        return len(rows) > _HUB
    return int(np.count_nonzero(clues.mask[np.array(rows)])) > _HUB
