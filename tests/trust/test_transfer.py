import gzip
import io
import json
import os
import threading
from datetime import timedelta

import pytest

from hindsight_core import InvalidInputError, NotFoundError
from hindsight_core.testing import FixedClock, HashEmbedder, ScriptedLLM
from tests.support.exports import exported
from tests.support.extractor import ScriptedExtractor

pytestmark = pytest.mark.both_back_ends

ODD = "nul \0 half \ud83d break \u2028 记忆"
QUERIES = ("Where does Alice live?", "Zibbet barks", "What happened last week?", "tea")
FACT = {
    "text": "Zibbet barks a lot",
    "relations": [{"subject": "Zibbet", "predicate": "barks at", "object": "Bob"}],
}


class Counting(HashEmbedder):
    def __init__(self, dimensions=256):
        super().__init__(dimensions)
        self.texts = []

    def embed_passages(self, texts):
        self.texts += texts
        return super().embed_passages(texts)


@pytest.fixture
def open_store(open_memory, tmp_path):
    clock = FixedClock("2025-06-11T09:00+02:00")

    def open_(name, **options):
        given = {"embedder": HashEmbedder(), "reranker": None, "clock": clock} | options
        return open_memory(name if name == ":memory:" else tmp_path / name, **given)

    return open_


@pytest.fixture
def full(open_store):
    """Its bank "a" has something of every kind."""
    memory = open_store("full", llm=ScriptedExtractor({"Zibbet barks a lot at Bob": [FACT]}))
    memory.banks.update("a", reflect_mission="Be brief", review_tags=["held"], disposition={"empathy": 5})
    memory.retain("a", "Zibbet barks a lot at Bob", speaker="Alice", context="kennel visit")
    settle(memory)
    memory.close()
    memory = open_store("full")
    alice = {"speaker": "Alice", "session_id": "s"}
    memory.retain("a", "I live in Tartu", timestamp="2024-01-05T10:00+13:00", **alice)
    settle(memory)
    memory.mental_models.create("a", "Home", "Where does Alice live?")
    memory.retain("a", "I moved to Ghent last week", metadata={"n": [1, None]}, **alice)
    memory.retain("a", "I live in Paris", trust="web", **alice)
    memory.retain("a", [{"role": "assistant", "content": "Booked it", "id": "m1"}], document_id=ODD)
    memory.retain(
        "a", f"Robert likes tea. {ODD}", agent_id="x", visibility="private", expires_at="2030-01-01"
    )
    memory.retain("a", "Unchecked news", tags=["held"])
    wrong, old, dull = (memory.retain("a", x).memory_ids[0] for x in ("Robert is 41", "Old news", "Dull tea"))
    memory.memories.update("a", wrong, text="Robert is 42")
    memory.forget("a", memory_id=old, mode="archive")
    memory.forget("a", memory_id=dull, mode="demote")
    memory.feedback("a", good=True, memory_id=wrong)
    memory.entities.merge("a", "Bob", "Alice")
    memory.directives.create("a", "Units", "Use kilometres.", priority=2, tags=["t"])
    memory.items.put(("a",), ODD, {"text": "I drink tea", "odd": ODD}, ttl=timedelta(days=2))
    memory.items.put(("a",), "plain", {"n": 1}, index=False)
    memory.transcripts.append("a", "s", [{"content": ODD}, {"content": "second"}])
    memory.retain("neighbour", "A word of the neighbour's")
    settle(memory)
    return memory


def settle(memory):
    """Finishes the background work, without the second that Chroma's import takes."""
    worker = memory._runtime.worker
    worker.flush(None, local_only=True)
    if memory._runtime.engine.llm:
        memory.flush()


def records(data):
    return [json.loads(line) for line in data.decode().splitlines()]


def file_of(lines):
    return io.StringIO("".join(json.dumps(line) + "\n" for line in lines))


def view(memory, bank):
    """All that a caller can see of a bank."""
    models = memory.mental_models.list(bank)
    listed = [
        *(x for noun in (memory.memories, memory.documents, memory.entities) for x in noun.list(bank)),
        *(x for each in memory.memories.list(bank) for x in memory.memories.history(bank, each.id)),
        *(x for each in models for x in memory.mental_models.history(bank, each.id)),
        *(x for query in QUERIES for x in memory.recall(bank, query, agent_id="x")),
        *memory.items.search(("a",), bank_for=lambda _: bank),
        *(*models, *memory.directives.list(bank), memory.banks.stats(bank)),
    ]
    plain = [{k: round(v, 4) if k == "score" and v else v for k, v in x if k != "bank_id"} for x in listed]
    return plain, memory.transcripts.get(bank, "s"), memory.banks.get(bank).settings


