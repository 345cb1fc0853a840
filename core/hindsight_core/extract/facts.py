"""From the model's reply to facts. The model only copies words; this checks them and works out the dates."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, get_args

from hindsight_core.extract.copies import fold, holds_name, locate, mention
from hindsight_core.extract.grounding import Grounds, GroundText, Span
from hindsight_core.extract.prompt import ABOUT, Prompt, speaker_of
from hindsight_core.heads.times import times_in
from hindsight_core.models.entry import ABOUT_PREFIX, Entry, Link
from hindsight_core.models.values import ROLES, Kind, mend
from hindsight_core.ports import Embedder
from hindsight_core.retain.passages import distinct, when
from hindsight_core.text.claims import details
from hindsight_core.text.dates import has_time_phrase
from hindsight_core.text.indexing import keyword_text
from hindsight_core.text.names import find_names, name_key
from hindsight_core.text.shape import Shape, shape_of

_LONGEST_FACT = 1200
_LONGEST_NAME = 120
_MOST_OF_A_LIST = 32
_CLAUSE_BREAK = re.compile(r"[,;:.!?]\s|[\n—，；。！？]|\s-\s|\b(?:and|but|because|so|since|as|though)\b")
_SAME_ONE = re.compile(
    r"\ba\.?k\.?a\b|\bknown as\b|\bcall(?:s|ed)?\b|\b(?:go|goes|went) by\b|\b(?:short|stands) for\b"
    r"|\bfor short\b|name[ds]?\b|\balias\b|\babbreviat|\bformerly\b|\bthe same\b|\bi\.e\b|[(=]"
    r"|叫|称|就是|[又别小原改]名|[外绰]号"
)


@dataclass(frozen=True)
class Fact(GroundText):
    """A checked fact, with what the later steps need to know of how it was made."""

    entry: Entry
    subject: str
    because: str = ""


def listed_facts(reply: Any) -> list[Any]:
    """The reply's list of facts. Only its shape is checked here; each item is checked later."""
    items = reply.get("facts") if isinstance(reply, Mapping) else reply
    if not isinstance(items, list):
        raise ValueError('the reply must be an object with a list "facts"')
    return items


def checked_facts(prompt: Prompt, items: list[Any], notes: Counter[str], embedder: Embedder) -> list[Fact]:
    """The items that pass every check, as linked facts. `notes` counts what was dropped, and why."""
    checker = _Checker(prompt, notes, Grounds(prompt, embedder))
    facts = [fact for item in items if (fact := checker.fact(item))]
    if checker.verbatim:
        facts = _one_for_each_passage(facts)
    facts = list({(fact.passage.id, fold(fact.entry.text)): fact for fact in facts}.values())
    facts.sort(key=lambda fact: (fact.passage.arrival, fact.span))
    for fact in facts:
        source = Link("supports", fact.passage.id, fact.quote)
        borrowed = (Link("borrows", shown.id) for shown in prompt.shown if shown.id != fact.passage.id)
        fact.entry.links = (source, *borrowed, *_cause(fact, facts, prompt))
    return facts


