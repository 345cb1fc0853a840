"""Stand-ins for an SDK's objects, so that the objects themselves stay as they are."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from typing import Any

from hindsight_core.adapters.wrappers.conversation import ModelCall


class Proxy:
    """Passes for `target`, to `isinstance` too, except in the attributes that are `replaced`."""

    _target: Any
    _replaced: Mapping[str, Callable[[Any], Any]]

    def __init__(self, target: object, replaced: Mapping[str, Callable[[Any], Any]] | None = None) -> None:
        vars(self).update(_target=target, _replaced=replaced or {})

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return self._target.__class__

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._target, name)
        return self._replaced[name](found) if name in self._replaced else found

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._target, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._target, name)

    def __dir__(self) -> list[str]:
        return dir(self._target)

    def __repr__(self) -> str:
        return f"<{self._target!r} with memory>"

    def __copy__(self) -> "Proxy":
        return self

    def __deepcopy__(self, _: object) -> "Proxy":
        """An SDK's client holds locks and connections, so copies share the one."""
        return self

    def __enter__(self) -> Any:
        self._target.__enter__()
        return self

    def __exit__(self, *error: object) -> Any:
        return self._target.__exit__(*error)

    async def __aenter__(self) -> Any:
        await self._target.__aenter__()
        return self

    async def __aexit__(self, *error: object) -> Any:
        return await self._target.__aexit__(*error)


class _Watched(Proxy):
    _call: ModelCall

    def __init__(self, stream: object, call: ModelCall) -> None:
        super().__init__(stream)
        vars(self)["_call"] = call


class _SyncStream(_Watched):
    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        try:
            event = next(self._target)
        except StopIteration:
            self._call.stream_ended()
            raise
        except BaseException:
            self._call.stream_failed()
            raise
        self._call.stream_gave(event)
        return event


class _AsyncStream(_Watched):
    def __aiter__(self) -> AsyncIterator[Any]:
        return self

    async def __anext__(self) -> Any:
        try:
            event = await anext(self._target)
        except StopAsyncIteration:
            self._call.stream_ended()
            raise
        except BaseException:
            self._call.stream_failed()
            raise
        self._call.stream_gave(event)
        return event


class _EitherStream(_SyncStream, _AsyncStream):
    """litellm's can be read both ways. Web frameworks look at which ways a stream offers."""


def observed(result: Any, call: ModelCall) -> Any:
    """What the caller gets for an SDK's result: a whole reply as it is, and a stream watched."""
    is_sync, is_async = isinstance(result, Iterator), isinstance(result, AsyncIterator)
    if not (is_sync or is_async):
        call.answered(result)
        return result
    call.stream_opened()
    return (_EitherStream if is_sync and is_async else _SyncStream if is_sync else _AsyncStream)(result, call)


class StreamManager:
    """What `.stream()` returns. Recall waits for the `with`, where an async client can await it."""

    def __init__(self, start: Callable[..., Any], call: ModelCall) -> None:
        self._start = start
        self._call = call
        self._manager: Any = None

    def __enter__(self) -> Any:
        self._manager = self._start(**self._call.prepare())
        helper = self._manager.__enter__()
        try:
            return self._watch(helper)
        except BaseException:
            helper.close()
            raise

    def __exit__(self, *error: object) -> Any:
        return self._manager.__exit__(*error)

    async def __aenter__(self) -> Any:
        self._manager = self._start(**await self._call.aprepare())
        helper = await self._manager.__aenter__()
        try:
            return self._watch(helper)
        except BaseException:
            await helper.close()
            raise

    async def __aexit__(self, *error: object) -> Any:
        return await self._manager.__aexit__(*error)

    def _watch(self, helper: Any) -> Any:
        # A helper can be read in many ways (events, text, the final message), and no public hook sees
        # them all. Each draws on this stream, which was made for our call and has not been read yet.
        with self._call.guard("watch a stream"):
            helper._raw_stream = observed(helper._raw_stream, self._call)
        return helper
