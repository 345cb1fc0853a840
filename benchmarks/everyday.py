"""Recall on what LoCoMo lacks: assistants, messaging, Chinese, two hops, and banks of a few memories.

python benchmarks/everyday.py [--only quality floors] [--sets chinese ...]
"""

import random
from dataclasses import replace

import corpora
from corpora import SMALL_SIZES, Corpus, cut
from measures import FLOORS, ask, options, percent, table, unanswerable
from two_hop import two_hop

from hindsight_core import Hindsight

PARTS = ("quality", "floors")
SETS = ("assistant", "chinese", "messaging", "implicit", "two-hop")


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    arguments = parser.parse_args()
    split = arguments.split
    written = [x for x in (*corpora.invented(split), corpora.implicit(split)) if x.group in arguments.sets]
    whole = written + (two_hop(split) if "two-hop" in arguments.sets else [])
    sizes = (1, 2, *SMALL_SIZES[2:]) if "floors" in arguments.only else ()
    young = {size: young_banks(written, size) for size in sizes}
    banks = whole + [bank for some in young.values() for bank in some]
    with corpora.open_store(arguments.cache, arguments.embedder, banks) as memory:
        for budget in arguments.budgets:
            if "quality" in arguments.only:
                quality(memory, whole, budget)
            if young:
                floors(memory, {**young, "all": written}, budget, corpora.off_topic(split))


def young_banks(written: list[Corpus], size: int) -> list[Corpus]:
    """For each question, a bank of `size` consecutive turns that holds some of its evidence."""
    chance = random.Random(size)
    banks = []
    for corpus in written:
        ended_at = corpus.items[-1]["timestamp"]
        for asked in corpus.questions:
            kept = cut(corpus, size, asked.evidence, chance)
            items = [item for item in corpus.items if item["document_id"] in kept]
            banks.append(replace(corpus, items=items, questions=[asked], ended_at=ended_at))
    return banks


def quality(memory: Hindsight, banks: list[Corpus], budget: str) -> None:
    rows = []
    for group in dict.fromkeys(bank.group for bank in banks):
        some = [bank for bank in banks if bank.group == group]
        answers = [x for bank in some for x in ask(memory, bank, bank.questions, limit=10, budget=budget)]
        rows.append([group, len(answers), *(percent(x.recall(k) for x in answers) for k in (3, 10))])
    table([budget, "questions", "recall@3", "recall@10"], rows)


def floors(memory: Hindsight, by_size: dict[object, list[Corpus]], budget: str, off_topic: list[str]) -> None:
    rows = []
    for size, banks in by_size.items():
        answers = [x for bank in banks for x in ask(memory, bank, bank.questions, limit=10, budget=budget)]
        implicit = [x for x in answers if x.asked.kind == "implicit"]
        idle = [
            x
            for n, bank in enumerate(banks)
            for x in ask(memory, bank, unanswerable(off_topic[n :: len(banks)]), limit=1, budget=budget)
        ]
        row = [size]
        for floor in FLOORS:
            row += [percent(not x.is_empty(floor) for x in some) for some in (answers, implicit)]
            row.append(percent(x.is_empty(floor) for x in idle))
        rows.append(row)
    columns = ("questions pass", "implicit ones pass", "off-topic emptied")
    table([f"memories, {budget}", *(f"{floor}: {column}" for floor in FLOORS for column in columns)], rows)


if __name__ == "__main__":
    main()
