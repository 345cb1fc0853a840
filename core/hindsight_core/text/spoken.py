"""Taking out of a message what nobody said: inline files, a model's reasoning, and a gateway's envelope."""

import re

_INLINE_FILE = re.compile(
    r"data:[\w.+-]{0,40}/?[\w.+-]{0,80}(?:;[\w-]{1,20}=[\w.-]{1,40}){0,3}"
    # Base64 may be wrapped, in lines that are far longer than a word.
    r"(?:;base64,[\w+/=%-]+(?:\r?\n[A-Za-z0-9+/]{40,}=*)*|(?:;utf-?8)?,(?:%3C[^\s)\"']{40,}|<svg[^\n]{0,9000}?</svg>))",
    re.ASCII,
)
_THINK = "think|thinking|thought|reasoning"
# A tag in backticks is only being talked about. One that never closes was cut off while reasoning.
_REASONING = re.compile(rf"(?<!`)<({_THINK})>.*?</\1>|\A\s*<(?:{_THINK})>.*", re.DOTALL | re.IGNORECASE)
_REASONING_END = re.compile(rf"(?<!`)</(?:{_THINK})>", re.IGNORECASE)
_MOST_TAGS = 50
# What coding agents and gateways send in the user's role.
_NOTICES = (
    "agent-message|cross-session-message|teammate-message|task-notification|system-reminder"
    "|local-command-stdout|local-command-caveat|environment_context|environment_details"
)
_NOTICE = re.compile(rf"^[ \t]*<({_NOTICES})(?:\s[^>]{{0,500}})?>.*?(?:</\1>|\Z)", re.DOTALL | re.MULTILINE)
# The lines that Claude Code puts around those.
_ABOUT_A_NOTICE = re.compile(
    r"^(?:Another Claude session|This came from another|IMPORTANT: This is NOT from|Read the output file"
    r"|Full transcript available).*",
    re.MULTILINE,
)
_ENVELOPE = re.compile(
    r"^[^\n]{1,80}\(untrusted[^()\n]{0,80}\):[ \t]*\r?\n\s{0,4}```[^\n]{0,10}\n.*?(?:^```|\Z)"
    r"|^(?:Untrusted context [^\n]{0,80}\n)?<<<EXTERNAL_UNTRUSTED_CONTENT.*?(?:<<<END_[^\n]{0,200}>>>|\Z)",
    re.DOTALL | re.MULTILINE,
)
_STAMPS = re.compile(r"\A(?:\[(?:\w{3} \d{4}-\d\d-\d\d \d\d:\d\d|message_id: )[^]\n]{0,80}\]\s*)+")


def spoken(text: str, role: str | None) -> str:
    """The words that the speaker meant to be read. A text with nothing else in it comes back as it is."""
    if "data:" in text:
        text = _INLINE_FILE.sub("[file]", text)
    if role == "assistant" and "<" in text:
        return _without_reasoning(text)
    return (
        _without_envelope(text) if role in ("user", None) and ("<" in text or "(untrusted" in text) else text
    )


def _without_reasoning(text: str) -> str:
    # Each opening tag sets off a search to the end of the text, so a text that is full of them is left.
    if len(re.findall(rf"(?i)<(?:{_THINK})>", text)) > _MOST_TAGS:
        return text
    answer = _REASONING.sub("", text)
    # Some chat templates put the opening tag in the prompt, so the reply has only the closing one.
    answer = _REASONING_END.split(answer, maxsplit=1)[-1]
    return text if answer == text else answer.strip()


def _without_envelope(text: str) -> str:
    own, notices = _NOTICE.subn("", text)
    own = _ENVELOPE.sub("", _ABOUT_A_NOTICE.sub("", own) if notices else own)
    return text if own == text else _STAMPS.sub("", own.strip())
