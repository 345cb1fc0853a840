"""Runs a scenario of benchmarks/faults.py, which forks and so needs a process that has used nothing yet."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

posix_only = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork, signals and resource limits")


def scenario(name):
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.faults", name],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
