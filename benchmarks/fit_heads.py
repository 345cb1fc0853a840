"""Fits the heads on the lines in data/heads, and writes them into the package. Needs scikit-learn.

python benchmarks/fit_heads.py              # fit and write
python benchmarks/fit_heads.py --validate   # leave each writer's lines out in turn; writes nothing
"""

import argparse
import json
import random
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import compress

import numpy as np
from corpora import DATA, history_files
from measures import table
from remembering import remembering_embedder
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import normalize

from hindsight_core.heads.model import FILE, LABELS, REACH, SENTENCE, WORDS_ONLY, _key, head
from hindsight_core.heads.pairs import Pair, Said
from hindsight_core.heads.pairs import features_of as pair_features
from hindsight_core.heads.requests import asking_part, has_a_cue, request_features, topic_features, words_in
from hindsight_core.heads.sentences import AS_EMBEDDED
from hindsight_core.heads.times import measures_of
from hindsight_core.heads.words import BUCKETS, hashed_words
from hindsight_core.providers.local import DEFAULT_EMBEDDER
from hindsight_core.providers.local.source import MULTILINGUAL_EMBEDDER
from hindsight_core.text.chunks import split_sentences
from hindsight_core.text.dates import find_times
from hindsight_core.text.dates.rules import Scene
from hindsight_core.text.dates.tense import masked

EMBEDDERS = (WORDS_ONLY, DEFAULT_EMBEDDER, MULTILINGUAL_EMBEDDER)
# The inverse of the penalty, and the length of a centred vector beside the words' length of 1.
FREEDOM, VECTOR_LENGTH = 10.0, 0.8
OWN_FREEDOM = {"pairs": 2.0, "request": 100.0, "reach": 100.0, "topic": 30.0}
REQUEST_VECTOR_LENGTH = 0.3
MEASURE_LENGTH, MOST_MEASURES = 0.3, 54
# The other heads are used where a text has no vector.
WITH_VECTORS = ("sentence", "message", "pairs", "request", "reach")
# Refitting any other head has every store read its chats again.
NEVER_STORED = ("message", "reply", "request", "reach", "topic")
NEEDS_PENALTY, NEEDS_RANK = 3.0, 96
_LONG_MESSAGES = 700
_SUBJECT = re.compile(r"\b((?:my|the) \w+|(?<= to )\w{4,}|(?<=love )\w+|(?<=eat )\w+)\W*$")


@dataclass(frozen=True)
class Lines:
    texts: list[str]
    # A column for each label.
    truth: np.ndarray
    # The file that each is from, or a fifth of it where there is only one.
    folds: np.ndarray
    # Each row's features, where they can't be had from its text.
    buckets: Sequence[list[int]] = ()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("heads", nargs="*", help="only these; `pairs` rests on `sentence`")
    arguments = parser.parse_args()
    validating, fitted = arguments.validate, dict(np.load(FILE))
    for name, labels in LABELS.items():
        if name not in (arguments.heads or LABELS):
            continue
        lines, rows = lines_of(name), []
        for embedder in EMBEDDERS[: None if name in WITH_VECTORS else 1]:
            if name == "pairs":
                lines, measures = pairs(embedder)
                features, centre, scale = with_measures(lines.texts, measures)
            elif name == "topic":
                features, centre, scale = as_matrix(lines.buckets), np.zeros(0, np.float32), 1.0
            elif name == "direction":
                features, centre, scale = with_measures(
                    lines.texts, np.array([*map(measures_of, lines.texts)])
                )
            else:
                features, centre, scale = features_of(name, lines.texts, embedder)
            if validating:
                rows.append(
                    [embedder, *(f"{100 * x:.0f}" for x in held_out_precision(name, features, lines))]
                )
                continue
            weights, bias = fit(name, features, lines.truth)
            step = np.abs(weights[:BUCKETS]).max() / 127
            by_dimension = weights[BUCKETS:] * np.reshape(scale, (-1, 1))
            parts = {"by_word": (weights[:BUCKETS] / step).round().astype(np.int8), "step": np.float32(step)}
            parts |= {"by_dimension": by_dimension, "bias": bias - centre @ by_dimension}
            fitted |= {_key(name, embedder, part): value for part, value in parts.items()}
        if validating:
            table([f"{name}: average precision", *labels], rows)
        else:
            if name not in NEVER_STORED:
                fitted["version"] = np.array(
                    f"{zlib.crc32(weights.tobytes(), int(str(fitted['version']), 16)):08x}"
                )
            np.savez_compressed(FILE, **fitted)
            head.cache_clear()
    if not validating and not arguments.heads:
        for embedder in EMBEDDERS[1:]:
            fitted |= {_key("needs", embedder, part): value for part, value in needs(embedder).items()}
        np.savez_compressed(FILE, **fitted)


