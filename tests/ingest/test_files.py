import json
import os
import subprocess
import sys
import unicodedata

import pytest

from hindsight_core import InvalidInputError, ingest_files

HELLO = {"speaker": "Zoë", "content": "Un café, 谢谢", "timestamp": "2023-05-08T13:56:00Z"}
ROWS = [
    ("Zoë", 'Un café; "noir", s’il te plaît', "2023-05-13"),
    ("Bo", "Two\nlines", "2023-05-08"),
]
CLEAN = 'speaker,text,date\nZoë,"Un café; ""noir"", s’il te plaît",2023-05-13\nBo,"Two\nlines",2023-05-08\n'


def brief(passages):
    return [(x.speaker, x.text, str(x.mentioned_at.date())) for x in passages]


def test_the_usual_layouts_and_keys_read_alike(read):
    for value in [
        [HELLO],
        {"name": "A title", "messages": [HELLO]},
        [{"id": 1, "messages": [HELLO]}],
        {"conversations": [{"messages": [HELLO]}]},
        [[HELLO]],
        [{"content": [HELLO]}],
        [{"Text": HELLO["content"], "From": "Zoë", "createdAt": 1683554160000, "mood": {"a": 1}}],
        [{"message": HELLO["content"], "author": {"name": "Zoë"}, "date": "8 May 2023", "time": "13:56"}],
        [{"timestamp": 1683554160, "message": {"role": "Zoë", "content": HELLO["content"]}}],
    ]:
        (passage,), problems = read("chat.json", value)
        assert (passage.speaker, passage.text, problems) == ("Zoë", HELLO["content"], []), value
        assert passage.mentioned_at.isoformat() == "2023-05-08T13:56:00+00:00"


def test_tables_as_people_save_them_read_alike(read):
    semicolons = ' Speaker ;TEXT;Date\nZoë;"Un café; ""noir"", s’il te plaît" ;13/05/2023\n'
    semicolons += ';;\nBo;"Two\nlines";08/05/2023'
    tabs = 'Date\tWho\tMessage\n5/13/23\tZoë\tUn café; "noir", s’il te plaît\n5/8/23\tBo\t"Two\nlines"\n'
    for name, content in [
        *(
            ("a.csv", CLEAN.encode(x))
            for x in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")
        ),
        ("a.csv", CLEAN.replace("\n", "\r\n")),
        ("a.csv", CLEAN.replace("\n", "\r")),
        ("a.csv", f"Notes,,\nExported today\n\n{CLEAN},,\nspeaker,text,date\n"),
        ("a.csv", f"```csv\n{unicodedata.normalize('NFD', CLEAN)}```"),
        ("a.csv", CLEAN.replace("2023-05-13", "45059").replace("2023-05-08", "45054.5")),
        ("a.csv", semicolons),
        ("a.csv", f"sep=;\n{semicolons}"),
        ("a.tsv", tabs),
        ("a.txt", tabs.encode("utf-16")),
    ]:
        passages, problems = read(name, content)
        assert (brief(passages), problems) == (ROWS, []), content


