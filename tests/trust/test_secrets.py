import json
import stat

import pytest

from hindsight_core import Binding
from hindsight_core.testing import HashEmbedder, ScriptedLLM
from tests.support.disk import files_holding
from tests.support.exports import exported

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


def test_a_tools_call_is_searched_before_it_is_escaped_and_its_result_before_it_is_cut(quick, folder):
    lines = "\n".join(["Zx81Qm4TbV7kLp2" * 4] * 60)
    result = "ok " * 400 + "-----BEGIN " + f"PRIVATE KEY-----\n{lines}\n-----END PRIVATE KEY-----\ndone"
    call = {"id": "c", "function": {"name": "shell", "arguments": json.dumps({"run": f"cd app\n{KEY}"})}}
    turn = [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": result},
    ]
    Binding(quick, on_error="raise").remember("b", turn, session_id="s")
    assert "cd app" in quick.documents.get("b", "chat:s").text
    assert files_holding(folder, "Qm4TbV7kLp2") == []


def test_a_secret_in_a_directive_or_a_mental_models_question_is_redacted(quick, folder):
    rule = quick.directives.create("b", "deploy", f"Deploy with {KEY}")
    model = quick.mental_models.create("b", "Keys", f"Who uses {KEY}?")
    assert (rule.content, model.source_query) == (
        "Deploy with [REDACTED:api_key]",
        "Who uses [REDACTED:api_key]?",
    )
    quick.directives.update("b", rule.id, content=f"Build with {KEY}")
    quick.mental_models.update("b", model.id, source_query=f"Who made {KEY}?")
    quick.flush()
    assert files_holding(folder, KEY[3:]) == []


def test_a_bank_is_cleaned_of_the_secrets_that_it_holds(quick, folder):
    quick.banks.create("b", redact_secrets=False)
    quick.retain(
        "b", f"My staging key is {KEY}", document_id="d", context=KEY, metadata={"password": "swordfish"}
    )
    [corrected] = quick.retain("b", f"I use {KEY}").memory_ids
    quick.memories.update("b", corrected, text="I use a vault")
    pem = "-----BEGIN " + "PRIVATE KEY-----\n" + f"{'Qm4TbV7kLp2' * 6}\n" * 40 + "-----END PRIVATE KEY-----"
    quick.retain("b", f"The server's key:\n{pem}\nKeep it safe.", document_id="long")
    quick.directives.create("b", "deploy", f"Deploy with {KEY}")
    quick.items.put(("b",), "k", {"note": f"Try {KEY}"})
    quick.transcripts.append("b", "s", [{"content": KEY, "password": "swordfish"}])
    quick.flush()
    quick.mental_models.create("b", "Keys", "What is my staging key?")
    quick.summarize("b")
    assert files_holding(folder, KEY[3:])

    assert quick.banks.redact("b").keys() == {"api_key", "secret", "private_key"}
    assert not quick.flush()
    assert b"Qm4TbV7kLp2" not in exported(quick, "b")
    assert files_holding(folder, "Qm4TbV7kLp2", "swordfish") == []
    assert quick.documents.get("b", "d").text == "My staging key is [REDACTED:api_key]"
    assert quick.documents.get("b", "long").text.endswith("Keep it safe.")
    assert "My staging key is [REDACTED:api_key]" in [x.text for x in quick.recall("b", "staging key")]
    assert quick.banks.redact("b") == {}
