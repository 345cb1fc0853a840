"""An LLM that answers the extraction and verdict prompts from a script.

llm = ScriptedExtractor({"He barks a lot": ["Zibbet barks a lot"]})
memory = open_memory(llm=llm)
"""

import json
import re
from collections.abc import Mapping

from hindsight_core.extract import prompt, verdicts


def is_extraction(messages):
    return messages[0]["content"].startswith(prompt.TASK)


def is_judging(messages):
    return messages[0]["content"].startswith(verdicts.TASK)


def data_of(messages):
    content = next(message["content"] for message in messages if message["role"] == "user")
    return json.JSONDecoder().raw_decode(content)[0]


def turns_of(messages):
    """Every item of an extraction prompt. Those to take facts from have a "turn"."""
    return [item for conversation in data_of(messages)["conversations"] for item in conversation]


def pairs_of(messages):
    """The real pairs of a verdict prompt, as (number, new text, other text)."""
    statements = [x for x in data_of(messages)["statements"] if x["text"] not in dict(verdicts.CONTROLS)]
    return [(other["pair"], x["text"], other["text"]) for x in statements for other in x["others"]]


class ScriptedExtractor:
    """`facts` maps a passage's text to its facts, as a dict or a function.

    A fact is its text, or a dict of the reply's fields. By default its quote is the whole passage and its
    subject is the text's first word after any "The". `judge(new, other)` gives "repeats", "conflicts" or
    None. Other prompts, such as reflect's, go to the LLM `otherwise`.
    """

    def __init__(self, facts=None, judge=None, otherwise=None):
        self._facts = (facts or {}).get if facts is None or isinstance(facts, Mapping) else facts
        self._judge = judge or (lambda new, other: None)
        self._otherwise = otherwise
        self.extractions = []  # the messages of each call
        self.judgements = []
        self.schemas = []

    def complete(self, messages, *, schema=None, max_tokens=0):
        self.schemas.append(schema)
        if is_extraction(messages):
            self.extractions.append(messages)
            turns = [turn for turn in turns_of(messages) if "turn" in turn]
            facts = [_filled(fact, turn) for turn in turns for fact in self._facts(turn["text"]) or ()]
            return json.dumps({"facts": facts})
        if is_judging(messages):
            self.judgements.append(messages)
            given = [(number, self._judge(new, other)) for number, new, other in pairs_of(messages)]
            return json.dumps({"verdicts": [{"pair": n, "verdict": kind} for n, kind in given if kind]})
        assert self._otherwise is not None, "this prompt is neither for extraction nor for verdicts"
        return self._otherwise.complete(messages, schema=schema, max_tokens=max_tokens)


def _filled(fact, turn):
    given = {"text": fact} if isinstance(fact, str) else fact
    text = given.get("text", turn["text"])
    first_word = re.match(r"(?:The )?([A-Za-z0-9]+|\w{0,2})", text)[1]
    defaults = {"quote": turn["text"], "text": text, "subject": first_word}
    empty = {"when": "", "entities": [], "because": "", "relations": [], "aliases": []}
    return defaults | {"kind": "semantic"} | empty | given
