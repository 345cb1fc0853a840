"""The consolidate job: work out the beliefs that new passages bear on."""

from contextlib import suppress

from hindsight_core.engine import Engine
from hindsight_core.models.changes import ChangeSet
from hindsight_core.observations.reading import NO_EMBEDDER, read_due
from hindsight_core.storage.tables.jobs import JobClaim


def run(engine: Engine, claim: JobClaim) -> None:
    """Have new passages read, and name them as ones to revisit. The aftermath replays their beliefs."""
    with suppress(*NO_EMBEDDER):
        read_due(engine, claim.bank_id, len(claim.ids))
    engine.write(claim.bank_id, lambda reader: ChangeSet(revisit=set(claim.ids)), claim)
