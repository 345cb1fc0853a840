"""Extract: pack a prompt, ask, check, embed, judge; one outcome to commit for each prompt."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from hindsight_core.errors import BlockedError, LLMError, ReplyCutOffError
from hindsight_core.extract.facts import Fact, checked_facts, listed_facts
from hindsight_core.extract.judging import Beliefs, Judge
from hindsight_core.extract.narrowing import Narrowing
from hindsight_core.extract.outcome import Outcome, inheriting
from hindsight_core.extract.packing import fill, is_unread, openers, with_earlier
from hindsight_core.extract.prompt import Prompt
from hindsight_core.models.entry import Entry
from hindsight_core.ports import Asker, Embedder
from hindsight_core.text.indexing import embedding_text

log = logging.getLogger("hindsight_memory")

# Stop once this many passages have each been too long for the LLM, as the rest probably are too.
_MOST_GIVEN_UP = 3


class Surroundings(Beliefs, Protocol):
    """One bank as extraction sees it."""

    def before(self, passages: Sequence[Entry]) -> dict[str, list[Entry]]:
        """By id, a bounded number of the passages that precede each in its conversation, latest first."""


@dataclass(frozen=True)
class Extractor:
    bank: Surroundings
    asker: Asker
    embedder: Embedder
    narrowing: Narrowing = field(default_factory=Narrowing)

    def outcomes(self, ids: Sequence[str]) -> Iterator[tuple[Outcome, bool]]:
        """Each outcome, and whether its commit may end the job. Commit one before asking for the next."""
        left = list(ids)
        given_up: list[ReplyCutOffError] = []
        while len(given_up) < _MOST_GIVEN_UP and (passages := self._unread(left)):
            prompt = self._prompt(passages)
            try:
                outcome = self._read(prompt)
            except BlockedError:
                if self.narrowing.avoid_block(prompt):
                    continue
                log.warning("The LLM's safety filter blocked memory %s, so it has no facts.", passages[0].id)
                outcome = Outcome(prompt, (), blocked=True)
            except ReplyCutOffError as error:
                if self.narrowing.shorten(prompt):
                    continue
                given_up.append(error)
                outcome = None
            self.narrowing.move_on()
            done = {passage.id for passage in prompt.passages}
            left = [passage.id for passage in passages if passage.id not in done]
            if outcome is not None:
                yield outcome, not (left or given_up or outcome.blocked)
        if given_up:
            raise given_up[-1]

    def _unread(self, ids: Sequence[str]) -> list[Entry]:
        found = self.bank.entries(ids).values() if ids else ()
        view = self.bank.view()
        return sorted((entry for entry in found if is_unread(entry, view)), key=lambda entry: entry.arrival)

    def _prompt(self, passages: list[Entry]) -> Prompt:
        budget, narrowing = self.asker.prompt_tokens, self.narrowing
        of_one_scope = [passage for passage in passages if passage.scope == passages[0].scope]
        prompt = fill(self.bank.settings, of_one_scope[: narrowing.size], budget, brief=narrowing.brief)
        before = self.bank.before(openers(prompt.passages))
        allowed = {opener: list(filter(narrowing.may_show, earlier)) for opener, earlier in before.items()}
        return with_earlier(prompt, allowed, budget, self.bank.view())

    def _read(self, prompt: Prompt) -> Outcome:
        messages, schema = prompt.messages(), prompt.schema()
        items = self.asker.ask(messages, schema, listed_facts, max_tokens=prompt.reply_tokens)
        notes: Counter[str] = Counter()
        checked = checked_facts(prompt, items, notes, self.embedder)
        facts = [replace(fact, entry=inheriting(fact.entry, fact.passage)) for fact in checked]
        if facts:
            vectors = self.embedder.embed_passages([embedding_text(fact.entry) for fact in facts])
            for fact, vector in zip(facts, vectors, strict=True):
                fact.entry.vector = vector
        return self._judged(prompt, facts, notes)

    def _judged(self, prompt: Prompt, facts: list[Fact], notes: Counter[str]) -> Outcome:
        # Verbatim facts aren't judged: one may hold several statements, and a verdict would retire them all.
        judged = [] if prompt.settings.retain_extraction_mode == "verbatim" else facts
        judged = [fact for fact in judged if fact.passage.role != "assistant"]
        judge = Judge(self.bank, self.asker)
        try:
            return Outcome(prompt, facts, judge.ask(judge.pairs(judged), notes), notes)
        except LLMError as error:
            # Keep the facts, which are already paid for. A job of its own asks for their verdicts.
            log.info("Facts were stored, and will be judged later: %s", error)
            notes["judge_failures"] += 1
            return Outcome(prompt, facts, (), notes, unjudged=judged)
