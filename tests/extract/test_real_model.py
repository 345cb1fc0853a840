"""The whole path against a real model. It tests plumbing and guards, and reports on the model.

HINDSIGHT_TEST_LLM_URL=http://127.0.0.1:8080/v1 pytest -s tests/extract/test_real_model.py
"""

import os
from collections import Counter

import pytest

from hindsight_core import LiteLLM
from hindsight_core.extract.copies import locate
from hindsight_core.extract.facts import listed_facts
from hindsight_core.providers.llm.replies import read_json
from tests.support.extractor import is_extraction, is_judging, turns_of

URL = os.environ.get("HINDSIGHT_TEST_LLM_URL")
MODEL = os.environ.get("HINDSIGHT_TEST_LLM_MODEL", "openai/local")

pytestmark = [
    pytest.mark.skipif(not URL, reason="set HINDSIGHT_TEST_LLM_URL to a local OpenAI-compatible server"),
    pytest.mark.timeout(3600),
]

CHAT = {
    "2025-01-10": [
        ("Orla", "I live in Tartu and I keep 3 beehives."),
        ("Pavo", "Nice! I got a dog last week, Zibbet."),
        ("Pavo", "He doesn't like the rain."),
    ],
    "2025-05-20": [
        ("Orla", "I moved to Ghent in April because Volta Labs hired me."),
        ("Pavo", "Congratulations!"),
        ("Pavo", "We set the trip budget at 800 euros."),
    ],
}


class Recorder:
    """Passes calls on, and tallies the replies before any check or retry."""

    prompt_tokens = 2500
    max_concurrency = 1

    def __init__(self, llm):
        self._llm = llm
        self.tally = Counter()

    def complete(self, messages, *, schema, max_tokens):
        kind = "extraction" if is_extraction(messages) else "verdict" if is_judging(messages) else "reflect"
        reply = self._llm.complete(messages, schema=schema, max_tokens=max_tokens)
        print(f"\n{kind}: {reply.text}")
        self.tally[kind] += 1
        try:
            value = read_json(reply.text, schema)
            facts = listed_facts(value) if kind == "extraction" else []
        except ValueError:
            return reply
        self.tally[f"valid {kind}"] += not reply.cut_off
        for fact in facts:
            quote = str(fact.get("quote", "")) if isinstance(fact, dict) else ""
            self.tally["quotes"] += 1
            self.tally["verified"] += any(locate(quote, x["text"]) for x in turns_of(messages) if "turn" in x)
        return reply


def test_retain_extract_consolidate_and_reflect(open_memory):
    llm = Recorder(LiteLLM(MODEL, api_base=URL, api_key="none", timeout=600))
    memory = open_memory(llm=llm)
    for day, turns in CHAT.items():
        messages = [{"name": name, "content": text} for name, text in turns]
        memory.retain("chat", messages, timestamp=day, session_id=day)
        memory.flush(1500)
    stored = {x.id: x for x in memory.memories.list("chat")}
    answer = memory.reflect("chat", "Where does Orla live, and why?")

    tally = llm.tally
    for x in stored.values():
        print(f"{x.type:12}{x.status:11}{x.text}")
    print("answer:", answer.text)
    counts = sum((Counter(x.counts) for x in memory.operations.list("chat")), Counter())
    print("counts:", counts)
    for kind in ("extraction", "verdict", "reflect"):
        print(f"valid {kind} replies: {tally[f'valid {kind}']} of {tally[kind]}")
    print(f"verified quotes: {tally['verified']} of {tally['quotes']}")
    print(f"facts kept: {counts['facts']} of {tally['quotes']}")

    assert tally["valid extraction"]
    assert tally["verified"]
    assert any(x.type == "observation" for x in stored.values())
    for x in stored.values():
        for evidence in x.evidence:
            source = stored[evidence.id]
            assert (
                evidence.quote in [source.text, *(y.quote for y in source.evidence)]
                or evidence.quote in source.text
            )
    assert answer.text
