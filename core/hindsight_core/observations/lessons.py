"""Lessons from tool calls: what went wrong, what worked next, and how often."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hindsight_core.engine import Engine
from hindsight_core.heads.model import head
from hindsight_core.models.changes import ADVISE, ChangeSet, NewJob
from hindsight_core.models.entry import Entry, Link, new_id
from hindsight_core.models.failures import cause_of_failure
from hindsight_core.models.messages import Message, ToolCall
from hindsight_core.models.times import from_micros, to_micros
from hindsight_core.observations.masking import is_a_name, kind_of, masked
from hindsight_core.retain.utterances import tool_called_in
from hindsight_core.storage.tables import outcomes
from hindsight_core.storage.tables.codec import digest
from hindsight_core.storage.tables.commit import ensure_bank
from hindsight_core.storage.tables.jobs import JobClaim
from hindsight_core.storage.tables.outcomes import Outcome
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.text.indexing import embedding_text, keyword_text

SOURCE = "lesson"
# Topics by which a bank's lessons are found: those of tools, and those that someone wrote.
OF_TOOLS, WRITTEN = "tool-lessons", "written-lessons"
# From this chance an error teaches a rule. Low, since a needless lesson costs less than a missing one.
_RULE = 0.3
_LOOK_BACK, _MOST_CITED, _MOST_NAMED = 30, 6, 3


def learn(
    engine: Engine, bank_id: str, lessons_bank: str, said: Sequence[Message], new_ids: Sequence[str]
) -> None:
    """Note how the calls of a turn went. `new_ids` are the passages that the turn added to the bank."""
    results = [message for message in said if message.call and is_a_name(message.call.name)]
    stored = engine.bank(bank_id).entries(new_ids if results else ())
    pairs = []
    # A call that was known already has no new passage, and those come first.
    for passage in (stored[key] for key in reversed(new_ids) if key in stored):
        if results and results[-1].call and tool_called_in(passage) == results[-1].call.name:
            pairs.append((results.pop(), passage))
    for message, passage in reversed(pairs):
        if message.call and passage.status == "current":
            call = _Call(engine, bank_id, lessons_bank, message.call, passage)
            if message.failed:
                call.failed(cause_of_failure(message.text) or message.text)
            else:
                call.worked()


@dataclass(frozen=True)
class _Call:
    engine: Engine
    bank_id: str
    lessons_bank: str
    call: ToolCall
    passage: Entry

    @property
    def is_shared(self) -> bool:
        return self.lessons_bank != self.bank_id

    def failed(self, cause: str) -> None:
        tool, engine = self.call.name, self.engine
        cause = engine.redact([self.bank_id, self.lessons_bank], cause)
        error = masked(cause, tool, self.call.arguments, self._customers_names())
        scope = {} if self.is_shared else {"tags": self.passage.tags, "agent_id": self.passage.agent_id}
        key = digest(ascii((tool, kind_of(error), sorted(scope.get("tags") or ()))))
        about = {"tool": tool, "error": error, "lasts": head("failure").read(cause[:300])["rule"] > _RULE}
        draft = lesson_of(
            _worded(about, []), engine, metadata=about, trust="tool", topics=(OF_TOOLS, key), **scope
        )

        def plan(reader: Reader) -> ChangeSet:
            known = next(iter(reader.on_topics([key], 1)), None)
            changes = self._noted(reader, [(known or draft, "failed", {})])
            if known is None and engine.llm is not None and about["lasts"]:
                changes.jobs.append(NewJob(ADVISE, new_id(), (draft.id,)))
            return changes

        self._write(plan)

    def worked(self) -> None:
        with self.engine.ledger.read(self.lessons_bank) as reader:
            ours, connection, bank = self._outcome(reader), reader.connection, reader.state.pk
            here = outcomes.find(connection, bank, origin=ours.origin, session=ours.session)
            alike = outcomes.find(connection, bank, kind="failed", call=ours.call)
        last = {one.memory: one for one in here if one.kind in ("failed", "fixed", "passed")}
        open_ = [
            one for one in last.values() if one.kind == "failed" and one.detail["tool"] == self.call.name
        ]
        found: dict[str, tuple[outcomes.Kind, dict[str, Any]]] = {
            one.memory: ("passed", {}) for one in alike if one.memory not in last
        }
        for failure in open_:
            before, now = failure.detail["arguments"], ours.detail["arguments"]
            changed = [name for name in now | before if before.get(name) != now.get(name)]
            fix = {"changed": changed, "after": [] if changed else self._steps_since_failure()}
            fix["added"] = [name for name in changed if name not in before]
            found[failure.memory] = ("fixed", fix) if any(fix.values()) else ("passed", {})
        if found:
            self._write(
                lambda reader: self._noted(
                    reader, [(x, *found[x.id]) for x in reader.entries(found).values()]
                )
            )

    def _write(self, plan: Callable[[Reader], ChangeSet]) -> None:
        self.engine.write(self.lessons_bank, plan)
        # The call may have been erased meanwhile, when there was no proof yet to go with it.
        if not self.engine.bank(self.bank_id).entries([self.passage.id]):
            with self.engine.ledger.edit(self.bank_id) as reader:
                outcomes.drop_with(reader.connection, reader.state.pk, self.bank_id, [self.passage.id])

    def _noted(self, reader: Reader, new: list[tuple[Entry, outcomes.Kind, dict[str, Any]]]) -> ChangeSet:
        ours = self._outcome(reader)
        rows = (ours._replace(memory=one.id, kind=kind, detail=ours.detail | more) for one, kind, more in new)
        outcomes.add(reader.connection, ensure_bank(reader, ours.at).pk, rows)
        return tallied(reader, [lesson for lesson, _, _ in new])

    def _outcome(self, reader: Reader) -> Outcome:
        keyed, given = outcomes.digester(reader.connection), self.call.arguments
        named = given if isinstance(given, Mapping) else {"input": given}
        arguments = {str(name): keyed(value)[:8] for name, value in named.items() if is_a_name(str(name))}
        detail = {"tool": self.call.name, "arguments": arguments}
        detail |= {} if self.is_shared else {"passage": self.passage.id}
        digests = (
            self.bank_id,
            self.passage.id,
            self.passage.session_id,
            (self.call.name, sorted(arguments.items())),
        )
        origin, source, session, call = map(keyed, digests)
        return Outcome("", "failed", to_micros(self.engine.now()), origin, source, session, call, detail)

    def _customers_names(self) -> list[str]:
        with self.engine.ledger.read(self.bank_id) as reader:
            turns = [
                turn
                for turn in reader.turns_beside(self.passage, _LOOK_BACK, later=False)
                if turn.role == "user"
            ]
        return [self.bank_id, *(name for turn in turns for name in (*turn.names, turn.speaker or ""))]

    def _steps_since_failure(self) -> list[str]:
        with self.engine.ledger.read(self.bank_id) as reader:
            before = reader.turns_beside(self.passage, _LOOK_BACK, later=False)
        names = [*filter(None, map(tool_called_in, before)), self.call.name]
        return [name for name in dict.fromkeys(names[: names.index(self.call.name)][::-1]) if is_a_name(name)]


def lesson_of(text: str, engine: Engine, **fields: Any) -> Entry:
    """A new lesson, with its vector."""
    lesson = Entry(
        text=text,
        type="observation",
        form="lesson",
        kind="procedural",
        source=SOURCE,
        mentioned_at=engine.now(),
        **fields,
    )
    lesson.terms = keyword_text(text, lesson.context)
    lesson.vector = engine.embedder.embed_passages([embedding_text(lesson)])[0]
    return lesson


def run_tally(engine: Engine, claim: JobClaim) -> None:
    """After some of their proofs have been erased with another bank's memories."""
    engine.write(claim.bank_id, lambda reader: tallied(reader, reader.entries(claim.ids).values()), claim)


