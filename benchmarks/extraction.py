"""What extraction costs on LoCoMo, and what facts could add to recall. No real LLM is called.

python benchmarks/extraction.py LOCOMO_FOLDER [--conversations 1] [--only replay latency]

The replay is a simulation: LoCoMo's model-written observations stand in for the extractor's replies, each
quoting the whole of its first evidence turn, and the judge finds every pair compatible.
"""

import json
import os
import re
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import corpora
from corpora import Corpus
from measures import Answer, ask, options, percent, table

from hindsight_core import Hindsight
from hindsight_core.extract import prompt
from hindsight_core.testing import HashEmbedder
from hindsight_core.text.tokens import count_prompt_tokens

PARTS = ("replay", "latency")
_LLM_SECONDS = 2.0


class Replay:
    """An LLM that answers with one conversation's observations, and records each prompt's size."""

    def __init__(self, folder: Path, corpus: Corpus, seconds: float = 0.0) -> None:
        self.extractions: list[int] = []
        self.judgements: list[int] = []
        self._seconds = seconds
        self._lock = threading.Lock()
        self._waiting: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
        turns = {item["document_id"]: (item["speaker"], item["content"]) for item in corpus.items}
        data = json.loads((folder / f"{corpus.name}.json").read_text("utf-8"))
        for session in (value for key, value in data.items() if key.endswith("_observation")):
            for subject, observations in session.items():
                for text, source in observations:
                    if found := [x for x in re.findall(r"D\d+:\d+", str(source)) if x in turns]:
                        self._waiting[turns[found[0]]].append((subject, text))

    def complete(self, messages: Sequence[Mapping[str, str]], **_: Any) -> str:
        time.sleep(self._seconds)
        if not messages[0]["content"].startswith(prompt.TASK):
            self.judgements.append(count_prompt_tokens(messages))
            return json.dumps({"verdicts": []})
        self.extractions.append(count_prompt_tokens(messages))
        turns = [
            x for chat in json.loads(messages[1]["content"])["conversations"] for x in chat if "turn" in x
        ]
        facts = [
            {
                "quote": turn["text"],
                "text": text,
                "subject": subject,
                "kind": "semantic",
            }
            for turn in turns
            for subject, text in self._take(turn["speaker"], turn["text"])
        ]
        return json.dumps({"facts": facts})

    def _take(self, speaker: str, passage: str) -> list[tuple[str, str]]:
        """A turn of several passages gives its observations with the first."""
        with self._lock:
            fitting = (
                key for key in self._waiting if key[0] == speaker and key[1].strip().startswith(passage)
            )
            key = min(fitting, key=lambda key: len(key[1]), default=None)
            if key is None or (len(passage) < 200 and key[1].strip() != passage):
                return []
            return self._waiting.pop(key)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--conversations", type=int, help="only the first few")
    parser.add_argument("--turns", type=int, default=200, help="how many to time")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    banks = corpora.locomo(arguments.folder, arguments.split)[: arguments.conversations]
    embedder = HashEmbedder() if arguments.embedder == "hash" else arguments.embedder
    if "replay" in arguments.only:
        replay(arguments.folder, banks, embedder, arguments.budgets)
    if "latency" in arguments.only:
        latency(arguments.folder, replace(banks[0], items=banks[0].items[: arguments.turns]), embedder)


def replay(folder: Path, banks: list[Corpus], embedder: Any, budgets: list[str]) -> None:
    answers: dict[tuple[str, bool], list[Answer]] = defaultdict(list)
    llms = [Replay(folder, bank) for bank in banks]
    counts: Counter[str] = Counter()
    for bank, llm in zip(banks, llms, strict=True):
        for chosen in (None, llm):
            with (
                tempfile.TemporaryDirectory() as path,
                Hindsight(path, llm=chosen, embedder=embedder) as memory,
            ):
                # A sitting at a time, so that prompts meet the beliefs that a live bank would hold by then.
                for session in dict.fromkeys(item["session_id"] for item in bank.items):
                    memory.retain_batch(bank.bank_id, [x for x in bank.items if x["session_id"] == session])
                    memory.flush()
                for operation in memory.operations.list(bank.bank_id):
                    counts.update(operation.counts if chosen else {})
                for budget in budgets:
                    answers[budget, chosen is not None] += ask(
                        memory, bank, bank.questions, limit=10, budget=budget
                    )
    turns = sum(len(bank.items) for bank in banks)
    sizes = {"extraction": [x.extractions for x in llms], "judge": [x.judgements for x in llms]}
    table(
        ["calls", "per 100 turns", "median prompt tokens, by quarter of the conversation", "largest"],
        (
            [
                kind,
                f"{100 * sum(map(len, runs)) / turns:.1f}",
                _by_quarter(runs),
                max(max(x, default=0) for x in runs),
            ]
            for kind, runs in sizes.items()
        ),
    )
    table(["of the replayed observations", "count"], sorted(counts.items()))
    table(
        ["budget", "questions", "recall@10, no LLM", "recall@10, replayed facts"],
        (
            [
                budget,
                len(answers[budget, False]),
                *(percent(x.recall(10) for x in answers[budget, y]) for y in (False, True)),
            ]
            for budget in budgets
        ),
    )


def latency(folder: Path, bank: Corpus, embedder: Any) -> None:
    """The two stores take turns, so that both meet the same load from outside.

    They share a process, so the background work of one also weighs on the other. The run alone shows that.
    """
    llm = Replay(folder, bank, _LLM_SECONDS)
    with tempfile.TemporaryDirectory() as path:
        with Hindsight(Path(path, "alone"), embedder=embedder) as memory:
            [alone] = _interleaved([memory], bank)
        with (
            Hindsight(Path(path, "plain"), embedder=embedder) as plain,
            Hindsight(Path(path, "slow"), embedder=embedder, llm=llm) as slow,
        ):
            beside, with_llm = _interleaved([plain, slow], bank)
    rows = {"no LLM, alone": alone, "no LLM, taking turns": beside, "2 s LLM, taking turns": with_llm}
    table(["store", "median retain, ms", "median recall, ms"], ([name, *x] for name, x in rows.items()))
    print(f"\nThe LLM answered {len(llm.extractions) + len(llm.judgements)} calls meanwhile.")
    print(f"Load average over the last minute: {os.getloadavg()[0]:.1f}")


def _interleaved(stores: list[Hindsight], bank: Corpus) -> list[tuple[str, str]]:
    retains: list[list[float]] = [[] for _ in stores]
    recalls: list[list[float]] = [[] for _ in stores]
    for number, item in enumerate(bank.items):
        question = bank.questions[number // 4 % len(bank.questions)].text
        for at in sorted(range(len(stores)), reverse=number // 4 % 2 == 1):
            retains[at].append(_timed(stores[at].retain, "bank", **item))
            if number % 4 == 0:
                recalls[at].append(_timed(stores[at].recall, "bank", question, limit=10, budget="low"))
    return [(f"{median(a):.1f}", f"{median(b):.1f}") for a, b in zip(retains, recalls, strict=True)]


def _timed(call: Callable[..., object], *arguments: Any, **named: Any) -> float:
    start = time.perf_counter()
    call(*arguments, **named)
    return 1000 * (time.perf_counter() - start)


def _by_quarter(runs: list[list[int]]) -> str:
    quarters = (
        [size for run in runs for at, size in enumerate(run) if 4 * at // len(run) == n] for n in range(4)
    )
    return ", ".join(f"{median(sizes):.0f}" if sizes else "-" for sizes in quarters)


if __name__ == "__main__":
    main()
