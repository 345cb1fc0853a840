"""Puts recalled text among the messages that go to the LLM."""

import re
from typing import Any

from llama_index.core.base.llms.types import ThinkingBlock
from llama_index.core.llms import ChatMessage, TextBlock

_THINKING = ("thinking", "thinking_blocks")
_ENGINE_VARIABLE = re.compile(r"\{(?=(?:context_str|context_msg|query_str|existing_answer)\})")


class _LiteralText(TextBlock):
    """Context engines use the history as a template. This block has no variables, whatever it says."""

    def get_template_vars(self) -> list[str]:
        return []

    def format_vars(self, **kwargs: Any) -> "_LiteralText":
        return self


def with_recalled(
    messages: list[ChatMessage], recalled: str, question_at: int, *, as_system: bool
) -> list[ChatMessage]:
    """The text goes at the start of the question, or after the history if that is still to be added."""
    result = [*map(_without_thinking, messages[:question_at]), *messages[question_at:]]
    if recalled:
        at, role = (0, "system") if as_system else (question_at, "user")
        if at == len(result) or result[at].role != role:
            result.insert(at, ChatMessage(role=role, blocks=[]))
        blocks = list(result[at].blocks)
        # What is marked for a provider's cache must not hold the text.
        cached = max(
            (place + 1 for place, block in enumerate(blocks) if block.block_type == "cache"), default=0
        )
        blocks.insert(cached, TextBlock(text=recalled))
        result[at] = result[at].model_copy(update={"blocks": blocks})
    return [literal(message) for message in result]


def _without_thinking(message: ChatMessage) -> ChatMessage:
    """Claude refuses what it thought with an earlier turn's block in view. Only its thinking is signed."""
    blocks = [
        block
        for block in message.blocks
        if not (
            isinstance(block, ThinkingBlock) and block.additional_information.keys() & {"signature", "data"}
        )
    ]
    others = {name: value for name, value in message.additional_kwargs.items() if name not in _THINKING}
    return message.model_copy(update={"blocks": blocks, "additional_kwargs": others})


def literal(message: ChatMessage) -> ChatMessage:
    """The message, made safe from being used as a template."""
    if "{" not in (message.content or ""):
        return message
    blocks = [_text(block.text) if isinstance(block, TextBlock) else block for block in message.blocks]
    return message.model_copy(update={"blocks": blocks})


def _text(text: str) -> TextBlock:
    if hasattr(TextBlock, "format_vars"):
        return _LiteralText(text=text)
    # Early releases of 0.14 don't ask the block, so an invisible character has to hide the variable.
    return TextBlock(text=_ENGINE_VARIABLE.sub("{\u2060", text))
