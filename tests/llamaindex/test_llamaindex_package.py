import re
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "llamaindex.md"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_manual_runs_top_to_bottom(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    exec(compile("\n".join(examples), PAGE.name, "exec"), {"__name__": "manual"})


def test_a_missing_framework_names_the_extra():
    code = 'import sys; sys.modules["llama_index"] = None\nimport llamaindex_hindsight'
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "hindsight-memory[llamaindex]" in result.stderr.splitlines()[-1]
