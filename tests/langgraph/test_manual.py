import re
import subprocess
import sys
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs" / "langgraph.md"


def test_the_examples_run_top_to_bottom(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": __name__}
    for example in re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL):
        exec(compile(example, MANUAL.name, "exec"), names)
    assert "store" in names


def test_importing_without_langgraph_names_the_extra():
    code = "import sys; sys.modules['langgraph'] = None; import langgraph_hindsight"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "hindsight-memory[langgraph]" in result.stderr
