"""Evidence recall on LoCoMo through the public API, with the floors' effect and the cost of a recall.

python benchmarks/locomo.py LOCOMO_FOLDER [--budgets low mid high] [--only quality floors notes speed overlap]
"""

import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import chromadb
import corpora
from corpora import CATEGORIES, Corpus
from measures import FLOORS, Answer, ask, options, percent, table, unanswerable

from hindsight_core import Hindsight
from hindsight_core.providers.local import LocalEmbedder

PARTS = ("quality", "floors", "notes", "speed", "overlap")


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    banks = corpora.locomo(arguments.folder, arguments.split)
    if {"quality", "floors"} & set(arguments.only):
        with corpora.open_store(arguments.cache, arguments.embedder, banks) as memory:
            off_topic = corpora.off_topic(arguments.split) if "floors" in arguments.only else []
            quality(memory, banks, arguments.budgets, off_topic)
    if "notes" in arguments.only:
        halves = {split: corpora.notes(arguments.folder, split) for split in corpora.HALVES}
        with corpora.open_store(
            arguments.cache, arguments.embedder, halves["fit"] + halves["report"]
        ) as memory:
            notes(memory, halves, arguments.budgets)
    if "speed" in arguments.only:
        speed(banks[0], arguments.budgets)
    if "overlap" in arguments.only:
        overlap(banks[0])


def quality(memory: Hindsight, banks: list[Corpus], budgets: list[str], off_topic: list[str]) -> None:
    for budget in budgets:
        # Up to a limit of 50 the ranking is the same, so the first ten of twenty are those of limit=10.
        answers = [x for bank in banks for x in ask(memory, bank, bank.questions, limit=20, budget=budget)]
        kinds = {"all": answers} | {k: [x for x in answers if x.asked.kind == k] for k in CATEGORIES.values()}
        table(
            [budget, "questions", "recall@10", "recall@20", "any-hit@10", "any-hit@20"],
            ([kind, len(some), *_figures(some)] for kind, some in kinds.items()),
        )
        if not off_topic:
            continue
        idle = [
            x for bank in banks for x in ask(memory, bank, unanswerable(off_topic), limit=1, budget=budget)
        ]
        table(
            ["floor", "off-topic recalls emptied", "recall@10"],
            (
                [
                    floor,
                    percent(x.is_empty(floor) for x in idle),
                    percent(x.recall(10, floor) for x in answers),
                ]
                for floor in FLOORS
            ),
        )


def notes(memory: Hindsight, halves: dict[str, list[Corpus]], budgets: list[str]) -> None:
    rows = []
    for budget in budgets:
        answers = {
            split: [x for bank in banks for x in ask(memory, bank, bank.questions, limit=10, budget=budget)]
            for split, banks in halves.items()
        }
        answers["all ten"] = answers["fit"] + answers["report"]
        rows += [[name, budget, len(xs), percent(x.recall(10) for x in xs)] for name, xs in answers.items()]
    table(["notes", "budget", "questions", "recall@10"], rows)


def speed(bank: Corpus, budgets: list[str]) -> None:
    """With the default models. Each measure alternates with its baseline, so both meet the same load."""
    embedder = LocalEmbedder()
    with tempfile.TemporaryDirectory() as folder, Hindsight(Path(folder, "store")) as memory:
        texts = [f"{item['speaker']}: {item['content']}" for item in bank.items]
        retains = [
            (_timed(memory.retain, "bank", **item), _timed(embedder.embed_passages, [text]))
            for item, text in zip(bank.items, texts, strict=True)
        ]
        memory.flush()
        rows = [_ratio("retain of one turn, against embedding it", retains)]

        chroma = chromadb.PersistentClient(
            Path(folder, "bare"), chromadb.Settings(anonymized_telemetry=False)
        )
        collection = chroma.create_collection("bare", embedding_function=None)
        collection.add([str(n) for n in range(len(texts))], embedder.embed_passages(texts))

        def bare(text: str) -> None:
            collection.query(embedder.embed_query(text), n_results=10, include=[])

        for budget in budgets:
            recalls = [
                (_timed(memory.recall, "bank", x.text, limit=10, budget=budget), _timed(bare, x.text))
                for x in bank.questions
            ]
            rows.append(_ratio(f"recall at {budget}, against a bare query", recalls))
        chroma.close()
    table([f"median on {len(texts)} turns", "ms", "baseline ms", "ratio"], rows)


def overlap(bank: Corpus) -> None:
    """The top ten as Chroma serves them, against those of a copy of the store that has lost its index."""
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "store")
        with Hindsight(store) as memory:
            memory.retain_batch(bank.bank_id, bank.items)
            memory.flush()
            indexed = ask(memory, bank, bank.questions, limit=10, budget="low")
        shutil.rmtree(store / "chroma")
        # A file in the folder's place keeps the index from being rebuilt while we ask.
        (store / "chroma").touch()
        with Hindsight(store) as memory:
            scanned = ask(memory, bank, bank.questions, limit=10, budget="low")
            trace = memory.recall(bank.bank_id, bank.questions[0].text, budget="low", trace=True).trace
    shared = (
        len(dict(a.results).keys() & dict(b.results)) / 10 for a, b in zip(indexed, scanned, strict=True)
    )
    table(
        ["top ten shared without Chroma", "served by"], [[percent(shared), trace.arms["semantic"].served_by]]
    )


def _figures(answers: list[Answer]) -> list[str]:
    recalls = [[x.recall(k) for x in answers] for k in (10, 20)]
    return [*map(percent, recalls), *(percent(x > 0 for x in values) for values in recalls)]


def _timed(function: Callable[..., object], *arguments: object, **keywords: object) -> float:
    started = time.perf_counter()
    function(*arguments, **keywords)
    return 1000 * (time.perf_counter() - started)


def _ratio(name: str, pairs: list[tuple[float, float]]) -> list[str]:
    ours, baseline = map(median, zip(*pairs, strict=True))
    return [name, f"{ours:.1f}", f"{baseline:.1f}", f"{ours / baseline:.2f}"]


if __name__ == "__main__":
    main()
