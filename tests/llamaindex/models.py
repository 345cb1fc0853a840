"""A scripted LLM for LlamaIndex."""

import json

from llama_index.core.base.llms.types import ToolCallBlock
from llama_index.core.llms import ChatMessage, ChatResponse
from llama_index.core.llms.mock import MockFunctionCallingLLM


class Script(MockFunctionCallingLLM):
    """Gives its replies and then "Noted.". A reply is text, or a tool's name and arguments."""

    replies: list = []  # noqa: RUF012
    prompts: list = []  # noqa: RUF012
    react: bool = False

    def chat(self, messages, **kwargs):
        self.prompts.append("\n".join(map(str, messages)))
        reply = self.replies.pop(0) if self.replies else "Noted."
        if isinstance(reply, Exception):
            raise reply
        if self.react:
            step = f"Answer: {reply}"
            if not isinstance(reply, str):
                step = f"Action: {reply[0]}\nAction Input: {json.dumps(reply[1])}"
            reply = f"Thought: Let me ponder.\n{step}"
        if isinstance(reply, str):
            return ChatResponse(message=ChatMessage(role="assistant", content=reply), delta=reply)
        call = ToolCallBlock(tool_call_id=f"c{len(self.prompts)}", tool_name=reply[0], tool_kwargs=reply[1])
        return ChatResponse(message=ChatMessage(role="assistant", blocks=[call]))

    def stream_chat(self, messages, **kwargs):
        yield self.chat(messages)

    async def achat(self, messages, **kwargs):
        return self.chat(messages)

    async def astream_chat(self, messages, **kwargs):
        async def stream():
            yield self.chat(messages)

        return stream()


def script(*replies, react=False):
    return Script(replies=list(replies), react=react, is_chat_model=True)
