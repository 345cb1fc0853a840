import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_a_missing_framework_names_the_extra_and_only_the_chain_memory_needs_classic():
    code = """
import sys
import langchain_hindsight
for missing in ("langchain_core", "langchain_classic"):
    sys.modules[missing] = None
    for name in langchain_hindsight.__all__ if missing == "langchain_classic" else ["HindsightRetriever"]:
        try:
            getattr(langchain_hindsight, name)
        except ImportError as error:
            print(error)
    del sys.modules[missing]
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert [line.partition(" in a clone")[0] for line in done.stdout.splitlines()] == [
        'HindsightRetriever needs langchain-core: run pip install ".[langchain]"',
        'HindsightMemory needs langchain-classic: run pip install ".[langchain]"',
    ], done.stderr


@pytest.mark.parametrize(
    ("example", "facts"),
    [
        ("langchain_chain.py", ["Alice: I'm vegetarian"]),
        ("langchain_agent.py", ["] I'm vegetarian", "It failed: ", "Result: Booked"]),
    ],
)
def test_a_tutorials_fact_reaches_the_prompt_after_the_restart(example, facts, tmp_path):
    done = subprocess.run([sys.executable, EXAMPLES / example], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    block = done.stdout.partition("After a restart")[2].partition("<hindsight_")[2]
    assert [fact for fact in facts if fact not in block.rpartition("</hindsight_")[0]] == []
    assert list(tmp_path.iterdir()) == []
