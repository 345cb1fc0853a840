"""One English clause to its subject, its cues and a plain predicate."""

import re

from hindsight_core.text.english import STOP_WORDS, is_common
from hindsight_core.text.names import name_key
from hindsight_core.text.scripts import normalize

from .claim import Frame, Parsed
from .english_frames import Predicate, Subject, owned, read_predicate
from .english_words import (
    AUXILIARIES,
    EVENTS,
    GERUNDS,
    HABITS,
    KIN,
    POINTERS,
    PROGRESSIVE,
    THIRD_PERSON,
)

MONTH = "january|february|march|april|may|june|july|august|september|october|november|december"
_DAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_SEASON = "spring|summer|autumn|fall|winter"
_SOME = r"(?:\w+|a few|a couple(?: of)?|(?:about|over|almost|nearly) \w+)"
# When a recent event happened. It is no part of the event's value.
WHEN = (
    rf"(?:last|this(?: past)?|earlier this) (?:week(?:end)?|month|year|night|morning|{_DAY}|{_SEASON}|{MONTH})"
    rf"|yesterday|today|{_SOME} (?:days?|weeks?|months?|years?) (?:ago|back)|the other day|over the weekend"
    rf"|(?:back )?in (?:the )?(?:{MONTH}|{_SEASON})(?: \d{{4}})?|(?:back )?in \d{{4}}|on {_DAY}"
    rf"|on (?:\d\w* (?:{MONTH})|(?:{MONTH}) \d\w*)(?:,? \d{{4}})?"
)
_WHEN = re.compile(rf" (?:{WHEN})\b", re.I)
_CUES = re.compile(
    r" (?:(?P<ended>no longer)|(?P<passing>right now|for now|for the (?:day|night|week|weekend|summer)"
    r"|for a (?:few|couple of) (?:days|weeks)|temporarily|tonight|tomorrow|early|briefly|for a (?:bit|while))"
    r"|(?P<news>now(?:adays)?|these days|any ?more|any longer|from now on|going forward|instead(?! of)|recently"
    r"|lately|again|finally|officially|as of \w+)|(?P<more>also|too$|as well|on the side|sometimes|occasionally"
    r"|part[- ]time)|(?P<habit>always|usually|normally|typically|generally|regularly|often|mostly|mainly)"
    r"|really|actually|just|still|currently|absolutely|totally|definitely|honestly|truly|already|quite|simply"
    r"|originally|severely|completely|successfully|at the moment|at all|a lot$|(?:so|very) much$|for good"
    rf"|full[- ]time|for {_SOME} (?:years?|months)|for (?:years|ages)|since \w+(?: \w+)?$|though$|btw|lol|haha"
    r"|tbh|by the way|after all)(?![\w'-])",
    re.I,
)
_SHORT = re.compile(
    r"\b(?:(?P<who>i|we)(?:'?(?P<be>m|(?<=')re)|'?(?P<have>ve))|(?P<can>can'?t|cannot)"
    r"|(?P<aux>do|does|did|is|are|has|have|was)n'?t)\b"
    r"|'s(?= (?:(?P<has>got|been|moved)|an?|the|on|in|at|still|now|not|due|allergic|\$?\d+)\b)",
    re.I,
)
_FRONTED = re.compile(rf"((?:{WHEN}|now(?:adays)?|these days|recently|lately|currently|from now on"
                      r"|(?:every|for|on|at|most) \w+)),? (?=(?:i|we|my|our|the)\b)(.+)", re.I)  # fmt: skip
