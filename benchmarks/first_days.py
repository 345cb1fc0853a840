"""Recall in banks of 2 to 40 memories, beside the order that cosine or the cross-encoder alone would give.

python benchmarks/first_days.py
"""

from collections.abc import Iterator
from statistics import mean

import corpora
import numpy as np
from corpora import Asked, Corpus
from measures import Answer, ask, options, percent, table, unanswerable
from small_banks import SIZES, broad_questions, small_banks
from two_hop import small_two_hop

from hindsight_core import Hindsight
from hindsight_core.recall.floor import AUTOMATIC_FLOOR
from hindsight_core.text.indexing import embedding_text


def main() -> None:
    arguments = options(__doc__).parse_args()
    split, budgets = arguments.split, arguments.budgets
    sets = {f"up to {size}": [x for x in small_banks(split, size) if x.group == "small"] for size in SIZES}
    sets["Chinese, all sizes"] = [x for x in small_banks(split) if x.group != "small"]
    off_topic = unanswerable(corpora.off_topic(split))
    orders, floors = [], []
    with corpora.open_store(arguments.cache, arguments.embedder, small_banks(split)) as memory:
        for name, banks in sets.items():
            answers = list(zip(*(x for bank in banks for x in baselines(memory, bank)), strict=True))
            for budget in budgets:
                found = [x for bank in banks for x in ask(memory, bank, bank.questions, budget=budget)]
                broad = [
                    x
                    for bank in banks
                    for x in ask(memory, bank, broad_questions(split, bank), budget=budget)
                ]
                answers.append(tuple(found))
                idle = [
                    x
                    for n, bank in enumerate(banks)
                    for x in ask(memory, bank, off_topic[n :: len(banks)], limit=1, budget=budget)
                ]
                emptied = percent(x.is_empty(AUTOMATIC_FLOOR) for x in idle)
                floors.append([name, budget, *at_the_floor(found + broad), emptied])
            cells = (" / ".join(percent(x.recall(k) for x in some) for k in (1, 3)) for some in answers)
            orders.append([name, len(answers[0]), *cells])
    table(["top 1 / top 3", "questions", "cosine", "cross-encoder", *budgets], orders)
    kept = (f"{kind} evidence kept" for kind in ("direct", "implicit", "broad"))
    table(
        [
            "at the automatic floor",
            "budget",
            *kept,
            "others shown",
            "answer's score",
            "others'",
            "off-topic emptied",
        ],
        floors,
    )
    hops = small_two_hop(split)
    with corpora.open_store(arguments.cache, arguments.embedder, hops) as memory:
        rows = [[budget, *both_hops(memory, hops, budget)] for budget in budgets]
    table(["two hops, at the automatic floor", "questions", "both turns kept", "others shown"], rows)


def both_hops(memory: Hindsight, banks: list[Corpus], budget: str) -> list[object]:
    found = [x for bank in banks for x in ask(memory, bank, bank.questions, budget=budget)]
    others = (score for x in found for document, score in x.results if document not in x.asked.evidence)
    return [
        len(found),
        percent(x.recall(len(x.results), AUTOMATIC_FLOOR) == 1 for x in found),
        percent(score >= AUTOMATIC_FLOOR for score in others),
    ]


def baselines(memory: Hindsight, bank: Corpus) -> Iterator[tuple[Answer, Answer]]:
    """Each model reads the same text that recall gives it."""
    embedder, stored = memory._runtime.engine.embedder, memory._runtime.engine.bank(bank.bank_id)
    with stored.search() as search:
        entries = list(stored.entries(list(search.table.row_of)).values())
    entries = [entry for entry in entries if entry.form == "passage"]
    texts = [embedding_text(entry) for entry in entries]
    vectors = embedder.embed_passages(texts)

    def ordered(asked: Asked, values: np.ndarray) -> Answer:
        return Answer(asked, [(entries[at].document_id, 1.0) for at in np.argsort(-values)])

    for asked in bank.questions:
        cosines, logits = (
            vectors @ embedder.embed_query(asked.text),
            corpora.RERANKER.score(asked.text, texts),
        )
        yield ordered(asked, cosines), ordered(asked, logits)


def at_the_floor(answers: list[Answer]) -> list[str]:
    kinds = {kind: [x for x in answers if x.asked.kind == kind] for kind in ("direct", "implicit", "broad")}
    scored = [(document in x.asked.evidence, score) for x in kinds["direct"] for document, score in x.results]
    return [
        *(percent(x.recall(len(x.results), AUTOMATIC_FLOOR) for x in some) for some in kinds.values()),
        percent(score >= AUTOMATIC_FLOOR for is_right, score in scored if not is_right),
        *(f"{mean(score for is_right, score in scored if is_right == x):.2f}" for x in (True, False)),
    ]


if __name__ == "__main__":
    main()
