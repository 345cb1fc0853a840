import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "langgraph_graph.py"


def test_the_tutorials_model_is_told_what_was_said_and_stored_before_the_restart(tmp_path):
    done = subprocess.run([sys.executable, EXAMPLE], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    _, restarted, deleted = done.stdout.split("\n--- ")
    prompts = "\n".join(line for line in restarted.splitlines() if "prompt |" in line)
    assert "Zibbet" in prompts and "peanuts" in prompts
    assert "thread: 2" in restarted and "thread: 0" in deleted and "store: 0" in deleted
    assert list(tmp_path.iterdir()) == []


def test_importing_without_langgraph_names_the_extra():
    code = "import sys; sys.modules['langgraph'] = None; import langgraph_hindsight"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ".[langgraph]" in result.stderr
