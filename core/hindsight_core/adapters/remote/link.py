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
# After the server was out of reach, calls fail at once for so many seconds, so that a turn waits only once.
_REST = 1.0
_BY_STATUS = {
    401: errors.AccessDeniedError,
    403: errors.AccessDeniedError,
    413: InvalidInputError,
    422: InvalidInputError,
}


class Link:
    def __init__(self, url: str, api_key: str | None) -> None:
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
        self._down: tuple[float, str] = (float("-inf"), "")

    def call(self, verb: str, body: bytes, seconds: float, patience: float, *, repeatable: bool) -> Any:
        """The result as JSON, within about `seconds`.

        It is tried again only for the first `patience` of those.
        """
        if self._http.is_closed:
            raise StorageError(CLOSED)
        if self._pid != os.getpid():
            self._pid, self._http = os.getpid(), self._client()
        if time.monotonic() - self._down[0] < _REST:
            raise StorageError(self._down[1])
        started, wait = time.monotonic(), 0.05
        while True:
            try:
                left = max(started + seconds - time.monotonic(), 0.05)
                reply = self._http.post(
                    f"{self.url}{PATH}/{verb}",
                    content=body,
                    timeout=httpx.Timeout(left, connect=min(left, patience)),
                )
            except httpx.TransportError as error:
                cause = f"{type(error).__name__}: {error}"
                may_repeat = repeatable or isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            else:
                if reply.status_code not in _NOT_NOW or "Hindsight-Error" in reply.headers:
                    return self._answer(reply)
                cause, may_repeat = f"status {reply.status_code}", repeatable or reply.status_code == 429
            if not may_repeat or time.monotonic() + wait >= started + patience:
                self._down = (
                    time.monotonic(),
                    f"the server at {self.url} doesn't answer ({cause}); is it running?",
                )
                raise StorageError(self._down[1])
            time.sleep(wait)
            wait = min(2 * wait, 1)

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
