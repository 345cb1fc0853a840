"""Long-term memory for LangGraph: a store, and nodes that recall before a turn and retain after it."""

from langgraph_hindsight import _requires  # noqa: F401
from langgraph_hindsight.nodes import recall_node, retain_node
from langgraph_hindsight.store import HindsightStore

__all__ = ["HindsightStore", "recall_node", "retain_node"]
