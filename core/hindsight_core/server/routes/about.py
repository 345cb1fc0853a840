"""What the server says of itself: health, version and the API's reference."""

import json
import time
from html import escape

from fastapi import Request
from fastapi.responses import HTMLResponse

from hindsight_core.server.routes.base import Json, JsonReply, group

_FEATURES = {
    **dict.fromkeys(("observations", "mcp", "worker", "bank_config_api", "store_document_text"), True),
    **dict.fromkeys(("bank_llm_health", "file_upload_api", "audit_log", "llm_trace"), False),
    **dict.fromkeys(("document_export_api", "document_import_api"), False),
}
_STYLE = (
    ":root{color-scheme:light dark}body{font:16px/1.5 system-ui;max-width:56rem;margin:2rem auto;"
    "padding:0 1rem}details{border-top:1px solid #8884;padding:.4rem 0}summary{cursor:pointer;"
    "font-family:monospace}pre{overflow:auto}"
)

router = group("server", prefix="")


@router.get("/health", openapi_extra={"security": []})
async def health() -> JsonReply:
    """Needs no key, and doesn't touch the store."""
    return JsonReply({"status": "healthy"})


@router.get("/health/live")
async def liveness(request: Request) -> JsonReply:
    uptime = time.monotonic() - request.app.state.started
    return JsonReply({"status": "alive", "version": request.app.version, "uptime_seconds": uptime})


@router.get("/health/ready")
def readiness(request: Request) -> JsonReply:
    """503 if the store can't be read."""
    request.app.state.client.banks.list(limit=1)
    return JsonReply({"status": "healthy"})


@router.get("/version")
async def version(request: Request) -> JsonReply:
    return JsonReply({"api_version": request.app.version, "features": _FEATURES})


@router.get("/docs", include_in_schema=False)
def reference(request: Request) -> HTMLResponse:
    """FastAPI's own pages load scripts from a CDN."""
    schema = request.app.openapi()
    routes = [_route(verb, path, verbs[verb]) for path, verbs in schema["paths"].items() for verb in verbs]
    bodies = [
        f'<details id="{name}"><summary>{name}</summary>'
        f"<pre>{escape(json.dumps(body, indent=2))}</pre></details>"
        for name, body in schema["components"]["schemas"].items()
    ]
    return HTMLResponse(
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>hindsight-memory API</title>'
        f"<style>{_STYLE}</style><h1>hindsight-memory {escape(request.app.version)}</h1>"
        '<p>For programs: <a href="openapi.json">openapi.json</a></p>'
        f"<h2>Routes</h2>{''.join(routes)}<h2>Bodies</h2>{''.join(bodies)}</html>"
    )


def _route(verb: str, path: str, operation: Json) -> str:
    text = f"<p>{escape(operation['summary'])}. {escape(operation.get('description', ''))}</p>"
    if options := [option["name"] for option in operation.get("parameters", ()) if option["in"] == "query"]:
        text += f"<p>Options: <code>{escape(', '.join(options))}</code></p>"
    body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
    if name := body.get("$ref", "").rpartition("/")[2]:
        text += f'<p>Body: <a href="#{name}">{name}</a></p>'
    return f"<details><summary>{verb.upper()} {escape(path)}</summary>{text}</details>"
