"""Each SDK's real client, wrapped and pointed at a loopback server."""

import functools
from types import SimpleNamespace

from hindsight_core import wrap_anthropic, wrap_litellm, wrap_openai
from hindsight_core.providers.llm.loading import load_litellm


def wrapped(api, server, *, is_async=False, **options):
    """With `create`, `parse` and `stream` as functions of the messages."""
    address = {"api_key": "test-key", "base_url": server.url, "max_retries": 0}
    if api == "litellm":
        litellm = load_litellm()
        completion = wrap_litellm(litellm.acompletion if is_async else litellm.completion, **options)
        return SimpleNamespace(create=functools.partial(completion, "openai/m", **address))
    if api == "anthropic":
        import anthropic

        plain = (anthropic.AsyncAnthropic if is_async else anthropic.Anthropic)(**address)
        client = wrap_anthropic(plain, **options)
        resource, key, fixed = client.messages, "messages", {"max_tokens": 9}
    else:
        import openai

        plain = (openai.AsyncOpenAI if is_async else openai.OpenAI)(**address)
        client = wrap_openai(plain, **options)
        resource, key = (
            (client.chat.completions, "messages") if api == "chat" else (client.responses, "input")
        )
        fixed = {}

    def method(name):
        return lambda given, **more: getattr(resource, name)(model="m", **{key: given}, **fixed, **more)

    methods = {name: method(name) for name in ("create", "parse", "stream")}
    return SimpleNamespace(client=client, **methods)
