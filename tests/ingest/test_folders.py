"""A folder stays in step with its bank, and an archive has limits."""

import json

import pytest

from hindsight_core import ingest_files
from hindsight_core.testing import HashEmbedder
from tests.ingest.files import docx, pdf, zipped


class Counting(HashEmbedder):
    embedded = 0

    def embed_passages(self, texts):
        self.embedded += len(texts)
        return super().embed_passages(texts)


def chat(*texts):
    return "".join(f"13/03/2025, 09:30 - Bea: {text}\n" for text in texts)


def telegram(*texts):
    common = {"type": "message", "date": "2025-03-13T09:30:00", "from": "Bea"}
    return {"id": 1, "messages": [{"id": at, "text": text, **common} for at, text in enumerate(texts)]}


def texts(passages):
    return sorted(passage.text for passage in passages)


def test_an_unchanged_folder_embeds_nothing_and_a_changed_one_only_the_change(open_memory, write):
    memory = open_memory(embedder=(embedder := Counting()), reranker=None)
    folder = write("a.pdf", pdf("Vans leave at noon.", "Tea is free.")).parent
    write("a.docx", docx("The lift is slow."))
    write("a.html", "<p>The roof is new.")
    write("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\nBea Lind: I own it.")
    write("chat.txt", chat("I moved"))
    write("result.json", telegram("I paint"))
    write("ops/day.json", [{"type": "message", "username": "Ci", "text": "Built", "ts": "1741858200"}])

    def run():
        before, report = embedder.embedded, ingest_files(memory, "b", folder, prune=True)
        memory.flush()
        assert report.problems == []
        return report.memories_added, report.memories_removed, embedder.embedded > before

    assert run() == (8, 0, True)
    assert run() == (0, 0, False)
    write("a.pdf", pdf("Vans leave at one.", "Tea is free."))
    write("chat.txt", chat("I moved", "To Hull"))
    write("result.json", telegram("I paint", "In oils"))
    assert run() == (3, 1, True)


def test_prune_erases_what_came_from_deleted_files_only_when_asked(quick, write, said):
    folder = write("notes/kept.md", "Kept.").parent
    gone = [write("notes/deep/a.pdf", pdf("Gone.")), write("notes/chat.txt", chat("Gone too."))]
    beside = write("notes-old/other.md", "Elsewhere.")
    ingest_files(quick, "b", [folder, beside])
    quick.retain("b", "Retained.", document_id="mine")
    for path in (*gone, beside):
        path.unlink()
    assert ingest_files(quick, "b", folder).memories_removed == 0
    assert ingest_files(quick, "b", folder, prune=True).memories_removed == 2
    assert texts(said()) == ["Elsewhere.", "Kept.", "Retained."]
    write("notes/deep/a.pdf", pdf("Gone."))
    write("notes/chat.txt", chat("Gone too."))
    assert ingest_files(quick, "b", folder).memories_added == 2


def test_prune_follows_an_archive_and_leaves_a_damaged_one_alone(quick, write, said):
    inner = zipped({"c.md": "Three."})
    ingest_files(quick, "b", write("a.zip", zipped({"a.md": "One.", "b.md": "Two.", "in.zip": inner})))
    assert ingest_files(quick, "b", write("a.zip", b"PK cut short"), prune=True).memories_removed == 0
    archive = write("a.zip", zipped({"a.md": "One.", "in.zip": inner}))
    ingest_files(quick, "b", archive.parent, prune=True)
    assert texts(said()) == ["One.", "Three."]


def test_an_archive_has_limits_on_size_and_nesting(read, monkeypatch):
    nested = zipped({"a.md": "Deep."})
    for _ in range(2):
        nested = zipped({"in.zip": nested})
    assert texts(read("a.zip", nested)[0]) == ["Deep."]
    assert "may nest 3 deep" in read("a.zip", zipped({"in.zip": nested}))[1][0]
    monkeypatch.setenv("HINDSIGHT_MEMORY_MAX_ARCHIVE_BYTES", "5000")
    large = zipped({"a.md": "word " * 2000})
    for content in (large, zipped({"in.zip": large})):
        passages, (problem,) = read("a.zip", content)
        assert not passages
        assert "size when unpacked" in problem


def test_an_archive_with_a_password_says_so(read):
    content = bytearray(zipped({"a.md": "One."}))
    content[content.index(b"PK\1\2") + 8] |= 1
    assert "has a password" in read("a.zip", bytes(content))[1][0]


@pytest.mark.parametrize("name", ["chat.txt", "result.json", "a.pdf"])
def test_a_long_file_shows_progress_and_is_resumed(name, quick, write, said):
    lines = [f"Line {number}." for number in range(140)]
    build = {"chat.txt": chat, "result.json": lambda *said: json.dumps(telegram(*said)), "a.pdf": pdf}[name]
    path, shares = write(name, build(*lines)), []

    def stop(done, total):
        shares.append(done / total)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ingest_files(quick, "b", path, progress=stop)
    assert 0.3 < shares[0] < 0.6
    assert ingest_files(quick, "b", path).memories_added == 140 - 64
    assert [passage.text for passage in said()] == lines
