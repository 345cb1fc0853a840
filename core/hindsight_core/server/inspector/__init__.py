"""The inspector: a page on which a person sees what is remembered, and why."""

from hindsight_core.server.inspector.page import router

__all__ = ["router"]
