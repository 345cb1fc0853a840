"""What our own adapters, commands, hooks and ingest need of a client besides its public verbs."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, suppress
from typing import TypeVar

from hindsight_core.chat import block, evaluation, policy
from hindsight_core.chat.continuity import last_messages
from hindsight_core.chat.notices import without_acknowledgement
from hindsight_core.errors import ModelError, StorageError
from hindsight_core.forget import pipeline
from hindsight_core.forget.run import forget_for_agent
from hindsight_core.models.changes import ChangeSet
from hindsight_core.models.messages import Message
from hindsight_core.models.reflection import ReflectResult
from hindsight_core.models.requests import (
    BlockRequest,
    ChatOptions,
    FeedbackRequest,
    ForgetRequest,
    RetainItem,
)
from hindsight_core.models.results import RecallResult
from hindsight_core.observations import lessons
from hindsight_core.observations.feedback import feedback
from hindsight_core.observations.reading import read_due
from hindsight_core.ports import BankReader
from hindsight_core.resources.base import Resource
from hindsight_core.runtime import telemetry
from hindsight_core.storage.tables.integrity import paused_operations
from hindsight_core.storage.tables.jobs import COMPACT, SCRUB
from hindsight_core.storage.tables.reader import Reader

T = TypeVar("T")


class ChatPort(Resource):
    """The call before a turn and the call after it, and the searches of tools and retrievers."""

    def before(self, bank_id: str, request: BlockRequest) -> str:
        """The prompt block."""
        with telemetry.span("recall", bank_id, request.query) as noted:
            assembled = block.assemble(self._engine, bank_id, request)
            noted["memories"] = len(assembled.recalled)
        self._runtime.triggers.fire("recall", lambda: assembled.recalled)
        held = ((memory.bank_id, memory.id) for memory in assembled.recalled)
        self._engine.prompts.note(bank_id, request.session_id, held)
        self._engine.prompts.count(bank_id, given=True, empty=not assembled.text, full=assembled.is_full)
        return assembled.text

    def after(self, bank_id: str, messages: Sequence[Message], session_id: str, options: ChatOptions) -> None:
        """Add to the conversation what the turn policy keeps of the messages."""
        kept = list(policy.kept(messages, lambda text: self._engine.redact([bank_id], text)))
        kept = without_acknowledgement(self._engine, bank_id, kept, session_id, options)
        labels = {"speaker": options.speaker, "tags": options.tags, "agent_id": options.agent_id}
        place = {
            "session_id": session_id,
            "document_id": policy.document_of(session_id),
            "update_mode": "append",
        }
        if kept:
            (result,) = self._runtime.retain(bank_id, [RetainItem.of({"content": kept} | labels | place)])
            lessons.learn(self._engine, bank_id, options.lessons_bank or bank_id, kept, result.memory_ids)

    def begin(self, bank_id: str, messages: Sequence[Message], session_id: str, request: BlockRequest) -> str:
        """`before`, and then `after` for the user's message. Through a server, that is one request."""
        text = self.before(bank_id, request)
        self.after(bank_id, messages, session_id, request)
        return text

    def feedback(
        self, bank_id: str, request: FeedbackRequest, may_write: Callable[[str], bool] = bool
    ) -> int:
        """As the verb, within a scope."""
        self._runtime.deferred.wait(bank_id)
        return feedback(self._engine, bank_id, request, may_write)

    def forget(self, bank_id: str, memory_id: str) -> bool:
        """For an agent's tool. False if the memory was only archived, to await the operator's approval."""
        self._runtime.deferred.wait(bank_id)
        return forget_for_agent(self._engine, bank_id, memory_id)

    def explain(self, bank_id: str, request: BlockRequest) -> block.Block:
        """The block with what it holds. No trigger fires, and nothing notes that it was shown."""
        return block.assemble(self._engine, bank_id, request)

    def evaluate(self, bank_id: str, case: evaluation.Case, options: ChatOptions) -> evaluation.Verdict:
        """What a block holds of the expected texts, and where each of the others was lost."""
        return evaluation.evaluate(self._engine, bank_id, case, options)

    def latest(self, bank_id: str, session_id: str, count: int, options: ChatOptions) -> list[dict[str, str]]:
        """The conversation's last messages, oldest first."""
        with self._read(bank_id) as reader:
            return last_messages(reader, self._view(reader, options), session_id, count)

    def search(self, bank_id: str, query: str, options: ChatOptions, **others: object) -> RecallResult:
        """Recall with an adapter's options."""
        with telemetry.span("recall", bank_id, query) as noted:
            found = block.search(self._engine, bank_id, query, options, **others)
            noted["memories"] = len(found)
        self._engine.prompts.count(bank_id, searches=True)
        self._runtime.triggers.fire("recall", lambda: found)
        return found

    def answer(self, bank_id: str, query: str, options: ChatOptions) -> ReflectResult:
        """Reflect with an adapter's options."""
        with telemetry.span("reflect", bank_id, query):
            return block.answer(self._engine, bank_id, query, options)


