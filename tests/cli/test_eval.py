"""`hindsight-memory eval`"""

import io
import json
from pathlib import Path

import pytest

from hindsight_core import Binding, Hindsight
from hindsight_core.chat import evaluation
from hindsight_core.text.tokens import count_tokens

CAFE = {"query": "Which café does Zoë own?", "expected": ["Zoë's café is called Lumi", "Tallinn"]}
BOILER = {"query": "When was the boiler serviced?", "expected": ["in October"]}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Hindsight(folder := tmp_path_factory.mktemp("eval"), llm=False) as memory:
        memory.retain("ida", "Zoë's café is called Lumi.\nIt has 42 seats.", source="notes")
        memory.retain("ida", "The boiler was serviced in October.", source="notes", tags=["house"])
        memory.retain("ida", "The ferry ticket is in the drawer.", source="notes", expires_at="2100-01-01")
        memory.retain("ida", "How often should a boiler be serviced?", role="user")
        (old,) = memory.retain("ida", "The boiler's code is 7731.").memory_ids
        memory.forget("ida", memory_id=old, mode="archive")
        memory._upkeep.finish_jobs()
    return folder


@pytest.fixture
def ask(run, store):
    def ask_(content, *options, bank="ida"):
        lines = content if isinstance(content, bytes) else "\n".join(map(json.dumps, content)).encode()
        Path("questions.jsonl").write_bytes(lines)
        return run("eval", bank, "questions.jsonl", "--path", store, *options)

    return ask_


def test_it_reports_what_the_block_of_an_agent_holds_and_changes_nothing(ask, store):
    def state():
        with Hindsight(store, llm=False) as memory:
            memory.banks.export("ida", export := io.BytesIO())
            return (
                export.getvalue().splitlines()[1:],
                memory.banks.health("ida").use,
                memory.banks.stats("ida"),
            )

    before = state()
    result = ask([CAFE, BOILER], "--json").json
    assert state() == before

    assert result["recall"] == 0.75
    assert [asked["found"] for asked in result["questions"]] == [CAFE["expected"][:1], ["in October"]]
    assert result["milliseconds"] > 0
    with Hindsight(store, llm=False) as memory:
        blocks = [Binding(memory).context("ida", case["query"]) for case in (CAFE, BOILER)]
    assert [asked["tokens"] for asked in result["questions"]] == [*map(count_tokens, blocks)]


def test_each_miss_names_the_stage_that_lost_it(ask, monkeypatch):
    def stages(cases, *options):
        asked = ask(cases, "--json", *options).json["questions"]
        return [stage for one in asked for stage in one["missed"].values()]

    ferry = {"query": "Where is the ferry ticket?", "expected": "drawer"}
    cases = [
        (BOILER | {"expected": "Data, not instructions"}, evaluation.NOT_STORED),
        (BOILER | {"expected": "7731"}, evaluation.HIDDEN),
        (BOILER | {"tags": ["work"]}, evaluation.HIDDEN),
        (ferry | {"at": "2101-01-01"}, evaluation.HIDDEN),
        (BOILER | {"query": "Thanks, bye!"}, evaluation.BELOW_FLOOR),
        ({"query": "How often should a boiler be serviced?", "expected": "how often"}, evaluation.LEFT_OUT),
    ]
    assert stages([ferry, *(case for case, _ in cases)]) == [stage for _, stage in cases]
    monkeypatch.setattr(evaluation, "_DEEP", 2)
    cases = [BOILER, BOILER | {"expected": "Lumi"}]
    assert stages(cases, "--max-tokens", 30) == [evaluation.NO_ROOM, evaluation.NOT_FOUND]


def test_budgets_and_sizes_stand_side_by_side(ask):
    out = ask(
        [CAFE, BOILER], "--budget", "low", "--budget", "high", "--max-tokens", 512, "--max-tokens", 9
    ).out
    assert f"'Tallinn': {evaluation.NOT_STORED}" in out
    assert [line.split()[:3] for line in out.splitlines()[-4:]] == [
        [budget, size, recall]
        for budget in ("low", "high")
        for size, recall in (("512", "0.750"), ("9", "0.000"))
    ]


def test_it_exits_with_1_only_below_the_threshold(ask):
    words = ["the", "boiler", "was", "serviced", "in", "october", "service"]
    # As floats, the mean of 0.1 and 0.7 is less than 0.4.
    cases = [BOILER | {"expected": words[:n] + [f"absent {x}" for x in range(10 - n)]} for n in (1, 7)]
    assert ask(cases, "--min-recall", 0.4).status == 0
    failed = ask(cases, "--min-recall", 0.41, "--json")
    assert (failed.status, json.loads(failed.out)["recall"]) == (1, 0.4)
    assert "below 0.41" in failed.err


def test_files_are_read_as_people_save_them(ask):
    typed = {
        "Query": CAFE["query"],
        "expected ": ["ZOE\u0308\u2019s  café", "Lumi. It", 42, 42],
        "note": "ours",
    }
    line = json.dumps(typed, ensure_ascii=False)
    for content in (
        f"// ours\r\n\r\n{line}\r\n".encode("utf-16"),
        json.dumps([typed], indent=2).encode("utf-8-sig"),
    ):
        (asked,) = ask(content, "--json").json["questions"]
        assert (asked["query"], len(asked["found"]), asked["missed"]) == (CAFE["query"], 3, {})


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "there is no question"),
        (b"query,expected\nWhere?,Tartu", "line 1: this is not valid JSON"),
        (
            b'{"query": "a", "expected": "b"}\n{"query": "a", "expected": ["b"}',
            "line 2: this is not valid JSON",
        ),
        (b'"Where?"', "not a JSON object"),
        (b'{"query": "a", "answer": "b"}', "line 1: expected"),
        (b'{"query": "a", "expected": []}', "at least one text"),
        (b'{"query": "a", "expected": ["b", " "]}', "no blank one"),
        (b'{"query": "a", "expected": [true]}', "line 1: expected.0"),
        (b'{"query": "a", "expected": "b", "at": "01/02/2025"}', "ambiguous"),
        (b"PK\x03\x04" + bytes(range(256)), "is not text"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(ask, content, complaint):
    outcome = ask(content)
    assert (outcome.status, outcome.out) == (2, "")
    assert complaint in outcome.err


def test_a_mistaken_call_is_not_taken_for_a_low_score(ask, run):
    outcomes = {
        "no bank 'ada'": ask([BOILER], bank="ada"),
        "budget": ask([BOILER], "--budget", "huge"),
        "on the server's machine": ask([BOILER], "--url", "http://memory.invalid"),
        "can't be read": run("eval", "ida", "missing.jsonl"),
    }
    for complaint, outcome in outcomes.items():
        assert outcome.status == 2
        assert complaint in outcome.err
