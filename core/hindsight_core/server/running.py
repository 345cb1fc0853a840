"""Start and stop a server. Nothing of the extra is imported until one is started."""

import ipaddress
import os
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from hindsight_core.client import Hindsight
from hindsight_core.config import KEY_VARIABLE
from hindsight_core.errors import HindsightError, InvalidInputError, how_to_install
from hindsight_core.server.access import Keys

_SECONDS_TO_FINISH = 5


@dataclass(frozen=True)
class Server:
    """A running server, as `serve` yields it."""

    url: str
    _thread: threading.Thread


@contextmanager
def serve(
    client: Hindsight,
    *,
    host: str = "127.0.0.1",
    port: int = 0,
    api_key: str | None = None,
    keys_file: str | os.PathLike[str] | None = None,
    allowed_hosts: Iterable[str] = (),
) -> Iterator[Server]:
    """Serve a client's banks from a thread. Leaving the block stops the server, and not the client.

    >>> with serve(memory) as server:
    ...     print(server.url)

    Args:
        port: 0 takes a free one.
        api_key: A key that may do everything; by default `HINDSIGHT_MEMORY_API_KEY`.
        keys_file: A TOML file of keys, each limited to banks, to a scope or to reading.
        allowed_hosts: Further names under which the server is reached, such as a proxy's.
    """
    require_extra()
    import uvicorn

    from hindsight_core.server.app import create_app
    from hindsight_core.server.connections import IDLE_SECONDS, protocol

    keys = Keys.load(api_key, keys_file)
    further = [allowed_hosts] if isinstance(allowed_hosts, str) else list(allowed_hosts)
    with _listener(host, port, has_keys=bool(keys)) as listener:
        config = uvicorn.Config(
            create_app(client, keys, [host, *further]),
            # The process's logging is not ours to set up, and paths hold bank ids.
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="on",
            ws="none",
            http=protocol(),
            timeout_keep_alive=IDLE_SECONDS,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="hindsight-server", daemon=True)
        url = _url(listener)
        thread.start()
        try:
            while not server.started:
                thread.join(0.01)
                if not thread.is_alive():
                    raise HindsightError("the server failed to start; the log of uvicorn.error says why")
            yield Server(url, thread)
        finally:
            server.should_exit = True
            thread.join(2 * _SECONDS_TO_FINISH)


def require_extra() -> None:
    for module in ("fastapi", "uvicorn", "mcp"):
        if find_spec(module) is None:
            raise HindsightError(f"the server needs {module}: {how_to_install('server')}")


def address_for(host: str, port: int, *, has_keys: bool) -> tuple[socket.AddressFamily, Any]:
    """The address to listen on. Without keys, only a loopback address is allowed."""
    if not isinstance(port, int) or not 0 <= port < 2**16:
        raise InvalidInputError(f"port must be from 0 to 65535, not {port!r}")
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InvalidInputError(f"host {host!r} is not an address; try 127.0.0.1") from None
    family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    # Judged by the address, since a name can stand for any.
    if not has_keys and not ipaddress.ip_address(address[0]).is_loopback:
        raise InvalidInputError(
            f"listening on {host} would open every bank to the network; "
            f"set {KEY_VARIABLE} or give a keys file"
        )
    return family, address


def _listener(host: str, port: int, *, has_keys: bool) -> socket.socket:
    family, address = address_for(host, port, has_keys=has_keys)
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise InvalidInputError(f"can't listen on {host}:{port} ({reason}); choose another port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
