"""The middleware that every request passes: host, origin, key, load and size, in that order."""

import asyncio
import ipaddress
from collections import Counter
from collections.abc import Iterable
from urllib.parse import quote, unquote, urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hindsight_core.config import limit
from hindsight_core.errors import AccessDeniedError, InvalidInputError
from hindsight_core.server.access import Grant, Keys
from hindsight_core.server.statuses import response_to

BANKS = "/v1/default/banks"


class Limits:
    """The gate's limits, read early. Starlette builds the gate too late for a bad value to be reported."""

    def __init__(self) -> None:
        self.body = limit("BODY_BYTES")
        self.waiting = limit("WAITING_REQUESTS")
        self.seconds = limit("REQUEST_SECONDS")


class Gate:
    def __init__(self, app: ASGIApp, keys: Keys, hosts: Iterable[str], limits: Limits) -> None:
        self._app, self._keys = app, keys
        self._hosts = {"localhost", *(_name_in(host) for host in hosts)} - {""}
        self._body, self._most = limits.body, limits.waiting
        self._seconds = limits.seconds
        self._waiting: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            headers = Headers(scope=scope)
            self._check_place(headers)
            if not _is_public(scope):
                grant = self._authenticate(headers)
                scope["state"] = {**scope.get("state", {}), "grant": grant}
                _route_by_segment(scope, grant)
            lane = self._enter(_lane(scope))
        except (HTTPException, AccessDeniedError, InvalidInputError) as error:
            return await response_to(error)(scope, receive, send)
        try:
            try:
                body = await self._read(headers, receive, 0 if _is_public(scope) else self._body.value)
            except HTTPException as error:
                return await response_to(error)(scope, receive, send)
            await self._app(scope, _replay(body, receive), send)
        finally:
            self._waiting[lane] -= 1

    def _check_place(self, headers: Headers) -> None:
        """Refuse requests from web pages: by DNS rebinding (Host), or from another site (Origin)."""
        host = headers.get("host", "")
        name = _name_in(host)
        if name not in self._hosts and not _is_address(name):
            raise HTTPException(421, f"this server isn't known as {name:.80}; add it with --allow-host")
        origin = headers.get("origin")
        if origin is None or origin.lower() in (f"http://{host}".lower(), f"https://{host}".lower()):
            return
        # A proxy may pass its own name on in Origin only. Another port of this machine is another site.
        name = _name_in(origin)
        if name not in self._hosts or name == "localhost" or _is_address(name):
            raise HTTPException(403, f"pages from {origin:.80} may not call this server")

    def _authenticate(self, headers: Headers) -> Grant:
        if not self._keys:
            return Grant()
        scheme, _, key = headers.get("authorization", "").partition(" ")
        grant = self._keys.grant_for(key.strip().encode("latin-1")) if scheme.lower() == "bearer" else None
        if grant is None:
            detail = "a valid key is needed, sent as Authorization: Bearer KEY"
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        return grant

    def _enter(self, lane: str) -> str:
        if lane != "health" and self._waiting[lane] >= self._most.value:
            detail = f"too many requests are waiting; try again shortly, or raise {self._most.variable}"
            raise HTTPException(429, detail, {"Retry-After": "1"})
        self._waiting[lane] += 1
        return lane

    async def _read(self, headers: Headers, receive: Receive, most: int) -> bytes:
        """The body. Its size is counted as it arrives, since a chunked body declares no length."""
        parts, size, more = [], 0, True
        started = asyncio.get_running_loop().time()
        declared = headers.get("content-length", "")
        too_long = declared.isdecimal() and int(declared) > most
        while more and not too_long:
            try:
                async with asyncio.timeout_at(started + self._seconds.value * (1 + size / 65_536)):
                    message = await receive()
            except TimeoutError:
                detail = f"the body came too slowly; send it faster, or raise {self._seconds.variable}"
                raise HTTPException(408, detail, {"Connection": "close"}) from None
            if message["type"] != "http.request":
                raise HTTPException(400, "the body was cut off")
            parts.append(message.get("body", b""))
            size += len(parts[-1])
            more, too_long = message.get("more_body", False), size > most
        if too_long:
            cure = f"send less, or raise {self._body.variable}" if most else "this route takes none"
            raise HTTPException(413, f"the body is over the limit of {most:,} bytes; {cure}")
        return b"".join(parts)


def is_mcp(path: str) -> bool:
    return path == "/mcp" or path.startswith("/mcp/")


def _is_public(scope: Scope) -> bool:
    path = scope["path"]
    if path == "/health":
        return True
    is_static = path.startswith("/inspector/static/") and ".." not in path
    return scope["method"] in ("GET", "HEAD") and (path == "/" or is_static)


def _lane(scope: Scope) -> str:
    """The queue that a request counts against, so that slow calls never use up the room of quick ones."""
    path = scope["path"]
    if _is_public(scope):
        return "health" if path == "/health" else "public"
    if is_mcp(path):
        return "mcp"
    return (
        "slow"
        if path.endswith(("/reflect", "/refresh", "/download", "/answer", "/summarize", "/flush"))
        else "quick"
    )


def _route_by_segment(scope: Scope, grant: Grant) -> None:
    """Leaves the API's paths escaped, so that a slash in an id is no separator. Routes unescape their ids."""
    if not scope["path"].startswith("/v1/"):
        return
    try:
        segments = [unquote(part, errors="strict") for part in scope["raw_path"].decode().split("/")]
    except UnicodeError:
        raise InvalidInputError("the path must be percent-encoded UTF-8") from None
    scope["path"] = "/".join(quote(segment, safe="") for segment in segments)
    if scope["path"].startswith(f"{BANKS}/"):
        # Here, so that no route can forget it.
        grant.require(segments[4])


def _replay(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replayed() -> Message:
        return unread.pop() if unread else await receive()

    return replayed


def _name_in(place: str) -> str:
    try:
        return urlsplit(place if "//" in place else f"//{place}").hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    """Whether it is an IP address, which DNS rebinding can't redirect."""
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