def lines_of(name: str) -> Lines:
    made = {"undoing": undoing, "request": requests, "reach": reaches, "topic": topics}
    return made[name]() if name in made else read(name)


def written_requests() -> list[tuple[int, str, str]]:
    """Each line's file by number, its label, and its text, which has any topic in square brackets."""
    return [
        (number, *line.split("\t"))
        for number, file in enumerate(sorted((DATA / "heads").glob("request_*.tsv")))
        for line in file.read_text("utf-8").splitlines()
    ]


def fitting_cases() -> list[dict]:
    files = sorted(DATA.glob("forgetting_fit_*.json"))
    return [case for file in files for case in json.loads(file.read_text("utf-8"))["cases"]]


def requests() -> Lines:
    """The written requests and near misses, and what people say at other times."""
    rows = [(fold, label != "none", re.sub(r"[][]", "", text)) for fold, label, text in written_requests()]
    rows += [(0, case["asks"], case["message"]) for case in fitting_cases()]
    sentences = read("sentence")
    asks = sentences.truth[:, SENTENCE.index("forget")].tolist()
    rows += [(at % 5, *pair) for at, pair in enumerate(zip(asks, sentences.texts, strict=True))]
    for file in history_files("fit"):
        turns = (turn for one in json.loads(file.read_text("utf-8"))["sessions"] for turn in one["turns"])
        # The assistant's turns are the longest ordinary text at hand.
        rows += [(0, False, turn["text"]) for turn in turns if not re.search(r"(?i)forg[eo]t", turn["text"])]
    read_ = [(fold, asks, asking_part(text)) for fold, asks, text in (*rows, *recombined(sentences))]
    folds, truth, texts = zip(*(row for row in read_ if has_a_cue(row[2])), strict=True)
    return Lines(list(texts), np.array(truth)[:, None], np.array(folds) % 5)


def recombined(sentences: Lines) -> Iterator[tuple[int, bool, str]]:
    """Neither a request's subject nor the other business of its message should count. A frame should."""
    chance = random.Random(0)

    def having(*labels: str) -> list[str]:
        wanted, asks = (sentences.truth[:, [*map(SENTENCE.index, some)]] for some in (labels, ["forget"]))
        chosen = compress(sentences.texts, wanted.any(axis=1) & ~asks.any(axis=1))
        return [text for text in chosen if text.isascii() and len(text) < 70]

    others, frames = having("ask", "chat"), [text for text in having("frame") if text.endswith(":")]
    subjects = [found[1] for text in having("taste", "limit", "fact") if (found := _SUBJECT.search(text))]
    short = [row for row in written_requests() if row[2].isascii() and len(row[2]) < 80]
    for fold, label, line in short:
        text = re.sub(r"\[.*?\]", lambda _: chance.choice(subjects), line)
        if label != "itself" and chance.random() < 0.7:
            parts = chance.sample([text.rstrip(".") + "." * (text[-1] not in "?!"), chance.choice(others)], 2)
            yield fold, label != "none", " ".join(parts)
        elif label == "topic":
            yield fold, True, text
        if label != "none" and chance.random() < 0.15:
            yield fold, False, f"{chance.choice(frames)} {text}"
    # Long messages, of which nearly none is a request.
    told = having("fact", "event", "plan", "taste", "ask", "chat")
    cued = [text for text in told if has_a_cue(text)]
    for number in range(_LONG_MESSAGES):
        parts = [*chance.sample(told, chance.randint(2, 5)), chance.choice(cued)]
        yield number, False, " ".join(f"{part.rstrip('.')}." for part in chance.sample(parts, len(parts)))


def reaches() -> Lines:
    rows = [row for row in written_requests() if row[1] != "none"]
    # What a case wants gone tells its reach, unless the last message is among that.
    for case in (case for case in fitting_cases() if case["asks"]):
        if {case["before"][-1], len(case["before"]) - 1}.isdisjoint(case["gone"]):
            rows.append((0, "topic" if case["gone"] else "itself", case["message"]))
    folds, labels, texts = zip(*rows, strict=True)
    truth = np.array(labels)[:, None] == np.array(REACH)
    return Lines([asking_part(re.sub(r"[][]", "", text)) for text in texts], truth, np.array(folds) % 5)


def topics() -> Lines:
    """A row for each word of the requests for something said earlier."""
    buckets, truth, folds = [], [], []
    for fold, _, line in (row for row in written_requests() if row[1] not in ("none", "itself")):
        marked = enumerate(re.finditer(r"\[.*?\]", line))
        spans = [(found.start() - 2 * before, found.end() - 2 * before - 2) for before, found in marked]
        words = words_in(text := re.sub(r"[][]", "", line))
        within = [False, *(any(start <= word.start < end for start, end in spans) for word in words), False]
        truth += [
            (one, one and not within[at], one and not within[at + 2]) for at, one in enumerate(within[1:-1])
        ]
        buckets += topic_features(text, words)
        folds += [fold % 5] * len(words)
    return Lines([], np.array(truth), np.array(folds), buckets)


