"""One call to the model, with as much material as its prompt has room for."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from hindsight_core.errors import InvalidInputError, ReplyCutOffError, RequestTooLargeError
from hindsight_core.ports import Asker
from hindsight_core.reflect.material import Exhibit, fitting
from hindsight_core.reflect.prompt import Stance, messages
from hindsight_core.text.tokens import count_tokens

T = TypeVar("T")

# For the headings of the block and the framing of each message.
_FRAMING_TOKENS = 58


@dataclass
class Inquiry:
    asker: Asker
    stance: Stance
    material_tokens: int
    reply_tokens: int
    # What the latest prompt held, and what any did.
    last_shown: list[Exhibit] = field(default_factory=list)
    shown: dict[Exhibit, None] = field(default_factory=dict)

    def ask(
        self,
        task: str,
        question: str,
        exhibits: Sequence[Exhibit],
        schema: Mapping[str, Any],
        parse: Callable[[Any], T],
    ) -> T:
        """The parsed reply. `exhibits` are best first, and as many as fit are shown."""
        bare = sum(count_tokens(message["content"]) for message in messages(self.stance, task, [], question))
        # A provider with no structured output is told the schema in the prompt.
        left = self.asker.prompt_tokens - bare - count_tokens(json.dumps(schema)) - _FRAMING_TOKENS
        chosen = fitting(exhibits, min(left, self.material_tokens))
        if left < 0 or (exhibits and not chosen):
            raise InvalidInputError(
                f"the LLM's prompt of {self.asker.prompt_tokens} tokens has no room left for memories; "
                "shorten the directives, reflect_mission or response_schema, or raise its prompt_tokens"
            )

        def attempt(some: list[Exhibit], task: str) -> T:
            self.last_shown = some
            self.shown |= dict.fromkeys(some)
            prompt = messages(self.stance, task, some, question)
            try:
                return self.asker.ask(prompt, schema, parse, max_tokens=self.reply_tokens)
            except RequestTooLargeError:
                if len(some) <= 1:
                    raise
            # That refusal cost nothing, so go on halving until the call fits.
            return attempt(_better_half(some), task)

        try:
            return attempt(chosen, task)
        except ReplyCutOffError:
            return attempt(_better_half(self.last_shown), f"{task}\nBe brief.")


def _better_half(exhibits: list[Exhibit]) -> list[Exhibit]:
    return exhibits[: (len(exhibits) + 1) // 2]
