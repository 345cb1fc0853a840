"""The arguments that the inspector's routes share, with the check of the caller's key."""

from typing import Annotated, Any

from fastapi import Depends, Query, Request


async def _readable(request: Request, bank_id: str) -> str:
    request.state.grant.require(bank_id, whole_bank=True, write=False)
    return bank_id


async def _writable(request: Request, bank_id: str) -> str:
    request.state.grant.require(bank_id, whole_bank=True, write=True)
    return bank_id


# A route can't learn its bank without the check. The id is in the query, where "/" and ".." survive.
Readable = Annotated[str, Depends(_readable)]
Writable = Annotated[str, Depends(_writable)]
Cursor = Annotated[int, Query(ge=0, lt=2**31)]
Json = dict[str, Any]
