"""The memory tools over the Model Context Protocol. Needs the `server` extra."""

from hindsight_core.server.mcp.transports import Endpoint, stdio

__all__ = ["Endpoint", "stdio"]
