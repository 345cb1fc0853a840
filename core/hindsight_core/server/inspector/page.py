"""Serving the page and its files. They hold no data, so they need no key."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

from hindsight_core.client import Hindsight
from hindsight_core.server.inspector.data import data_router

_STATIC = Path(__file__).parent / "static"
# Not `mimetypes`: some Windows registries call .js plain text, and a browser then refuses the modules.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy allowed, the browser itself refuses to parse a string as HTML.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    # File names carry no version, and an upgrade must not mix old modules with new.
    "Cache-Control": "no-cache",
}


def router(client: Hindsight) -> APIRouter:
    """The page at `/`, its files and its data. The caller must put a `Grant` in `request.state.grant`."""
    routes = APIRouter(include_in_schema=False)
    # A request only ever picks from this table, so it can't name a path.
    served = (path for path in _STATIC.rglob("*") if path.suffix in _TYPES)
    files = {path.relative_to(_STATIC).as_posix(): path for path in served}

    @routes.get("/inspector/static/{name:path}")
    def file(name: str) -> Response:
        if (path := files.get(name)) is None:
            raise HTTPException(404, "the inspector has no such file")
        return Response(path.read_bytes(), media_type=_TYPES[path.suffix], headers=_HEADERS)

    @routes.get("/")
    def page() -> Response:
        return file("index.html")

    routes.include_router(data_router(client), prefix="/inspector/api")
    return routes
