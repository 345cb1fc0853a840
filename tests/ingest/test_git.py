import os
import shutil
import subprocess

import pytest

from hindsight_core import InvalidInputError, ingest_files

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


@pytest.fixture
def repository(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    folder = tmp_path / "--a repo"
    folder.mkdir()
    git(folder, "init")
    return folder


def git(folder, *arguments):
    who = ["-c", "user.name=Zoë", "-c", "user.email=zoe@example.org"]
    subprocess.run(["git", *who, *arguments], cwd=folder, check=True, capture_output=True)


def commit(folder, message, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(message)
    git(folder, "add", ".")
    git(folder, "commit", "--allow-empty", "-m", message, "--date", "2024-03-01T10:00:00+01:00")


def test_the_last_commits_are_read_with_author_date_and_paths(quick, said, repository, monkeypatch):
    assert ingest_files(quick, "b", repository, commits=5).problems == []
    commit(repository, "Start", "a.txt")
    commit(repository, "Change nothing")
    commit(repository, "Use SQLite\n\nIt needs no server.", "src/é b.py", "c.md")
    monkeypatch.setenv("GIT_DIR", str(repository / "elsewhere"))
    assert ingest_files(quick, "b", repository, commits=2).memories_added == 2
    empty, last = said()
    assert (empty.text, last.speaker) == ("Change nothing", "Zoë")
    assert last.text == "Use SQLite\n\nIt needs no server.\n\nChanged: c.md, src/é b.py"
    assert last.mentioned_at.isoformat() == "2024-03-01T10:00:00+01:00"
    assert last.metadata["paths"] == ["c.md", "src/é b.py"]
    quick.forget("b", memory_id=empty.id)
    assert ingest_files(quick, "b", repository, commits="all").memories_added == 1
    assert ingest_files(quick, "c", repository / "src", commits="all").memories_added == 1


def test_a_repository_is_a_folder_unless_commits_are_asked_for(quick, repository):
    commit(repository, "Start", "a.txt")
    assert [x.file for x in ingest_files(quick, "b", repository).files] == [str(repository / "a.txt")]


def test_a_folder_that_is_no_repository_is_refused(quick, tmp_path):
    with pytest.raises(InvalidInputError, match="git says"):
        ingest_files(quick, "b", tmp_path, commits=1)
