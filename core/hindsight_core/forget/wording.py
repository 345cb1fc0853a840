"""The wording of a request to forget: whether a sentence tells the assistant to, and what it points at.

The fitted head knows the subject, but hardly tells "forget my ex" from "I wish I could forget my ex". The
grammar here does, for English. In other languages the head decides alone.
"""

import re
from dataclasses import dataclass
from typing import Literal

from hindsight_core.text.english import word_set
from hindsight_core.text.terms import terms

_ERASE = (
    r"forge?t|foget|(?<=you )forgot|froget|unremember|unlearn|unsave|erase|delete|remove|wipe|scrub|purge"
    r"|clear|drop|discard|strike"
    r"|scratch|expunge|lose|bin|ditch|get rid of|take(?=[^,.]{1,60} (?:out of|off) )"
)
_KEEP = r"(?:rem[embr]{2,}|sav|stor|keep|kept|log|record|retain|memori[sz]|not(?=e|ing)|hold|hang|commit)\w*"
_NOT = r"(?:don'?t|do not|never|not|stop|didn'?t|no need to|shouldn'?t|mustn'?t)"
_OPENING = (
    r"(?:please|pl[sz]|kindly|just|now|also|oh|ok(?:ay)?|hey|um+|actually|wait|yeah|sorry|maybe|btw|go ahead"
    r"|make sure (?:you|u|to)|be sure to|try to|(?:is there )?any (?:chance|way)"
    r"|(?:can|could|would|will) (?:you|u|ya|we)|(?:you|u) (?:can|could|should|must|need to|have to)|let'?s"
    r"|(?:i'?d|i would|i) (?:really )?(?:like|love|want|need|prefer|rather|ask|appreciate|be grateful)"
    r"(?: (?:it )?if| that)? (?:you|u)(?: to)?)"
)
_COMMAND = re.compile(
    rf"(?:^|(?<=[,;:(–—-])|\b(?:and|so|but|then|n)\b|(?=\b(?:please|pl[sz]|(?:can|could) (?:you|u))\b))\s*"
    rf"(?:{_OPENING},? ){{0,6}}(?:(?P<erase>{_ERASE})|(?:{_NOT}|i (?:don'?t|do not|no longer) want "
    rf"(?:you|u)(?: to)?)"
    rf"(?: ever)? (?P<keep>{_KEEP})|(?P<unsay>(?:pretend|act (?:like|as if|as though)) (?:that )?(?:i|you|u) "
    r"(?:had )?(?:never|didn'?t|did not) (?:t[eo]ll?d?|sa[iy]d?|mention|hear|share|br[io]|s[ae][we])\w*))\b",
    re.IGNORECASE,
)
_VERB = re.compile(rf"(?i)\b(?:{_ERASE}|{_NOT} (?:\w+ ){{0,2}}{_KEEP})\b(?! \w+ed\b)")
_SAID = r"(?:said|say|told|tell(?:ing)?|mention\w*|shared?|gave|given|typed|pasted?|wrote|sent|br\w+ up)"
_OF_MEMORY = (
    r"\b(?:(?:your|ur) (?:memory|memories|notes|records)|(?:from|of|in|to) memory|(?:off|from) the record"
    r"|(?:you|u)(?:'?ve| have)? (?:stored|saved|remember|(?:know|have|got)(?: \w+)? (?:about|abt"
    r"|on) m[ey]))\b"
)
# With such an object, a command can't be about a file or a recipe.
_EXPLICIT = re.compile(
    rf"(?i){_OF_MEMORY}|\bi(?:'ve| have)? (?:just |ever |already )?{_SAID}\b"
    r"|\b(?:my|that|the) (?:last|previous) (?:\w+ )?(?:messages?|msgs?)\b"
)
_ABOUT_THEM = re.compile(
    r"(?i)\s*(?:i(?:'m| am| have|'ve| was)|(?:\w+ ){0,3}(?:about|abt) m[ey]|my|wh\w+ i"
    r"|(?:the|that) (?:\w+ ){0,3}(?:thing|stuff))\b"
)
_IDIOM = re.compile(r"(?i)\s*(?:(?:about |abt )?it(?: then| lol)?|(?:that )?i (?:even |ever )?asked.*)\W*")
# "Forget what I said, let's take the train" changes a plan.
_MOVES_ON = re.compile(
    r"(?i)\b(?:instead|let'?s|make it|go with|i meant|for (?:now|a (?:sec\w*|moment|minute))|start "
    r"(?:over|again)"
    r"|never ?mind|nvm)\b"
)
_ELSEWHERE = re.compile(
    r"(?i)\b(?:from|in|off|out of|on) (?:the|my|this|that|our) (?!record|memor|chat|conv|profile|histor"
    r"|future)\w+"
)
_NO_REQUEST = re.compile(
    rf"(?i)\b(?:i|we|s?he|they|me to|people)(?:'\w+)? (?:(?!you\b|u\b)[\w']+ ){{0,3}}(?:forg[eo]t\w*"
    rf"|remember|let go)\b"
    rf"|\b{_NOT} (?:(?:you|u|ever|dare|to|want|need) ){{0,3}}(?:{_ERASE})\b"
    r"|^\W*(?:(?:so|and|but|wait|hey),? )?(?:did|do(?! not| me)|does|have|has|are"
    r"|is(?! it possible for you)|how|why"
    r"|when|(?:what|which)(?: else)? (?:if|happens|do|does|did|would|have|has|is|are)|if i)\b"
    r"|\bforgot\b|\b(?:said|says)\W+(?:to )?forget|\b(?:told|asked|was going to ask) (?:\w+ ){1,3}to forget"
    r"|^(?:please )?remember\b|\b(?:i|we|s?he|they)(?:'ve| have)? (?:just )?(?:deleted|removed|erased"
    r"|wiped)\b"
)
# "Don't remember if I told you" has dropped its "I".
_CANT_RECALL = re.compile(
    r"(?i)\W*(?:don'?t|do not|didn'?t) remember (?:if|whether|how|why|when|which|who|where|much"
    r"|\w+ing\b(?<!thing))"
)
# A request that is no command.
_WANTED_GONE = re.compile(
    r"(?i)\b(?:want|like|need)s? .{0,80}\b(?:forgotten|deleted|erased|wiped)\b|^\W*off the record\b"
    r"|^\W*(?:bitte |por favor,? |пожалуйста,? )?(?:vergiss|oublie|olvida|esque[cç][ea]|забудь)\b.*\b"
    r"(?:ich|j'ai|dije|conté|falei|disse|я)\b|(?:忘掉|忘记|删掉)我|忘れて(?:ください|ほしい|。|$)"
    rf"|\b(?:that|this|it) {_NOT} be {_KEEP}|n[o']t (?:\w+ ){{0,2}}i want (?:you|u) to {_KEEP}"
)
# Said to the assistant, and of something that it could know.
_ADDRESSED = re.compile(r"(?i)\b(?:(?:can|could|would|will) (?:you|u)|please|pl[sz]|stop|no need)\b")
# "Forget my question" drops a task, and no memory.
_OF_THE_TASK = re.compile(
    r"(?i)^\s*to\b"
    r"|\b(?:question|request|idea|suggestion|typo|draft|instruction|format\w*|rule|budget)s?\b"
)
_PRIVATE = re.compile(
    r"(?i)\b(?:(?:shouldn'?t|should not|never should)(?: ?'?ve| have| of) (?:said|told|shared|mentioned|sent)"
    r"|(?:wasn'?t|not) (?:meant )?for (?:you|u)|wrong (?:chat|window)|overshar\w+|between (?:us|you and me)"
    r"|(?:that|this|it)(?:'?s| is| was) (?:too )?(?:private|personal|confidential))\b"
)
_TASK = re.compile(
    r"(?i)\b(?:translate|proofread|rewrite|rephrase|write|summari[sz]e|correct|says?|said|wrote|reads|lyrics?"
    r"|line|example|subject|title)\b[^:]{0,80}:\s*\Z"
)
_QUOTATION = re.compile(r"""["“`][^"”`\n]*["”`]|(?<!\w)'[^\n]*?'(?!\w)""")
_CLAUSE_END = re.compile(
    r"(?i)[,;:)]\s|\s\(|(?<!\bdr)(?<!\bmr)(?<!\bmrs)(?<!\bms)(?<!\bst)[.!?]+(?:\s|\Z)|\n|\s[-–]\s|—|\s"
    r"(?:but|because|cos|cuz|since|as(?! if| though| well)"
    r"|(?:and|n|then) (?=(?:then|tell|give|help|show|just|let|do|don'?t|never|what|can)\b))(?:\s|\b(?<= ))"
    r"|\s(?=i (?:shouldn|didn|don)'?t\b|(?:it|that|this)(?:'s| is| was)\b(?<!that is))"
)
# The words of the asking itself, which say nothing of what is to go.
_OF_ASKING = frozenset(
    terms("""
    forget forgt foget froget unremember unlearn unsave remember delete erase remove wipe scrub clear drop
    purge discard strike scratch expunge save store keep record log retain memorise memorize hold hang commit
    take memory note know say tell mention share give type write send ever everything anything stuff thing
    bit part info information detail data please pls plz kindly earlier yesterday today ago last previous
    message msg chat conversation convo want like rather prefer oh ok okay actually btw never abt thx
    thanks sorry whole entire get rid longer need anymore bring pretend hear ask regarding concerning
    completely permanently far lol hey stop ya anywhere right away one really good future talk discuss related
    topic subject following next ty mind personal long-term nothing afterwards speak made trace leave add
    profile bitte vergiss vergessen lösch lösche löschen merk merke dir das nicht was ich über gesagt
    erzählt habe hab alles olvida olvídate borra elimina lo que te dije conté de sobre eso esto por favor
    no recuerdes guardes todo este dato oublie efface supprime ce j'ai t'ai dit sur ça cela stp tout ne
    pas retiens cette guarde não na memória esquece esqueça apaga apague isso eu falei disse dimentica
    cancella quello che ho detto забудь удали сотри пожалуйста говорил говорила сказал про всё запоминай
    """)
)
_LEADS_IN = word_set("my our the i i'm im me where who meine mein mi mis mon ma mes meu minha")
_IS_ABOUT = r"(?:about|abt|regarding|concerning)\b"
_POINTS_BACK = re.compile(
    rf"(?i)\b(?:{_SAID}|stuff|thing|bit|part|that \w+|everything|anything|memor\w+|notes?)\b"
    rf"(?: \w+){{0,3}}? {_IS_ABOUT}"
    rf"|\b{_SAID}(?: you| u)? (?=(?:my|our|that|the|how|where|who) )"
    r"|^\W*(?=(?:my|our) .{1,40} (?:is|are|was) (?:private|personal|none|no\w* ?(?:one)?'?s))"
)
_BESIDE_THE_TOPIC = re.compile(
    r"(?i) (?:from|out of|off) (?:your|ur|memory|what\w*|wherever)\b.*| (?:by (?:mistake|accident)"
    r"|last (?:night|week)"
    r"|the other day|(?:is|are|was) (?:private|personal|none|no\w* ?(?:one)?'?s|in confidence))\b.*"
)
_REGRETS = re.compile(
    rf"(?i)\b(?:{_SAID}|overshar\w+|tmi|wrong|private|personal|confiden\w+|oops|mistake|meant?|uses?"
    rf"|drunk|saved?)\b"
)
_THIS = re.compile(
    r"(?i)\b(?:this|following|what follows|next (?:bit|part|thing)|about to)\b|^\W*off the record"
)
_AHEAD = re.compile(
    r"(?i)\b(?:what follows|the next (?:bit|part|thing)|(?:about to|going to|gonna) (?:say|tell))\b"
)
_CONVERSATION = re.compile(
    r"(?i)\b(?:this|our|whole|entire|today'?s) (?:chat|conversation|convo|session)\b|\b(?:everything|all)\b"
)
_EVERYTHING = re.compile(
    r"(?i)\b(?:(?:about|abt|on) me|my (?:data|info\w*)|ever|(?:wipe|clear|erase) (?:your|ur))\b"
)
_COUNTS = {"two": 2, "2": 2, "couple": 2, "three": 3, "3": 3, "few": 3, "four": 4, "4": 4, "five": 5, "5": 5}
_LAST = re.compile(rf"(?i)\b(?:last|previous) ({'|'.join(_COUNTS)})(?: of)? (?:messages|msgs|things)")
_NEWS = re.compile(
    r"(?i)(?!.*\b(?:want|you|u)\b).*\b(?:i|i'?m|i'?ve|my|we)\b.*\b(?:now|new|moved to|these days)\b"
)