_INVERSIONS = tuple(
    (re.compile(pattern, re.I), plain)
    for pattern, plain in (
        (r"(.+?) (?:is|are) (?:what|the \w+(?: that)?) ((?:i|we) .+)", r"\2 \1"),
        (r"(.+?) is where ((?:i|we) live)", r"\2 in \1"),
        (r"(.+?) is where ((?:i|we) work)", r"\2 at \1"),
        (r"(.+?) (?:is|are) my (?:go-to|usual|preference|favou?rite|\w+ of choice)", r"I prefer \1"),
        (r"my (?:go-to|usual|preference) is (.+)", r"I prefer \1"),
        (r"home is (.+?)(?: for me)?", r"I live in \1"),
        (r"(.+?) is (?:my )?home", r"I live in \1"),
        (r"(?!my |the |our )(.+?) is ((?:my|our|\w+'s) (?:new )?(?:fav\w* .+|\w+))", r"\2 is \1"),
        (r"((?:my|\w+'s) \w+)'s name is (.+)", r"\1 is \2"),
    )
)
_UNSURE = re.compile(
    r"\b(?:maybe|perhaps|probably|possibly|might|would|could|should|will|almost|nearly|hopefully|soon"
    r"|supposedly|apparently|someday|i (?:think|guess|believe)|in (?:my|a) dreams?|in theory|on paper|or"
    r"|in the game|next (?:year|month|summer))\b|'(?:ll|d)\b",
    re.I,
)
_TODAY = re.compile(
    r" (?:today|yesterday|this (?:week(?:end)?|morning|evening|afternoon|month|time))\b", re.I
)
_OWNER = re.compile(r"(?:(my|our)|(?:the )?(\S+(?: [A-Z]\S*)?)'s|the) (.+)", re.I)
_LABELLED = re.compile(r"[A-Za-z]+ #?[A-Z]?\d+\w?")
_NOT_SUBJECTS = POINTERS | STOP_WORDS | {"everyone", "someone", "nobody", "anyone", "people", "life", "today"}
_NOT_IN_A_NOUN = (_NOT_SUBJECTS - {"for", "of", "the", "other"}) | {"said", "says", "thinks", "old", "last"}
_NOUNS_AS_NAMES = frozenset({"rent", "budget", "deadline", "lunch", "launch", "mom", "mum", "dad"})
_ALSO_NAMES = frozenset({"mark", "bill", "rose", "grace", "jack", "frank", "max", "sue", "pat", "rob", "may"})


def parse(clause: str, me: str, dated: bool) -> Parsed | None:
    """What a clause claims. `dated` says that its sentence is about long ago."""
    clause = _SHORT.sub(_in_full, " ".join(normalize(clause).split()))
    if fronted := _FRONTED.fullmatch(clause):
        clause = f"{fronted[2]} {fronted[1]}"
    cues: set[str | None] = set()

    def note(match: re.Match[str]) -> str:
        cues.add(match.lastgroup)
        return " not" if match.lastgroup == "ended" else ""

    clause = _CUES.sub(note, clause)
    if "passing" in cues or _UNSURE.search(clause):
        return None
    if " is " in clause or " are " in clause:
        for pattern, plain in _INVERSIONS:
            if inverted := pattern.fullmatch(clause):
                clause = inverted.expand(plain)
                break
    words = clause.split()
    at = verb_position(words)
    subject = _subject(" ".join(words[:at]), me) if at else None
    if subject is None:
        return None
    news = bool(cues & {"news", "ended"}) or "new" in map(str.lower, words[:at])
    template = Frame("", marked=news, additive="more" in cues)
    predicate = _predicate(words[at:], template, "habit" in cues, dated)
    return read_predicate(subject, predicate, me) if predicate else None


def _in_full(match: re.Match[str]) -> str:
    if match["who"]:
        return f"{match['who']} {'have' if match['have'] else 'am'}"
    if match["can"] or match["aux"]:
        return f"{match['aux'] or 'can'} not"
    return " has" if match["has"] else " is"


def verb_position(words: list[str]) -> int:
    """Where the subject ends, or 0 if no known verb follows it."""
    lower = [word.lower() for word in words[:10]]
    if lower[:1] in (["i"], ["we"]):
        return 1
    if lower[1:3] == ["and", "i"] or lower[2:4] == ["and", "i"]:
        return lower.index("i") + 1
    for i, word in enumerate(lower[1:], 1):
        before = lower[i - 1]
        if before in ("the", "my", "our", "for", "of") or before.endswith("'s"):
            continue
        finite = word in THIRD_PERSON or word in EVENTS or (word in HABITS and before.endswith("s"))
        # In "the running costs are", the verb is still to come.
        if word in AUXILIARIES or (finite and lower[i + 1 : i + 2] not in (["is"], ["are"], ["was"])):
            return i
    return 0


