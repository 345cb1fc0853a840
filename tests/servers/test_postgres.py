"""What only a ledger in PostgreSQL has to get right. The rest of its behaviour is in the shared suite."""

import random
import string
from concurrent.futures import ThreadPoolExecutor

import pytest

from hindsight_core import EmbedderMismatchError, Hindsight, InvalidInputError, NotFoundError, StorageError
from hindsight_core.config import locate
from hindsight_core.models.changes import NewJob
from hindsight_core.runtime.wiring import open_database
from hindsight_core.storage.tables import jobs
from hindsight_core.testing import HashEmbedder
from tests.support.processes import run_python
from tests.support.servers import run_sql


def together(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return [pool.submit(call) for call in calls]


def test_the_environment_alone_moves_a_program_to_the_servers(urls, folder, monkeypatch, open_memory):
    for name, url in urls.items():
        monkeypatch.setenv(f"HINDSIGHT_MEMORY_{name.upper()}", url)
    quick = {"embedder": HashEmbedder(), "reranker": None}
    open_memory(folder, **quick).retain("b", "Plums")
    assert not folder.exists()
    assert run_sql(urls["database_url"], "SELECT text FROM memories") == [("Plums",)]
    assert open_memory(":memory:", **quick).banks.list() == []
    assert open_memory(folder, database_url=False, **quick).banks.list() == []


@pytest.mark.parametrize(
    "given",
    [
        {"database_url": "mysql://u:hunter2@127.0.0.1/x"},
        {"database_url": "host=127.0.0.1 password=hunter2"},
        {"database_url": "postgresql://u:a@hunter2@127.0.0.1/x"},
        {"database_url": "postgresql://u:hunter2/a@127.0.0.1/x"},
        {"database_url": "postgresql://u:hunter2%zz@127.0.0.1/x"},
        {"database_url": "postgresql://127.0.0.1/x?pasword=hunter2"},
        {"database_url": 5432},
        {"chroma_url": "http://127.0.0.1?token=hunter2"},
    ],
)
def test_a_bad_url_is_refused_without_its_password(given):
    with pytest.raises(InvalidInputError, match="database_url") as caught:
        Hindsight(**given)
    assert "hunter2" not in f"{caught.value} {caught.value.__cause__} {caught.value.__context__}"


def test_no_message_holds_the_password(postgres, urls, node):
    assert "hunter2" not in repr(node(database_url=urls["database_url"].replace("test@", "test:hunter2@")))
    for url in (postgres.url("absent", "test:hunter2"), postgres.url("absent") + "?password=hunter2"):
        with pytest.raises(StorageError, match=r"absent.* does not exist") as caught:
            Hindsight(database_url=url)
        assert "hunter2" not in str(caught.value)


def test_nodes_that_start_together_migrate_once_beside_the_applications_tables(urls, node):
    run_sql(urls["database_url"], "CREATE TABLE public.documents AS SELECT 'theirs' AS thread_id")
    nodes = [future.result() for future in together(*[node] * 6)]
    nodes[0].retain("b", "Plums")
    nodes[1].threads.claim("b", "theirs")
    assert nodes[5].recall("b", "Plums")[0].text == "Plums"
    assert nodes[2].banks.delete("b")
    assert run_sql(urls["database_url"], "SELECT * FROM public.documents") == [("theirs",)]


def test_a_user_who_owns_only_the_schema_can_start(postgres, urls, node):
    run_sql(urls["database_url"], "CREATE ROLE app LOGIN; CREATE SCHEMA hindsight_memory AUTHORIZATION app")
    assert node(database_url=urls["database_url"].replace("test@", "app@")).retain("b", "Plums").memory_ids


def test_a_newer_format_and_another_encoding_are_refused(postgres, urls, node):
    node().close()
    run_sql(urls["database_url"], "UPDATE store SET value = '99' WHERE key = 'format_version'")
    with pytest.raises(StorageError, match="format version 99"):
        node()
    assert run_sql(urls["database_url"], "SELECT value FROM store WHERE key = 'format_version'") == [("99",)]
    with pytest.raises(StorageError, match="UTF8"):
        node(database_url=postgres.new_database("ENCODING LATIN1 TEMPLATE template0"))


def test_of_two_first_writes_with_different_embedders_one_is_refused(node):
    one, two = node(), node(embedder=HashEmbedder(32))
    writes = together(lambda: one.retain("a", "Plums"), lambda: two.retain("b", "Pears"))
    assert sorted(isinstance(x.exception(), EmbedderMismatchError) for x in writes) == [False, True]
    assert len(one.banks.list()) == 1


def test_writers_of_one_bank_on_several_nodes_lose_nothing(node):
    nodes = [node() for _ in range(3)]

    def write(who):
        for number in range(15):
            text = f"Crate {who}x{number}"
            nodes[who % 3].retain("b", text, document_id="log", update_mode="append")
            assert nodes[(who + 1) % 3].recall("b", text, limit=1)[0].text == text

    assert not any(x.exception() for x in together(*(lambda who=who: write(who) for who in range(6))))
    assert len(nodes[0].documents.get("b", "log").memory_ids) == 90


def test_a_write_in_one_bank_holds_up_no_other_and_a_locked_job_is_passed_over(urls, node):
    database = open_database(locate(None, urls["database_url"]))
    with database.write() as connection:
        jobs.enqueue(connection, 1, [NewJob("work", "first", ("a",)), NewJob("work", "second", ("b",))])
    with database.write("busy") as connection, ThreadPoolExecutor(1) as pool:
        connection.exec_driver_sql("SELECT 1 FROM jobs WHERE operation_id = 'first' FOR UPDATE")
        claim = pool.submit(jobs.JobQueue(database).claim, {"work": jobs.Batching(10)}, hurry=True)
        assert claim.result(20).ids == ("b",)
        assert pool.submit(node().retain, "other", "Plums").result(20).memory_ids
    database.close()


def test_the_longest_ids_fit_the_indexes(node):
    chance, memory = random.Random(1), node()
    wide = "".join(chr(chance.randrange(0x20000, 0x2A000)) for _ in range(512))
    memory.retain(wide, "Plums", document_id=wide, session_id=wide, entities=[wide])
    assert memory.documents.get(wide, wide).text == "Plums"
    namespace = ("u", *("".join(chance.choices(string.ascii_letters, k=500)) for _ in range(8)))
    memory.items.put(namespace, "k", {"text": "Pears"})
    assert [x.key for x in memory.items.search(namespace[:7])] == ["k"]


@pytest.mark.parametrize("odd", ["a\x00b", "\ud800"])
def test_an_id_that_no_column_can_hold_is_just_not_found(node, odd):
    memory = node()
    memory.retain("b", "Plums")
    for call in (memory.memories.get, memory.operations.get, memory.operations.cancel, memory.directives.get):
        with pytest.raises(NotFoundError):
            call("b", odd)
    assert not memory.directives.delete("b", odd)


def test_calls_fail_clearly_while_it_is_down_and_work_again_afterwards(postgres, node):
    memory, idle = node(), node()
    memory.retain("b", "Plums")
    postgres.stop()
    try:
        for call in (lambda: memory.retain("b", "Pears"), lambda: memory.recall("b", "Plums"), node):
            with pytest.raises(StorageError, match=r"PostgreSQL at 127.0.0.1.*check the server"):
                call()
    finally:
        postgres.start()
    idle.retain("b", "Figs")
    assert {x.text for x in memory.recall("b", "fruit")} == {"Plums", "Figs"}
    assert not memory.flush(30)


def test_a_forked_child_and_its_parent_share_no_connection(urls, folder):
    code = """
        import os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        memory = open_quick(database_url=sys.argv[2], chroma_url=sys.argv[3])
        memory.retain("b", "Before")
        memory.flush()
        child = os.fork()
        for number in range(20):
            memory.retain("b", f"Crate {bool(child)} {number}")
            memory.recall("b", "Crate")
        if child:
            print(os.waitpid(child, 0)[1], len(memory.documents.list("b")))
    """
    assert run_python(code, folder, *urls.values()).split() == ["0", "41"]


def test_backup_names_the_tool_to_use(node, tmp_path):
    with pytest.raises(InvalidInputError, match="pg_dump"):
        node().banks.backup(tmp_path / "copy")
    assert not (tmp_path / "copy").exists()
