import json
import os

import pytest
from platformdirs import user_cache_dir

from hindsight_core.cli.app import main


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the developer's own agents. Only the built models are shared."""
    cache = os.environ.get("HINDSIGHT_MEMORY_CACHE") or user_cache_dir("hindsight-memory", appauthor=False)
    monkeypatch.setenv("HINDSIGHT_MEMORY_CACHE", cache)
    home = tmp_path / "a user"
    home.mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    return home


@pytest.fixture(autouse=True)
def project(home, monkeypatch):
    project = home / "my project"
    (project / ".git").mkdir(parents=True)
    monkeypatch.chdir(project)
    return project


@pytest.fixture
def folder(home):
    return home / "it's a $tore"


@pytest.fixture
def install(folder, capsys):
    def install_(*arguments, seed=False):
        status = main(["install", *arguments, "--path", str(folder), "--json", *["--no-seed"] * (not seed)])
        out, err = capsys.readouterr()
        assert status == 0, err
        return json.loads(out) | {"stderr": err}

    return install_
