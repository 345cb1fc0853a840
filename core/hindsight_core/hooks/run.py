"""What happens at a prompt and after a reply. The agent waits for a recall, briefly, and for nothing else."""

import json
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any, Literal

from hindsight_core.adapters.binding import Binding
from hindsight_core.adapters.remote.client import connect
from hindsight_core.client import Hindsight
from hindsight_core.config import URL_VARIABLE, locate
from hindsight_core.hooks.dialects import DIALECTS, PROMPT, REPLY, REPLY_KEYS, SESSION_KEYS, START
from hindsight_core.hooks.outbox import Outbox
from hindsight_core.storage.sqlite.files import has_store
from hindsight_core.text.spoken import spoken

log = logging.getLogger("hindsight_memory")

MODULE = "hindsight_core.hooks"
RECALL, RETAIN, _DELIVER = "recall", "retain", "deliver"

_HOOK_SECONDS = 8
_DELIVERY_SECONDS = 1800
_LLM_SECONDS = 120
_SERVER_SECONDS = 6
# For an agent that takes context only as a session starts.
_AT_THE_START = "Where were we? What was decided?"
_LOG_BYTES = 256 * 1024


def command(module: str, *arguments: str) -> list[str]:
    """Agents run it in the project. Without -P, a file there could stand in for a module that we import."""
    return [sys.executable, "-P", "-m", module, *arguments]


def run(arguments: Sequence[str]) -> None:
    store, bank_id, *actions = arguments
    options = dict(action.split("=", 1) for action in actions if "=" in action)
    hook = _Hook(Path(store), bank_id, options)
    if _DELIVER in actions:
        _within(_DELIVERY_SECONDS, hook.deliver)
        return
    _within(_HOOK_SECONDS, lambda: hook.answer(actions))
    if hook.is_recalling:
        log.warning("A recall failed or took over %d seconds; the prompt went without it", _HOOK_SECONDS)
        # It loads the model, so that a download which no hook has time for is finished all the same.
        hook.start_delivery()


class _Hook:
    def __init__(self, store: Path, bank_id: str, options: Mapping[str, str]) -> None:
        self._store = store
        self._url = options.get("url") or os.environ.get(URL_VARIABLE)
        self._dialect = DIALECTS[options.get("agent", "claude-code")]
        # Some agents don't say which event it is.
        self._moment = options.get("at")
        self._bank_id = bank_id
        self._outbox = Outbox(store, self._url, bank_id)
        self._client: Hindsight | None = None
        self.is_recalling = False
        _log_to(store / "hooks" / "log")

    def answer(self, actions: Sequence[str]) -> None:
        event = _read_event()
        named = (at for at, name in self._dialect.events.items() if name == _text(event, "hook_event_name"))
        moment, session_id = self._moment or next(named, ""), _text(event, *SESSION_KEYS)
        retains, block = RETAIN in actions and bool(session_id), ""
        # Other agents' messages and background tasks' results come through this hook too.
        prompt = spoken(_text(event, "prompt", "initialPrompt"), "user") or _AT_THE_START * (moment == START)
        try:
            if moment == PROMPT and retains:
                self._outbox.add(self._bank_id, session_id, "user", prompt)
            elif moment == REPLY and retains:
                self._outbox.add(self._bank_id, session_id, "assistant", _text(event, *REPLY_KEYS))
                self.start_delivery()
        finally:
            if moment in (PROMPT, START) and prompt and RECALL in actions and self._has_store():
                block = self._recall(prompt, session_id or None)
            if (output := self._dialect.answer(moment, block)) is not None:
                print(json.dumps(output), flush=True)
            if self._client is not None:
                self._client.close()

    def start_delivery(self) -> None:
        """In a process that shares no pipe with the agent, which would wait for those to close."""
        subprocess.Popen(
            command(
                MODULE, str(self._store), self._bank_id, _DELIVER, *[f"url={self._url}"] * bool(self._url)
            ),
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
                with self._open() as client:
                    client._upkeep.load_embedder()
                    self._outbox.deliver(client)
                    client._upkeep.finish_jobs(llm_seconds=_LLM_SECONDS)
            if not self._outbox.waiting():
                return

    def _has_store(self) -> bool:
        return bool(self._url) or locate(self._store).folder is None or has_store(self._store)

    def _open(self, llm: Literal[False] | None = None) -> Hindsight:
        if self._url:
            return connect(self._url, timeout=_SERVER_SECONDS)
        return Hindsight(self._store, llm=llm, reranker=None)

    def _recall(self, prompt: str, session_id: str | None) -> str:
        self.is_recalling = True
        # A process this short-lived can't pay for a second model, or finish an LLM's job that it took.
        self._client = self._open(llm=False)
        binding = Binding(self._client, budget="mid" if self._url else "low", on_error="raise")
        block = binding.context(self._bank_id, prompt, session_id=session_id)
        self.is_recalling = False
        return block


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


def _text(event: dict[str, Any], *keys: str) -> str:
    """That of the first of the keys that has any."""
    return next((value.strip() for key in keys if isinstance(value := event.get(key), str) and value), "")
