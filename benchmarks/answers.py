"""Answer accuracy: a reader answers from what recall hands it, and a judge compares that with the reference.

python benchmarks/answers.py locomo LOCOMO_FOLDER --reader MODEL --judge MODEL --log FILE
python benchmarks/answers.py longmemeval longmemeval_s.json --reader MODEL --judge MODEL --log FILE

Every paid reply goes to the log at once, and a rerun does only what the log lacks.
"""

import argparse
import json
import random
import re
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean, median
from typing import Any

import corpora
from measures import percent, table

from hindsight_core import Completion, Hindsight, HindsightError, LiteLLM, Usage
from hindsight_core.providers.local import DEFAULT_EMBEDDER
from hindsight_core.testing import HashEmbedder
from hindsight_core.text.tokens import count_tokens

Row = dict[str, Any]

READER = """\
Answer the question from the memories of earlier conversations. Each shows when it was said, so turn \
words like "yesterday" into dates. Where memories disagree, the later one holds. If asked for advice, fit \
it to what they say about the person. If they don't support an answer, say that you don't know. Be brief."""
JUDGE = """\
You grade a response to a question. {standard} Grade only against the reference, not your own knowledge. \
Reply with JSON: {{"correct": true}} or {{"correct": false}}."""
STANDARDS = {
    "fact": "It is correct if it gives all that the reference gives, in any wording or date format, and "
    "doesn't contradict it. A part of the answer, or a choice of several answers, is not correct.",
    "preference": "The reference describes what this person would want. The response is correct if it uses "
    "what is known of the person in that way; it need not cover every point.",
    "abstention": "The question can't be answered from what was said. The response is correct only if it "
    "says that the information is missing or that the question's premise is wrong.",
}
VERDICT = {
    "type": "object",
    "properties": {"correct": {"type": "boolean"}},
    "required": ["correct"],
    "additionalProperties": False,
}
# Rows made under different values of these don't belong in one figure.
SETTINGS = ("dataset", "reader", "judge", "budget", "context_tokens", "answer_tokens", "embedder")


@dataclass(frozen=True)
class Question:
    id: str
    kind: str
    text: str
    reference: str
    asked_at: datetime
    standard: str = "fact"


@dataclass(frozen=True)
class History:
    items: list[dict[str, Any]]
    questions: list[Question]


class Log:
    """JSON Lines: the settings, then rows, of which a question's last one counts."""

    def __init__(self, path: Path, settings: Row) -> None:
        self.path = path
        self.rows: dict[str, Row] = {}
        held = path.read_bytes() if path.exists() else b""
        if not held:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._append({"settings": settings})
            return
        first, *lines = held.split(b"\n")
        if not lines or first != json.dumps({"settings": settings}).encode():
            raise ValueError(f"{path} is not a log of these settings. Name another with --log.")
        # What follows the last newline was cut short by a kill.
        with path.open("r+b") as file:
            file.truncate(len(held) - len(lines.pop()))
        self.rows = {row["id"]: row for row in map(json.loads, lines)}

    def add(self, row: Row) -> None:
        self._append(row)
        self.rows[row["id"]] = row

    def is_judged(self, question: Question) -> bool:
        return self.rows.get(question.id, {}).get("correct") is not None

    def _append(self, row: Row) -> None:
        with self.path.open("ab") as file:
            file.write(json.dumps(row).encode() + b"\n")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        histories = list(_histories(arguments))
        reader = LiteLLM(arguments.reader, **arguments.reader_options)
        judge = LiteLLM(arguments.judge, **arguments.judge_options)
        log = Log(arguments.log, {name: getattr(arguments, name) for name in SETTINGS})
    except (OSError, ValueError, KeyError, TypeError, HindsightError) as error:
        print(f"Can't start: {type(error).__name__}: {error}", file=sys.stderr)
        return 2
    questions = [x for history in histories for x in history.questions]
    if arguments.sample is not None:
        # A prefix of one shuffle, so that a larger sample goes on from a smaller one.
        random.Random(arguments.seed).shuffle(questions)
        del questions[arguments.sample :]
    try:
        run(histories, set(questions), reader, judge, log, arguments)
    except HindsightError as error:
        print(f"Stopped: {error}", file=sys.stderr)
    report([log.rows[x.id] for x in questions if log.is_judged(x)])
    if left := sum(not log.is_judged(x) for x in questions):
        print(f"\n{left} of {len(questions)} questions have no verdict. Run the same command to go on.")
    return int(left > 0)


def run(
    histories: list[History],
    chosen: set[Question],
    reader: LiteLLM,
    judge: LiteLLM,
    log: Log,
    arguments: argparse.Namespace,
) -> None:
    embedder = HashEmbedder() if arguments.embedder == "hash" else arguments.embedder
    with tempfile.TemporaryDirectory() as folder, Hindsight(folder, embedder=embedder, llm=False) as memory:
        for number, history in enumerate(histories):
            bank = f"history-{number}"
            waiting = [x for x in history.questions if x in chosen and not log.is_judged(x)]
            if any(x.id not in log.rows for x in waiting):
                memory.retain_batch(bank, history.items)
                memory.flush()
            for question in waiting:
                if question.id not in log.rows:
                    log.add(answered(memory, bank, question, reader, arguments))
                log.add(judged(log.rows[question.id], question, judge))
            memory.banks.delete(bank)


