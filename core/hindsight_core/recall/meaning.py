"""The vector evidence of a row, on a scale that is the same for every embedder and bank."""

import numpy as np

from hindsight_core.index.table import BankTable
from hindsight_core.ports import Floats, Mask, Rows

_SAMPLE = 256
# The spread of two or three cosines means nothing, so a few typical ones are counted with them.
_PRIOR_ROWS = 3
_PRIOR_SPREAD = 0.03
_WHITENING_STEPS = 6


class Meaning:
    """Standardises against an even sample of the rows that pass, which every process draws alike."""

    def __init__(self, table: BankTable, vector: Floats, mask: Mask) -> None:
        self._table = table
        self._vector = vector
        self._last: tuple[Rows, Floats] | None = None
        passing = np.flatnonzero(mask)
        sample = passing[np.arange(_SAMPLE) * len(passing) // _SAMPLE] if len(passing) > _SAMPLE else passing
        vectors = self._vectors(sample)
        cosines = vectors @ vector
        self.usual, self._spread = _centre_and_spread(cosines)

        # Each speaker's mean vector is their manner and name, which says nothing of the topic.
        speakers, speaker_at = np.unique(table.speaker[sample], return_inverse=True)
        members = (speaker_at == np.arange(len(speakers))[:, None]).astype(np.float32)
        sums = members @ vectors
        mean = sums.sum(axis=0) / (len(sample) + 1)
        self._means = np.vstack([(sums + mean) / (members.sum(axis=1, keepdims=True) + 1), mean])
        self._mean_of_speaker = np.full(len(table.speakers.values), len(speakers))
        self._mean_of_speaker[speakers] = np.arange(len(speakers))
        self._topic = _unit(vector - mean * (vector @ mean) / max(float(mean @ mean), 1e-6))
        topics = self.topics(sample)
        self._topic_scale = _centre_and_spread(topics @ self._topic)
        self._detail = _unit(_whitened(self._topic, topics))
        self._detail_scale = _centre_and_spread(topics @ self._detail)

    def cosines(self, rows: Rows) -> Floats:
        """A passage has the best of its own and its facts'."""
        table = self._table
        cosines: Floats = self._vectors(rows) @ self._vector
        facts = table.first_fact[rows]
        while len(at := np.flatnonzero(facts)):
            cosines[at] = np.maximum(cosines[at], table.vectors[facts[at]] @ self._vector)
            facts = table.next_fact[facts]
        return cosines

    def standard(self, rows: Rows) -> Floats:
        """The cosine, in standard deviations above the bank's usual."""
        return _standard(self.cosines(rows), self.usual, self._spread)

    def topics(self, rows: Rows) -> Floats:
        """The rows' vectors without their speakers' means."""
        topics: Floats = self._vectors(rows) - self._means[self._mean_of_speaker[self._table.speaker[rows]]]
        topics /= np.sqrt(np.einsum("ij,ij->i", topics, topics) + 1e-4).astype(np.float32)[:, None]
        return topics

    def standard_topic(self, topics: Floats) -> Floats:
        return _standard(topics @ self._topic, *self._topic_scale)

    def standard_detail(self, topics: Floats) -> Floats:
        """As `standard_topic`, but the subjects that fill the bank count for less than what is particular."""
        return _standard(topics @ self._detail, *self._detail_scale)

    def _vectors(self, rows: Rows) -> Floats:
        """The same rows are often wanted twice running, and a large bank reads them from a file."""
        if self._last is None or self._last[0] is not rows:
            self._last = rows, self._table.vectors[rows]
        return self._last[1]


def _whitened(vector: Floats, sample: Floats) -> Floats:
    """Solves (SᵀS + I) x = vector by conjugate gradients. A few steps do, far cheaper than a solver."""
    solution, residual, direction = np.zeros_like(vector), vector.copy(), vector.copy()
    size = float(residual @ residual)
    for _ in range(_WHITENING_STEPS):
        if size < 1e-8:
            break
        image = (sample @ direction) @ sample + direction
        step = size / float(direction @ image)
        solution += step * direction
        residual -= step * image
        size, before = float(residual @ residual), size
        direction = residual + size / before * direction
    return solution


def _standard(values: Floats, centre: float, spread: float) -> Floats:
    # In a large bank of look-alikes, one outlier could outweigh every other feature.
    standard: Floats = ((values - centre) / spread).clip(-4, 8)
    return standard


def _centre_and_spread(values: Floats) -> tuple[float, float]:
    centre = float(values.mean())
    squares = float(np.square(values - centre).sum()) + _PRIOR_ROWS * _PRIOR_SPREAD**2
    return centre, (squares / (len(values) + _PRIOR_ROWS)) ** 0.5


def _unit(vector: Floats) -> Floats:
    return vector / max(float(np.linalg.norm(vector)), 1e-6)
