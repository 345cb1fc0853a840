"""Putting the block into a request so that the conversation's past stays as it was.

The block goes into the newest user message, and is gone from there in the next turn. Claude refuses a
thinking block unless all before it is unchanged, so what it thought with another block in view is left out.
"""

from dataclasses import dataclass
from typing import Any

from hindsight_core.models.messages import field_of


def with_block(content: Any, block: str) -> Any:
    """A user message's content, which is text or a list of parts, with the block before the user's words."""
    if isinstance(content, str) or content is None:
        return f"{block}\n\n{content}" if content else block
    parts = list(content)
    # Tools' results must come first. And what is marked for a provider's cache must not hold the block.
    stays = (
        at + 1
        for at, part in enumerate(parts)
        if field_of(part, "cache_control", "cachePoint", "tool_use_id")
    )
    at = max(stays, default=0)
    is_responses_api = any(str(field_of(part, "type")).startswith("input_") for part in parts)
    return [*parts[:at], {"type": "input_text" if is_responses_api else "text", "text": block}, *parts[at:]]


def is_thinking(part: object) -> bool:
    """True for a part that holds Claude's signed reasoning, in Anthropic's, Bedrock's or LangChain's form."""
    kind = field_of(part, "type")
    if kind == "non_standard":
        return is_thinking(field_of(part, "value"))
    if kind == "reasoning":
        return field_of(field_of(part, "extras"), "signature") is not None
    return kind in ("thinking", "redacted_thinking", "reasoning_content")


@dataclass
class Rounds:
    """Counts a turn's model calls, to tell which of its replies were made with our block in view."""

    _next: int = 0
    _foreign: int = 0

    def foreign(self, replies: int) -> int:
        """Of the turn's replies so far, how many at the start must go without their thinking."""
        # More than we have seen made: the turn began before a restart, or went on in another process.
        if replies > self._next:
            self._foreign = replies
        self._next = replies + 1
        return self._foreign


def tool_names(tools: object) -> list[str] | None:
    """From a request's tools, in any provider's or framework's form. None where they can't be read."""
    if not isinstance(tools, list | tuple):
        return None if tools else []
    return [
        str(field_of(field_of(tool, "function", "custom") or tool, "name", "__name__", "type"))
        for tool in tools
    ]
