"""JSON and JSON Lines, one value at a time.

Streaming parsers know no line numbers and can't go on after an error, so this cuts the text into the values
of its top level and leaves each to the standard library.
"""

import json
import json.decoder
import json.scanner
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

_START = re.compile(r"[^\s,\x1e]")
_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*(?P<closed>")?|[\[\]{}]', re.DOTALL)
_ASIDE = re.compile(r"//|```")
_LINE_END = re.compile("\n")
_DECODER = json.JSONDecoder(strict=False)
# A token that is cut off at the end of the buffer fails no further back than this.
_LONGEST_TOKEN = 16


class JsonValue(NamedTuple):
    line: int
    parsed: Any
    text: str


class Located(dict[str, Any]):
    """An object that knows its line in the file."""

    line = 0


def values_in(chunks: Iterable[str], problem: Callable[[int, str], None]) -> Iterator[JsonValue]:
    """The values that follow one another, with the members of a list in place of the list."""
    text, in_list = _Buffer(iter(chunks)), False
    while text.skip_to(_START):
        if text.here == ("]" if in_list else "["):
            in_list = not in_list
            text.advance(text.at + 1)
            continue
        line = text.line
        if text.indent is not None and _ASIDE.match(text.text, text.at):
            text.skip_to(_LINE_END)  # a comment, or the fence of a pasted block
            continue
        try:
            parsed, end = text.decode()
        except (ValueError, RecursionError) as error:
            if not _recover(text, error, in_list, problem):
                return
            continue
        yield JsonValue(line, parsed, text.text[text.at : end])
        text.advance(end)
    if in_list:
        problem(text.line, "the list is never closed; the file may have been cut short")


def _recover(text: "_Buffer", error: Exception, in_list: bool, problem: Callable[[int, str], None]) -> bool:
    """Reports a bad value and moves past it. False if nothing follows."""
    first = blamed = text.line
    cause = "it nests too deeply or has too long a number"
    if isinstance(error, json.JSONDecodeError):
        cause, blamed = error.msg.removesuffix(" at"), first + text.text.count("\n", text.at, error.pos)
    if in_list and text.indent is not None and not text.closes_in_its_line():
        more = text.skip_to(re.compile(rf"\n{text.indent}[{{\[]"))
    elif in_list and text.here in "{[":
        more = text.skip_brackets()
    else:
        text.advance(text.at + 1)
        more = text.skip_to(re.compile(r"[{\[\]]" if in_list else rf"\n{text.indent or ''}[^\s\]}}]"))
    last = text.line - (not more and text.indent is not None)
    lost = f"; lines {first} to {last} were left out" if last > first else ""
    if in_list and not more:
        lost = f"; nothing from line {first} on could be read"
    # A record that was cut short fails only in the next one, which is not at fault.
    problem(blamed if blamed <= last else first, f"this is not valid JSON ({cause}){lost}")
    return more


class _Buffer:
    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks = chunks
        self.text, self.at, self.line = "", 0, 1
        # What stands before `at` in its line, if that is only white space.
        self.indent: str | None = ""

    @property
    def here(self) -> str:
        return self.text[self.at]

    def advance(self, to: int) -> None:
        passed = self.text[self.at : to]
        self.line += passed.count("\n")
        _, broke, tail = passed.rpartition("\n")
        before = "" if broke else self.indent
        self.indent = None if before is None or tail.strip(" \t") else (before + tail)[:256]
        self.at = to

    def fill(self) -> bool:
        """At least doubles what is unread, so that a long value is parsed only a few times."""
        parts, wanted = [self.text[self.at :]], len(self.text) - self.at
        for chunk in self._chunks:
            parts.append(chunk)
            if (wanted := wanted - len(chunk)) <= 0:
                break
        if len(parts) > 1:
            self.text, self.at = "".join(parts), 0
        return len(parts) > 1

    def skip_to(self, pattern: re.Pattern[str]) -> bool:
        while not (found := pattern.search(self.text, self.at)):
            self.advance(max(self.at, len(self.text) - 300))
            if not self.fill():
                self.advance(len(self.text))
                return False
        self.advance(found.start())
        return True

    def closes_in_its_line(self) -> bool:
        end, depth = self.text.find("\n", self.at), 0
        for found in _TOKEN.finditer(self.text, self.at, len(self.text) if end < 0 else end):
            if not (depth := depth + (found[0] in "[{") - (found[0] in "]}")):
                return self.here in "[{"
        return False

    def skip_brackets(self) -> bool:
        depth = 0
        while True:
            found = _TOKEN.search(self.text, self.at)
            if found is None or (found[0][0] == '"' and not found["closed"]):
                self.advance(found.start() if found else len(self.text))
                if not self.fill():
                    return False
                continue
            self.advance(found.end())
            depth += (found[0] in "[{") - (found[0] in "]}")
            if depth == 0:
                return True

    def decode(self) -> tuple[Any, int]:
        while True:
            try:
                parsed, end = _DECODER.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or error.pos > len(self.text) - _LONGEST_TOKEN
                if not (cut and self.fill()):
                    raise
            else:
                # Only a number can go on in the next chunk.
                if not (isinstance(parsed, int | float) and end > len(self.text) - 3 and self.fill()):
                    return parsed, end


def with_lines(value: JsonValue) -> Any:
    """The value with a line number on every object. This is slow, so a one-line value is left as it is."""
    if "\n" not in value.text or value.text.count("{") < 2:
        return value.parsed
    breaks = [found.start() for found in re.finditer("\n", value.text)]

    def parse_object(text_and_start: tuple[str, int], *rest: object) -> tuple[Located, int]:
        members, end = vars(json.decoder)["JSONObject"](text_and_start, *rest)
        located = Located(members)
        located.line = value.line + bisect_left(breaks, text_and_start[1])
        return located, end

    # Only the standard library's pure-Python scanner lets us see where an object starts.
    decoder = json.JSONDecoder(strict=False)
    vars(decoder)["parse_object"] = parse_object
    vars(decoder)["scan_once"] = vars(json.scanner)["py_make_scanner"](decoder)
    return decoder.decode(value.text)