# The head's chance from which it is a request. The more the wording says, the less the head needs to.
_PLAINLY, _EXPLICITLY, _ABOUT_ONESELF, _COMMANDED, _UNAIDED = 0.02, 0.1, 0.25, 0.45, 0.6

Reach = Literal["topic", "itself", "last", "conversation", "everything"]


@dataclass(frozen=True)
class Wish:
    """What a request points at: `topics`, its own message, the last `count` messages, or more.

    `news` is what the message goes on to tell, as in "Forget my address, I live in York now".
    """

    reach: Reach
    topics: tuple[str, ...] = ()
    count: int = 1
    news: str = ""


def has_command(text: str) -> bool:
    return bool(_COMMAND.search(text := _plain(text)) or _WANTED_GONE.search(text))


def is_request(before: str, sentence: str, after: str, chance: float) -> bool:
    """`before` and `after` are the rest of the message, and `chance` is the head's."""
    sentence = _QUOTATION.sub(lambda it: "…" if has_command(it[0][1:]) else it[0], _plain(sentence))
    command = _COMMAND.search(sentence)
    if _TASK.search(before[-200:] + sentence[: command.start() if command else 0]):
        return False
    if command is None:
        is_aided = _WANTED_GONE.search(sentence) or re.search(f"(?i){_NOT}.{{0,40}}{_OF_MEMORY}", sentence)
        return (
            chance >= (_PLAINLY if is_aided else _UNAIDED)
            and "…" not in sentence
            and not _NO_REQUEST.search(sentence)
        )
    its_object = _CLAUSE_END.split(sentence[command.end() :], maxsplit=1)[0]
    rest = f"{before[-200:]} {sentence[: command.start()]} {sentence[command.end() :]} {after[:200]}"
    # One can delete or keep many things, but forgetting and remembering are done by memory.
    is_of_memory = re.match("(?i)f|un|reme|memo", command["erase"] or command["keep"] or "un")
    if _CANT_RECALL.match(sentence):
        return False
    if re.search(f"(?i){_OF_MEMORY}", its_object) or (_PRIVATE.search(rest) and not topic_words(its_object)):
        return chance >= _PLAINLY
    if _MOVES_ON.search(rest) or (not is_of_memory and _ELSEWHERE.search(its_object)):
        return False
    if is_of_memory and command["erase"] and _IDIOM.fullmatch(its_object) and not _REGRETS.search(rest):
        return False
    if command["unsay"] or (is_of_memory and re.match(r"(?i)\s*that (?:i|im|ive|my|we)\b", its_object)):
        return chance >= _PLAINLY
    is_theirs = re.match(r"(?i)\s*(?:about )?my\b", its_object) or _ADDRESSED.search(command[0])
    if is_of_memory and is_theirs and topic_words(its_object) and not _OF_THE_TASK.search(its_object):
        return chance >= _PLAINLY
    if _EXPLICIT.search(its_object):
        return chance >= (_EXPLICITLY if is_of_memory else _ABOUT_ONESELF)
    if command["keep"] and its_object.strip().lower() in ("this", "this one", "any of this"):
        return chance >= _PLAINLY
    is_personal = _ABOUT_THEM.match(its_object) or (command["keep"] and not topic_words(its_object))
    if is_of_memory or command["keep"]:
        return chance >= (_ABOUT_ONESELF if is_personal else _COMMANDED)
    return chance >= (_COMMANDED if is_personal else _UNAIDED)


