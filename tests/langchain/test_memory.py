import copy

import pytest
from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_classic.chains import ConversationChain, LLMChain
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder, PromptTemplate
from langchain_core.tools import tool

from hindsight_core import HindsightError, InvalidInputError
from hindsight_core.testing import FixedClock, HashEmbedder
from langchain_hindsight import HindsightMemory
from tests.langchain.chat_models import count_recalls, model, run, styles, texts
from tests.support.extractor import ScriptedExtractor

pytestmark = pytest.mark.filterwarnings("ignore::langchain_core._api.LangChainDeprecationWarning")


def chat(client, bank_id="alice", **options):
    return ConversationChain(llm=model(), memory=HindsightMemory(client=client, bank_id=bank_id, **options))


def latest(memory):
    return memory.load_memory_variables({})["history"]


def test_a_fact_is_in_the_prompt_after_a_restart_and_is_not_stored_again(open_memory):
    """Journey 1."""
    with open_memory() as first:
        chat(first).invoke("I'm vegetarian")
    client = open_memory()
    chain = chat(client)
    chain.invoke("What should I eat for dinner?")
    assert "] I'm vegetarian" in chain.llm.prompts[0]
    assert texts(client) == ["I'm vegetarian", "Noted.", "What should I eat for dinner?", "Noted."]


@styles
async def test_an_agent_recalls_once_and_retains_the_question_its_calls_and_the_answer(
    quick, style, monkeypatch
):
    """Journey 2."""

    @tool
    def weather(city: str) -> str:
        """The weather in a city."""
        return "drizzle"

    quick.retain("alice", "I hate wet weather in Ghent")
    recalls = count_recalls(quick, monkeypatch)
    call = {"name": "weather", "args": {"city": "Ghent"}, "id": "1"}
    llm = model(AIMessage("", tool_calls=[call]), AIMessage("Take a coat."))
    prompt = ChatPromptTemplate(
        [
            ("system", "Be {tone}."),
            MessagesPlaceholder("history"),
            ("human", "{input}"),
            MessagesPlaceholder("agent_scratchpad"),
        ]
    )
    executor = AgentExecutor(
        agent=create_tool_calling_agent(llm, [weather], prompt),
        tools=[weather],
        memory=HindsightMemory(client=quick, bank_id="alice", return_messages=True, min_score=0),
        return_intermediate_steps=True,
    )
    await run(executor, style, {"tone": "brief", "input": "Weather in Ghent?"})
    assert ["I hate wet weather" in prompt for prompt in llm.prompts] == [True, True]
    assert len(recalls) == 1
    called = 'I called weather({"city": "Ghent"}). Result: drizzle'
    assert texts(quick)[1:] == ["Weather in Ghent?", called, "Take a coat."]


def test_inputs_that_could_each_be_the_question_need_an_input_key(quick):
    def chain(**options):
        memory = HindsightMemory(client=quick, bank_id="alice", **options)
        return LLMChain(llm=model(), prompt=PromptTemplate.from_template("{history}{a}{b}"), memory=memory)

    for options in ({}, {"input_key": "c"}):
        with pytest.raises(InvalidInputError, match="input_key"):
            chain(**options).invoke({"a": "one", "b": "two"})
    chain(input_key="b").invoke({"a": "one", "b": "two"})
    assert texts(quick) == ["two", "Noted."]


def test_only_the_text_of_the_newest_message_is_retained(quick):
    parts = [{"type": "text", "text": "My cat"}, {"type": "image_url", "image_url": {"url": "cat.png"}}]
    HindsightMemory(client=quick, bank_id="alice").save_context(
        {"messages": [HumanMessage("Earlier"), HumanMessage(parts)]},
        {"output": [{"type": "thinking", "thinking": "Hmm"}, {"type": "text", "text": "Lovely"}]},
    )
    assert texts(quick) == ["My cat", "Lovely"]


