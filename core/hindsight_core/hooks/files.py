"""Reading and rewriting files that belong to other programs."""

import json
import os
import re
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hindsight_core.errors import InvalidInputError

_MARK = "\ufeff"


@dataclass(frozen=True)
class FileEdit:
    """A file's text before and after, None where there is no file, and what the difference means."""

    path: Path
    before: str | None
    after: str | None
    changes: list[str]

    def apply(self) -> None:
        if read_text(self.path) != self.before:
            raise InvalidInputError(f"{self.path} changed meanwhile; close the agent and run this again")
        if self.after is not None:
            # Only JSON can hold half a surrogate pair, and this is the escape by which it came.
            write_atomically(self.path, self.after.encode("utf-8", "backslashreplace"))
            return
        self.path.unlink()
        # An agent's own folder, such as .github/hooks, goes too if that leaves it empty.
        nearest = self.path.parents[:2]
        depth = next((at + 1 for at, folder in enumerate(nearest) if folder.name.startswith(".")), 0)
        with suppress(OSError):
            for folder in nearest[:depth]:
                folder.rmdir()


def write_atomically(path: Path, content: bytes) -> None:
    """A link stays a link, and a file keeps its permissions. A new one is its owner's alone."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(".tmp", f".{path.name}.", path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def read_text(path: Path) -> str | None:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        raise refusal(path, "it is not UTF-8") from None


def refusal(path: Path, reason: object) -> InvalidInputError:
    return InvalidInputError(f"{path} can't be edited safely ({reason}); fix it. Nothing was changed")


def parse_json(path: Path, text: str | None) -> dict[str, Any]:
    try:
        value = json.loads((text or "").removeprefix(_MARK).strip() or "{}", object_pairs_hook=_unique)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise refusal(path, f"it is not plain JSON: {error}") from None
    if not isinstance(value, dict):
        raise refusal(path, "it is not a JSON object")
    return value


def json_like(original: str | None, value: dict[str, Any]) -> str:
    """With the original's indent, line ends and byte order mark, so that a diff shows only our lines."""
    original = original or "\n"
    indent = re.search(r"^[ \t]+(?=\")", original, re.MULTILINE)
    text = json.dumps(value, indent=indent[0] if indent else 2, ensure_ascii=False)
    text = _MARK * original.startswith(_MARK) + text + "\n" * original.endswith("\n")
    return text.replace("\n", "\r\n") if "\r\n" in original else text


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(value := dict(pairs)) < len(pairs):
        raise ValueError("a key appears twice, and rewriting would lose one")
    return value
