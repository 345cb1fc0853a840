"""Fits the heads on the lines in data/heads, and writes them into the package. Needs scikit-learn.

python benchmarks/fit_heads.py              # fit and write
python benchmarks/fit_heads.py --validate   # leave each writer's lines out in turn; writes nothing
"""

import argparse
from dataclasses import dataclass

import numpy as np
from corpora import DATA
from measures import table
from remembering import remembering_embedder
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import normalize

from hindsight_core.heads.model import FILE, LABELS, WORDS_ONLY, _key
from hindsight_core.heads.sentences import AS_EMBEDDED
from hindsight_core.heads.words import BUCKETS, hashed_words
from hindsight_core.providers.local import DEFAULT_EMBEDDER
from hindsight_core.providers.local.source import MULTILINGUAL_EMBEDDER

EMBEDDERS = (WORDS_ONLY, DEFAULT_EMBEDDER, MULTILINGUAL_EMBEDDER)
# The inverse of the penalty, and the length of a centred vector beside the words' length of 1.
FREEDOM, VECTOR_LENGTH = 10.0, 0.8
NEEDS_PENALTY, NEEDS_RANK = 3.0, 96


@dataclass(frozen=True)
class Lines:
    texts: list[str]
    # A column for each label.
    truth: np.ndarray
    # The file that each is from, or a fifth of it where there is only one.
    folds: np.ndarray


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--validate", action="store_true")
    validating, fitted = parser.parse_args().validate, {}
    for name, labels in LABELS.items():
        lines, rows = read(name), []
        # Replies are judged as they are shown, when their sentences have no vectors.
        for embedder in EMBEDDERS[: 1 if name == "reply" else None]:
            features, centre, scale = features_of(name, lines.texts, embedder)
            if validating:
                rows.append([embedder, *(f"{100 * x:.0f}" for x in held_out_precision(features, lines))])
                continue
            weights, bias = fit(features, lines.truth)
            step = np.abs(weights[:BUCKETS]).max() / 127
            by_dimension = weights[BUCKETS:] * scale
            parts = {"by_word": (weights[:BUCKETS] / step).round().astype(np.int8), "step": np.float32(step)}
            parts |= {"by_dimension": by_dimension, "bias": bias - centre @ by_dimension}
            fitted |= {_key(name, embedder, part): value for part, value in parts.items()}
        if validating:
            table([f"{name}: average precision", *labels], rows)
    if not validating:
        for embedder in EMBEDDERS[1:]:
            fitted |= {_key("needs", embedder, part): value for part, value in needs(embedder).items()}
        np.savez_compressed(FILE, **fitted)


def read(name: str) -> Lines:
    files = sorted((DATA / "heads").glob(f"{name}_*.tsv"))
    rows = [
        (number, *line.split("\t"))
        for number, file in enumerate(files)
        for line in file.read_text("utf-8").splitlines()
    ]
    truth = np.array([[label in labels.split("+") for label in LABELS[name]] for _, labels, _ in rows])
    folds = np.array([number for number, _, _ in rows]) if len(files) > 2 else np.arange(len(rows)) % 5
    return Lines([text for _, _, text in rows], truth, folds)


def features_of(name: str, texts: list[str], embedder: str) -> tuple[sparse.csr_matrix, np.ndarray, float]:
    """Also the centre and the scale by which the vectors were standardised."""
    buckets = [hashed_words(text) for text in texts]
    sizes = np.array([len(row) for row in buckets])
    cells = (np.repeat(sizes**-0.5, sizes), np.concatenate(buckets), np.r_[0, sizes.cumsum()])
    words = sparse.csr_matrix(cells, (len(texts), BUCKETS))
    if embedder == WORDS_ONLY:
        return words, np.zeros(0, np.float32), 1.0
    model = remembering_embedder(embedder)
    if name == "message":
        vectors = np.array([model.embed_query(text) for text in texts])
    else:
        vectors = model.embed_passages([AS_EMBEDDED.format(text) for text in texts])
    centre = vectors.mean(axis=0)
    scale = VECTOR_LENGTH / float(np.linalg.norm(vectors - centre, axis=1).mean())
    return sparse.hstack([words, (vectors - centre) * scale]).tocsr(), centre, scale


def fit(features: sparse.csr_matrix, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    models = [LogisticRegression(C=FREEDOM, max_iter=300).fit(features, column) for column in truth.T]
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


def held_out_precision(features: sparse.csr_matrix, lines: Lines) -> np.ndarray:
    logits = np.zeros(lines.truth.shape)
    for fold in set(lines.folds):
        weights, bias = fit(features[lines.folds != fold], lines.truth[lines.folds != fold])
        logits[lines.folds == fold] = features[lines.folds == fold] @ weights + bias
    return average_precision_score(lines.truth, logits, average=None)


if __name__ == "__main__":
    main()
