"""Fits recall's weights on the fitting splits, and writes them into the package.

python benchmarks/fit_ranker.py LOCOMO_FOLDER LONGMEMEVAL_FOLDER              # fit and write
python benchmarks/fit_ranker.py LOCOMO_FOLDER LONGMEMEVAL_FOLDER --validate   # leave each kind out in turn
"""

import argparse
import json
import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import corpora
import numpy as np
from corpora import SMALL_SIZES, Asked, Corpus, cut
from measures import percent, table
from probes import Outcome, Probe, run
from regression import Choice, fit_logistic, fit_softmax, matrix
from remembering import CACHE
from small_banks import broad_questions, small_banks
from two_hop import two_hop

from hindsight_core.providers.local import DEFAULT_EMBEDDER
from hindsight_core.providers.local.source import MULTILINGUAL_EMBEDDER
from hindsight_core.recall.rerank import blend_columns, read_with, reranker_signs, rivals_in
from hindsight_core.recall.select import Texts
from hindsight_core.recall.weights import ANY_EMBEDDER, FILE, RULES, SET_BY_HAND, Weights, weights_for
from hindsight_core.text.terms import terms

# The weights for any embedder are fitted on these together.
POOLED = (DEFAULT_EMBEDDER, MULTILINGUAL_EMBEDDER, "hash")
# These measure one embedder's scale or its languages, so they don't carry over to another.
PARTICULAR = ("cosine_absolute", "foreign_topic", "foreign_topic_near")
# What one question counts for. The small sets stand for most real use.
IMPORTANCE = {
    "locomo": 1,
    "notes": 0.4,
    "longmemeval": 6,
    "history": 2,
    "preferences": 1.5,
    "documents": 1.5,
    "assistant": 4,
    "messaging": 3,
    "chinese": 3,
    "implicit": 2,
    "two-hop": 0.7,
    "small": 0.7,
    "small chinese": 0.25,
}
# The features whose weight depends on the bank's size: meaning, and what a turn's form says of it.
BY_SIZE = ("topic", "detail", "alone_topic", "topic_asked", "topic_near", "topic_wide")
BY_SIZE += ("gives_name", "i_on_self", "novelty", "opens", "length", "question")
KINDS = (
    ("longmemeval", "history", "preferences", "assistant", "implicit"),
    ("locomo", "messaging", "chinese"),
    ("notes", "two-hop"),
    ("documents",),
)
PENALTY = 2.0
# In log odds. In the fitting chats in other languages it empties 8% more of the off-topic recalls, and 1% of
# the others.
STRICTER = 1.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("locomo", type=Path, nargs="?")
    parser.add_argument("longmemeval", type=Path, nargs="?")
    parser.add_argument("--embedder", action="append", help=f'a hub name, or "{ANY_EMBEDDER}"; may repeat')
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--keep-relevance", action="store_true", help="fit only the blend and the scale")
    parser.add_argument("--cache", type=Path, default=CACHE)
    arguments = parser.parse_args()
    sets = fitting_sets(arguments.locomo, arguments.longmemeval)
    for name in arguments.embedder or (DEFAULT_EMBEDDER, MULTILINGUAL_EMBEDDER, ANY_EMBEDDER):
        # Embedding LongMemEval for each of the other embedders would take hours.
        own = [corpus for corpus in sets if name == DEFAULT_EMBEDDER or corpus.group != "longmemeval"]
        fitting = Fitting(name, own, arguments.cache)
        if arguments.validate:
            validate(fitting)
        else:
            write(name, fitting.fit(weights_for(name) if arguments.keep_relevance else None))


def fitting_sets(locomo: Path | None, longmemeval: Path | None) -> list[Corpus]:
    sets = corpora.locomo(locomo, "fit") + corpora.notes(locomo, "fit") if locomo else []
    sets += (
        [one for one in corpora.longmemeval(longmemeval, "fit") if one.questions[0].evidence]
        if longmemeval
        else []
    )
    sets += [*corpora.invented("fit"), corpora.implicit("fit"), *two_hop("fit"), *small_banks("fit")]
    return [*sets, corpora.preferences("fit"), *corpora.histories("fit"), *corpora.documents()]


