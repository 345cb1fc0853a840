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
from hindsight_core.text.english import SOMEONE
from hindsight_core.text.shape import Shape

# A column that would be all zeros for this question may be left out.
Columns: TypeAlias = dict[str, NDArray[Any]]

_USUALLY_NEW = np.float32(0.15)
_ASKS_WHY = re.compile(
    r"\b(?:why|how come|reasons?|caused?|what (?:made|led))\b|[为為](?:什[么麼]|何|啥)|原因", re.IGNORECASE
)
_DESCRIBES_A_PERSON = re.compile(rf"(?i)(?:['’]s|\bmy|\bour) (?:{SOMEONE})\b")


def features(clues: Clues, near: Neighbourhood, nominations: Nominations) -> Columns:
    """Every feature, as a column with one value for each candidate."""
    columns = {
        **_match(clues, near),
        **_neighbours(clues, near),
        **_conversation(clues, near),
        **_shape(clues, near),
        **_people(clues, near),
        **_heads(clues, near),
        **_time(clues, near),
        **_graph(clues, near, nominations),
        **_reasons(clues, near, nominations),
        **_kinship(clues, near),
    }
    return columns | _trust(clues, columns)


def _match(clues: Clues, near: Neighbourhood) -> Columns:
    own, rows = near.own, near.candidates
    keyword, cosine, topic = near.keyword[own], near.cosine[own], near.topic[own]
    # A memory outside any conversation gets no help from neighbours, so its own match counts for more.
    alone = (near.at(-1) == 0) & (near.at(1) == 0)
    columns: Columns = {
        "keyword": keyword,
        "keyword_coverage": near.held[own] @ _shares(clues),
        "cosine": cosine,
        "topic": topic,
        "detail": near.detail[own],
        "alone_keyword": alone * keyword,
        "alone_topic": alone * topic,
        "exact": clues.keywords.exact[rows],
    }
    if foreign := clues.question.foreign:
        around = near.topic[near.within(2)].max(axis=0)
        columns |= {
            "foreign_keyword": foreign * keyword,
            "foreign_topic": foreign * (cosine + topic),
            "foreign_topic_near": foreign * around,
        }
    return columns


def _neighbours(clues: Clues, near: Neighbourhood) -> Columns:
    table, shares = clues.table, _shares(clues)
    keyword_before = near.keyword[near.at(-1)]
    before = near.rows[near.at(-1)]
    answers = table.shape[before] & Shape.QUESTION.value > 0
    continues = (before > 0) & (table.speaker[before] == table.speaker[near.candidates])
    return {
        "keyword_asked": answers * keyword_before,
        "topic_asked": answers * near.topic[near.at(-1)],
        "keyword_continued": continues * keyword_before,
        "topic_before2": near.topic[near.at(-2)],
        "detail_before": near.detail[near.at(-1)],
        "rarity_near": (near.held[near.within(2)].max(axis=0) @ _rarity(clues)).clip(max=25) / 5,
        "coverage_wide": near.held[near.within(REACH)].max(axis=0) @ shares,
        "topic_near": near.topic[near.within(2)].max(axis=0),
        "topic_wide": near.topic[near.within(REACH)].mean(axis=0),
        # The first turn that mentions a subject usually has the information about it.
        "keyword_first": (near.held[near.own] > near.held[near.around[:REACH]].max(axis=0)) @ shares,
    }


def _conversation(clues: Clues, near: Neighbourhood) -> Columns:
    table, own = clues.table, near.own
    groups, group = np.unique(table.conversation[near.candidates], return_inverse=True)
    counts = clues.keywords.counts_by(table.conversation, groups)
    shares = _shares(clues)
    keyword = (2 * counts / (counts + 1)) @ shares
    has_one = groups[group] > 0
    return {"conversation_keyword": np.where(has_one, keyword[group], near.held[own] @ shares)}


