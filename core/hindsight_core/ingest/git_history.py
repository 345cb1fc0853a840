"""A repository's commits, read by a git that runs nothing the repository names and fetches nothing."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from hindsight_core.errors import InvalidInputError
from hindsight_core.ingest.source import FileRecord, UnreadableError

_PATHS_IN_TEXT, _PATHS_IN_METADATA = 12, 50
# A repository's own configuration could otherwise start a program, or change what is printed.
_SETTINGS = ("core.fsmonitor=false", "log.showRoot=true", "log.follow=false", "diff.relative=false")
_LOG = (
    *("log", "--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-renames", "--no-notes"),
    *("--no-color", "--encoding=UTF-8", "--reverse", "--name-only", "-z"),
    "--format=%x00%H%x00%aN%x00%aI%x00%B",
)


class History:
    """The last commits of the branch that is checked out; for a folder inside, those that touch it."""

    def __init__(self, path: Path, most: int | None) -> None:
        if not path.is_dir():
            raise InvalidInputError(f"{path} is not a folder; --commits needs a git repository")
        self._folder = path.resolve()
        try:
            inside = "".join(self._git("rev-parse", "--show-prefix")).strip()
            self._range = ["--no-merges", "--ignore-missing", "HEAD", "--", *(["."] if inside else [])]
            self._range[:0] = [f"--max-count={min(most, 2**31 - 1)}"] if most else []
            self.size = int("".join(self._git("rev-list", "--count", *self._range)))
        except UnreadableError as error:
            raise InvalidInputError(f"{path}: {error}") from None

    def records(self) -> Iterator[FileRecord]:
        """A commit is a document known by its hash, so that another clone adds nothing."""
        fields = self._git(*_LOG, *self._range)
        next(fields, None)
        while len(head := list(islice(fields, 4))) == 4:
            commit, author, date, message = head
            paths, count = [], 0
            while path := next(fields, ""):
                count += 1
                if count <= _PATHS_IN_METADATA:
                    paths.append(path.removeprefix("\n")[:300])
            more = f" and {count - _PATHS_IN_TEXT:,} more" * (count > _PATHS_IN_TEXT)
            changed = f"\n\nChanged: {', '.join(paths[:_PATHS_IN_TEXT])}{more}" * bool(paths)
            said = {"id": commit, "name": author or None, "timestamp": date or None}
            arguments = {"document_id": f"git:{commit}", "session_id": None, "source": "git"}
            arguments["context"] = f"commit {commit[:10]}"
            said["content"] = (message.strip() + changed).strip()
            yield FileRecord(None, said, {**arguments, "metadata": {"commit": commit, "paths": paths}})

    def _git(self, *arguments: str) -> Iterator[str]:
        """The output, parted at NUL."""
        if (program := shutil.which("git")) is None:
            raise UnreadableError("git is not installed, and --commits needs it")
        # Inside a git hook, GIT_DIR and its kin name another repository than the one that was asked for.
        kept = (name for name in os.environ if not name.startswith("GIT_") or "_CONFIG_" in name)
        environment = {name: os.environ[name] for name in kept}
        environment |= {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        command = [program, "--no-pager", "-C", str(self._folder), *settings, *arguments]
        with tempfile.TemporaryFile() as errors:
            with subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, env=environment
            ) as git:
                rest = b""
                while git.stdout and (block := git.stdout.read(1 << 16)):
                    *whole, rest = (rest + block).split(b"\0")
                    yield from (field.decode("utf-8", "replace") for field in whole)
                if rest:
                    yield rest.decode("utf-8", "replace")
            if git.returncode:
                errors.seek(0)
                complaint = errors.read(600).decode(errors="replace")
                raise UnreadableError(f"git says: {' '.join(complaint.split())}")