def read(name: str) -> Lines:
    files = sorted((DATA / "heads").glob(f"{name}_*.tsv"))
    rows = [
        (number, *line.split("\t"))
        for number, file in enumerate(files)
        for line in file.read_text("utf-8").splitlines()
    ]
    truth = np.array([[label in labels.split("+") for label in LABELS[name]] for _, labels, *_ in rows])
    folds = np.array([number for number, *_ in rows]) if len(files) > 2 else np.arange(len(rows)) % 5
    lines = Lines([row[-1] for row in rows], truth, folds)
    return with_dated_sentences(lines) if name == "direction" else lines


def with_dated_sentences(lines: Lines) -> Lines:
    """A plan's date lies ahead, and an event's behind."""
    sentences, texts, truth = read("sentence"), list(lines.texts), lines.truth.tolist()
    kinds = sentences.truth[:, [SENTENCE.index("plan"), SENTENCE.index("event")]].tolist()
    for text, kind in zip(sentences.texts, kinds, strict=True):
        spans = find_times(text, datetime(2026, 1, 1), query=True)
        if sum(kind) == len(spans) == 1 and text.isascii() and "[" not in text:
            texts.append(text.replace(spans[0].phrase, f"[{spans[0].phrase}]", 1))
            truth.append(kind)
    return Lines([as_masked(text) for text in texts], np.array(truth), np.arange(len(texts)) % 5)


def as_masked(line: str) -> str:
    """A line has its date phrase in square brackets."""
    start, end = line.index("["), line.index("]") - 1
    text = line.replace("[", "").replace("]", "")
    return masked(Scene(text, text.lower().replace("’", "'"), datetime.min, date.min), start, end)


def written_pairs() -> list[list[str]]:
    files = sorted((DATA / "heads").glob("pairs_*.tsv"))
    return [line.split("\t") for file in files for line in file.read_text("utf-8").splitlines()]


def undoing() -> Lines:
    """The sentences that revise something, against those of all the other kinds."""
    sentences = read("sentence")
    changes = sentences.truth[:, SENTENCE.index("change")].tolist()
    later = list(dict.fromkeys(row[3] for row in written_pairs() if row[0] != "stays"))
    # Each pair's earlier sentence is in the same voice as its later one, and so keeps the voice from telling.
    earlier = list(dict.fromkeys(row[2] for row in written_pairs()))
    texts = [*sentences.texts, *later, *earlier]
    truth = np.array([*changes, *[True] * len(later), *[False] * len(earlier)])
    return Lines(texts, truth[:, None], np.arange(len(texts)) % 5)


