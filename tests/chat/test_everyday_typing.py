"""Requests, withdrawals and corrections as they are typed on a phone."""

import pytest

from hindsight_core import Binding


def block_after(memory, messages, asked="hi"):
    binding = Binding(memory, on_error="raise")
    for number, text in enumerate(messages):
        binding.remember("u", [{"role": "user", "content": text}], session_id=str(number))
    memory.flush()
    return binding.context("u", asked)


def requests_after(memory, *messages):
    return block_after(memory, messages).partition("<hindsight_requests>")[2].partition("</")[0]


@pytest.mark.parametrize(
    ("request_", "withdrawal"),
    [
        ("always put prices in euros for me ok", "dont need euros anymore, pounds is fine"),
        ("always cc my accountant raj on invoices", "raj doesnt work for us anymore so stop ccing him"),
    ],
)
def test_a_request_withdrawn_with_its_reason_is_no_longer_an_order(memory, request_, withdrawal):
    assert request_ in requests_after(memory, request_)
    assert request_ not in requests_after(memory, withdrawal)


def test_a_withdrawal_that_names_no_request_removes_none(memory):
    made = ["stop with the emojis btw", "always put prices in euros for me ok"]
    shown = requests_after(memory, *made, "u can go back to longer answers")
    assert all(text in shown for text in (*made, "longer answers"))


def test_an_edit_of_one_draft_is_no_standing_request(memory):
    assert requests_after(memory, "make it firmer, and dont use the word please") == ""


def test_a_cancellation_is_shown_with_the_rest_of_the_message_that_it_cancels(memory):
    told = ["we booked lisbon!! 10-17 may, me dan and theo", "lisbons off. dans mum is ill"]
    (line,) = (x for x in block_after(memory, told, "whats on in may").splitlines() if "10-17" in x)
    assert "lisbons off" in line
