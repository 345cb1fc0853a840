"""`memory.mental_models`"""

import builtins
from collections.abc import Iterable

from hindsight_core.errors import InvalidInputError
from hindsight_core.models import reflection
from hindsight_core.models.entry import new_id
from hindsight_core.models.reflection import PAGE_TOKENS, MentalModel, MentalModelRequest, MentalModelVersion
from hindsight_core.models.requests import Scope
from hindsight_core.models.times import to_micros
from hindsight_core.models.values import check_id
from hindsight_core.reflect.freshness import standing_of, visible
from hindsight_core.reflect.mental_models import Refresher, brief_of, read
from hindsight_core.resources.base import Resource, only, page
from hindsight_core.storage.tables import mental_models as stored
from hindsight_core.storage.tables.reader import Reader


class MentalModels(Resource):
    """Standing questions whose answers are kept up to date. Only `refresh` waits for an LLM.

    >>> diet = memory.mental_models.create("alice", "Diet", "What does Alice eat and avoid?")
    >>> print(memory.mental_models.get("alice", diet.id).content)
    """

    def create(
        self,
        bank_id: str,
        name: str,
        source_query: str,
        *,
        id: str | None = None,
        tags: Iterable[str] | None = None,
        agent_id: str | None = None,
        max_tokens: int = PAGE_TOKENS,
        pinned: bool = False,
    ) -> MentalModel:
        """Returns it with a digest of what is known. An LLM, if there is one, writes its page shortly.

        It draws on the memories that have all of `tags`, and on private ones only of `agent_id`.
        """
        given = {key: value for key, value in locals().items() if key in MentalModelRequest.model_fields}
        given = self._redacted(bank_id, given, "name", "source_query")
        request = MentalModelRequest.of(given | {"id": new_id() if id is None else id})
        with self._engine.ledger.edit(check_id(bank_id)) as reader:
            if stored.find(reader, id=request.id):
                raise InvalidInputError(
                    f"bank {bank_id!r} already has a mental model {id!r}; update it, or choose another id"
                )
            stored.add(reader, request, to_micros(self._engine.now()))
        Refresher(self._engine).start(bank_id, request.id)
        return self.get(bank_id, request.id)

    def get(self, bank_id: str, mental_model_id: str) -> MentalModel:
        with self._read(bank_id) as reader:
            standing = standing_of(reader, _find(reader, mental_model_id), self._engine.now())
        return read(self._engine, bank_id, standing)

    def list(
        self,
        bank_id: str,
        *,
        pinned: bool | None = None,
        tags: Iterable[str] | None = None,
        agent_id: str | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[MentalModel]:
        """Oldest first: those that have all of `tags`. An agent's own are listed only with its `agent_id`."""
        given = {"pinned": pinned, "tags": tags, "agent_id": agent_id, "limit": limit, "offset": offset}
        listing = reflection.MentalModelListing.of(given)
        scope = Scope.of({"tags": listing.tags, "tags_match": "all_strict", "agent_id": listing.agent_id})
        with self._read(bank_id) as reader:
            found = [model for model in stored.find(reader) if model.request.is_open_to(scope)]
            found = [model for model in found if listing.pinned in (None, model.request.pinned)]
            chosen = found[listing.offset :][: listing.limit]
            standings = [standing_of(reader, model, self._engine.now()) for model in chosen]
        return [read(self._engine, bank_id, standing) for standing in standings]

    def update(
        self,
        bank_id: str,
        mental_model_id: str,
        *,
        name: str | None = None,
        source_query: str | None = None,
        tags: Iterable[str] | None = None,
        max_tokens: int | None = None,
        pinned: bool | None = None,
    ) -> MentalModel:
        """What is left out stays. A new question or size starts a new page, and new tags a new history."""
        given = {key: value for key, value in locals().items() if key in MentalModelRequest.model_fields}
        given = self._redacted(bank_id, given, "name", "source_query")
        with self._engine.ledger.edit(check_id(bank_id)) as reader:
            old = _find(reader, mental_model_id)
            changes = {key: value for key, value in given.items() if value is not None}
            new = MentalModelRequest.of(dict(old.request) | changes)
            stored.change(reader, old.pk, new)
            if set(new.tags) != set(old.request.tags):
                stored.clear_history(reader, old.pk)
            if rewritten := brief_of(new) != brief_of(old.request):
                stored.withdraw(reader, old.pk)
        if rewritten:
            Refresher(self._engine).start(bank_id, new.id)
        return self.get(bank_id, new.id)

    def delete(self, bank_id: str, mental_model_id: str) -> bool:
        """Delete it with its history; the memories stay. False if there was none."""
        with self._engine.ledger.edit(check_id(bank_id)) as reader:
            found = stored.find(reader, id=check_id(mental_model_id, "mental_model_id"))
            for model in found:
                stored.remove(reader, model.pk)
        return bool(found)

    def refresh(self, bank_id: str, mental_model_id: str) -> MentalModel:
        """Write the page now, stale or not: with the LLM if there is one, and otherwise as a digest."""
        Refresher(self._engine).refresh(check_id(bank_id), check_id(mental_model_id, "mental_model_id"))
        return self.get(bank_id, mental_model_id)

    def history(
        self, bank_id: str, mental_model_id: str, *, limit: int | None = None, offset: int = 0
    ) -> builtins.list[MentalModelVersion]:
        """Its last ten pages, newest first, less any that drew on a memory since erased or expired."""
        wanted = page(limit, offset)
        with self._read(bank_id) as reader:
            model = _find(reader, mental_model_id)
            pages = [(old.version, old.basis.shown) for old in stored.history(reader, model.pk) if old.basis]
            ids = {key for _, shown in pages for key in shown}
            live = visible(reader, ids, model.request.sees, self._engine.now())
        versions = [version for version, shown in pages if version.content and live.keys() >= set(shown)]
        return versions[wanted.offset :][: wanted.limit]


def _find(reader: Reader, mental_model_id: str) -> stored.StoredModel:
    found = stored.find(reader, id=check_id(mental_model_id, "mental_model_id"))
    return only(found, "mental model", mental_model_id, reader.bank_id)
