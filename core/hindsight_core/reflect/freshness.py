"""What bears on a mental model's question now, and whether its page still reflects that."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hindsight_core.engine import Engine
from hindsight_core.models.entry import EVIDENCE, Entry
from hindsight_core.models.reflection import MentalModel, MentalModelRequest
from hindsight_core.models.requests import RecallRequest, Scope
from hindsight_core.recall.floor import AUTOMATIC_FLOOR
from hindsight_core.recall.run import recall
from hindsight_core.reflect.relevance import Topic
from hindsight_core.storage.tables import mental_models as stored
from hindsight_core.storage.tables.mental_models import Basis, StoredModel, StoredPage
from hindsight_core.storage.tables.reader import Reader

_LEAST_CANDIDATES = 30
_TOKENS_A_LINE = 25
# When recall is this sure of its best result, that counts even if it fails the test of a topic.
_SURE = 0.5


@dataclass(frozen=True)
class Findings:
    """Memories, best first. `nearby` ones may be relevant; an LLM is shown them, but a digest omits them."""

    relevant: list[Entry]
    nearby: list[Entry]
    changed_at: dict[str, int]
    # The parts of passages that no longer hold.
    outdated: dict[str, list[str]]


@dataclass(frozen=True)
class Standing:
    """A model as one transaction saw it."""

    model: StoredModel
    page: StoredPage | None
    seq: int
    # The page's basis, unless the page is missing or may no longer be shown.
    basis: Basis | None
    basis_changed: bool


def standing_of(reader: Reader, model: StoredModel, now: datetime) -> Standing:
    """The model with its page, and whether the memories behind that page have changed."""
    page = stored.current(reader, model.pk)
    basis = page.basis if page else None
    if basis is None:
        return Standing(model, page, reader.state.seq, None, True)
    live = visible(reader, {*basis.marks, *basis.shown}, model.request.sees, now)
    changed = any(key not in live or mark_of(live[key]) != mark for key, mark in basis.marks.items())
    may_show = live.keys() >= set(basis.shown)
    return Standing(model, page, reader.state.seq, basis if may_show else None, changed)


def is_stale(engine: Engine, bank_id: str, standing: Standing) -> bool:
    """Whether the page is missing, or the memories that bear on its question have changed."""
    if (basis := standing.basis) is None or standing.basis_changed:
        return True
    if standing.seq <= standing.model.checked_seq:
        return False
    findings = find(engine, bank_id, standing.model.request)
    parts = {key: len(outdated) for key, outdated in findings.outdated.items() if key in basis.marks}
    if any(count != basis.outdated.get(key, 0) for key, count in parts.items()):
        return True
    # Any write shifts the ranks a little, so count only memories that have themselves changed.
    changed = (entry for entry in findings.relevant if findings.changed_at[entry.id] > basis.seq)
    newcomers = [entry for entry in changed if entry.id not in basis.marks]
    known = set(basis.known)
    with engine.ledger.read(bank_id) as reader:
        return any(_is_news(reader, entry, known) for entry in newcomers)


def _is_news(reader: Reader, entry: Entry, known: set[str]) -> bool:
    """Whether the entry adds anything. A fact or belief that only restates the page's sources doesn't."""
    if entry.form == "passage":
        return entry.id not in known
    passages = {source.id for source in lineage(reader, [entry]).values() if source.form == "passage"}
    return not passages or not passages <= known or bool(entry.corrections)


def present(bank_id: str, standing: Standing, stale: bool) -> MentalModel:
    """The model as callers see it. It is blank if its page may not be shown."""
    blank: dict[str, Any] = {"content": "", "based_on": [], "generated": False, "refreshed_at": None}
    page = dict(standing.page.version) if standing.page and standing.basis else blank
    return MentalModel(**dict(standing.model.request), **page, bank_id=bank_id, is_stale=stale)


def find(engine: Engine, bank_id: str, model: MentalModelRequest) -> Findings:
    """The memories that bear on the model's question now."""
    limit = max(_LEAST_CANDIDATES, model.max_tokens // _TOKENS_A_LINE)
    search = {"query": model.source_query, "budget": "low", "limit": limit, "max_tokens": 400 * limit}
    recalled = recall(engine, [bank_id], RecallRequest.of(dict(model.sees) | search))
    scores = {memory.id: memory.score for memory in recalled}
    with engine.ledger.read(bank_id) as reader:
        live = visible(reader, scores, model.sees, engine.now())
        later = {entry.superseded_by for entry in live.values() if entry.superseded_by}
        successors = visible(reader, later, model.sees, engine.now())
        stamps = stored.stamps(reader, {*live, *successors})
    # Leave insights out, so that a page doesn't rest on what an LLM concluded earlier.
    entries = [live[key] for key in scores if key in live and live[key].form != "insight"]
    topic = Topic(model.source_query, [entry.speaker for entry in entries if entry.speaker], engine.embedder)
    chosen = [entry for entry in entries if topic.covers(entry, stamps[entry.id].vector)]
    chosen = chosen or [entry for entry in entries[:1] if scores[entry.id] >= _SURE]
    # What replaced a relevant memory is relevant too, however it is worded.
    stated = {key for entry in chosen for key in (entry.id, *entry.linked("supports"))}
    successors = {key: new for key, new in successors.items() if stated.isdisjoint(new.linked("supports"))}
    pairs = ((successors.get(entry.superseded_by or ""), entry) for entry in chosen)
    relevant = {entry.id: entry for pair in pairs for entry in pair if entry}
    nearby = [entry for entry in entries if entry.id not in relevant and scores[entry.id] >= AUTOMATIC_FLOOR]
    changed_at = {key: stamp.seq for key, stamp in stamps.items()}
    outdated = {memory.id: memory.outdated for memory in recalled}
    return Findings(list(relevant.values()), nearby, changed_at, outdated)


def visible(reader: Reader, ids: Collection[str], scope: Scope, now: datetime) -> dict[str, Entry]:
    """Those of the memories that a recall in the scope could return."""
    view = reader.view(now, scope)
    return {memory_id: entry for memory_id, entry in reader.entries(ids).items() if view.shows(entry)}


def lineage(reader: Reader, entries: Iterable[Entry]) -> dict[str, Entry]:
    """The entries with their sources, down to the passages."""
    found = layer = {entry.id: entry for entry in entries}
    while layer:
        sources = {link.other for entry in layer.values() for link in entry.links if link.kind in EVIDENCE}
        layer = reader.entries(sources - found.keys())
        found = found | layer
    return found


def mark_of(entry: Entry) -> str:
    """A string that changes whenever the memory's text, status or number of proofs does."""
    return f"{entry.revision} {entry.status} {entry.proof_count}"
