"""Random histories over several banks, held to a plain model."""

import shutil
import tempfile
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from hindsight_core import Hindsight
from hindsight_core.testing import FixedClock, HashEmbedder
from tests.support.disk import files_holding
from tests.support.exports import exported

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


class Forgetting(RuleBasedStateMachine):
    """Each wording has a name of its own, by which any trace of it is found."""

    def __init__(self, urls_for):
        super().__init__()
        self.folder, self.clock = Path(tempfile.mkdtemp()), FixedClock("2025-01-01")
        self.options = {"embedder": HashEmbedder(), "reranker": None, "clock": self.clock} | urls_for(
            self.folder
        )
        self.memory = Hindsight(self.folder, **self.options)
        self.kept = {}  # id: its names, the latest last; its conversation; when it was said; when it expires
        self.archived, self.erased = set(), []
        self.names = (f"Zq{a}{b}{c}x" for a in "aeiou" for b in "bdfgklmnprt" for c in "aeiou")

    def teardown(self):
        try:
            self.no_file_holds_what_was_erased()
        finally:
            self.memory.close()
            shutil.rmtree(self.folder)

    def lose(self, ids):
        for memory_id in list(ids):
            self.erased += self.kept.pop(memory_id)["names"]
            self.archived.discard(memory_id)

    def pick(self, number):
        return list(self.kept)[number % len(self.kept)]

    @initialize()
    def start(self):
        self.retain([("s", 2), ("s", None), ("t", None), ("t", 5)])

    @rule(notes=st.lists(st.tuples(st.sampled_from("st"), st.sampled_from([None, None, 2, 5])), max_size=3))
    def retain(self, notes):
        for session, days in notes:
            self.clock.advance(minutes=1)
            name, now = next(self.names), self.clock()
            expires = days and now + timedelta(days=days)
            result = self.memory.retain("b", f"I like {name}", session_id=session, expires_at=expires)
            self.kept[result.memory_ids[0]] = {
                "names": [name],
                "session": session,
                "said": now,
                "expires": expires,
            }

    @precondition(lambda self: self.kept)
    @rule(number=st.integers(0, 9))
    def correct(self, number):
        memory_id, name = self.pick(number), next(self.names)
        self.memory.memories.update("b", memory_id, text=f"I like {name}")
        self.kept[memory_id]["names"].append(name)

    @rule(last_n=st.sampled_from([None, 2, 3]), archive=st.sampled_from([True, True, False]))
    def summarise(self, last_n, archive):
        if any(x.status != "archived" and x.id in self.kept for x in self.memory.memories.list("b")):
            self.memory.summarize("b", last_n=last_n, archive=archive)

    @rule(days=st.integers(1, 3))
    def expire(self, days):
        self.clock.advance(days=days)
        self.lose(
            key for key, note in self.kept.items() if note["expires"] and note["expires"] <= self.clock()
        )
        assert not self.memory.flush(60)

    @precondition(lambda self: self.kept)
    @rule(number=st.integers(0, 9), by=st.sampled_from(["memory_id", "entity", "session_id", "before"]))
    def erase(self, number, by):
        memory_id = self.pick(number)
        note = self.kept[memory_id]
        value, going = {
            "memory_id": (memory_id, [memory_id]),
            "entity": (note["names"][-1], [memory_id]),
            "session_id": (
                note["session"],
                [k for k, x in self.kept.items() if x["session"] == note["session"]],
            ),
            "before": (note["said"], [k for k, x in self.kept.items() if x["said"] < note["said"]]),
        }[by]
        previewed = {x.id for x in self.memory.memories.preview_forget("b", **{by: value}) if x.is_sure}
        assert previewed & self.kept.keys() == set(going)
        self.memory.forget("b", **{by: value})
        self.lose(going)

    @precondition(lambda self: self.kept)
    @rule(number=st.integers(0, 9))
    def archive_or_restore(self, number):
        memory_id = self.pick(number)
        if memory_id in self.archived:
            self.memory.memories.restore("b", memory_id)
        else:
            self.memory.forget("b", memory_id=memory_id, mode="archive")
        self.archived ^= {memory_id}

    @rule()
    def restart(self):
        self.memory.close()
        self.memory = Hindsight(self.folder, **self.options)

    @rule()
    def no_file_holds_what_was_erased(self):
        assert not self.memory.flush(60)
        assert files_holding(self.folder, *self.erased) == []

    @invariant()
    def all_else_is_recalled_and_nothing_erased_is(self):
        found = self.memory.recall("b", "What do I like?", max_tokens=20_000, budget="high")
        # A summary may stand for a memory without quoting it.
        reached = {x.id for x in found} | {source.id for x in found for source in x.evidence}
        assert reached & self.kept.keys() == self.kept.keys() - self.archived
        hidden = [self.kept[memory_id]["names"][-1] for memory_id in self.archived]
        assert [name for name in (*self.erased, *hidden) if name in repr(found.results)] == []
        export = exported(self.memory, "b").decode().lower()
        assert [name for name in self.erased if name.lower() in export] == []


def test_whatever_was_not_forgotten_is_recalled_and_whatever_was_erased_is_nowhere(back_end):
    few = settings(
        derandomize=True, max_examples=8, stateful_step_count=14, deadline=None, phases=[Phase.generate]
    )
    run_state_machine_as_test(lambda: Forgetting(back_end), settings=few)