def test_export_import_export_gives_the_same_content_and_recall(full, open_store, tmp_path):
    file, embedder = tmp_path / "a.jsonl", Counting()
    full.banks.export("a", file)
    lines = records(file.read_bytes())
    assert [name for name, count in lines[-1]["counts"].items() if not count] == ["job"]
    assert {x["status"] for x in lines if "status" in x} == {"current", "superseded", "archived", "pending"}
    assert b"neighbour" not in file.read_bytes()
    assert os.name != "posix" or file.stat().st_mode & 0o777 == 0o600
    other = open_store("other", embedder=embedder)
    assert other.banks.import_(file).id == "a"
    assert not any("Ghent" in text for text in embedder.texts)
    assert exported(other) == file.read_bytes()
    other.flush()
    assert view(other, "a") == view(full, "a")
    assert other.banks.health("a").ok

    full.banks.import_(file, "../copy")
    assert records(exported(full, "../copy"))[1:] == lines[1:]
    full.flush()
    assert view(full, "../copy") == view(full, "a")
    assert full.recall(["a", "../copy"], "Ghent")
    with full._runtime.engine.ledger.database.read() as ledger:
        versions = "SELECT DISTINCT id, terms, shape FROM memories"
        recomputed = f"SELECT id FROM ({versions}) m GROUP BY id HAVING count(*) > 1"
        assert ledger.exec_driver_sql(recomputed).all() == []


def test_another_embedder_embeds_again_and_extracts_nothing(full, open_store):
    llm = ScriptedLLM(AssertionError("no LLM call is needed"))
    other = open_store(":memory:", embedder=HashEmbedder(64), llm=llm)
    other.banks.import_(io.BytesIO(exported(full)))
    full.banks.reindex(embedder=HashEmbedder(64))
    for memory in (other, full):
        memory.flush()
    assert exported(other) == exported(full)
    assert view(other, "a") == view(full, "a")
    assert llm.calls == []


def test_an_embedder_that_only_shares_the_name_is_not_trusted(quick, open_store):
    class Mirrored(Counting):
        def embed_passages(self, texts):
            return super().embed_passages(texts)[:, ::-1]

    quick.retain("a", "I moved to Ghent")
    open_store("other", embedder=(embedder := Mirrored())).banks.import_(io.BytesIO(exported(quick)))
    assert "I moved to Ghent" in embedder.texts


def test_an_imported_bank_lives_on(full, open_store):
    other = open_store("other")
    other.banks.update("a", name="made beforehand")
    other.recall("a", "Ghent")
    other.banks.import_(io.BytesIO(exported(full)))
    replay = [{"role": "assistant", "content": "Booked it", "id": "m1"}]
    assert other.retain("a", replay, document_id=ODD, update_mode="append").memory_ids == []
    other.retain("a", "I moved to Oslo", speaker="Alice", timestamp="2025-06-12")
    settle(other)
    beliefs = other.memories.list("a", types=["observation"], status="superseded")
    assert any("Ghent" in belief.text for belief in beliefs)
    other.forget("a", entity="Tartu")
    assert b"Tartu" not in exported(other)


def test_unfinished_work_is_taken_up(open_store):
    down = open_store("down", llm=ScriptedLLM(ConnectionError()))
    down.retain("a", "Zibbet barks a lot at Bob")
    down.mental_models.create("a", "Dog", "Zibbet barks")
    data = exported(down)
    assert {"extract", "refresh"} <= {line.get("task") for line in records(data)}
    idle = open_store("idle")
    idle.banks.import_(io.BytesIO(data))
    assert {"extract", "refresh"} <= {line.get("task") for line in records(exported(idle))}
    llm = ScriptedExtractor({"Zibbet barks a lot at Bob": [FACT]}, otherwise=ScriptedLLM({}))
    other = open_store("other", llm=llm)
    other.banks.import_(io.BytesIO(data))
    other.mental_models.delete("a", other.mental_models.list("a")[0].id)
    other.flush()
    assert FACT["text"] in [memory.text for memory in other.memories.list("a")]