class CallPort(Resource):
    """The client's threads."""

    async def off_loop(self, call: Callable[[], T], *, slow: bool = False, writes: bool = False) -> T:
        """What `call` returns. One that may wait for an LLM is `slow`."""
        return await self._runtime.off_loop(call, slow=slow, writes=writes)

    def defer(self, bank_id: str, write: Callable[[], None]) -> None:
        """Queue a write and return at once. Writes run in order, and must handle their own errors."""
        self._runtime.deferred.add(bank_id, write)

    def await_deferred(self, bank_id: str) -> None:
        """Return once the bank's deferred writes are made."""
        self._runtime.deferred.wait(bank_id)


class UpkeepPort(Resource):
    """Background work, for the inspector and for a process that is about to exit."""

    def finish_jobs(self, *, llm_seconds: float | None = None) -> None:
        """Finish the jobs that need no LLM; with `llm_seconds`, wait that long for the others too."""
        self._runtime.worker.flush(llm_seconds, local_only=llm_seconds is None or self._engine.llm is None)

    def index(self, bank_id: str) -> bool:
        """Catch the indexes up. True if Chroma then holds all of the bank's vectors."""
        indexes = self._engine.indexes
        indexes.chroma.want(bank_id)
        while indexes.tend(urgent=True):
            pass
        with self._read(bank_id) as reader:
            state = reader.state
        mark = indexes.chroma.indexed_up_to(state)
        with self._read(bank_id) as reader:
            return not reader.vectors_after(mark, 1)

    def why_paused(self, bank_id: str) -> list[str]:
        """The reasons for which the bank's jobs wait for the user, such as an account with no credit."""
        with self._read(bank_id) as reader:
            return list(dict.fromkeys(paused_operations(reader).values()))

    def finish_reading(self, bank_id: str) -> None:
        """Have the heads read all that is due, as in a store of an older release, if that can be done."""
        with suppress(StorageError, ModelError):
            while read_due(self._engine, bank_id):
                pass

    def is_erasing(self) -> bool:
        """True while erased bytes may still be on disk."""
        return self._engine.queue.seconds_to_wait([SCRUB, COMPACT]) is not None

    def load_embedder(self) -> None:
        """Download and build it now, if that is still to do."""
        self._engine.embedder.embed_query("warm")


class IngestPort(Resource):
    """What a bank has already taken in of a file."""

    def read(self, bank_id: str) -> AbstractContextManager[BankReader]:
        """The bank as it is now."""
        return self._read(bank_id)

    def scopes_of(self, bank_id: str, document_id: str) -> list[tuple[list[str], str | None]] | None:
        """Each set of tags and agent in a document. None if there is no such document."""
        with self._read(bank_id) as reader:
            heads, scopes = reader.documents([document_id]), reader.scopes_in(document_id)
        own = [([*heads[document_id].tags], agent) for _, agent in scopes[:1] if heads]
        return scopes + own if heads else None

    def drop(self, bank_id: str, document_id: str) -> None:
        """Erase a deleted file's document, so that it is taken in afresh if the file comes back."""

        def plan(reader: Reader) -> ChangeSet:
            changes = pipeline.forget(reader, ForgetRequest.of({"document_id": document_id}))
            changes.unseen_documents.add(document_id)
            return changes

        self._engine.write(bank_id, plan)

    def mark(self, bank_id: str, document_id: str, marks: Collection[str], outdated: Collection[str]) -> int:
        """Note parts of a document as seen, and remove its outdated passages. Returns how many those were."""
        removed: set[str] = set()

        def plan(reader: BankReader) -> ChangeSet:
            removed.update(reader.entries(outdated))
            changes = ChangeSet(seen={(document_id, mark) for mark in marks}, removed=set(removed))
            left = reader.of_documents([document_id] if removed else [])
            if removed and all(entry.id in removed for entry in left if entry.form == "passage"):
                changes.removed_documents.add(document_id)
            return changes

        self._engine.write(bank_id, plan)
        return len(removed)
