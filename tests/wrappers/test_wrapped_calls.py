"""Every way to call each API recalls, retains, and behaves as the SDK does."""

import copy
import json

import anthropic
import openai
import pytest

from hindsight_core import InvalidInputError, wrap_anthropic, wrap_litellm, wrap_openai
from tests.wrappers.api_server import BREAK_OFF, CALL_TOOL, REFUSE

SDKS = ["chat", "responses", "anthropic"]
APIS = [*SDKS, "litellm"]
FACT, QUESTION, REPLY = "My sister lives in Ghent", "Where does my sister live?", "Noted, thanks."
ASK = [{"role": "user", "content": QUESTION}]
WAYS = [(api, way) for api in SDKS for way in ("create", "parse", "events", "stream")]
WAYS += [("litellm", "create"), ("litellm", "events")]


@pytest.fixture(autouse=True)
def known(quick):
    quick.retain("alice", FACT)


@pytest.mark.parametrize(("api", "way"), WAYS)
def test_a_call_recalls_and_retains(api, way, connect, server, stored):
    model, messages = connect(api), copy.deepcopy(ASK)
    if way == "stream":
        with model.stream(messages) as stream:
            assert list(stream)
    elif way == "events":
        assert list(model.create(messages, stream=True))
    else:
        assert getattr(model, way)(messages).id
    assert FACT in json.dumps(server.requests[0])
    assert stored() == [FACT, QUESTION, REPLY]
    assert messages == ASK


@pytest.mark.parametrize(("api", "way"), WAYS)
async def test_an_async_call_recalls_and_retains(api, way, connect, server, stored):
    model = connect(api, is_async=True)
    if way == "stream":
        async with model.stream(ASK) as stream:
            assert [event async for event in stream]
    elif way == "events":
        assert [event async for event in await model.create(ASK, stream=True)]
    else:
        assert (await getattr(model, way)(ASK)).id
    assert FACT in json.dumps(server.requests[0])
    assert stored() == [FACT, QUESTION, REPLY]


@pytest.mark.parametrize("api", APIS)
def test_an_abandoned_stream_keeps_the_question_and_a_retry_adds_the_reply(api, connect, stored):
    model = connect(api)
    with model.create(ASK, stream=True) as stream:
        next(stream)
    assert stored() == [FACT, QUESTION]
    model.create(ASK)
    assert stored() == [FACT, QUESTION, REPLY]


@pytest.mark.parametrize(("api", "sdk"), [("chat", openai), ("anthropic", anthropic)])
def test_a_stream_is_the_sdks_and_so_is_its_error(api, sdk, connect, server, stored):
    server.script = [BREAK_OFF]
    stream = connect(api).create(ASK, stream=True)
    assert isinstance(stream, sdk.Stream)
    assert stream.response.status_code == 200
    with pytest.raises(sdk.APIError):
        list(stream)
    assert list(stream) == []
    assert stored() == [FACT, QUESTION]


def test_a_helpers_own_ways_of_reading_are_seen(connect, server, stored):
    server.script = ["One reply", "Another reply"]
    with connect("anthropic").stream(ASK) as stream:
        assert "".join(stream.text_stream) == "One reply"
    with connect("chat").stream(ASK) as stream:
        assert stream.get_final_completion().choices[0].message.content == "Another reply"
    assert {"One reply", "Another reply"} < set(stored())


@pytest.mark.parametrize("api", APIS)
def test_a_failed_call_raises_the_sdks_error_and_keeps_nothing(api, connect, server, stored):
    server.script = [REFUSE]
    model = connect(api)
    with pytest.raises(anthropic.BadRequestError if api == "anthropic" else openai.BadRequestError):
        model.create(ASK)
    assert stored() == [FACT]
    model.create(ASK)
    assert stored() == [FACT, QUESTION, REPLY]


