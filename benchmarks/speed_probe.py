"""One measurement for speed.py, printed as JSON. It runs on any release, and imports nothing else of ours.

python benchmarks/speed_probe.py MEASURE STORE INPUT.json
"""

import json
import os
import sys
import time
from pathlib import Path
from statistics import median

QUESTION = "What did they do last weekend?"


def milliseconds(call, questions):
    """The median CPU time, of all threads."""
    taken = []
    for question in questions:
        started = time.process_time()
        call(question)
        taken.append(1000 * (time.process_time() - started))
    return median(taken)


def peak_megabytes():
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def ingest(store, given):
    """The CPU time of all threads, once the models and Chroma are loaded."""
    from hindsight_core import Hindsight

    with Hindsight(store) as memory:
        memory.retain("warm-up", "I moved to Ghent last week", role="user")
        memory.flush()
        started = time.process_time()
        memory.retain_batch("b", given)
        memory.flush()
        return {"s": time.process_time() - started}


def first_embedding(store, given):
    from hindsight_core.providers.local import LocalEmbedder

    LocalEmbedder().embed_query(QUESTION)
    return {"s": time.thread_time()}


def first_recall(store, given):
    """The main thread's CPU time since the process began."""
    from hindsight_core import Hindsight

    with Hindsight(store) as memory:
        assert memory.recall("b", QUESTION, limit=10)
        return {"s": time.thread_time()}


def warm(store, given):
    """`given` are the questions."""
    from hindsight_core import Binding, Hindsight

    with Hindsight(store) as memory:
        binding = Binding(memory, on_error="raise")
        memory.recall("b", QUESTION)
        memory.flush()
        binding.context("b", QUESTION)
        arms = memory.recall("b", QUESTION, trace=True).trace.arms
        assert arms["semantic"].served_by["chroma"] and not arms["graph"].served_by["scan"]
        return {
            "low": milliseconds(lambda text: memory.recall("b", text, limit=10, budget="low"), given),
            "default": milliseconds(lambda text: memory.recall("b", text), given),
            "context": milliseconds(lambda text: binding.context("b", text), given),
            "MB": peak_megabytes(),
        }


def beside_chroma(store, given):
    """Recall at `low`, and a bare Chroma query with its embedding, by turns. All threads count."""
    import chromadb

    from hindsight_core import Hindsight
    from hindsight_core.providers.local import LocalEmbedder

    embedder = LocalEmbedder()
    client = chromadb.EphemeralClient(chromadb.Settings(anonymized_telemetry=False))
    collection = client.create_collection("bare", embedding_function=None)
    with Hindsight(store) as memory:
        with memory._ingest.read("b") as reader:
            texts = {entry.id: entry.text for entry in reader.everything(form="passage")}
            vectors = reader.vectors(texts)
        collection.add(list(texts), [vectors[key] for key in texts], documents=list(texts.values()))
        memory.recall("b", QUESTION, budget="low")
        memory.flush()
        calls = {
            "low": lambda text: memory.recall("b", text, limit=10, budget="low"),
            "bare": lambda text: collection.query(embedder.embed_query(text)[None], n_results=10),
        }
        taken = {name: [] for name in calls}
        for question in given:
            for name, call in calls.items():
                started = time.process_time()
                call(question)
                taken[name].append(1000 * (time.process_time() - started))
        return {name: median(times) for name, times in taken.items()}


if __name__ == "__main__":
    # On one core the models start no threads, so the calling thread does all of a first recall.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    measure, store, file = sys.argv[1:]
    print(json.dumps(globals()[measure](store, json.loads(Path(file).read_text("utf-8")))))