def _subject(phrase: str, me: str) -> Subject | None:
    lower = phrase.lower()
    if lower in ("i", "we") or lower.endswith(" and i"):
        return Subject(me)
    if lower in ("the user", "user"):
        return Subject("user")
    if match := _OWNER.fullmatch(phrase):
        noun = match[3].replace(",", "").split()
        if len(noun) > 6 or not _NOT_IN_A_NOUN.isdisjoint(map(str.lower, noun)):
            return None
        if match[2] and match[2].lower() in _NOT_SUBJECTS | {"let"}:
            return None
        if len(noun) > 1 and noun[-2].lower() in KIN and noun[-1].istitle():
            return Subject(name_key(noun[-1]))  # "my sister Ana"
        return owned(me if match[1] else name_key(match[2] or ""), " ".join(noun))
    words = lower.split()
    if len(words) > 3 or not _NOT_SUBJECTS.isdisjoint(words) or not lower[0].isalpha():
        return None
    if lower in _NOUNS_AS_NAMES or _LABELLED.fullmatch(phrase):
        return owned(me if lower in KIN else "", lower)
    if lower == me or lower in _ALSO_NAMES or (len(words) > 1 and phrase.istitle()):
        return Subject(name_key(phrase))
    if len(words) > 1 or is_common(lower, 1) or lower.endswith("ing"):
        # "Hunter lives in Oslo" has a name for its subject, but "Music helps" hasn't.
        return Subject(name_key(phrase), vague=False) if phrase.istitle() and lower.endswith("er") else None
    return Subject(name_key(phrase))


def _predicate(words: list[str], template: Frame, habitual: bool, dated: bool) -> Predicate | None:
    lower = [word.lower() for word in words] + ["", "", ""]
    i = 0
    while lower[i] in AUXILIARIES or lower[i] == "been":
        i += 1
    helpers = lower[:i]
    positive = "not" not in helpers and "never" not in helpers
    helpers = [word for word in helpers if word not in ("not", "never")]
    verb, event, news = lower[i], False, template.marked
    if not {"did", "had", "will", "would"}.isdisjoint(helpers):
        return None
    copula = not {"am", "is", "are", "been"}.isdisjoint(helpers)
    if "can" in helpers:
        if positive or verb not in ("stand", "bear", "eat", "drink"):
            return None
    elif "was" in helpers or "were" in helpers:
        if verb not in EVENTS and verb not in ("laid", "fired", "hired", "promoted", "let", "made"):
            return None
        verb, i, event = (verb, i, True) if verb in EVENTS else ("got", i - 1, True)
    elif copula and GERUNDS.get(verb) in PROGRESSIVE:
        verb = GERUNDS[verb]
    elif copula and "been" in helpers and verb in GERUNDS:
        verb = GERUNDS[verb]
    elif copula and not ("been" in helpers and verb in EVENTS - {"married"}):
        verb, i = "be", i - 1
    elif verb == "got" and helpers and lower[i + 1] not in ("married", "engaged", "divorced", "rid"):
        verb = "have"
    elif verb == "got" and lower[i + 1] in ("moved", "pushed", "postponed", "rescheduled", "changed", "cut"):
        verb, i, event = lower[i + 1], i + 1, True
    elif verb in EVENTS:
        event = True
    elif helpers[-1:] in (["has"], ["have"]):
        verb, i = ("live", i) if verb == "lived" and "since" in lower else ("have", i - 1)
    elif helpers and verb not in HABITS and positive:
        verb, i = "do", i - 1
    else:
        verb = THIRD_PERSON.get(verb, verb)
    rest = words[i + 1 :]
    if event and not positive:
        return None
    if verb == "gave" or verb == "given":
        if lower[i + 1] == "up" and lower[i + 2] in GERUNDS:
            verb, rest = "quit", rest[1:]
    if verb in ("stopped", "quit", "started", "began") and rest and rest[0].lower() in GERUNDS:
        positive, verb, rest = verb in ("started", "began"), GERUNDS[rest[0].lower()], rest[1:]
        text = _WHEN.sub("", "".join(f" {word}" for word in rest))
        template = template._replace(positive=positive, marked=True, dated=dated)
        # Starting one thing doesn't end another, but for a job or a home.
        template = template._replace(additive=template.additive or verb not in ("work", "live", "use"))
        return Predicate(verb, text, template, habitual, False)
    if verb == "have" and lower[i + 1] == "no":
        positive, rest = False, rest[1:]
    text = "".join(f" {word}" for word in rest)
    if event:
        # In "moved to Friday" the day is the value; in "moved to Ghent on Friday" it isn't.
        text = _WHEN.sub("", text)
    elif _TODAY.search(text):
        return None
    template = template._replace(positive=positive, marked=news or event, dated=dated and event)
    return Predicate(verb, text, template, habitual, event)
