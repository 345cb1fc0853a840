"""From an English subject and predicate to frames: apply the rules, and check each value fits its slot."""

import re
from typing import NamedTuple

from hindsight_core.text.english import is_common, word_set
from hindsight_core.text.names import name_key
from hindsight_core.text.patterns import regex

from .claim import ATTRIBUTE, VERB, Frame, Parsed
from .english_rules import RULES, Rule
from .english_values import Value, read_value, stems
from .english_words import (
    DESCRIPTIONS,
    FLEETING,
    FREE_VALUED,
    HABITS,
    KIN,
    NOT_EMPLOYERS,
    OCCUPATIONS,
    SAME_NOUN,
    SEVERAL,
    SHARED,
    SINGULAR,
    STATES,
)
from .families import FAMILY
from .places import is_place, is_town, place_key

_NOTHING = Value("", (), frozenset(), frozenset(), False, "")
_ACTIVITIES = word_set("""
    run jog swim cycle bike walk hike climb ski surf dance sing paint draw knit sew bake cook garden meditate
    read smoke vape drink drive volunteer teach
""")
_NEEDS_MEASURE = word_set("make spend start begin finish end leave open close expire depart meet")
_LINK = regex(r"(?:(?:due|scheduled|set|planned|called|named|on|for|by|about|around|only) )+", re.I)
_INSTEAD = regex(r" (?:instead of|rather than) .+")
_COUNTED = regex(r" \w+ (?:minutes?|hours?|days?|weeks?|people|members)")
_LOCATED = regex(r"(?:in|at|under|behind|inside) ", re.I)
_DWELLING = regex(r"(?:an? |the )?(?:\w+ ){0,2}(?:flat|apartment|house|place|town|village) in ", re.I)
_PLACE_WORD = regex(
    r"^(?:new|port|fort|lake|long|little|grand) | (?:city|beach|springs|falls|park|bay|hills?)$"
)
_TRADE = regex(r"\w{3,}(?:er|or|ist|ian)")
_FIRM_SUFFIX = frozenset({"inc", "ltd", "llc", "corp", "gmbh"})
_ATTRIBUTE_SLOTS = {"employer": "employer", "company": "employer", "home": "home", "job": "job", "age": "age"}
_NOT_OF_THE_NAME = frozenset({"new", "current", "all-time", "absolute", "date", "time"})


class Subject(NamedTuple):
    key: str
    owner: str = ""  # whose it is, in "my editor" and "Pavo's dog"
    noun: str = ""  # empty for a person spoken of by name or as "I"
    vague: bool = False


class Predicate(NamedTuple):
    verb: str
    rest: str  # with its leading space
    template: Frame  # polarity and cues
    habitual: bool  # "always", "usually"
    event: bool


def owned(owner: str, noun: str) -> Subject:
    """The subject "my sister" or "the budget"; `owner` is empty for the second."""
    words = [SAME_NOUN.get(word, word) for word in noun.lower().split() if word not in ("new", "current")]
    noun = " ".join(words)
    vague = not SEVERAL.isdisjoint(words[-1:]) and "best" not in words
    return Subject(f"{owner}'s {noun}" if owner else name_key(noun), owner, noun, vague)


