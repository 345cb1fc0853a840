"""Token counts for replies that come with none."""

from collections.abc import Mapping, Sequence

from hindsight_core.models.records import Usage
from hindsight_core.text.tokens import count_tokens

_FRAMING_TOKENS = 4


def size_of(messages: Sequence[Mapping[str, str]]) -> int:
    return sum(count_tokens(message["content"]) + _FRAMING_TOKENS for message in messages)


def estimate_usage(messages: Sequence[Mapping[str, str]], reply: str) -> Usage:
    return Usage(calls=1, input_tokens=size_of(messages), output_tokens=count_tokens(reply))
