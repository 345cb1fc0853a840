"""Generated banks whose questions take two hops: one turn names a person, and a far one tells of them.

The two splits share no name, relation or wording of a fact.
"""

import random
from datetime import UTC, datetime, timedelta
from typing import Any

from corpora import Asked, Corpus

_STARTS = {
    "fit": "Bel Cor Dal Fen Gar Hal Ild Jor Kel Lum Mar Nev",
    "report": "Os Pel Quin Ros Sab Tor Ul Ver Wil Yas Zor Ang",
}
_ENDS = "ina ek ando ette ius ora win ash"
_RELATIONS = {
    "fit": "sister,brother,cousin,landlord,dentist,neighbour,mentor,aunt",
    "report": "niece,uncle,flatmate,accountant,nephew,coach,godmother,tutor",
}
_INTRODUCTIONS = (
    "{whose} {relation} {name} is coming over on the weekend.",
    "{whose} {relation} is called {name}.",
    "Had a long call with {name}, {whose} {relation}.",
    "{name} is {whose} {relation}, by the way.",
)
_PLACES = "Tarnow Ghent Porto Leeds Graz Turku Bergen Cork Lille Malmo Bari Split Brno Basel"
_FIRMS = "Volta Kestrel Norvik Halcyon Brightwell Orbis Tessera Lumen Quarry Arden Pinecrest Solvay"
_THINGS = "violin,oboe,banjo,drums,harp,trumpet,piano,flute"
# A question, then the ways to state its answer: the fitting split takes the even ones.
_FACTS = (
    (
        "Where does {who} work?",
        "{name} works at {firm} Labs.",
        "{name} now works for {firm} Systems.",
        "{name} just got a job at {firm} Bank.",
        "{name} was hired by {firm} Group as an analyst.",
    ),
    (
        "Which city does {who} live in?",
        "{name} lives in {place}.",
        "{name} has been living in {place} for years.",
        "{name} moved to {place} and loves it.",
        "{name} bought a flat in {place}.",
    ),
    (
        "What instrument does {who} play?",
        "{name} plays the {thing}.",
        "{name} is playing {thing} in a band.",
        "{name} has taken up the {thing}.",
        "{name} practises the {thing} every evening.",
    ),
)
# Who tells it all: a user to an assistant, Ana to a friend, or notes about Ana.
_VOICES = ("user", "speaker", "note")
_SMALL_TALK = ("Oh nice.", "Good to know!", "How was your day?", "That makes sense.", "Ha, I had no idea.")


def two_hop(split: str) -> list[Corpus]:
    return [_bank(split, voice, seed) for voice in _VOICES for seed in range(2)]


def small_two_hop(split: str) -> list[Corpus]:
    """Banks of about 10 to 30 memories."""
    return [_bank(split, voice, seed, people=5, related=2) for voice in _VOICES for seed in range(4)]


def _bank(split: str, voice: str, seed: int, people: int = 60, related: int = 8) -> Corpus:
    chance = random.Random(f"{split} {voice} {seed}")
    names = [start + end for start in _STARTS[split].split() for end in _ENDS.split()]
    chance.shuffle(names)
    relations = _RELATIONS[split].split(",")[:related]
    told: dict[str, str] = {}
    for name in names[:people]:
        for number, (_, *wordings) in enumerate(_FACTS):
            if name in names[: len(relations)] or chance.random() < 0.5:
                told[f"{name}-{number}"] = chance.choice(wordings[split == "report" :: 2]).format(
                    name=name,
                    firm=chance.choice(_FIRMS.split()),
                    place=chance.choice(_PLACES.split()),
                    thing=chance.choice(_THINGS.split(",")),
                )
    questions = []
    for relation, name in zip(relations, names, strict=False):
        text = chance.choice(_INTRODUCTIONS).format(
            whose="Ana's" if voice == "note" else "my", relation=relation, name=name
        )
        told[name] = text[0].upper() + text[1:]
        who = f"my {relation}" if voice == "user" else f"Ana's {relation}"
        for number, (question, *_) in enumerate(_FACTS):
            questions.append(
                Asked(question.format(who=who), frozenset({name, f"{name}-{number}"}), "two-hop")
            )

    items: list[dict[str, Any]] = []
    teller, listener = {
        "user": ({"role": "user"}, {"role": "assistant"}),
        "speaker": ({"speaker": "Ana"}, {"speaker": "Ben"}),
    }.get(voice, ({}, {}))
    for day, document in enumerate(chance.sample(sorted(told), len(told))):
        shared = {
            "timestamp": datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=day),
            "session_id": f"s{day}",
        }
        items.append({"content": told[document], "document_id": document, **teller, **shared})
        if listener and seed % 2:
            items.append(
                {"content": chance.choice(_SMALL_TALK), "document_id": f"r{day}", **listener, **shared}
            )
    return Corpus(f"{split}-{voice}-{seed}-{people}", "two-hop", items, questions)
