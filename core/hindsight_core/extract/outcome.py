"""What one prompt yielded, and the plan that commits it if its sources still stand."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from hindsight_core.extract.facts import Fact
from hindsight_core.extract.packing import is_unread
from hindsight_core.extract.prompt import Prompt
from hindsight_core.extract.verdicts import Verdict
from hindsight_core.models.changes import EXTRACT, JUDGE, ChangeSet, NewJob
from hindsight_core.models.entry import Entry
from hindsight_core.models.visibility import View
from hindsight_core.ports import BankReader

_INHERITED = (
    *("type", "speaker", "role", "mentioned_at", "session_id", "document_id", "context", "tags"),
    *("metadata", "source", "trust", "agent_id", "visibility", "importance", "expires_at", "demoted"),
)


@dataclass(frozen=True)
class Outcome:
    prompt: Prompt
    facts: Sequence[Fact]
    verdicts: Sequence[Verdict] = ()
    notes: Counter[str] = field(default_factory=Counter)
    # The facts whose judging failed.
    unjudged: Sequence[Fact] = ()
    # A safety filter blocked the prompt's one passage.
    blocked: bool = False

    def plan(self, reader: BankReader, view: View, operation_id: str) -> ChangeSet:
        """The changes to commit. If the prompt is outdated, its unread passages are queued again."""
        judged = {verdict.pair.other.source.id for verdict in self.verdicts}
        stored = reader.entries({entry.id for entry in self.prompt.shown} | judged)
        passages = (stored[passage.id] for passage in self.prompt.passages if passage.id in stored)
        unread = {passage.id: passage for passage in passages if is_unread(passage, view)}
        if not all(still_stands(entry, stored.get(entry.id), view) for entry in self.prompt.shown):
            jobs = [NewJob(EXTRACT, operation_id, tuple(unread))] if unread else []
            return ChangeSet(jobs=jobs, notes=Counter(outdated_prompts=1))
        if not unread:
            return ChangeSet()

        facts = [fact for fact in self.facts if fact.passage.id in unread]
        new = {fact.entry.id for fact in facts}

        def holds(verdict: Verdict) -> bool:
            source = verdict.pair.other.source
            stands = source.id in new or still_stands(source, stored.get(source.id), view)
            return stands and verdict.pair.fact.entry.id in new

        verdicts = list(filter(holds, self.verdicts))
        changes = ChangeSet(notes=self.notes + Counter(facts=len(facts), verdicts=len(verdicts)))
        for fact in facts:
            links = [link for link in fact.entry.links if link.other in new or link.other in stored]
            links += [verdict.link for verdict in verdicts if verdict.pair.fact is fact]
            entry = inheriting(fact.entry, unread[fact.passage.id])
            changes.add(replace(entry, links=tuple(dict.fromkeys(links))))
        for passage in unread.values():
            changes.change(replace(passage, extracted=True))
        changes.read_again = {fact.passage.id for fact in facts if fact.entry.topics}
        if unjudged := tuple(fact.entry.id for fact in self.unjudged if fact.entry.id in new):
            changes.jobs.append(NewJob(JUDGE, operation_id, unjudged))
        return changes


def inheriting(fact: Entry, passage: Entry) -> Entry:
    """The fact, with its passage's speaker, time, scope and other labels."""
    # Episodic is the default. Any other kind was set by the caller, and overrides the model's choice.
    kind = fact.kind if passage.kind == "episodic" else passage.kind
    return replace(fact, kind=kind, **{name: getattr(passage, name) for name in _INHERITED})


def still_stands(then: Entry, stored: Entry | None, view: View) -> bool:
    """Whether the memory is still shown, with the text and scope that a prompt had of it."""
    if stored is None or not view.shows(stored):
        return False
    return (stored.revision, stored.scope, stored.visibility) == (then.revision, then.scope, then.visibility)
