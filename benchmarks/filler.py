"""Large banks, filled with no model running.

A filler memory joins halves of two LoCoMo turns, and takes the mean of their real vectors with a little
noise. Each of its sentences takes the same vector. The heads and the beliefs do their real work on the first
10,000. Past that, those passages are copied inside the ledger with their readings, as later conversations and
with new noise. The indexes are built as ever.
"""

import random
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
from remembering import remembering_embedder

from hindsight_core import Hindsight
from hindsight_core.heads.sentences import AS_EMBEDDED, sentence_spans
from hindsight_core.ports import Floats
from hindsight_core.providers.local import LocalEmbedder

_BATCH, _ORIGINALS = 2000, 10_000
_NOISE = 0.005
# Each table, its column that leads to a passage, and the passage's column that it holds.
_COPIED = (
    ("documents", "id", "document_id"),
    ("mentions", "memory", "id"),
    ("readings", "memory", "id"),
    ("memories", "id", "id"),
)


class Filler:
    def __init__(self, turns: list[dict[str, Any]]) -> None:
        self._turns = turns
        self._real = remembering_embedder()
        self._vectors = self._real.embed_passages([f"{turn['speaker']}: {turn['content']}" for turn in turns])
        self._made: dict[str, Floats] = {}

    def fill(self, store: Path, sizes: dict[str, int]) -> None:
        """Bring each bank to its size, going on from where an earlier run stopped."""
        # Not a subclass, which the store would take for another model.
        embedder = LocalEmbedder()
        embedder.embed_passages = self._embed
        with Hindsight(store, embedder=embedder) as memory:
            held = {bank.id: memory.banks.stats(bank.id).documents for bank in memory.banks.list()}
            for bank_id, wanted in sizes.items():
                size = min(wanted, _ORIGINALS)
                for start in range(held.get(bank_id, 0), size, _BATCH):
                    self._made.clear()
                    numbers = range(start, min(start + _BATCH, size))
                    memory.retain_batch(bank_id, [self._item(bank_id, number) for number in numbers])
                    memory.flush()
        large = {bank_id: size for bank_id, size in sizes.items() if size > _ORIGINALS}
        for bank_id, size in large.items():
            _copy_up_to(size, store, bank_id)
        with Hindsight(store, embedder=embedder) as memory:
            for bank_id in large:
                memory._runtime.engine.indexes.chroma.want(bank_id)
            memory.flush()

    def _item(self, bank_id: str, number: int) -> dict[str, Any]:
        chance = random.Random(f"{bank_id} {number}")
        pair = [chance.randrange(len(self._turns)) for _ in range(2)]
        one, two = (self._turns[at]["content"].split() for at in pair)
        text = " ".join(one[: len(one) // 2 + 1] + two[len(two) // 2 :])
        speaker = self._turns[pair[0]]["speaker"]
        noise = np.random.default_rng(number).normal(0, _NOISE, self._vectors.shape[1])
        vector = self._vectors[pair].mean(axis=0) + noise
        sentences = [AS_EMBEDDED.format(text[start:end]) for start, end in sentence_spans(text)]
        self._made |= dict.fromkeys([f"{speaker}: {text}", *sentences], vector / np.linalg.norm(vector))
        said = self._turns[0]["timestamp"] + timedelta(minutes=number)
        return {"content": text, "speaker": speaker, "timestamp": said, "session_id": str(number // 20)}

    def _embed(self, texts: Sequence[str]) -> Floats:
        rows = [
            self._made[text] if text in self._made else self._real.embed_passages([text])[0] for text in texts
        ]
        return np.array(rows, np.float32)


def _copy_up_to(size: int, store: Path, bank_id: str) -> None:
    chance = np.random.default_rng(size)

    def perturbed(packed: bytes) -> bytes:
        vector = np.frombuffer(packed, "<f4")
        vector = vector + chance.normal(0, _NOISE, len(vector))
        return (vector / np.linalg.norm(vector)).astype("<f4").tobytes()

    with closing(sqlite3.connect(store / "ledger.sqlite3")) as ledger:
        ledger.create_function("perturbed", 1, perturbed)
        (bank,) = ledger.execute("SELECT pk FROM banks WHERE id = ?", [bank_id]).fetchone()
        passages = f"FROM memories WHERE bank = {bank} AND form = 'passage'"
        while (held := ledger.execute(f"SELECT count(*) {passages}").fetchone()[0]) < size:
            first = f"{passages} ORDER BY pk LIMIT {min(size - held, _ORIGINALS)}"
            later = held * 60_000_000
            renamed = {name: f"'{held:06x}' || substr({name}, 7)" for name in ("id", "memory", "document_id")}
            moved = {name: f"{name} + {later}" for name in ("mentioned_at", "occurred_start", "occurred_end")}
            changes = renamed | moved | {"pk": "NULL", "seq": f"(SELECT seq FROM banks WHERE pk = {bank})"}
            changes |= {
                "session_id": f"'{held} ' || session_id",
                "vector": "perturbed(vector)",
                "revises": "''",
            }
            changes |= {"status": "'current'", "superseded_at": "NULL", "covered": "0"}
            with ledger:
                ledger.execute("UPDATE banks SET seq = seq + 1 WHERE pk = ?", [bank])
                for table, key, of_passage in _COPIED:
                    columns = [row[1] for row in ledger.execute(f"PRAGMA table_info({table})")]
                    values = ", ".join(changes.get(name, name) for name in columns)
                    chosen = f"bank = {bank} AND {key} IN (SELECT {of_passage} {first})"
                    order = "ORDER BY pk + 0" if "pk" in columns else ""
                    ledger.execute(f"INSERT INTO {table} SELECT {values} FROM {table} WHERE {chosen} {order}")
