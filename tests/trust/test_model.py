"""Random histories over several banks, held to a plain model."""

import shutil
import tempfile
from datetime import UTC, datetime, timedelta
from itertools import groupby

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from hindsight_core import Hindsight
from hindsight_core.testing import HashEmbedder

pytestmark = pytest.mark.both_back_ends

BANKS = ["a", "A", "../a"]
banks = st.sampled_from(BANKS[:1] * 2 + BANKS)
documents = st.sampled_from("pqrstu")
towns = st.sampled_from(["Tartu", "Ghent", "Oslo"])
tags = st.sampled_from([(), (), ("x",)])


class Store(RuleBasedStateMachine):
    def __init__(self, urls_for):
        super().__init__()
        self.folder = tempfile.mkdtemp()
        self.urls = urls_for(self.folder)
        self.memory = self.open()
        self.model = {bank: {} for bank in BANKS}  # document: (time, town, tags)
        self.writes = 0

    def open(self):
        return Hindsight(self.folder, embedder=HashEmbedder(), reranker=None, **self.urls)

    def teardown(self):
        try:
            self.consolidate()
        finally:
            self.memory.close()
            shutil.rmtree(self.folder)

    @rule(
        bank=banks,
        statements=st.lists(st.tuples(documents, towns, st.integers(0, 9), tags), min_size=1, max_size=4),
    )
    def retain_or_replace(self, bank, statements):
        items = []
        for document, town, day, its_tags in statements:
            self.writes += 1
            at = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=day, seconds=self.writes)
            items.append(
                {"content": f"I live in {town}", "timestamp": at, "document_id": document, "tags": its_tags}
            )
            self.model[bank][document] = (at, town, its_tags)
        self.memory.retain_batch(bank, items)

    @rule(bank=banks, document=documents)
    def forget_document(self, bank, document):
        assert self.memory.forget(bank, document_id=document) == bool(self.model[bank].pop(document, None))

    @rule(bank=banks, town=towns)
    def forget_entity(self, bank, town):
        kept = {name: said for name, said in self.model[bank].items() if said[1] != town}
        assert self.memory.forget(bank, entity=town) == len(self.model[bank]) - len(kept)
        self.model[bank] = kept

    @rule(bank=banks)
    def delete_bank(self, bank):
        self.memory.banks.delete(bank)
        self.model[bank] = {}

    @rule()
    def reopen(self):
        self.memory.close()
        self.memory = self.open()

    @rule()
    def reindex(self):
        self.memory.banks.reindex()

    @rule()
    def consolidate(self):
        assert not self.memory.flush(60)
        for bank, known in self.model.items():
            expected = []
            for scope in ((), ("x",)):
                story = sorted(said for said in known.values() if said[2] == scope)
                stays = [(town, len(list(run))) for town, run in groupby(story, key=lambda said: said[1])]
                expected += [
                    (scope, f"I live in {town}", proofs, at == len(stays))
                    for at, (town, proofs) in enumerate(stays, 1)
                ]
            beliefs = self.memory.memories.list(bank, types=["observation"])
            assert sorted(
                (tuple(x.tags), x.text, x.proof_count, x.status == "current") for x in beliefs
            ) == sorted(expected)
            status_of = {source.id: x.status for x in beliefs for source in x.evidence}
            assert {x.id: x.status for x in self.memory.memories.list(bank, types=["world"])} == status_of

    @invariant()
    def holds_what_the_model_holds(self):
        for bank, known in self.model.items():
            texts = {name: f"I live in {town}" for name, (_, town, _) in known.items()}
            assert {x.id: x.text for x in self.memory.documents.list(bank)} == texts
            assert {x.text for x in self.memory.recall(bank, "Where do I live?")} == set(texts.values())
            assert {x.name for x in self.memory.entities.list(bank)} == {
                town for _, town, _ in known.values()
            }


def test_any_history_leaves_what_the_model_holds(back_end):
    few = settings(derandomize=True, max_examples=12, stateful_step_count=16, deadline=None)
    run_state_machine_as_test(lambda: Store(back_end), settings=few)
