"""JSON, parsed so that every object knows its line."""

import json
import json.decoder
import json.scanner
import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

from hindsight_core.ingest.messages import Located, records_of
from hindsight_core.ingest.source import Record, Source

_VALUE_START = re.compile(r"\S")


def read(source: Source) -> Iterator[Record]:
    return records_of(source, Parser(source).values(source.text))


class Parser:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._first_line = 1
        self._breaks: list[int] = []
        # Only the standard library's pure-Python scanner lets us see where an object starts.
        self._decoder = json.JSONDecoder(strict=False)
        vars(self._decoder)["parse_object"] = self._object
        vars(self._decoder)["scan_once"] = vars(json.scanner)["py_make_scanner"](self._decoder)

    def values(self, text: str, first_line: int = 1) -> list[tuple[int, Any]]:
        """The values that follow one another in `text`, each with its line."""
        self._first_line, self._breaks = first_line, [found.start() for found in re.finditer("\n", text)]
        values, end = [], 0
        while found := _VALUE_START.search(text, end):
            line = self._line(found.start())
            try:
                value, end = self._decoder.raw_decode(text, found.start())
            except json.JSONDecodeError as error:
                problem = f"this is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
                raise self._source.error(self._line(error.pos), problem) from None
            except (RecursionError, ValueError):
                raise self._source.error(
                    line, "this JSON nests too deeply or has too long a number"
                ) from None
            values.append((line, value))
        return values

    def _object(self, text_and_start: tuple[str, int], *rest: object) -> tuple[Located, int]:
        members, end = vars(json.decoder)["JSONObject"](text_and_start, *rest)
        located = Located(members)
        located.line = self._line(text_and_start[1])
        return located, end

    def _line(self, offset: int) -> int:
        return self._first_line + bisect_left(self._breaks, offset)
