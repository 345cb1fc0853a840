"""The LLM path on Memora, with replies that are written to files. No provider's API is called.

python benchmarks/recorded.py MEMORA_FOLDER FOLDER PERSON...

Each prompt is written to FOLDER as NAME.prompt, and the run waits for NAME.reply. Replies that are there
already are replayed. FOLDER/facts.json then has every fact that was proposed, for a judge.
"""

import argparse
import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import corpora
from measures import percent, table
from remembering import remembering_embedder
from truth import items_of, judged, sessions_of

from hindsight_core import Hindsight


class Recorded:
    def __init__(self, folder: Path) -> None:
        self.folder, self.proposed = folder, []

    def complete(self, messages: Sequence[Mapping[str, str]], *, schema: Any, max_tokens: int) -> str:
        prompt = "\n\n".join(f"[{message['role']}]\n{message['content']}" for message in messages)
        prompt += f"\n\n[the reply's JSON schema]\n{json.dumps(schema)}\n"
        file = self.folder / f"{hashlib.sha256(prompt.encode()).hexdigest()[:8]}.prompt"
        file.write_text(prompt, "utf-8")
        while not file.with_suffix(".reply").exists():
            time.sleep(0.5)
        reply = file.with_suffix(".reply").read_text("utf-8")
        self.proposed += json.loads(reply).get("facts", [])
        return reply


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("memora", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("people", nargs="+")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    options = {"clock": corpora.CLOCK, "embedder": remembering_embedder(), "reranker": corpora.RERANKER}
    llm, found, kept, turns = Recorded(arguments.folder), defaultdict(list), set(), 0
    with Hindsight(":memory:", llm=llm, **options) as memory:
        sessions = {person: sessions_of(arguments.memora / person) for person in arguments.people}
        for person, own in sessions.items():
            items = items_of({number: telling_part(session) for number, session in own.items()})
            memory.retain_batch(person, items)
            turns += len(items)
        memory.flush()
        for person, own in sessions.items():
            kept |= {one.text for one in memory.memories.list(person)}
            for name, holds, _ in judged(memory, person, own, arguments.memora):
                found[name].append(holds)
    facts = [fact | {"kept": fact["text"] in kept} for fact in llm.proposed]
    (arguments.folder / "facts.json").write_text(json.dumps(facts, indent=1), "utf-8")
    print(f"{turns} turns, {len(facts)} facts proposed, {sum(fact['kept'] for fact in facts)} kept")
    table(["Memora", "turns", "share"], ([name, len(held), percent(held)] for name, held in found.items()))


def telling_part(session: dict[str, Any]) -> dict[str, Any]:
    """Only the turns that tell something, so that a week's prompts stay few."""
    return session | {"conversation": [turn for turn in session["conversation"] if turn["share_memory"]]}


if __name__ == "__main__":
    main()
