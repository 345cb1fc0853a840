"""What is really in a store's files, or in the tables that stand in for them."""

import sys
from subprocess import run

from tests.support.servers import run_sql

# By folder, the URLs of the store that a test has in its place.
STAND_INS = {}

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
    if folder in STAND_INS:
        return tables_holding(STAND_INS[folder]["database_url"], *needles)
    done = run(
        [sys.executable, "-S", "-c", _SEARCH, folder, *hexes], capture_output=True, text=True, check=True
    )
    return done.stdout.split()


def tables_holding(url, *needles):
    texts = [x.lower() for x in needles if isinstance(x, str)]
    texts += [(x.encode() if isinstance(x, str) else x).hex() for x in needles]
    tables = run_sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
    rows = {name: str(run_sql(url, f'SELECT t::text FROM "{name}" t')).lower() for (name,) in tables}
    return [name for name, held in rows.items() if any(text in held for text in texts)]
