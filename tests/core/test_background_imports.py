"""Libraries that the host is likely to use are whole before any thread of ours could import them."""

import ast
import inspect
import subprocess
import sys
from importlib import import_module

import hindsight_core
from tests.support.processes import run_python

WATCHED = """
import threading

in_background = []

def note(event, arguments):
    is_shared = event == "import" and arguments[0] in ("httpx", "openai")
    if is_shared and threading.current_thread() is not threading.main_thread():
        in_background.append(arguments[0])

sys.addaudithook(note)
from hindsight_core import Hindsight
from hindsight_core.testing import HashEmbedder

with open_quick() as memory:
    assert "httpx" in sys.modules and "openai" not in sys.modules
    memory.retain("notes", "The spare fuse is in drawer K9")
    memory.flush()
    assert "chromadb" in sys.modules
with Hindsight(":memory:", llm="openai/any", embedder=HashEmbedder()):
    assert "openai" in sys.modules and "litellm" not in sys.modules
assert not in_background, in_background
"""


def test_httpx_and_the_openai_sdk_are_imported_by_the_thread_that_opens_the_store(folder):
    run_python(WATCHED, folder)


def test_the_embedder_can_be_imported_without_the_rest():
    code = "import sys, hindsight_core.providers.local; print('sqlalchemy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_each_public_name_is_the_one_that_a_type_checker_sees():
    nodes = ast.walk(ast.parse(inspect.getsource(hindsight_core)))
    homes = {
        name.name: node.module for node in nodes if isinstance(node, ast.ImportFrom) for name in node.names
    }
    for name in hindsight_core.__all__:
        assert getattr(hindsight_core, name) is getattr(import_module(homes[name]), name)
