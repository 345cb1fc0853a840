"""The host uses a library while one of our threads is half way through importing it."""

import importlib
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.machinery import SourceFileLoader
from types import ModuleType, SimpleNamespace

import pytest

from hindsight_core import LiteLLM
from hindsight_core.providers.llm import loading
from hindsight_core.testing import HashEmbedder
from tests.support.processes import run_python

OPENAI_DURING_CHROMA = """
import threading
from openai import OpenAI

half_way, host_is_done = threading.Event(), threading.Event()

def stall(event, arguments):
    if event == "import" and arguments[0].startswith("httpx.") and not half_way.is_set():
        half_way.set()
        host_is_done.wait(0.3)

sys.addaudithook(stall)
with open_quick() as memory:
    memory.retain("notes", "The spare fuse is in drawer K9")
    assert not half_way.is_set() or "chromadb" in sys.modules, "httpx was not left to Chroma's import"
    assert half_way.wait(60)
    try:
        OpenAI(api_key="none", base_url="http://127.0.0.1/v1")  # makes no call
    finally:
        host_is_done.set()
"""

# Its package stalls and then imports `parts`, which needs a name from the package.
LIBRARY = """
import gate
gate.half_way.set()
gate.host_is_done.wait(0.2)
SIZE = 3
from {name}.parts import completion
model_cost = dict()
"""
PARTS = """
from {name} import SIZE

def completion(**request):
    from types import SimpleNamespace as Fields
    return Fields(choices=[Fields(message=Fields(content="Hello"))])
"""


@pytest.fixture
def library(tmp_path, monkeypatch):
    """Puts a stalling package on the path. Returns the events by which a test meets it half way."""
    gate, names = SimpleNamespace(half_way=threading.Event(), host_is_done=threading.Event()), []

    def install(name):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text(LIBRARY.format(name=name))
        (tmp_path / name / "parts.py").write_text(PARTS.format(name=name))
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setitem(sys.modules, "gate", gate)
        monkeypatch.delitem(sys.modules, name, raising=False)
        names.extend((name, f"{name}.parts"))
        return gate

    yield install
    for name in names:
        sys.modules.pop(name, None)


def test_the_openai_sdk_works_while_chroma_imports_httpx(folder):
    run_python(OPENAI_DURING_CHROMA, folder)


def test_the_host_imports_a_submodule_while_litellm_loads(library, monkeypatch):
    gate, machinery = library("litellm"), dict(vars(importlib._bootstrap))
    monkeypatch.setattr(loading, "_litellm", None)
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(LiteLLM("openai/any").complete, [], schema=None, max_tokens=5)
        assert gate.half_way.wait(60)
        try:
            assert importlib.import_module("litellm.parts").SIZE == 3
        finally:
            gate.host_is_done.set()
        assert reply.result().text == "Hello"
    assert vars(importlib._bootstrap)["_find_and_load"].__name__ == machinery["_find_and_load"].__name__


async def test_any_import_on_our_threads_is_whole_when_the_host_reads_it(library, open_memory):
    gate = library("slow_library")

    def embed(texts):
        importlib.import_module("slow_library")
        return HashEmbedder().embed_passages(texts)

    def peek():
        gate.half_way.wait(60)
        try:
            return sys.modules["slow_library"].SIZE
        finally:
            gate.host_is_done.set()

    with ThreadPoolExecutor(1) as host:
        size = host.submit(peek)
        await open_memory(embedder=embed, reranker=None).aretain("notes", "The spare fuse is in drawer K9")
        assert size.result() == 3
    module = sys.modules["slow_library"]
    assert (type(module), type(module.__loader__)) == (ModuleType, SourceFileLoader)
