"""`connect`: the verbs of `Hindsight`, each made from its own signature and sent to a server."""

import asyncio
import io
import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from inspect import Parameter
from pathlib import Path
from typing import Any, NoReturn, Self, TypeVar

from pydantic import BaseModel

from hindsight_core.adapters.remote import wire
from hindsight_core.adapters.remote.verbs import (
    KEEP_A_TURN,
    LOCAL_ARGUMENTS,
    NOT_OFFERED,
    NOUNS,
    VERBS,
    signature_of,
)
from hindsight_core.client import Hindsight
from hindsight_core.config import KEY_VARIABLE
from hindsight_core.errors import InvalidInputError, StorageError
from hindsight_core.maintenance.transfer.files import reading, write_records
from hindsight_core.models.entry import new_id
from hindsight_core.models.item_values import exact_copy
from hindsight_core.runtime.pools import Deferred

T = TypeVar("T")

# Around a turn the chat waits, so these get `timeout`. Others may wait for an LLM, or for much embedding.
_OF_A_TURN = (
    *KEEP_A_TURN,
    "chat.before",
    "chat.latest",
    "chat.search",
    "transcripts.get",
    "transcripts.append",
)
_LONGEST_SECONDS = 600


def connect(url: str, *, api_key: str | None = None, timeout: float = 10) -> Hindsight:
    """A client of `hindsight-memory serve`, which every adapter takes as `client`. It loads no model.

    >>> with connect("http://127.0.0.1:8888", api_key="…") as memory:
    ...     memory.retain("alice", "I moved to Ghent last week")

    Args:
        api_key: By default `HINDSIGHT_MEMORY_API_KEY`.
        timeout: The seconds for which a call around a turn waits for the server, and for which any call tries
            to reach it. A turn makes two such calls, and then goes on without memory.
    """
    if not isinstance(timeout, int | float) or not 0 < timeout <= _LONGEST_SECONDS:
        raise InvalidInputError(f"timeout must be more than 0 and at most {_LONGEST_SECONDS} seconds")
    return Remote(url, os.environ.get(KEY_VARIABLE) if api_key is None else api_key, timeout)


class Remote(Hindsight):
    def __init__(self, url: str, api_key: str | None, timeout: float) -> None:
        from hindsight_core.adapters.remote.link import Link

        self._link = Link(url, api_key, timeout)
        self._deferred = Deferred()
        parts: dict[str, object] = {"_chat" if noun == "chat" else noun: _Noun(self, noun) for noun in NOUNS}
        parts |= {name: self._verb(name) for name in (*VERBS, *NOT_OFFERED) if "." not in name}
        parts |= dict.fromkeys(("_calls", "_upkeep", "_ingest"), _Local(self._deferred))
        vars(self).update(parts)

    @property
    def path(self) -> Path | None:
        return None

    def close(self) -> None:
        self._deferred.close()
        self._link.close()

    def __repr__(self) -> str:
        return f"connect({self._link.url!r})"

    def _verb(self, name: str) -> Callable[..., Any]:
        if name not in VERBS:
            return partial(_refuse, name, NOT_OFFERED.get(name, "it needs the store itself"))
        return partial(self._call, name)

    def _call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        given = _named(name, args, kwargs)
        if name == "flush" or (name.endswith(("forget", "delete", "feedback")) and "bank_id" in given):
            self._deferred.wait()
        if name == "banks.export":
            place, lines = given.pop("path"), self._send(name, given).splitlines()
            return write_records(place, map(json.loads, lines), None)
        if name == "banks.import_":
            with reading(given.pop("path"), None) as records, io.StringIO() as text:
                text.writelines(f"{json.dumps(record)}\n" for _, record in records)
                given["export"] = text.getvalue()
        answer = wire.result(signature_of(name).return_annotation, self._send(name, given))
        if isinstance(schema := given.get("response_schema"), type) and issubclass(schema, BaseModel):
            shaped = answer.structured_output
            return answer.model_copy(update={"structured_output": shaped and schema.model_validate(shaped)})
        return answer

    def _send(self, name: str, given: dict[str, Any]) -> Any:
        _give_ids(name, given)
        body = _body(name, given)
        may_reflect = getattr(given.get("request"), "reflect", False)
        seconds = None if name in _OF_A_TURN and not may_reflect else _LONGEST_SECONDS
        try:
            return self._link.call(name, body, seconds, repeatable=VERBS[name].repeatable)
        except StorageError as error:
            if name != "chat.after":
                raise
            lost = f"{len(given['messages'])} messages of conversation {given['session_id']!r} may be lost"
            raise StorageError(f"{lost} from bank {given['bank_id']!r}: {error}") from None


