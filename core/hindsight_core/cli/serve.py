"""`hindsight-memory serve`"""

import sys
from typing import Annotated

import typer

from hindsight_core import server
from hindsight_core.cli.invocation import Invocation, JsonOption, PathOption, stop_signal
from hindsight_core.cli.output import note, print_json
from hindsight_core.server.access import Keys
from hindsight_core.server.running import address_for, require_extra


def serve(
    context: typer.Context,
    host: Annotated[str, typer.Option(help="Beyond loopback, a key is needed.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 takes a free one.")] = 8888,
    keys_file: Annotated[
        str | None, typer.Option(metavar="FILE", help="Keys limited to banks, a scope or reading, as TOML.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name of this server. Repeat for several.")
    ] = None,
    path: PathOption = None,
    as_json: JsonOption = False,
) -> None:
    """Serve the REST API, MCP and the inspector. HINDSIGHT_MEMORY_API_KEY sets a key to all of it."""
    invocation = Invocation.of(context, path, as_json).on_the_store("serve")
    # Before the store is opened, so that a refusal leaves no folder behind.
    require_extra()
    address_for(host, port, has_keys=bool(Keys.load(keys_file=keys_file)))
    with (
        invocation.open(create=True) as memory,
        server.serve(memory, host=host, port=port, keys_file=keys_file, allowed_hosts=allow_host or ()) as on,
        stop_signal() as stopped,
    ):
        if invocation.as_json:
            print_json({"url": on.url})
            sys.stdout.flush()
        note(f"Serving {invocation.place} at {on.url}; Ctrl-C stops it.")
        # In steps, as Windows delivers no Ctrl-C to an endless wait.
        while not stopped.wait(0.5):
            if not on._thread.is_alive():
                raise OSError("the server stopped by itself; the lines above say why")
