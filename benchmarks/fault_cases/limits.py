"""Input at and past the limits, with the address space capped (RLIMIT_AS, as by `ulimit -v`)."""

import random
import resource
import time

from benchmarks.fault_cases.children import collect_warnings, in_child, open_quick, served
from hindsight_core import Hindsight, InvalidInputError

_NOUNS = "ferry garden report kettle bridge letter market engine window harbour ticket orchard".split()  # noqa: SIM905
_ENGLISH = (
    "The {} near the {} was repaired after {} days.",
    "Ana told Bob about the {} and the {}, number {}, last week.",
    "Nobody knew why the {} had left the {} with {} crates.",
)
_CHINESE = ("王明昨天在{}看到了{}，一共{}个。", "{}旁边的{}已经修了{}天。")
_PLACES = ("北京", "花园", "市场", "码头", "学校", "大桥")


def _sentences(forms, nouns, size):
    rng = random.Random(6)
    parts = (rng.choice(forms).format(*rng.sample(nouns, 2), rng.randrange(999)) for _ in range(size // 30))
    return " ".join(parts).encode()[:size].decode(errors="ignore")


DOCUMENTS = {
    "prose": lambda size: _sentences(_ENGLISH, _NOUNS, size),
    "one-claim": lambda size: "I like tea. " * (size // 12),
    "one-word": lambda size: "a" * size,
    "chinese": lambda size: _sentences(_CHINESE, _PLACES, size),
}


def _messages(count):
    lines = _sentences(_ENGLISH, _NOUNS, count * 80).split(". ")[:count]
    return [{"role": "user", "content": f"{line}. I own box {n}."} for n, line in enumerate(lines)]


def _cap(megabytes):
    resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))


def scaling(kind):
    def measure(folder, size):
        _cap(2048)
        collect_warnings()
        content = DOCUMENTS.get(kind, _messages)(size)
        with open_quick(folder) as memory:
            memory.retain("warm", "Ana likes tea")
            memory.recall("warm", "tea")
            memory.flush()
            started, cpu = time.monotonic(), time.process_time()
            memory.retain("b", content)
            assert not memory.flush()
            memory.recall("b", "Does Ana like the tea in the garden?")
            assert memory.banks.stats("b").failed_operations == 0
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
            return round(time.monotonic() - started, 2), round(time.process_time() - cpu, 2), peak

    def scenario(folder, size):
        small, large = (in_child(measure, folder / str(x), x, patience=1800) for x in (size, 10 * size))
        wall, cpu, peak = zip(small, large, strict=True)
        return {"seconds": wall, "cpu_seconds": cpu, "cpu_ratio": round(cpu[1] / cpu[0], 1), "peak_mb": peak}

    return scenario


def refusals(folder, megabytes):
    _cap(megabytes)
    deep = {}
    for _ in range(100_000):
        deep = {"a": deep}
    cases = [
        {"content": "a" * (10 * 2**20 + 1)},
        {"content": "a" * 100_000_000},
        {"content": "茶" * 4_000_000},
        {"content": [{"role": "user", "content": "a" * 1000}] * 11_000},
        {"metadata": {"a": "a" * 65_536}},
        {"metadata": {"a": [0] * 5_000_000}},
        {"metadata": deep},
        {"tags": [str(n) for n in range(257)]},
        {"tags": ["a"] * 5_000_000},
        *({name: "a" * 513} for name in ("bank_id", "document_id", "session_id", "agent_id")),
    ]
    times = []
    with open_quick(folder) as memory:
        for case in cases:
            started = time.monotonic()
            try:
                memory.retain(**{"bank_id": "b", "content": "Plums"} | case)
            except InvalidInputError as error:
                assert "limit" in str(error)
                times.append(time.monotonic() - started)
        assert (len(times), memory.banks.list()) == (len(cases), [])
    return {"cases": len(cases), "slowest_s": round(max(times), 3)}


def capped_start(folder, megabytes):
    """With the default models, and more banks than the engines have room for."""
    _cap(megabytes)
    warnings, engines = collect_warnings(), []
    with Hindsight(folder) as memory:
        for bank in "abcde":
            memory.retain(bank, "Ana lives in Ghent with Bob")
            assert memory.recall(bank, "Where is Ana?")
            memory.flush()
            engines.append([x for arm in ("semantic", "graph") for x in served(memory, bank, "Ana", arm)])
    return {"engines": engines, "warnings": len(warnings)}
