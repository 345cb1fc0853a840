"""Whether a weak model, as the judge of conflicts, retires anything that is still true.

python benchmarks/weak_judge.py http://127.0.0.1:8080/v1 [--pairs 20]

The pairs are the first traps of data/changes_report.json, in which the earlier sentence stays true. Each
sentence is taken as its own fact, so that the model's verdict is the only thing that is tried.
"""

import argparse
import json
from collections.abc import Mapping, Sequence
from typing import Any

from corpora import DATA
from measures import table

from hindsight_core import Completion, Hindsight, LiteLLM
from hindsight_core.extract import prompt


class OnlyJudge:
    def __init__(self, url: str) -> None:
        self.model = LiteLLM("openai/local", api_base=url, api_key="none", timeout=600)
        self.verdicts: list[str] = []

    def complete(self, messages: Sequence[Mapping[str, str]], **options: Any) -> Completion | str:
        if not messages[0]["content"].startswith(prompt.TASK):
            reply = self.model.complete(messages, **options)
            self.verdicts.append(reply.text)
            return reply
        given = json.JSONDecoder().raw_decode(messages[-1]["content"])[0]
        texts = (turn["text"] for turns in given["conversations"] for turn in turns if "turn" in turn)
        facts = [{"quote": text, "text": text, "subject": "user", "kind": "semantic"} for text in texts]
        return json.dumps({"facts": facts})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("url", help="of an OpenAI-compatible server")
    parser.add_argument("--pairs", type=int, default=20)
    arguments = parser.parse_args()
    pairs = json.loads((DATA / "changes_report.json").read_text("utf-8"))["pairs"]
    traps = [pair for pair in pairs if pair["kind"] != "change"][: arguments.pairs]
    llm, retired = OnlyJudge(arguments.url), 0
    with Hindsight(":memory:", llm=llm, reranker=None) as memory:
        for number, pair in enumerate(traps):
            for side, day in (("earlier", "2026-03-01"), ("later", "2026-03-04")):
                memory.retain(f"b{number}", pair[side], role="user", timestamp=day, session_id=side)
                memory.flush()
            found = memory.recall(f"b{number}", pair["earlier"])
            if any(one.status == "superseded" or one.outdated for one in found):
                retired += 1
                print("retired:", pair)
    conflicts = sum("conflicts" in verdict for verdict in llm.verdicts)
    head = ["pairs", "put to the judge", "it saw a conflict", "retired"]
    table(head, [[len(traps), len(llm.verdicts), conflicts, retired]])


if __name__ == "__main__":
    main()