class _Noun:
    def __init__(self, client: Remote, noun: str) -> None:
        self._client, self._noun = client, noun

    def __getattr__(self, verb: str) -> Callable[..., Any]:
        if verb.startswith("_") or not hasattr(NOUNS[self._noun], verb):
            raise AttributeError(verb)
        return self._client._verb(f"{self._noun}.{verb}")

    def __deepcopy__(self, _: object) -> Self:
        return self


class _Local:
    """Stands in for the ports that need no server: threads are this process's, and upkeep is the server's."""

    def __init__(self, deferred: Deferred) -> None:
        self.defer, self.await_deferred = deferred.add, deferred.wait

    async def off_loop(self, call: Callable[[], T], **_: bool) -> T:
        return await asyncio.to_thread(call)

    def is_erasing(self, *_: object, **__: object) -> bool:
        return False

    finish_jobs = finish_reading = index = load_embedder = is_erasing

    @contextmanager
    def read(self, bank_id: str) -> Iterator[Self]:
        """For ingest.

        Chats and tables need no more than this, as the server skips the ids that it has seen.
        """
        yield self

    def seen(self, messages: Collection[tuple[str, str]]) -> set[tuple[str, str]]:
        return set()

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        _refuse("keeping notes and documents in step with their files", "run ingest on the server's machine")


def _refuse(what: str, why: str, /, *_: object, **__: object) -> NoReturn:
    raise InvalidInputError(f"{what} doesn't work through a server: {why}")


def _named(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    bound = signature_of(name).bind(*args, **kwargs)
    given: dict[str, Any] = {}
    for key, value in bound.arguments.items():
        given |= value if bound.signature.parameters[key].kind is Parameter.VAR_KEYWORD else {key: value}
    for key in LOCAL_ARGUMENTS:
        if given.pop(key, None) is not None and key != "progress":
            _refuse(key, "it is code, or names a model on the server")
    return given


def _body(name: str, given: dict[str, Any]) -> bytes:
    # An item must come back exactly, so what JSON would change is refused before it does.
    if name == "items.put":
        exact_copy(given["value"])
    elif name == "items.put_batch":
        given["items"] = [dict(item) for item in given["items"]]
        for value in filter(None, (item.get("value") for item in given["items"])):
            exact_copy(value)
    try:
        return wire.encoded(given, strict=name not in KEEP_A_TURN)
    except InvalidInputError:
        for position, item in enumerate(given["items"] if isinstance(given.get("items"), list) else ()):
            try:
                wire.encoded(item)
            except InvalidInputError as error:
                raise InvalidInputError(f"items[{position}]: {error}") from None
        raise


def _give_ids(name: str, given: dict[str, Any]) -> None:
    """Gives what is to be written ids, so that it is kept once however often it is sent."""
    if name in KEEP_A_TURN:
        given["messages"] = [replace(message, id=message.id or new_id()) for message in given["messages"]]
    elif name == "retain":
        given |= _with_ids(given)
    elif name == "retain_batch" and _is_a_list(given["items"]):
        given["items"] = [_with_ids(item) if isinstance(item, Mapping) else item for item in given["items"]]


def _with_ids(item: Mapping[str, Any]) -> dict[str, Any]:
    """A whole document is known by its id, and what is appended by its messages' ids."""
    if item.get("update_mode") != "append":
        return {**item, "document_id": new_id() if item.get("document_id") is None else item["document_id"]}
    content = item.get("content")
    if isinstance(content, str) and content.strip():
        content = {"content": content, "_plain": True}
    if isinstance(content, Mapping):
        content = [content]
    if isinstance(content, list | tuple):
        content = [
            {**one, "id": new_id()} if isinstance(one, Mapping) and one.get("id") in (None, "") else one
            for one in content
        ]
    return {**item, "content": content}


def _is_a_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
