"""The consolidate job: work out the beliefs that new passages bear on."""

from hindsight_core.engine import Engine
from hindsight_core.models.changes import ChangeSet
from hindsight_core.storage.tables.jobs import JobClaim


def run(engine: Engine, claim: JobClaim) -> None:
    """Name the passages as ones to revisit. The commit's aftermath then replays their beliefs."""
    engine.write(claim.bank_id, lambda reader: ChangeSet(revisit=set(claim.ids)), claim)