class Fitting:
    def __init__(self, name: str, sets: list[Corpus], cache: Path) -> None:
        self.name, self.sets, self.cache = name, sets, cache
        # They set the scale only, and only for the embedder that reads them.
        self.languages = corpora.languages() if name == MULTILINGUAL_EMBEDDER else []
        self.embedders = POOLED if name == ANY_EMBEDDER else (name,)
        self.left_out = PARTICULAR if name == ANY_EMBEDDER else ()
        latin_only = name not in (ANY_EMBEDDER, MULTILINGUAL_EMBEDDER)
        self.unfitted = Weights({}, {}, {}, {}, latin_only=latin_only)
        # Most of the embedders that these weights will serve can't read Chinese.
        sets = [x for x in sets if x.group != "small chinese" or name != ANY_EMBEDDER]
        self.questions = [
            Probe(corpus, asked, corpus.before(asked)) for corpus in sets for asked in corpus.questions
        ]
        self.questions += young_probes(sets)

    def outcomes(self, probes: Sequence[Probe], weights: Weights, embedder: str) -> list[Outcome]:
        with corpora.open_store(self.cache, embedder, self.sets + self.languages) as memory:
            return list(run(memory, probes, weights))

    def pooled(self, probes: Sequence[Probe], weights: Weights) -> list[Outcome]:
        """The embedders take turns, so that pooling them costs no more than one."""
        count = len(self.embedders)
        return [
            x for n, name in enumerate(self.embedders) for x in self.outcomes(probes[n::count], weights, name)
        ]

    def fit(self, kept: Weights | None) -> Weights:
        weights = kept or self.relevance(
            [x for name in self.embedders for x in self.outcomes(self.questions, self.unfitted, name)]
        )
        spoken = [probe for probe in self.questions if probe.corpus.group != "notes"]
        weights = self.blended(weights, self.pooled(spoken, weights))
        foreign = [Probe(corpus, asked) for corpus in self.languages for asked in corpus.questions]
        examples = self.pooled(calibration_probes(self.sets) + foreign, weights)
        signs = [x.ranking.signs for x in examples]
        reranked = [x.ranking.signs | reranker_signs(x.question, self.logits(x)) for x in examples]
        return replace(
            weights, bearing=self.bearing(examples, signs), bearing_reranked=self.bearing(examples, reranked)
        )

    def relevance(self, outcomes: Sequence[Outcome], without: Collection[str] = ()) -> Weights:
        names = sorted(
            {x for o in outcomes for x in o.ranking.features}
            - {*RULES, *SET_BY_HAND, *self.left_out, *without}
        )
        small = [name for name in names if name in BY_SIZE]
        choices = [
            Choice(
                np.hstack([features_of(x, names), self.smallness(x) * features_of(x, small)]),
                x.right,
                importance(x.probe) / len(self.embedders),
            )
            for x in outcomes
        ]
        fitted = fit_softmax(choices, PENALTY).tolist()
        return replace(
            self.unfitted,
            relevance=dict(zip(names, fitted, strict=False)) | RULES,
            small=dict(zip(small, fitted[len(names) :], strict=True)),
        )

    def smallness(self, outcome: Outcome) -> float:
        return self.unfitted.smallness(outcome.probe.size, outcome.question.foreign)

    def blended(self, weights: Weights, outcomes: Sequence[Outcome]) -> Weights:
        choices = []
        for x in outcomes:
            if (count := rivals_in(x.ranking)) == 1 or not x.right[:count].any():
                continue
            columns = blend_columns(x.question, self.logits(x))
            columns |= {
                "relevance": x.ranking.relevance[:count],
                "small": self.smallness(x) * columns["reranker"],
            }
            features = matrix(columns, ("relevance", "reranker", "foreign_reranker", "small"))
            choices.append(Choice(features, x.right[:count], importance(x.probe)))
        relevance, *rest = fit_softmax(choices, PENALTY).tolist()
        reranker, foreign, small = (max(weight / relevance, 0) for weight in rest)
        blend = {"reranker": reranker, "foreign_reranker": foreign}
        return replace(weights, blend=blend, small={**weights.small, "reranker": small})

    def bearing(self, examples: Sequence[Outcome], signs: Sequence[dict[str, float]]) -> dict[str, float]:
        names = [name for name in signs[0] if name not in (*self.left_out, "identifier")]
        features = np.array([[row[name] for name in names] for row in signs])
        labels = np.array([float(bool(x.probe.asked.evidence)) for x in examples])
        # Someone else's question may well touch on this bank, so it counts for less.
        importance = np.array([0.3 if x.probe.asked.kind == "another's" else 1.0 for x in examples])
        fitted = dict(zip(names, fit_logistic(features, labels, importance, PENALTY).tolist(), strict=True))
        return fitted | {"foreign": fitted["foreign"] - STRICTER * bool(self.languages)}

    def logits(self, outcome: Outcome) -> np.ndarray:
        count = rivals_in(outcome.ranking)
        return read_with(corpora.RERANKER, outcome.question, outcome.ranking, Texts(outcome.load), count)[1]


def features_of(outcome: Outcome, names: Sequence[str]) -> np.ndarray:
    return matrix(outcome.ranking.features, names)[outcome.ranking.places]


def importance(probe: Probe) -> float:
    return IMPORTANCE[probe.corpus.group] if probe.only is None or probe.asked.at else 0.7


