"""Three server processes under mixed load, through a killed node and a crash of each engine."""

import itertools
import json
import os
import random
import subprocess
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx

from hindsight_core.testing import HashEmbedder
from tests.support.disk import tables_holding
from tests.support.processes import command
from tests.support.servers import Chroma, Postgres, run_sql

SECONDS_A_PHASE = float(os.environ.get("HINDSIGHT_TEST_PHASE_SECONDS", "2"))
BANKS = ["north", "south"]
NODE = """
    import threading
    from hindsight_core import server
    with open_quick() as memory, server.serve(memory, port=0) as running:
        print(running.url, flush=True)
        threading.Event().wait()
"""
# Every commit of a job marks its row as completed, in the same transaction as its work.
AUDIT = """
CREATE TABLE public.commits (job bigint);
CREATE FUNCTION public.note() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN INSERT INTO public.commits VALUES (NEW.pk); RETURN NEW; END';
CREATE TRIGGER note AFTER UPDATE ON jobs FOR EACH ROW WHEN (NEW.status = 'completed')
    EXECUTE FUNCTION public.note();
"""


class User:
    """Writes, recalls and erases through any node, and keeps count of what was acknowledged."""

    def __init__(self, seed, nodes):
        self.seed, self.nodes, self.chance = seed, nodes, random.Random(seed)
        self.kept, self.erased, self.refusals = {}, {}, 0

    def run(self, stopped):
        with httpx.Client(timeout=60) as self.http:
            for number in itertools.count():
                if stopped.is_set():
                    return
                self.step(f"crate{self.seed}n{number}x")

    def step(self, word):
        bank = self.chance.choice(BANKS)
        item = {"content": f"I keep my plums in {word}", "document_id": word}
        if self.call("POST", bank, "memories", {"items": [item]}):
            self.kept[word] = bank
            assert self.recalls(bank, word) in (True, None), word
        if self.kept and self.chance.random() < 0.2:
            # If the answer is lost, it may be either, and is counted as neither.
            bank = self.kept.pop(word := self.chance.choice(list(self.kept)))
            if self.call("DELETE", bank, f"documents/{word}"):
                self.erased[word] = bank
        if self.erased:
            word = self.chance.choice(list(self.erased)[-5:])
            assert not self.recalls(self.erased[word], word), word

    def recalls(self, bank, word):
        reply = self.call(
            "POST", bank, "memories/recall", {"query": word, "budget": "low", "max_tokens": 200}
        )
        return reply and word in json.dumps(reply.json()["results"])

    def call(self, verb, bank, path, body=None):
        url = f"{self.chance.choice(self.nodes)}/v1/default/banks/{bank}/{path}"
        try:
            if (reply := self.http.request(verb, url, json=body)).status_code != 503:
                return reply.raise_for_status()
        except (httpx.NetworkError, httpx.RemoteProtocolError):
            pass
        self.refusals += 1
        time.sleep(0.02)
        return None


def test_nothing_is_lost_done_twice_or_brought_back(
    needs_postgres, folder, tmp_path, open_memory, eventually
):
    with ExitStack() as stack:
        postgres, chroma = stack.enter_context(Postgres(fsync=True)), stack.enter_context(Chroma())
        urls = {"database_url": postgres.url(), "chroma_url": chroma.new_database()}
        environment = os.environ | {f"HINDSIGHT_MEMORY_{name.upper()}": url for name, url in urls.items()}
        log = stack.enter_context((tmp_path / "nodes.log").open("w"))
        nodes = []
        for _ in range(3):
            node = subprocess.Popen(
                command(NODE, folder), env=environment, stdout=subprocess.PIPE, stderr=log
            )
            nodes.append(stack.enter_context(node))
            stack.callback(node.kill)
        addresses = [node.stdout.readline().decode().strip() for node in nodes]
        run_sql(postgres.url(), AUDIT)

        users, stopped = [User(seed, addresses) for seed in range(4)], threading.Event()
        with ThreadPoolExecutor(len(users)) as pool:
            running = [pool.submit(user.run, stopped) for user in users]
            try:
                for fault in (nodes[0].kill, chroma.stop, chroma.start, postgres.stop, postgres.start):
                    time.sleep(SECONDS_A_PHASE)
                    fault()
                before = sum(len(user.kept) for user in users)
                time.sleep(SECONDS_A_PHASE)
                eventually(lambda: sum(len(user.kept) for user in users) > before + 5)
            finally:
                stopped.set()
        for each in running:
            each.result()

        memory = open_memory(embedder=HashEmbedder(), reranker=None, **urls)
        stored, passages = defaultdict(set), set()
        for bank in BANKS:
            memory.recall(bank, "plums")
            for document in memory.documents.list(bank):
                stored[bank].add(document.id)
                passages.update(document.memory_ids)
        eventually(lambda: not memory.flush(10))
        kept = {word: bank for user in users for word, bank in user.kept.items()}
        erased = [word for user in users for word in user.erased]
        commits = run_sql(postgres.url(), "SELECT count(*), count(DISTINCT job) FROM public.commits")[0]
        print(f"{len(kept)} kept, {len(erased)} erased, {commits[0]} jobs", file=sys.stderr)

        assert erased and all(user.refusals for user in users)
        assert [word for word, bank in kept.items() if word not in stored[bank]] == []
        assert tables_holding(postgres.url(), *erased) == []
        assert set().union(*chroma.contents(urls["chroma_url"]).values()) == passages
        assert commits[0] == commits[1] == run_sql(postgres.url(), "SELECT count(*) FROM jobs")[0][0]
        assert all(memory.banks.health(bank).ok for bank in BANKS)
        assert [node.poll() for node in nodes[1:]] == [None, None]
        assert "Traceback" not in (tmp_path / "nodes.log").read_text()
        memory.close()
