import json
import zipfile

from hindsight_core import ingest_files

ROOT = "00000000-0000-4000-8000-000000000000"


def node(parent, role, *parts, kind="text", time=None, **more):
    content = {"content_type": kind, "parts": list(parts)}
    message = {"author": {"role": role}, "create_time": time, "content": content, "recipient": "all"}
    return {"parent": parent, "message": message | more}


def chatgpt(**changes):
    image = {"content_type": "image_asset_pointer", "asset_pointer": "file-service://x"}
    voice = {"content_type": "audio_transcription", "text": "And by voice", "direction": "in"}
    cited = 'Try \ue200entity\ue202["city","Ghent",0]\ue201.\ue200cite\ue202turn0search1\ue201【3†source】'
    mapping = {
        "voice": node("answer", "user", voice, None, kind="multimodal_text", time=1700000300.5),
        "root": {"parent": None, "message": None},
        "system": node("root", "system", ""),
        "about": node("system", "user", "Me", metadata={"is_visually_hidden_from_conversation": True}),
        "draft": node("about", "user", "An abandoned question", time=1700000050),
        "ask": node("about", "user", image, "Where to?", kind="multimodal_text"),
        "think": node("ask", "assistant", kind="thoughts"),
        "call": node("think", "assistant", "search('trips')", recipient="web"),
        "result": node("call", "tool", "A page"),
        "answer": node("result", "assistant", cited, time=1700000200),
    }
    return {
        "id": "c1",
        "title": "Trips",
        "create_time": 1700000000,
        "mapping": mapping,
        "current_node": "voice",
    } | changes


def turn(uuid, parent, sender, minute, *blocks, **more):
    times = {"created_at": f"2024-03-01T10:0{minute}:00.000000Z"}
    return {"uuid": uuid, "parent_message_uuid": parent, "sender": sender, "content": blocks} | times | more


def claude():
    blocks = [
        {"type": "thinking", "thinking": "Hmm"},
        {"type": "tool_use", "name": "search", "input": {}},
        {"type": "tool_result", "content": [{"type": "text", "text": "A page"}]},
        {"type": "text", "text": "Sign it."},
    ]
    attached = [{"file_name": "lease.txt", "extracted_content": "Rent is 900."}]
    messages = [
        turn("a", ROOT, "human", 1, text="Read this", attachments=attached, files=[{"file_name": "a.png"}]),
        turn("b", "a", "assistant", 2, {"type": "text", "text": "A first try"}),
        turn("c", "a", "assistant", 3, *blocks, text="Hmm Sign it."),
    ]
    return {"uuid": "k1", "name": "JobClaim", "created_at": "2024-03-01T10:00:00Z", "chat_messages": messages}


def test_chatgpt_gives_what_the_user_saw(read):
    for conversation in (chatgpt(), chatgpt(current_node=None)):
        passages, problems = read("conversations.json", [conversation, chatgpt(id="empty", mapping={})])
        assert [(x.role, x.text, x.mentioned_at.timestamp()) for x in passages] == [
            ("user", "Where to?", 1700000000),
            ("assistant", "Try Ghent.", 1700000200),
            ("user", "And by voice", 1700000300.5),
        ]
        assert ({(x.session_id, x.context) for x in passages}, problems) == ({("chatgpt:c1", "Trips")}, [])


def test_a_damaged_tree_is_reported(read):
    conversation = chatgpt()
    conversation["mapping"]["answer"]["parent"] = "voice"
    passages, (problem,) = read("conversations.json", [conversation, chatgpt(id="c2", title=None)])
    assert len(passages) == 5 and "Trips" in problem


def test_claude_gives_the_last_branch_and_its_attachments(read):
    passages, problems = read("conversations.json", [claude()], speaker="Al")
    assert problems == []
    assert [(x.speaker, x.trust, x.context, x.text) for x in passages] == [
        ("Al", "user", "JobClaim", "Read this"),
        (None, "tool", "JobClaim > lease.txt", "Rent is 900."),
        ("assistant", "agent", "JobClaim", "Sign it."),
    ]


def test_claude_without_parent_ids_is_read_in_order(read):
    conversation = claude()
    for message in conversation["chat_messages"]:
        del message["parent_message_uuid"]
    assert len(read("conversations.json", [conversation])[0]) == 4


def test_a_later_export_adds_only_what_is_new_and_not_what_was_erased(quick, write, said, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("conversations-000.json", json.dumps([chatgpt(current_node="answer")]))
        archive.writestr("conversations-001.json", json.dumps([chatgpt(id="c2")]))
        archive.writestr("chat.html", "<html>")
    assert ingest_files(quick, "b", tmp_path / "export.zip").memories_added == 5
    quick.forget("b", document_id="chatgpt:c2")
    write("message_feedback.json", [{"content": "{}"}])
    folder = write("conversations.json", [chatgpt(id="c2"), chatgpt()]).parent
    assert ingest_files(quick, "b", folder).memories_added == 1
    assert [x.text for x in said()] == ["Where to?", "Try Ghent.", "And by voice"]


def test_half_a_download_is_named_as_such(read):
    assert "download it again" in read("export.zip", b"PK\x03\x04 and no more")[1][0]
