from collections import Counter

import pytest

from hindsight_core.runtime import worker
from hindsight_core.testing import HashEmbedder


@pytest.fixture(autouse=True)
def short_back_off(monkeypatch):
    monkeypatch.setattr(worker, "_back_off", lambda failures: 0.01)


class Bank:
    """One bank of a client, with what these tests ask of it."""

    id = "shop::room-7::u42"

    def __init__(self, memory):
        self.memory = memory

    def retain(self, content, **options):
        return self.memory.retain(self.id, content, **options)

    def learn(self, content, **options):
        result = self.retain(content, **options)
        self.flush()
        return result

    def retain_all(self, texts, **options):
        return self.memory.retain_batch(self.id, [{"content": text, **options} for text in texts])

    def flush(self):
        self.memory.flush(60)

    def entries(self, form):
        """Links and forms are not public, so these come from the ledger."""
        with self.memory._runtime.engine.ledger.read(self.id) as reader:
            return [entry for entry in reader.entries_where() if entry.form == form]

    @property
    def facts(self):
        return self.entries("fact")

    @property
    def texts(self):
        return [fact.text for fact in self.facts]

    @property
    def counts(self):
        return sum((Counter(x.counts) for x in self.memory.operations.list(self.id)), Counter())

    def recalled(self, query):
        return " ".join(result.text for result in self.memory.recall(self.id, query))


@pytest.fixture
def bank_with(open_memory):
    def open_(llm, **settings):
        bank = Bank(open_memory(llm=llm, embedder=HashEmbedder(), reranker=None))
        if settings:
            bank.memory.banks.update(bank.id, **settings)
        return bank

    return open_
