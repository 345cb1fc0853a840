"""Keeping the pages of mental models up to date, and reading them."""

from dataclasses import dataclass

from hindsight_core.engine import Engine
from hindsight_core.models.changes import REVIEW
from hindsight_core.models.entry import Entry
from hindsight_core.models.reflection import MentalModel, MentalModelRequest, MentalModelVersion
from hindsight_core.models.results import RecalledMemory
from hindsight_core.ports import Asker
from hindsight_core.reflect import freshness, pages
from hindsight_core.reflect.freshness import Standing
from hindsight_core.reflect.prompt import Stance
from hindsight_core.storage.tables import directives, jobs
from hindsight_core.storage.tables import mental_models as stored
from hindsight_core.storage.tables.jobs import JobClaim
from hindsight_core.storage.tables.reader import Reader

REFRESH = "refresh"
_ATTEMPTS = 3


def read(engine: Engine, bank_id: str, standing: Standing) -> MentalModel:
    """The model as callers see it. Queues a review if an expiry has made it stale."""
    stale = freshness.is_stale(engine, bank_id, standing)
    if stale and standing.seq <= standing.model.checked_seq:
        # Only an expiry makes a model stale without a write, so nothing else has queued a review.
        with engine.ledger.read(bank_id) as reader:
            asked = stored.is_queued(reader, REVIEW) or stored.is_queued(reader, REFRESH, _ids(standing))
        if not asked:
            with engine.ledger.edit(bank_id) as reader:
                stored.queue_once(reader, REVIEW)
    return freshness.present(bank_id, standing, stale)


def brief_of(request: MentalModelRequest) -> tuple[object, ...]:
    """The fields of a model that its page depends on."""
    return request.source_query, request.max_tokens, frozenset(request.tags), request.agent_id


@dataclass(frozen=True)
class _Written:
    standing: Standing
    draft: pages.Draft
    relevant: list[Entry]
    shown: list[Entry]
    outdated: dict[str, int]