def _shape(clues: Clues, near: Neighbourhood) -> Columns:
    table, rows = clues.table, near.candidates
    shape = table.shape[rows]
    columns: Columns = {
        "question": shape & Shape.QUESTION.value > 0,
        "first_person": shape & Shape.FIRST_PERSON.value > 0,
        "length": np.log1p(table.length[rows].clip(max=40)),
        "novelty": np.log1p(_novelty(clues, rows).clip(max=15)),
        "opens": (near.at(-1) == 0) & (near.at(1) > 0),
    }
    if clues.question.asks_when:
        columns |= {"when_time_phrase": shape & Shape.TIME_PHRASE.value > 0, "when_dated": table.dated[rows]}
    if clues.question.asks_for_name:
        codes, code_at = np.unique(table.last_named[rows], return_inverse=True)
        is_news = [
            code not in clues.subjects.entities and table.entities.values[code] not in table.speakers.code
            for code in codes.tolist()
        ]
        columns["gives_name"] = np.array(is_news)[code_at] & (table.last_named[rows] > 0)
    if clues.question.shape & Shape.PAST_TENSE:
        columns["both_past"] = shape & Shape.PAST_TENSE.value > 0
    return columns


def _novelty(clues: Clues, rows: Rows) -> Floats:
    """How many of a row's words were new to the bank. Estimated, if the count would reveal hidden rows."""
    table = clues.table
    if (table.alive & ~clues.mask & (table.form == FORMS.index("passage"))).any():
        return table.length[rows] * _USUALLY_NEW
    return table.novelty[rows]


def _people(clues: Clues, near: Neighbourhood) -> Columns:
    table, rows, asked = clues.table, near.candidates, clues.question.shape
    spoke, assistant = clues.subjects.spoke[rows], table.is_assistant[rows]
    first_person = table.shape[rows] & Shape.FIRST_PERSON.value > 0
    columns: Columns = {
        "named_speaker": spoke,
        "named_speaker_on_self": spoke & first_person,
        "mentions_named": clues.subjects.mentioned[rows] & (table.speaker[rows] == 0),
        "assistant": assistant,
    }
    if asked & Shape.SECOND_PERSON and asked & Shape.PAST_TENSE:
        # "What did you recommend?", but not "can you recommend one?"
        columns["you_are_assistant"] = assistant
    elif asked & Shape.FIRST_PERSON:
        columns |= {"i_am_not_assistant": assistant, "i_on_self": first_person & ~assistant}
    return columns


def _heads(clues: Clues, near: Neighbourhood) -> Columns:
    """What the heads say of a row's sentences and of the question. An unread row is neutral."""
    table, sentences, intents = clues.table, near.sentences, clues.question.intents
    topic, is_reply = near.topic[near.own], table.is_assistant[near.candidates]
    personal = sentences.chance("fact", "taste", "limit", "plan", "event", "change")
    tells = sentences.best(personal, 0.5) - 0.5
    lasting = sentences.best(sentences.chance("taste", "limit"), 0)
    need = sentences.best(sentences.need * personal, 0)
    return {
        "sentence": sentences.best(sentences.closeness, topic),
        "sentence_telling": sentences.best(sentences.closeness * personal, topic / np.float32(2)),
        "personal": tells,
        "personal_for_lookup": tells * intents["lookup"],
        "personal_for_several": tells * intents["several"],
        "event_for_lookup": sentences.best(sentences.chance("event"), 0) * intents["lookup"],
        "taste_for_advice": lasting * intents["advice"],
        "need": need,
        "need_for_advice": need * intents["advice"],
        "plan_ahead": sentences.best(sentences.chance("plan"), 0) * (not clues.question.about_past),
        "small_talk": -sentences.best(-sentences.chance("chat"), 0),
        "only_asks": -sentences.best(-sentences.chance("ask", "chat") * (1 - personal), 0),
        "reply_asked_for": is_reply * intents["reply"],
        "reply_for_advice": is_reply * intents["advice"],
        "several_topic": topic * intents["several"],
        "several_keyword": near.keyword[near.own] * intents["several"],
    }