def test_our_own_block_is_never_retained(quick):
    quick.retain("alice", "Orla keeps bees")
    block = quick.recall("alice", "bees").to_prompt_string()
    chain = chat(quick, min_score=0)
    for _ in range(10):
        chain.invoke(f"{block}\nthanks")
    chain.memory.save_context({"input": "thanks"}, {"output": {"context": block}})
    assert [text for text in texts(quick) if "bees" in text or "hindsight" in text] == ["Orla keeps bees"]


def test_the_last_turns_are_given_once_whether_or_not_they_match(quick):
    chain = chat(quick, recent_turns=2, min_score=0)
    for word in ("apples", "bricks", "clouds"):
        chain.invoke(word)
    history = chain.invoke("apples or bricks {input}")["history"]
    assert history.startswith("Human: bricks\nAI: Noted.\nHuman: clouds\nAI: Noted.\n<hindsight_")
    assert (history.count("apples"), history.count("bricks")) == (1, 1)


def test_no_recent_turns_leaves_only_recall(quick):
    chain = chat(quick, recent_turns=0)
    chain.invoke("apples")
    assert latest(chain.memory) == ""


def test_a_named_conversation_resumes_word_for_word(open_memory):
    essay = "\n\n".join(f"Step {n}:\n    mix the glaze slowly. Then {{wait}} a while." for n in range(80))
    with open_memory(embedder=HashEmbedder(), reranker=None) as first:
        memory = HindsightMemory(client=first, bank_id="alice", session_id="s1")
        for question, answer in [("Hi", "Hello"), ("How?", essay), ("Thanks", "Any time")]:
            memory.save_context({"input": question}, {"output": answer})
    client = open_memory(embedder=HashEmbedder(), reranker=None)
    resumed = HindsightMemory(
        client=client, bank_id="alice", session_id="s1", recent_turns=2, return_messages=True
    )
    assert latest(resumed) == [
        HumanMessage("How?"),
        AIMessage(essay),
        HumanMessage("Thanks"),
        AIMessage("Any time"),
    ]
    assert latest(HindsightMemory(client=client, bank_id="alice")) == ""


def test_the_last_turns_follow_other_writers_and_erasure(quick):
    one, other = chat(quick, session_id="s1"), chat(quick, session_id="s1")
    one.invoke("apples")
    other.invoke("bricks")
    assert latest(one.memory) == "Human: apples\nAI: Noted.\nHuman: bricks\nAI: Noted."
    quick.documents.delete("alice", "chat:s1")
    assert latest(one.memory) == ""
    one.invoke("clouds")
    quick.banks.delete("alice")
    assert latest(one.memory) == ""


async def test_clear_drops_the_last_turns_and_keeps_the_bank(quick):
    chain = chat(quick, session_id="s1", min_score=0, profile=False)
    chain.invoke("I collect maps")
    await chain.memory.aclear()
    assert latest(chain.memory) == ""
    chat(quick, session_id="s1").invoke("bricks")
    assert latest(chain.memory) == "Human: bricks\nAI: Noted."
    assert "I collect maps" in chain.invoke("maps")["history"]


def test_banks_are_isolated_even_through_one_object(quick):
    chain = chat(quick, "p", session_id="s1", min_score=0)
    chain.invoke("I collect maps")
    assert chat(quick, "q", session_id="s1", min_score=0).invoke("maps")["history"] == ""
    assert latest(chain.memory.model_copy(update={"bank_id": "r"})) == ""
    chain.memory.bank_id = "s"
    assert chain.invoke("maps")["history"] == ""
    assert texts(quick, "p") == ["I collect maps", "Noted."]


def test_the_scope_binds_recall_and_the_last_turns(quick):
    chat(quick, session_id="s1", tags=["home"]).invoke("Gift is a telescope")
    quick.retain("alice", "Untagged gift", session_id="s1")
    quick.retain("alice", "Secret gift", session_id="s1", tags=["work"], agent_id="x", visibility="private")
    assert chat(quick, session_id="s1", tags=["work"], min_score=0).invoke("gift")["history"] == ""


