"""How well beliefs are repeated and changed with no LLM. See docs/networks.md#beliefs.

python benchmarks/beliefs.py [--split held_out] [--rules-only] [--misses]
python benchmarks/beliefs.py --locomo FOLDER
"""

import argparse
import json
import tempfile
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from corpora import DATA, HALVES, locomo

from hindsight_core import Hindsight
from hindsight_core.testing import HashEmbedder
from hindsight_core.text.claims import judge, read_claims

LABELS = ("changes", "repeats", "stay")
DAYS = (datetime(2025, 1, 10, tzinfo=UTC), datetime(2025, 5, 10, tzinfo=UTC))

Pair = dict[str, str]


def pairs(split: str) -> list[Pair]:
    lines = (DATA / "beliefs" / f"{split}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def by_rules(pair: Pair) -> str:
    earlier, later = (read_claims(pair[side], None).claims for side in ("earlier", "later"))
    verdicts = {judge(a, b) for a in earlier for b in later}
    return "changes" if "changes" in verdicts else "repeats" if "repeats" in verdicts else "stay"


def by_api(memory: Hindsight, bank: str, pair: Pair) -> str:
    for side, day in zip(("earlier", "later"), DAYS, strict=True):
        memory.retain(bank, pair[side], timestamp=day)
    memory.flush()
    beliefs = list(memory.memories.list(bank, types=["observation"]))
    if any(belief.superseded_at for belief in beliefs):
        return "changes"
    return "repeats" if any(belief.proof_count == 2 for belief in beliefs) else "stay"


def report(labelled: list[Pair], found: list[str], misses: bool) -> None:
    counts = Counter((pair["label"], verdict) for pair, verdict in zip(labelled, found, strict=True))
    for label in LABELS:
        right = counts[label, label]
        said, true = found.count(label), sum(counts[label, other] for other in LABELS)
        print(
            f"{label:8} precision {right}/{said} = {right / max(said, 1):.0%}"
            f"   recall {right}/{true} = {right / max(true, 1):.0%}"
        )
    stays = sum(counts["stay", other] for other in LABELS)
    print(f"both-stay-true pairs that retire a fact: {counts['stay', 'changes']}/{stays}")
    for pair, verdict in zip(labelled, found, strict=True):
        if misses and verdict != pair["label"]:
            print(f"  {pair['label']}, found {verdict}: {pair['earlier']} | {pair['later']}")


def list_retired(memory: Hindsight, folder: Path) -> None:
    turns = formed = retired = 0
    for corpus in (corpus for half in HALVES for corpus in locomo(folder, half)):
        memory.retain_batch(corpus.name, corpus.items)
        memory.flush()
        beliefs = memory.memories.list(corpus.name, types=["observation"])
        turns, formed = turns + len(corpus.items), formed + len(beliefs)
        for belief in beliefs:
            if belief.superseded_at:
                retired += 1
                print(f"{corpus.name}, {belief.speaker}: {belief.text}")
                for step in memory.memories.history(corpus.name, belief.id):
                    print(f"    {step.at:%Y-%m-%d} {step.event}: {step.quote or step.text}")
    print(f"{turns} turns, {formed} beliefs, {retired} retired")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--split",
        choices=("development", "held_out", "awkward", "blind", "awkward_blind"),
        default="development",
    )
    parser.add_argument("--rules-only", action="store_true", help="call the rules directly, with no store")
    parser.add_argument("--misses", action="store_true", help="list the pairs judged wrongly")
    parser.add_argument("--locomo", type=Path, metavar="FOLDER", help="list what is retired across LoCoMo")
    options = parser.parse_args()
    labelled = pairs(options.split)
    if options.rules_only:
        report(labelled, [by_rules(pair) for pair in labelled], options.misses)
        return
    with (
        tempfile.TemporaryDirectory() as home,
        Hindsight(home, embedder=HashEmbedder(), reranker=None) as memory,
    ):
        if options.locomo:
            list_retired(memory, options.locomo)
        else:
            found = [by_api(memory, f"pair-{n}", pair) for n, pair in enumerate(labelled)]
            report(labelled, found, options.misses)


if __name__ == "__main__":
    main()
