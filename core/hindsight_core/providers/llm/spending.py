"""Token counts for replies that come with none."""

from collections.abc import Mapping, Sequence

from hindsight_core.models.records import Usage
from hindsight_core.text.tokens import count_prompt_tokens, count_tokens


def estimate_usage(messages: Sequence[Mapping[str, str]], reply: str) -> Usage:
    return Usage(calls=1, input_tokens=count_prompt_tokens(messages), output_tokens=count_tokens(reply))
