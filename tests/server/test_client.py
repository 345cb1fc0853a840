"""Vectorize's own client, unchanged, against the real server."""

import io
import zipfile
from datetime import UTC, datetime

import pytest
from hindsight_client import Hindsight as Client
from hindsight_client_api.exceptions import ApiException

from tests.server.served import BANKS, served


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served(tmp_path_factory.mktemp("client")) as running:
        yield running


@pytest.fixture
async def client(server):
    opened = Client(base_url=server.url, api_key="admin")
    yield opened
    await opened.aclose()


@pytest.fixture
def bank(request):
    return request.node.name


def test_the_synchronous_calls_work(server, bank):
    with Client(base_url=server.url, api_key="admin") as client:
        assert (
            client.create_bank(bank, name="Ida", mission="Be brief", disposition={"empathy": 5}).name == "Ida"
        )
        label = {"key": "topic", "values": [{"value": "home", "description": "Housing"}], "tag": True}
        changed = client.update_bank_config(bank, entity_labels=[label], disposition_skepticism=4)
        assert changed["overrides"]["entity_labels"][0]["key"] == "topic"
        assert server.memory.banks.get(bank).settings["disposition"] == {
            "skepticism": 4,
            "literalism": 3,
            "empathy": 5,
        }
        assert client.get_bank_config(bank)["config"]["reflect_mission"] == "Be brief"
        assert client.reset_bank_config(bank)["overrides"] == {"name": "Ida"}

        client.retain(bank, "I live in Ghent", tags=["ida"], timestamp=datetime(2025, 5, 1, tzinfo=UTC))
        client.retain_batch(
            bank, [{"content": "I live in Tartu", "tags": ["bo"]}, {"content": "We live well"}]
        )
        found = client.recall(bank, "live", tags=["ida"], tags_match="any_strict").results
        assert [(x.text, x.mentioned_at) for x in found] == [("I live in Ghent", "2025-05-01T00:00:00+00:00")]

        with zipfile.ZipFile(io.BytesIO(client.export_bank(bank))) as archive:
            server.memory.banks.import_(archive.open("bank.jsonl"), "copy")
        assert len(server.memory.documents.list("copy")) == 3
        assert client.get_version().features.mcp
        assert client.delete_bank(bank).success
    assert bank not in [x.id for x in server.memory.banks.list()]


async def test_an_async_retain_has_an_operation_to_follow(server, client, bank):
    reply = await client.aretain(bank, "Mirela repairs clocks", document_id="a", retain_async=True)
    server.memory.flush()
    assert (await client.operations.get_operation_status(bank, reply.operation_id)).status == "completed"
    assert [x.id for x in (await client.operations.list_operations(bank)).operations] == [reply.operation_id]
    assert (await client.operations.retry_operation(bank, reply.operation_id)).success
    assert (await client.operations.cancel_operation(bank, reply.operation_id)).success
    again = await client.aretain(bank, "Mirela repairs clocks", document_id="a", retain_async=True)
    assert (await client.operations.get_operation_status(bank, again.operation_id)).status == "completed"


async def test_items_under_one_document_id_are_all_kept(client, bank):
    items = [
        {"content": "First part", "timestamp": "unset"},
        {"content": [{"type": "text", "text": "Second"}]},
    ]
    for _ in range(2):
        await client.aretain_batch(bank, items, document_id="a/b c", document_tags=["t"])
    document = await client.documents.get_document(bank, "a/b c")
    assert (document.original_text, document.tags) == ("First part\nSecond", ["t"])
    assert (await client.documents.list_documents(bank, q="SECOND", tags=["t"])).total == 1
    assert (await client.documents.delete_document(bank, "a/b c")).memory_units_deleted == 2
    assert (await client.documents.list_documents(bank)).total == 0


async def test_recall_brings_what_was_asked_for(server, client, bank):
    server.memory.retain(bank, "I live in Ghent", speaker="Ida", metadata={"n": 3}, timestamp="2025-01-05")
    server.memory.flush()
    reply = await client.arecall(bank, "Ghent", trace=True, include_entities=True, include_chunks=True)
    assert reply.results[0].metadata == {"n": "3"}
    assert reply.trace and "Ghent" in reply.entities and reply.results[0].chunk_id in reply.chunks
    reply = await client.arecall(bank, "Ghent", types=["observation"], include_source_facts=True)
    assert list(reply.source_facts) == reply.results[0].source_fact_ids
    window = {"start": "2020-01-01T00:00:00Z", "end": "2021-01-01T00:00:00Z"}
    assert not (await client.arecall(bank, "Ghent", temporal_window=window)).results
    assert not (await client.arecall(bank, "zebra", min_scores={"final": 0.99})).results


