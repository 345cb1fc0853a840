import json
import os

import pytest

from hindsight_core import InvalidInputError
from hindsight_core.ingest.files import read_file
from hindsight_core.ingest.source import Options

HELLO = {"speaker": "Zoë", "content": "Un café, 谢谢", "timestamp": "2023-05-08T13:56:00Z"}


@pytest.fixture
def read(tmp_path):
    def read_(content, name="chat.json", **options):
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_file(tmp_path / name, Options(**options))

    return read_


def messages(items):
    return [message for item in items for message in item["content"]]


@pytest.mark.parametrize(
    "value",
    [
        [HELLO],
        {"name": "A title", "messages": [HELLO]},
        [{"id": 1, "messages": [HELLO]}],
        {"conversations": [{"messages": [HELLO]}]},
        [[HELLO]],
        [{"content": [HELLO]}],
        [{"Text": HELLO["content"], "From": "Zoë", "createdAt": 1683554160000, "mood": {"a": 1}}],
        [{"message": HELLO["content"], "author": {"name": "Zoë"}, "date": "8 May 2023", "time": "13:56"}],
        [{"timestamp": 1683554160, "message": {"role": "Zoë", "content": HELLO["content"]}}],
    ],
)
def test_the_usual_layouts_and_keys_read_alike(read, value):
    (message,) = messages(read(value))
    assert (message["name"], message["content"], message["role"]) == ("Zoë", HELLO["content"], "user")
    assert message["timestamp"].isoformat() == "2023-05-08T13:56:00+00:00"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_with_crlf_and_blank_lines_needs_no_flag(read, encoding):
    line = json.dumps(HELLO, ensure_ascii=False)
    items = read(f"{line}\r\n\r\n{line}\r\n".encode(encoding), "chat.jsonl")
    assert [message["content"] for message in messages(items)] == [HELLO["content"]] * 2


@pytest.mark.parametrize(("text", "encoding"), [("Un café à Gand", "cp1252"), ("我搬到了杭州", "gbk")])
def test_a_legacy_encoding_is_refused_until_it_is_named(read, text, encoding):
    data = f"Hi\n\n{text}".encode(encoding)
    with pytest.raises(InvalidInputError, match=f"notes.txt, line 3: .*--encoding {encoding}"):
        read(data, "notes.txt")
    assert messages(read(data, "notes.txt", encoding=encoding))[1]["content"] == text


@pytest.mark.parametrize("data", [b"%PDF-1.7\nabc", bytes(range(256)), b"SQLite format 3\0\0\0"])
def test_binary_files_are_refused(read, data):
    with pytest.raises(InvalidInputError, match="binary"):
        read(data, "notes.txt")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", '{"text": "a"}\n{"text": "b"\n{"text": "c"}'),
        ("a.jsonl", '{"text": "a"}\n{"txet": "b"}'),
        ("a.jsonl", '{"text": "a"}\n5'),
        ("a.json", '[{"text": "a"},\n{"text": "b", "importance": 7}]'),
        ("a.json", '[{"text": "a"},\n{"text": "b", "date": "03/04/2023"}]'),
    ],
)
def test_bad_input_names_file_and_line(read, name, text):
    with pytest.raises(InvalidInputError, match=f"{name}, line 2: "):
        read(text, name)


def test_a_file_is_one_conversation_unless_it_says_otherwise(read):
    def sessions(value):
        return [item["session_id"] for item in read(value)]

    assert len(set(sessions([HELLO, HELLO]))) == 1
    assert len(set(sessions([{"messages": [HELLO]}, {"messages": [HELLO]}]))) == 2
    assert sessions([{**HELLO, "session_id": 1}, {**HELLO, "session_id": "b"}]) == ["1", "b"]


def test_ids_outlast_a_conversation_put_in_front(read):
    old, new = {"messages": [HELLO]}, {"messages": [{"text": "Later"}]}
    assert messages(read([old]))[0]["id"] == messages(read([new, old]))[1]["id"]


def test_roles_are_known_under_other_keys(read):
    items = read(
        [{"from": "human", "value": "a"}, {"from": "gpt", "value": "b"}, {"from": "Ai", "value": "c"}]
    )
    assert [(x["role"], x["name"]) for x in messages(items)] == [
        ("user", None),
        ("assistant", None),
        ("user", "Ai"),
    ]


def test_a_tool_result_stays_with_its_call(read, quick):
    call = {"id": "1", "function": {"name": "weather", "arguments": "Ghent"}}
    result = {"role": "tool", "tool_call_id": "1", "content": "rain"}
    quick.retain_batch("b", read([{"role": "assistant", "content": None, "tool_calls": [call]}, result]))
    assert [x.text for x in quick.memories.list("b")] == ["I called weather(Ghent). Result: rain"]


def test_a_heading_stays_with_its_paragraph(read):
    items = read("# Trip\n\nWe went\nby train.\n\n\nIt rained.\n", "notes.md")
    assert [x["content"] for x in messages(items)] == ["# Trip\n\nWe went\nby train.", "It rained."]


def test_links_lead_to_the_same_document(read, tmp_path):
    (item,) = read([HELLO])
    (tmp_path / "soft").symlink_to(tmp_path / "chat.json")
    os.link(tmp_path / "chat.json", tmp_path / "hard")
    for name in ("soft", "hard"):
        (again,) = read_file(tmp_path / name, None, lambda: [item["document_id"]])
        assert (again["document_id"], again["content"]) == (item["document_id"], item["content"])
