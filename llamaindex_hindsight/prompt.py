"""Puts recalled text among the messages that go to the LLM."""

import re
from typing import Any

from llama_index.core.llms import ChatMessage, TextBlock

_ENGINE_VARIABLE = re.compile(r"\{(?=(?:context_str|context_msg|query_str|existing_answer)\})")


class _LiteralText(TextBlock):
    """Context engines use the history as a template. This block has no variables, whatever it says."""

    def get_template_vars(self) -> list[str]:
        return []

    def format_vars(self, **kwargs: Any) -> "_LiteralText":
        return self


def with_recalled(messages: list[ChatMessage], recalled: str, into: int | None) -> list[ChatMessage]:
    """The text goes at the start of the message at `into`, or else in a leading system message."""
    result = list(messages)
    if recalled:
        if into is None and not (result and result[0].role == "system"):
            result.insert(0, ChatMessage(role="system", blocks=[]))
        target = result[into or 0]
        result[into or 0] = target.model_copy(update={"blocks": [TextBlock(text=recalled), *target.blocks]})
    return [_literal(message) for message in result]


def _literal(message: ChatMessage) -> ChatMessage:
    if "{" not in (message.content or ""):
        return message
    blocks = [_text(block.text) if isinstance(block, TextBlock) else block for block in message.blocks]
    return message.model_copy(update={"blocks": blocks})


def _text(text: str) -> TextBlock:
    if hasattr(TextBlock, "format_vars"):
        return _LiteralText(text=text)
    # Early releases of 0.14 don't ask the block, so an invisible character has to hide the variable.
    return TextBlock(text=_ENGINE_VARIABLE.sub("{\u2060", text))
