import gc
import os
import zlib
from pathlib import Path

import pytest

from hindsight_core import Hindsight
from hindsight_core.testing import HashEmbedder
from tests.support import disk
from tests.support.connected import Servers
from tests.support.servers import Chroma, Postgres, postgres_programs

# The tests that run through `connect` as well: the adapters' shared suite, and the verbs' behaviour.
CONNECTED = (
    *("adapters/test_kept", "adapters/test_shown", "adapters/test_edits", "adapters/test_readers"),
    *("core/test_retain", "core/test_filters", "core/test_visibility", "core/test_beliefs"),
    *("reflect/test_reflect", "reflect/test_directives", "reflect/test_mental_models"),
    *("stream/test_query", "stream/test_summaries", "trust/test_forget", "trust/test_transfer"),
    *("chat/test_profile", "chat/test_lessons", "langgraph/test_store"),
)
# Those of them that need what a server doesn't offer, and what that is.
NOT_CONNECTED = {
    "test_a_picture_in_a_note_is_not_cut_into_passages": "ingest of notes",
    "test_the_other_adapters_can_be_deep_copied_and_a_pickle_is_refused": "the checkpointer",
    "test_bank_for_shares_a_bank_and_walls_off_others": "bank_for",
    "test_a_query_finds_only_items_and_filters_before_paging": "bank_for",
    "test_items_keep_their_scores_beside_what_is_derived_from_them": "bank_for",
    "test_an_items_memory_can_be_demoted_archived_restored_and_erased": "bank_for",
    "test_export_import_export_gives_the_same_content_and_recall": "bank_for",
    "test_langmems_tools_work_on_it": "bank_for",
    "test_the_exported_graph_answers_cypher": "a path on the server",
    "test_another_embedder_embeds_again_and_extracts_nothing": "a model on the server",
    "test_nothing_of_a_document_is_left_in_any_network_or_file": "the store's own folder",
}


def pytest_addoption(parser):
    parser.addoption(
        "--all-back-ends",
        action="store_true",
        help="Not just one test in six on the servers and through connect.",
    )


def pytest_generate_tests(metafunc):
    test, back_ends = metafunc.definition, ["embedded"]
    if test.get_closest_marker("embedded_only"):
        return
    if test.get_closest_marker("both_back_ends"):
        back_ends.append("servers")
    is_listed = f"{test.path.parent.name}/{test.path.stem}" in CONNECTED and test.name not in NOT_CONNECTED
    if is_listed and "open_memory" in metafunc.fixturenames:
        back_ends.append("connected")
    if len(back_ends) > 1:
        metafunc.parametrize("back_end", back_ends, indirect=True)


def pytest_collection_modifyitems(config, items):
    def is_left_out(item):
        back_end = item.callspec.params.get("back_end") if hasattr(item, "callspec") else None
        return back_end in ("servers", "connected") and zlib.crc32(item.name.encode()) % 6 != 0

    if not config.getoption("--all-back-ends"):
        items[:] = [item for item in items if not is_left_out(item)]
    # The frameworks' modules are most of the heap, and each full collection would walk them again.
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)


@pytest.fixture(autouse=True)
def isolated_environment(tmp_path, monkeypatch):
    """No test sees the developer's own store or settings. The model cache is shared."""
    for name in [name for name in os.environ if name.startswith("HINDSIGHT_MEMORY_")]:
        if name != "HINDSIGHT_MEMORY_CACHE":
            monkeypatch.delenv(name)
    monkeypatch.setenv("HINDSIGHT_MEMORY_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def needs_postgres():
    if postgres_programs() is None:
        reason = "PostgreSQL is not installed: initdb is neither on the PATH nor in /usr/lib/postgresql"
        (pytest.fail if "CI" in os.environ else pytest.skip)(reason)


@pytest.fixture(scope="session")
def postgres(needs_postgres):
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def chroma(needs_postgres):
    with Chroma() as server:
        yield server


@pytest.fixture(scope="session")
def with_tables(postgres):
    """Copying a database is quicker than making the tables anew."""
    Hindsight(database_url=(url := postgres.new_database()), chroma_url=False, llm=False).close()
    return f"TEMPLATE {url.rpartition('/')[2]}"


@pytest.fixture
def new_urls(postgres, chroma):
    """Gives the arguments for a new, empty store on the servers."""
    made = []

    def new(options=""):
        made.append(postgres.new_database(options))
        return {"database_url": made[-1], "chroma_url": chroma.new_database()}

    yield new
    for url in made:
        postgres.drop_database(url)


@pytest.fixture(autouse=True)
def back_end(request, isolated_environment, folder, monkeypatch):
    """On the servers, a database stands in for each folder, and the environment names that of `folder`."""
    if getattr(request, "param", "embedded") != "servers":
        return lambda path: {}
    new, template = map(request.getfixturevalue, ("new_urls", "with_tables"))
    monkeypatch.setattr(disk, "STAND_INS", {})

    def urls_for(path):
        if path != ":memory:" and Path(path) not in disk.STAND_INS:
            disk.STAND_INS[Path(path)] = new(template)
        return disk.STAND_INS.get(Path(path), {})

    for name, url in urls_for(folder).items():
        monkeypatch.setenv(f"HINDSIGHT_MEMORY_{name.upper()}", url)
    return urls_for


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


@pytest.fixture(scope="session")
def memory_servers():
    with Servers() as servers:
        yield servers


@pytest.fixture
def is_connected(request):
    return hasattr(request.node, "callspec") and request.node.callspec.params.get("back_end") == "connected"


@pytest.fixture
def open_memory(folder, back_end, is_connected, memory_servers):
    """Opens the test's store, with the default models unless told otherwise, and closes it afterwards."""
    opened = []

    def open_(path=folder, **options):
        store = Hindsight(path, **back_end(path) | options)
        opened.append(memory_servers.client_of(store) if is_connected else store)
        return opened[-1]

    yield open_
    for client in opened:
        client.close()


@pytest.fixture
def memory(open_memory):
    return open_memory()


@pytest.fixture
def quick(open_memory):
    """For tests in which meaning plays no part."""
    return open_memory(embedder=HashEmbedder(), reranker=None)
