import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "llamaindex_chat.py"


def test_the_tutorial_recalls_after_a_restart_and_leaves_nothing_behind(tmp_path):
    folder = tmp_path / "empty"
    folder.mkdir()
    done = subprocess.run([sys.executable, EXAMPLE], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    prompt = done.stdout.partition("After a restart")[2].partition("Assistant:")[0]
    assert "<hindsight_profile>" in prompt
    assert "Alice: I'm vegetarian" in prompt
    assert list(tmp_path.iterdir()) == [folder]
    assert list(folder.iterdir()) == []


def test_a_missing_framework_names_the_extra():
    code = 'import sys; sys.modules["llama_index"] = None\nimport llamaindex_hindsight'
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ".[llamaindex]" in result.stderr.splitlines()[-1]
