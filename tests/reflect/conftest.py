import pytest

from hindsight_core.testing import HashEmbedder, ScriptedLLM


class Reasoner(ScriptedLLM):
    """Scripts only the calls of reflect and of mental models. Extraction finds nothing, and isn't counted."""

    def complete(self, messages, *, schema, max_tokens):
        if "long-term memory, and from nothing else" in messages[0]["content"]:
            return super().complete(messages, schema=schema, max_tokens=max_tokens)
        return '{"facts": [], "verdicts": []}'

    @property
    def prompts(self):
        return ["\n".join(message["content"] for message in call.messages) for call in self.calls]


@pytest.fixture
def scripted(open_memory):
    """Opens the test's store with a model that gives these replies, and returns both."""

    def open_(*replies, prompt_tokens=None, **options):
        llm = Reasoner(*replies)
        llm.prompt_tokens = prompt_tokens
        return open_memory(llm=llm, **{"embedder": HashEmbedder(), "reranker": None, **options}), llm

    return open_
