"""Whether there is room for a native engine. Chroma aborts the process when an allocation fails."""

import errno
import shutil
import sys
from pathlib import Path

MEGABYTE = 1 << 20
# Kept free for the ledger and for the largest document, since a scan can stand in for either engine.
_SPARE_ADDRESSES = 768 * MEGABYTE
_SPARE_DISK = 32 * MEGABYTE


def memory_is_capped() -> bool:
    return _limit("RLIMIT_AS") is not None or _limit("RLIMIT_DATA") is not None


def need_addresses(size: int) -> None:
    """Raises OSError unless `size` more bytes fit `ulimit -v` and `-d`, which count reserved memory too."""
    for name, field in (("RLIMIT_AS", "VmSize:"), ("RLIMIT_DATA", "VmData:")):
        if (limit := _limit(name)) is not None and limit - _in_use(field) < size + _SPARE_ADDRESSES:
            raise OSError(errno.ENOMEM, f"the process's {name} leaves too little room")


def need_disk(folder: Path, largest_file: int = 0) -> None:
    limit = _limit("RLIMIT_FSIZE")
    near_limit = limit is not None and limit - largest_file < _SPARE_DISK
    if shutil.disk_usage(folder).free < _SPARE_DISK or near_limit:
        raise OSError(errno.ENOSPC, "the disk is nearly full")


def _limit(name: str) -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    soft = resource.getrlimit(getattr(resource, name))[0]
    return None if soft == resource.RLIM_INFINITY else soft


def _in_use(field: str) -> int:
    try:
        return int(Path("/proc/self/status").read_text("latin-1").split(field)[1].split()[0]) * 1024
    except (OSError, IndexError, ValueError):
        return 1024 * MEGABYTE  # about what a process with its models loaded has reserved
