"""The features of a request to forget: for what it points at, and for the words that name its topic."""

from itertools import accumulate, groupby
from typing import NamedTuple

from hindsight_core.heads.model import LIKELY, head
from hindsight_core.heads.sentences import read_message
from hindsight_core.heads.words import ONE_LETTER_WORDS, folded, hashed, hashed_words
from hindsight_core.text.english import STOP_WORDS, is_common
from hindsight_core.text.patterns import regex

# Words that play the same part. What the heads learn of one then holds for the others.
_KINDS = {
    "FORGET": r"f[or]{1,2}g[eo]?t\w*|(?:un|dis)(?:remember|learn|know|hear|see)\w*|amnesia|verg[ie]ss\w*"
    r"|verge(?:et|ten)|olv[ií]d\w*|oubli\w*|esque[cç]\w*|dimentic\w*|(?:по)?забу?[дыв]\w*|忘",
    "ERASE": r"(?:eras|dele?t|remov|wip|scrub|purg|discard|expung|unsav|nuk|destroy|flush|dispos)\w*"
    r"|clear(?:ed)?|drop(?:ped)?|strike|struck|scratch|bin|ditch|scrap|toss|rid|gone|lose|vanish|disappear"
    r"|reset|undone|(?:ge)?l[öo]sch\w*|entfern\w*|streich\w*|b[oó]rr[ae]\w*|elim[ií]n\w*|effac\w*"
    r"|supprim\w*|enl[eè]v\w*|apag[au]\w*|exclu[aií]\w*|удал\w*|сотри\w*|стер\w*|убер\w*|выкин\w*|cancella\w*|[删刪消抹削]",
    "KEEP": r"rem[em]*b\w*|sav(?:e|ed|ing)|stor(?:e|ed|ing)|keep\w*|kept|log(?:ged|ging)?|record(?:ed|ing)?"
    r"|retain\w*|hold\w*|hang|carry|preserved?|memori[sz]\w*|noted?|(?:ge)?(?:merk|speicher)\w*|\w*bewahr\w*"
    r"|behalt\w*|rec(?:ue|o)rd[ae]\w*|g(?:u?ard)[aeéi]\w*|conserv[ae]\w*|(?:en)?regist[ar][ade]\w*|salv[ae]"
    r"|reti?en[sei]\w*|souvien\w*|lembr\w*|onthoud\w*"
    r"|armazen\w*|запом\w*|(?:со)?хран\w*|помн\w*|[记記覚存残留]",
    "PRETEND": r"pretend\w*|act",
    "KNOW": r"know(?:ing)?",
    "SAID": r"said|say|told|tell(?:ing)?|mention\w*|shared?|gave|typed|pasted|wrote|sent|confided|gesagt"
    r"|erzählt|dije|conté|dit|raconté|disse|falei|contei|(?:рас)?сказал\w*|говорил\w*|писал\w*|[说說言話]",
    "MEMORY": r"m[eé]m[oó](?:ry|ries|ria|ire)|records|notes|file|recollection|brain|mind|head"
    r"|gedächtnis|памят\w*|[忆憶]",
    "NOT": r"(?:do|did|should|was|were|had|is|need|would)nt|not|never|no|nothing|none|stop|nicht|nie|nunca"
    r"|não|nao|ne|n|pas|не|[别別不勿]",
    "YOU": r"you|u|ya|youd|youve",
    "YOUR": r"your|ur|yer",
    "I": r"i|id|im|ive",
    "MY": r"my|our|me|mein\w*|mis?|mon|ma|mes|meus?|minhas?|мо[йяюёеи]\w*|我|私",
    "ASK": r"please|pl[sz]|kindly|can|could|would|bitte|favor|stp|svp|пожалуйста|[请請]",
    "ABOUT": r"about|abt|regarding|re|concerning|über|sobre|sur|про|о|об",
    "IT": r"that|this|it",
    "FROM": r"from|out|off",
    "INQUIRY": r"how|why|did|does|has|when",
    "MAYBE": r"do|is|if|have|are|will",
    "PAUSE": r"[.,;!\n。，、！—–]",
}
_KIND = regex("|".join(f"(?P<{kind}>{words})" for kind, words in _KINDS.items()))
_CUES_TOGETHER = ({"NOT", "KNOW", "YOU"}, {"NOT", "SAID"}, {"PRETEND", "NOT"}, {"SAID", "I", "FROM"})
_ACTS = ("FORGET", "ERASE", "KEEP")
_WORD = regex(
    rf"""\b(?:[Dd]r|[Mm]rs?|[Mm]s|[Ss]t|[Pp]rof)\.|[{ONE_LETTER_WORDS}]"""
    rf"""|[^\W{ONE_LETTER_WORDS}]+(?:['’](?:t|s|d|m|ve|ll|re)\b)?|[.,;!\n。，、！—–?？:：(]|["“«「]"""
)
_QUOTATION = regex(r"""["“`«][^"”`»\n]*["”`»]|(?<!\w)'[^\n]{0,200}?'(?!\w)""")
# In characters: anything shorter in quotation marks is a name or a title.
_TITLE = 14
_OPENS_A_QUOTATION = (">", "`", '"', "“")
_TO_WORK_ON = regex(
    r"(?i)(\b(?:translate|proofread|rewrite|rephrase|correct|says|reads|lyrics?|subject|title)\b"
    r"[^:.?!\n]{0,80}:\s+)[^.?!\n]+"
)
_SENTENCE_ENDS = frozenset(".!?\n。！？")
_BEFORE, _AFTER = 5, 11
# In characters. A longer message is nearly all pasted, and only so much of each end is read.
_END = 4000
# The heads were fitted on messages up to this long.
_LONGEST = 500
_MOST_REQUESTS = 4