def pairs(embedder: str) -> tuple[Lines, np.ndarray]:
    """The written pairs, and many more in which the later leaves the earlier be, as nearly all do."""
    rows, chance = written_pairs(), np.random.default_rng(0)
    earlier, later = (as_said([row[side] for row in rows], embedder) for side in (2, 3))
    others = as_said(read("sentence").texts[::2], embedder)
    made = [(earlier[0][at], later[0][at], row[1] == "next") for at, row in enumerate(rows)]
    truth = [[row[0] != "stays", row[0] == "ends"] for row in rows]
    folds = [at // 2 for at in range(len(rows))]
    for at, (said, vector) in enumerate(zip(*later, strict=True)):
        # As many sentences as a user says in some months. The very nearest of all might really be revised.
        sample = chance.choice(len(others[0]), 150, replace=False)
        nearest = sample[np.argsort(-(others[1][sample] @ vector))[[at % 3, 8 + at % 40]]]
        made += [(others[0][other], said, n == 1 and at % 3 == 0) for n, other in enumerate(nearest)]
        folds += [at // 2] * len(nearest)
    for file in history_files("fit"):
        found = pairs_in_a_life(json.loads(file.read_text("utf-8"))["sessions"], embedder)
        made += found
        folds += range(len(found))
    truth += [[False, False]] * (len(made) - len(truth))
    masks, measures = zip(*(pair_features(pair, embedder != WORDS_ONLY) for pair in made), strict=True)
    return Lines(list(masks), np.array(truth), np.array(folds) % 5), np.array(measures, np.float32)


def pairs_in_a_life(sessions: list[dict], embedder: str) -> list[Pair]:
    """Each of a user's sentences with the one before, and with a close one, though not the closest."""
    turns = [turn["text"] for session in sessions for turn in session["turns"] if turn["role"] == "user"]
    said, vectors = as_said(
        [text[slice(*span)] for text in turns for span in split_sentences(text)], embedder
    )
    close = {at: np.argsort(-(vectors[:at] @ vectors[at]))[2 + at % 6] for at in range(8, len(said))}
    return [
        pair
        for at, other in close.items()
        for pair in ((said[at - 1], said[at], True), (said[other], said[at], False))
    ]


def as_said(texts: list[str], embedder: str) -> tuple[list[Said], np.ndarray]:
    model = remembering_embedder(DEFAULT_EMBEDDER if embedder == WORDS_ONLY else embedder)
    vectors = model.embed_passages([AS_EMBEDDED.format(text) for text in texts])
    own = [None] * len(texts) if embedder == WORDS_ONLY else vectors
    return list(map(Said, texts, head("sentence", embedder).chances(texts, vectors), own)), vectors


def with_measures(texts: list[str], measures: np.ndarray) -> tuple[sparse.csr_matrix, np.ndarray, np.ndarray]:
    centre, scale = measures.mean(axis=0), MEASURE_LENGTH / (measures.std(axis=0) + 1e-6)
    # After the measures come vectors, whose many dimensions each count for less.
    scale[MOST_MEASURES:] *= 0.06
    words = features_of("pairs", texts, WORDS_ONLY)[0]
    return sparse.hstack([words, (measures - centre) * scale]).tocsr(), centre, scale


def features_of(name: str, texts: list[str], embedder: str) -> tuple[sparse.csr_matrix, np.ndarray, float]:
    """Also the centre and the scale by which the vectors were standardised."""
    is_request = name in ("request", "reach")
    words = as_matrix([*map(request_features if is_request else hashed_words, texts)])
    if embedder == WORDS_ONLY:
        return words, np.zeros(0, np.float32), 1.0
    model = remembering_embedder(embedder)
    if name == "message":
        vectors = np.array([model.embed_query(text) for text in texts])
    else:
        vectors = model.embed_passages([AS_EMBEDDED.format(text) for text in texts])
    centre = vectors.mean(axis=0)
    scale = (REQUEST_VECTOR_LENGTH if is_request else VECTOR_LENGTH) / float(
        np.linalg.norm(vectors - centre, axis=1).mean()
    )
    return sparse.hstack([words, (vectors - centre) * scale]).tocsr(), centre, scale


def as_matrix(buckets: Sequence[list[int]]) -> sparse.csr_matrix:
    sizes = np.array([len(row) for row in buckets])
    cells = (np.repeat(sizes**-0.5, sizes), np.concatenate(buckets), np.r_[0, sizes.cumsum()])
    return sparse.csr_matrix(cells, (len(buckets), BUCKETS))


def fit(name: str, features: sparse.csr_matrix, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    freedom = OWN_FREEDOM.get(name, FREEDOM)
    models = [LogisticRegression(C=freedom, max_iter=300).fit(features, column) for column in truth.T]
    weights = np.array([model.coef_[0] for model in models], np.float32).T
    return weights, np.array([model.intercept_[0] for model in models], np.float32)


def needs(embedder: str) -> dict[str, np.ndarray]:
    """A ridge regression from a request's vector to that of the sentence which it should respect."""
    files = sorted((DATA / "heads").glob("needs_*.tsv"))
    rows = [line.split("\t") for file in files for line in file.read_text("utf-8").splitlines()]
    model = remembering_embedder(embedder)
    asked = np.array([model.embed_query(request) for row in rows for request in row[1:]])
    said = model.embed_passages([AS_EMBEDDED.format(row[0]) for row in rows for _ in row[1:]])
    centre, said = asked.mean(axis=0), normalize(said - said.mean(axis=0))
    asked -= centre
    mapped = Ridge(NEEDS_PENALTY, fit_intercept=False).fit(asked, said).coef_.T
    # Directions in which all sentences vary much tell them apart least.
    mapped = mapped @ np.linalg.inv(said.T @ said * (len(centre) / len(said)) + np.eye(len(centre)))
    outward = np.linalg.svd(asked @ mapped, full_matrices=False)[2][:NEEDS_RANK]
    parts = {"inward": mapped @ outward.T, "outward": outward}
    return {"centre": centre} | {name: part.astype(np.float16) for name, part in parts.items()}


def held_out_precision(name: str, features: sparse.csr_matrix, lines: Lines) -> np.ndarray:
    logits = np.zeros(lines.truth.shape)
    for fold in set(lines.folds):
        weights, bias = fit(name, features[lines.folds != fold], lines.truth[lines.folds != fold])
        logits[lines.folds == fold] = features[lines.folds == fold] @ weights + bias
    return np.atleast_1d(average_precision_score(lines.truth, logits, average=None))


if __name__ == "__main__":
    main()
