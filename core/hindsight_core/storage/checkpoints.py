"""Where a framework keeps its checkpoints, and the bank that each thread belongs to.

The framework makes its own tables. All that is asked of them is a `thread_id` column, so that a process
without the framework can delete a thread.
"""

from contextlib import AbstractContextManager
from typing import Any, Protocol


class Checkpoints(Protocol):
    def connect(self) -> AbstractContextManager[Any]:
        """The driver's own connection. Commits when the outermost block ends, or rolls back."""

    def claim(self, bank_id: str, thread_id: str) -> None: ...

    def threads_of(self, bank_id: str) -> list[str]: ...

    def delete(self, *, bank_id: str | None = None, thread_id: str | None = None) -> bool:
        """Delete a bank's threads, or one thread. False if there was none."""

    def last_unscrubbed(self) -> int | None:
        """The number of the latest deletion whose bytes may still be in a file of ours."""

    def scrub(self) -> bool:
        """Leave no deleted bytes in our files. False while a reader still needs the old pages."""

    def close(self) -> None: ...
