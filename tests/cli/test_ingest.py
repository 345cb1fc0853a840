import json
from pathlib import Path

import pytest

from hindsight_core import Hindsight


@pytest.fixture
def ingest(run):
    return lambda *arguments: run("ingest", "a", *arguments, "--json").json["memories_added"]


def write(name, *texts):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("".join(json.dumps({"role": "user", "content": text}) + "\n" for text in texts))


def stored():
    with Hindsight() as memory:
        return sorted(x.text for x in memory.memories.list("a"))


def test_only_what_is_new_is_added(ingest, tmp_path):
    write("chat.jsonl", "Yes", "Yes")
    assert ingest("chat.jsonl") == 2
    assert ingest(tmp_path / "chat.jsonl", "chat.jsonl") == 0
    write("chat.jsonl", "Yes", "Yes", "No", "Yes")
    assert ingest("chat.jsonl") == 2


def test_a_paragraph_that_has_grown_replaces_itself(ingest):
    for text in ("One.\n\nTwo", "One.\n\nTwo\nThree.", "One.\n\nTwo\nThree. Four.\n\nOne."):
        Path("log.txt").write_text(text)
        ingest("log.txt")
    assert ingest("log.txt") == 0
    assert stored() == ["One.", "One.", "Two\nThree. Four."]


def test_two_files_with_one_name_both_stay(ingest):
    write("x/chat.jsonl", "Hi", "Tea")
    write("y/chat.jsonl", "Hi", "Coffee")
    assert [ingest("x/chat.jsonl"), ingest("y/chat.jsonl")] == [2, 2]
    assert stored() == ["Coffee", "Hi", "Hi", "Tea"]


def test_what_was_erased_does_not_come_back(ingest):
    write("chat.jsonl", "A secret")
    Path("notes.md").write_text("Another secret")
    ingest("chat.jsonl", "notes.md")
    with Hindsight() as memory:
        for document in memory.documents.list("a"):
            memory.documents.delete("a", document.id)
    assert ingest("chat.jsonl", "notes.md") == 0


def test_a_bad_record_is_reported_and_the_rest_is_kept(run):
    write("good.jsonl", "Hello")
    Path("bad.jsonl").write_text('{"text": "a"}\n{"text": "b", "date": "03/04/2024"}\n')
    status, _, err = run("ingest", "a", "good.jsonl", "bad.jsonl")
    assert status == 2
    assert all(part in err for part in ("bad.jsonl, line 2", "03/04/2024", "--date-order", "1 problem"))
    assert stored() == ["Hello", "a"]
    assert run("ingest", "a", "bad.jsonl", "--date-order", "dmy", "--json").json["memories_added"] == 1


def test_flags_fill_in_what_the_file_leaves_out(ingest):
    Path("a.json").write_text(
        '[{"text": "a"}, {"text": "b", "from": "Bo", "date": "3/4/2024", "tags": ["x"]}]'
    )
    ingest("a.json", "--speaker", "Al", "--timestamp", "2020-01-02", "--tags", "y", "--date-order", "dmy")
    with Hindsight() as memory:
        found = {
            x.text: (x.speaker, str(x.mentioned_at.date()), sorted(x.tags)) for x in memory.memories.list("a")
        }
    assert found == {"a": ("Al", "2020-01-02", ["y"]), "b": ("Bo", "2024-04-03", ["x", "y"])}


def test_an_older_encoding_is_named_and_prune_is_counted(run):
    (note := Path("notes/a.txt")).parent.mkdir()
    note.write_bytes("Mieszkam w Łodzi i pracuję w księgarni. Mój pies wabi się Żuczek.".encode("cp1250"))
    assert "read as cp1250" in run("ingest", "a", "notes").err
    note.unlink()
    assert "1 outdated removed" in run("ingest", "a", "notes", "--prune").out
    assert stored() == []


def test_doctor_names_the_command_that_suits_the_embedder_to_a_bank(ingest, run):
    write("chat.jsonl", "Ich wohne seit Mai in Bremen.", "Meine Tochter ist sieben.")
    ingest("chat.jsonl")
    command = "reindex --embedder multilingual"
    assert command in " ".join(run("doctor").out.split())
    assert run(*command.split()).status == 0
    assert command not in " ".join(run("doctor").out.split())