def test_a_bad_file_is_refused_by_line_and_leaves_nothing(full, open_store):
    good, other = records(exported(full)), open_store("other")
    at = {line["record"]: place for place, line in reversed(list(enumerate(good)))}
    first, end = at["memory"], at["end"]

    def changed(place, **fields):
        return [*good[:place], good[place] | fields, *good[place + 1 :]], place

    cases = {
        "upgrade": changed(0, version=99, novelty=True),
        "not an export": changed(0, format="other"),
        "settings": changed(1, settings={"retention_days": -1}),
        "cut off": (good[:-1], end),
        "counts": (good[:first] + good[first + 1 :], end - 1),
        "may follow": (good + good, end + 1),
        "record must be": changed(first, record=["memory"]),
        "text: must be text": changed(first, text=5),
        "over the limit": changed(first, tags=[str(n) for n in range(300)]),
        "not a time": changed(first, mentioned_at="soon"),
        "colour is not known": changed(first, colour="red"),
        "unit length": changed(first, vector="AADAfw=="),
        "dimensions": changed(first, vector="AACAPw=="),
        "later than": changed(first, commit=10**6),
        "the memory 'gone'": changed(first, links=[{"kind": "causes", "memory_id": "gone"}]),
        "the document 'gone'": changed(at["item"], document_id="gone"),
        "same document": changed(at["document"] + 1, id=good[at["document"]]["id"]),
        "same memory": changed(first + 3, id=good[first]["id"]),
    }
    for problem, (lines, place) in cases.items():
        with pytest.raises(InvalidInputError, match=f"^line {place + 1}: .*{problem}"):
            other.banks.import_(file_of(lines))
    for data in (b"", b"[]", b"\xff\xfe", b"[" * 100_000, exported(full)[:-30]):
        with pytest.raises(InvalidInputError, match=r"^line \d+"):
            other.banks.import_(io.BytesIO(data))
    assert other.banks.list() == []
    assert other.items.search() == []


def test_a_bank_that_holds_anything_is_refused(quick):
    quick.retain("a", "Hello")
    quick.transcripts.append("b", "s", [{"content": "Hi"}])
    for bank in ("a", "b"):
        with pytest.raises(InvalidInputError, match="not empty"):
            quick.banks.import_(io.BytesIO(exported(quick)), bank)


def test_streams_a_byte_order_mark_and_crlf_are_read(quick, tmp_path):
    quick.retain("a", "Grüße")
    with gzip.open(tmp_path / "a.gz", "wt", encoding="utf-8") as stream:
        quick.banks.export("a", stream)
    with gzip.open(tmp_path / "a.gz") as stream:
        quick.banks.import_(stream, "b")
    quick.banks.import_(io.BytesIO(b"\xef\xbb\xbf" + exported(quick).replace(b"\n", b"\r\n") + b"\r\n"), "c")
    assert [quick.documents.list(bank)[0].text for bank in "bc"] == ["Grüße"] * 2


def test_an_export_is_one_moment_and_holds_up_no_writer(quick):
    quick.retain_batch("a", [{"content": f"Note {n}"} for n in range(300)])

    class Meddling(io.BytesIO):
        def write(self, line):
            if not self.tell():
                quick.retain("a", "Too late")
            return super().write(line)

    quick.banks.export("a", stream := Meddling())
    quick.banks.import_(io.BytesIO(stream.getvalue()), "b")
    assert [memory.text for memory in quick.memories.list("b")] == [f"Note {n}" for n in range(300)]


@pytest.mark.embedded_only
def test_a_failed_export_leaves_the_old_file(quick, tmp_path, monkeypatch):
    quick.retain("a", "Hello")
    (folder := tmp_path / "out").mkdir()
    (file := folder / "a.jsonl").write_text("old")
    with pytest.raises(NotFoundError):
        quick.banks.export("nobody", file)
    for wrong in (folder, folder / "missing" / "a.jsonl", quick.path / "ledger.sqlite3", 5):
        with pytest.raises(InvalidInputError):
            quick.banks.export("a", wrong)

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(Exception, match="No space"):
        quick.banks.export("a", file)
    assert [x.read_text() for x in folder.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["store", ":memory:"])
@pytest.mark.embedded_only
def test_a_backup_opens_as_a_store_though_writers_went_on(open_store, tmp_path, name):
    memory, done = open_store(name), threading.Event()
    memory.retain_batch("a", [{"content": "One"}, {"content": "Two"}])
    memory.threads.claim("a", "thread")

    def write():
        while not done.wait(0.001):
            memory.retain_batch("a", [{"content": "One"}, {"content": "Two"}])

    (writer := threading.Thread(target=write)).start()
    try:
        memory.banks.backup(tmp_path / "记忆 copy")
    finally:
        done.set()
        writer.join()
    files = sorted((tmp_path / "记忆 copy").iterdir())
    assert [file.name for file in files] == ["checkpoints.sqlite3", "ledger.sqlite3"]
    assert os.name != "posix" or {file.stat().st_mode & 0o777 for file in files} == {0o600}
    copy = open_store("记忆 copy")
    assert copy.banks.stats("a").documents % 2 == 0
    assert copy.recall("a", "Two")
    assert copy.threads.list("a") == ["thread"]
    assert copy.banks.health("a").ok
    assert (copy.path / "ledger.sqlite3-wal").exists()
    for wrong in (copy.path, files[0], ":memory:", None):
        with pytest.raises(InvalidInputError):
            memory.banks.backup(wrong)
