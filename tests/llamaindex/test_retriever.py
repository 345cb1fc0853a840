import asyncio
import threading

import pytest
from llama_index.core.chat_engine import CondensePlusContextChatEngine, ContextChatEngine
from llama_index.core.llms import MockLLM
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.core.query_engine import CitationQueryEngine, RetrieverQueryEngine
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters

from hindsight_core import HindsightError, InvalidInputError
from hindsight_core.testing import FixedClock
from llamaindex_hindsight import HindsightRetriever

engines = pytest.mark.parametrize("engine", [ContextChatEngine, CondensePlusContextChatEngine])
styles = pytest.mark.parametrize("style", ["chat", "achat", "stream_chat", "astream_chat"])


def retriever(client, bank_id="alice", **options):
    return HindsightRetriever(client=client, bank_id=bank_id, **options)


def where(*tests, condition="and"):
    filters = [
        test
        if isinstance(test, MetadataFilters)
        else MetadataFilter(key=test[0], operator=test[1], value=test[2])
        for test in tests
    ]
    return MetadataFilters(filters=filters, condition=condition)


async def prompt_of(engine, source, style, message):
    """MockLLM answers with its prompt."""
    # The default history opens an aiosqlite connection that outlives the loop of its test.
    history = ChatMemoryBuffer.from_defaults()
    method = getattr(engine.from_defaults(source, llm=MockLLM(), memory=history), style)
    if style == "chat":
        return method(message).response
    if style == "achat":
        return (await method(message)).response
    if style == "stream_chat":
        return "".join(method(message).response_gen)
    return "".join([token async for token in (await method(message)).async_response_gen()])


@engines
@styles
async def test_an_empty_bank_gets_a_real_answer_and_shows_no_memory(quick, engine, style):
    quick.retain("alice", "I collect maps")
    bobs = retriever(quick, "bob")
    prompt = await prompt_of(engine, bobs, style, "What do I collect?")
    assert "What do I collect?" in prompt
    assert "maps" not in prompt
    assert bobs.retrieve("maps") == await bobs.aretrieve("maps") == []


async def test_a_retrieval_beside_a_chat_gets_no_placeholder(quick):
    source = retriever(quick)
    prompt, nodes = await asyncio.gather(
        prompt_of(ContextChatEngine, source, "achat", "Hello"), source.aretrieve("Hello")
    )
    assert "Hello" in prompt
    assert nodes == []


async def test_the_placeholder_can_be_forced_on_or_off(quick):
    engine = RetrieverQueryEngine.from_args(retriever(quick, placeholder=True), llm=MockLLM())
    assert "Hello" in str(engine.query("Hello"))
    never = retriever(quick, placeholder=False)
    assert await prompt_of(ContextChatEngine, never, "chat", "Hello") == "Empty Response"


@engines
@styles
async def test_braces_in_a_memory_stay_literal(quick, engine, style):
    text = 'My template is {context_str} and {query_str}, {content}, {{x}} or {"a": 1} {'
    quick.retain("alice", text, speaker="{metadata_str}")
    assert f"speaker: {{metadata_str}}\n{text}" in await prompt_of(
        engine, retriever(quick), style, "template"
    )


@pytest.mark.parametrize("engine", [RetrieverQueryEngine, CitationQueryEngine])
def test_the_llm_sees_date_and_speaker_and_the_caller_keeps_the_citation(quick, engine):
    labels = {"document_id": "doc-7", "session_id": "sess-7", "tags": ["tag-7"], "metadata": {"row": "row-7"}}
    kept = quick.retain("bank-7", "I collect maps", speaker="Alice", timestamp="2025-06-11", **labels)
    index = {"index": None} if engine is CitationQueryEngine else {}
    answer = engine.from_args(retriever=retriever(quick, "bank-7"), llm=MockLLM(), **index).query("maps")
    assert "said_on: 2025-06-11 Wed\nspeaker: Alice\n" in str(answer)
    assert "-7" not in str(answer)
    assert kept.memory_ids[0] not in str(answer)
    node = answer.source_nodes[0].node
    assert node.metadata["memory_id"] == kept.memory_ids[0]
    assert (node.ref_doc_id, node.metadata["row"]) == ("doc-7", "row-7")


def test_a_relative_date_is_shown_and_found_by_a_date_query(open_memory):
    clock = FixedClock("2025-06-11T09:00")
    client = open_memory(clock=clock)
    for text in ("I bought a wheel today", "The kiln cracked two days ago", "I glazed six bowls yesterday"):
        client.retain("alice", text)
    clock.advance(days=20)
    that_day = where(("occurred", ">=", "2025-06-09"), ("occurred", "<", "2025-06-10"))
    assert found(client, filters=that_day) == "The kiln cracked two days ago"
    (node,) = retriever(client, similarity_top_k=1).retrieve("What happened on 9 June 2025?")
    assert "refers_to: 2025-06-09\nThe kiln cracked" in node.get_content("llm")


async def test_chatting_stores_nothing_and_our_own_block_is_never_found(quick):
    quick.retain("alice", "Orla keeps bees")
    block = quick.recall("alice", "bees").to_prompt_string()
    for _ in range(10):
        quick.retain("alice", f"{block}\nthanks")
    await prompt_of(ContextChatEngine, retriever(quick), "chat", "Who keeps bees?")
    assert len(quick.memories.list("alice")) == 11
    assert [node.text for node in retriever(quick).retrieve("bees")] == ["Orla keeps bees", "thanks"]


