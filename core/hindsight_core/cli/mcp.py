"""`hindsight-memory mcp`"""

import asyncio
from importlib.util import find_spec
from typing import Annotated

import typer

from hindsight_core.cli.invocation import Invocation, PathOption
from hindsight_core.errors import InvalidInputError, how_to_install
from hindsight_core.models.values import check_id


def mcp(
    context: typer.Context,
    bank: Annotated[
        str | None,
        typer.Option("--bank", metavar="BANK", help="Serve only this bank. Default: each call names one."),
    ] = None,
    path: PathOption = None,
) -> None:
    """Serve the memory tools to an MCP client, over stdio."""
    require_mcp()
    from hindsight_core.server.mcp import stdio

    bank_id = None if bank is None else check_id(bank)
    with Invocation.of(context, path, False).open(create=True) as memory:
        asyncio.run(stdio(memory, bank_id))


def require_mcp() -> None:
    if find_spec("mcp") is None:
        raise InvalidInputError(f"MCP needs an extra: {how_to_install('server')}")
