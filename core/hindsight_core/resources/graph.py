"""`memory.graph`"""

import os
import tempfile
from pathlib import Path

from hindsight_core.errors import InvalidInputError, StorageError
from hindsight_core.resources.banks import existing
from hindsight_core.resources.base import Resource
from hindsight_core.storage.search.kuzu import export
from hindsight_core.storage.tables import entities
from hindsight_core.storage.tables.reader import lasting


class Graph(Resource):
    """A bank's memories and entities, and the edges between them."""

    def export(self, bank_id: str, path: str | os.PathLike[str]) -> Path:
        """Write the bank as a Kuzu database, for your own Cypher. It is a copy: erasure doesn't reach it."""
        target = Path(path).expanduser()
        if target.exists():
            raise InvalidInputError(f"{target} exists already; give the path of a new file")
        with self._read(bank_id) as reader:
            memories = list(filter(self._view(reader).lasts, existing(reader).everything()))
            known = entities.entities_of(reader, lasting(self._view(reader)))
            main_key = entities.aliases_of(reader).main_key
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=target.parent) as folder:
                draft = Path(folder, "graph")
                aliases = {alias: known[main] for alias, main in main_key.items() if main in known}
                export(draft, memories, known | aliases)
                draft.chmod(0o600)
                draft.replace(target)
        except (OSError, RuntimeError) as error:
            raise StorageError(f"can't write the graph to {target}: {error}") from error
        return target
