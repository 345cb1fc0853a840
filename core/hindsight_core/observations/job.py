"""The jobs that work out the beliefs which some passages bear on."""

from contextlib import suppress
from dataclasses import replace

from hindsight_core.engine import Engine
from hindsight_core.models.changes import ChangeSet
from hindsight_core.models.entry import Entry
from hindsight_core.observations.aftermath import uncovered
from hindsight_core.observations.reading import NO_EMBEDDER, read_due
from hindsight_core.ports import BankReader
from hindsight_core.retain.passages import when
from hindsight_core.storage.tables.jobs import JobClaim
from hindsight_core.text.indexing import keyword_text


def run(engine: Engine, claim: JobClaim) -> None:
    """Have new passages read, and name them as ones to revisit. The aftermath replays their beliefs."""
    with suppress(*NO_EMBEDDER):
        read_due(engine, claim.bank_id, len(claim.ids))
    engine.write(claim.bank_id, lambda reader: ChangeSet(revisit=set(claim.ids)), claim)


def mend(engine: Engine, claim: JobClaim) -> None:
    """Date and index the passages of an earlier release anew, and replay their beliefs.

    No wording changes.
    """
    with suppress(*NO_EMBEDDER):
        read_due(engine, claim.bank_id, len(claim.ids))
    engine.write(claim.bank_id, lambda reader: _mended(reader, reader.entries(claim.ids)), claim)


def _mended(reader: BankReader, passages: dict[str, Entry]) -> ChangeSet:
    changes, facts = ChangeSet(), reader.facts_of(passages)
    summaries = (entry for entry in reader.dependents(passages, ["supports"]) if entry.form == "summary")
    covered = {source for one in summaries if one.status == "current" for source in one.linked("supports")}
    for entry in (*passages.values(), *facts):
        source = entry if entry.form == "passage" else passages.get(entry.linked("supports")[0], entry)
        mended = replace(entry)
        mended.terms = keyword_text(entry.text, entry.context)
        dates = when(source.text, source.mentioned_at)
        # A fact may have one of several dates of its passage, and then keeps it.
        if (entry.occurred_start, entry.occurred_end) == (source.occurred_start, source.occurred_end):
            mended.occurred_start, mended.occurred_end = dates
        # The first release left these hidden when their summary went.
        if entry.summarised and source.id not in covered:
            mended = uncovered(mended)
        if mended != entry:
            changes.change(mended)
    changes.revisit = {*passages, *(fact.id for fact in facts)}
    return changes
