"""What an ingest added, skipped and found wrong."""

from dataclasses import dataclass, field

# A file of a million bad rows must not fill memory or a terminal.
_LISTED_PER_FILE = 100


@dataclass(frozen=True)
class Problem:
    """Something that was left out. With no `line`, it concerns the whole file."""

    file: str
    line: int | None
    message: str

    def __str__(self) -> str:
        return f"{self.file}{f', line {self.line}' if self.line else ''}: {self.message}"


@dataclass
class FileReport:
    file: str
    records: int = 0
    memories_added: int = 0
    memories_removed: int = 0
    problem_count: int = 0
    ignored_columns: list[str] = field(default_factory=list)
    encoding: str | None = None


@dataclass
class IngestReport:
    """`skipped` and `redacted` are counts by reason. `problems` lists the first 100 of each file."""

    files: list[FileReport] = field(default_factory=list)
    skipped: dict[str, int] = field(default_factory=dict)
    redacted: dict[str, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    @property
    def memories_added(self) -> int:
        return sum(file.memories_added for file in self.files)

    @property
    def memories_removed(self) -> int:
        return sum(file.memories_removed for file in self.files)


class Tally:
    """Writes one file's part of a report."""

    def __init__(self, report: IngestReport, label: str) -> None:
        self._report = report
        self.file = FileReport(label)

    def problem(self, line: int | None, message: object) -> None:
        self.file.problem_count += 1
        if self.file.problem_count <= _LISTED_PER_FILE:
            self._report.problems.append(Problem(self.file.file, line, str(message)))

    def skip(self, reason: str, count: int = 1) -> None:
        if count:
            self._report.skipped[reason] = self._report.skipped.get(reason, 0) + count

    def redacted(self, counts: dict[str, int]) -> None:
        for kind, count in counts.items():
            self._report.redacted[kind] = self._report.redacted.get(kind, 0) + count
