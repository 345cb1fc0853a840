"""The application: the routes, the inspector and MCP, all behind one gate."""

from collections.abc import Iterable
from importlib.metadata import version

from fastapi import FastAPI

from hindsight_core.access import Keys
from hindsight_core.client import Hindsight
from hindsight_core.server import statuses
from hindsight_core.server.gate import Gate, Limits


def create_app(client: Hindsight, keys: Keys, hosts: Iterable[str] = ()) -> FastAPI:
    app = FastAPI(
        title="hindsight-memory", version=version("hindsight-memory"), docs_url=None, redoc_url=None
    )
    app.state.client = client
    for kind in statuses.HANDLED:
        app.add_exception_handler(kind, statuses.handle)
    app.add_middleware(Gate, keys=keys, hosts=hosts, limits=Limits())
    return app
