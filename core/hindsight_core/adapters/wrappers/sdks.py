"""The three wrappers: which methods of each SDK get a memory."""

import functools
import inspect
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, cast

from hindsight_core.adapters.wrappers.conversation import ModelCall, WrappedChat
from hindsight_core.adapters.wrappers.dialects import Chat, Dialect, Messages, Responses
from hindsight_core.adapters.wrappers.proxies import Proxy, StreamManager, observed
from hindsight_core.client import Hindsight
from hindsight_core.errors import InvalidInputError

Client = TypeVar("Client")
Function = TypeVar("Function", bound=Callable[..., Any])
Replace = Callable[[Any], Any]


def wrap_openai(
    client: Client,
    *,
    bank_id: str,
    memory: Hindsight | None = None,
    session_id: str | None = None,
    speaker: str | None = None,
    **options: Any,
) -> Client:
    """An `OpenAI` or `AsyncOpenAI` whose chat completions and responses recall and retain.

    >>> client = wrap_openai(OpenAI(), bank_id="alice")

    Args:
        memory: By default, the store that `Hindsight()` opens.
        session_id: The conversation; by default a new one for each wrapper.
        speaker: The user's name, for messages that have none.
        options: Those of `Binding`.
    """
    _check_client(client, "chat", "OpenAI()")
    conversation = WrappedChat(bank_id, memory, session_id, speaker=speaker, **options)
    completions = _resource(conversation, Chat)
    resources: dict[str, Replace] = {
        "chat": lambda chat: Proxy(chat, {"completions": completions}),
        "responses": _resource(conversation, Responses),
    }
    return cast(Client, _client(client, resources))


def wrap_anthropic(
    client: Client,
    *,
    bank_id: str,
    memory: Hindsight | None = None,
    session_id: str | None = None,
    speaker: str | None = None,
    **options: Any,
) -> Client:
    """An `Anthropic` or `AsyncAnthropic` whose messages recall and retain. Arguments as in `wrap_openai`.

    >>> client = wrap_anthropic(Anthropic(), bank_id="alice")
    """
    _check_client(client, "messages", "Anthropic()")
    conversation = WrappedChat(bank_id, memory, session_id, speaker=speaker, **options)
    return cast(Client, _client(client, {"messages": _resource(conversation, Messages)}))


def wrap_litellm(
    completion: Function,
    *,
    bank_id: str,
    memory: Hindsight | None = None,
    session_id: str | None = None,
    speaker: str | None = None,
    **options: Any,
) -> Function:
    """litellm's `completion` or `acompletion`, made to recall and retain. Arguments as in `wrap_openai`.

    >>> completion = wrap_litellm(litellm.completion, bank_id="alice")
    """
    if not callable(completion):
        raise InvalidInputError(
            f"completion must be litellm.completion or litellm.acompletion, not {type(completion).__name__}"
        )
    conversation = WrappedChat(bank_id, memory, session_id, speaker=speaker, **options)
    return cast(Function, _method(completion, conversation, Chat))


def _check_client(client: object, resource: str, example: str) -> None:
    if isinstance(client, type) or not hasattr(client, resource):
        raise InvalidInputError(
            f"client must be the SDK's client, such as {example}, not {type(client).__name__}; a Hindsight "
            "goes in memory="
        )


def _client(client: object, resources: dict[str, Replace]) -> Proxy:
    def copier(copy: Callable[..., object]) -> Callable[..., Proxy]:
        return functools.wraps(copy)(lambda *args, **kwargs: _client(copy(*args, **kwargs), resources))

    return Proxy(client, {**resources, **dict.fromkeys(("with_options", "copy", "with_middleware"), copier)})


def _resource(conversation: WrappedChat, dialect: type[Dialect]) -> Replace:
    def method(send: Callable[..., Any]) -> Callable[..., Any]:
        return _method(send, conversation, dialect)

    def helper(start: Callable[..., Any]) -> Callable[..., StreamManager]:
        return functools.wraps(start)(
            lambda **arguments: StreamManager(start, ModelCall(conversation, dialect(), arguments))
        )

    return lambda resource: Proxy(resource, {"create": method, "parse": method, "stream": helper})


def _method(
    send: Callable[..., Any], conversation: WrappedChat, dialect: type[Dialect]
) -> Callable[..., Any]:
    def begin(
        args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[ModelCall, Callable[[dict[str, Any]], Any]]:
        if len(args) < 2 or "messages" in kwargs:
            return ModelCall(conversation, dialect(), kwargs), lambda sent: send(*args, **sent)

        # litellm also takes the messages by position, after the model.
        def by_position(sent: dict[str, Any]) -> Any:
            named = {name: value for name, value in sent.items() if name != "messages"}
            return send(args[0], sent["messages"], *args[2:], **named)

        return ModelCall(conversation, dialect(), {**kwargs, "messages": args[1]}), by_position

    async def finish(pending: Awaitable[Any], call: ModelCall) -> Any:
        return observed(await pending, call)

    def blocking(*args: Any, **kwargs: Any) -> Any:
        call, go = begin(args, kwargs)
        result = go(call.prepare())
        # A plain function, such as a lambda around `acompletion`, may still return a coroutine.
        return finish(result, call) if inspect.isawaitable(result) else observed(result, call)

    async def awaiting(*args: Any, **kwargs: Any) -> Any:
        call, go = begin(args, kwargs)
        return await finish(go(await call.aprepare()), call)

    # The SDKs hide their async methods behind plain decorators.
    is_async = inspect.iscoroutinefunction(send) or inspect.iscoroutinefunction(inspect.unwrap(send))
    return functools.wraps(send)(awaiting if is_async else blocking)
