"""What kind of message a query is, in English and Chinese.

"What should I cook?" needs "I'm vegetarian" though neither words nor vectors show it, while "explain entropy"
needs nothing. These cues feed `score` and what a chat is shown; they never order results.
"""

import re

_CUES = {
    "seeks_advice": r"\b(?:should|shall|recommend\w*|suggest\w*|ideas?|advice|tips?|plan|pick|choose|help me"
    r"|best|(?:a|be|is|are|any|what's) good|suits?|enjoy|(?:what|where|which \w+) (?:can|could) (?:i|we)"
    r"|is \w+ (?:ok|okay|safe))\b|推荐|推薦|建议|建議|[应應]?[该該]|适合|適合|[帮幫]我|好不好|什[么麼]好",
    "errand": r"\b(?:book|buy|order|pack|wear|cook|eat|drink|watch|visit|recipes?|dinner|lunch|breakfast"
    r"|meals?|gifts?|trip|workout|(?:find|make|get) (?:me|us)|for (?:me|us))\b|[吃喝买買穿]",
    "own_affairs": r"\b(?:my|our|mine|am i|did (?:i|we|you)|have i|was i|remember|remind"
    r"|told|said)\b|我[的们們家]",
    "seeks_knowledge": r"\b(?:explain|define|prove|solve|translate|calculate|compute|convert|difference"
    r"|synonyms?|how (?:does|do(?! (?:i|we|you)\b))|why (?:is|are|do|does)|what (?:is|are)(?! (?:my|our)\b)"
    r"|what does .{1,40} mean|who (?:wrote|invented|discovered|painted))\b"
    r"|解[释釋]|[证證]明|翻[译譯]|[区區][别別]|原理|什[么麼]是|[为為]什[么麼]",
    "broad": r"\b(?:preferences|interests|habits|dislikes|profile|overview|summar\w+|everything|list|all"
    r"|(?:know|remember|learn\w*) about|about (?:me|myself|(?:the|this) user)|who am i)\b"
    r"|\b(?:like|prefer)\W*\Z|了解|[关關][于於]我|[喜偏]好|[总總][结結]|所有|哪些",
    "pleasantry": r"\A(?:\W|\b(?:hi|hello|hey|bye|goodbye|thanks?|you|cheers|ok|okay|yes|yeah|no|sure|please"
    r"|good|great|nice|cool|fine|perfect|morning|afternoon|evening|night|sounds|got|it|that|makes|sense|never"
    r"|mind|for|now|so|very|much|a|lot|see|later|lol|haha|hm+)\b|[好的谢謝你您再见見嗯行了早晚安]){1,60}\Z",
}
_PATTERNS = {name: re.compile(cue, re.IGNORECASE) for name, cue in _CUES.items()}


def intents(text: str) -> dict[str, bool]:
    return {name: pattern.search(text) is not None for name, pattern in _PATTERNS.items()}