def test_a_bad_record_names_its_line_and_the_rest_is_kept(read):
    for name, text, cause in [
        ("a.jsonl", '{"text": "a"}\n{"text": "b"\n{"text": "c"}', "not valid JSON"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b\n{"text": "c"}', "not valid JSON"),
        ("a.jsonl", '{"text": "a"}\n{"txet": "b"}\n{"text": "c"}', "txet"),
        ("a.jsonl", '{"text": "a"}\n5\n{"text": "c"}', "expected an object"),
        ("a.jsonl", b'\xef\xbb\xbf{"text": "a"}\n{"text": "\xff"}\n{"text": "c"}', "encoding"),
        ("a.json", '[{"text": "a"},\n{"text": oops}, {"text": "c"}]', "not valid JSON"),
        (
            "a.json",
            '{"messages": [{"text": "a"},\n{"text": "b", "importance": 7}, {"text": "c"}]}',
            "importance",
        ),
        ("a.json", '[{"text": "a"},\n{"text": "b", "date": "03/04/2023"}, {"text": "c"}]', "--date-order"),
        ("a.csv", 'text,who\n"b,x\na,x\n"c",x', "quote"),
        ("a.csv", "text,who\nb, then,x\na,x\nc,x", "cells"),
        ("a.csv", "text,date\nb,soon\na,\nc,", "soon"),
    ]:
        passages, (problem,) = read(name, text)
        assert [x.text for x in passages] == ["a", "c"], text
        assert f"{name}, line 2: " in problem and cause in problem, text


def test_a_file_that_was_cut_short_keeps_its_beginning(read):
    for end in ("", ', {"text": "b'):
        passages, (problem,) = read("a.json", '[{"text": "a"}' + end)
        assert [x.text for x in passages] == ["a"] and "line 1" in problem


def test_dates_in_two_orders_settle_nothing(read):
    passages, (problem,) = read("a.csv", "text,date\na,03/04/2023\nb,13/04/2023\nc,04/13/2023")
    assert [x.text for x in passages] == ["b", "c"] and "--date-order" in problem


def test_unused_columns_are_named(quick, write):
    report = ingest_files(quick, "b", write("a.csv", "text,Posted on,tags\nHi,2020-01-01,x; y"))
    assert report.files[0].ignored_columns == ["Posted on"]
    assert quick.memories.list("b")[0].tags == ["x", "y"]


def test_a_file_is_one_conversation_unless_it_says_otherwise(read):
    def sessions(value):
        return [x.session_id for x in read("a.json", value)[0]]

    assert len(set(sessions([HELLO, HELLO]))) == 1
    assert len(set(sessions([{"messages": [HELLO]}, {"messages": [HELLO]}]))) == 2
    assert sessions([{**HELLO, "session_id": 1}, {**HELLO, "session_id": "b"}]) == ["1", "b"]


def test_ids_outlast_a_conversation_put_in_front_and_another_spelling_of_a_date(quick, write):
    ingest_files(quick, "b", write("a.json", [{"id": 1, "messages": [HELLO]}]))
    again = [{"messages": [{"text": "Later"}]}, {"id": 1, "messages": [{**HELLO, "timestamp": 1683554160}]}]
    assert ingest_files(quick, "b", write("a.json", again)).memories_added == 1


def test_roles_are_known_under_other_keys(read):
    passages, _ = read("a.json", [{"from": who, "value": "a"} for who in ("human", "gpt", "Ai", None)])
    assert [(x.role, x.speaker) for x in passages] == [
        ("user", "user"),
        ("assistant", "assistant"),
        ("user", "Ai"),
        ("user", None),
    ]


def test_a_tool_result_stays_with_its_call(read):
    call = {"id": "1", "function": {"name": "weather", "arguments": "Ghent"}}
    result = {"role": "tool", "tool_call_id": "1", "content": "rain"}
    passages, _ = read("a.json", [{"role": "assistant", "content": None, "tool_calls": [call]}, result])
    assert [x.text for x in passages] == ["I called weather(Ghent). Result: rain"]


def test_links_lead_to_the_same_document(quick, write, tmp_path):
    path = write("chat.json", [HELLO])
    ingest_files(quick, "b", path)
    (tmp_path / "soft").symlink_to(path)
    os.link(path, tmp_path / "hard")
    assert [ingest_files(quick, "b", tmp_path / x).memories_added for x in ("soft", "hard")] == [0, 0]


def test_a_folder_is_read_and_what_is_passed_over_is_counted(quick, write, said, tmp_path):
    for name in ("a.txt", "deep/er/b.md", ".env", ".git/c.txt", "d.py", "node_modules/e.md"):
        write(name, name)
    write("binary.txt", bytes(range(256)))
    write("package.json", {"name": "x", "version": "1"})
    write("prices.csv", "item,price\ntea,3")
    (tmp_path / "in" / "deep" / "loop").symlink_to(tmp_path / "in")
    report = ingest_files(quick, "b", tmp_path / "in")
    assert ([x.text for x in said()], report.problems) == (["a.txt", "deep/er/b.md"], [])
    assert report.skipped == {
        "hidden files and folders": 2,
        "files of other kinds": 3,
        "binary files": 1,
        "symbolic links": 1,
        "folders of packages or memories": 1,
    }
    named = [tmp_path / "in" / name for name in ("binary.txt", "package.json", "prices.csv")]
    assert len(ingest_files(quick, "b", named).problems) == 3


def test_an_interrupted_run_is_resumed(quick, write, said):
    def stop(done, total):
        raise KeyboardInterrupt

    lines = "".join(json.dumps({"text": "Yes"}) + "\n" for _ in range(70))
    for bank, path in (("x", write("a.jsonl", lines)), ("y", write("a.txt", "Yes\n\n" * 70))):
        with pytest.raises(KeyboardInterrupt):
            ingest_files(quick, bank, path, progress=stop)
        steps = []
        report = ingest_files(quick, bank, path, progress=lambda *step, steps=steps: steps.append(step))
        assert (report.memories_added, len(said(bank)), steps[-1]) == (6, 70, (path.stat().st_size,) * 2)


def test_a_bad_argument_stores_nothing(quick, write):
    path = write("a.txt", "Hello")
    for options in ({"encoding": "rot13"}, {"date_order": "x"}, {"commits": 0}, {"timestamp": "soon"}):
        with pytest.raises(InvalidInputError):
            ingest_files(quick, "b", path, **options)
    with pytest.raises(InvalidInputError, match="missing"):
        ingest_files(quick, "b", [path, path.with_name("missing")])
    assert not quick.banks.list()


def test_importing_the_package_loads_no_parser():
    check = "import sys, hindsight_core; sys.exit('hindsight_core.ingest.pipeline' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_an_exported_bank_is_not_read_as_messages(quick, write, said):
    quick.retain("a", "I live in Tartu")
    notes = write("notes.txt", "The rent is 900.")
    quick.banks.export("a", exported := notes.with_name("a.jsonl"))

    (problem,) = ingest_files(quick, "b", exported).problems
    assert "hindsight-memory import" in problem.message
    assert ingest_files(quick, "b", notes.parent).problems == []
    assert [x.text for x in said()] == ["The rent is 900."]


def test_a_record_with_no_text_is_reported_with_its_keys_as_written(read):
    _, (problem,) = read("chat.jsonl", '{"Sent_At": "2025-03-04", "msg_body": "Hello"}')
    assert "Sent_At, msg_body" in problem
