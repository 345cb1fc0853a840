"""Whether a tool's result is a failure, where no status flag says so, and which words give its cause."""

import json
import re
from collections.abc import Mapping

# How an error begins. "Errors: 0" and "Error handling in Rust" don't.
_BEGINS = re.compile(
    r"\W{0,4}(?:(?i:(?:[\w.]+ ){0,2}?(?:error|exception|fatal|failed|failure|fehler|erreur)"
    r"(?: ?[(\[]?(?:code )?[\w.-]*\d[\w.-]*[)\]]?)?\s*(?:[:!\]>]|[-–—] |$)(?! ?(?:none|null|false|0)\b)"
    r"|error (?:while|when|in (?:call|tool)|executing|invoking|calling|processing|occurred)\b"
    r"|an error occurred|cannot |(?:invalid|missing required|insufficient) |not (?:allowed|permitted|authori)"
    r"|(?:failed|unable) to |could(?: not|n't) |(?:permission|access) denied|traceback \(most recent"
    r"|(?:https?(?:/[\d.]+)? |status(?: code)?:? )[45]\d\d\b|(?:rejected|refused|denied|declined) ?[:-]"
    r"|[45]\d\d (?:bad|unauthori|forbidden|not |conflict|gone|unprocessable|too many|internal|service"
    r"|gateway))"
    r"|[\w.]*[a-z](?:Error|Exception)\b ?[:(]|(?:ERR(?:OR)?|FAIL(?:ED)?)[ _-]|错误[:：]|エラー[:：])"
)
_NO_ERROR = re.compile(r"(?i)\W*(?:no|0|zero|without|last|previous|total)\b")
_CAUSES = ("error", "errors", "exception", "fault", "err", "error_message", "errormessage", "error_code")
_WORDS = (
    "code",
    "type",
    "title",
    "message",
    "msg",
    "detail",
    "details",
    "description",
    "reason",
    "error_description",
)
_FLAGS = ("ok", "success", "succeeded")
_BAD_STATUSES = ("error", "fail", "failure", "rejected", "denied")
_LONGEST_JSON = 100_000


def cause_of_failure(result: str) -> str | None:
    """None for a result that is no failure, though it may mention one."""
    text = result.strip()
    if text.startswith("{") and len(text) < _LONGEST_JSON:
        try:
            return _cause_in({str(key).lower(): value for key, value in json.loads(text).items()})
        except (ValueError, RecursionError):
            return (
                text if re.match(r"""\{\s*['"]errors?['"]\s*:\s*(?!None|null|False|\[\])""", text) else None
            )
    if not _BEGINS.match(text[:200]) or _NO_ERROR.match(text[:20]):
        return None
    return text.splitlines()[-1] if text.startswith("Traceback") else text


def _cause_in(fields: Mapping[str, object]) -> str | None:
    # A number under "errors" is a count in a report.
    causes = [value for name in _CAUSES if (value := fields.get(name)) and type(value) is not int]
    status = next((fields[name] for name in ("status", "status_code", "statuscode") if name in fields), None)
    is_bad = str(status).lower() in _BAD_STATUSES or (isinstance(status, int) and 400 <= status < 600)
    # A record of something that failed, such as a payment, is a good result. It has no message for the
    # caller.
    is_bad |= str(status).lower() == "failed" and bool(_words_in(fields)) and "id" not in fields
    if causes or is_bad or fields.get("iserror") is True or any(fields.get(flag) is False for flag in _FLAGS):
        return ": ".join(dict.fromkeys([*_words_in(causes, True), *_words_in(fields)])) or "no reason given"
    return None


def _words_in(value: object, is_cause: bool = False) -> list[str]:
    if isinstance(value, Mapping):
        return [words for name in _WORDS for words in _words_in(value.get(name), True)]
    if isinstance(value, list):
        return [words for item in value[:2] for words in _words_in(item, is_cause)]
    return [value] if isinstance(value, str) and value and is_cause else []
