import pytest

from hindsight_core import Binding


@pytest.fixture
def recalled(quick):
    """What reaches the prompt of a conversation between the user and the assistant, with no floor."""

    def recalled_(*texts):
        binding = Binding(quick, min_score=0, on_error="raise")
        chat = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
        binding.remember("b", chat, session_id="s")
        block = binding.context("b", "What should I cook?")
        return [text for text in texts if f": {text}\n" in block]

    return recalled_


def test_pleasantries_stay_out_of_the_prompt(recalled):
    assert recalled("I cook with tofu", "Got it.", "ok, thanks!", "好的") == ["I cook with tofu"]


@pytest.mark.parametrize(
    "chat", [("I cook on Fridays", "Shall I order tofu?", "ok"), ("Can I cook tofu frozen?", "No.")]
)
def test_a_short_answer_stays_with_its_question(recalled, chat):
    assert recalled(*chat) == list(chat)