def tallied(reader: Reader, memories: Collection[Entry]) -> ChangeSet:
    """The lessons among them as their outcomes now have it. One with no proof left is erased."""
    changes = ChangeSet(touches=True)
    for lesson in (entry for entry in memories if entry.form == "lesson"):
        found = outcomes.find(reader.connection, reader.state.pk, memory=lesson.id)
        proofs = {
            (one.origin, one.session, one.call): one for one in found if one.kind in ("failed", "noted")
        }
        if not proofs:
            changes.removed.add(lesson.id)
            changes.erases = True
            continue
        counts = Counter(one.kind for one in found)
        fixes = [one.detail for one in found if one.kind == "fixed"]
        # Where it takes an earlier step, the same call working shows only that the lesson was heeded.
        passed = 0 if any(fix["after"] for fix in fixes) else counts["passed"]
        weight = (
            math.log2(1 + len(proofs)) - 1.25 * passed + 2 * math.tanh((counts["good"] - counts["bad"]) / 3)
        )
        new = replace(
            lesson,
            proof_count=len(proofs),
            confidence=round(1 / (1 + math.exp(-max(weight, -20))), 4),
            last_confirmed_at=from_micros(max(one.at for one in proofs.values())),
        )
        if "tool" in lesson.metadata and lesson.trust == "tool":
            cited = reader.entries(
                [one.detail["passage"] for one in found[-_MOST_CITED:] if "passage" in one.detail]
            )
            shown = (
                passage for passage in cited.values() if passage.status != "archived" or passage.summarised
            )
            in_order = sorted(shown, key=lambda passage: passage.arrival)
            new.links = tuple(Link("supports", passage.id, passage.text[:300]) for passage in in_order)
            new.text = lesson.text if lesson.corrections else _worded(lesson.metadata, fixes)
        (changes.change if lesson.arrival else changes.add)(new)
    return changes


def _worded(about: Mapping[str, Any], fixes: list[dict[str, Any]]) -> str:
    commonest = [way for way, _ in Counter(map(_way, fixes)).most_common(1)]
    return " ".join([f'{about["tool"]} failed: "{about["error"]}".', *commonest])


def _way(fix: Mapping[str, Any]) -> str:
    changed, after = (", ".join(fix[name][:_MOST_NAMED]) for name in ("changed", "after"))
    if not changed:
        return f"It worked after {after}."
    is_added = fix.get("added") == fix["changed"]
    return f"It worked with {changed} added." if is_added else f"It worked with another value for {changed}."