def read_predicate(subject: Subject, predicate: Predicate, me: str) -> Parsed | None:
    """The frames of a clause, or None if no rule finds something lasting in it."""
    verb, rest, template = predicate.verb, predicate.rest, predicate.template
    animate = not subject.noun or subject.noun.rpartition(" ")[2] in KIN | {"mother", "father"}
    if not animate and (verb == "be" or (verb in ("take", "have") and _COUNTED.fullmatch(rest))):
        return _attribute(subject, rest.strip(), template)
    for rule in RULES.get(verb, ()):
        if not (match := rule.pattern.fullmatch(rest)):
            continue
        if rule.slot in ("attribute", "called"):
            first, _, noun = match["attr"].partition(" ")
            if rule.slot == "called":
                first, noun, template = "my", match["attr"], template._replace(marked=False)
            thing = owned("" if first.lower() == "the" else subject.key, noun)
            if found := _attribute(thing, match["v"], template):
                return found
        elif rule.slot == "name":
            thing = subject if subject.noun else owned(subject.key, "name")
            return _attribute(thing, match["v"], template)
        elif rule.slot == "home" and not animate and not rule.denies and match["v"].istitle():
            if is_place(place_key(match["v"])):
                return _attribute(subject, f"in {match['v']}", template)
        elif rule.slot == "itself":
            if not animate and (found := _attribute(subject, match["v"], template)):
                return found
        elif frames := _frames(rule, match, predicate):
            return Parsed(subject.key, frames, subject.vague)
    if verb == "be":
        value = read_value(rest)
        # "Standup is at 9:30" names a thing, though it looks like a person.
        if subject.noun or (subject.key != me and value and value.facets and not value.terms):
            return _attribute(subject if subject.noun else owned("", subject.key), rest.strip(), template)
        return None
    frame = _habit(predicate) if verb in HABITS | {"learn"} and not predicate.event else None
    return Parsed(subject.key, (frame,), subject.vague) if frame else None


def _filled(template: Frame, slot: str, value: Value) -> Frame:
    return template._replace(
        slot=slot,
        value=value.terms,
        context=value.context,
        facets=value.facets,
        named=value.named,
        family=value.family,
    )


def _frames(rule: Rule, match: re.Match[str], predicate: Predicate) -> tuple[Frame, ...]:
    groups, template = match.groupdict(), predicate.template
    if rule.denies:
        if not template.positive and predicate.verb not in ("stand", "bear"):
            return ()  # "I don't hate it" isn't "I like it"
        template = template._replace(positive=False)
    phrase = groups.get("v") or (predicate.verb if rule.slot == "commute" else "")
    frame = _frame(rule.slot, phrase, template, predicate)
    if frame is None:
        return ()
    if within := groups.get("within"):
        frame = frame._replace(context=frame.context | set(stems(within.lower())))
    if groups.get("rival") and (rival := read_value(groups["rival"])):
        frame = frame._replace(rival=rival.terms, context=frame.context | rival.context)
    frames = [frame]
    if groups.get("role") and (role := _frame("job", groups["role"], template, predicate)):
        frames.insert(0, role)
    if groups.get("org"):
        employer = _frame("employer", groups["org"], template, predicate)
        if employer and frame.positive and (frame.slot == "job" or frame.family == "occupation"):
            student = frame.value[-1] == "student"
            frames.append(employer._replace(slot="school") if student else employer)
        else:
            frames[0] = frame._replace(context=frame.context | set(stems(groups["org"].lower())))
    if frame.family == "diet" and frame.positive:
        frames.append(template._replace(slot="consume", value=("meat",), positive=False, implied=True))
    if frame.slot == "home" and groups.get("old"):
        origin = place_key(groups["old"])
        if is_place(origin) or is_place(frame.value[0]):
            return (frame,)
        # "Moved from Acme to Globex" may be no change of home, so it ends only what it names.
        frames[0] = frame._replace(rival=(origin,))
    if groups.get("old") and (old := read_value(groups["old"])) and old.terms:
        ended = _filled(template, "quit", old)._replace(positive=False, implied=True)
        frames.append(ended._replace(context=old.context | frame.context))
    return tuple(frames)


