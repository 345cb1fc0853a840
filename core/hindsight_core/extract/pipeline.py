"""Extract: pack a prompt, ask, check, embed, judge; one outcome to commit for each prompt."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from hindsight_core.errors import LLMError, ReplyCutOffError
from hindsight_core.extract import verdicts
from hindsight_core.extract.facts import Fact, checked_facts, listed_facts
from hindsight_core.extract.outcome import Outcome, inheriting
from hindsight_core.extract.packing import fill, is_unread, openers, with_earlier
from hindsight_core.extract.prompt import Prompt
from hindsight_core.extract.verdicts import Neighbour, Verdict
from hindsight_core.models.entry import Entry
from hindsight_core.models.settings import BankSettings
from hindsight_core.models.visibility import View
from hindsight_core.ports import Asker, Embedder
from hindsight_core.text.indexing import embedding_text

log = logging.getLogger("hindsight_memory")

# Stop once this many passages have each been too long for the LLM, as the rest probably are too.
_MOST_GIVEN_UP = 3
_VERDICT_TOKENS = 2000


class Surroundings(Protocol):
    """One bank as extraction sees it. Each answer is from the ledger as it is at the time of asking."""

    @property
    def settings(self) -> BankSettings: ...

    def view(self) -> View: ...

    def entries(self, ids: Collection[str]) -> dict[str, Entry]: ...

    def before(self, passages: Sequence[Entry]) -> dict[str, list[Entry]]:
        """By id, a bounded number of the passages that precede each in its conversation, latest first."""

    def near_beliefs(self, facts: Sequence[Entry]) -> dict[str, list[Entry]]:
        """By id, a bounded number of current beliefs in the facts' one scope, nearest first."""


@dataclass(frozen=True)
class Extractor:
    bank: Surroundings
    asker: Asker
    embedder: Embedder

    def outcomes(self, ids: Sequence[str]) -> Iterator[tuple[Outcome, bool]]:
        """Each outcome, and whether it is the last. Commit one before asking for the next."""
        left, size, brief = list(ids), len(ids), False
        given_up: list[ReplyCutOffError] = []
        while len(given_up) < _MOST_GIVEN_UP and (passages := self._unread(left)):
            prompt = self._prompt(passages, size, brief)
            try:
                outcome = self._read(prompt)
            except ReplyCutOffError as error:
                if not brief:
                    size, brief = (len(prompt.passages) + 1) // 2, len(prompt.passages) == 1
                    continue
                given_up.append(error)
                outcome = None
            done = {passage.id for passage in prompt.passages}
            left, brief = [passage.id for passage in passages if passage.id not in done], False
            if outcome is not None:
                yield outcome, not left and not given_up
        if given_up:
            raise given_up[-1]

    def _unread(self, ids: Sequence[str]) -> list[Entry]:
        found = self.bank.entries(ids).values() if ids else ()
        view = self.bank.view()
        return sorted((entry for entry in found if is_unread(entry, view)), key=lambda entry: entry.arrival)

    def _prompt(self, passages: list[Entry], size: int, brief: bool) -> Prompt:
        budget = self.asker.prompt_tokens
        of_one_scope = [passage for passage in passages if passage.scope == passages[0].scope]
        prompt = fill(self.bank.settings, of_one_scope[:size], budget, brief=brief)
        if brief:
            return prompt
        return with_earlier(prompt, self.bank.before(openers(prompt.passages)), budget, self.bank.view())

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
        # Verbatim facts aren't judged: one may hold several statements, and a verdict would retire them all.
        judged = [] if prompt.settings.retain_extraction_mode == "verbatim" else facts
        judged = [fact for fact in judged if fact.passage.role != "assistant"]
        return Outcome(prompt, facts, self._judge(judged, prompt.settings, notes) if judged else (), notes)

    def _judge(self, facts: list[Fact], settings: BankSettings, notes: Counter[str]) -> list[Verdict]:
        mission = settings.observations_mission
        pairs = verdicts.pairs_to_judge(facts, self._beliefs(facts))
        if not (pairs := verdicts.fitting(pairs, mission, self.asker.prompt_tokens)):
            return []
        messages, check = verdicts.messages(pairs, mission), partial(verdicts.checked_verdicts, pairs)
        try:
            found = self.asker.ask(messages, verdicts.SCHEMA, check, max_tokens=_VERDICT_TOKENS)
        except LLMError as error:
            # Keep the facts, which are already paid for. The rules that need no LLM still judge them.
            log.warning("Facts were stored without the LLM's verdicts: %s", error)
            notes["judge_failures"] += 1
            return []
        notes["judge_replies_refused"] += found is None
        return found or []

    def _beliefs(self, facts: list[Fact]) -> dict[str, list[Neighbour]]:
        near = self.bank.near_beliefs([fact.entry for fact in facts])
        supports = {
            belief.id: [link for link in belief.links if link.kind == "supports"]
            for beliefs in near.values()
            for belief in beliefs
        }
        sources = self.bank.entries({links[-1].other for links in supports.values() if links})
        scope, view = facts[0].passage.scope, self.bank.view()
        neighbours: dict[str, list[Neighbour]] = {fact.entry.id: [] for fact in facts}
        for fact in facts:
            for belief in near.get(fact.entry.id, ()):
                links = supports[belief.id]
                # The rules have already made beliefs of the fact's own passage.
                if not links or any(link.other == fact.passage.id for link in links):
                    continue
                source = sources.get(links[-1].other)
                if source and all(entry.scope == scope and view.shows(entry) for entry in (belief, source)):
                    neighbours[fact.entry.id].append(Neighbour(belief, source, links[-1].quote))
        return neighbours
