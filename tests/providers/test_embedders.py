import functools

import numpy as np
import pytest

from hindsight_core.errors import InvalidInputError, ModelError
from hindsight_core.ports import Embedder
from hindsight_core.providers.embedders import resolve_embedder, resolve_reranker
from hindsight_core.providers.local import DEFAULT_EMBEDDER, DEFAULT_RERANKER, LocalEmbedder, LocalReranker


def by_length(texts):
    return [[3 * len(text), 4 * len(text)] for text in texts]


async def by_length_later(texts):
    return by_length(texts)


class Axes:
    name = "axes"

    def embed_passages(self, texts):
        return [[2, 0]] * len(texts)

    def embed_query(self, text):
        return [0, 2]


class Scores:
    def __init__(self, scores):
        self.scores = scores

    def score(self, query, texts):
        return self.scores


def test_a_function_gives_unit_float32_vectors_and_zero_stays_zero():
    embedder = resolve_embedder(by_length)
    vectors = embedder.embed_passages(["ab", ""])
    assert isinstance(embedder, Embedder)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, [[0.6, 0.8], [0, 0]])
    np.testing.assert_allclose(embedder.embed_query("a"), [0.6, 0.8])


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_numbers_still_give_unit_vectors(scale):
    vector = resolve_embedder(lambda texts: [[3 * scale, 4 * scale]]).embed_query("a")
    np.testing.assert_allclose(vector, [0.6, 0.8])


def test_a_function_may_yield_its_vectors():
    assert resolve_embedder(lambda texts: iter(x for x in by_length(texts))).embed_query("a").shape == (2,)


def test_an_object_keeps_its_own_way_with_queries():
    embedder = resolve_embedder(Axes())
    assert embedder.embed_passages(["a"]).tolist() == [[1, 0]]
    assert embedder.embed_query("a").tolist() == [0, 1]


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        (by_length, "custom:by_length"),
        (functools.partial(by_length), "custom:by_length"),
        (Axes(), "custom:axes"),
        (DEFAULT_EMBEDDER, DEFAULT_EMBEDDER),
        (LocalEmbedder(), DEFAULT_EMBEDDER),
        ("all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2"),
        ("multilingual", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"),
    ],
)
def test_names_are_canonical_and_survive_resolving_twice(spec, name):
    assert resolve_embedder(resolve_embedder(spec)).name == name


def test_a_folder_is_named_by_its_absolute_path(tmp_path, monkeypatch):
    (tmp_path / "model").mkdir()
    monkeypatch.chdir(tmp_path)
    assert resolve_embedder("model").name == resolve_embedder(tmp_path / "model").name
    assert resolve_embedder("model").name == str((tmp_path / "model").resolve())


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ([[1, 2]], "1 vectors for 2 texts"),
        ([1, 2], "shape"),
        ([[], []], "shape"),
        ([[1, 2], [1]], "equal length"),
        ([[1, float("nan")], [1, 2]], "NaN"),
        ([[1, float("inf")], [1, 2]], "infinity"),
        ([["1"], ["2"]], "numbers"),
        (None, "NoneType"),
    ],
)
def test_unusable_vectors_are_refused_with_the_cause(result, cause):
    with pytest.raises(ModelError, match=cause):
        resolve_embedder(lambda texts: result).embed_passages(["a", "b"])


def test_a_change_of_size_is_refused():
    embedder = resolve_embedder(lambda texts: [[1.0] * len(texts[0])])
    embedder.embed_query("ab")
    with pytest.raises(ModelError, match="size 3 after"):
        embedder.embed_query("abc")


def test_a_functions_exception_is_chained():
    with pytest.raises(ModelError, match="ZeroDivisionError") as caught:
        resolve_embedder(lambda texts: 1 / 0).embed_query("a")
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_no_texts_means_no_call():
    assert len(resolve_embedder(lambda texts: 1 / 0).embed_passages([])) == 0


@pytest.mark.parametrize("resolve", [resolve_embedder, resolve_reranker])
@pytest.mark.parametrize(
    "spec", [None, 3, b"x", "", "a b", "a\0", "./missing", "custom:f", Axes, Scores, by_length_later]
)
def test_unusable_specs_are_refused(resolve, spec):
    with pytest.raises(InvalidInputError):
        resolve(spec)


def test_a_string_is_a_local_reranker():
    assert isinstance(resolve_reranker(DEFAULT_RERANKER), LocalReranker)


def test_a_custom_rerankers_scores_are_checked():
    scores = resolve_reranker(Scores([1, -2])).score("q", ["a", "b"])
    assert (scores.dtype, scores.tolist()) == (np.float32, [1, -2])
    for unusable in ([1], [1, float("nan")], None):
        with pytest.raises(ModelError):
            resolve_reranker(Scores(unusable)).score("q", ["a", "b"])
