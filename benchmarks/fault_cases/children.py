"""What the scenarios share: forked children, and a few questions to put to a store."""

import logging
import multiprocessing
import sqlite3
import traceback
from contextlib import closing

from hindsight_core import Hindsight
from hindsight_core.testing import HashEmbedder

FORK = multiprocessing.get_context("fork")
HANG_SECONDS = 280


def open_quick(folder, **options):
    return Hindsight(folder, embedder=HashEmbedder(), reranker=None, **options)


class Child:
    def __init__(self, function, *arguments):
        self._replies, sender = FORK.Pipe(duplex=False)
        self.process = FORK.Process(target=_answer, args=(sender, function, arguments))
        self.process.start()
        sender.close()

    def result(self, patience=HANG_SECONDS):
        try:
            assert self._replies.poll(patience), "a child hangs"
            failure, value = self._replies.recv()
        finally:
            self.process.kill()
            self.process.join()
        assert not failure, failure
        return value


def _answer(sender, function, arguments):
    try:
        sender.send((None, function(*arguments)))
    except BaseException:
        sender.send((traceback.format_exc(), None))


def in_child(function, *arguments, patience=HANG_SECONDS):
    return Child(function, *arguments).result(patience)


def collect_warnings():
    messages, handler = [], logging.Handler(logging.WARNING)
    handler.emit = lambda record: messages.append(record.getMessage())
    logging.getLogger("hindsight_memory").addHandler(handler)
    return messages


def served(memory, bank, query, arm="semantic"):
    engines = memory.recall(bank, query, trace=True).trace.arms[arm].served_by
    return {engine for engine, count in engines.items() if count}


def said(memory, bank):
    return [x.text for x in memory.memories.list(bank, types=["world"])]


def sql(folder, statement):
    with closing(sqlite3.connect(folder / "ledger.sqlite3", timeout=60, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def notes(rng, count):
    words = [f"{a}{b}{c}x" for a in "bdfgklmnprst" for b in "aeiou" for c in "bdgkmnpt"]
    return [{"content": " ".join(rng.sample(words, rng.randint(5, 14)))} for _ in range(count)]
