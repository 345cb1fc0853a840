"""`hindsight-memory eval`"""

import io
from fractions import Fraction
from itertools import product
from pathlib import Path
from statistics import mean, median
from typing import Annotated, Any

import typer

from hindsight_core.chat.evaluation import Case, Verdict
from hindsight_core.cli.invocation import BankArgument, Invocation, JsonOption, PathOption
from hindsight_core.cli.output import note, print_json, say
from hindsight_core.errors import InvalidInputError
from hindsight_core.ingest.decoding import BinaryError, encoding_of
from hindsight_core.ingest.json_stream import values_in
from hindsight_core.models.requests import ChatOptions

_FORM = 'write lines like {"query": "...", "expected": ["..."]}'


def evaluate(
    context: typer.Context,
    bank: BankArgument,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help='JSON lines: {"query": ..., "expected": [text, ...]}')
    ],
    budget: Annotated[list[str] | None, typer.Option(help="low, mid or high. Repeat to compare.")] = None,
    max_tokens: Annotated[list[int] | None, typer.Option(help="The block's size. Repeat to compare.")] = None,
    min_recall: Annotated[
        float, typer.Option(min=0, max=1, help="Exit with 1 if the first row is below this.")
    ] = 0,
    path: PathOption = None,
    as_json: JsonOption = False,
) -> None:
    """Put your own questions to a bank, and see what reaches the prompt. Nothing in the bank changes."""
    invocation, cases = Invocation.of(context, path, as_json).on_the_store("eval"), _cases(file)
    settings = product(budget or ["mid"], max_tokens or [1024])
    compared = [
        ChatOptions.of({"budget": effort, "max_tokens": size, "tags_match": "all_strict"})
        for effort, size in settings
    ]
    with invocation.open(llm=False) as memory:
        invocation.require_bank(memory, bank)
        memory._upkeep.finish_reading(bank)
        # Once beforehand, so that loading the models isn't timed.
        memory._chat.evaluate(bank, cases[0], compared[-1])
        runs = [
            _run(options, cases, [memory._chat.evaluate(bank, case, options) for case in cases])
            for options in compared
        ]
    if invocation.as_json:
        print_json({"bank_id": bank, **runs[0], "runs": [run | {"questions": len(cases)} for run in runs]})
    else:
        _show(runs)
    if runs[0]["recall"] < min_recall:
        note(f"Recall is {runs[0]['recall']:.3f}, below {min_recall}.")
        raise typer.Exit(1)


def _cases(file: Path) -> list[Case]:
    def refuse(line: int, problem: object) -> None:
        raise InvalidInputError(f"{file}, line {line}: {problem}; {_FORM}")

    try:
        # Read once, since it may be a pipe.
        content = file.read_bytes()
        text = content.decode(encoding_of(lambda: io.BytesIO(content)), "replace").lstrip("\ufeff")
    except OSError as error:
        raise InvalidInputError(f"{file} can't be read: {error.strerror}") from None
    except BinaryError:
        raise InvalidInputError(f"{file} is not text; {_FORM}") from None
    cases = []
    for value in values_in([text], refuse):
        if not isinstance(value.parsed, dict):
            refuse(value.line, "this is not a JSON object")
        given = {key.strip().lower(): field for key, field in value.parsed.items()}
        cases.append(Case.of(given, f"{file}, line {value.line}: "))
    if not cases:
        refuse(1, "there is no question")
    return cases


def _run(options: ChatOptions, cases: list[Case], verdicts: list[Verdict]) -> dict[str, Any]:
    # Exact, so that a result which equals the threshold never falls a rounding error short of it.
    shares = [Fraction(len(one.found), len(one.found) + len(one.missed)) for one in verdicts]
    return {
        "budget": options.budget,
        "max_tokens": options.max_tokens,
        "recall": float(mean(shares)),
        "tokens": round(mean(one.tokens for one in verdicts)),
        "milliseconds": round(median(one.milliseconds for one in verdicts), 1),
        "questions": [
            {"query": case.query, **one._asdict()} for case, one in zip(cases, verdicts, strict=True)
        ],
    }


def _show(runs: list[dict[str, Any]]) -> None:
    for asked in runs[0]["questions"]:
        share = f"{len(asked['found'])}/{len(asked['found']) + len(asked['missed'])}"
        say((f"{share:>5}  ", "red" if asked["missed"] else "green"), asked["query"])
        for wanted, stage in asked["missed"].items():
            say(f"         {wanted!r}: ", (stage, "yellow"))
    say()
    say(("budget  max tokens  recall  tokens      ms", "bold"))
    for run in runs:
        say("{budget:<6}  {max_tokens:>10}  {recall:>6.3f}  {tokens:>6}  {milliseconds:>6.1f}".format(**run))
