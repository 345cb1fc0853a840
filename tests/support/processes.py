"""Running a piece of Python in a process of its own."""

import os
import subprocess
import sys
import textwrap

QUICK = """
import sys
from hindsight_core import Hindsight
from hindsight_core.testing import HashEmbedder
def open_quick(**options):
    return Hindsight(sys.argv[1], embedder=HashEmbedder(), reranker=None, **options)
"""


def command(code, *arguments):
    return [sys.executable, "-c", QUICK + textwrap.dedent(code), *map(str, arguments)]


def run_python(code, *arguments, timeout=120, cwd=None, **environment):
    """Its standard output. It must succeed, and print nothing to standard error."""
    done = subprocess.run(
        command(code, *arguments),
        env=os.environ | environment,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout
