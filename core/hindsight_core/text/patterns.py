"""Regular expressions that are compiled on first use. Compiling them all would slow every start."""

import re
from typing import Any, cast


class _Deferred:
    def __init__(self, source: str, flags: int) -> None:
        self._given = source, flags

    def __getattr__(self, name: str) -> Any:
        # Kept as an attribute, so that later calls go straight to the compiled pattern.
        value = vars(self)[name] = getattr(re.compile(*self._given), name)
        return value


def regex(source: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`. Use the result's own methods: the functions of `re` don't take it."""
    return cast("re.Pattern[str]", _Deferred(source, flags))
