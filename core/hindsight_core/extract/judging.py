"""Asks the LLM which facts repeat or contradict what the bank believes."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from hindsight_core.extract import verdicts
from hindsight_core.extract.facts import Fact
from hindsight_core.extract.verdicts import Neighbour, Pair, Verdict
from hindsight_core.models.entry import Entry
from hindsight_core.models.settings import BankSettings
from hindsight_core.models.visibility import View
from hindsight_core.ports import Asker

_VERDICT_TOKENS = 2000


class Beliefs(Protocol):
    """One bank as the judge sees it. Each answer is from the ledger as it is at the time of asking."""

    @property
    def settings(self) -> BankSettings: ...

    def view(self) -> View: ...

    def entries(self, ids: Collection[str]) -> dict[str, Entry]: ...

    def near_beliefs(self, facts: Sequence[Entry]) -> dict[str, list[Entry]]:
        """By id, a bounded number of current beliefs and facts in the facts' one scope, nearest first."""


@dataclass(frozen=True)
class Judge:
    bank: Beliefs
    asker: Asker

    def pairs(self, facts: Sequence[Fact]) -> list[Pair]:
        """What there is to compare for facts of one scope, as far as it fits one prompt."""
        if not facts:
            return []
        pairs = verdicts.pairs_to_judge(facts, self._neighbours(facts))
        return verdicts.fitting(pairs, self.bank.settings.observations_mission, self.asker.prompt_tokens)

    def ask(self, pairs: Sequence[Pair], notes: Counter[str]) -> list[Verdict]:
        """The verdicts other than "compatible". A reply with an invalid one gives none, and is noted."""
        if not pairs:
            return []
        messages = verdicts.messages(pairs, self.bank.settings.observations_mission)
        check = partial(verdicts.checked_verdicts, pairs)
        found = self.asker.ask(messages, verdicts.SCHEMA, check, max_tokens=_VERDICT_TOKENS)
        notes["judge_replies_refused"] += found is None
        return found or []

    def _neighbours(self, facts: Sequence[Fact]) -> dict[str, list[Neighbour]]:
        near = self.bank.near_beliefs([fact.entry for fact in facts])
        supports = {
            belief.id: [link for link in belief.links if link.kind == "supports"]
            for beliefs in near.values()
            for belief in beliefs
        }
        sources = self.bank.entries({links[-1].other for links in supports.values() if links})
        scope, view = facts[0].passage.scope, self.bank.view()
        judged_together = {fact.entry.id for fact in facts}
        neighbours: dict[str, list[Neighbour]] = {fact.entry.id: [] for fact in facts}
        for fact in facts:
            for belief in near.get(fact.entry.id, ()):
                links = supports[belief.id]
                # Skip the beliefs that were made of the fact's own passage, or of the fact once it is stored.
                if not links or any(link.other in (fact.passage.id, fact.entry.id) for link in links):
                    continue
                source = belief if belief.form == "fact" else sources.get(links[-1].other)
                # Facts that are judged together are paired anyway, and those of one passage never are.
                if not source or source.id in judged_together or fact.passage.id in source.linked("supports"):
                    continue
                is_new = all(source.id != other.source.id for other in neighbours[fact.entry.id])
                if is_new and all(entry.scope == scope and view.shows(entry) for entry in (belief, source)):
                    neighbours[fact.entry.id].append(Neighbour(belief, source, links[-1].quote))
        return neighbours
