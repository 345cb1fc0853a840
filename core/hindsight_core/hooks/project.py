"""Which project a folder belongs to, and that project's bank."""

import os
from hashlib import sha256
from pathlib import Path


def root_of(folder: Path) -> Path:
    """The nearest repository around it, or else itself. One at home holds dotfiles, and is no project."""
    folder, home = folder.resolve(), Path.home().resolve()
    return next((x for x in (folder, *folder.parents) if x != home and (x / ".git").exists()), folder)


def bank_of(root: Path, agent: str | None) -> str:
    """The path's hash keeps two projects named `api` apart."""
    name = root.name.encode("utf-8", "replace").decode() or "project"
    bank_id = f"{name}-{sha256(os.fsencode(root)).hexdigest()[:8]}"
    return f"{agent}:{bank_id}" if agent else bank_id