class Word(NamedTuple):
    text: str
    # Its kind, or else itself.
    kind: str
    start: int
    end: int


def words_in(text: str) -> list[Word]:
    words = []
    for found in _WORD.finditer(text):
        word = folded(found[0])
        kind = _KIND.fullmatch(word)
        words.append(Word(word, (kind and kind.lastgroup) or word, *found.span()))
    return words


def has_a_cue(text: str) -> bool:
    """Whether it speaks of keeping, forgetting or unsaying at all. The heads are fitted only on such text."""
    kinds = {word.kind for word in words_in(text)}
    return not kinds.isdisjoint((*_ACTS, "MEMORY")) or any(kinds >= one for one in _CUES_TOGETHER)


def asking_part(message: str) -> str:
    """The speaker's own words; of many, those around the ones that speak of keeping or forgetting."""
    if len(message) > 2 * _END:
        message = f"{message[:_END]} {message[-_END:]}"
    message = _TO_WORK_ON.sub(r'\1"…"', message)
    ((records, _),) = read_message([("", message)], head("sentence"), None)
    # The "Don't remember this:" that opens a long text may be taken for a part of it.
    records["quoted"][:1] &= message.lstrip().startswith(_OPENS_A_QUOTATION)
    starts = [*records["start"].tolist(), None]
    sentences = (
        '"…" ' if is_quoted else message[start:end]
        for start, end, is_quoted in zip(starts, starts[1:], records["quoted"], strict=False)
    )
    own = [sentence for sentence, _ in groupby(sentences)]
    return "".join(own if sum(map(len, own)) <= _LONGEST else _around_requests(own)).strip()


