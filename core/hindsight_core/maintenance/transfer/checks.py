"""Reading an export line by line, with the checks that can be made on one line at a time."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, TypeVar

from hindsight_core.errors import InvalidInputError
from hindsight_core.maintenance.transfer import format as fmt
from hindsight_core.maintenance.transfer.files import bad_line
from hindsight_core.models.settings import BankSettings

L = TypeVar("L", bound=fmt.Line)

_KINDS = {kind.record: kind for kind in fmt.CONTENT}


class Export:
    """Reads the first two records at once, and the rest as `content` is iterated."""

    def __init__(self, records: Iterator[tuple[int, dict[str, Any]]]) -> None:
        self._records = records
        self._number = 0
        first = self._next()
        if first.get("record") != fmt.Header.record or first.get("format") != fmt.FORMAT:
            raise self._bad("this is not an export of a bank; for other files, use `hindsight-memory ingest`")
        # Before its other fields are checked, since a newer version may have others.
        if type(version := first.get("version")) is not int or version < 1:
            raise self._bad("version must be a whole number from 1")
        if version > fmt.VERSION:
            raise self._bad(
                f"this export has format version {version}, and this release reads up to {fmt.VERSION}; "
                "upgrade hindsight-memory to import it"
            )
        self.header = self._checked(fmt.Header, first)
        self.bank = self._checked(fmt.BankLine, self._next())
        try:
            self.settings = BankSettings.of(self.bank.settings, "settings: ")
        except InvalidInputError as error:
            raise self._bad(error) from None

    def content(self) -> Iterator[tuple[int, fmt.Line]]:
        """Each checked line with its number. The closing line's counts are verified at the end."""
        counts = Counter[str]()
        while (name := (record := self._next()).get("record")) != fmt.End.record:
            if not isinstance(name, str) or name not in _KINDS:
                raise self._bad(f"record must be one of {', '.join(_KINDS)} or end, not {name!r:.60}")
            line = self._checked(_KINDS[name], record)
            self._check_against_header(line)
            counts[name] += 1
            yield self._number, line
        promised = Counter(self._checked(fmt.End, record).counts)
        for name in sorted(promised | counts):
            if promised[name] != counts[name]:
                raise self._bad(f"it counts {promised[name]} {name} records, but the file has {counts[name]}")
        for number, _ in self._records:
            raise bad_line(number, "nothing may follow the closing line; import one export at a time")

    def _check_against_header(self, line: fmt.Line) -> None:
        commits = [getattr(line, name, None) or 0 for name in ("commit", "checked_commit")]
        if isinstance(line, fmt.MentalModelLine):
            commits += [version.basis.commit for version in line.versions if version.basis]
        if max(commits) > self.bank.commit:
            raise self._bad(f"commit {max(commits)} is later than the bank's, {self.bank.commit}")
        if isinstance(line, fmt.MemoryLine) and line.vector is not None and self.header.embedder:
            wanted = len(self.header.embedder.samples[0].vector)
            if len(line.vector) != wanted:
                raise self._bad(f"vector has {len(line.vector)} dimensions, and the header's have {wanted}")

    def _next(self) -> dict[str, Any]:
        for number, record in self._records:
            self._number = number
            return record
        problem = "the file is cut off before its closing line" if self._number else "the file is empty"
        raise bad_line(self._number + 1, f"{problem}; copy or export it again")

    def _checked(self, kind: type[L], record: dict[str, Any]) -> L:
        if record.pop("record", None) != kind.record:
            raise self._bad(f"the {kind.record} record belongs here")
        try:
            return kind.of(record, f"{kind.record}: ")
        except (InvalidInputError, RecursionError) as error:
            raise self._bad(error) from None

    def _bad(self, problem: object) -> InvalidInputError:
        return bad_line(self._number, problem)
