"""How well secrets are redacted, and requests to forget are followed, with no LLM.

python benchmarks/forgetting.py FILE [--misses]
python benchmarks/forgetting.py --cost

FILE is JSON of one of two forms. A secret is stored reversed, so that no scanner takes the file for a leak.

{"secrets": [{"text": "my password is {}", "secret": "2retnuh"}], "harmless": ["my password is weak"]}
{"cases": [{"before": ["I owe 900"], "message": "forget my debts", "gone": ["I owe 900"], "asks": true}]}
"""

import argparse
import json
import re
import time
from collections import Counter
from pathlib import Path

from remembering import remembering_embedder

from hindsight_core import Binding, Hindsight
from hindsight_core.text.redaction import Redactor

# A secret counts as redacted only if no run of so many of its characters is left.
RUN = 6
REPEATED = {
    "prose": "We met on 4 May and talked about the key to a good password policy, order 4410 and the API. ",
    "secrets": "DB_PASS=Tr0ub4dor&3 and api_key: 'Zx81Qm4TbV7kLp2Qm4Tb'\n",
    "labels": "password token secret key pin login ",
    "commands": "curl mysql -p ",
    "digits": "4111 1111 ",
    "unclosed keys": "-----BEGIN PRIVATE KEY----- ",
    "one word": "a",
}


def is_left(secret: str, around: str, redacted: str) -> bool:
    rest = re.sub(r"\[REDACTED:\w+\]", "\0", redacted)
    runs = {secret[at : at + RUN] for at in range(max(1, len(secret) - RUN + 1))}
    return any(rest.count(run) > around.count(run) for run in runs)


def secrets(data: dict, misses: list) -> dict[str, int]:
    counts = Counter(secrets=len(data["secrets"]), redacted=0, harmless=len(data["harmless"]), changed=0)
    for case in data["secrets"]:
        secret = case["secret"][::-1]
        redacted = Redactor().text(case["text"].replace("{}", secret))
        if is_left(secret, case["text"], redacted):
            misses.append({"left": redacted})
        else:
            counts["redacted"] += 1
    for text in data["harmless"]:
        if (redacted := Redactor().text(text)) != text:
            counts["changed"] += 1
            misses.append({"harmless": text, "became": redacted})
    return counts


def hidden_after(memory: Hindsight, bank: str, case: dict) -> tuple[set[int], bool]:
    """The places of the earlier messages that are hidden after the last one, and whether that is too."""
    binding, ids, known = Binding(memory, on_error="raise"), [], set()
    for text in (*case["before"], case["message"]):
        binding.remember(bank, [{"role": "user", "content": text}], session_id="chat")
        ids.append({one.id for one in memory.memories.list(bank, types=["world"])} - known)
        known |= ids[-1]
    archived = {one.id for one in memory.memories.list(bank, status="archived")}
    return {at for at, its in enumerate(ids[:-1]) if its & archived}, bool(ids[-1] & archived)


def requests(data: dict, misses: list) -> dict[str, int]:
    """A request is followed if it and exactly the right messages are hidden."""
    names = ("requests", "followed", "unnoticed", "took_too_little", "took_too_much", "near_misses", "harmed")
    counts = dict.fromkeys(names, 0)
    with Hindsight(":memory:", llm=False, embedder=remembering_embedder()) as memory:
        for number, case in enumerate(data["cases"]):
            meant = {one if isinstance(one, int) else case["before"].index(one) for one in case["gone"]}
            hidden, is_noticed = hidden_after(memory, f"case-{number}", case)
            if not case["asks"]:
                outcome = "harmed" if hidden or is_noticed else None
            elif not is_noticed:
                outcome = "unnoticed"
            else:
                wrong = "took_too_much" if hidden - meant else "took_too_little"
                outcome = "followed" if hidden == meant else wrong
            counts["requests" if case["asks"] else "near_misses"] += 1
            if outcome:
                counts[outcome] += 1
            if outcome not in (None, "followed"):
                misses.append(
                    {outcome: case["message"], "off": [case["before"][at] for at in hidden ^ meant]}
                )
    return counts


def cost() -> dict[str, list[float]]:
    """Seconds of CPU for 20 KB and for 200 KB of each text."""

    def seconds(text: str) -> float:
        started = time.process_time()
        Redactor(personal_data=True).text(text)
        return round(time.process_time() - started, 3)

    seconds("".join(REPEATED.values()))
    return {
        name: [seconds(unit * (size // len(unit))) for size in (20_000, 200_000)]
        for name, unit in REPEATED.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("file", nargs="?", type=Path)
    what.add_argument("--cost", action="store_true", help="time redaction at two sizes")
    parser.add_argument("--misses", action="store_true", help="list each miss; never on a blind set")
    options, misses = parser.parse_args(), []
    if options.cost:
        figures = cost()
    else:
        data = json.loads(options.file.read_text(encoding="utf-8"))
        figures = (requests if "cases" in data else secrets)(data, misses)
    for line in (*(misses if options.misses else ()), figures):
        print(json.dumps(line, ensure_ascii=False))


if __name__ == "__main__":
    main()