class _Checker:
    def __init__(self, prompt: Prompt, notes: Counter[str], grounds: Grounds) -> None:
        self.verbatim = prompt.settings.retain_extraction_mode == "verbatim"
        self._prompt = prompt
        self._notes = notes
        self._wording = fold(prompt.wording())
        self._grounds = grounds
        self._given: Counter[tuple[str, str]] = Counter()

    def fact(self, item: object) -> Fact | None:
        if not isinstance(item, Mapping) or not (self.verbatim or _text(item, "text")):
            self._notes["dropped_malformed"] += 1
            return None
        if (source := self._source(item)) is None:
            self._notes["dropped_bad_quote"] += 1
            return None
        passage, span = source.passage, source.span
        text = passage.text if self.verbatim else _text(item, "text")
        if not self.verbatim and (fault := self._fault(text, source)):
            self._notes[fault] += 1
            return None
        entry = self._entry(item, text, passage, span)
        if self.verbatim:
            return Fact(passage, (0, len(text)), entry, "")
        entry.relations = tuple(self._relations(item))
        entry.aliases = tuple(self._aliases(item, passage))
        related = [name for first, _, last in entry.relations for name in (first, last)]
        entry.names = _named([*entry.names, *related, *(name for pair in entry.aliases for name in pair)])
        return Fact(passage, span, entry, _text(item, "subject"), _text(item, "because"))

    def _source(self, item: Mapping[str, Any]) -> GroundText | None:
        """The passage that holds the quote. If several do, the one that best fits the fact's text."""
        quote, text = _text(item, "quote"), _text(item, "text")
        passages = self._prompt.passages
        found = [GroundText(passage, span) for passage in passages if (span := locate(quote, passage.text))]
        if len(found) < 2:
            return next(iter(found), None)
        fits = [(*self._grounds.fit(text, source), source.quote == source.passage.text) for source in found]
        best = [source for source, fit in zip(found, fits, strict=True) if fit == max(fits)]
        if not self.verbatim and len({speaker_of(source.passage) for source in best}) > 1:
            return None
        # If the same fact comes twice for words that were said twice, each passage gets one.
        self._given[quote, text] += 1
        return best[(self._given[quote, text] - 1) % len(best)]

    def _fault(self, text: str, source: GroundText) -> str | None:
        if len(text) > _LONGEST_FACT:
            return "dropped_malformed"
        if not all(self._knows(name) for name in find_names(text)):
            return "dropped_unknown_name"
        if fault := self._grounds.fault(text, source):
            return fault
        # A "not" may come just before the quote. In a quote of several clauses, it may not apply to the fact.
        clause = _CLAUSE_BREAK.split(source.passage.text[: source.span[0]])[-1] + source.quote
        is_one = not _CLAUSE_BREAK.search(source.quote.rstrip("。！？"))
        if is_one and details(clause).negated and not details(text).negated:
            return "dropped_lost_negation"
        return None

    def _knows(self, name: str) -> bool:
        return len(name) <= _LONGEST_NAME and holds_name(self._wording, name)

    def _entry(self, item: Mapping[str, Any], text: str, passage: Entry, span: Span) -> Entry:
        entry = Entry(text=text, type=passage.type, form="fact", mentioned_at=passage.mentioned_at)
        if item.get("kind") in get_args(Kind) and not self.verbatim:
            entry.kind = item["kind"]
        if item.get("about") in ABOUT and not self.verbatim:
            entry.topics = (ABOUT_PREFIX + item["about"],)
        entry.occurred_start, entry.occurred_end = self._time(_text(item, "when"), passage, span)
        dated = entry.occurred_start or has_time_phrase(text)
        entry.shape = int(shape_of(text) | (Shape.TIME_PHRASE if dated else 0))
        entry.terms = keyword_text(text, passage.context)
        names = (mend(name).strip() for name in _list(item, "entities") if isinstance(name, str))
        offered = [name for name in names if name]
        known = [name for name in offered if self._knows(name)]
        self._notes["ignored_entities"] += len(offered) - len(known)
        speakers = (speaker_of(entry) for entry in self._prompt.shown)
        named_speakers = [name for name in speakers if mention(name, fold(text))]
        labelled = list(self._labels(item.get("labels")))
        by_rule = passage.names if self.verbatim else [*named_speakers, *find_names(text)]
        entry.names = _named([*known, *by_rule, *(label for label, _ in labelled)])
        entry.labels = tuple(label for label, is_tag in labelled if is_tag)
        return entry

    def _time(self, phrase: str, passage: Entry, quoted: Span) -> tuple[datetime | None, datetime | None]:
        """When it happened. The phrase is read in its passage, as the tense says which June is meant."""
        where, copied = quoted, False
        if inside := locate(phrase, passage.text[slice(*quoted)]):
            where, copied = (quoted[0] + inside[0], quoted[0] + inside[1]), True
        elif outside := locate(phrase, passage.text):
            where, copied = outside, True
        elif phrase:
            self._notes["ignored_times"] += 1
        for span in times_in(passage.text, passage.mentioned_at):
            if _overlap(where, (span.position, span.position + len(span.phrase))):
                return span.start, span.end
        return when(passage.text[slice(*where)], passage.mentioned_at) if copied else (None, None)

    def _labels(self, given: object) -> Iterator[tuple[str, bool]]:
        """Each allowed label, and whether it is a tag. Not every provider enforces the schema's enums."""
        for label in self._prompt.settings.entity_labels:
            value = given.get(label.key) if isinstance(given, Mapping) else None
            listed = value if isinstance(value, list) else [value]
            offered = [choice for choice in listed if choice not in (None, "")]
            allowed = [option.value for option in label.values if option.value in offered]
            if label.type == "value" and len(allowed) > 1:
                allowed = []
            self._notes["ignored_labels"] += len(offered) - len(allowed)
            self._notes["missing_labels"] += not offered and not label.optional
            yield from ((f"{label.key}:{choice}", label.tag) for choice in allowed)

    def _relations(self, item: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
        for relation in _list(item, "relations"):
            first, verb, last = (_text(relation, key) for key in ("subject", "predicate", "object"))
            if 0 < len(verb) <= _LONGEST_NAME and self._knows(first) and self._knows(last):
                yield first, verb, last
            else:
                self._notes["ignored_relations"] += 1

    def _aliases(self, item: Mapping[str, Any], passage: Entry) -> Iterator[tuple[str, str]]:
        for pair in _list(item, "aliases"):
            alias, name = _text(pair, "alias"), _text(pair, "name")
            if _says_they_are_one(passage, alias, name):
                yield alias, name
            else:
                self._notes["ignored_aliases"] += 1


def _says_they_are_one(passage: Entry, alias: str, name: str) -> bool:
    """Whether the passage itself equates the names. A wrong alias merges two people across the bank."""
    if len(_named([alias, name])) < 2:
        return False
    said = fold(passage.text)
    shorter, longer = sorted((fold(alias), fold(name)), key=len)
    # "Ann" inside "Ann Lee" is no second mention.
    apart = ((longer, said), (shorter, said.replace(longer, " ") if mention(shorter, longer) else said))
    own = fold(speaker_of(passage)) if passage.shape & Shape.FIRST_PERSON else None
    if not all(key == own or mention(key, text) for key, text in apart):
        return False
    equated = any(f"{one} is {other}" in said for one, other in ((shorter, longer), (longer, shorter)))
    return equated or _SAME_ONE.search(said) is not None


def _cause(fact: Fact, facts: list[Fact], prompt: Prompt) -> list[Link]:
    """A link to the fact that quotes this fact's reason, or else to the other passage that gives it."""
    nearest_first = sorted(prompt.shown, key=lambda entry: abs(entry.arrival - fact.passage.arrival))
    for passage in nearest_first if fact.because else ():
        if (span := locate(fact.because, passage.text)) is None:
            continue
        # A fact with the same reason is another effect of it.
        its_facts = (other for other in facts if other.passage is passage)
        others = [other for other in its_facts if fold(other.because) != fold(fact.because)]
        if quoting := [other for other in others if _overlap(other.span, span)]:
            return [Link("causes", min(quoting, key=lambda other: len(other.quote)).entry.id)]
        return [] if passage is fact.passage else [Link("causes", passage.id)]
    return []


def _one_for_each_passage(facts: list[Fact]) -> list[Fact]:
    merged: dict[str, Fact] = {}
    for fact in facts:
        first = merged.setdefault(fact.passage.id, fact).entry
        dated = first if first.occurred_start else fact.entry
        names = distinct(first.names + fact.entry.names)
        labels = tuple(dict.fromkeys(first.labels + fact.entry.labels))
        merged[fact.passage.id] = replace(fact, entry=replace(dated, names=names, labels=labels))
    return list(merged.values())


def _named(names: list[str]) -> tuple[str, ...]:
    return distinct(name for name in names if name_key(name) not in ROLES)


def _overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _text(item: object, key: str) -> str:
    value = item.get(key) if isinstance(item, Mapping) else None
    return " ".join(mend(value).split()) if isinstance(value, str) else ""


def _list(item: Mapping[str, Any], key: str) -> list[Any]:
    value = item.get(key)
    return value[:_MOST_OF_A_LIST] if isinstance(value, list) else []
