"""What is really in a store's files."""

import sys
from subprocess import run

# In a process of its own: closing a file here would drop this process's SQLite locks on it.
_SEARCH = """
import pathlib, sys
for file in sorted(pathlib.Path(sys.argv[1]).rglob("*")):
    try:
        data = file.read_bytes()
    except OSError:
        continue
    if any(needle in data or needle in data.lower() for needle in map(bytes.fromhex, sys.argv[2:])):
        print(file.name)
"""


def files_holding(folder, *needles):
    """Names of the files that hold any of the needles: bytes, or text in any letter case."""
    hexes = [(x.lower().encode() if isinstance(x, str) else x).hex() for x in needles]
    done = run(
        [sys.executable, "-S", "-c", _SEARCH, folder, *hexes], capture_output=True, text=True, check=True
    )
    return done.stdout.split()
