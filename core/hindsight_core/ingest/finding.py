"""From the paths that a user names to the files to read: through folders, export archives and pipes."""

import os
import posixpath
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache, partial
from hashlib import file_digest
from pathlib import Path, PurePosixPath
from typing import IO

from hindsight_core.config import limit
from hindsight_core.errors import InvalidInputError
from hindsight_core.ingest.formats import DOCUMENTS
from hindsight_core.ingest.report import IngestReport, Tally
from hindsight_core.ingest.source import digest
from hindsight_core.ingest.store import Store

FORMATS = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".csv", ".tsv", ".tab"), "table"),
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    **dict.fromkeys((".txt", ".text", ".rst", ".vtt", ".srt"), "text"),
    **{suffix: suffix for suffix in DOCUMENTS},
}
UNKNOWN, BINARY = "files of other kinds", "binary files"
_HIDDEN, _LINKS, _TOOLS = "hidden files and folders", "symbolic links", "folders of packages or memories"
_CONVERSATIONS = re.compile(r"conversations([-_]\d+)?\.json")
# A folder or an archive with one of these is a program's export.
_OF_AN_EXPORT = re.compile(
    rf"{_CONVERSATIONS.pattern}|channels\.json|result\.json|_chat\.txt|.*WhatsApp.*\.txt"
)
_MOST_NESTED, _MOST_MEMBERS = 3, 200_000
# These come with an export, and some of them have a `content` or `text` that nobody said.
_BESIDE_CONVERSATIONS = re.compile(
    r"(users?|user_settings|message_feedback|model_comparisons|shared_conversations|export_manifest"
    r"|projects|memories|shopping|sora|group_chats|channels|groups|dms|mpims|integration_logs|canvases|lists"
    r"|file_conversations|huddle_transcripts|org_users|content_flags|canvas)\.json|chat\.html"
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
    beside: Callable[[str], IO[bytes]] | None = None


class Finder:
    """Lists the files to read. A file with several hard links keeps the id under which the bank has it."""

    def __init__(self, report: IngestReport, held: ExitStack, store: Store) -> None:
        self._report, self._held, self._store = report, held, store.client.path
        self._skip = Tally(report, "").skip
        self._unpacked = 0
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
                self._unpacked = 0
                yield from self._archive(
                    self._held.enter_context(_open(path)), str(path), str(path.resolve()), named
                )
            else:
                format_ = FORMATS.get(path.suffix.lower()) or FORMATS.get(path.resolve().suffix.lower())
                opener = partial(_open, path)
                name, size = self._document_id(path), path.stat().st_size
                yield File(
                    str(path), name, format_, size, opener, named, lambda near: _open(path.parent / near)
                )
        except OSError as error:
            self._problem(path, f"it can't be read: {error.strerror or error}")
        except InvalidInputError as error:
            self._problem(path, str(error))
        except NotImplementedError:
            self._problem(path, "this zip file is packed in a way that can't be read; unpack it first")
        except (zipfile.BadZipFile, zlib.error, EOFError):
            self._problem(path, "this zip file is damaged or incomplete; download it again")

    def _folder(self, folder: Path) -> Iterator[File]:
        """Links aren't followed: they may loop, or lead to files that the user didn't mean to give."""
        children = sorted(folder.iterdir())
        is_export = any(_OF_AN_EXPORT.fullmatch(child.name) for child in children)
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

    def _archive(self, file: IO[bytes], label: str, name: str, named: bool, depth: int = 1) -> Iterator[File]:
        """Read in place. In a folder, only an archive that is a program's export is read."""
        archive = self._held.enter_context(zipfile.ZipFile(file))
        members = {member.filename: member for member in archive.infolist() if not member.is_dir()}
        paths = sorted(map(PurePosixPath, members))
        is_export = any(_OF_AN_EXPORT.fullmatch(path.name) for path in paths)
        only_chats = any(_CONVERSATIONS.fullmatch(path.name) for path in paths)
        wanted = [
            path
            for path in paths
            if not any(part.startswith((".", "__MACOSX")) for part in path.parts)
            and str(path) in members
            and (path.suffix.lower() == ".zip" or (path.suffix.lower() in FORMATS and (named or is_export)))
            and not (is_export and _BESIDE_CONVERSATIONS.fullmatch(path.name))
            and (_CONVERSATIONS.fullmatch(path.name) or not only_chats)
        ]
        self._unpacked += sum(members[str(path)].file_size for path in wanted)
        limit("ARCHIVE_BYTES").check(self._unpacked, "its size when unpacked")
        if depth > _MOST_NESTED or len(wanted) > _MOST_MEMBERS:
            raise InvalidInputError(
                f"an archive may nest {_MOST_NESTED} deep and hold {_MOST_MEMBERS:,} files; unpack "
                f"it and name the folder"
            )
        if any(members[str(path)].flag_bits & 1 for path in wanted):
            raise InvalidInputError("this zip file has a password; unpack it and name the folder")
        if named and not wanted and depth == 1:
            raise InvalidInputError(
                "this zip file holds no conversations.json, and no other file that can be read"
            )
        self._skip(UNKNOWN, len(members) - len(wanted) if wanted else 1)
        for path in wanted:
            member = members[str(path)]
            if path.suffix.lower() != ".zip":
                opener, beside = partial(archive.open, member), partial(_member, archive, path.parent)
                found = (FORMATS[path.suffix.lower()], member.file_size, opener, only_chats, beside)
                yield File(f"{label}/{path}", _shortened(f"{name}/{path}"), *found)
                continue
            # Copied, since seeking within a compressed member starts it again each time.
            copy = self._held.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            with archive.open(member) as inner:
                shutil.copyfileobj(inner, copy)
            yield from self._archive(
                copy, f"{label}/{path}", f"{name}/{path}", named and not is_export, depth + 1
            )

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

    def _problem(self, path: object, message: str) -> None:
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


def _member(archive: zipfile.ZipFile, folder: PurePosixPath, path: str) -> IO[bytes]:
    try:
        return archive.open(posixpath.normpath(folder / path))
    except KeyError:
        raise FileNotFoundError(path) from None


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
