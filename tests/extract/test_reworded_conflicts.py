"""The judge is shown two statements that conflict, though they share no word but the subject."""

import pytest

from tests.support.extractor import ScriptedExtractor, pairs_of

OTHERS = ["Orla plays the cello", "Orla has a tabby cat", "Orla speaks Welsh", "Orla collects stamps"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Orla is a vegetarian", "Orla eats steak every week"),
        ("Orla is single", "Orla married Pavo"),
        ("Orla works as a nurse", "Orla is retired"),
        ("Orla is teetotal", "Orla drinks wine with dinner"),
        ("Orla commutes by tram", "Orla cycles to the office"),
        ("Orla rents a flat", "Orla bought a house"),
    ],
)
def test_the_judge_sees_a_conflict_in_other_words(open_memory, old, new):
    llm = ScriptedExtractor(lambda said: [{"text": said, "subject": "Orla"}])
    memory = open_memory(llm=llm, reranker=None)
    for texts in ([old, *OTHERS], [new]):
        memory.retain_batch("b", [{"content": text, "speaker": "Orla", "role": "user"} for text in texts])
        memory.flush()

    assert {old, new} <= {x.text for x in memory.memories.list("b", types=["world"]) if x.evidence}
    assert old in [other for asked in llm.judgements for _, text, other in pairs_of(asked) if text == new]
