"""The memory tools over the Model Context Protocol. Needs the `server` extra."""

from hindsight_core.server.mcp.transports import McpEndpoint, stdio

__all__ = ["McpEndpoint", "stdio"]
