"""From the paths that a user names to the files to read: through folders, export archives and pipes."""

import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache, partial
from hashlib import file_digest
from pathlib import Path, PurePosixPath
from typing import IO

from hindsight_core.errors import InvalidInputError
from hindsight_core.ingest.report import IngestReport, Tally
from hindsight_core.ingest.source import digest
from hindsight_core.ingest.store import Store

FORMATS = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".csv", ".tsv", ".tab"), "table"),
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    **dict.fromkeys((".txt", ".text", ".rst"), "text"),
}
UNKNOWN, BINARY = "files of other kinds", "binary files"
_HIDDEN, _LINKS, _TOOLS = "hidden files and folders", "symbolic links", "folders of packages or memories"
_CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json")
# These come with an export, and some of them have a `content` or `text` that nobody said.
_BESIDE_CONVERSATIONS = re.compile(
    r"(users?|user_settings|message_feedback|model_comparisons|shared_conversations|export_manifest"
    r"|projects|memories|shopping|sora|group_chats)\.json"
)
# Leaves room, within the limit on an id, for a conversation's suffix.
_LONGEST_PATH = 400


@dataclass(frozen=True)
class File:
    """`label` is the path as the user typed it. One that wasn't `named` was come upon in a folder."""

    label: str
    document_id: str
    format: str | None
    size: int
    open: Callable[[], IO[bytes]]
    named: bool = True


class Finder:
    """Lists the files to read. A file with several hard links keeps the id under which the bank has it."""

    def __init__(self, report: IngestReport, held: ExitStack, store: Store) -> None:
        self._report, self._held, self._store = report, held, store.client.path
        self._skip = Tally(report, "").skip
        self._linked = cache(lambda: _by_inode(store))

    def files(self, paths: Iterable[Path]) -> list[File]:
        found: dict[str, File] = {}
        for path in paths:
            for file in self._at(path, named=True):
                if file.named or file.document_id not in found:
                    found[file.document_id] = file
        return list(found.values())

    def _at(self, path: Path, *, named: bool) -> Iterator[File]:
        try:
            if path.is_dir():
                yield from self._folder(path)
            elif not path.is_file():
                yield self._pipe(path)
            elif path.suffix.lower() == ".zip":
                yield from self._archive(path, named=named)
            else:
                format_ = FORMATS.get(path.suffix.lower()) or FORMATS.get(path.resolve().suffix.lower())
                opener = partial(_open, path)
                yield File(str(path), self._document_id(path), format_, path.stat().st_size, opener, named)
        except OSError as error:
            self._problem(path, f"it can't be read: {error.strerror or error}")
        except zipfile.BadZipFile:
            self._problem(path, "this zip file is damaged or incomplete; download it again")

    def _folder(self, folder: Path) -> Iterator[File]:
        """Links aren't followed: they may loop, or lead to files that the user didn't mean to give."""
        children = sorted(folder.iterdir())
        is_export = any(_CONVERSATIONS.fullmatch(child.name) for child in children)
        for child in children:
            if child.name.startswith((".", "~$", "__MACOSX")):
                self._skip(_HIDDEN)
            elif os.path.islink(child):
                self._skip(_LINKS)
            elif os.path.isdir(child):
                packages = child.name == "node_modules" or os.path.exists(child / "pyvenv.cfg")
                if packages or child.resolve() == self._store:
                    self._skip(_TOOLS)
                else:
                    yield from self._at(child, named=False)
            elif (
                child.suffix.lower() not in (*FORMATS, ".zip")
                or (is_export and _BESIDE_CONVERSATIONS.fullmatch(child.name))
                or not child.is_file()
            ):
                self._skip(UNKNOWN)
            else:
                yield from self._at(child, named=False)

    def _archive(self, path: Path, *, named: bool) -> Iterator[File]:
        """Read in place, so that nothing is unpacked to disk."""
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
        wanted = [file for file in members if _CONVERSATIONS.fullmatch(PurePosixPath(file.filename).name)]
        if any(member.flag_bits & 1 for member in wanted):
            self._problem(path, "this zip file has a password; unpack it and name the folder")
        elif wanted:
            self._skip(UNKNOWN, len(members) - len(wanted))
            archive = self._held.enter_context(zipfile.ZipFile(path))
            for member in sorted(wanted, key=lambda member: member.filename):
                name = _shortened(f"{path.resolve()}/{member.filename}")
                label = f"{path}/{member.filename}"
                yield File(label, name, "json", member.file_size, partial(archive.open, member))
        elif named:
            self._problem(path, "this zip file holds no conversations.json; unpack it and name the folder")
        else:
            self._skip(UNKNOWN)

    def _pipe(self, path: Path) -> File:
        """Copied, because a file is read more than once. Its name says nothing of what comes through it."""
        copy = Path(self._held.enter_context(tempfile.TemporaryDirectory())) / "pipe"
        with path.open("rb") as pipe, copy.open("w+b") as file:
            shutil.copyfileobj(pipe, file)
            file.seek(0)
            name = f"stream:{file_digest(file, 'sha256').hexdigest()[:24]}"
        format_ = FORMATS.get(path.suffix.lower())
        return File(str(path), name, format_, copy.stat().st_size, partial(_open, copy))

    def _document_id(self, path: Path) -> str:
        name, status = _shortened(str(path.resolve())), path.stat()
        inode = (status.st_dev, status.st_ino)
        return self._linked().setdefault(inode, name) if status.st_nlink > 1 else name

    def _problem(self, path: Path, message: str) -> None:
        tally = Tally(self._report, str(path))
        tally.problem(None, message)
        self._report.files.append(tally.file)


def existing(paths: object) -> list[Path]:
    """A mistyped path stops the call before anything is stored."""
    listed = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str | bytes) else [paths]
    found = []
    for path in listed:
        if not isinstance(path, str | os.PathLike) or not os.fspath(path):
            raise InvalidInputError(f"paths must be a path or a list of paths, not {path!r:.60}")
        found.append(Path(os.path.expanduser(path)))
        try:
            found[-1].stat()
        except (OSError, ValueError) as error:
            raise InvalidInputError(f"{path} can't be read: {getattr(error, 'strerror', error)}") from None
    return found


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _by_inode(store: Store) -> dict[tuple[int, int], str]:
    found = {}
    for name in filter(os.path.isabs, (each.id for each in store.client.documents.list(store.bank_id))):
        with suppress(OSError, ValueError):
            status = os.stat(name)
            found[status.st_dev, status.st_ino] = name
    return found


def _shortened(path: str) -> str:
    name = path.encode("utf-8", "backslashreplace").decode()
    return name if len(name) <= _LONGEST_PATH else f"{digest(name)}:{name[-200:]}"
