"""One English clause to its subject, its cues and a plain predicate."""

import re

from hindsight_core.text.english import IRREGULAR_PASTS, STOP_WORDS, is_common, word_set
from hindsight_core.text.names import name_key
from hindsight_core.text.patterns import regex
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
    rf"(?:last|this(?: past)?|earlier this) (?:week(?:end)?|month|year|night|morning|{_DAY}|{_SEASON}"
    rf"|{MONTH})|yesterday|today|{_SOME} (?:days?|weeks?|months?|years?) (?:ago|back)|the other day"
    rf"|over the weekend|(?:back )?in (?:the )?(?:{MONTH}|{_SEASON})(?: \d{{4}})?|(?:back )?in \d{{4}}"
    rf"|on {_DAY}|on (?:\d\w* (?:{MONTH})|(?:{MONTH}) \d\w*)(?:,? \d{{4}})?"
)
_WHEN = regex(rf" (?:{WHEN})\b", re.I)
_CUES = regex(
    r" (?:(?P<ended>no longer)|(?P<passing>right now|for now|for the (?:day|night|week|weekend|summer)"
    r"|for a (?:few|couple of) (?:days|weeks)|temporarily|tonight|tomorrow|early|briefly|for a (?:bit"
    r"|while))|(?P<news>now(?:adays)?|these days|any ?more|any longer|from now on|going forward"
    r"|instead(?! of)|recently|lately|again|finally|officially|as of \w+)|(?P<more>also|too$|as well"
    r"|on the side|sometimes|occasionally|part[- ]time)|(?P<habit>always|usually|normally|typically"
    r"|generally|regularly|often|mostly|mainly)|really|actually|just|still|currently|absolutely|totally"
    r"|definitely|honestly|truly|already|quite|simply|originally|only(?= (?:eat|drink|take|use))|fluently"
    r"|severely|completely|successfully|at the moment|at all|a lot$|(?:so|very) much$|for good|full[- ]time"
    rf"|for {_SOME} (?:years?|months)|for (?:years|ages)|since \w+(?: \w+)?$|though$|btw|lol|haha|tbh"
    r"|by the way|after all)(?![\w'-])",
    re.I,
)
_SHORT = regex(
    r"\b(?:(?P<who>i|we)(?:'?(?P<be>m|(?<=')re)|'?(?P<have>ve))|(?P<can>can'?t|cannot)"
    r"|(?P<aux>do|does|did|is|are|has|have|was)n'?t)\b"
    r"|'s(?= (?:(?P<has>got|been|moved)|an?|the|on|in|at|still|now|not|due|allergic|\$?\d+)\b)",
    re.I,
)
_FRONTED = regex(rf"((?:{WHEN}|now(?:adays)?|these days|recently|lately|currently|from now on"
                      r"|(?:every|for|on|at|most) \w+)),? (?=(?:i|we|my|our|the)\b)(.+)", re.I)  # fmt: skip
