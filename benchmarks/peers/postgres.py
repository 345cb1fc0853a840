"""The PostgreSQL that Vectorize's Hindsight bundles, on loopback, for the length of a `with`."""

import os
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from systems import free_port


@contextmanager
def postgres(environment: Path, folder: Path) -> Iterator[str]:
    """Yields the URL of a database that lives wholly in `folder`."""
    (pg0,) = environment.glob("lib/*/site-packages/pg0/bin/pg0")
    password = folder / "password"
    if not password.exists():
        password.touch(0o600)
        password.write_text(secrets.token_hex(16))
    options: dict[str, Any] = {
        "cwd": folder,
        "env": {"HOME": str(folder), "PATH": os.defpath},
        "stdout": subprocess.DEVNULL,
    }
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root
        shutil.chown(folder, "nobody")
        options |= {"user": "nobody", "group": 65534, "extra_groups": []}
    port = free_port()
    start = [pg0, "start", "--port", str(port), "--password", password.read_text()]
    try:
        subprocess.run([*start, "-c", "listen_addresses=127.0.0.1"], check=True, **options)
        yield f"postgresql://postgres:{password.read_text()}@127.0.0.1:{port}/postgres"
    finally:
        subprocess.run([pg0, "stop"], check=False, **options)