def _around_requests(sentences: list[str]) -> list[str]:
    """The likeliest sentence with a little on each side, and any other that is likely to ask."""
    cued = {
        at: part
        for at, sentence in enumerate(sentences)
        for part in dict.fromkeys((sentence[-_LONGEST:], sentence[:_LONGEST]))
        if has_a_cue(part)
    }
    if not cued:
        return []
    found = head("request").chances_of([*map(request_features, cued.values())])[:, 0]
    chances = dict(zip(cued, found.tolist(), strict=True))
    best = max(chances, key=chances.__getitem__)
    if len(likely := [cued[at] for at in cued if chances[at] > LIKELY]) > 1:
        return likely[:_MOST_REQUESTS]
    before, after = "".join(sentences[:best]), "".join(sentences[best + 1 :])
    return [before[-_LONGEST // 5 :], cued[best], after[: _LONGEST // 5]]


def request_features(text: str) -> list[int]:
    """Of an `asking_part`. The shipped weights depend on every detail."""
    # What is quoted asks for nothing.
    text = _QUOTATION.sub(lambda found: found[0] if len(found[0]) < _TITLE else '"…"', text)
    kinds = ["PAUSE", *(word.kind for word in words_in(text)), "PAUSE"]
    features = {run for run in _runs(kinds) if not run.islower()}
    features |= {f"only {run}" for run in _runs([kind for kind in kinds if kind.isupper()])}
    for at, kind in enumerate(kinds):
        if kind in _ACTS:
            clause_start = max(place for place in range(at) if kinds[place] == "PAUSE")
            before = kinds[max(at - _BEFORE, clause_start) : at]
            act = f"NOT {kind}" if "NOT" in before[-3:] else kind
            features |= {f"{other} < {kind}" for other in before}
            features |= {f"{act} > {other}" for other in kinds[at + 1 : at + 1 + _AFTER]}
            features |= {f"{act} >> {other}" for other in kinds[at + 1 : kinds.index("PAUSE", at)]}
            features |= {f"{act} {run}" for run in _runs([x for x in kinds[at + 1 : at + 7] if x.isupper()])}
    return sorted({*hashed_words(text), *hashed(features)})


def topic_features(text: str, words: list[Word]) -> list[list[int]]:
    """For each word, what tells whether it begins, continues or ends the name of the topic."""
    edge = [Word("", "PAUSE", 0, 0)] * _BEFORE
    padded, found = [*edge, *words, *edge], []
    acts = [at for at, word in enumerate(padded) if word.kind in (*_ACTS, "SAID", "MEMORY")]
    pauses = list(accumulate(word.kind == "PAUSE" for word in padded))
    sentences = list(accumulate(word.text in _SENTENCE_ENDS for word in padded))
    shapes = [_shape(text, word) for word in padded]
    for at, word in enumerate(words, len(edge)):
        features = {f"ends {word.text[-3:]}"}
        for offset in range(-2, 3):
            near, shape = padded[at + offset], shapes[at + offset]
            features |= {f"{offset} {near.text}", f"{offset} {near.kind}", f"{offset} {shape}"}
        for start, end in ((-1, 0), (0, 1), (-2, -1), (1, 2), (-3, -1), (1, 3), (-1, 1)):
            run = range(at + start, at + end + 1)
            features.add(f"{start} {end} {' '.join(padded[one].kind for one in run)}")
            features.add(f"{start} {end} {' '.join(shapes[one] for one in run)}")
        for other in sorted(acts, key=lambda other: abs(other - at))[:4]:
            place = f"{padded[other].kind} {other < at} {min(abs(pauses[other] - pauses[at]), 2)}"
            features |= {place, f"{place} {abs(other - at).bit_length()}", f"{place} {shapes[at]}"}
        beside = {padded[other].kind for other in acts if sentences[other] == sentences[at]}
        features |= {f"in a sentence with {kind}" for kind in beside or ["none"]}
        features |= {f"after {one.kind}" for one in padded[at - _BEFORE : at]}
        features |= {f"before {one.kind}" for one in padded[at + 1 : at + _BEFORE]}
        found.append(hashed(features))
    return found


def _shape(text: str, word: Word) -> str:
    if word.kind.isupper() or word.text in STOP_WORDS or not word.text.isalnum():
        return word.kind
    return f"{text[word.start].isupper()} {is_common(word.text)}"


def _runs(kinds: list[str]) -> set[str]:
    return {" ".join(kinds[at : at + size]) for size in (1, 2, 3) for at in range(len(kinds) - size + 1)}
