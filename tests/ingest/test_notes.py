import pytest

from hindsight_core import ingest_files

NOTE = """---
title: Trip: Belgium
date: 8 May 2023
tags: [travel, "#rail"]
---
Before.

# Ghent

We went
by train.

```sh
# not a heading

ls
```

Food
----
It rained.

## Buy waffles
"""


@pytest.fixture
def save(quick, write, said):
    def save_(text):
        report = ingest_files(quick, "b", write("note.md", text))
        assert report.problems == []
        return sorted(x.text for x in said())

    return save_


def test_markdown_is_read_by_heading_with_its_front_matter(read):
    passages, _ = read("a.md", NOTE, tags=["mine"])
    assert [(x.context, x.text) for x in passages] == [
        ("Trip: Belgium", "Before."),
        ("Trip: Belgium > Ghent", "We went\nby train."),
        ("Trip: Belgium > Ghent", "```sh\n# not a heading\n\nls\n```"),
        ("Trip: Belgium > Ghent > Food", "It rained."),
        ("Trip: Belgium > Ghent", "Buy waffles"),
    ]
    assert {(str(x.mentioned_at.date()), *sorted(x.tags)) for x in passages} == {
        ("2023-05-08", "mine", "rail", "travel")
    }


def test_tags_are_read_however_they_are_typed(read):
    for tags in ("a, b", "#a #b", "\n  - a\n  - #b", "\n- a\n- b"):
        assert read("a.md", f"---\nTags: {tags}\n---\nHi")[0][0].tags == ("a", "b"), tags


def test_a_note_with_an_unclear_date_waits(read):
    passages, (problem,) = read("a.md", "---\ndate: 03/04/2023\n---\nHi")
    assert passages == [] and "line 2" in problem and "--date-order" in problem


def test_text_has_no_speaker_unless_one_is_given(quick, read):
    (passage,), _ = read("a.txt", "I live in Ghent.")
    assert passage.speaker is None
    assert quick.documents.get("0", passage.document_id).text.strip() == "I live in Ghent."
    assert read("a.txt", "I live in Ghent.", speaker="Al")[0][0].speaker == "Al"


def test_an_edit_replaces_the_old_wording_and_can_be_undone(save, said, quick):
    save("Same.\n\nI live in Ghent.")
    kept = said()[0].id
    for city in ("Oslo", "Ghent", "Oslo"):
        assert save(f"Same.\n\nI live in {city}.") == [f"I live in {city}.", "Same."]
    quick.flush()
    assert said()[0].id == kept
    assert not any("Ghent" in x.text for x in quick.memories.list("b"))
    assert (save(""), len(quick.documents.list("b"))) == ([], 0)


def test_an_edit_beside_what_was_erased_does_not_bring_it_back(save, said, quick):
    save("Twice.\n\nTwice.\n\nA secret.")
    for passage in said()[1:]:
        quick.forget("b", memory_id=passage.id)
    assert save("Twice.\n\nTwice.\n\nA secret.") == ["Twice."]
    assert save("Twice.") == ["Twice."]
    for _ in range(2):
        assert save("# New\nTwice.\n\nFirst. A secret. Last.") == ["First. Last.", "Twice."]


def test_a_correction_outlasts_a_second_run(save, said, quick):
    save("I live in Gent.")
    quick.memories.update("b", said()[0].id, text="I live in Ghent.")
    assert save("# Home\nI live in Gent.") == ["I live in Ghent."]


def test_long_and_redacted_paragraphs_are_known_again(quick, write):
    text = " ".join(f"Item {n} is on shelf {n}." for n in range(90)) + " Use sk-" + "a1B2c3D4" * 6
    first, second = (ingest_files(quick, "b", write("a.txt", text)) for _ in range(2))
    assert first.memories_added > 1 and first.redacted == {"api_key": 1}
    assert (second.memories_added, second.memories_removed, second.redacted) == (0, 0, {})