def wish_in(before: str, sentence: str, after: str) -> Wish:
    """What a sentence that `is_request` wants forgotten."""
    sentence = _plain(sentence)
    command = _COMMAND.search(sentence)
    verb = command or _VERB.search(sentence)
    start, end = verb.span() if verb else (0, 0)
    its_object, *more = _CLAUSE_END.split(sentence[end:], maxsplit=1)
    before, after = _plain(before + sentence[:start]), " ".join([*more, _plain(after)])
    if last := _LAST.search(its_object):
        return Wish("last", count=_COUNTS[last[1].lower()])
    announces = _THIS.search(its_object) and not _CONVERSATION.search(its_object)
    if (announces or ":" in sentence[end + len(its_object) :][:1]) and topic_words(after):
        return Wish("itself")
    if _AHEAD.search(sentence):
        return Wish("itself")
    if topic_words(_BESIDE_THE_TOPIC.sub("", its_object)):
        topics = _topics(its_object)
        whole = topic_words(" ".join(topics))
        news = (x.strip() for x in _CLAUSE_END.split(after) if _NEWS.match(x) and not whole <= topic_words(x))
        return Wish("topic", topics, news=", ".join(news))
    if verb and _EVERYTHING.search(sentence[start:end] + its_object):
        return Wish("everything")
    for clause in _CLAUSE_END.split(f"{before}, {after}"):
        pointer = _POINTS_BACK.search(clause)
        if pointer and (topics := _topics(clause[pointer.end() :])):
            return Wish("topic", topics)
    if _CONVERSATION.search(its_object) and not re.search(r"(?i)\b(?:just|that|it)\b", its_object):
        return Wish("conversation")
    if command is None and not sentence.isascii() and topic_words(after):
        return Wish("topic", _topics(after))
    tells = [x for x in _CLAUSE_END.split(before) if len(topic_words(x)) > 1 and not _REGRETS.search(x)]
    looks_ahead = _THIS.search(before) or not re.search(r"(?i)\b(?:that|it|those|them|last|just)\b", sentence)
    is_announced = looks_ahead and not (command and command["erase"]) and len(topic_words(after)) > 1
    return Wish("itself" if (tells or is_announced) and not _EXPLICIT.search(its_object) else "last")


def topic_words(text: str) -> set[str]:
    return {term for term in terms(text) if term[0].isalnum()} - _OF_ASKING


def _topics(text: str) -> tuple[str, ...]:
    """Each thing that is named, as in "my debts and my ex", without the words of asking around it."""
    topics, text = [], _BESIDE_THE_TOPIC.sub("", text)
    pointer = _POINTS_BACK.search(text)
    if pointer and len(topic_words(text[: pointer.end()])) < 2 and topic_words(text[pointer.end() :]):
        text = text[pointer.end() :]
    for part in re.split(r"(?i) (?:and|or|&) (?:also )?(?:about |(?=my ))", text):
        words = part.split()
        if places := [at for at, word in enumerate(words) if topic_words(word)]:
            first = places[0]
            while first and words[first - 1].lower() in _LEADS_IN:
                first -= 1
            topics.append(" ".join(words[first : places[-1] + 1]).strip(".,!?"))
    return tuple(topics)


def _plain(text: str) -> str:
    return re.sub(r"(?i)\bre: ", "about ", text.replace("’", "'"))
