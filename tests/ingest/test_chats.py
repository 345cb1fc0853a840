"""The chats and transcripts that other programs save, in their usual variants."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hindsight_core import ingest_files
from hindsight_core.ingest.formats import subtitles, whatsapp
from tests.ingest.files import source_of, zipped

MARCH_13 = datetime(2025, 3, 13, 9, 30, tzinfo=UTC)
EVENING = MARCH_13.replace(hour=21)


def spoken(passages):
    return [(passage.speaker, passage.text) for passage in passages]


def telegram(*messages):
    common = {"type": "message", "date": "2025-03-13T10:30:00", "date_unixtime": "1741858200", "from": "Bea"}
    numbered = [{"id": number, **common, **message} for number, message in enumerate(messages)]
    return {"name": "Flat", "type": "private_group", "id": 71, "messages": numbered}


def test_telegram_keeps_a_styled_word_in_a_chat_or_a_whole_account(read):
    chat = telegram(
        {"type": "service", "action": "create_group", "text": ""},
        {"text": ["I am ", {"type": "bold", "text": "not"}, " allergic"]},
        {"text": "", "photo": "photos/1.jpg"},
        {"text": "I sold the boat", "forwarded_from": "Ivo"},
        {"text": "I won", "forwarded_from": None},
        {"text": "", "poll": {"question": "Which day?", "answers": [{"text": "Friday", "voters": 2}]}},
    )
    account = {"about": "", "chats": {"list": [{"id": 1, "messages": []}, chat]}}
    for name, content in (
        ("result.json", chat),
        ("result.json", account),
        ("result.json", json.dumps(chat).encode("utf-8-sig")),
        ("export.zip", zipped({"ChatExport/result.json": json.dumps(chat), "ChatExport/1.jpg": b"\0"})),
    ):
        passages, problems = read(name, content)
        assert problems == []
        assert spoken(passages) == [
            ("Bea", "I am not allergic"),
            ("Ivo", "I sold the boat"),
            ("someone else", "I won"),
            ("Bea", "Which day?\nFriday"),
        ]
        assert {(one.mentioned_at, one.session_id) for one in passages} == {(MARCH_13, "telegram:71")}


def test_telegram_names_what_it_cannot_read(read):
    passages, (problem,) = read("result.json", telegram({"text": ["I am ", {"type": "new"}]}, {"text": "Hi"}))
    assert spoken(passages) == [("Bea", "Hi")]
    assert "message 0 of telegram:71" in problem
    page = '<div class="page_wrap"><div class="history"><div class="message default">Hi</div></div></div>'
    assert "format JSON" in read("messages.html", page)[1][0]


@pytest.mark.parametrize(
    ("morning", "evening"),
    [
        ("13/03/2025, 09:30 - ", "13/03/2025, 21:30 - "),
        ("13/03/25, 09:30 - ", "13/03/25, 21:30 - "),
        ("3/13/25, 9:30\u202fAM - ", "3/13/25, 9:30\u202fPM - "),
        ("[13/03/2025, 09:30:00] ", "\u200e[13/03/2025, 21:30:00] "),
        ("[3/13/25, 9:30:00 AM] ", "[3/13/25, 9:30:00 PM] "),
        ("13.03.25, 09:30 - ", "13.03.25, 9:30 abends - "),
        ("13/3/25, 9:30 a.\xa0m. - ", "13/3/25, 9:30 p.\xa0m. - "),
        ("13/03/2025 à 09:30 - ", "13/03/2025 à 21:30 - "),
        ("[13.3.2025 klo 9.30.00] ", "[13.3.2025 klo 21.30.00] "),
        ("2025/3/13 上午9:30 - ", "2025/3/13 晚上9:30 - "),
        ("2025. 3. 13. 오전 9:30 - ", "2025. 3. 13. 오후 9:30 - "),
        ("[09:30, 13/03/2025] ", "[21:30, 13/03/2025] "),
    ],
)
def test_whatsapp_gives_speakers_and_times_in_any_locale(morning, evening, read):
    text = (
        f"{morning}Messages are encrypted.\n{morning}Bea: I moved\nto Hull: at last\n{evening}Ivo Ek: Good\n"
    )
    passages, problems = read("chat.txt", text)
    assert problems == []
    assert spoken(passages) == [("Bea", "I moved\nto Hull: at last"), ("Ivo Ek", "Good")]
    assert [passage.mentioned_at for passage in passages] == [MARCH_13, EVENING]


def test_whatsapp_leaves_out_what_the_app_wrote_and_nothing_else(read):
    kept = ["You deleted my photos", "I am \u200enot allergic", "plan.pdf (the new one)"]
    by_the_app = [
        "<Media omitted>",
        "\u200eimage omitted",
        "\u200e<attached: 1.jpg>",
        "This message was deleted",
    ]
    mixed = ["IMG-20250313-WA0001.jpg (file attached)\nOur roof", "At six \u200e<This message was edited>"]
    text = "".join(f"[13/03/2025, 09:30:00] Bea: {one}\r\n" for one in (*kept, *by_the_app, *mixed))
    passages, problems = read("WhatsApp Chat - Bea.zip", zipped({"_chat.txt": text, "1.jpg": b"\0"}))
    assert problems == []
    assert [one.text for one in passages] == [
        *(one.replace("\u200e", "") for one in kept),
        "Our roof",
        "At six",
    ]


def test_whatsapp_guesses_no_date(read):
    unclear = "03/04/25, 09:30 - Bea: I moved\n"
    passages, (problem,) = read("chat.txt", unclear)
    assert not passages
    assert "line 1" in problem
    assert "--date-order" in problem
    assert read("chat.txt", unclear, date_order="mdy")[0][0].mentioned_at.month == 3
    assert read("chat.txt", unclear + "13/04/25, 09:30 - Bea: Again\n")[0][0].mentioned_at.month == 4
    year_first = "25/03/13, 09:30 - Bea: I moved\n25/03/14, 09:30 - Bea: Again\n"
    assert "--date-order" in read("chat.txt", year_first)[1][0]
    assert read("chat.txt", year_first, date_order="ymd")[0][0].mentioned_at == MARCH_13
    assert "can't be read as a time" in read("chat.txt", "13/03/2025, 9:30 ÖS - Bea: I moved\n")[1][0]


WORDS = st.from_regex(r"[A-Za-zäé好][a-zé好,.!?' ]{0,30}[a-z.]", fullmatch=True).filter(
    lambda text: text != "null"
)
TALK = st.lists(st.tuples(st.sampled_from(["Bea Lind", "Ivo Ek"]), WORDS), min_size=1, max_size=6)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(TALK)
def test_no_word_of_a_chat_or_a_transcript_is_lost_or_given_to_another(talk):
    chat = "".join(f"13/03/2025, 09:30 - {who}: {text}\n" for who, text in talk)
    assert [(one.message["name"], one.message["content"]) for one in whatsapp.read(source_of(chat))] == talk
    talk = [(who, f"{text} {number}") for number, (who, text) in enumerate(talk)]
    cues = "".join(f"1\n00:00:01,000 --> 00:00:02,000\n{who}: {text}\n\n" for who, text in talk)
    found = [(one.message["name"], one.message["content"]) for one in subtitles.read(source_of(cues))]
    words = [[(who, word) for who, text in said for word in text.split()] for said in (found, talk)]
    assert words[0] == words[1]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "zoom.vtt",
            "WEBVTT\n\n1\n{0}\nBea Lind: {a}\n\n2\n{0}\nBea Lind (she/her): {b}\n\n3\n{0}\nIvo Ek: {c}\n",
        ),
        (
            "teams.vtt",
            "\ufeffWEBVTT\r\n\r\nNOTE by a program\r\n\r\n7f-1\r\n{0} align:start\r\n"
            "<v Bea Lind>{a}\r\n{b}</v>\r\n\r\n{0}\r\n<v.loud Ivo Ek><i>{c}</i></v>",
        ),
        ("film.srt", "1\n{1}\n[Bea Lind]: {a}\n\n2\n{1}\n{{\\an8}}{b}\n\n3\n{1}\n- Ivo Ek: {c}\n"),
        ("tight.txt", "1\n{1}\nBea\xa0Lind:\xa0{a}\n2\n{1}\n{b}\n3\n{1}\nIvo Ek: {c}\n"),
    ],
)
def test_a_transcript_gives_speakers_and_no_cue_times(name, text, read):
    lines = {"a": "I own the rollout.", "b": "Remember: it is Friday.", "c": "If 2 < 3 and 4 > 3."}
    passages, problems = read(
        name, text.format("00:01.000 --> 00:04.000", "00:00:01,000 --> 00:00:04,000", **lines)
    )
    assert problems == []
    assert spoken(passages) == [("Bea Lind", "{a} {b}".format(**lines)), ("Ivo Ek", lines["c"])]


def test_rolling_captions_are_said_once_and_a_broken_cue_is_reported(read):
    first, second, times = (
        "we sow the beans in late spring",
        "and pick them in July",
        "00:01.000 --> 00:04.000",
    )
    passages, (problem,) = read(
        "a.vtt", f"WEBVTT\n\n{times}\n{first}\n\n{times}\n{first}\n{second}\n\n00:05 Lost\n"
    )
    assert [passage.text for passage in passages] == [f"{first} {second}"]
    assert "line 10" in problem


DAY = [
    {"type": "message", "subtype": "channel_join", "user": "U2", "text": "joined", "ts": "1741858100.0"},
    {"type": "message", "user": "U1", "text": "<@U2> R&amp;D is in <#C1|ops>", "ts": "1741858200.000000"},
    {
        "type": "message",
        "bot_id": "B",
        "username": "Ci",
        "attachments": [{"text": "Failed"}],
        "ts": "1741858300",
    },
]
USERS = [{"id": "U1", "name": "bea", "profile": {"real_name": "Bea Lind"}}, {"id": "U2", "name": "ivo"}]


@pytest.mark.parametrize("users", ["users.json", "org_users.json"])
def test_slack_gives_names_from_a_folder_an_archive_or_one_day(users, quick, write, said):
    files = {users: USERS, "channels.json": [{"id": "C1", "name": "ops"}], "ops/2025-03-13.json": DAY}
    *_, day = (write(f"slack/{name}", content) for name, content in files.items())
    archive = write("slack.zip", zipped({name: json.dumps(content) for name, content in files.items()}))
    for bank, path in enumerate([day.parent.parent, archive, day]):
        assert ingest_files(quick, str(bank), path).problems == []
        assert spoken(said(str(bank))) == [("Bea Lind", "@ivo R&D is in #ops"), ("Ci", "Failed")]
        assert (said(str(bank))[0].mentioned_at, said(str(bank))[0].session_id) == (MARCH_13, "slack:ops")


def test_slack_reports_missing_names_and_a_kind_that_it_does_not_know(read):
    new = {"type": "message", "subtype": "whisper", "text": "Psst", "ts": "1741858400"}
    passages, problems = read("ops/2025-03-13.json", [*DAY, new])
    assert len(passages) == 2
    assert ["users.json" in problems[0], "'whisper'" in problems[1]] == [True, True]


def test_sharegpt_tools_are_not_a_persons_words(read):
    call = json.dumps({"name": "weather", "arguments": {"city": "Hull"}})
    turns = [("human", "Is it wet?"), ("function_call", call), ("observation", "I am rain"), ("gpt", "Yes.")]
    chat = {"conversations": [{"from": who, "value": text} for who, text in turns], "tools": "[]"}
    for name, content in (("a.json", [chat]), ("a.jsonl", json.dumps(chat))):
        passages, problems = read(name, content)
        assert problems == []
        assert [one.text for one in passages if one.trust == "user"] == ["Is it wet?"]
        (used,) = (one for one in passages if "I am rain" in one.text)
        assert (used.trust, "weather(" in used.text, "Hull" in used.text) == ("tool", True, True)


def test_only_what_the_user_typed_in_claude_code_is_theirs(read):
    def line(role, content, **others):
        common = {
            "parentUuid": None,
            "sessionId": "s1",
            "uuid": str(content),
            "timestamp": MARCH_13.isoformat(),
        }
        return {"type": role, "message": {"role": role, "content": content}, **common, **others}

    # The key lies across the place where a long result might be cut.
    key = (
        "x " * 960 + "-----BEGIN PRIVATE KEY-----\n" + "MIIEvQIBADANBgkq\n" * 20 + "-----END PRIVATE KEY-----"
    )
    lines = [
        {"type": "summary", "summary": "Mending a build", "leafUuid": "u"},
        {"type": "file-history-snapshot", "messageId": "m", "snapshot": {}, "isSnapshotUpdate": False},
        {"type": "last-prompt", "lastPrompt": "Mend the build", "sessionId": "s1"},
        line("user", "Caveat: made by local commands", isMeta=True),
        line("user", "<command-name>/clear</command-name>"),
        line("user", "<system-reminder>Be brief.</system-reminder>\nMend the build"),
        line("assistant", [{"type": "thinking", "thinking": "Hm"}]),
        line("assistant", [{"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "make"}}]),
        line("user", [{"type": "tool_result", "tool_use_id": "t", "content": key}]),
        line("attachment", None, attachment={"type": "queued_command", "prompt": "And use tabs"}),
        line("user", "Search the tests", isSidechain=True),
        line("user", "<task-notification>Done</task-notification>"),
        line("user", [{"type": "text", "text": "[Request interrupted by user]"}]),
        line("assistant", [{"type": "text", "text": "Mended."}]),
    ]
    passages, problems = read("s1.jsonl", "\n".join(map(json.dumps, lines)))
    assert problems == []
    assert [one.text for one in passages if one.trust == "user"] == ["Mend the build", "And use tabs"]
    everything = " ".join(one.text for one in passages)
    assert [word in everything for word in ("make", "Mended.", "Hm", "MIIE")] == [True, True, False, False]


def test_an_export_in_parts_or_within_another_archive_is_read_whole(read):
    def part(text):
        message = {"author": {"role": "user"}, "content": {"parts": [text]}, "create_time": 1741858200}
        return json.dumps([{"id": text, "title": None, "mapping": {"a": {"message": message}}}])

    parts = {"conversations-000.json": part("One"), "conversations-001.json": part("Two")}
    export = zipped({**parts, "chat.html": "<p>One</p>", "user.json": '{"text": "x"}'})
    for content in (export, zipped({"Activity/Conversations-0001.zip": export})):
        passages, problems = read("export.zip", content)
        assert ([passage.text for passage in passages], problems) == (["One", "Two"], [])


def test_user_speaker_makes_the_profile_theirs(memory, write):
    lines = ["Bea: I'm allergic to peanuts.", "Ivo: I'm a vegetarian.", "Ivo: I live in Ghent."]
    ingest_files(memory, "b", write("chat.txt", "".join(f"13/03/2025, 09:30 - {line}\n" for line in lines)))
    assert "hindsight_profile" not in memory.context("b", "Explain quicksort")
    memory.banks.update("b", user_speaker="Bea")
    block = memory.context("b", "Explain quicksort")
    assert [word in block for word in ("hindsight_profile", "peanuts", "vegetarian")] == [True, True, False]