_INVERSIONS = tuple(
    (regex(pattern, re.I), plain)
    for pattern, plain in (
        (r"(.+?) (?:is|are) (?:what|the \w+(?: that)?) ((?:i|we) .+)", r"\2 \1"),
        (r"(.+?) is where ((?:i|we) live)", r"\2 in \1"),
        (r"(.+?) is where ((?:i|we) work)", r"\2 at \1"),
        (r"(.+?) (?:is|are) my (?:go-to|usual|preference|favou?rite|\w+ of choice)", r"I prefer \1"),
        (r"my (?:go-to|usual|preference) is (.+)", r"I prefer \1"),
        (r"home is (.+?)(?: for me)?", r"I live in \1"),
        (r"(\w+(?: \w+)? milk) for me", r"I take \1"),
        (r"(.+?) is (?:my )?home", r"I live in \1"),
        (r"(?!my |the |our )(.+?) is ((?:my|our|\w+'s) (?:new )?(?:fav\w* .+|\w+))", r"\2 is \1"),
        (r"((?:my|\w+'s) \w+)'s name is (.+)", r"\1 is \2"),
    )
)
_UNSURE = regex(
    r"\b(?:maybe|perhaps|probably|possibly|might|would|could|should|(?-i:will|WILL)|almost|nearly|hopefully"
    r"|soon|supposedly|apparently|someday|i (?:think|guess|believe)|in (?:my|a) dreams?|in theory|on paper"
    r"|or|in the game|next (?:year|month|summer))\b|'(?:ll|d)\b",
    re.I,
)
_LONG_AGO = regex(
    r"\b(?:in (?:\w+ )?(?:19|20)\d\d|(?<!a )years? (?:ago|back)|when (?:i|we|he|she) w(?:as|ere)"
    r"|as a (?:kid|child|teen\w*|student)|back (?:then|in the)|(?:after|out of|in|during|for) (?:college"
    r"|school|university|uni)|long ago|before|moved back\W*$|ages ago|decades?|once|previously"
    r"|at (?:the )?age|at first|originally)\b",
    re.I,
)
_AT_A_FIRM = regex(r"\bam (?:at|with)\b", re.I)
_ABOUT_WORK = regex(r"\b(?:jobs?|employers?|companies|quit|left)\b", re.I)
_TODAY = regex(r" (?:today|yesterday|this (?:week(?:end)?|morning|evening|afternoon|month|time))\b", re.I)
_OWNER = regex(r"(?:(my|our)|(?:the )?(\S+(?: [A-Z]\S*)?)'s|the) (.+)", re.I)
_LABELLED = regex(r"[A-Za-z]+ #?[A-Z]?\d+\w?")
_NOT_SUBJECTS = POINTERS | STOP_WORDS | {"everyone", "someone", "nobody", "anyone", "people", "life", "today"}
_NOT_IN_A_NOUN = (_NOT_SUBJECTS - {"for", "of", "the", "other"}) | {"said", "says", "thinks", "old", "last"}
_BEFALLS = word_set("laid fired hired promoted let made")
_PUT_OFF = word_set("moved pushed postponed rescheduled changed cut")
_NOUNS_AS_NAMES = frozenset({"rent", "budget", "deadline", "lunch", "launch", "standup", "mom", "mum", "dad"})
_ALSO_NAMES = frozenset({"mark", "bill", "rose", "grace", "jack", "frank", "max", "sue", "pat", "rob", "may"})


def parse(clause: str, me: str, sentence: str) -> Parsed | None:
    """What a clause claims. The rest of its `sentence` may put an event long ago."""
    clause = _SHORT.sub(_in_full, " ".join(normalize(clause).split()))
    if _AT_A_FIRM.search(clause) and _ABOUT_WORK.search(sentence):
        clause = _AT_A_FIRM.sub("work at", clause)
    if fronted := _FRONTED.fullmatch(clause):
        clause = f"{fronted[2]} {fronted[1]}"
    cues: set[str | None] = set()

    def note(match: re.Match[str]) -> str:
        cues.add(match.lastgroup)
        return " not" if match.lastgroup == "ended" else ""

    clause = _CUES.sub(note, clause)
    if "passing" in cues:
        return None
    if " is " in clause or " are " in clause or clause.endswith(" me"):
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
    predicate = _predicate(words[at:], template, "habit" in cues, sentence)
    if predicate is None or ("habit" in cues and "ended" not in cues and "not" in words[at : at + 3]):
        return None  # "I don't always eat meat" denies nothing
    parsed = read_predicate(subject, predicate, me)
    return parsed if parsed and not _UNSURE.search(clause) else None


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
    if phrase == "Will":
        return Subject(lower)
    if len(words) > 3 or not _NOT_SUBJECTS.isdisjoint(words) or not lower[0].isalpha():
        return None
    if lower in _NOUNS_AS_NAMES or _LABELLED.fullmatch(phrase):
        return owned(me if lower in KIN else "", lower)
    if lower == me or lower in _ALSO_NAMES or (len(words) > 1 and phrase.istitle()):
        return Subject(name_key(phrase))
    if len(words) > 1 or is_common(lower, 1) or lower.endswith("ing"):
        # "Hunter lives in Oslo" has a name for its subject, but "Music helps" hasn't.
        return Subject(name_key(phrase)) if phrase.istitle() and lower.endswith("er") else None
    return Subject(name_key(phrase))


