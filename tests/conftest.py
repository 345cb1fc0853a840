import os
from pathlib import Path

import pytest

from hindsight_core import Hindsight
from hindsight_core.testing import HashEmbedder
from tests.support import disk
from tests.support.servers import Chroma, Postgres, postgres_programs


def pytest_generate_tests(metafunc):
    marked = metafunc.definition.get_closest_marker
    if marked("both_back_ends") and not marked("embedded_only"):
        metafunc.parametrize("back_end", ["embedded", "servers"], indirect=True)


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
    if getattr(request, "param", "embedded") == "embedded":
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


@pytest.fixture
def open_memory(folder, back_end):
    """Opens the test's store, with the default models unless told otherwise, and closes it afterwards."""
    opened = []

    def open_(path=folder, **options):
        opened.append(Hindsight(path, **back_end(path) | options))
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
