"""Every labelled set as the same thing: items to retain, and questions with their evidence."""

import hashlib
import json
import lzma
import random
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from remembering import remembering_embedder, remembering_reranker

from hindsight_core import Hindsight
from hindsight_core.testing import HashEmbedder
from hindsight_core.text.chunks import split_passages

DATA = Path(__file__).parent / "data"
HALVES = {"fit": ("26", "30", "41", "42", "43"), "report": ("44", "47", "48", "49", "50")}
SMALL_SIZES = (1, 3, 10, 30)
CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open", 4: "single-hop"}


@dataclass(frozen=True)
class Asked:
    text: str
    evidence: frozenset[str]  # document ids
    kind: str
    answer: str = ""
    # When it is asked, if that is before the conversation ends.
    at: datetime | None = None


@dataclass(frozen=True)
class Corpus:
    name: str
    group: str
    items: list[dict[str, Any]]
    questions: list[Asked]
    # When the conversation ended, if `items` are only a part of it.
    ended_at: datetime | None = None
    # The conversations that hold the evidence, where a set labels those too.
    conversations: frozenset[str] = frozenset()

    @property
    def asked_at(self) -> datetime:
        return (self.ended_at or max(item["timestamp"] for item in self.items)) + timedelta(days=1)

    def before(self, asked: Asked) -> frozenset[str] | None:
        """The documents that there are when it is asked, or None for all."""
        return asked.at and frozenset(
            item["document_id"] for item in self.items if item["timestamp"] < asked.at
        )

    @cached_property
    def bank_id(self) -> str:
        """Changes with the items, so that a cached bank is never stale."""
        return f"{self.group}-{self.name}-{hashlib.sha256(repr(self.items).encode()).hexdigest()[:8]}"


class Clock:
    """The present of the stores here, which a benchmark sets to the time of its question."""

    now = datetime.now(UTC)

    def __call__(self) -> datetime:
        return self.now


CLOCK = Clock()
RERANKER = remembering_reranker()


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


def longmemeval(folder: Path, split: str) -> list[Corpus]:
    """One history for each question. Conversations get neutral ids, and are retained in order of time."""
    with lzma.open(folder / f"{split}.json.xz") as file:
        records = json.load(file)
    corpora = []
    for record in records:
        times = map(_longmemeval_time, record["haystack_dates"])
        sessions = zip(times, record["haystack_sessions"], record["haystack_session_ids"], strict=True)
        items, evidence, conversations = [], set(), set()
        for number, (said, turns, name) in enumerate(sorted(sessions, key=lambda session: session[0])):
            conversations |= {f"s{number}"} if name in record["answer_session_ids"] else set()
            for place, turn in enumerate(turn for turn in turns if turn["content"].strip()):
                where = {"session_id": f"s{number}", "document_id": f"s{number}:{place}"}
                items.append({"content": turn["content"], "role": turn["role"], "timestamp": said, **where})
                evidence |= {where["document_id"]} if turn.get("has_answer") else set()
        kind = "unanswerable" if record["question_id"].endswith("_abs") else record["question_type"]
        asked = Asked(record["question"], frozenset(evidence), kind, str(record["answer"]))
        # Some histories end later in the day than their question.
        asked_at = max(_longmemeval_time(record["question_date"]), items[-1]["timestamp"])
        ended_at = asked_at - timedelta(days=1)
        corpora.append(
            Corpus(record["question_id"], "longmemeval", items, [asked], ended_at, frozenset(conversations))
        )
    return corpora


def longmemeval_pooled(folder: Path, count: int) -> Corpus:
    """The evidence conversations of some reporting questions in one bank, which is as long as one history.

    Each question has the others' conversations as its haystack.
    """
    answerable = [x for x in longmemeval(folder, "report") if x.questions[0].kind != "unanswerable"]
    items, questions = [], []
    for one in random.Random(0).sample(answerable, count):
        # The question is asked at one time for all, so each history is moved to end then.
        shift = max(x.asked_at for x in answerable) - one.asked_at
        items += [
            item
            | {key: f"{one.name}-{item[key]}" for key in ("session_id", "document_id")}
            | {"timestamp": item["timestamp"] + shift}
            for item in one.items
            if item["session_id"] in one.conversations
        ]
        (asked,) = one.questions
        questions.append(replace(asked, evidence=frozenset(f"{one.name}-{x}" for x in asked.evidence)))
    items.sort(key=lambda item: item["timestamp"])
    return Corpus(f"pooled{count}", "longmemeval", items, questions, max(x.ended_at for x in answerable))


