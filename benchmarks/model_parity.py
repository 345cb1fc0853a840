"""Compares a local model with sentence-transformers, and times it.

    python benchmarks/model_parity.py --reference-python OTHER_VENV/bin/python [--reranker] [MODEL]

The reference needs torch, so it runs in an environment of its own. Without one, only timings are printed.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import time

import numpy as np

PEOPLE = ["Alice", "My brother", "Dr. Okafor", "The new intern", "Mei"]
EVENTS = [
    "moved to Ghent last week.",
    "is allergic to peanuts and carries an injector.",
    "rolled back v2.3.1 after ERR-4471 showed up in the payment logs at 09:40.",
    "said the pottery class was the best part of the week, although the first bowl cracked in the kiln.",
    "ran 5 km.",
    "paid €1,250 for a second-hand piano, then found out that it would not fit through the kitchen door.",
    "prefers window seats on long flights.",
    "adopted a three-year-old greyhound called Biscuit, who sleeps all day and is afraid of the stairs.",
    "will start at the observatory in March, working nights on the telescope's calibration.",
    "forgot the code of locker 417 again.",
]
SENTENCES = [f"{person} {event}" for person, event in itertools.product(PEOPLE, EVENTS)]
# The last is longer than any model reads, so it checks truncation.
TEXTS = [*SENTENCES, "", "我周末在苏州学陶艺", "Ik woon in Gent. Ça va très bien 🙂", " ".join(SENTENCES)]
QUERIES = [
    "Where does Alice live?",
    "What can't my brother eat?",
    "Who dealt with ERR-4471?",
    "What pet does Mei have?",
    "How much was the piano?",
    "When does Dr. Okafor start the new job?",
    "Which locker does the intern use?",
    "What hobby does Mei enjoy?",
]

REFERENCE = """
import json, sys, torch
from sentence_transformers import CrossEncoder, SentenceTransformer
name, reranker, inputs = json.load(sys.stdin)
if reranker:
    rows = CrossEncoder(name, device="cpu").predict(inputs, batch_size=2, activation_fn=torch.nn.Identity())
else:
    rows = SentenceTransformer(name, device="cpu").encode(inputs, batch_size=2, normalize_embeddings=True)
print(json.dumps(rows.tolist()))
"""

COLD_START = """
import os, sys
from hindsight_core.providers.local import LocalEmbedder, LocalReranker
if sys.argv[2] == "True":
    LocalReranker(sys.argv[1]).score("Where does Alice live?", ["In Ghent."])
else:
    LocalEmbedder(sys.argv[1]).embed_query("Where does Alice live?")
if os.path.exists("/proc/self/status"):
    print(open("/proc/self/status").read().split("VmRSS:")[1].split()[0], flush=True)
os._exit(0)
"""


def output_of(*command, given=None):
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def reference(python, name, reranker, inputs):
    output = output_of(python, "-c", REFERENCE, given=json.dumps([name, reranker, inputs]))
    return np.array(json.loads(output.splitlines()[-1]))


def median_seconds(function, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def compare_rankings(ours, theirs):
    same = (ours.argmax(axis=1) == theirs.argmax(axis=1)).sum()
    print(f"score correlation: {np.corrcoef(ours.ravel(), theirs.ravel())[0, 1]:.4f}")
    print(f"largest score error: {np.abs(ours - theirs).max():.4f}")
    print(f"same best text: {same} of {len(QUERIES)} queries")


def compare_embedder(embedder, python):
    # sentence-transformers leaves E5's prefixes to the caller.
    query, passage = ("query: ", "passage: ") if "e5-" in embedder.name else ("", "")
    inputs = [query + text for text in QUERIES] + [passage + text for text in TEXTS]
    theirs = reference(python, embedder.name, False, inputs)
    ours = np.vstack([*map(embedder.embed_query, QUERIES), embedder.embed_passages(TEXTS)])
    cosines = (ours * theirs).sum(axis=1)
    print(f"cosine with the reference: mean {cosines.mean():.4f}, least {cosines.min():.4f}")
    compare_rankings(*(rows[: len(QUERIES)] @ rows[len(QUERIES) :].T for rows in (ours, theirs)))


def compare_reranker(reranker, python):
    theirs = reference(python, reranker.name, True, list(itertools.product(QUERIES, TEXTS)))
    ours = np.stack([reranker.score(query, TEXTS) for query in QUERIES])
    compare_rankings(ours, theirs.reshape(ours.shape))


def report_speed(name, reranker, one, many):
    one()
    print(f"one text: {median_seconds(one, 101) * 1000:.1f} ms")
    print(f"a list: {len(SENTENCES) / median_seconds(many, 9):.0f} texts/s")
    resident = []
    command = (sys.executable, "-c", COLD_START, name, str(reranker))
    seconds = median_seconds(lambda: resident.append(output_of(*command).strip()), 5)
    print(f"new process to first result: {seconds:.2f} s")
    if resident[-1]:
        print(f"resident: {int(resident[-1]) / 1024:.0f} MiB")


def main():
    from hindsight_core.providers.local import (
        DEFAULT_EMBEDDER,
        DEFAULT_RERANKER,
        LocalEmbedder,
        LocalReranker,
    )

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?")
    parser.add_argument("--reranker", action="store_true", help="the model is a cross-encoder")
    parser.add_argument("--reference-python", help="a Python that has sentence-transformers")
    options = parser.parse_args()
    query = QUERIES[0]
    if options.reranker:
        model, compare = LocalReranker(options.model or DEFAULT_RERANKER), compare_reranker
        calls = (lambda: model.score(query, SENTENCES[:1]), lambda: model.score(query, SENTENCES))
    else:
        model, compare = LocalEmbedder(options.model or DEFAULT_EMBEDDER), compare_embedder
        calls = (lambda: model.embed_query(query), lambda: model.embed_passages(SENTENCES))
    print(model.name)
    report_speed(model.name, options.reranker, *calls)
    if options.reference_python:
        compare(model, options.reference_python)


if __name__ == "__main__":
    main()
