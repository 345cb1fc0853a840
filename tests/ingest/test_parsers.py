import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hindsight_core.ingest import table
from hindsight_core.ingest.decoding import BinaryError, encoding_of
from hindsight_core.ingest.json_stream import values_in
from hindsight_core.ingest.report import IngestReport, Tally
from hindsight_core.ingest.source import Source

quickly = settings(max_examples=60, derandomize=True, deadline=None, database=None)
AWKWARD = st.text('ab é谢"\\,;\t\n[]{}', max_size=12)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | AWKWARD,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(AWKWARD, inner, max_size=3),
    max_leaves=6,
)


def parse(text, size):
    problems = []
    chunks = (text[start : start + size] for start in range(0, len(text), size))
    return list(values_in(chunks, lambda line, _: problems.append(line))), problems


@quickly
@given(st.lists(JSON, max_size=4), st.sampled_from([None, 0, 2]), st.integers(1, 30))
def test_json_reads_the_same_wherever_its_chunks_end(values, indent, size):
    found, problems = parse(json.dumps(values, indent=indent), size)
    assert ([value.parsed for value in found], problems) == (values, [])


@quickly
@given(st.lists(AWKWARD, min_size=1, max_size=4), st.integers(1, 30), st.data())
def test_a_line_cut_anywhere_costs_only_itself(texts, size, data):
    lines = [json.dumps({"text": text}) for text in texts]
    bad = data.draw(st.integers(0, len(lines) - 1))
    lines[bad] = lines[bad][: data.draw(st.integers(1, len(lines[bad]) - 1))]
    found, problems = parse("\n".join(lines) + "\n", size)
    assert [(x.line, x.parsed["text"]) for x in found] == [x for x in enumerate(texts, 1) if x[0] != bad + 1]
    assert problems == [bad + 1]


@quickly
@given(AWKWARD, st.integers(1, 5))
def test_any_text_comes_to_an_end(text, size):
    parse(text, size)


@quickly
@given(st.lists(AWKWARD, max_size=4), st.sampled_from(",;\t|"), st.sampled_from(["utf-8", "utf-16"]))
def test_a_table_gives_back_what_was_written(texts, separator, encoding):
    file, report = io.StringIO(), IngestReport()
    csv.writer(file, delimiter=separator).writerows([["who", "text"], *(["Al", text] for text in texts)])
    source = Source("d", lambda: io.BytesIO(file.getvalue().encode(encoding)), encoding, Tally(report, ""))
    assert [x.message["content"] or "" for x in table.read(source)] == [text.strip() for text in texts]
    assert report.problems == []


def decoded(data, given=None):
    return data.decode(encoding_of(lambda: io.BytesIO(data), given))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Un café à Gand, c’est 3 € – très cher", "cp1252"),
        ("Größe für Zoë, Søren und José: 20 m², ¿no? AÇÃO, informações", "cp1252"),
        ("x\n" * 50_000 + "café", "cp1252"),
        ("我搬到了杭州", "gbk"),
        ("Alice,今天很忙，明天再说。", "gbk"),
        ("Mieszkam w Łodzi, będę później", "cp1250"),
        ("我上周搬到了杭州。\n一切都好。", "utf-16-be"),
        ("Я живу в Генте", "utf-16-le"),
    ],
    ids=range(8),
)
def test_a_clear_encoding_needs_no_flag(text, encoding):
    assert decoded(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Я живу в Генте", "cp1251"),
        ("Mieszkam w Łodzi, będę później", "cp1250"),
        ("Děkuji, přijdu večer", "cp1250"),
        ("Yarın İstanbul'a taşınıyorum", "cp1254"),
        ("Un café à Gand, très cher", "mac_roman"),
        ("Un café à Gand, très cher", "cp850"),
        ("東京に引っ越しました", "shift_jis"),
        ("東京に引っ越しました", "euc_jp"),
        ("我上週搬到了臺北", "big5"),
        ("서울로 이사했어요", "euc_kr"),
    ],
)
def test_the_flag_names_an_older_encoding(text, encoding):
    data = f"Hi\n\n{text}".encode(encoding)
    assert decoded(data, encoding) == f"Hi\n\n{text}"


def test_one_damaged_byte_does_not_change_the_encoding():
    assert encoding_of(lambda: io.BytesIO("Un café très cher\n".encode() * 9 + b"\xff")) == "utf-8"


def test_the_flag_leaves_utf8_alone():
    assert decoded("café".encode(), "cp1250") == "café"


@pytest.mark.parametrize(
    "data", [b"%PDF-1.7\nabc", bytes(range(256)), b"SQLite format 3\0\0\0"], ids=range(3)
)
def test_binary_files_are_refused(data):
    with pytest.raises(BinaryError):
        decoded(data)