def young_probes(sets: Sequence[Corpus]) -> list[Probe]:
    """The conversations as they were when short. Their questions share words with the answer, as many do."""
    chance = random.Random(0)
    return [
        Probe(corpus, asked, cut(corpus, size, asked.evidence, chance))
        for corpus in sets
        if corpus.group in ("assistant", "messaging", "chinese", "implicit", "notes")
        for size in (6, 20)
        for asked in corpus.questions[: 12 if corpus.group == "notes" else None]
    ]


def calibration_probes(sets: Sequence[Corpus]) -> list[Probe]:
    """Questions that a bank bears on and ones that it doesn't, about evenly, for banks of every size."""
    chance = random.Random(0)
    off_topic = [Asked(text, frozenset(), "off-topic") for text in corpora.off_topic("fit")]
    probes = []
    small = [corpus for corpus in sets if corpus.group.startswith("small")]
    long = [corpus for corpus in sets if corpus.group == "longmemeval"]
    sets = [
        corpus for corpus in sets if corpus.group not in ("longmemeval", "history") and corpus not in small
    ]
    probes += [
        Probe(corpus, asked) for corpus in long for asked in (*corpus.questions, chance.choice(off_topic))
    ]
    for corpus in (corpus for corpus in sets if corpus.group != "two-hop"):
        is_large = corpus.group in ("locomo", "notes")
        others = [x for other in sets if other.name != corpus.name for x in other.questions[:35]]
        for size in (None, *SMALL_SIZES):
            count = (60 if size is None else 8) if is_large else (35 if size else 70)
            count //= 3 if corpus.group == "documents" else 1
            count *= 2 if corpus.group == "implicit" else 1
            asked = (chance.sample(corpus.questions, len(corpus.questions)) * 5)[:count]
            asked += chance.sample(off_topic, min(count, len(off_topic)))
            asked += [Asked(x.text, frozenset(), "another's") for x in chance.sample(others, count // 4)]
            asked = [as_keywords(x) if chance.random() < 0.15 else x for x in asked]
            probes += [Probe(corpus, x, size and cut(corpus, size, x.evidence, chance)) for x in asked]
    for corpus in small:
        asked = corpus.questions[:3] + chance.sample(off_topic, 3)
        broad = broad_questions("fit", corpus)
        probes += [Probe(corpus, x) for x in asked + chance.sample(broad, min(len(broad), 1))]
    return probes


def as_keywords(asked: Asked) -> Asked:
    """As an agent would search, so that the calibration doesn't lean on a question mark."""
    words = [word.strip("?？.,!") for word in asked.text.split() if terms(word)]
    return replace(asked, text=" ".join(words) or asked.text)


def held_out(
    fitting: Fitting, outcomes: Sequence[Outcome], without: Collection[str] = ()
) -> Iterator[tuple[Outcome, np.ndarray]]:
    """Each outcome with its relevance under weights that were fitted on no data of its kind."""
    for kind in KINDS:
        weights = fitting.relevance([x for x in outcomes if x.probe.corpus.group not in kind], without)
        for x in outcomes:
            if x.probe.corpus.group in kind and (x.probe.only is None or x.probe.asked.at):
                coefficients = weights.coefficients(fitting.smallness(x))
                yield x, features_of(x, list(coefficients)) @ np.array(list(coefficients.values()))


def validate(fitting: Fitting) -> None:
    seen = [
        x for name in fitting.embedders for x in fitting.outcomes(fitting.questions, fitting.unfitted, name)
    ]
    found: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    for x, relevance in held_out(fitting, seen):
        figures = (*(x.recall_at(k, relevance) for k in (3, 10, 20)), x.recall_at(10, fusion(x)))
        found[x.probe.corpus.group].append(figures)
    rows = ([group, *map(percent, zip(*figures, strict=True))] for group, figures in sorted(found.items()))
    table([f"{fitting.name}, with its kind left out", "@3", "@10", "@20", "rank fusion @10"], rows)


def fusion(outcome: Outcome) -> np.ndarray:
    """Reciprocal rank fusion of the arms: the baseline."""
    fused: dict[int, float] = defaultdict(float)
    for hits in outcome.ranking.nominations.hits.values():
        for place, row in enumerate(hits.found.tolist()):
            fused[row] += 1 / (61 + place)
    return np.array([fused[row] for row in outcome.ranking.rows.tolist()])


def write(name: str, weights: Weights) -> None:
    fitted = json.loads(FILE.read_text("utf-8"))
    fitted[name] = {
        part: {key: round(x, 4) for key, x in value.items()} if isinstance(value, dict) else value
        for part, value in asdict(weights).items()
    }
    # Whole or not at all, for whoever is recalling meanwhile.
    draft = FILE.with_suffix(".tmp")
    draft.write_text(json.dumps(fitted, indent=1) + "\n", "utf-8")
    draft.replace(FILE)
    print(f"Wrote the weights for {name}")


if __name__ == "__main__":
    main()