def _time(clues: Clues, near: Neighbourhood) -> Columns:
    if clues.question.window is None:
        return {}
    table, rows = clues.table, near.candidates
    first, last = map(to_micros, clues.question.window)
    start, end, said = table.start[rows], table.end[rows], table.said[rows]
    inside = (start <= last) & (end >= first)
    # A wide span, such as "last year", overlaps the day asked about but is a weak match for it.
    precision = inside * np.minimum((last - first + DAY) / (end - start + DAY), 1) * table.dated[rows]
    if clues.question.looks_ahead:
        return {"ahead_in_window": inside, "ahead_dated_in_window": precision}
    return {
        "in_window": inside,
        "dated_in_window": precision,
        # "What happened on 9 June?" gives nothing else to go by.
        "only_the_date": inside * (not clues.keywords.known.any()),
        "said_in_window": (said >= first) & (said <= last),
        "said_soon_after": (said > last) * np.exp(-np.abs(said - last) / (7 * DAY)),
    }


def _graph(clues: Clues, near: Neighbourhood, nominations: Nominations) -> Columns:
    if not nominations.hops:
        return {}
    shares = _shares(clues)
    reached, completes, closest = np.zeros((3, len(near.rows)), np.float32)
    for hop in nominations.hops:
        at: Rows = near.place[hop.rows]
        if not len(at := at[at > 0]):
            continue
        reached[at] = np.maximum(reached[at], hop.strength / len(hop.rows) ** 0.5)
        # The second hop should bring the words that the first one lacks.
        lacking = shares * (1 - near.held[near.place[hop.seed]])
        completes[at] = np.maximum(completes[at], hop.strength * near.held[at] @ lacking)
        closeness = np.exp(near.topic[at] - near.topic[at].max())
        closest[at] = np.maximum(closest[at], hop.strength * closeness)
    prefix = "described" if clues.question.describing else "graph"
    own = near.own
    return {
        f"{prefix}_hop": reached[own],
        f"{prefix}_hop_completes": completes[own],
        f"{prefix}_hop_closest": closest[own],
        "person_hop": closest[own] * bool(_DESCRIBES_A_PERSON.search(clues.question.text)),
    }


def _reasons(clues: Clues, near: Neighbourhood, nominations: Nominations) -> Columns:
    """Marks the causes of a hit, for "why" questions. Its weight is fixed, as the training data has none."""
    hops = [hop for hop in nominations.hops if hop.explains]
    if not hops or not _ASKS_WHY.search(clues.question.text):
        return {}
    explains = np.zeros(len(near.rows), np.float32)
    for hop in hops:
        np.maximum.at(explains, near.place[hop.rows], hop.strength)
    return {"gives_reason": explains[near.own]}


def _kinship(clues: Clues, near: Neighbourhood) -> Columns:
    """Likeness to the rows that hold a term, which finds the same thing under other words."""
    topics, held = near.topics[near.own], near.held[near.own]
    centres = near.held.T @ near.topics
    centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-3
    columns: Columns = {"like_missing_terms": ((topics @ centres.T) * (1 - held)) @ _shares(clues)}
    # A turn that resembles those before it continues a subject, and seldom has new information.
    for name, offset in (("before2", -2), ("before", -1), ("after2", 2)):
        columns[f"like_{name}"] = np.einsum("ij,ij->i", topics, near.topics[near.at(offset)])
    return columns


def _trust(clues: Clues, columns: Columns) -> Columns:
    """Keywords count for more when the question has many, and when the bank knows them all."""
    keywords = clues.keywords
    many = np.log1p(min(int(keywords.known.sum()), 10)) - 1.4
    known = float(keywords.rarity @ keywords.known) / max(float(keywords.rarity.sum()), 1e-6)
    return {
        "many_terms_coverage_wide": many * columns["coverage_wide"],
        "many_terms_conversation_keyword": many * columns["conversation_keyword"],
        "known_terms_keyword": known * columns["keyword"],
    }


def _rarity(clues: Clues) -> Floats:
    """Scaled so that a term of one row alone counts the same in a bank of any size."""
    return clues.keywords.rarity * (7 / clues.keywords.greatest_rarity)


def _shares(clues: Clues) -> Floats:
    """Each term's part in what the bank could match of the question."""
    rarity = clues.keywords.rarity * clues.keywords.known
    shares: Floats = rarity / max(float(rarity.sum()), 1e-6)
    return shares
