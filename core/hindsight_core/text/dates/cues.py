"""Yes-or-no questions about a text's concern with time, which need no anchor."""

from datetime import UTC, datetime

from .english_words import COUNT, FULL_WEEKDAY
from .find import has_date
from .rules import WORD_END, WORD_START, fold, pattern

_UNITS = "(?:second|minute|hour|day|night|week|weekend|month|year|decade)"
_VAGUE = (
    rf"{WORD_START}(?:ago|recent(?:ly)?|lately|earlier|later|soon|nowadays|these days|just now|right now"
    r"|currently|previously|formerly|back (?:then|when|in the day)|a (?:little |long )?while|for ages"
    r"|a long time|(?:last|next) time|in the (?:past|future)|ever since|since then|growing up|when i was"
    r"|as a (?:kid|child)|today|tonight|yesterday|tomorrow|daily|weekly|monthly|yearly|annually|weekends?"
    rf"|noon|midnight|(?:{FULL_WEEKDAY})s?|(?:{COUNT})[\s-](?!second\b){_UNITS}s?|(?:for|in) {_UNITS}s"
    rf"|(?:every|each|all) {_UNITS}"
    r"|(?:every|each|in the|that) (?:morning|afternoon|evening|spring|summer|autumn|winter)"
    rf"|\d\d?(?::\d\d)?\s?[ap]\.?m|at \d\d?:\d\d|o'clock|\d\d?/\d\d?/\d{{4}}){WORD_END}"
)
_VAGUE_CHINESE = (
    r"最近|近来|近來|近期|刚才|剛才|刚刚|剛剛|以前|之前|从前|從前|曾经|曾經|后来|後來|将来|將來|未来|未來|当时|當時"
    r"|那时|那時|小时候|小時候|不久|很久|好久|前[阵陣]子|段[时時][间間]|目前|[周週]末|早上|上午|中午|下午|晚上"
    r"|每[个個]?(?:天|周|週|星期|月|年)|[0-9一二两兩三四五六七八九十几幾半多]"
    r"(?:天|年|[周週]|[个個](?:月|星期|礼拜|禮拜)|[个個]?小[时時]|分[钟鐘]|[点點][钟鐘半])"
)
_WHEN = (
    # Not the conjunction: "what did I eat when I was in Rome?"
    rf"{WORD_START}(?:when(?:'s|'d| (?:exactly )?(?:did|do|does|is|are|was|were|will"
    r"|would|has|have|had|am|should|can|could|shall|to))"
    r"|(?:since|until) when(?! (?:i|we|you|he|she|they)\b)|when(?=\s{0,3}(?:\?|\Z))"
    r"|(?:remember|recall|know|me|forgot|forget) when|(?:what|which) (?:date|day|time|week|month|year|season)"
    r"|what(?:'s| is| was) the (?:date|day|time|year)|how (?:long|recently|soon|much time)"
    rf"|how many {_UNITS}s){WORD_END}"
    r"|\A\W{0,8}when\b(?! (?:i|we|you|he|she|they|it|my|our|the)\b)"
    r"|(?:什么|什麼|甚麼|啥)[时時][候间間]|(?<!任)何[时時]|哪一?(?:天|年|日|[周週])|哪一?[个個](?:月|星期|礼拜|禮拜|季)"
    r"|[几幾](?:月|[号號点點时時])|(?:星期|[周週]|礼拜|禮拜)[几幾]|多久|多[长長][时時][间間]|多少(?:天|年|[个個]月|[周週])"
    r"|了[几幾](?:天|年|[个個]月|[周週])"
)
_PAST = (
    rf"{WORD_START}(?:(?<!is\s)(?<!am\s)(?<!are\s)(?<!'m\s)(?<!be\s)(?<!get\s)(?<!got\s)(?<!ing\s)used to"
    r"|did(?:n't)?(?: [a-z']{1,20}){1,3} use to|before|previous(?:ly)?|original(?:ly)?|former(?:ly)?"
    r"|initially|at first|earlier|prior|in the past|back (?:then|when|in)|at (?:the|that) time|no longer|ex"
    r"|(?:my|our|your|his|her|their|the|[a-z]{1,20}'s) old"
    r"|(?:where|what|who|which(?: [a-z]{1,20})?) did (?:[a-z']{1,20} ){1,3}(?:live|work|reside|study))"
    rf"{WORD_END}|以前|之前|从前|從前|原来|原來|原先|原本|本来|本來|曾经|曾經|最初|起初|当初|當初|先前|此前|过去|過去"
    r"|当时|當時|前任|住[过過]|一开始|一開始"
)
# Any leap year will do: only whether something resolves matters.
_ANY_TIME = datetime(2024, 6, 15, tzinfo=UTC)


def has_time_phrase(text: str) -> bool:
    """Whether the text talks of time at all, even vaguely ("recently", "for three years", 最近)."""
    folded = fold(text)
    if pattern(_VAGUE).search(folded) or (not text.isascii() and pattern(_VAGUE_CHINESE).search(folded)):
        return True
    return has_date(text, _ANY_TIME)


def asks_when(query: str) -> bool:
    """Whether the answer is a date or a length of time."""
    return pattern(_WHEN).search(fold(query)) is not None


def asks_about_past(query: str) -> bool:
    """Whether the question wants an earlier state of affairs, not the current one."""
    return pattern(_PAST).search(fold(query)) is not None
