"""Which passages go into one prompt."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest

from hindsight_core.errors import LLMError
from hindsight_core.extract.prompt import Prompt, conversation_of
from hindsight_core.models.entry import Entry
from hindsight_core.models.settings import BankSettings
from hindsight_core.models.visibility import View

_EARLIER_TURNS = 3
_EARLIER_TOKENS = 500


def is_unread(entry: Entry, view: View) -> bool:
    return entry.form == "passage" and not entry.extracted and view.shows(entry)


def openers(passages: Iterable[Entry]) -> list[Entry]:
    """The first passage of each conversation."""
    first: dict[object, Entry] = {}
    for passage in passages:
        first.setdefault(conversation_of(passage), passage)
    return list(first.values())


def fill(settings: BankSettings, passages: Sequence[Entry], budget: int, *, brief: bool) -> Prompt:
    """The first passage, and as many more of its scope as leave some room for earlier turns."""
    prompt = Prompt(settings, (passages[0],), brief=brief)
    if prompt.tokens > budget:
        raise LLMError(
            f"one passage and the instructions take {prompt.tokens} tokens, but the LLM's prompts may hold "
            f"{budget}; raise its prompt_tokens, or shorten the bank's mission, instructions or labels"
        )
    room = budget - min(_EARLIER_TOKENS, budget // 8)
    for passage in (other for other in passages[1:] if other.scope == passages[0].scope):
        fuller = replace(prompt, passages=(*prompt.passages, passage))
        if fuller.tokens > room:
            break
        prompt = fuller
    return prompt


def with_earlier(prompt: Prompt, before: Mapping[str, Sequence[Entry]], budget: int, view: View) -> Prompt:
    """The prompt with earlier passages added. `before` has those of each conversation, latest first."""
    scope = prompt.passages[0].scope
    usable = [
        [entry for entry in entries if entry.scope == scope and view.shows(entry)][:_EARLIER_TURNS]
        for entries in before.values()
    ]
    room = min(budget, prompt.tokens + _EARLIER_TOKENS)
    for entry in (entry for rank in zip_longest(*usable) for entry in rank if entry is not None):
        fuller = replace(prompt, earlier=(entry, *prompt.earlier))
        if fuller.tokens > room:
            break
        prompt = fuller
    return prompt
