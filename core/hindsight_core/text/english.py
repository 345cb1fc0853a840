"""English word lists, and the test for an ordinary word."""

from functools import cache
from pathlib import Path


def word_set(words: str) -> frozenset[str]:
    """The whitespace-separated words of a literal."""
    return frozenset(words.split())


STOP_WORDS = word_set("""
    a about after again all also am an and any are as at be because been before being both but by can
    cannot could did do does doing done during each for from had has have having he her here hers herself
    him himself his how i if in into is it its itself just me might more most must my myself no nor not
    of off on onto or other our ours ourselves out over shall she should so some such than that the their
    theirs them themselves then there these they this those through to too until up us very was we were
    what when where which while who whom whose why will with would you your yours yourself yourselves
    im ive u ur youre youve theyre hes shes thats whats dont doesnt didnt isnt arent wasnt cant wont
""")

# Forms that are as often another word (bit, ground, lay, leaves, rose, wound) are left out.
_PASTS = """
    arise:arose,arisen awake:awoke beat:beaten become:became begin:began,begun bend:bent bite:bitten
    bleed:bled blow:blew,blown break:broke,broken breed:bred bring:brought build:built burn:burnt
    buy:bought catch:caught choose:chose,chosen come:came creep:crept deal:dealt dig:dug draw:drew,drawn
    dream:dreamt drink:drank,drunk drive:drove,driven eat:ate,eaten fall:fell,fallen feed:fed feel:felt
    fight:fought find:found flee:fled fly:flew,flown forbid:forbade,forbidden forget:forgot,forgotten
    forgive:forgave,forgiven freeze:froze,frozen get:got,gotten give:gave,given go:went,gone
    grow:grew,grown hang:hung hear:heard hide:hid,hidden hold:held keep:kept know:knew,known lead:led
    learn:learnt leave:left lend:lent lose:lost make:made mean:meant meet:met overcome:overcame pay:paid
    rebuild:rebuilt rewrite:rewrote,rewritten ride:rode,ridden ring:rang rise:risen run:ran say:said
    see:saw,seen seek:sought sell:sold send:sent sew:sewn shake:shook,shaken shine:shone shoot:shot
    show:shown shrink:shrank,shrunk sing:sang,sung sink:sank,sunk sit:sat sleep:slept slide:slid
    speak:spoke,spoken spend:spent spin:spun stand:stood steal:stole,stolen stick:stuck sting:stung
    strike:struck swear:swore,sworn sweep:swept swim:swam,swum take:took,taken teach:taught tear:tore,torn
    tell:told think:thought throw:threw,thrown undergo:underwent understand:understood wake:woke,woken
    wear:wore,worn weave:wove,woven weep:wept win:won withdraw:withdrew write:wrote,written
"""
_OTHERS = """
    analysis:analyses cactus:cacti calf:calves child:children crisis:crises criterion:criteria foot:feet
    go:goes goose:geese grandchild:grandchildren half:halves knife:knives loaf:loaves man:men mouse:mice
    person:people scarf:scarves shelf:shelves thief:thieves tooth:teeth wife:wives wolf:wolves woman:women
    favorite:favourite,favourites color:colour,colours neighbor:neighbour,neighbours center:centre
    theater:theatre flavor:flavour,flavours gray:grey
"""


def _bases(table: str) -> dict[str, str]:
    rows = (row.split(":") for row in table.split())
    return {form: base for base, forms in rows for form in forms.split(",")}


IRREGULAR_PASTS = _bases(_PASTS)
BASE_FORMS = IRREGULAR_PASTS | _bases(_OTHERS)

_ENDINGS = ("s", "es", "ed", "ing", "ly", "er", "est", "ful", "less", "ness", "ment", "able", "al", "ity")


@cache
def _common_words() -> frozenset[str]:
    listed = word_set(Path(__file__).with_name("common_words.txt").read_text(encoding="utf-8"))
    return listed | STOP_WORDS | BASE_FORMS.keys() | frozenset(BASE_FORMS.values())


def is_common(word: str, depth: int = 2) -> bool:
    """Whether a lower-case word is everyday English, or such a word with up to `depth` regular endings."""
    if word in _common_words():
        return True
    if not depth or not word.endswith(_ENDINGS):
        return False
    for ending in _ENDINGS:
        stem = word.removesuffix(ending)
        if stem == word or len(stem) < 2:
            continue
        stems = [stem]
        if ending[0] in "aei":
            stems.append(stem + "e")
        if stem[-1] == "i":
            stems.append(stem[:-1] + "y")
        if stem[-1] == stem[-2]:
            stems.append(stem[:-1])
        if any(len(form) > 2 and is_common(form, depth - 1) for form in stems):
            return True
    return False


# A pattern for the words by which people speak of those close to them.
SOMEONE = (
    r"(?:grand|step)?(?:mother|father|mum|mom|dad|parent|son|daughter|child|ma|pa)|sister|brother|wife|"
    r"husband|partner|kid|aunt|uncle|cousin|niece|nephew|(?:boy|girl)?friend|boss|manager|colleague|"
    r"neighbou?r|(?:room|flat)mate|dog|cat"
)