async def test_memories_and_entities_are_listed(server, client, bank):
    for day in range(1, 6):
        server.memory.retain(bank, f"Note {day} on Mirela", timestamp=f"2025-01-0{day}")
    page = await client.alist_memories(bank, type="world", limit=2, offset=1)
    assert (page.total, [x.text[5] for x in page.items]) == (5, ["4", "3"])
    assert (await client.memory.get_memory(bank, page.items[0].id))["text"] == "Note 4 on Mirela"
    assert (await client.alist_memories(bank, type="world", search_query="note 2")).total == 1
    later = await client.alist_memories(bank, type="world", start_date="2025-01-04T00:00:00Z")
    assert later.total == 2
    entity = next(
        x for x in (await client.entities.list_entities(bank)).items if x.canonical_name == "Mirela"
    )
    assert (await client.entities.get_entity(bank, entity.id)).mention_count >= 5
    assert (await client.alist_memories(bank, type="world", entity_id=entity.id)).total == 5
    assert (await client.banks.get_agent_stats(bank)).total_documents == 5
    assert [x.bank_id for x in (await client.banks.list_banks(q=bank)).banks] == [bank]
    assert (await client.monitoring.get_liveness()).status == "alive"


async def test_reflect_mental_models_and_directives(client, bank):
    await client.aretain(bank, "Ida eats no nuts")
    rule = await client.acreate_directive(bank, "Units", "Use kilometres")
    assert (await client.aupdate_directive(bank, rule.id, priority=2)).content == "Use kilometres"
    assert (await client.aget_directive(bank, rule.id)).priority == 2
    answer = await client.areflect(bank, "Ida eats nuts?", include_facts=True)
    assert "nuts" in answer.text and answer.based_on.memories and answer.based_on.directives[0].id == rule.id
    await client.adelete_directive(bank, rule.id)
    assert (await client.alist_directives(bank)).total == 0

    trigger = {"refresh_after_consolidation": True}
    made = await client.acreate_mental_model(bank, "Diet", "Ida eats nuts?", id="diet", trigger=trigger)
    assert (await client.operations.get_operation_status(bank, made.operation_id)).status == "completed"
    await client.arefresh_mental_model(bank, "diet")
    assert "nuts" in (await client.aget_mental_model(bank, "diet")).content
    assert (await client.aupdate_mental_model(bank, "diet", name="Food")).name == "Food"
    assert await client.aget_mental_model_history(bank, "diet")
    assert (await client.alist_mental_models(bank, detail="content")).items[0].content
    await client.adelete_mental_model(bank, "diet")
    assert (await client.alist_mental_models(bank)).total == 0


@pytest.mark.parametrize("odd", ["a@b.example", "张伟", "../x", "a/memories", "50%2F", "a b?c#d+", "{x}\n"])
async def test_any_text_is_a_bank_id(server, client, odd):
    assert (await client.acreate_bank(odd)).bank_id == odd
    await client.aretain(odd, "Hello there", document_id=odd)
    assert server.memory.documents.get(odd, odd).text == "Hello there"
    assert (await client.arecall(odd, "Hello")).results[0].document_id == odd
    assert zipfile.is_zipfile(io.BytesIO(await client.aexport_bank(odd)))


async def test_a_document_id_of_two_dots_does_not_delete_the_bank(server, client, bank):
    await client.aretain(bank, "Keep me")
    with pytest.raises(ApiException):
        await client.documents.delete_document(bank, "..")
    assert server.memory.documents.list(bank)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda client: client.arecall("b", "q", tag_groups=[{"tags": ["a"]}]),
        lambda client: client.arecall("b", "q", min_scores={"semantic": 0.5}),
        lambda client: client.areflect("b", "q", max_tokens=10),
        lambda client: client.aretain("b", "text", strategy="fast"),
        lambda client: client.aretain("b", [{"type": "image", "source": {"media_type": "a/b", "data": ""}}]),
        lambda client: client.alist_memories("b", consolidation_state="done"),
        lambda client: client.acreate_mental_model("b", "n", "q", trigger={"refresh_cron": "0 * * * *"}),
        lambda client: client.aexport_bank("b", include_history=True),
        lambda client: client.aclear_mental_model("b", "m"),
        lambda client: client.webhooks.list_webhooks("b"),
        lambda client: client.memory.clear_bank_memories("b"),
        lambda client: client.entities.get_entity_graph("b"),
    ],
)
async def test_what_is_not_offered_says_so(client, attempt):
    with pytest.raises(ApiException) as refusal:
        await attempt(client)
    assert "is not offered" in refusal.value.body


@pytest.mark.parametrize("setting", ["llm_base_url", "llm", "path", "bank_id", "retain_chunk_size"])
def test_no_setting_names_a_file_or_an_llm(server, setting):
    reply = server.ask("admin", "PATCH", f"{BANKS}/b/config", {"updates": {setting: "x"}})
    assert reply.status_code == 400 and "is not offered" in reply.text


def test_the_reference_loads_nothing_from_elsewhere(server):
    page = server.ask("admin", "GET", "/docs").text
    assert "/memories/recall" in page and "http" not in page and "<script" not in page
