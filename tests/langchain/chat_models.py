"""A scripted chat model, and ways to run what is built on it."""

from uuid import uuid4

import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, get_buffer_string
from langchain_core.outputs import ChatGeneration, ChatResult


class Model(BaseChatModel):
    """Gives its replies in order, then "Noted.", and keeps its prompts."""

    replies: list
    prompts: list
    # The user's newest message at each call, as the model got it.
    asked: list

    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        self.prompts.append(get_buffer_string(messages))
        self.asked.append(next((x.content for x in reversed(messages) if x.type == "human"), ""))
        reply = self.replies.pop(0) if self.replies else "Noted."
        if isinstance(reply, Exception):
            raise reply
        message = AIMessage(reply) if isinstance(reply, str) else reply
        return ChatResult(generations=[ChatGeneration(message=message)])

    def bind_tools(self, tools, **kwargs):
        return self


def model(*replies):
    return Model(replies=list(replies), prompts=[], asked=[])


def calling(tool, /, **args):
    return AIMessage("", tool_calls=[{"name": tool, "args": args, "id": uuid4().hex}])


def texts(client, bank_id="alice"):
    """What was retained, without what was derived from it."""
    return [memory.text for memory in client.memories.list(bank_id) if not memory.evidence]


def count_recalls(client, monkeypatch):
    recalls, before = [], client._chat.before
    monkeypatch.setattr(client._chat, "before", lambda *args: recalls.append(args) or before(*args))
    return recalls


async def run(runnable, style, inputs, config=None, **options):
    if style == "invoke":
        return runnable.invoke(inputs, config, **options)
    if style == "ainvoke":
        return await runnable.ainvoke(inputs, config, **options)
    if style == "stream":
        return list(runnable.stream(inputs, config, **options))
    return [chunk async for chunk in runnable.astream(inputs, config, **options)]


styles = pytest.mark.parametrize("style", ["invoke", "ainvoke", "stream", "astream"])
