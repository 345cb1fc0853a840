"""What happens at a prompt and after a reply. The agent waits for a recall, briefly, and for nothing else."""

import json
import logging
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from hindsight_core.adapters.binding import Binding
from hindsight_core.client import Hindsight
from hindsight_core.hooks.outbox import Outbox
from hindsight_core.storage.sqlite.files import has_store
from hindsight_core.text.spoken import spoken

log = logging.getLogger("hindsight_memory")

MODULE = "hindsight_core.hooks"
RECALL, RETAIN, _DELIVER = "recall", "retain", "deliver"
PROMPT, REPLY = "UserPromptSubmit", "Stop"

_HOOK_SECONDS = 8
_DELIVERY_SECONDS = 1800
_LLM_SECONDS = 120
_LOG_BYTES = 256 * 1024


def command(module: str, *arguments: str) -> list[str]:
    """Agents run it in the project. Without -P, a file there could stand in for a module that we import."""
    return [sys.executable, "-P", "-m", module, *arguments]


def run(arguments: Sequence[str]) -> None:
    store, bank_id, *actions = arguments
    hook = _Hook(Path(store), bank_id)
    if _DELIVER in actions:
        _within(_DELIVERY_SECONDS, hook.deliver)
        return
    _within(_HOOK_SECONDS, lambda: hook.answer(actions))
    if hook.is_recalling:
        log.warning("A recall failed or took over %d seconds; the prompt went without it", _HOOK_SECONDS)
        # It loads the model, so that a download which no hook has time for is finished all the same.
        hook.start_delivery()


class _Hook:
    def __init__(self, store: Path, bank_id: str) -> None:
        self._store = store
        self._bank_id = bank_id
        self._outbox = Outbox(store)
        self.is_recalling = False
        _log_to(self._outbox.folder / "log")

    def answer(self, actions: Sequence[str]) -> None:
        event = _read_event()
        name, session_id = _text(event, "hook_event_name"), _text(event, "session_id")
        # Other agents' messages and background tasks' results come through this hook too.
        prompt = spoken(_text(event, "prompt"), "user")
        if name == PROMPT and prompt:
            try:
                if RETAIN in actions and session_id:
                    self._outbox.add(self._bank_id, session_id, "user", prompt)
            finally:
                if RECALL in actions and has_store(self._store):
                    self._recall(prompt, session_id or None)
        elif name == REPLY and RETAIN in actions and session_id:
            if reply := _text(event, "last_assistant_message"):
                self._outbox.add(self._bank_id, session_id, "assistant", reply)
            self.start_delivery()

    def start_delivery(self) -> None:
        """In a process that shares no pipe with the agent, which would wait for those to close."""
        subprocess.Popen(
            command(MODULE, str(self._store), self._bank_id, _DELIVER),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=self._store,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    def deliver(self) -> None:
        # Checked again once the lock is free: a message may have come, and its process left, meanwhile.
        while True:
            with self._outbox.alone() as is_alone:
                if not is_alone:
                    return
                with Hindsight(self._store, reranker=None) as client:
                    client._upkeep.load_embedder()
                    self._outbox.deliver(client)
                    client._upkeep.finish_jobs(llm_seconds=_LLM_SECONDS)
            if not self._outbox.waiting():
                return

    def _recall(self, prompt: str, session_id: str | None) -> None:
        self.is_recalling = True
        # A process this short-lived can't pay for a second model, or finish an LLM's job that it took.
        with Hindsight(self._store, llm=False, reranker=None) as client:
            block = Binding(client, budget="low", on_error="raise").context(
                self._bank_id, prompt, session_id=session_id
            )
            self.is_recalling = False
            if block:
                output = {"hookEventName": PROMPT, "additionalContext": block}
                print(json.dumps({"hookSpecificOutput": output}), flush=True)


def _log_to(path: Path) -> None:
    """The agent shows a hook's output to the model or the user, so faults go to a file."""
    handler = RotatingFileHandler(path, maxBytes=_LOG_BYTES, backupCount=1, encoding="utf-8", delay=True)
    logging.basicConfig(format="%(asctime)s %(message)s", handlers=[handler])
    logging.captureWarnings(True)


def _within(seconds: float, work: Callable[[], None]) -> None:
    def guarded() -> None:
        try:
            work()
        except Exception as error:
            log.warning("A hook failed, and the agent goes on without it: %r", error)

    thread = threading.Thread(target=guarded, daemon=True)
    thread.start()
    thread.join(seconds)


def _read_event() -> dict[str, Any]:
    try:
        event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
    except ValueError:
        return {}
    return event if isinstance(event, dict) else {}


def _text(event: dict[str, Any], key: str) -> str:
    value = event.get(key)
    return value.strip() if isinstance(value, str) else ""