def _longmemeval_time(text: str) -> datetime:
    return datetime.strptime(re.sub(r" \(\w+\)", "", text), "%Y/%m/%d %H:%M").replace(tzinfo=UTC)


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


def languages() -> list[Corpus]:
    """For fitting. A question with no evidence is off topic."""
    start = datetime(2026, 3, 2, 9, tzinfo=UTC)
    return [
        Corpus(
            f"{file.stem[-1]}{language}",
            "languages",
            [
                {"content": text, "role": "user", "document_id": str(at), "session_id": str(at // 5)}
                | {"timestamp": start + timedelta(days=at // 5, minutes=at)}
                for at, text in enumerate(chat["turns"])
            ],
            [Asked(x["message"], frozenset([str(x["evidence"])]), "direct") for x in chat["questions"]]
            + [Asked(text, frozenset(), "off-topic") for text in chat["off_topic"]],
        )
        for file in sorted(DATA.glob("languages_fit_*.json"))
        for language, chat in json.loads(file.read_text("utf-8")).items()
    ]


def implicit(split: str) -> Corpus:
    """Exchanges of two turns, each with a later message that needs it and hardly shares a word."""
    items, questions = [], []
    for n, (said, reply, asked) in enumerate(json.loads((DATA / "implicit.json").read_text("utf-8"))[split]):
        shared = {"timestamp": datetime(2025, 3, 1, tzinfo=UTC) + timedelta(days=n), "session_id": f"s{n}"}
        items.append({"content": said, "role": "user", "document_id": f"u{n}", **shared})
        items.append({"content": reply, "role": "assistant", "document_id": f"a{n}", **shared})
        questions.append(Asked(asked, frozenset({f"u{n}"}), "implicit"))
    return Corpus(split, "implicit", items, questions)


def preferences(split: str) -> Corpus:
    """Preferences dealt among everyday exchanges. `answer` has the words that carry the preference."""
    data = json.loads((DATA / f"preferences_{split}.json").read_text("utf-8"))
    exchanges = [(one["said"], one["reply"]) for one in data["preferences"]] + data["filler"]
    order = random.Random(0).sample(range(len(exchanges)), len(exchanges))
    items = [
        {"content": text, "role": role, "document_id": f"{role}{number}", "session_id": f"s{place // 4}"}
        | {"timestamp": datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=place // 4, minutes=place)}
        for place, number in enumerate(order)
        for role, text in zip(("user", "assistant"), exchanges[number], strict=True)
    ]
    questions = [
        Asked(one["request"], frozenset({f"user{number}"}), one["how"], one["telling"])
        for number, one in enumerate(data["preferences"])
    ]
    return Corpus(split, "preferences", items, questions)


def histories(split: str) -> list[Corpus]:
    """Three months of one person's chat each. The questions are those of its turns that need earlier ones."""
    corpora = []
    for file in history_files(split):
        items, questions = [], []
        for number, session in enumerate(json.loads(file.read_text("utf-8"))["sessions"]):
            said = datetime.fromisoformat(session["time"])
            for turn in session["turns"]:
                where = {"timestamp": said, "session_id": f"s{number}", "document_id": turn["id"]}
                items.append({"content": turn["text"], "role": turn["role"], **where})
                if needs := frozenset(need["id"] for need in turn.get("needs", ())):
                    questions.append(Asked(turn["text"], needs, "history", at=said))
        corpora.append(Corpus(file.stem, "history", items, questions))
    return corpora


def history_files(split: str) -> list[Path]:
    return sorted(DATA.glob(f"history_{split}*.json"))


def documents() -> list[Corpus]:
    """For fitting. Each passage has an id of its own, so that it can be named as evidence."""
    corpora = []
    for number, one in enumerate(json.loads((DATA / "documents_fit.json").read_text("utf-8"))["documents"]):
        passages = {f"p{start}": one["text"][start:end] for start, end in split_passages(one["text"])}
        shared = {"session_id": "d", "source": one["title"], "timestamp": datetime(2026, 1, 1, tzinfo=UTC)}
        items = [{"content": text, "document_id": name, **shared} for name, text in passages.items()]
        questions = [
            Asked(
                asked["q"],
                frozenset(name for name, text in passages.items() if asked["phrase"] in text),
                "direct",
            )
            for asked in one["questions"]
        ]
        corpora.append(
            Corpus(str(number), "documents", items, [asked for asked in questions if asked.evidence])
        )
    return corpora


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
    chosen = HashEmbedder() if embedder == "hash" else remembering_embedder(embedder, cache)
    memory = Hindsight(cache / embedder.replace("/", "--"), embedder=chosen, reranker=RERANKER, clock=CLOCK)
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