@pytest.mark.parametrize("style", ["invoke", "ainvoke"])
async def test_a_chat_keeps_its_thread_while_the_store_fails(quick, caplog, style):
    chain, strict = chat(quick), chat(quick, on_error="raise")
    quick.close()
    await run(chain, style, "apples")
    assert (await run(chain, style, "bricks"))["history"] == "Human: apples\nAI: Noted."
    assert "Memory failed" in caplog.text
    with pytest.raises(HindsightError):
        await run(strict, style, "apples")


def test_a_chain_can_be_batched_copied_and_dumped(quick):
    chain = chat(quick)
    chain.batch(["apples", "bricks", "clouds"])
    assert latest(copy.deepcopy(chain.memory)).count("Human:") == 3
    assert "apples" not in str(dumpd(chain.memory))
    assert "client" not in repr(chain.memory)


@pytest.mark.parametrize(
    "mistake",
    [
        {"tagz": []},
        {"bank_id": None},
        {"bank_id": ""},
        {"session_id": ""},
        {"recent_turns": -1},
        {"client": 1},
    ],
)
def test_a_mistake_in_the_arguments_is_refused_by_name(quick, mistake):
    with pytest.raises((TypeError, ValueError), match=next(iter(mistake))):
        HindsightMemory(**{"client": quick, "bank_id": "alice", **mistake})


def test_what_was_derived_is_not_among_the_last_turns(open_memory):
    llm = ScriptedExtractor({"I live in Tartu": ["Alice lives in Tartu"]})
    client = open_memory(embedder=HashEmbedder(), reranker=None, llm=llm)
    chain = chat(client, session_id="s1", speaker="Alice")
    for _ in range(2):
        chain.invoke("I live in Tartu")
        client.flush()
    assert any(memory.evidence for memory in client.memories.list("alice"))
    for memory in (chain.memory, chat(client, session_id="s1").memory):
        assert latest(memory) == "\n".join(["Human: I live in Tartu\nAI: Noted."] * 2)


def test_the_last_turns_follow_a_correction_and_an_archiving(quick):
    chain = chat(quick)
    chain.invoke("apples")
    chain.invoke("bricks")
    ids = {memory.text: memory.id for memory in quick.memories.list("alice")}
    quick.forget("alice", memory_id=ids["apples"], mode="archive")
    assert "apples" not in latest(chain.memory)
    quick.memories.update("alice", ids["bricks"], text="stones")
    assert "Human: stones" in latest(chain.memory)


def test_a_long_answer_among_the_last_turns_is_not_recalled_as_well(quick):
    essay = "\n\n".join(f"Step {n}: mix the glaze slowly, and then wait a while." for n in range(80))
    memory = HindsightMemory(client=quick, bank_id="alice", min_score=0)
    memory.save_context({"input": "How?"}, {"output": essay})
    assert memory.load_memory_variables({"input": "mix the glaze"})["history"].count("Step 3:") == 1


def test_the_last_turns_expire_by_the_clients_clock(open_memory):
    clock = FixedClock("2020-01-01")
    client = open_memory(clock=clock, embedder=HashEmbedder(), reranker=None)
    client.retain("alice", "The gate code is 4471", role="user", session_id="s", expires_at="2020-01-02")
    memory = HindsightMemory(client=client, bank_id="alice", session_id="s")
    assert latest(memory) == "Human: The gate code is 4471"
    clock.advance(days=2)
    assert latest(memory) == ""


def test_a_long_chat_notices_a_correction_of_its_oldest_message_in_view(quick):
    memory = HindsightMemory(client=quick, bank_id="alice", session_id="s", recent_turns=2)
    for number in range(6):
        memory.save_context({"input": f"Question {number}"}, {"output": f"Answer {number}"})
    [oldest] = [x for x in quick.memories.list("alice") if x.text == "Question 4"]
    quick.memories.update("alice", oldest.id, text="Query 4")
    assert latest(memory) == "Human: Query 4\nAI: Answer 4\nHuman: Question 5\nAI: Answer 5"
