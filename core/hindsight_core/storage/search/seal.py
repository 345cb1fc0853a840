"""Tells whether an index's files are as their writer left them.

Chroma reads its HNSW files unchecked, so damage must be found before it opens them.
"""

import json
import zlib
from pathlib import Path

_SEAL_FILE = "seal.json"


def seal(folder: Path) -> None:
    """Call once the writer has closed the files."""
    (folder / _SEAL_FILE).write_text(json.dumps(_checksums(folder)), "utf-8")


def is_sealed(folder: Path) -> bool:
    return (folder / _SEAL_FILE).exists()


def unseal(folder: Path) -> None:
    """Raises ValueError if any file has changed since it was sealed."""
    if json.loads((folder / _SEAL_FILE).read_bytes()) != _checksums(folder):
        raise ValueError("its files have changed since it was closed")
    (folder / _SEAL_FILE).unlink()


def stamps(folder: Path) -> dict[Path, tuple[int, int]]:
    """Each file's size and time: a cheap check for while the files are open, and must not be read."""
    return {file: ((stat := file.stat()).st_size, stat.st_mtime_ns) for file in _files(folder)}


def _files(folder: Path) -> list[Path]:
    # SQLite's side files come and go.
    passing = ("-journal", "-wal", "-shm", _SEAL_FILE)
    return [file for file in folder.rglob("*") if not file.name.endswith(passing) and file.is_file()]


def _checksums(folder: Path) -> dict[str, int]:
    sums = {}
    for file in _files(folder):
        checksum = 0
        with file.open("rb") as stream:
            while block := stream.read(1 << 20):
                checksum = zlib.crc32(block, checksum)
        sums[file.relative_to(folder).as_posix()] = checksum
    return sums
