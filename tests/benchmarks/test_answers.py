"""The answer runner, on invented files in the two layouts, through the real litellm."""

import json
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from tests.support.llm_server import LLMServer, Reply

Run = Callable[..., int]
Output = pytest.CaptureFixture[str]
RIGHT, WRONG = {"correct": True}, {"correct": False}


@pytest.fixture
def run(script: Callable[[str], ModuleType], tmp_path: Path) -> Run:
    def run_(server: LLMServer, data: Path, *more: str, model: str = "openai/scripted") -> int:
        options = json.dumps({"api_base": server.url, "api_key": "test-key"})
        line = ["locomo" if data.is_dir() else "longmemeval", str(data), "--log", str(tmp_path / "log.jsonl")]
        for role in ("reader", "judge"):
            line += [f"--{role}", model, f"--{role}-options", options]
        return script("answers").main([*line, "--embedder", "hash", "--budget", "low", *more])

    return run_


@pytest.fixture
def locomo(tmp_path: Path) -> Path:
    folder = tmp_path / "locomo"
    folder.mkdir()
    qa = [
        {
            "question": "What is Odile's ferret called?",
            "answer": "REF-A",
            "evidence": ["D1:1"],
            "category": 4,
        },
        {"question": "When did Odile get a ferret?", "answer": 2021, "evidence": [], "category": 2},
        {"question": "What is Bram's ferret called?", "evidence": ["D1:1"], "category": 5},
    ]
    for name in ("44", "47", "48", "49", "50"):
        data = {
            "session_1_date_time": "9:05 am on 2 March, 2021",
            "session_1": [{"speaker": "Odile", "dia_id": "D1:1", "text": "I got a ferret called Quince."}],
            "qa": qa if name == "44" else [],
        }
        (folder / f"{name}.json").write_text(json.dumps(data))
    return folder


@pytest.fixture
def longmemeval(tmp_path: Path) -> Path:
    def instance(name: str, kind: str, said: str) -> dict[str, Any]:
        return {
            "question_id": name,
            "question_type": kind,
            "question": "Which kayak suits me?",
            "answer": 3,
            "question_date": "2023/06/01 (Thu) 10:00",
            "haystack_session_ids": ["answer_1", "filler"],
            "haystack_dates": ["2023/05/20 (Sat) 02:21", "2023/04/01 (Sat) 08:00"],
            "haystack_sessions": [
                [{"role": "user", "content": said, "has_answer": True}, {"role": "assistant", "content": ""}],
                [],
            ],
            "answer_session_ids": ["answer_1"],
        }

    file = tmp_path / "longmemeval.json"
    instances = [
        instance("a", "single-session-preference", "My kayak must be foldable."),
        instance("b_abs", "multi-session", "I never saw a kayak in Tromso."),
    ]
    file.write_text(json.dumps(instances))
    return file


def sent(server: LLMServer) -> list[str]:
    return [json.dumps(request["messages"]) for request in server.requests]


def test_it_reports_accuracy_tokens_and_cost(run: Run, locomo: Path, capsys: Output) -> None:
    with LLMServer("Quince", RIGHT, "1999", WRONG) as server:
        assert run(server, locomo, model="openai/gpt-4o") == 0
    printed = capsys.readouterr().out
    for row in ("| all | 2 | 50.0 |", "| single-hop | 1 | 100.0 |", "| reader | 200 | 40 | 0.0009 |"):
        assert row in printed


def test_only_the_judge_sees_the_reference(run: Run, locomo: Path) -> None:
    with LLMServer("A name", RIGHT) as server:
        run(server, locomo)
    reading, judging = sent(server)[:2]
    assert "Quince" in reading and "REF-A" not in reading
    assert "REF-A" in judging and "A name" in judging


def test_a_rerun_pays_for_nothing_twice(run: Run, locomo: Path, tmp_path: Path) -> None:
    with LLMServer("Quince", RIGHT, "2021", Reply(status=500)) as server:
        assert run(server, locomo) == 1
    with (tmp_path / "log.jsonl").open("a") as log:
        log.write('{"id": "44-1", "corr')
    with LLMServer(RIGHT) as server:
        assert run(server, locomo) == run(server, locomo) == 0
    assert len(server.requests) == 1


def test_a_reply_with_no_verdict_is_not_counted(run: Run, locomo: Path, capsys: Output) -> None:
    with LLMServer("Quince", RIGHT, "2021", "Hard to say.") as server:
        assert run(server, locomo) == 1
    printed = capsys.readouterr().out
    assert "| all | 1 | 100.0 |" in printed and "1 of 2 questions have no verdict" in printed


def test_a_larger_sample_goes_on_from_a_smaller(run: Run, locomo: Path) -> None:
    with LLMServer(RIGHT) as server:
        assert run(server, locomo, "--sample", "1") == run(server, locomo, "--sample", "9") == 0
    assert len(server.requests) == 4


def test_a_log_of_other_settings_is_left_alone(run: Run, locomo: Path, tmp_path: Path) -> None:
    with LLMServer(RIGHT) as server:
        run(server, locomo)
        before = (tmp_path / "log.jsonl").read_bytes()
        assert run(server, locomo, "--context-tokens", "99") == 2
    assert (tmp_path / "log.jsonl").read_bytes() == before


def test_longmemeval_keeps_histories_apart_and_grades_by_kind(run: Run, longmemeval: Path) -> None:
    with LLMServer(RIGHT) as server:
        assert run(server, longmemeval) == 0
    first, preference, second, abstention = sent(server)
    assert "foldable" in first and "01 June 2023" in first and "answer_1" not in first
    assert "Tromso" in second and "foldable" not in second
    assert "would want" in preference and "can't be answered" in abstention


def test_a_file_of_another_layout_is_refused(run: Run, locomo: Path) -> None:
    with LLMServer() as server:
        assert run(server, locomo / "44.json") == 2
    assert server.requests == []
