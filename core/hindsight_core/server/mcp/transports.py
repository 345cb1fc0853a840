"""MCP over standard input and output, and over HTTP."""

from contextlib import AbstractAsyncContextManager

from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from hindsight_core.client import Hindsight
from hindsight_core.errors import AccessDeniedError, InvalidInputError
from hindsight_core.models.values import check_id
from hindsight_core.server.access import Grant
from hindsight_core.server.mcp.protocol import Caller, Context, server_for

_PREFIX = "/mcp/"
_CALLER = "hindsight_memory.caller"


async def stdio(client: Hindsight, bank_id: str | None) -> None:
    """Serve until standard input ends. Meanwhile the SDK diverts stray output to standard error."""
    caller = Caller(Grant(), bank_id)
    server = server_for(client, lambda _: caller)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


class McpEndpoint:
    """`/mcp` and `/mcp/{bank_id}`, behind a middleware that puts a `Grant` in `scope["state"]["grant"]`."""

    def __init__(self, client: Hindsight) -> None:
        self._sessions = StreamableHTTPSessionManager(
            server_for(client, _caller_of),
            # With no sessions, each request is judged by its own key and path.
            stateless=True,
            json_response=True,
            # The middleware has checked Host and Origin, by the same rules as for every other route.
            security_settings=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )

    def lifespan(self) -> AbstractAsyncContextManager[None]:
        return self._sessions.run()

    async def app(self, scope: Scope, receive: Receive, send: Send) -> None:
        grant: Grant = scope["state"]["grant"]
        try:
            if (bank_id := _bank_in(scope)) is not None:
                grant.require(bank_id)
        except (AccessDeniedError, InvalidInputError) as error:
            status = 403 if isinstance(error, AccessDeniedError) else 400
            await JSONResponse({"detail": str(error)}, status)(scope, receive, send)
        else:
            await self._sessions.handle_request({**scope, _CALLER: Caller(grant, bank_id)}, receive, send)


def _bank_in(scope: Scope) -> str | None:
    name: str = scope["path"][len(_PREFIX) :]
    if not name:
        return None
    # A last slash that came as %2F belongs to the id.
    is_decoration = (scope.get("raw_path") or name.encode()).endswith(b"/")
    return check_id(name.removesuffix("/") if is_decoration else name)


def _caller_of(context: Context) -> Caller:
    assert context.request is not None
    caller: Caller = context.request.scope[_CALLER]
    return caller
