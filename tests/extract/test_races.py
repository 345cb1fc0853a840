"""The bank changes while the LLM works. The script makes the change itself, so there is nothing to time."""

import pytest

from tests.support.extractor import ScriptedExtractor, turns_of

pytestmark = pytest.mark.both_back_ends

DOG = {"Pavo got a dog, Zibbet": ["Pavo has a dog, Zibbet"], "He barks a lot": ["Zibbet barks a lot"]}


def meanwhile(change, facts):
    waiting = [change]

    def script(text):
        if waiting:
            waiting.pop()()
        return facts.get(text)

    return ScriptedExtractor(script)


def everything(bank):
    return repr([bank.entries(form) for form in ("passage", "fact", "belief")])


def test_nothing_of_a_replaced_document_appears(bank_with):
    facts = {f"The venue is {x}": [f"The venue is {x}"] for x in ("Quillhall", "Marlhouse")}
    bank = bank_with(meanwhile(lambda: bank.retain("The venue is Marlhouse", document_id="d"), facts))
    bank.learn("The venue is Quillhall", document_id="d")
    assert bank.texts == ["The venue is Marlhouse"]
    assert "Quillhall" not in everything(bank)


def test_a_borrowed_name_goes_with_its_source(bank_with):
    bank = bank_with(llm := ScriptedExtractor(DOG))
    for number, text in enumerate(DOG):
        bank.learn(text, document_id=f"d{number}", session_id="s")
    assert "Zibbet barks a lot" in bank.texts
    bank.memory.documents.delete(bank.id, "d0")
    bank.flush()
    assert [turn["text"] for turn in turns_of(llm.extractions[-1])] == ["He barks a lot"]
    assert "Zibbet" not in everything(bank)
    assert "He barks a lot" in bank.recalled("barks")


def test_a_name_erased_during_the_call_does_not_come_back(bank_with):
    facts = DOG | {"He barks a lot": ["Zibbet barks a lot", "A dog barks a lot"]}
    bank = bank_with(meanwhile(lambda: bank.memory.documents.delete(bank.id, "d0"), facts))
    items = [{"content": text, "document_id": f"d{n}", "session_id": "s"} for n, text in enumerate(DOG)]
    bank.memory.retain_batch(bank.id, items)
    bank.flush()
    assert bank.texts == ["A dog barks a lot"]
    assert bank.counts["outdated_prompts"] == 1


def test_a_passage_moved_to_another_scope_lends_nothing(bank_with):
    first = next(iter(DOG))
    bank = bank_with(meanwhile(lambda: bank.retain(first, document_id="d0", tags=["home"]), DOG))
    items = [{"content": text, "document_id": f"d{n}", "session_id": "s"} for n, text in enumerate(DOG)]
    bank.memory.retain_batch(bank.id, items)
    bank.flush()
    assert [(fact.text, fact.tags) for fact in bank.facts] == [("Pavo has a dog, Zibbet", ("home",))]


def test_a_fact_takes_the_metadata_that_its_passage_has_at_commit(bank_with):
    first = next(iter(DOG))
    bank = bank_with(meanwhile(lambda: bank.retain(first, document_id="d", metadata={"v": 2}), DOG))
    bank.learn(first, document_id="d", metadata={"v": 1})
    assert [fact.metadata for fact in bank.facts] == [{"v": 2}]


def test_a_deleted_bank_stays_deleted(bank_with):
    bank = bank_with(meanwhile(lambda: bank.memory.banks.delete(bank.id), DOG))
    bank.memory.retain_batch(bank.id, [{"content": text, "tags": [text]} for text in DOG])
    bank.flush()
    assert list(bank.memory.banks.list()) == []


def test_cancelling_stops_a_job_of_several_prompts(bank_with):
    def cancel():
        for operation in bank.memory.operations.list(bank.id):
            bank.memory.operations.cancel(bank.id, operation.id)

    bank = bank_with(meanwhile(cancel, DOG))
    bank.memory.retain_batch(bank.id, [{"content": text, "tags": [text]} for text in DOG])
    bank.flush()
    assert bank.facts == []
