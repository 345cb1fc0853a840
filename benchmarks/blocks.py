"""What reaches the prompt of a user and an assistant, at the defaults of `Binding` and with no LLM.

python benchmarks/blocks.py longmemeval FOLDER [--split fit] [--max-tokens 4096] [--write FOLDER]
python benchmarks/blocks.py preferences [--split fit]
python benchmarks/blocks.py history [--split fit]

Banks and model outputs are cached, so a run that was stopped goes on where it was.
"""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import corpora
from corpora import Corpus
from measures import options, percent, table
from remembering import remembering_embedder

from hindsight_core import Binding, Hindsight
from hindsight_core.text.chunks import split_sentences
from hindsight_core.text.terms import terms
from hindsight_core.text.tokens import count_tokens

_LINE = re.compile(r"(?m)^- \[[^]]*\] (?:\w+: )?(.*)$")
_IDLE = ("smalltalk", "question", "echo")


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("set", choices=("longmemeval", "preferences", "history"))
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--max-tokens", type=int, default=1024)
    parser.add_argument("--write", type=Path, help="a folder for each block, to be read or given to a model")
    parser.add_argument("--misses", action="store_true", help="print what was not shown")
    arguments = parser.parse_args()
    {"longmemeval": longmemeval, "preferences": preferences, "history": history}[arguments.set](arguments)


def block_for(
    memory: Hindsight, corpus: Corpus, question: str, arguments: argparse.Namespace, **scope
) -> str:
    corpora.CLOCK.now = corpus.asked_at
    binding = Binding(memory, max_tokens=arguments.max_tokens, on_error="raise", **scope)
    return binding.context(corpus.bank_id, question)


def write(arguments: argparse.Namespace, name: str, block: str, question: str) -> None:
    if arguments.write:
        arguments.write.mkdir(parents=True, exist_ok=True)
        (arguments.write / f"{name}.txt").write_text(f"{block}\n\n{question}\n", "utf-8")


def longmemeval(arguments: argparse.Namespace) -> None:
    histories = corpora.longmemeval(arguments.folder, arguments.split)
    found = defaultdict(list)
    with corpora.open_store(arguments.cache, arguments.embedder, histories) as memory:
        for number, corpus in enumerate(histories):
            (asked,) = corpus.questions
            block = block_for(memory, corpus, asked.text, arguments)
            write(arguments, f"{number:03}", block, asked.text)
            if not asked.evidence:
                continue
            turns = [item["content"] for item in corpus.items if item["document_id"] in asked.evidence]
            shown = [_sentences_shown(turn, f"{asked.text} {asked.answer}", block) for turn in turns]
            results = memory.recall(corpus.bank_id, asked.text, limit=100, max_tokens=10**6)
            first_five = list(dict.fromkeys(result.session_id for result in results if result.session_id))[:5]
            figures = [sum(any(one) for one in shown) / len(shown), sum(one[0] for one in shown) / len(shown)]
            figures += [all(map(any, shown)), corpus.conversations <= set(first_five)]
            for kind in (asked.kind, "all"):
                found[kind].append(figures)
            for turn in (
                turn for turn, one in zip(turns, shown, strict=True) if arguments.misses and not one[0]
            ):
                print(f"{number:03} {asked.text} => {asked.answer[:60]}\n    {turn[:450]!r}")
    head = [
        "questions",
        "evidence in the prompt",
        "its closest sentence",
        "all of it",
        "all conversations in 5",
    ]
    rows = ([kind, len(rows), *map(percent, zip(*rows, strict=True))] for kind, rows in sorted(found.items()))
    table(["LongMemEval", *head], rows)


def _sentences_shown(turn: str, sought: str, block: str) -> list[bool]:
    """For each sentence of five words or more, those with the most of the sought words first."""
    sentences = [turn[start:end] for start, end in split_sentences(turn)]
    telling = [sentence for sentence in sentences if len(sentence.split()) >= 5] or sentences
    telling.sort(key=lambda sentence: -len(set(terms(sentence)) & set(terms(sought))))
    return [sentence in block for sentence in telling]


