"""`memory.directives`"""

from collections.abc import Iterable

from hindsight_core.models.reflection import Directive, DirectiveListing, DirectiveRequest
from hindsight_core.models.times import to_micros
from hindsight_core.models.values import check_id
from hindsight_core.resources.base import Resource, only
from hindsight_core.storage.tables import directives
from hindsight_core.storage.tables.reader import Reader


class Directives(Resource):
    """Rules that reflect follows.

    >>> memory.directives.create("alice", "Units", "Give distances in kilometres.")
    """

    def create(
        self,
        bank_id: str,
        name: str,
        content: str,
        *,
        priority: int = 0,
        tags: Iterable[str] | None = None,
        is_active: bool = True,
    ) -> Directive:
        """Without tags it always applies; with tags, to calls that have one of them."""
        given = {"name": name, "content": content, "priority": priority, "tags": tags, "is_active": is_active}
        request = DirectiveRequest.of(self._redacted(bank_id, given, "name", "content"))
        with self._engine.ledger.edit(check_id(bank_id)) as reader:
            return _get(reader, directives.add(reader, request, to_micros(self._engine.now())))

    def list(
        self, bank_id: str, *, tags: Iterable[str] | None = None, limit: int | None = None, offset: int = 0
    ) -> list[Directive]:
        """Highest priority first. With `tags`, even none, only the active ones that apply to such a call."""
        listing = DirectiveListing.of({"tags": tags, "limit": limit, "offset": offset})
        with self._read(bank_id) as reader:
            found = directives.find(reader) if tags is None else directives.in_force(reader, listing.tags)
        return found[listing.offset :][: listing.limit]

    def get(self, bank_id: str, directive_id: str) -> Directive:
        with self._read(bank_id) as reader:
            return _get(reader, directive_id)

    def update(
        self,
        bank_id: str,
        directive_id: str,
        *,
        name: str | None = None,
        content: str | None = None,
        priority: int | None = None,
        tags: Iterable[str] | None = None,
        is_active: bool | None = None,
    ) -> Directive:
        """What is left out stays as it is."""
        given = {"name": name, "content": content, "priority": priority, "tags": tags, "is_active": is_active}
        given = self._redacted(bank_id, given, "name", "content")
        with self._engine.ledger.edit(check_id(bank_id)) as reader:
            old = _get(reader, directive_id)
            merged = {key: getattr(old, key) if value is None else value for key, value in given.items()}
            directives.change(reader, old.id, DirectiveRequest.of(merged))
            return _get(reader, old.id)

    def delete(self, bank_id: str, directive_id: str) -> bool:
        """False if there was none."""
        with self._engine.ledger.edit(check_id(bank_id)) as reader:
            return directives.remove(reader, check_id(directive_id, "directive_id"))


def _get(reader: Reader, directive_id: str) -> Directive:
    found = directives.find(reader, check_id(directive_id, "directive_id"))
    return only(found, "directive", directive_id, reader.bank_id)
