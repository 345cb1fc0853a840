"""What the server adds to a recall, and whether it bears many clients at once.

python benchmarks/serving.py [--seconds 60] [--clients 32] [--memories 2000]

The server runs in a process of its own, with the default models. The exit status is 1 if a request
fails, or if the median recall over HTTP takes more than 1.5 times the one in process.
"""

import argparse
import http.client
import json
import multiprocessing
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from multiprocessing.connection import Connection
from urllib.parse import urlsplit

from hindsight_core import Hindsight
from hindsight_core.server import serve

MOST_RATIO = 1.5
KEY = "benchmark"
PEOPLE = ["Ida", "Bo", "Mirela", "Tomas", "Yusuf", "Lena", "Oskar", "Priya"]
DEEDS = ["repaired", "bought", "painted", "lost", "borrowed", "sold", "found", "photographed"]
THINGS = ["a clock", "the bicycle", "a violin", "the kayak", "a telescope", "the tent", "a lamp"]
PLACES = ["Ghent", "Tartu", "Porto", "Lund", "Graz", "Turin", "Cork", "Brno"]


def statement(chance: random.Random) -> str:
    person, deed, thing, place = map(chance.choice, (PEOPLE, DEEDS, THINGS, PLACES))
    return f"{person} {deed} {thing} in {place}, and it took {chance.randrange(2, 500)} minutes."


def question(chance: random.Random) -> str:
    person, thing, place = map(chance.choice, (PEOPLE, THINGS, PLACES))
    # The number keeps each question new to any cache.
    return f"What did {person} do with {thing} in {place} on trip {chance.randrange(10**6)}?"


def host(pipe: Connection, size: int) -> None:
    """The server's process. It also times recalls of its own, so that both ways meet the same warm store."""
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as folder, Hindsight(folder, llm=False) as memory:
        memory.retain_batch("bank", [{"content": statement(chance)} for _ in range(size)])
        memory.flush()
        memory.recall("bank", question(chance))
        with serve(memory, api_key=KEY) as server:
            pipe.send(server.url)
            while arguments := pipe.recv():
                start = time.perf_counter()
                memory.recall("bank", **arguments)
                pipe.send(time.perf_counter() - start)


def connect(url: str) -> closing[http.client.HTTPConnection]:
    return closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=120))


def post(connection: http.client.HTTPConnection, path: str, body: object) -> float:
    """Seconds until the reply is parsed."""
    start = time.perf_counter()
    headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
    connection.request("POST", f"/v1/default/banks/bank/{path}", json.dumps(body).encode(), headers)
    reply = connection.getresponse()
    json.loads(reply.read())
    if reply.status != 200:
        raise http.client.HTTPException(f"status {reply.status}")
    return time.perf_counter() - start


def compare(url: str, pipe: Connection, budget: str, seconds: float) -> float:
    """The two ways take turns, so that a busy machine slows both alike."""
    chance, near, far = random.Random(budget), [], []
    with connect(url) as connection:
        post(connection, "memories/recall", {"query": question(chance), "budget": budget})
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            pipe.send({"query": question(chance), "budget": budget})
            near.append(pipe.recv())
            far.append(post(connection, "memories/recall", {"query": question(chance), "budget": budget}))
    direct, served = statistics.median(near), statistics.median(far)
    print(
        f"budget {budget}: median of {len(near)} recalls {direct * 1000:.1f} ms in process, "
        f"{served * 1000:.1f} ms over HTTP, {served / direct:.2f} times"
    )
    return served / direct


def visit(url: str, number: int, end: float) -> tuple[list[float], Counter[str]]:
    """One client, with no pause and no retry: of ten calls, eight recall, one retains and one reflects."""
    chance, times, errors = random.Random(number), [], Counter[str]()
    with connect(url) as connection:
        while time.monotonic() < end:
            (path,) = chance.choices(["memories/recall", "memories", "reflect"], [8, 1, 1])
            retains = path == "memories"
            body = {"items": [{"content": statement(chance)}]} if retains else {"query": question(chance)}
            try:
                times.append(post(connection, path, body))
            except (OSError, ValueError, http.client.HTTPException) as error:
                errors[f"{path}: {error!r}"] += 1
                connection.close()
    return times, errors


def load(url: str, clients: int, seconds: float) -> int:
    start = time.monotonic()
    with ThreadPoolExecutor(clients) as pool:
        visits = list(pool.map(lambda number: visit(url, number, start + seconds), range(clients)))
    times = sorted(took for its_times, _ in visits for took in its_times) or [float("nan")]
    errors = sum((its_errors for _, its_errors in visits), Counter[str]())
    print(
        f"{clients} clients: {len(times)} requests, {len(times) / (time.monotonic() - start):.1f} a second, "
        f"median {statistics.median(times) * 1000:.0f} ms, "
        f"p95 {times[len(times) * 95 // 100] * 1000:.0f} ms, {errors.total()} errors",
        *(f"\n  {count} of {error}" for error, count in errors.items()),
    )
    return errors.total()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--memories", type=int, default=2000)
    arguments = parser.parse_args()
    context = multiprocessing.get_context("spawn")
    pipe, theirs = context.Pipe()
    process = context.Process(target=host, args=(theirs, arguments.memories), daemon=True)
    process.start()
    theirs.close()
    url = pipe.recv()
    ratios = [compare(url, pipe, budget, arguments.seconds / 4) for budget in ("low", "mid")]
    errors = load(url, arguments.clients, arguments.seconds)
    pipe.send(None)
    process.join()
    return int(errors > 0 or max(ratios) > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