def _frame(slot: str, phrase: str, template: Frame, predicate: Predicate) -> Frame | None:
    if slot == "home":
        return _home(phrase, template, predicate.event)
    value = read_value(phrase) if phrase else _NOTHING
    if value is None:
        return None
    if slot in ("employer", "firm"):
        return _employer(slot, value, template) if phrase else template._replace(slot="employer")
    head = value.core.rpartition(" ")[2]
    frame = _filled(template, slot, value)
    if slot in ("age", "height") or slot.startswith(VERB):
        return frame if value.facets and (slot != "age" or _is_count(value)) else None
    if not value.terms:
        return None
    if slot in ("job", "be", "state"):
        if head == "volunteer":
            return frame._replace(slot="be")
        if slot == "job" or head in OCCUPATIONS:
            return frame._replace(slot="job" if slot == "job" else "be", family="occupation")
        trade = slot == "be" and (_TRADE.fullmatch(head) or head.endswith(("intolerant", "free")))
        return frame._replace(slot="be") if head in STATES or trade else None
    if phrase.startswith(("their ", "the way ", "the idea ", "the thought ")):
        return None
    if head in FLEETING and not (head == "coffee" and (slot not in ("own", "acquire") or predicate.habitual)):
        return None
    if slot == "switch":
        known = predicate.verb != "moved" or value.family or predicate.rest.startswith(" from")
        return frame._replace(slot="use") if known else None
    if slot == "acquire":
        # A second dog doesn't replace the first, and buying two says nothing of how many there are.
        return frame._replace(slot="own", additive=True) if not value.facets or value.named else None
    if slot == "own" and predicate.verb == "have":
        if predicate.habitual or value.family == "milk" or value.context & {"coffe", "breakfast", "tea"}:
            return frame._replace(slot="consume")
        if phrase.partition(" ")[0].endswith("ed") or phrase.lower().startswith(("been ", "had ", "got ")):
            return None
    if slot == "partner" and not value.named:
        return None
    if slot == "like" and len(value.terms) > 1 and value.terms[0] in ("play", "go", "eat", "drink"):
        return frame._replace(value=value.terms[1:])
    return frame


def _is_count(value: Value) -> bool:
    return not value.terms and [kind for kind, _ in value.facets] == ["n:"]


def _home(phrase: str, template: Frame, moved: bool) -> Frame | None:
    if dwelling := _DWELLING.match(phrase):
        phrase = phrase[dwelling.end() :]
    place, _, tail = phrase.partition(",")
    value = read_value(place.replace("the US", "USA"))
    if value is None or not value.terms or any(kind != "n:" for kind, _ in value.facets):
        return None  # "for two weeks", "on Mondays"
    # "Karlova, Tartu" is in Tartu.
    key = place_key(tail) if is_town(place_key(tail)) else place_key(value.core)
    if not is_place(key) and (value.family or (moved and not value.named)):
        return None
    ordinary = all(map(is_common, key.split())) or key.startswith(("plan ", "phase ", "room ", "team "))
    named = is_place(key) or (value.named and not (moved and ordinary and not _PLACE_WORD.search(key)))
    if not is_place(key) and key in place and (" of " in place or len(value.terms) > 2):
        named = False  # in lower case, a longer phrase is no name
    if not named and (moved or not (dwelling or place.lower().startswith(("a ", "an ", "the ")))):
        return None  # "I moved to Marketing", "I live in constant fear"
    # Whom one lives with, or why one moved, doesn't narrow a home; "in summer" does.
    context = value.context & {"summer", "winter", "weekend", "week", "weekday", "term", "half", "holiday"}
    frame = _filled(template, "home", value)
    return frame._replace(
        value=(key,),
        named=named,
        context=context,
        family="",
        additive=frame.additive or " and " in key + tail,
    )


def _employer(slot: str, value: Value, template: Frame) -> Frame | None:
    words = value.core.split()
    if not value.terms or "home" in words or "night" in words or "noon" in words:
        return None
    if "next" in words:
        return None
    if slot != "employer" and not NOT_EMPLOYERS.isdisjoint(words):
        return None
    if slot != "employer" and (not value.named or is_place(place_key(value.core)) or value.facets):
        return None
    terms = tuple(term for term in value.terms if term not in _FIRM_SUFFIX) or value.terms
    context = frozenset(term for term in value.context if not is_place(term))
    frame = _filled(template, "employer", value)._replace(value=terms, context=context, family="")
    # A job on Saturdays is a second one.
    return frame._replace(additive=True) if value.facets else frame


