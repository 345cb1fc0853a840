"""What `connect` adds to a turn, what its process weighs, and whether writes outlive a server's crash.

python benchmarks/remote.py [--turns 300] [--memories 2000] [--clients 64] [--seconds 300]

The server is `hindsight-memory serve` with the default models. A turn is `Binding.context` and then
`Binding.remember`, and the two ways take turns on copies of one store. Halfway through the load the server is
killed and started again. The exit status is 1 if the median remote turn takes over 1.2 times the one in
process, if the client's process reaches 100 MB, or if an acknowledged write is lost or any is doubled.
"""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from serving import question, statement

from hindsight_core import Binding, Hindsight, HindsightError, connect

MOST_RATIO, MOST_MEGABYTES = 1.2, 100
KEY = "benchmark"
WARM_UP = 10
MARK = re.compile(r"ticket (\d+x\d+[qa])")
# In a process that imports nothing else. Linux's own count, as getrusage's is inherited from the parent.
LONE_CLIENT = """
import pathlib, re, resource, sys
from hindsight_core import Binding, connect
with connect(sys.argv[1], api_key=sys.argv[2]) as client:
    binding = Binding(client, on_error="raise")
    for number in range(50):
        binding.context("lone", f"Where is kayak {number}?", session_id="s")
        binding.remember("lone", [{"role": "user", "content": f"Where is kayak {number}?"}], session_id="s")
if sys.platform == "linux":
    print(int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]) * 1024)
else:
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


class Server:
    def __init__(self, folder: Path) -> None:
        self._folder, self.url = folder, "http://127.0.0.1:0"
        self.start()

    def start(self) -> None:
        place = ["--path", str(self._folder), "--port", self.url.rpartition(":")[2]]
        ours = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("HINDSIGHT_MEMORY_") or name.endswith("_CACHE")
        }
        self._process = subprocess.Popen(
            [sys.executable, "-m", "hindsight_core.cli", "serve", "--json", *place],
            env=ours | {"HINDSIGHT_MEMORY_API_KEY": KEY},
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self._process.stdout is not None
        printed = ""
        for line in self._process.stdout:
            printed += line
            if line.rstrip().endswith("}"):
                break
        self.url = json.loads(printed)["url"]

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()


def turn(binding: Binding, bank_id: str, asked: str, answer: str) -> float:
    start = time.perf_counter()
    binding.context(bank_id, asked, session_id="s")
    said = [{"role": "user", "content": asked}, {"role": "assistant", "content": answer}]
    binding.remember(bank_id, said, session_id="s")
    return time.perf_counter() - start


def compare(local: Hindsight, remote: Hindsight, turns: int) -> float:
    """The ratio of the medians. Background work is finished between turns, as it is while a model answers."""
    chance = random.Random(1)
    taken: dict[Hindsight, list[float]] = {local: [], remote: []}
    for _ in range(WARM_UP + turns):
        asked, answer = question(chance), statement(chance)
        for client in chance.sample([local, remote], 2):
            taken[client].append(turn(Binding(client, on_error="raise"), "bank", asked, answer))
            client.flush()
    near, far = (statistics.median(times[WARM_UP:]) for times in taken.values())
    print(f"median turn: {near * 1000:.1f} ms in process, {far * 1000:.1f} ms remote, {far / near:.2f} times")
    return far / near


def weigh(url: str) -> float:
    megabytes = int(subprocess.check_output([sys.executable, "-c", LONE_CLIENT, url, KEY])) / 1e6
    print(f"the client's process: {megabytes:.0f} MB resident at most")
    return megabytes


def write_until(url: str, who: int, end: float) -> tuple[list[str], int]:
    """The marks of the writes that were acknowledged, and how many calls failed."""
    chance, bank_id, acknowledged, failed = random.Random(who), f"load-{who % 8}", [], 0
    with connect(url, api_key=KEY) as client:
        binding, number = Binding(client, on_error="raise"), 0
        while time.monotonic() < end:
            number += 1
            marks = [f"{who}x{number}{side}" for side in "qa"]
            asked, answer = (f"On ticket {mark} {statement(chance)}" for mark in marks)
            try:
                if number % 3 == 0:
                    client.retain_batch(
                        bank_id,
                        [
                            {"content": asked},
                            {"content": answer, "document_id": f"log-{who}", "update_mode": "append"},
                        ],
                    )
                else:
                    turn(binding, bank_id, asked, answer)
                acknowledged += marks
            except HindsightError:
                failed += 1
                time.sleep(0.2)
    return acknowledged, failed


def load(server: Server, clients: int, seconds: float) -> bool:
    end = time.monotonic() + seconds
    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(write_until, server.url, who, end) for who in range(clients)]
        time.sleep(seconds / 2)
        server.close()
        killed = time.monotonic()
        server.start()
        away = time.monotonic() - killed
        results = [one.result() for one in running]
    with connect(server.url, api_key=KEY) as client:
        banks = [bank.id for bank in client.banks.list() if bank.id.startswith("load-")]
        stored = Counter(
            mark
            for bank in banks
            for document in client.documents.list(bank)
            for mark in MARK.findall(document.text)
        )
    acknowledged = [mark for marks, _ in results for mark in marks]
    lost, doubled = sum(mark not in stored for mark in acknowledged), sum(n > 1 for n in stored.values())
    print(
        f"{clients} clients for {seconds:.0f} s, with the server away for {away:.1f} s: "
        f"{len(acknowledged):,} messages acknowledged, {lost} lost, {doubled} doubled; "
        f"{sum(failed for _, failed in results):,} calls failed and said so"
    )
    return bool(acknowledged) and not lost and not doubled


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"turns": 300, "memories": 2000, "clients": 64, "seconds": 300}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given, chance = parser.parse_args(), random.Random(0)
    with (
        tempfile.TemporaryDirectory() as folder,
        Hindsight(Path(folder, "near"), llm=False, database_url=False) as local,
    ):
        local.retain_batch("bank", [{"content": statement(chance)} for _ in range(given.memories)])
        local.flush()
        local.banks.backup(Path(folder, "far"))
        with closing(Server(Path(folder, "far"))) as server:
            with connect(server.url, api_key=KEY, timeout=120) as remote:
                ratio = compare(local, remote, given.turns)
            megabytes = weigh(server.url)
            is_sound = load(server, given.clients, given.seconds)
    return 0 if ratio <= MOST_RATIO and megabytes < MOST_MEGABYTES and is_sound else 1


if __name__ == "__main__":
    sys.exit(main())
