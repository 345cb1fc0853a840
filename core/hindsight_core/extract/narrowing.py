"""How the next prompt is made smaller, after one was too long or a safety filter blocked it."""

from dataclasses import dataclass, field
from typing import Literal

from hindsight_core.extract.prompt import Prompt
from hindsight_core.models.entry import Entry


@dataclass
class Narrowing:
    """One job's progress towards prompts that pass. It holds ids and no text."""

    brief: bool = False
    _fitting_size: int | None = None
    _unblocked_size: int | None = None
    _earlier: Literal["any", "already read", "none"] = "any"
    _blocked: set[str] = field(default_factory=set)

    @property
    def size(self) -> int | None:
        """The most passages for the next prompt, or None for no limit."""
        return min(filter(None, (self._fitting_size, self._unblocked_size)), default=None)

    def may_show(self, earlier: Entry) -> bool:
        """Whether an earlier turn may go into the prompt as context."""
        if self.brief or self._earlier == "none" or earlier.id in self._blocked:
            return False
        return earlier.extracted or self._earlier == "any"

    def shorten(self, prompt: Prompt) -> bool:
        """After a prompt that was too long. False if there is no shorter one to try."""
        if self.brief:
            return False
        self._fitting_size, self.brief = _half(prompt), len(prompt.passages) == 1
        return True

    def avoid_block(self, prompt: Prompt) -> bool:
        """After a prompt that was blocked. False if it held nothing but one passage."""
        # A passage that was blocked stays unread, so unread context is the first suspect.
        if not all(entry.extracted for entry in prompt.earlier):
            self._earlier = "already read"
        elif len(prompt.passages) > 1:
            self._unblocked_size = _half(prompt)
        elif prompt.earlier:
            self._earlier = "none"
        else:
            self._blocked.add(prompt.passages[0].id)
            self._unblocked_size = None
            return False
        return True

    def move_on(self) -> None:
        """Call when a prompt's passages are done with."""
        if self._earlier == "none":
            self._unblocked_size = None
        self.brief, self._earlier = False, "any"


def _half(prompt: Prompt) -> int:
    return (len(prompt.passages) + 1) // 2
