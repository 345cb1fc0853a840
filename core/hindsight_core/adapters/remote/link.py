"""Requests to one server: how long they may take, when they are repeated, and what a refusal raises."""

import os
import time
from typing import Any

import httpx

from hindsight_core import errors
from hindsight_core.adapters.remote.verbs import PATH
from hindsight_core.errors import HindsightError, InvalidInputError, StorageError
from hindsight_core.storage.database import CLOSED

# A gateway's answer while the server restarts, and the server's own when it is too busy to begin.
_NOT_NOW = (429, 502, 503, 504)
# For `_WARY` seconds after a call went unanswered, a call around a turn waits only `_BRIEFLY`. So one turn
# doesn't wait out the timeout again and again, and a server that is only slow still gets the write.
_WARY, _BRIEFLY = 5.0, 1.0
_BY_STATUS = {
    401: errors.AccessDeniedError,
    403: errors.AccessDeniedError,
    413: InvalidInputError,
    422: InvalidInputError,
}


class Link:
    def __init__(self, url: str, api_key: str | None, timeout: float) -> None:
        try:
            address = httpx.URL(url)
        except (httpx.InvalidURL, TypeError):
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host or address.userinfo or address.query:
            raise InvalidInputError(
                "url must be like http://127.0.0.1:8888, with the key given apart as api_key"
            )
        if api_key and not (isinstance(api_key, str) and all("!" <= letter <= "~" for letter in api_key)):
            raise InvalidInputError("api_key must be printable ASCII, with no spaces")
        self.url = str(address).rstrip("/")
        self._headers = {"Content-Type": "application/json"} | (
            {"Authorization": f"Bearer {api_key}"} if api_key else {}
        )
        # A proxy that the environment names is for the outside world.
        self._is_local = address.host in ("localhost", "127.0.0.1", "::1")
        self._pid, self._http = os.getpid(), self._client()
        self._timeout = timeout
        # When a call last ran out of time, unless one has been answered since.
        self._given_up: float | None = None

    def call(self, verb: str, body: bytes, seconds: float | None, *, repeatable: bool) -> Any:
        """The result as JSON, within about `seconds`, or with None, within the timeout.

        It is tried again until the timeout, which rides out a restart. A server that has been away for
        longer than that gets one try a call, until it answers.
        """
        if self._http.is_closed:
            raise StorageError(CLOSED)
        if self._pid != os.getpid():
            self._pid, self._http = os.getpid(), self._client()
        started, given_up, wait = time.monotonic(), self._given_up, 0.05
        is_wary = seconds is None and given_up is not None and started - given_up < _WARY
        seconds = seconds or (min(_BRIEFLY, self._timeout) if is_wary else self._timeout)
        while True:
            left = max(started + seconds - time.monotonic(), 0.05)
            timeout = httpx.Timeout(left, connect=min(left, self._timeout))
            try:
                reply = self._http.post(f"{self.url}{PATH}/{verb}", content=body, timeout=timeout)
            except httpx.TransportError as error:
                cause = f"{type(error).__name__}: {error}"
                may_repeat = repeatable or isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            else:
                if reply.status_code not in _NOT_NOW or "Hindsight-Error" in reply.headers:
                    self._given_up = None
                    return self._answer(reply)
                cause, may_repeat = f"status {reply.status_code}", repeatable or reply.status_code == 429
            is_late = time.monotonic() + wait >= started + self._timeout
            if is_late and not is_wary:
                self._given_up = time.monotonic()
            if is_late or given_up is not None or not may_repeat:
                raise StorageError(f"the server at {self.url} doesn't answer ({cause}); is it running?")
            time.sleep(wait)
            wait = min(2 * wait, 0.5)

    def close(self) -> None:
        self._http.close()

    def _client(self) -> httpx.Client:
        return httpx.Client(headers=self._headers, trust_env=not self._is_local)

    def _answer(self, reply: httpx.Response) -> Any:
        try:
            answer = reply.json()
        except ValueError:
            raise StorageError(
                f"{self.url} answered {reply.status_code}, and not as hindsight-memory does"
            ) from None
        if reply.is_success:
            return answer
        kind = getattr(
            errors, reply.headers.get("Hindsight-Error", ""), _BY_STATUS.get(reply.status_code, StorageError)
        )
        is_ours = isinstance(kind, type) and issubclass(kind, HindsightError)
        raise (kind if is_ours else StorageError)(
            answer.get("detail") if isinstance(answer, dict) else reply.status_code
        )