def test_top_k_has_no_floor_or_token_limit_unless_given_one(quick):
    quick.retain_batch("alice", [{"content": f"Note {n}: " + "glaze and clay " * 40} for n in range(45)])
    assert len(retriever(quick, similarity_top_k=40).retrieve("submarine")) == 40
    assert retriever(quick, min_score=0.9).retrieve("submarine") == []
    assert 0 < len(retriever(quick, max_tokens=500).retrieve("glaze")) < 10


async def test_async_retrieval_runs_off_the_loop(quick):
    quick.retain("alice", "I collect maps")
    threads = []
    quick.on("recall", lambda _: threads.append(threading.get_ident()))
    assert [node.text for node in await retriever(quick).aretrieve("maps")] == ["I collect maps"]
    assert len(threads) == 1
    assert threads != [threading.get_ident()]


@pytest.fixture
def shelf(quick):
    items = [
        {"content": "tea", "tags": ["a"], "metadata": {"n": 1}, "timestamp": "2025-01-05"},
        {"content": "coffee", "tags": ["a", "b"], "metadata": {"n": 2}, "timestamp": "2025-02-05"},
        {"content": "milk", "tags": ["c"], "metadata": {"n": 3}, "entities": ["Orla"], "role": "assistant"},
        {"content": "water"},
    ]
    quick.retain_batch("alice", items)
    return quick


def found(client, **options):
    return " ".join(sorted(node.text for node in retriever(client, **options).retrieve("tea")))


def test_filters_select_what_they_say(shelf):
    for filters, wanted in [
        (where(), "coffee milk tea water"),
        (where(("n", "==", 2)), "coffee"),
        (where(("n", ">", 1), where(("n", "<=", 2))), "coffee"),
        (where(("n", "!=", 1), ("n", "!=", 2), ("n", "nin", [3])), "water"),
        (where(("n", "==", 1), ("n", "in", [3]), condition="or"), "milk tea"),
        (where(("tags", "contains", "a")), "coffee tea"),
        (where(("tags", "all", ["a", "b"])), "coffee"),
        (where(("tags", "any", ["b", "c"])), "coffee milk"),
        (where(("entities", "contains", "Orla")), "milk"),
        (where(("memory_type", "!=", "world")), "milk"),
        (where(("occurred", ">=", "2025-02-01"), ("occurred", "<", "2025-03-01")), "coffee"),
    ]:
        assert found(shelf, filters=filters) == wanted, filters


def test_a_filter_cannot_widen_the_scope(shelf):
    assert found(shelf, tags=["a"]) == "coffee tea"
    assert found(shelf, tags=["a"], filters=where(("tags", "contains", "c"))) == ""
    with pytest.raises(InvalidInputError, match="tags"):
        retriever(shelf, tags=["a"], filters=where(("tags", "any", ["a", "c"])))


@pytest.mark.parametrize(
    ("filters", "cause"),
    [
        (where(("n", "text_match", "x")), "TEXT_MATCH"),
        (where(("n", "contains", "x"), ("n", "==", "y"), condition="or"), "CONTAINS"),
        (where(("n", "==", 1), condition="not"), "NOT"),
        (where(("n", "==", 1), ("m", "==", 1), condition="or"), "OR"),
        (where(("n", ">", 1), ("n", ">", 2)), "merge"),
        (where(("speaker", "==", "Alice")), "speaker"),
        (where(("$or", "==", 1)), "or"),
        (where(("tags", "any", [])), "names"),
        (where(("memory_type", "==", "fact")), "world"),
        (where(("occurred", "<", "03/04/2025")), "ISO"),
        ({"n": 1}, "MetadataFilters"),
    ],
)
def test_an_unsupported_filter_is_an_error(quick, filters, cause):
    with pytest.raises(InvalidInputError, match=cause):
        retriever(quick, filters=filters)


async def test_a_fault_is_logged_and_the_chat_goes_on(quick, caplog):
    quick.close()
    for style in ("chat", "achat"):
        assert "Hello" in await prompt_of(ContextChatEngine, retriever(quick), style, "Hello")
    assert "Memory failed" in caplog.text
    with pytest.raises(HindsightError):
        retriever(quick, on_error="raise").retrieve("Hello")


@pytest.mark.parametrize(
    "mistake", [{"top_k": 3}, {"bank_id": None}, {"similarity_top_k": 0}, {"budget": "x"}]
)
def test_a_mistake_in_the_arguments_is_refused_by_name(quick, mistake):
    with pytest.raises((TypeError, ValueError), match=next(iter(mistake))):
        retriever(quick, **mistake)


def test_an_observation_cites_its_evidence_and_what_is_outdated_says_so(memory):
    said = {
        "2025-01-05": "I live in Tartu",
        "2025-01-06": "I take oat milk",
        "2025-01-07": "I take oat milk.",
        "2025-01-08": "The budget is 5000. The venue has a garden.",
        "2025-05-05": "I moved to Ghent",
        "2025-05-06": "The budget is now 8000",
    }
    for day, text in said.items():
        memory.retain("alice", text, speaker="Alice", timestamp=day)
    memory.flush()

    def node(query, word):
        return next(x.node for x in retriever(memory).retrieve(query) if word in x.text)

    milk = node("Which milk?", "milk")
    assert "times_said: 2" in milk.get_content("llm")
    assert ["oat milk" in source["quote"] for source in milk.metadata["evidence"]] == [True, True]
    assert "evidence" not in milk.get_content("llm")
    assert "outdated: since 2025-05-05" in node("Where do I live?", "Tartu").get_content("llm")
    assert 'outdated: in part: "The budget is 5000' in node("The venue", "garden").get_content("llm")
