"""A real server on loopback, with a key of each kind."""

from contextlib import contextmanager
from types import SimpleNamespace

import httpx

from hindsight_core import Hindsight
from hindsight_core.server import serve
from hindsight_core.testing import HashEmbedder

BANKS = "/v1/default/banks"
KEYS = """
keys = [
    { key = "elsewhere", banks = ["elsewhere"] },
    { key = "reader", read_only = true },
    { key = "ida", tags = ["user:ida"] },
    { key = "planner", agent_id = "planner" },
]
"""


@contextmanager
def served(folder, **options):
    (folder / "keys.toml").write_text(KEYS)
    with (
        Hindsight(
            folder / "store", embedder=HashEmbedder(), reranker=None, **{"llm": False} | options
        ) as memory,
        serve(memory, api_key="admin", keys_file=folder / "keys.toml") as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as http,
    ):

        def ask(key, method, path, body=None, **more):
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            return http.request(method, path, json=body, headers=headers | more.pop("headers", {}), **more)

        yield SimpleNamespace(memory=memory, url=server.url, ask=ask)
