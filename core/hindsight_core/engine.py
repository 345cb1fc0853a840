"""What every pipeline works with: a store's ledger, indexes, job queue, models and clock."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from hindsight_core.errors import InvalidInputError
from hindsight_core.models.changes import ChangeSet
from hindsight_core.models.records import Memory
from hindsight_core.models.settings import BankSettings
from hindsight_core.ports import Asker, Reranker
from hindsight_core.providers.llm import Gateway
from hindsight_core.providers.llm.pause import Pause
from hindsight_core.storage.bound import BoundBank
from hindsight_core.storage.checkpoints import Checkpoints
from hindsight_core.storage.ledger import Ledger
from hindsight_core.storage.search.indexes import Indexes
from hindsight_core.storage.search.vector_space import VectorSpace
from hindsight_core.storage.tables import usage
from hindsight_core.storage.tables.jobs import JobClaim, JobQueue
from hindsight_core.storage.tables.prompts import PromptLog
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.text.redaction import Redactor, redactor_for


@dataclass(frozen=True)
class Engine:
    ledger: Ledger
    indexes: Indexes
    queue: JobQueue
    embedder: VectorSpace
    reranker: Reranker | None
    llm: Gateway | None
    now: Callable[[], datetime]
    checkpoints: Checkpoints
    prompts: PromptLog
    importance: Callable[[Memory], float | None] | None = None
    embedder_pause: Pause = field(default_factory=Pause)
    # Held while the heads work off what is due, so that two threads don't embed the same sentences.
    reading: threading.RLock = field(default_factory=threading.RLock)

    def bank(self, bank_id: str) -> BoundBank:
        """The ledger and indexes of this bank alone."""
        return BoundBank(bank_id, self.ledger, self.indexes)

    def settings(self, bank_id: str) -> BankSettings:
        """The bank's settings, or the defaults if it doesn't exist yet."""
        with self.ledger.read(bank_id) as reader:
            return reader.settings

    def redact(self, bank_ids: Sequence[str], text: str) -> str:
        """The text as it may go to an embedder or an LLM. Settings are read only if it holds a secret."""
        if Redactor(personal_data=True).text(text) != text:
            for bank_id in bank_ids:
                text = redactor_for(self.settings(bank_id)).text(text)
        return text

    def write(
        self, bank_id: str, plan: Callable[[Reader], ChangeSet], claim: JobClaim | None = None
    ) -> ChangeSet:
        """Commit what `plan` returns, and have the indexes follow. Returns that change set."""
        changes = self.ledger.write(bank_id, plan, claim)
        self.indexes.chroma.want(bank_id)
        return changes

    def end_pauses(self) -> None:
        """Let background jobs call the LLM and the embedder again at once."""
        self.embedder_pause.end()
        if self.llm is not None:
            self.llm.pause.end()

    def asker(self, bank_id: str, claim: JobClaim | None = None) -> Asker:
        """The LLM, with what it spends put down to the bank and to the job, if there is one."""
        if self.llm is None:
            raise InvalidInputError('this needs an LLM; pass one, as in Hindsight(llm="openai/gpt-5.4-mini")')
        with self.ledger.read(bank_id) as reader:
            job = claim.pks[0] if claim else None
            record = partial(usage.record, self.ledger.database, reader.state, job=job)
        return self.llm.asker(record, background=claim is not None)
