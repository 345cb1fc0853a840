import stat

import pytest

from hindsight_core.testing import HashEmbedder, ScriptedLLM
from tests.support.disk import files_holding

pytestmark = pytest.mark.both_back_ends

KEY = "sk-" + "Qm4TbV7kLp2" * 3


def test_a_secret_reaches_neither_disk_nor_embedder_nor_llm(open_memory, folder):
    embedded, llm = [], ScriptedLLM({"facts": [], "evidence": [], "known": False, "answer": "", "search": []})

    def embed(texts):
        embedded.extend(texts)
        return HashEmbedder().embed_passages(texts)

    memory = open_memory(embedder=embed, reranker=None, llm=llm)
    result = memory.retain(
        "b", f"The staging key is {KEY}", context=f"from {KEY}", metadata={"auth": {"password": "swordfish"}}
    )
    assert result.redacted == {"api_key": 2, "secret": 1}
    memory.memories.update("b", result.memory_ids[0], text=f"The staging key is really {KEY}")
    memory.recall("b", f"Is the staging key {KEY}?")
    memory.reflect("b", f"What is the staging key, {KEY}?", context=KEY)
    memory.flush()
    assert (
        memory.documents.get("b", result.document_id).text == "The staging key is really [REDACTED:api_key]"
    )
    assert "staging" in repr(llm.calls)
    assert KEY not in repr([embedded, llm.calls])
    assert files_holding(folder, "staging")
    assert files_holding(folder, KEY[3:], "swordfish") == []


def test_personal_data_goes_on_request_and_secrets_can_be_kept(quick):
    text = f"Mail ida@example.org the key {KEY}"
    quick.banks.update("open", redact_secrets=False)
    quick.banks.update_defaults(redact_personal_data=True)
    assert quick.retain("open", text).redacted == {}
    assert quick.retain("new", text).redacted == {"api_key": 1, "email": 1}
    assert quick.recall("open", KEY).results[0].text == text
    assert quick.banks.get("new").settings["redact_personal_data"]


def test_items_and_transcripts_come_back_exactly_but_their_memories_are_redacted(quick):
    value = {"note": f"The key is {KEY}"}
    quick.items.put(("b",), "k", value)
    quick.transcripts.append("b", "s", [value])
    assert quick.items.get(("b",), "k").value == quick.transcripts.get("b", "s")[0] == value
    assert "[REDACTED:api_key]" in quick.recall("b", "key").results[0].text


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.embedded_only
def test_the_folder_is_private_to_its_owner(open_memory, folder, exists):
    if exists:
        folder.mkdir(mode=0o755)
    memory = open_memory(embedder=HashEmbedder(), reranker=None)
    memory.retain("b", "A private matter")
    memory.flush()
    assert [x.name for x in (folder, *folder.iterdir()) if stat.S_IMODE(x.stat().st_mode) & 0o077] == []
