"""Long-term memory for LangGraph: nodes that recall and retain, a store, a checkpointer and tools."""

from langgraph_hindsight import _requires  # noqa: F401
from langgraph_hindsight.nodes import recall_node, retain_node
from langgraph_hindsight.saver import HindsightSaver
from langgraph_hindsight.store import HindsightStore
from langgraph_hindsight.tools import create_memory_tools

__all__ = ["HindsightSaver", "HindsightStore", "create_memory_tools", "recall_node", "retain_node"]
