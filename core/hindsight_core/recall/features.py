"""What the learned score knows of each candidate. Each function is one group of named columns."""

import re
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hindsight_core.index.table import FORMS
from hindsight_core.models.times import to_micros
from hindsight_core.ports import Floats, Rows
from hindsight_core.recall.arms import DAY, Nominations
from hindsight_core.recall.clues import Clues
from hindsight_core.recall.neighbourhood import REACH, Neighbourhood
from hindsight_core.text.shape import Shape

# A column that would be all zeros for this question may be left out.
Columns: TypeAlias = dict[str, NDArray[Any]]

_USUALLY_NEW = np.float32(0.15)
_ASKS_WHY = re.compile(
    r"\b(?:why|how come|reasons?|caused?|what (?:made|led))\b|[为為](?:什[么麼]|何|啥)|原因", re.IGNORECASE
)


def features(evidence: Clues, context: Neighbourhood, nominations: Nominations) -> Columns:
    columns = {
        **_match(evidence, context),
        **_neighbours(evidence, context),
        **_conversation(evidence, context),
        **_shape(evidence, context),
        **_people(evidence, context),
        **_time(evidence, context),
        **_graph(evidence, context, nominations),
        **_reasons(evidence, context, nominations),
        **_kinship(evidence, context),
    }
    return columns | _trust(evidence, columns)


def _match(evidence: Clues, context: Neighbourhood) -> Columns:
    own, rows = context.own, context.candidates
    keyword, cosine, topic = context.keyword[own], context.cosine[own], context.topic[own]
    # A note has no neighbours to speak for it, so its own evidence counts for more.
    alone = (context.at(-1) == 0) & (context.at(1) == 0)
    columns: Columns = {
        "keyword": keyword,
        "keyword_coverage": context.held[own] @ _shares(evidence),
        "cosine": cosine,
        "topic": topic,
        "detail": context.detail[own],
        "alone_keyword": alone * keyword,
        "alone_topic": alone * topic,
        "exact": evidence.keywords.exact[rows],
    }
    if foreign := evidence.question.foreign:
        around = context.topic[context.within(2)].max(axis=0)
        columns |= {
            "foreign_keyword": foreign * keyword,
            "foreign_topic": foreign * (cosine + topic),
            "foreign_topic_near": foreign * around,
        }
    return columns


def _neighbours(evidence: Clues, context: Neighbourhood) -> Columns:
    table, shares = evidence.table, _shares(evidence)
    keyword_before = context.keyword[context.at(-1)]
    before = context.rows[context.at(-1)]
    answers = table.shape[before] & Shape.QUESTION.value > 0
    continues = (before > 0) & (table.speaker[before] == table.speaker[context.candidates])
    return {
        "keyword_asked": answers * keyword_before,
        "topic_asked": answers * context.topic[context.at(-1)],
        "keyword_continued": continues * keyword_before,
        "topic_before2": context.topic[context.at(-2)],
        "detail_before": context.detail[context.at(-1)],
        "rarity_near": (context.held[context.within(2)].max(axis=0) @ _rarity(evidence)).clip(max=25) / 5,
        "coverage_wide": context.held[context.within(REACH)].max(axis=0) @ shares,
        "topic_near": context.topic[context.within(2)].max(axis=0),
        "topic_wide": context.topic[context.within(REACH)].mean(axis=0),
        # The first turn to bring a subject up is usually the one that tells of it.
        "keyword_first": (context.held[context.own] > context.held[context.around[:REACH]].max(axis=0))
        @ shares,
    }


def _conversation(evidence: Clues, context: Neighbourhood) -> Columns:
    table, own = evidence.table, context.own
    groups, group = np.unique(table.conversation[context.candidates], return_inverse=True)
    counts = evidence.keywords.counts_by(table.conversation, groups)
    shares = _shares(evidence)
    keyword = (2 * counts / (counts + 1)) @ shares
    has_one = groups[group] > 0
    return {"conversation_keyword": np.where(has_one, keyword[group], context.held[own] @ shares)}


def _shape(evidence: Clues, context: Neighbourhood) -> Columns:
    table, rows = evidence.table, context.candidates
    shape = table.shape[rows]
    columns: Columns = {
        "question": shape & Shape.QUESTION.value > 0,
        "first_person": shape & Shape.FIRST_PERSON.value > 0,
        "length": np.log1p(table.length[rows].clip(max=40)),
        "novelty": np.log1p(_novelty(evidence, rows).clip(max=15)),
        "opens": (context.at(-1) == 0) & (context.at(1) > 0),
    }
    if evidence.question.asks_when:
        columns |= {"when_time_phrase": shape & Shape.TIME_PHRASE.value > 0, "when_dated": table.dated[rows]}
    if evidence.question.asks_for_name:
        codes, code_at = np.unique(table.last_named[rows], return_inverse=True)
        is_news = [
            code not in evidence.subjects.entities and table.entities.values[code] not in table.speakers.code
            for code in codes.tolist()
        ]
        columns["gives_name"] = np.array(is_news)[code_at] & (table.last_named[rows] > 0)
    if evidence.question.shape & Shape.PAST_TENSE:
        columns["both_past"] = shape & Shape.PAST_TENSE.value > 0
    return columns


