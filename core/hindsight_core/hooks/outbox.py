"""Messages on their way into the store, a file each, so that a hook needs no model and no lock."""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout

from hindsight_core.adapters.binding import Binding
from hindsight_core.chat.policy import shortened
from hindsight_core.client import Hindsight
from hindsight_core.errors import InvalidInputError
from hindsight_core.hooks.files import write_atomically
from hindsight_core.text.redaction import Redactor
from hindsight_core.text.spoken import spoken

log = logging.getLogger("hindsight_memory")

# Lower than the turn policy's own limit, since a coding agent's user often pastes logs and files.
_MOST_CHARS = 20_000


class Outbox:
    def __init__(self, store: Path, url: str | None = None, bank_id: str = "") -> None:
        """Projects share the folder, but not a server or a key, so each bank on a server has its own."""
        store.mkdir(0o700, parents=True, exist_ok=True)
        self.folder = store / "hooks"
        self.folder.mkdir(0o700, exist_ok=True)
        if url:
            self.folder /= sha256(json.dumps([url, bank_id]).encode()).hexdigest()[:16]
            self.folder.mkdir(0o700, exist_ok=True)

    def add(self, bank_id: str, session_id: str, role: str, text: str) -> None:
        # Redacted now, since the file is on disk before the bank's own settings can be read.
        text = Redactor().text(shortened(spoken(text, role), _MOST_CHARS, Redactor().text))
        if not text.strip():
            return
        # The store skips an id that it has seen, so a repeated hook or delivery adds nothing.
        digest = sha256(json.dumps([role, text]).encode()).hexdigest()[:32]
        message = {"id": digest, "role": role, "content": text, "timestamp": datetime.now(UTC).isoformat()}
        letter = {"bank_id": bank_id, "session_id": session_id, "message": message}
        write_atomically(self.folder / f"{time.time_ns():020}-{digest}.json", json.dumps(letter).encode())

    def waiting(self) -> list[Path]:
        return sorted(self.folder.glob("*.json"))

    @contextmanager
    def alone(self) -> Iterator[bool]:
        """False at once if another process is delivering, so that they never pile up."""
        lock = FileLock(self.folder / "lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            yield False
            return
        try:
            yield True
        finally:
            lock.release()

    def deliver(self, client: Hindsight) -> None:
        """A fault of the store or the model is raised, and what is left waits for the next delivery."""
        binding = Binding(client, on_error="raise")
        for path in self.waiting():
            try:
                letter = json.loads(path.read_bytes())
                binding.remember(letter["bank_id"], [letter["message"]], session_id=letter["session_id"])
            except (InvalidInputError, json.JSONDecodeError, UnicodeDecodeError, KeyError) as error:
                log.warning("Dropped a message that can never be retained: %s", error)
            path.unlink(missing_ok=True)
