"""The REST API, MCP over HTTP and the inspector. Running them needs the extra `server`."""

from hindsight_core.server.running import serve

__all__ = ["serve"]
