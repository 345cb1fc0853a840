"""Banks of 2 to 40 everyday memories, as a new user has them, dealt from pools of short episodes."""

import json
import random
from datetime import UTC, datetime, timedelta
from typing import Any

from corpora import DATA, Asked, Corpus

# The most memories in a bank. Every question is asked once at each size.
SIZES = (3, 6, 12, 20, 40)
Episode = dict[str, Any]


def small_banks(split: str, size: int | None = None) -> list[Corpus]:
    if size is None:
        return [bank for size in SIZES for bank in small_banks(split, size)]
    return [
        _bank(f"{split}-{size}-{pool}-{number}", "small chinese" if pool == "chinese" else "small", hand)
        for pool, episodes in _load(split)["pools"].items()
        for number, hand in enumerate(_deal(episodes, size, random.Random(f"{pool} {size}")))
    ]


def broad_questions(split: str, bank: Corpus) -> list[Asked]:
    """Questions with no topic, whose evidence is whatever the bank holds of the user's preferences."""
    evidence = frozenset(x["document_id"] for x in bank.items if x["document_id"].startswith("preference"))
    is_english = bank.group == "small"
    return [
        Asked(x, evidence, "broad") for x in _load(split)["broad"] if evidence and x.isascii() == is_english
    ]


def _load(split: str) -> dict[str, Any]:
    return dict(json.loads((DATA / f"small_banks_{split}.json").read_text("utf-8")))


def _deal(episodes: list[Episode], size: int, chance: random.Random) -> list[list[Episode]]:
    hands: list[list[Episode]] = [[]]
    for episode in chance.sample(episodes, len(episodes)):
        if sum(len(x["turns"]) for x in (*hands[-1], episode)) > size:
            hands.append([])
        hands[-1].append(episode)
    # A lone episode has nothing to be confused with.
    return [hand if len(hand) > 1 else [*hand, _another(episodes, hand[0], chance)] for hand in hands]


def _another(episodes: list[Episode], episode: Episode, chance: random.Random) -> Episode:
    return {
        "turns": chance.choice([x for x in episodes if x is not episode and len(x["turns"]) == 1])["turns"]
    }


def _bank(name: str, group: str, episodes: list[Episode]) -> Corpus:
    chance = random.Random(name)
    # Some callers give each exchange a session, and some keep the whole chat in one.
    is_one_chat = chance.random() < 0.4
    items, questions = [], []
    for number, episode in enumerate(episodes):
        for turn, (who, text) in enumerate(episode["turns"]):
            said = datetime(2025, 3, 1, tzinfo=UTC) + timedelta(hours=number)
            label = "preference" if episode.get("preference") and not turn else "turn"
            item = {"content": text, "timestamp": said, "document_id": f"{label}-{number}-{turn}"}
            if who not in ("note", "item"):
                item["role" if who in ("user", "assistant", "tool") else "speaker"] = who
                item["session_id"] = "chat" if is_one_chat else f"s{number}"
            items.append(item)
        if "q" in episode:
            item_id = items[episode["answer"] - len(episode["turns"])]["document_id"]
            questions.append(Asked(episode["q"], frozenset({item_id}), episode["kind"]))
    return Corpus(name, group, items, questions)
