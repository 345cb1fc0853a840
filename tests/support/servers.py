"""A PostgreSQL, a PgBouncer and a Chroma server of our own, on loopback."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

import httpx

_NAMES = (f"store_{number}" for number in itertools.count())


def postgres_programs():
    """The folder that holds initdb, or None. Debian keeps it off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


def pgbouncer_program():
    """Its path, or None. Debian puts it in /usr/sbin, which only root has on the PATH."""
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


class _Server:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="hindsight-test-"))
        self.process = None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = self._spawn(stdout=log, stderr=log, cwd=self.folder)
        deadline = time.monotonic() + 60
        while not self._answers():
            assert self.process.poll() is None, (self.folder / "log").read_text()
            assert time.monotonic() < deadline, "the server did not start"
            time.sleep(0.05)

    def stop(self):
        """As a crash would, with nothing written on the way out."""
        if self.process is not None:
            self.process.send_signal(self._CRASH)
            self.process.wait()
            self.process = None

    def _leave_root(self):
        """Returns the user to run as, who now owns the folder. PostgreSQL and PgBouncer refuse root."""
        if not hasattr(os, "geteuid") or os.geteuid() != 0:
            return None
        shutil.chown(self.folder, "nobody")
        return "nobody"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(_Server):
    _CRASH = getattr(signal, "SIGQUIT", signal.SIGTERM)

    def __init__(self, *, fsync=False):
        super().__init__()
        self._settings = ["unix_socket_directories=", "listen_addresses=127.0.0.1", f"fsync={int(fsync)}"]
        self._user = self._leave_root()
        # With a language's collation, as real databases have, which orders text unlike SQLite.
        options = ["-U", "test", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"]
        options += ["--locale-provider=icu", "--icu-locale=en"]
        initdb = [postgres_programs() / "initdb", *options, self.folder / "data"]
        subprocess.run(initdb, user=self._user, cwd=self.folder, check=True, capture_output=True)

    def url(self, database="postgres", user="test"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        name = next(_NAMES)
        run_sql(self.url(), f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def drop_database(self, url):
        run_sql(self.url(), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _spawn(self, **streams):
        settings = [part for setting in self._settings for part in ("-c", setting)]
        program = [postgres_programs() / "postgres", "-D", self.folder / "data", "-p", str(self.port)]
        return subprocess.Popen([*program, *settings], user=self._user, **streams)

    def _answers(self):
        import psycopg

        try:
            return bool(run_sql(self.url(), "SELECT 1"))
        except psycopg.OperationalError:
            return False


class PgBouncer(_Server):
    """In transaction mode, with `size` connections to the database at `url`, which its clients share."""

    _CRASH = getattr(signal, "SIGKILL", signal.SIGTERM)

    def __init__(self, url, size):
        super().__init__()
        target = urlsplit(url)
        self.url = f"postgresql://test@127.0.0.1:{self.port}/pooled"
        self._user = self._leave_root()
        settings = [
            "[databases]",
            f"pooled = host=127.0.0.1 port={target.port} dbname={target.path[1:]} user={target.username}",
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            f"listen_port = {self.port}",
            "unix_socket_dir =",
            "auth_type = any",
            "pool_mode = transaction",
            f"default_pool_size = {size}",
            # So that a client's transactions go to different connections even when the pool is idle.
            "server_round_robin = 1",
            "query_wait_timeout = 60",
        ]
        (self.folder / "pgbouncer.ini").write_text("\n".join(settings))
        (self.folder / "pgbouncer.ini").chmod(0o644)

    def _spawn(self, **streams):
        return subprocess.Popen([pgbouncer_program(), "pgbouncer.ini"], user=self._user, **streams)

    def _answers(self):
        import psycopg

        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True


class Chroma(_Server):
    _CRASH = getattr(signal, "SIGKILL", signal.SIGTERM)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def call(self, verb, path, body=None):
        return (
            httpx.request(verb, f"{self.url}/api/v2{path}", json=body, verify=False).raise_for_status().json()
        )

    def new_database(self):
        name = next(_NAMES)
        self.call("POST", "/tenants/default_tenant/databases", {"name": name})
        return f"{self.url}?database={name}"

    def contents(self, url):
        """Every id that a database's collections hold, by collection."""
        root = f"/tenants/default_tenant/databases/{url.rpartition('=')[2]}/collections"
        return {
            each["name"]: set(self.call("POST", f"{root}/{each['id']}/get", {"include": []})["ids"])
            for each in self.call("GET", root)
        }

    def _spawn(self, **streams):
        program = shutil.which("chroma", path=Path(sys.executable).parent) or "chroma"
        command = [program, "run", "--path", "data", "--host", "127.0.0.1", "--port", str(self.port)]
        return subprocess.Popen(command, env=os.environ | {"ANONYMIZED_TELEMETRY": "False"}, **streams)

    def _answers(self):
        try:
            return bool(self.call("GET", "/heartbeat"))
        except httpx.HTTPError:
            return False


def run_sql(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True, options="-c search_path=hindsight_memory") as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None