def preferences(arguments: argparse.Namespace) -> None:
    """Each preference is tried alone among the other turns, and with all the other preferences as rivals."""
    corpus, found = corpora.preferences(arguments.split), defaultdict(list)
    own = {document for asked in corpus.questions for document in asked.evidence}
    own |= {document.replace("user", "assistant") for document in own}
    items = [
        item | {"tags": [re.sub(r"\D", "", item["document_id"])] if item["document_id"] in own else []}
        for item in corpus.items
    ]
    corpus = replace(corpus, items=items)
    with corpora.open_store(arguments.cache, arguments.embedder, [corpus]) as memory:
        for number, asked in enumerate(corpus.questions):
            alone = block_for(memory, corpus, asked.text, arguments, tags=[str(number)])
            together = block_for(memory, corpus, asked.text, arguments)
            write(arguments, f"{number:03}", together, asked.text)
            for kind in (asked.kind, "all"):
                found[kind].append((asked.answer in alone, asked.answer in together))
            if arguments.misses and asked.answer not in together:
                print(f"{number:03} {asked.text} => {asked.answer}")
    head = ["in the prompt", "preferences", f"alone among {len(items) - len(own)} turns", "all in one bank"]
    rows = ([kind, len(rows), *map(percent, zip(*rows, strict=True))] for kind, rows in sorted(found.items()))
    table(head, rows)


def history(arguments: argparse.Namespace) -> None:
    found, tokens = defaultdict(list), []
    for file in corpora.history_files(arguments.split):
        for turn, block, judged in _lived(file, arguments):
            write(arguments, f"{file.stem}-{turn['id']}", block, turn["text"])
            tokens.append(count_tokens(block))
            for name, checks in judged.items():
                found[name] += checks.values()
                for what in (what for what, holds in checks.items() if arguments.misses and not holds):
                    print(f"{file.stem}-{turn['id']} {name}: {turn['text'][:90]!r} => {what[:120]}")
    rows = ([name, len(held), percent(held)] for name, held in found.items())
    table(["three months", "cases", "share"], rows)
    print(f"\nA block has {sum(tokens) / len(tokens):.0f} tokens on average.")


def _lived(file: Path, arguments: argparse.Namespace) -> Iterator[tuple[dict, str, dict]]:
    """Each turn is put to the bank as it was then, and retained afterwards."""
    earlier, standing = [], {}
    embedder = remembering_embedder(arguments.embedder, arguments.cache)
    with Hindsight(":memory:", clock=corpora.CLOCK, embedder=embedder, reranker=corpora.RERANKER) as memory:
        binding = Binding(memory, max_tokens=arguments.max_tokens, on_error="raise")
        for number, session in enumerate(json.loads(file.read_text("utf-8"))["sessions"]):
            corpora.CLOCK.now, chat = datetime.fromisoformat(session["time"]), []
            for turn in session["turns"]:
                if turn["role"] == "user":
                    block = binding.context("user", turn["text"], history=chat, session_id=f"s{number}")
                    yield turn, block, _judged(block, turn, earlier, standing)
                    standing |= {turn["id"]: turn["telling"]} if turn["kind"] == "standing" else {}
                    standing.pop(turn.get("withdraws"), None)
                chat.append({"role": turn["role"], "content": turn["text"]})
                binding.remember("user", chat[-1:], session_id=f"s{number}")
                earlier.append(turn)
            memory.flush()


def _judged(
    block: str, turn: dict, earlier: list[dict], standing: dict[str, str]
) -> dict[str, dict[str, bool]]:
    def kind_of(line: str) -> str:
        start = re.split(r" … | ↵ | \((?:refers|outdated|said|answering|pasted|how the)", line)[0][:60]
        return next((one["kind"] for one in earlier if start in one["text"]), "belief")

    return {
        "needed lines shown": {need["telling"]: need["telling"] in block for need in turn.get("needs", ())},
        "standing requests shown": {telling: telling in block for telling in standing.values()},
        "lines that are no small talk, question or echo": {
            line: kind_of(line) not in _IDLE for line in _LINE.findall(block)
        },
    }


if __name__ == "__main__":
    main()