def _habit(predicate: Predicate) -> Frame | None:
    verb, rest = predicate.verb, predicate.rest
    value = read_value(rest) if rest else _NOTHING
    if value is None or verb in ("have", "get", "go", "do", "come", "like", "love", "take"):
        return None
    if value.core.rpartition(" ")[2] in FLEETING or (verb in _NEEDS_MEASURE and not value.facets):
        return None
    if verb == "keep" and value.core.partition(" ")[0].endswith("ing"):
        return None
    if verb in ("work", "keep", "make") and rest.startswith((" on ", " sure ", " hard", " well", " up ")):
        return None
    if not value.terms and verb in _ACTIVITIES:
        return _filled(predicate.template, "do", value)._replace(value=stems(verb))
    slot = VERB + "".join(stems(verb))
    if not value.terms and value.context and not value.facets:
        return _filled(predicate.template, slot, value)._replace(
            value=stems(rest.lower()), context=frozenset()
        )
    return _filled(predicate.template, slot, value) if value.terms or value.facets else None


def _attribute(thing: Subject, phrase: str, template: Frame) -> Parsed | None:
    """A thing and its value, as in "the budget is 5000" and "my editor is Zed"."""
    words = thing.noun.split()
    if not words or not phrase:
        return None
    if thing.owner and thing.noun in _ATTRIBUTE_SLOTS:
        plain = Predicate("be", "", template, False, False)
        frame = _frame(_ATTRIBUTE_SLOTS[thing.noun], _LOCATED.sub("", phrase, 1), template, plain)
        return Parsed(thing.owner, (frame,)) if frame else None
    noun, _, topic = re.sub(r" (?:for|of) (?:the )?", " of ", thing.noun).partition(" of ")
    head = noun.rpartition(" ")[2]
    # "The budget for travel" is "the travel budget".
    name = [word for word in (*topic.split(), *noun.split()) if word not in _NOT_OF_THE_NAME] or words
    favourite = "favorite" in words
    phrase = _INSTEAD.sub("", phrase)
    if link := _LINK.match(phrase):
        phrase = phrase[link.end() :]
    value = read_value(phrase, whole=True)
    if value is None and favourite and phrase.istitle():  # a title, such as "It Follows"
        value = _NOTHING._replace(core=phrase.lower(), terms=stems(phrase.lower()))
    if value is None or not (value.terms or value.facets):
        return None
    if value.core in DESCRIPTIONS and not (favourite and value.named) and head != "language":
        return None
    frame = _filled(template, ATTRIBUTE + " ".join(stems(" ".join(name))), value)
    if (located := _LOCATED.match(phrase)) and value.terms and not value.facets:
        key = place_key(phrase[located.end() :])
        placed = is_place(key) or phrase[located.end() :].istitle()
        frame = frame._replace(value=(key,) if placed else value.terms, named=False)
        frame = frame._replace(family="place" if placed else "spot")
    elif favourite or (
        head in FREE_VALUED and (len(value.terms) == 1 or value.named or value.facets or head == "title")
    ):
        if not (
            value.named or value.facets or favourite or head in ("status", "title", "major")
        ) and is_common(value.core):
            return None  # "my password is weak"
        # One has several favourite things, but one favourite colour.
        frame = frame._replace(named=not (favourite and head.endswith(("s", "favorite", "thing", "part"))))
    elif head in SINGULAR and (_is_name(phrase, value) or value.core in FAMILY):
        frame = frame._replace(named=value.family != "colour")
    elif value.facets or value.family == "colour":
        frame = frame._replace(named=False)
    elif _is_name(phrase, value):
        frame = frame._replace(named=False, family="name")
    else:
        return None
    if head in KIN and frame.family in ("place", "spot"):
        return None  # people and pets come and go
    if head in KIN and frame.family == "name":
        frame = frame._replace(additive=True)  # a new dog may be a second one
    # Where one person speaks, "our budget" and "the budget" are one.
    owner = "" if thing.owner == "user" and head in SHARED else thing.owner
    return Parsed(owner or name_key(" ".join(name)), (frame,), thing.vague)


def _is_name(phrase: str, value: Value) -> bool:
    """Stricter than `named`, since after "is" an unknown word is as often an adjective."""
    if phrase != phrase.lower():
        return (value.named and not phrase.isupper()) or (not is_common(value.core) and " " not in value.core)
    if value.core.partition(" ")[0] in FAMILY:
        return value.family != "colour"
    return value.named and not re.search(
        r"(?:ing|ed|ous|ful|ive|able|ish|ic|al|y|ent|ant|less)\b", value.core
    )
