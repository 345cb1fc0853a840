"""The application: the routes, the inspector and MCP, all behind one gate."""

import time
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send

from hindsight_core.client import Hindsight
from hindsight_core.server import inspector, statuses
from hindsight_core.server.access import Keys
from hindsight_core.server.gate import Gate, Limits, is_mcp
from hindsight_core.server.mcp import McpEndpoint
from hindsight_core.server.routes import (
    about,
    banks,
    calls,
    directives,
    documents,
    entities,
    export,
    memories,
    mental_models,
    operations,
    profile,
    recall,
    reflect,
    retain,
)

# Routes are tried in order, so the busiest come first.
_GROUPS = (
    *(calls, recall, retain, reflect, profile, memories, banks, mental_models),
    *(directives, documents, entities, operations, export, about),
)
_DETAIL = {"type": "object", "properties": {"detail": {"type": "string"}}}
_REFUSAL = {"description": "The cause and the cure.", "content": {"application/json": {"schema": _DETAIL}}}


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """The schema with the bearer key added, since FastAPI can't see that the gate asks for one."""
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"key": []}]
        return schema


class _ToMcp:
    """Sends MCP's paths to its app. A mount would strip the path's prefix, and redirect `/mcp`."""

    def __init__(self, app: ASGIApp, mcp: ASGIApp) -> None:
        self._app, self._mcp = app, mcp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._mcp if is_mcp(scope.get("path", "")) else self._app)(scope, receive, send)


def create_app(client: Hindsight, keys: Keys, hosts: Iterable[str] = ()) -> FastAPI:
    mcp = McpEndpoint(client)
    app = _App(
        title="hindsight-memory",
        version=version("hindsight-memory"),
        docs_url=None,
        redoc_url=None,
        # Clients collapse a document id ".." in the path, so its DELETE would be redirected to the bank.
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        lifespan=lambda _: mcp.lifespan(),
    )
    app.state.client, app.state.started = client, time.monotonic()
    app.state.document_locks, app.state.receipts = documents.DocumentLocks(), operations.Receipts()
    for group in _GROUPS:
        app.include_router(group.router, responses={"4XX": _REFUSAL})
    app.include_router(inspector.router(client), include_in_schema=False)
    for kind in statuses.HANDLED:
        app.add_exception_handler(kind, statuses.handle)
    app.add_middleware(_ToMcp, mcp=mcp.app)
    # Added last, and so outermost.
    app.add_middleware(Gate, keys=keys, hosts=hosts, limits=Limits())
    return app
