"""The REST API, MCP over HTTP and the inspector. Running them needs the extra `server`."""

from hindsight_core.server.running import Server, serve

__all__ = ["Server", "serve"]
