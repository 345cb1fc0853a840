"""Libraries that the host is likely to use are whole before any thread of ours could import them."""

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