class Refresher:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def run_review(self, claim: JobClaim) -> None:
        """Find the stale models. Digests are made here; what needs the LLM is queued."""
        for standing in self._standings(claim.bank_id):
            if freshness.is_stale(self._engine, claim.bank_id, standing):
                self._renew(claim.bank_id, standing)
            elif standing.seq > standing.model.checked_seq:
                with self._engine.ledger.edit(claim.bank_id) as reader:
                    if stored.current(reader, standing.model.pk) == standing.page:
                        stored.mark_checked(reader, standing.model.pk, standing.seq)
        self._engine.queue.finish(claim)

    def run_refresh(self, claim: JobClaim) -> None:
        """Have the LLM write the pages. No job is queued while this runs, so it queues any follow-up."""
        bank_id = claim.bank_id
        standings = [standing for pk in claim.ids for standing in self._standings(bank_id, pk=int(pk))]
        drafts = {
            standing.model.pk: self._write(bank_id, standing, self._engine.asker(bank_id, claim))
            for standing in standings
            if not _is_generated(standing) or freshness.is_stale(self._engine, bank_id, standing)
        }
        with self._engine.ledger.edit(bank_id) as reader:
            jobs.finish(reader.connection, claim)
            for standing in standings:
                if written := drafts.get(standing.model.pk):
                    settled = self._commit(reader, written)
                else:
                    settled = stored.current(reader, standing.model.pk) == standing.page
                if not settled:
                    stored.queue_once(reader, REFRESH, _ids(standing))
                elif reader.state.seq > standing.seq:
                    stored.queue_once(reader, REVIEW)

    def start(self, bank_id: str, model_id: str) -> None:
        """Give a model that has no page a digest, and queue the LLM's."""
        for standing in self._standings(bank_id, id=model_id):
            self._renew(bank_id, standing)

    def refresh(self, bank_id: str, model_id: str) -> None:
        """Write the page now. If its memories keep changing meanwhile, it stays stale."""
        asker = self._engine.asker(bank_id) if self._engine.llm is not None else None
        for _ in range(_ATTEMPTS):
            for standing in self._standings(bank_id, id=model_id):
                written = self._write(bank_id, standing, asker)
                with self._engine.ledger.edit(bank_id) as reader:
                    if self._commit(reader, written):
                        return

    def _renew(self, bank_id: str, standing: Standing) -> None:
        # A stale page by the LLM is worth more than a digest, so it stays until the LLM replaces it.
        written = None if standing.basis and _is_generated(standing) else self._write(bank_id, standing, None)
        with self._engine.ledger.edit(bank_id) as reader:
            if written and not self._commit(reader, written):
                stored.queue_once(reader, REVIEW)
            # If an LLM wrote the page but this process has none, the job waits for a process that does.
            wants_llm = self._engine.llm is not None or _is_generated(standing)
            if wants_llm and (not written or written.relevant):
                stored.queue_once(reader, REFRESH, _ids(standing), or_running=True)

    def _standings(self, bank_id: str, *, id: str | None = None, pk: int | None = None) -> list[Standing]:
        with self._engine.ledger.read(bank_id) as reader:
            found = stored.find(reader, id=id, pk=pk)
            return [freshness.standing_of(reader, model, self._engine.now()) for model in found]

    def _write(self, bank_id: str, standing: Standing, asker: Asker | None) -> _Written:
        request = standing.model.request
        findings = freshness.find(self._engine, bank_id, request)
        entries = {entry.id: entry for entry in findings.relevant + findings.nearby}
        memories = [
            RecalledMemory(**entry.public_fields(bank_id), score=1, outdated=findings.outdated.get(key, []))
            for key, entry in entries.items()
        ]
        draft = None
        if asker is not None and memories:
            with self._engine.ledger.read(bank_id) as reader:
                rules = directives.in_force(reader, request.tags)
                stance = Stance(reader.settings, rules, self._engine.now())
            draft = pages.write(request, memories, stance, asker)
        draft = draft or pages.digest(memories[: len(findings.relevant)], request.max_tokens)
        relevant = findings.relevant + [entries[citation.id] for citation in draft.based_on]
        outdated = {key: len(parts) for key, parts in findings.outdated.items() if parts}
        return _Written(standing, draft, relevant, [entries[key] for key in draft.shown], outdated)

    def _commit(self, reader: Reader, written: _Written) -> bool:
        """False if the page must be written again, because what it was written from has changed."""
        standing, draft, now = written.standing, written.draft, self._engine.now()
        model = standing.model
        if not (found := stored.find(reader, pk=model.pk)):
            return True
        if brief_of(found[0].request) != brief_of(model.request):
            return False
        live = freshness.visible(reader, draft.shown, model.request.sees, now)
        states = {key: (entry.text, entry.status) for key, entry in live.items()}
        if any(states.get(entry.id) != (entry.text, entry.status) for entry in written.shown):
            return False
        current = stored.current(reader, model.pk)
        rival = current if current != standing.page else None
        # If another writer got there first, the LLM's page wins over a digest, and then the later one.
        ours = (draft.generated, standing.seq)
        if rival and rival.basis and (rival.version.generated, rival.basis.seq) > ours:
            return True
        basis = stored.Basis(
            seq=standing.seq,
            marks={entry.id: freshness.mark_of(entry) for entry in written.relevant},
            known=list(freshness.lineage(reader, written.relevant)),
            shown=draft.shown,
            outdated=written.outdated,
        )
        version = MentalModelVersion(
            content=draft.content, based_on=draft.based_on, generated=draft.generated, refreshed_at=now
        )
        stored.add_page(reader, model.pk, version, basis, freshness.lineage(reader, written.shown))
        if reader.state.seq > standing.seq:
            # The review of a write made meanwhile may have judged the page that this one replaces.
            stored.queue_once(reader, REVIEW)
        return True


def _is_generated(standing: Standing) -> bool:
    return standing.page is not None and standing.page.version.generated


def _ids(standing: Standing) -> list[str]:
    """The job payload for a model: its row number, since its id could be any text."""
    return [str(standing.model.pk)]
