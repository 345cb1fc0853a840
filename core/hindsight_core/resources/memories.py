"""`memory.memories`"""

import builtins
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from hindsight_core.errors import InvalidInputError
from hindsight_core.forget.pipeline import bring_back
from hindsight_core.forget.preview import preview
from hindsight_core.models.changes import EXTRACT, ChangeSet, jobs_for
from hindsight_core.models.entry import EVIDENCE, Entry, new_id
from hindsight_core.models.records import Memory, Revision
from hindsight_core.models.requests import Edit, ForgetRequest, Listing, Scope
from hindsight_core.models.results import ForgetPreview, Moment, Timeline
from hindsight_core.models.values import Kind, MemoryType, Status, TimeLike, check_id
from hindsight_core.observations.correct import corrected, plan_correction, regrade
from hindsight_core.observations.history import history
from hindsight_core.resources.base import Resource, only, page
from hindsight_core.storage.tables import catalog
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.stream.timeline import related
from hindsight_core.text.indexing import embedding_text


class Memories(Resource):
    """Single memories, to inspect and correct. `retain` makes them and `forget` removes them."""

    def list(
        self,
        bank_id: str,
        *,
        types: Iterable[MemoryType] | None = None,
        status: Status | None = None,
        document_id: str | None = None,
        session_id: str | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Memory]:
        """In order of arrival; of every type and status unless told otherwise."""
        listing = Listing.of({key: value for key, value in locals().items() if key in Listing.model_fields})
        with self._read(bank_id) as reader:
            found = catalog.list_entries(reader, listing, self._view(reader))
            return [entry.as_memory(bank_id) for entry in found]

    def get(self, bank_id: str, memory_id: str) -> Memory:
        with self._read(bank_id) as reader:
            return self._entry(reader, memory_id).as_memory(bank_id)

    def history(self, bank_id: str, memory_id: str) -> builtins.list[Revision]:
        """Oldest first: when it was formed, strengthened, weakened, corrected and superseded, and by what."""
        with self._read(bank_id) as reader:
            return history(reader, self._entry(reader, memory_id))

    def timeline(
        self, bank_id: str, memory_id: str, *, around: int = 2, agent_id: str | None = None
    ) -> Timeline:
        """Look back from a memory: where it was said, its causes and revisions, and the turns around each."""
        count, scope = page(around).limit or 0, Scope.of({"agent_id": agent_id})
        with self._read(bank_id) as reader:
            found = related(reader, self._entry(reader, memory_id), count, self._view(reader, scope))
        fields = (entry.public_fields(bank_id) | {"relation": relation} for relation, entry in found)
        return Timeline(map(Moment.model_validate, fields))

    def update(
        self,
        bank_id: str,
        memory_id: str,
        *,
        text: str | None = None,
        importance: float | None = None,
        kind: Kind | None = None,
    ) -> Memory:
        """Correct a memory; the facts, observations and mental models that depend on it follow.

        An observation's text is overruled, not rewritten: it is superseded, and its successor is returned.
        """
        edit = Edit.of({"text": text, "importance": importance, "kind": kind})
        if edit.text is not None:
            memory_id = self._correct(check_id(bank_id), memory_id, edit.text).id
        if values := edit.model_dump(exclude_unset=True, exclude={"text"}):
            self._engine.write(
                check_id(bank_id), lambda reader: regrade(reader, self._entry(reader, memory_id), values)
            )
        return self.get(bank_id, memory_id)

    def _correct(self, bank_id: str, memory_id: str, text: str) -> Memory:
        engine = self._engine
        wording = engine.redact([bank_id], text)
        with self._read(bank_id) as reader:
            before = self._entry(reader, memory_id)
        if wording == before.text:
            return self.get(bank_id, memory_id)
        draft = corrected(before, wording, engine.now())
        vector = engine.embedder.embed_passages([embedding_text(draft)])[0]

        def plan(reader: Reader) -> ChangeSet:
            current = self._entry(reader, memory_id)
            after = replace(corrected(current, wording, engine.now()), id=draft.id, vector=vector)
            if current.form == "passage" and reader.items_among([current.document_id or ""]):
                raise InvalidInputError(
                    "this memory comes from a stored item; put the item again to change it"
                )
            changes = plan_correction(reader, current, after)
            if engine.llm and current.form == "passage":
                after.extracted = False
                changes.jobs += jobs_for(EXTRACT, new_id(), [after.id])
            return changes

        engine.write(bank_id, plan)
        with self._read(bank_id) as reader:
            overruling = reader.dependents([draft.id] if draft.id != memory_id else [], EVIDENCE)
        return self.get(bank_id, overruling[0].id if overruling else draft.id)

    def preview_forget(
        self,
        bank_id: str,
        *,
        memory_id: str | None = None,
        document_id: str | None = None,
        session_id: str | None = None,
        entity: str | None = None,
        tags: Iterable[str] | None = None,
        before: TimeLike | None = None,
        mode: Literal["erase", "archive", "demote"] = "erase",
    ) -> ForgetPreview:
        """What `forget` would take with these arguments, derived memories too. Nothing is changed."""
        request = ForgetRequest.of(
            {key: value for key, value in locals().items() if key in ForgetRequest.model_fields}
        )
        self._runtime.deferred.wait(check_id(bank_id))
        return preview(self._engine, bank_id, request)

    def restore(self, bank_id: str, memory_id: str) -> Memory:
        """Undo `forget` with mode `"archive"` or `"demote"`."""
        return self._bring_back(bank_id, memory_id, "archived")

    def approve(self, bank_id: str, memory_id: str) -> Memory:
        """Let in a memory that the review gate holds as `pending`. To reject one, `forget` it."""
        return self._bring_back(bank_id, memory_id, "pending")

    def _bring_back(self, bank_id: str, memory_id: str, status: str) -> Memory:
        def plan(reader: Reader) -> ChangeSet:
            changes = bring_back(reader, self._entry(reader, memory_id), status)
            passages = (entry for entry in changes.changed.values() if entry.form == "passage")
            unread = [passage.id for passage in passages if not passage.extracted]
            changes.jobs += jobs_for(EXTRACT, new_id(), unread if self._engine.llm else [])
            return changes

        self._engine.write(check_id(bank_id), plan)
        return self.get(bank_id, memory_id)

    def _entry(self, reader: Reader, memory_id: str) -> Entry:
        found = reader.entries([check_id(memory_id, "memory_id")]).values()
        return only([*filter(self._view(reader).lasts, found)], "memory", memory_id, reader.bank_id)
