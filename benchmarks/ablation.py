"""What each arm and each group of features is worth at `low`, cross-validated within the fitting splits.

python benchmarks/ablation.py LOCOMO_FOLDER LONGMEMEVAL_FOLDER
"""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from fit_ranker import Fitting, fitting_sets, held_out
from measures import percent, table
from probes import Outcome
from remembering import CACHE

from hindsight_core.providers.local import DEFAULT_EMBEDDER

# A feature may be in several groups: `keyword_asked` needs both keywords and neighbours.
GROUPS = {
    "vectors": r"cosine|topic|detail|^like_|closest",
    "keywords": r"keyword|coverage|rarity|missing_terms|completes",
    "neighbours": r"asked|continued|before|after2|near|wide|keyword_first",
    "conversation": r"conversation",
    "form": r"^(question|first_person|length|novelty|opens|gives_name|both_past|when_.*)$",
    "people": r"named|assistant|i_on_self",
    "time": r"window|soon_after",
    "graph": r"_hop",
    "likeness": r"^like_",
}
ARMS = ("semantic", "keyword", "graph", "temporal")
# The set, the kind of question if only one, and k.
COLUMNS = (
    ("locomo", "", 10),
    ("locomo", "", 20),
    ("locomo", "multi-hop", 10),
    ("locomo", "multi-hop", 20),
    ("notes", "", 10),
    ("two-hop", "", 10),
    ("small", "", 1),
)
Scored = Sequence[tuple[Outcome, np.ndarray]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("longmemeval", type=Path)
    parser.add_argument("--cache", type=Path, default=CACHE)
    arguments = parser.parse_args()
    fitting = Fitting(
        DEFAULT_EMBEDDER, fitting_sets(arguments.locomo, arguments.longmemeval), arguments.cache
    )
    outcomes = fitting.outcomes(fitting.questions, fitting.unfitted, DEFAULT_EMBEDDER)
    names = {name for x in outcomes for name in x.ranking.features}
    whole = list(held_out(fitting, outcomes))
    rows = [["nothing", *figures(whole)]]
    rows += [[f"the {arm} arm's candidates", *figures([without_arm(*x, arm) for x in whole])] for arm in ARMS]
    for group, pattern in GROUPS.items():
        without = [name for name in names if re.search(pattern, name)]
        rows.append([f"features: {group}", *figures(list(held_out(fitting, outcomes, without)))])
    table(["left out", *(f"{kind or group} @{k}" for group, kind, k in COLUMNS)], rows)


def without_arm(outcome: Outcome, relevance: np.ndarray, arm: str) -> tuple[Outcome, np.ndarray]:
    """Sinks the candidates that no other arm nominated or stands beside."""
    hits = outcome.ranking.nominations.hits
    others = np.concatenate([found.found for name, found in hits.items() if name != arm])
    return outcome, np.where(np.isin(outcome.beside, others).any(axis=0), relevance, -np.inf)


def figures(scored: Scored) -> list[str]:
    return [
        percent(
            x.recall_at(k, relevance)
            for x, relevance in scored
            if x.probe.corpus.group == group and kind in ("", x.probe.asked.kind)
        )
        for group, kind, k in COLUMNS
    ]


if __name__ == "__main__":
    main()
