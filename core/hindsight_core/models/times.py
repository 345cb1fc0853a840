"""Times as callers give them and as the ledger keeps them."""

import re
from datetime import UTC, date, datetime, timedelta, timezone

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_DAY_AND_MONTH = re.compile(r"\d{1,2}[/.-]\d{1,2}[/.-]\d{2,4}")
_FORM = "use ISO 8601, such as 2025-03-04 or 2025-03-04T07:30+13:00"


def parse_time(value: object) -> datetime:
    """An aware time with a fixed offset. A naive time is UTC, and a date is its first moment."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value.strip())
        except ValueError:
            text = str(value).strip()[:60]
            if _DAY_AND_MONTH.match(text):
                raise ValueError(
                    f"{text!r} is ambiguous, as day and month may come in either order; {_FORM} (YYYY-MM-DD)"
                ) from None
            raise ValueError(f"{text!r} is not a time; {_FORM}") from None
    if not isinstance(value, date):
        raise ValueError(f"a time is a datetime, a date or text, not {type(value).__name__}; {_FORM}")
    moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
    return moment.replace(tzinfo=timezone(moment.utcoffset() or timedelta()))


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def from_micros(micros: int, offset_seconds: int = 0) -> datetime:
    offset = timedelta(seconds=offset_seconds)
    # Adding the offset first keeps years 1 and 9999 in range, where astimezone would overflow.
    return (_EPOCH + (timedelta(microseconds=micros) + offset)).replace(tzinfo=timezone(offset))


def offset_of(moment: datetime) -> int:
    return int((moment.utcoffset() or timedelta()).total_seconds())
