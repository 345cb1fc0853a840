"""What reaches the prompt in eight languages, with the default and the multilingual embedder.

python benchmarks/languages.py [FILE] [--embedders multilingual] [--misses]

The file gives, for each language, `turns` (what a user said), `questions` (each a `message`, and as
`evidence` the place of the turn that answers it) and `off_topic` messages. The block is `Binding`'s default.
"""

import argparse
import json
import re
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from corpora import DATA
from measures import percent, table

from hindsight_core import Binding, Hindsight
from hindsight_core.models.block import OPENING, one_line
from hindsight_core.text.chunks import split_sentences

_PROFILE = re.compile(r"(?s)<hindsight_(profile|requests)>.*?</hindsight_\1>")
_TURNS_A_DAY = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path, nargs="?", default=DATA / "languages_report.json")
    parser.add_argument("--embedders", nargs="+", default=["default", "multilingual"])
    parser.add_argument("--misses", action="store_true", help="print the messages that went wrong")
    arguments = parser.parse_args()
    sets = json.loads(arguments.file.read_text("utf-8"))
    for name in arguments.embedders:
        chosen = {} if name == "default" else {"embedder": name}
        with tempfile.TemporaryDirectory() as folder, Hindsight(folder, llm=False, **chosen) as memory:
            rows = [row(memory, language, one, arguments.misses) for language, one in sets.items()]
        figures = [
            "evidence in the block",
            "its whole turn",
            "by the profile alone",
            "off-topic gets nothing",
        ]
        table([name, "questions", "off-topic", *figures], rows)


def row(memory: Hindsight, language: str, given: dict, print_misses: bool) -> list[object]:
    turns, questions, off_topic = given["turns"], given["questions"], given["off_topic"]
    now = datetime.now(UTC)
    for place, turn in enumerate(turns):
        day = place // _TURNS_A_DAY
        when = now + timedelta(days=day - len(turns) // _TURNS_A_DAY - 2, minutes=place)
        memory.retain(language, [{"role": "user", "content": turn}], session_id=str(day), timestamp=when)
    memory.flush()
    binding = Binding(memory, on_error="raise")
    blocks = [(binding.context(language, one["message"]), turns[one["evidence"]]) for one in questions]
    shown = [share_shown(turn, block) for block, turn in blocks]
    in_profile = [share_shown(turn, _PROFILE.sub("", block)) == 0 for block, turn in blocks]
    quiet = [OPENING not in binding.context(language, message) for message in off_topic]
    if print_misses:
        print(language, [one["message"] for one, share in zip(questions, shown, strict=True) if share < 0.5])
        print(language, [message for message, is_quiet in zip(off_topic, quiet, strict=True) if not is_quiet])
    return [
        language,
        len(questions),
        len(off_topic),
        percent(share >= 0.5 for share in shown),
        percent(share == 1 for share in shown),
        percent(share >= 0.5 and alone for share, alone in zip(shown, in_profile, strict=True)),
        percent(quiet),
    ]


def share_shown(turn: str, block: str) -> float:
    """A block may show some sentences of a turn. It counts as evidence from half of the turn's length."""
    sentences = [one_line(turn[start:end]) for start, end in split_sentences(turn)]
    return sum(len(sentence) for sentence in sentences if sentence in block) / sum(map(len, sentences))


if __name__ == "__main__":
    main()