def _predicate(words: list[str], template: Frame, habitual: bool, sentence: str) -> Predicate | None:
    lower = [word.lower() for word in words] + ["", "", ""]
    main = 0
    while lower[main] in AUXILIARIES or lower[main] == "been":
        main += 1
    positive = "not" not in lower[:main] and "never" not in lower[:main]
    helpers = [word for word in lower[:main] if word not in ("not", "never")]
    plain = _plain_verb(helpers, lower[main], lower[main + 1], positive, " since " in sentence)
    if plain is None:
        return None
    verb, length, event = plain
    rest = words[main + length :]
    if event and not positive:
        return None
    first = lower[main + length]
    if verb in ("gave", "given") and first == "up" and lower[main + 2] in GERUNDS:
        verb, rest, first = "quit", rest[1:], lower[main + 2]
    if verb == "have" and first == "no":
        positive, rest = False, rest[1:]
    if event:
        template = template._replace(marked=True, dated=bool(_LONG_AGO.search(sentence)))
    phase = verb in ("stopped", "quit", "started", "began") and first in GERUNDS
    if phase:
        positive, verb, rest = verb in ("started", "began"), GERUNDS[first], rest[1:]
        # Starting one thing doesn't end another, but for a job or a home.
        template = template._replace(additive=template.additive or verb not in ("work", "live"))
    text = "".join(f" {word}" for word in rest)
    if event:
        # In "moved to Friday" the day is the value; in "moved to Ghent on Friday" it isn't.
        text = _WHEN.sub("", text)
    elif _TODAY.search(text):
        return None
    return Predicate(verb, text, template._replace(positive=positive), habitual, event and not phase)


def _plain_verb(
    helpers: list[str], verb: str, after: str, positive: bool, since: bool
) -> tuple[str, int, bool] | None:
    """The verb as the rules spell it, 1 if that used up the word `verb`, and whether it is an event."""
    if not {"did", "had", "will", "would"}.isdisjoint(helpers):
        return None
    if "can" in helpers:
        return (verb, 1, False) if not positive and verb in ("stand", "bear", "eat", "drink") else None
    if "was" in helpers or "were" in helpers:
        return (verb, 1, True) if verb in EVENTS else ("got", 0, True) if verb in _BEFALLS else None
    if not {"am", "is", "are", "been"}.isdisjoint(helpers):
        ongoing = PROGRESSIVE | {"play", "practice", "take"} if "been" in helpers else PROGRESSIVE
        if GERUNDS.get(verb) in ongoing:
            return GERUNDS[verb], 1, False
        if "been" in helpers and verb in EVENTS and verb != "married":
            return verb, 1, True
        return "be", 0, False
    if verb == "got" and after in _PUT_OFF:
        return after, 2, True
    if verb == "got" and helpers and after not in ("married", "engaged", "divorced", "rid"):
        return "have", 1, False
    if verb in EVENTS:
        return verb, 1, True
    if helpers[-1:] in (["has"], ["have"]):
        if verb in ("lived", "worked") and since:
            return verb.removesuffix("d" if verb == "lived" else "ed"), 1, False
        if verb in ("liked", "loved", "hated"):
            return verb[:-1], 1, False
        return (
            None if verb in IRREGULAR_PASTS or verb in ("done", "come", "hit", "all") else ("have", 0, False)
        )
    if helpers and positive and verb not in HABITS:
        return "do", 0, False
    return THIRD_PERSON.get(verb, verb), 1, False
