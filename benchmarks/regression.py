"""The two convex models that the ranker needs, fitted by Newton's method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Choice:
    """One question's candidates as rows of features, and which of them are evidence."""

    features: NDArray[np.float32]
    right: NDArray[np.bool_]
    weight: float


def fit_softmax(choices: Sequence[Choice], penalty: float) -> Array:
    """Each right candidate competes with the wrong ones only, since a question needs all of its evidence."""
    choices = [choice for choice in choices if choice.right.any() and not choice.right.all()]
    width = choices[0].features.shape[1]
    weights = np.zeros(width)
    for _ in range(30):
        gradient, hessian = penalty * weights, penalty * np.eye(width)
        for choice in choices:
            scores = choice.features @ weights.astype(np.float32)
            wrong, right = choice.features[~choice.right], choice.features[choice.right]
            field = np.logaddexp.reduce(scores[~choice.right])
            shares = np.exp(scores[~choice.right] - field)
            mean = shares @ wrong
            loses = _sigmoid(field - scores[choice.right])
            gaps, each = mean - right, choice.weight / len(right)
            gradient += each * loses @ gaps
            centred = wrong - mean
            hessian += each * loses.sum() * (centred.T * shares) @ centred
            hessian += each * (gaps.T * (loses * (1 - loses))) @ gaps
        step = np.linalg.solve(hessian, gradient)
        weights -= step / max(1.0, float(np.abs(step).max()))
        if np.abs(step).max() < 0.01:
            break
    return weights


def fit_logistic(features: Array, labels: Array, importance: Array, penalty: float) -> Array:
    """The first column must be the constant one. The penalty acts on standardised features."""
    centre, spread = features.mean(axis=0), features.std(axis=0) + 1e-9
    centre[0], spread[0] = 0, 1
    standard = (features - centre) / spread
    weights = np.zeros(features.shape[1])
    for _ in range(30):
        chances = _sigmoid(standard @ weights)
        gradient = standard.T @ (importance * (chances - labels)) + penalty * weights
        hessian = (standard.T * (importance * chances * (1 - chances))) @ standard
        weights -= np.linalg.solve(hessian + penalty * np.eye(len(weights)), gradient)
    weights /= spread
    weights[0] -= weights @ centre
    return weights


def matrix(columns: Mapping[str, NDArray[np.generic]], names: Sequence[str]) -> NDArray[np.float32]:
    absent = np.zeros(len(next(iter(columns.values()))), np.float32)
    return np.stack([columns.get(name, absent) for name in names], axis=1).astype(np.float32)


def _sigmoid(values: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(values / 2)