def with_result(api, response):
    """The SDK's own objects, and the tool's result."""
    if api == "responses":
        return [*response.output, {"type": "function_call_output", "call_id": "call_0", "output": "Rain"}]
    if api == "anthropic":
        result = {"type": "tool_result", "tool_use_id": "call_0", "content": "Rain"}
        return [{"role": "assistant", "content": response.content}, {"role": "user", "content": [result]}]
    return [response.choices[0].message, {"role": "tool", "tool_call_id": "call_0", "content": "Rain"}]


TOOL_USE = 'I called weather({"city": "Ghent"}). Result: Rain'


@pytest.mark.parametrize("api", APIS)
def test_a_turn_with_tools_recalls_once_and_is_kept_once(api, connect, server, stored, quick):
    recalled = []
    quick.on("recall", recalled.append)
    server.script = [CALL_TOOL]
    model = connect(api)
    model.create([*ASK, *with_result(api, model.create(ASK))])
    assert [x.text for x in recalled] == [FACT]
    assert FACT in json.dumps(server.requests[1])
    assert stored() == [FACT, QUESTION, TOOL_USE, REPLY]


def test_a_result_finds_its_call_when_the_server_keeps_the_history(connect, server, stored):
    server.script = [CALL_TOOL]
    model = connect("responses")
    first = model.create(QUESTION, instructions="Be brief.")
    model.create(with_result("responses", first)[-1:], previous_response_id=first.id)
    assert (server.requests[0]["instructions"], FACT in server.requests[0]["input"]) == ("Be brief.", True)
    assert FACT in server.requests[1]["instructions"]
    assert stored() == [FACT, QUESTION, TOOL_USE, REPLY]


def test_the_block_goes_before_the_users_words_but_after_results_and_what_is_cached(connect, server):
    words = {"type": "text", "text": QUESTION}
    cached = words | {"cache_control": {"type": "ephemeral"}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": "Rain"}
    for content in ([words], [cached], [result, words]):
        connect("anthropic").create([{"role": "user", "content": content}], system="Be brief.")
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": QUESTION}]
    connect("chat").create(iter(messages))

    *claudes, chat = server.requests
    assert [[FACT in str(part) for part in request["messages"][0]["content"]] for request in claudes] == [
        [True, False],
        [False, True],
        [False, True, False],
    ]
    assert chat["messages"][0] == messages[0]
    assert chat["messages"][1]["content"].endswith(f"</hindsight_memory>\n\n{QUESTION}")
    assert messages[1]["content"] == QUESTION


def test_a_prefilled_reply_is_kept_whole(connect, server, stored):
    server.script = [" in Ghent."]
    connect("anthropic").create([*ASK, {"role": "assistant", "content": "She lives"}])
    assert stored() == [FACT, QUESTION, "She lives in Ghent."]


def test_copies_keep_the_memory_and_the_original_has_none(connect, server, stored):
    model = connect("chat")
    model.client._target.chat.completions.create(model="m", messages=ASK)
    assert server.requests[0]["messages"] == ASK
    assert stored() == [FACT]
    with model.client as client:
        assert isinstance(client, openai.OpenAI)
        assert client.embeddings is model.client._target.embeddings
        client.with_options(timeout=30).chat.completions.create(model="m", messages=ASK)
    assert model.client._target.is_closed()
    assert stored() == [FACT, QUESTION, REPLY]


@pytest.mark.parametrize("wrap", [wrap_openai, wrap_anthropic, wrap_litellm])
def test_a_hindsight_in_the_clients_place_is_refused(wrap, quick):
    with pytest.raises(InvalidInputError, match="not Hindsight"):
        wrap(quick, bank_id="alice")


@pytest.mark.parametrize("mistake", [{"bank_id": None}, {"session_id": ""}, {"tag": "x"}, {"memory": "./x"}])
def test_a_mistaken_argument_is_refused_at_once(mistake, connect):
    with pytest.raises(InvalidInputError, match=next(iter(mistake))):
        connect("chat", **mistake)