def _novelty(evidence: Clues, rows: Rows) -> Floats:
    """How many of a row's words were new to the bank; a guess, where that would tell of hidden rows."""
    table = evidence.table
    if (table.alive & ~evidence.mask & (table.form == FORMS.index("passage"))).any():
        return table.length[rows] * _USUALLY_NEW
    return table.novelty[rows]


def _people(evidence: Clues, context: Neighbourhood) -> Columns:
    table, rows, asked = evidence.table, context.candidates, evidence.question.shape
    spoke, assistant = evidence.subjects.spoke[rows], table.is_assistant[rows]
    first_person = table.shape[rows] & Shape.FIRST_PERSON.value > 0
    columns: Columns = {
        "named_speaker": spoke,
        "named_speaker_on_self": spoke & first_person,
        "mentions_named": evidence.subjects.mentioned[rows] & (table.speaker[rows] == 0),
        "assistant": assistant,
    }
    if asked & Shape.SECOND_PERSON and asked & Shape.PAST_TENSE:
        # "What did you recommend?", but not "can you recommend one?"
        columns["you_are_assistant"] = assistant
    elif asked & Shape.FIRST_PERSON:
        columns |= {"i_am_not_assistant": assistant, "i_on_self": first_person & ~assistant}
    return columns


def _time(evidence: Clues, context: Neighbourhood) -> Columns:
    if evidence.question.window is None:
        return {}
    table, rows = evidence.table, context.candidates
    first, last = map(to_micros, evidence.question.window)
    start, end, said = table.start[rows], table.end[rows], table.said[rows]
    inside = (start <= last) & (end >= first)
    # "Last year" overlaps the day in question, but hardly points to it.
    precision = inside * np.minimum((last - first + DAY) / (end - start + DAY), 1) * table.dated[rows]
    if evidence.question.looks_ahead:
        return {"ahead_in_window": inside, "ahead_dated_in_window": precision}
    return {
        "in_window": inside,
        "dated_in_window": precision,
        "said_in_window": (said >= first) & (said <= last),
        "said_soon_after": (said > last) * np.exp(-np.abs(said - last) / (7 * DAY)),
    }


def _graph(evidence: Clues, context: Neighbourhood, nominations: Nominations) -> Columns:
    if not nominations.hops:
        return {}
    shares = _shares(evidence)
    reached, completes, closest = np.zeros((3, len(context.rows)), np.float32)
    for hop in nominations.hops:
        at: Rows = context.place[hop.rows]
        if not len(at := at[at > 0]):
            continue
        reached[at] = np.maximum(reached[at], hop.strength / len(hop.rows) ** 0.5)
        # The second hop should bring the words that the first one lacks.
        lacking = shares * (1 - context.held[context.place[hop.seed]])
        completes[at] = np.maximum(completes[at], hop.strength * context.held[at] @ lacking)
        closeness = np.exp(context.topic[at] - context.topic[at].max())
        closest[at] = np.maximum(closest[at], hop.strength * closeness)
    prefix = "described" if evidence.question.describing else "graph"
    own = context.own
    return {
        f"{prefix}_hop": reached[own],
        f"{prefix}_hop_completes": completes[own],
        f"{prefix}_hop_closest": closest[own],
    }


def _reasons(evidence: Clues, context: Neighbourhood, nominations: Nominations) -> Columns:
    """Its weight is fixed, as the banks that the others are fitted on have no causal edges."""
    hops = [hop for hop in nominations.hops if hop.explains]
    if not hops or not _ASKS_WHY.search(evidence.question.text):
        return {}
    explains = np.zeros(len(context.rows), np.float32)
    for hop in hops:
        np.maximum.at(explains, context.place[hop.rows], hop.strength)
    return {"gives_reason": explains[context.own]}


def _kinship(evidence: Clues, context: Neighbourhood) -> Columns:
    """Likeness to the rows that hold a term, which finds the same thing under other words."""
    topics, held = context.topics[context.own], context.held[context.own]
    centres = context.held.T @ context.topics
    centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-3
    columns: Columns = {"like_missing_terms": ((topics @ centres.T) * (1 - held)) @ _shares(evidence)}
    # A turn that resembles those before it goes on with a subject, and seldom brings the news.
    for name, offset in (("before2", -2), ("before", -1), ("after2", 2)):
        columns[f"like_{name}"] = np.einsum("ij,ij->i", topics, context.topics[context.at(offset)])
    return columns


def _trust(evidence: Clues, columns: Columns) -> Columns:
    """Keywords count for more when the question has many, and when the bank knows them all."""
    keywords = evidence.keywords
    many = np.log1p(min(int(keywords.known.sum()), 10)) - 1.4
    known = float(keywords.rarity @ keywords.known) / max(float(keywords.rarity.sum()), 1e-6)
    return {
        "many_terms_coverage_wide": many * columns["coverage_wide"],
        "many_terms_conversation_keyword": many * columns["conversation_keyword"],
        "known_terms_keyword": known * columns["keyword"],
    }


def _rarity(evidence: Clues) -> Floats:
    """Scaled so that a term of one row alone counts the same in a bank of any size."""
    return evidence.keywords.rarity * (7 / evidence.keywords.greatest_rarity)


def _shares(evidence: Clues) -> Floats:
    """Each term's part in what the bank could match of the question."""
    rarity = evidence.keywords.rarity * evidence.keywords.known
    shares: Floats = rarity / max(float(rarity.sum()), 1e-6)
    return shares
