"""Every labelled set as the same thing: items to retain, and questions with their evidence."""

import hashlib
import json
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from hindsight_core import Hindsight
from hindsight_core.providers.local import LocalReranker
from hindsight_core.testing import HashEmbedder

DATA = Path(__file__).parent / "data"
CACHE = user_cache_path("hindsight-memory-benchmarks")
HALVES = {"fit": ("26", "30", "41", "42", "43"), "report": ("44", "47", "48", "49", "50")}
SMALL_SIZES = (1, 3, 10, 30)
CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open", 4: "single-hop"}


@dataclass(frozen=True)
class Asked:
    text: str
    evidence: frozenset[str]  # document ids
    kind: str


@dataclass(frozen=True)
class Corpus:
    name: str
    group: str
    items: list[dict[str, Any]]
    questions: list[Asked]
    # When the conversation ended, if `items` are only a part of it.
    ended_at: datetime | None = None

    @property
    def asked_at(self) -> datetime:
        return (self.ended_at or max(item["timestamp"] for item in self.items)) + timedelta(days=1)

    @property
    def bank_id(self) -> str:
        """Changes with the items, so that a cached bank is never stale."""
        return f"{self.group}-{self.name}-{hashlib.sha256(repr(self.items).encode()).hexdigest()[:8]}"


class RememberingReranker(LocalReranker):
    """The default reranker, which reads no pair twice. For measures of quality, never of speed."""

    def __init__(self) -> None:
        super().__init__()
        self._known: dict[tuple[str, str], float] = {}

    def score(self, query: str, texts: Sequence[str]) -> Any:
        new = [text for text in texts if (query, text) not in self._known]
        self._known |= zip(((query, text) for text in new), super().score(query, new), strict=True)
        return np.array([self._known[query, text] for text in texts], np.float32)


RERANKER = RememberingReranker()


def locomo(folder: Path, split: str) -> list[Corpus]:
    corpora = []
    for name in HALVES[split]:
        data = json.loads((folder / f"{name}.json").read_text("utf-8"))
        items = [
            {
                "content": turn["text"]
                + (f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""),
                "speaker": turn["speaker"],
                "timestamp": said,
                "session_id": session,
                "document_id": turn["dia_id"],
            }
            for session, said in _sittings(data)
            for turn in data[session]
        ]
        turns = {item["document_id"]: {item["document_id"]} for item in items}
        corpora.append(Corpus(name, "locomo", items, _questions(data, turns)))
    return corpora


def notes(folder: Path, split: str) -> list[Corpus]:
    """LoCoMo's observations as dated notes with no speaker. A note is evidence if its turn is."""
    corpora = []
    for name in HALVES[split]:
        data = json.loads((folder / f"{name}.json").read_text("utf-8"))
        items: list[dict[str, Any]] = []
        of_turn: dict[str, set[str]] = {}
        for session, said in _sittings(data):
            for observations in data.get(f"{session}_observation", {}).values():
                for text, source in observations:
                    for turn in _turn_ids(source):
                        of_turn.setdefault(turn, set()).add(f"n{len(items)}")
                    items.append({"content": text, "timestamp": said, "document_id": f"n{len(items)}"})
        corpora.append(Corpus(name, "notes", items, _questions(data, of_turn)))
    return corpora


def invented(split: str) -> list[Corpus]:
    corpora = []
    for file in sorted(DATA.glob("*/*.json")):
        data = json.loads(file.read_text("utf-8"))
        if data["split"] != split:
            continue
        items = [
            {
                "content": text,
                "role" if speaker in ("user", "assistant") else "speaker": speaker,
                "timestamp": datetime.fromisoformat(session["time"]),
                "session_id": f"s{number}",
                "document_id": turn,
            }
            for number, session in enumerate(data["sessions"])
            for turn, speaker, text in session["turns"]
        ]
        questions = [Asked(x["q"], frozenset(x["evidence"]), x["kind"]) for x in data["questions"]]
        corpora.append(Corpus(file.stem, file.parent.name, items, questions))
    return corpora


def implicit(split: str) -> Corpus:
    """Exchanges of two turns, each with a later message that needs it and hardly shares a word."""
    items, questions = [], []
    for n, (said, reply, asked) in enumerate(json.loads((DATA / "implicit.json").read_text("utf-8"))[split]):
        shared = {"timestamp": datetime(2025, 3, 1, tzinfo=UTC) + timedelta(days=n), "session_id": f"s{n}"}
        items.append({"content": said, "role": "user", "document_id": f"u{n}", **shared})
        items.append({"content": reply, "role": "assistant", "document_id": f"a{n}", **shared})
        questions.append(Asked(asked, frozenset({f"u{n}"}), "implicit"))
    return Corpus(split, "implicit", items, questions)


def off_topic(split: str) -> list[str]:
    return list(json.loads((DATA / "off_topic.json").read_text("utf-8"))[split])


def cut(corpus: Corpus, size: int, keeping: frozenset[str], chance: random.Random) -> frozenset[str]:
    """`size` consecutive documents, as a young bank would hold them, with one of `keeping` among them."""
    documents = [item["document_id"] for item in corpus.items]
    anchor = documents.index(chance.choice(sorted(keeping) or documents))
    start = max(0, min(anchor - chance.randrange(size), len(documents) - size))
    return frozenset(documents[start : start + size])


def open_store(cache: Path, embedder: str, corpora: list[Corpus]) -> Hindsight:
    """A store that holds the corpora, embedded only the first time. `embedder` is a hub name or "hash"."""
    chosen = HashEmbedder() if embedder == "hash" else embedder
    memory = Hindsight(cache / embedder.replace("/", "--"), embedder=chosen, reranker=RERANKER)
    held = {bank.id for bank in memory.banks.list()}
    for corpus in corpora:
        if corpus.bank_id not in held:
            memory.retain_batch(corpus.bank_id, corpus.items)
    memory.flush()
    return memory


def _sittings(data: dict[str, Any]) -> list[tuple[str, datetime]]:
    numbers = sorted(int(key[8:]) for key in data if re.fullmatch(r"session_\d+", key))
    return [
        (
            f"session_{n}",
            datetime.strptime(data[f"session_{n}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC),
        )
        for n in numbers
    ]


def _turn_ids(evidence: object) -> list[str]:
    return re.findall(r"D\d+:\d+", str(evidence))


def _questions(data: dict[str, Any], documents_of: dict[str, set[str]]) -> list[Asked]:
    questions = []
    for x in data["qa"]:
        evidence = frozenset(d for turn in _turn_ids(x["evidence"]) for d in documents_of.get(turn, ()))
        if evidence and x["category"] in CATEGORIES:
            questions.append(Asked(x["question"], evidence, CATEGORIES[x["category"]]))
    return questions
