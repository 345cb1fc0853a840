"""Fits a call to a plan that limits the prompt and `max_tokens` together, as Groq's does."""

import time

from hindsight_core.providers.llm.faults import PlanLimitError

# After this long the full size is tried again, in case the plan has changed.
_REMEMBER_SECONDS = 600.0
# The next prompt is only estimated, so a little of the limit is left unused.
_MARGIN = 0.02


class PlanLimit:
    """What one model's refusals have taught. Threads may race to write it, but learn the same thing."""

    def __init__(self) -> None:
        # The largest prompt plus `max_tokens`, with the prompt counted by our estimate.
        self._tokens = 0
        self._known_until = 0.0

    def fit(self, prompt: int, answer: int, wanted: int) -> int:
        """The `max_tokens` to send. `wanted` is the room for the answer and for thinking together."""
        if time.monotonic() >= self._known_until:
            return wanted
        return min(wanted, max(self._tokens - prompt, self._least(answer)))

    def after_refusal(self, refusal: PlanLimitError, prompt: int, answer: int, sent: int) -> int | None:
        """A smaller `max_tokens` to try, or None if it is the prompt that must shrink."""
        if refusal.sizes is None:
            return answer if answer < sent else None
        allowed, requested = refusal.sizes
        room = sent - (requested - allowed) - int(_MARGIN * allowed)
        if prompt + room <= 0:
            return None
        self._tokens, self._known_until = prompt + room, time.monotonic() + _REMEMBER_SECONDS
        return room if self._least(answer) <= room < sent else None

    def _least(self, answer: int) -> int:
        """Thinking gives up all its room. The answer keeps its own, up to half of the limit."""
        return max(1, min(answer, self._tokens // 2))