def answered(
    memory: Hindsight, bank: str, question: Question, reader: LiteLLM, arguments: argparse.Namespace
) -> Row:
    started = time.perf_counter()
    context = memory.recall(
        bank,
        question.text,
        budget=arguments.budget,
        max_tokens=arguments.context_tokens,
        types=["world", "experience"],
        query_timestamp=question.asked_at,
    ).to_prompt_string()
    recalled = time.perf_counter()
    prompt = f"{context}\n\nToday is {question.asked_at:%A, %d %B %Y}.\nQuestion: {question.text}"
    reply = _ask(reader, READER, prompt, None, arguments.answer_tokens)
    return {
        "id": question.id,
        "kind": question.kind,
        "response": reply.text,
        "cut_off": reply.cut_off,
        "context_tokens": count_tokens(context),
        "recall_ms": 1000 * (recalled - started),
        "reader_ms": 1000 * (time.perf_counter() - recalled),
        "reader": (reply.usage or Usage()).model_dump(),
    }


def judged(row: Row, question: Question, judge: LiteLLM) -> Row:
    """`correct` is None if the judge gave no verdict, so that a rerun asks again."""
    case = f"Question: {question.text}\nReference: {question.reference}\nResponse: {row['response']}"
    reply = _ask(judge, JUDGE.format(standard=STANDARDS[question.standard]), case, VERDICT, 64)
    verdicts = set(re.findall(r'"correct"\s*:\s*(true|false)', reply.text.lower()))
    spent = Usage(**row.get("judge", {})) + (reply.usage or Usage())
    return row | {
        "correct": verdicts == {"true"} if len(verdicts) == 1 else None,
        "judge": spent.model_dump(),
    }


def report(rows: list[Row]) -> None:
    if not rows:
        return
    kinds = {"all": rows} | {
        k: [x for x in rows if x["kind"] == k] for k in sorted({x["kind"] for x in rows})
    }
    table(
        ["questions", "count", "accuracy", "mean context tokens", "median recall ms", "median reader ms"],
        (
            [
                kind,
                len(some),
                percent(x["correct"] for x in some),
                round(mean(x["context_tokens"] for x in some)),
                *(round(median(x[step] for x in some)) for step in ("recall_ms", "reader_ms")),
            ]
            for kind, some in kinds.items()
        ),
    )
    spent = {role: sum((Usage(**x[role]) for x in rows), Usage()) for role in ("reader", "judge")}
    table(
        ["model", "input tokens", "output tokens", "US dollars"],
        (
            [role, x.input_tokens, x.output_tokens, "unknown" if x.cost is None else f"{x.cost:.4f}"]
            for role, x in spent.items()
        ),
    )
    if cut := sum(x["cut_off"] for x in rows):
        print(f"\n{cut} of the answers were cut off at --answer-tokens.")


def locomo(folder: Path, split: str) -> Iterator[History]:
    """Categories 1 to 4, whether or not a question's evidence is labelled."""
    for corpus in corpora.locomo(folder, split):
        labelled = json.loads((folder / f"{corpus.name}.json").read_text("utf-8"))["qa"]
        questions = [
            Question(f"{corpus.name}-{n}", kind, x["question"], str(x["answer"]), corpus.asked_at)
            for n, x in enumerate(labelled)
            if (kind := corpora.CATEGORIES.get(x["category"]))
        ]
        yield History(corpus.items, questions)


def longmemeval(file: Path) -> Iterator[History]:
    """Each question has a history of its own. Sessions are renamed, as their ids can mark the evidence."""
    for x in json.loads(file.read_text("utf-8")):
        sessions = zip(map(_date, x["haystack_dates"]), x["haystack_sessions"], strict=True)
        items = [
            {"content": turn["content"], "role": turn["role"], "timestamp": said, "session_id": f"s{n}"}
            for n, (said, turns) in enumerate(sorted(sessions, key=lambda session: session[0]))
            for turn in turns
            if turn["content"].strip()
        ]
        kind = x["question_type"]
        standard = "preference" if kind == "single-session-preference" else "fact"
        if x["question_id"].endswith("_abs"):
            kind = standard = "abstention"
        asked_at = _date(x["question_date"])
        yield History(
            items, [Question(x["question_id"], kind, x["question"], str(x["answer"]), asked_at, standard)]
        )


def _histories(arguments: argparse.Namespace) -> Iterator[History]:
    if arguments.dataset == "longmemeval":
        yield from longmemeval(arguments.path)
        return
    for split in arguments.splits:
        yield from locomo(arguments.path, split)


def _date(text: str) -> datetime:
    """Of the form 2023/05/20 (Sat) 02:21."""
    return datetime.strptime(re.sub(r" \(\w+\)", "", text), "%Y/%m/%d %H:%M").replace(tzinfo=UTC)


def _ask(llm: LiteLLM, system: str, user: str, schema: Row | None, max_tokens: int) -> Completion:
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    return llm.complete(messages, schema=schema, max_tokens=max_tokens)


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("dataset", choices=("locomo", "longmemeval"))
    add("path", type=Path)
    add("--log", type=Path, required=True)
    for role in ("reader", "judge"):
        add(f"--{role}", required=True, help="a litellm model")
        add(f"--{role}-options", type=json.loads, default={}, help="LiteLLM's keyword arguments, as JSON")
    add("--splits", nargs="+", choices=corpora.HALVES, default=["report"], help="LoCoMo's halves")
    add("--sample", type=_positive, help="how many questions (default: all)")
    add("--seed", type=int, default=0)
    add("--budget", choices=("low", "mid", "high"), default="mid")
    add("--context-tokens", type=_positive, default=4096)
    add("--answer-tokens", type=_positive, default=256)
    add("--embedder", default=DEFAULT_EMBEDDER, help='a hub name, or "hash"')
    return parser


if __name__ == "__main__":
    sys.exit(main())
