"""Reads what a provider's exception says, wherever litellm, an SDK or a framework has put it."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

_LONGEST_WAIT = 3600.0
_MOST_CAUSES = 6

# What follows these fields is the prompt or the reply. A user who talks of a "spending cap" is no error.
_ECHO = re.compile(r"""(failed_generation|flagged_input|["']input\\*["']\s*:).*""", re.DOTALL)
_SIZES = re.compile(r"limit:? (\d{1,9}), requested:? ~?(\d{1,9})")
_UNITS = {"ms": 0.001, "millisecond": 0.001, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60}
_UNITS |= {"minute": 60, "h": 3600, "hour": 3600}
_AMOUNT = re.compile(rf"(\d{{1,9}}(?:\.\d+)?) ?({'|'.join(_UNITS)})s?(?![a-z])")
# As in Gemini's `"retryDelay": "34s"`, Groq's "try again in 2m7.5s" and Azure's "retry after 6 seconds".
_WAIT = re.compile(rf"(?:retry_?delay\W{{1,8}}|(?:try again|retry) (?:in|after) )((?:{_AMOUNT.pattern} ?)+)")


@dataclass(frozen=True, repr=False)
class Failure:
    """`text` is in lower case. It may hold the key, so it is for matching only."""

    name: str
    # The names of the exception's class and its bases.
    kinds: str
    status: int
    text: str
    headers: dict[str, str]

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        """litellm drops some codes and changes some statuses, so the exceptions behind its own count too."""
        chain = list(_chain(error))
        statuses = [status for link in chain if (status := _status(link))]
        return cls(
            name=type(error).__name__,
            kinds=" ".join(kind.__name__ for kind in type(error).__mro__),
            status=statuses[-1] if statuses else 0,
            text="\n".join(_ECHO.sub(r"\1", part.lower()) for link in chain for part in _wording(link)),
            headers={name: value for link in chain for name, value in _headers(link)},
        )

    def __str__(self) -> str:
        return f"({self.name}, status {self.status})" if self.status else f"({self.name})"

    def wait(self) -> float | None:
        """The longest wait that the headers or the body ask for, in seconds and up to an hour."""
        waits = [
            sum(float(number) * _UNITS[unit] for number, unit in _AMOUNT.findall(found[1]))
            for found in _WAIT.finditer(self.text)
        ]
        value = self.headers.get("retry-after", "")
        with suppress(ValueError, OverflowError):
            is_date = ":" in value
            waits.append(parsedate_to_datetime(value).timestamp() - time.time() if is_date else float(value))
        return max((min(seconds, _LONGEST_WAIT) for seconds in waits if seconds > 0), default=None)

    def sizes(self) -> tuple[int, int] | None:
        """The two numbers of "Limit 8000, Requested 9500"."""
        found = _SIZES.search(self.text)
        return (int(found[1]), int(found[2])) if found else None


def _chain(error: BaseException) -> Iterator[BaseException]:
    """The error and those behind it, as far back as the call that caught it."""
    link: BaseException | None = error
    # An error that the caller was already handling has nothing to do with this call.
    catcher = error.__traceback__.tb_frame if error.__traceback__ else None
    for _ in range(_MOST_CAUSES):
        if link is None or (link is not error and not _was_caught_below(link, catcher)):
            return
        yield link
        link = link.__cause__ or link.__context__


def _was_caught_below(error: BaseException, catcher: object) -> bool:
    frame = error.__traceback__.tb_frame if error.__traceback__ else None
    while frame is not None and frame is not catcher:
        frame = frame.f_back
    return frame is not None


def _status(error: BaseException) -> int:
    for holder in (error, getattr(error, "response", None)):
        for name in ("status_code", "status", "code"):
            value = getattr(holder, name, None)
            if isinstance(value, int) and 400 <= value < 600:
                return value
    return 0


def _wording(error: BaseException) -> Iterator[str]:
    yield str(error)
    yield str(getattr(error, "body", None) or "")
    # A response that was streamed and never read has no text.
    with suppress(AttributeError, RuntimeError):
        yield str(error.response.text)  # type: ignore[attr-defined]


def _headers(error: BaseException) -> Iterator[tuple[str, str]]:
    for headers in (
        getattr(error, "litellm_response_headers", None),
        getattr(error, "headers", None),
        getattr(getattr(error, "response", None), "headers", None),
    ):
        if headers is not None and hasattr(headers, "items"):
            yield from ((str(name).lower(), str(value)) for name, value in headers.items())
