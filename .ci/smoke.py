"""Run with only the built wheel installed: it holds every package, and needs no framework."""

import importlib
import importlib.util
from pathlib import Path

from hindsight_core import Hindsight

EXTRAS = {
    "langchain_hindsight": "langchain",
    "langgraph_hindsight": "langgraph",
    "llamaindex_hindsight": "llamaindex",
}

for package in ["hindsight_core", *EXTRAS]:
    origin = Path(importlib.util.find_spec(package).origin)
    assert "site-packages" in origin.parts, origin
    assert origin.with_name("py.typed").exists(), package

for package, extra in EXTRAS.items():
    try:
        module = importlib.import_module(package)
        getattr(module, module.__all__[0])
    except ImportError as error:
        assert f".[{extra}]" in str(error), error
    else:
        raise AssertionError(f"{package} imported without its framework")

assert importlib.util.find_spec("torch") is None

with Hindsight("memory") as memory:
    memory.retain("ida", "I keep two goats", speaker="Ida")
    memory.retain("ida", "The roof needs new tiles", speaker="Ida")
with Hindsight("memory") as memory:
    assert "goats" in memory.recall("ida", "Which animals does Ida have?").results[0].text
print("The wheel works.")
