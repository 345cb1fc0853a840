"""Finds secrets and personal data by their form, and puts a label in their place.

Every pattern starts at a fixed word or a boundary and has bounded repeats, so time is linear in the text.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from hindsight_core.models.settings import BankSettings


@dataclass(frozen=True)
class _Rule:
    """Redacts the group `it`, or else the whole match. `hint` is a cheap search that comes first."""

    label: str
    hint: str
    pattern: str
    confirm: Callable[[str], bool] = bool

    @cached_property
    def _compiled(self) -> tuple[re.Pattern[str], re.Pattern[str]]:
        return re.compile(self.hint), re.compile(self.pattern, re.ASCII)

    def apply(self, text: str, lowered: str, counts: Counter[str]) -> str:
        hint, pattern = self._compiled

        def replace(found: re.Match[str]) -> str:
            group = "it" if "it" in pattern.groupindex else 0
            if _MARK in found[group] or not self.confirm(found[group]):
                return found[0]
            counts[self.label] += 1
            before, after = text[found.start() : found.start(group)], text[found.end(group) : found.end()]
            return f"{before}{_MARK}{self.label}]{after}"

        return pattern.sub(replace, text) if hint.search(lowered) else text


_MARK = "[REDACTED:"


def _digits(text: str) -> str:
    return "".join(filter(str.isdigit, text))


def _is_card(text: str) -> bool:
    """An issuer's prefix at that issuer's length, and the Luhn check digit."""
    digits = _digits(text)
    issued = (
        r"4\d{15}|4\d{12}|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[068]\d{12}|(?:35|60|64|65)\d{14}|62\d{14,17}"
    )
    doubled = (sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    return bool(re.fullmatch(issued, digits)) and sum(doubled) % 10 == 0


def _is_iban(text: str) -> bool:
    plain = text.replace(" ", "")
    return int("".join(str(int(char, 36)) for char in plain[4:] + plain[:4])) % 97 == 1


def _looks_random(text: str) -> bool:
    mixes_digits = bool(re.search(r"\d", text) and re.search("[A-Za-z]", text))
    return mixes_digits or len(re.findall("[a-z][A-Z]", text)) > 3


def _is_value(text: str) -> bool:
    """Not a placeholder, a variable or code that fetches the real thing."""
    return not re.match(
        r"[$<{%*]|os\.|process\.|(?:none|null|true|false|str|string)\W*$|[\w.]+[(\[]", text, re.I
    )


def _is_password(text: str) -> bool:
    """In prose, "my password is weak" gives none away."""
    return _is_value(text) and not re.fullmatch(r"[A-Za-z][a-z]*(?:[-'][a-z]+)?", text)


_START = r"(?<![A-Za-z0-9_-])"
_VENDOR_KEYS = (
    r"sk-[\w-]{16,400}|[sr]k_(?:live|test)_\w{10,200}|whsec_\w{16,200}|(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{30,60}"
    r"|gh[pousr]_[A-Za-z0-9]{20,255}|github_pat_\w{20,255}|glpat-[\w-]{16,100}|xox[abeprs]-[\w-]{10,200}"
    r"|xapp-\d-[\w-]{10,200}|(?:hf|gsk|npm|r8)_[A-Za-z0-9]{28,100}|(?:xai|pplx|tvly)-[\w-]{28,200}"
    r"|lsv2_\w{20,100}|pypi-[\w-]{40,400}|SG\.[\w-]{16,40}\.[\w-]{16,80}|ya29\.[\w-]{20,2000}|dop_v1_\w{40,80}"
)
_KEY_NAMES = r"api[ _-]?key|access[ _-]?key|secret(?:[ _-]?key)?|private[_-]key|account[_-]?key|token"
_PASSWORD_NAMES = r"pass(?:word|wd|phrase|code)|\bpwd"
_ASSIGN = r"""\\?["']?[ \t]{0,4}[:=][ \t]{0,4}"""
_VALUE = r"""(?P<it>[^\s"'`\\]{0,199}[^\s"'`\\.,;:)}])"""
_SECRET_NAME = re.compile(rf"(?:{_KEY_NAMES}|{_PASSWORD_NAMES}|authorization)$", re.I)

_SECRETS = (
    _Rule(
        "private_key",
        "private key",
        # To the closing line or, if it was cut short, for as long as it looks like a key.
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:(?:[^-]|-(?!----))*+-----END [A-Z ]{0,40}-----"
        r"|(?:(?:\s|\\n)*+[A-Za-z0-9+/=]{16,}+)*+)",
    ),
    _Rule("password", "://", r"://[^\s:/@]{0,100}:(?P<it>[^\s/]{1,200})@(?=[\w\[])", _is_value),
    _Rule(
        "api_key",
        r"[_.-]\w|akia|asia|aiza",
        rf"{_START}(?:{_VENDOR_KEYS})",
        lambda key: not re.fullmatch("sk-[a-z]+(-[a-z]+)+", key),
    ),
    _Rule("token", "eyj", rf"{_START}eyJ[\w-]{{8,2000}}\.[\w-]{{8,8000}}\.[\w-]{{0,2000}}"),
    _Rule(
        "token", "hooks", r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?P<it>[\w/-]{20,200})"
    ),
    _Rule(
        "token",
        "bearer|basic",
        r"(?i:\bbearer|authorization: basic) (?P<it>[\w.~+/=-]{12,4000})",
        _looks_random,
    ),
    _Rule(
        "api_key",
        "key|secret|token|密钥",
        rf"""(?i:{_KEY_NAMES}|密钥)(?:{_ASSIGN}| is:? |[是为：] ?)\\?["'`]?"""
        r"""(?P<it>[\w+/=~-][\w.+/=~-]{10,400}[\w+/=~-])""",
        lambda value: _looks_random(value) and _is_value(value),
    ),
    _Rule(
        "password",
        "pass|pwd",
        rf"""(?i:{_PASSWORD_NAMES})(?:{_ASSIGN}| is:? )\\?["'`](?P<it>[^"'`\\\n]{{3,200}})\\?["'`]""",
        _is_value,
    ),
    _Rule("password", "pass|pwd", rf"(?i:{_PASSWORD_NAMES})={_VALUE}", _is_value),
    _Rule(
        "password",
        "pass|pwd",
        rf"(?i:{_PASSWORD_NAMES})(?:{_ASSIGN}|(?: (?:for|to) [\w .-]{{1,30}}?)? is(?: now)?:? ){_VALUE}",
        _is_password,
    ),
    _Rule("password", "密码", r"密码[是为:：] ?(?P<it>[!-~]{4,100})", _is_value),
    _Rule(
        "card_number",
        r"\d{4}",
        r"(?<![\w.-])(?:\d{13,19}|\d{4}([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?![\w-]|\.\d)",
        _is_card,
    ),
)

_PERSONAL = (
    _Rule(
        "email",
        "@",
        r"(?<![\w.+%-])[\w.+%-]{1,64}@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63}){0,6}\.[A-Za-z]{2,24}",
    ),
    _Rule(
        "id_number",
        r"\d{4}",
        r"(?<![\w-])(?:\d{3}-\d{2}-\d{4}|[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dXx])(?![\w-])",
    ),
    _Rule("id_number", r"\d\d", r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b", _is_iban),
    _Rule(
        "id_number",
        r"\d{4}",
        r"(?i:passport|ssn|social security|national id|id card|driver'?s licen[cs]e|护照)[^\d\n]{0,20}?"
        r"(?P<it>[A-Z]{0,3}\d[\dA-Z-]{5,19})\b",
    ),
    _Rule(
        "phone",
        r"\d\d",
        r"(?<![\w.+/-])(?:\+\d{1,3}(?:[ .-]?\(?\d{1,4}\)?){2,6}"
        r"|\(\d{3}\) ?\d{3}[ .-]\d{4}|\d{3}[ .-]\d{3}[.-]\d{4}"
        r"|\d{3} \d{3} \d{4}|1[3-9]\d[ -]?\d{4}[ -]?\d{4}|0\d{1,4}(?:[ -]?\d{2,4}){2,4})(?![\w-]|\.\d)",
        lambda number: 9 <= len(_digits(number)) <= 15,
    ),
    _Rule(
        "phone",
        r"\d{4}",
        r"(?i:phone|mobile|cell|call me|电话|手机)[^\d\n]{0,16}(?P<it>\d{3}[ -]?\d{4,8})(?![\w-])",
    ),
)


@dataclass
class Redactor:
    """Counts, by label, what it has taken out."""

    secrets: bool = True
    personal_data: bool = False
    counts: Counter[str] = field(default_factory=Counter)

    def text(self, text: str) -> str:
        lowered = text.lower()
        for rule in _SECRETS * self.secrets + _PERSONAL * self.personal_data:
            text = rule.apply(text, lowered, self.counts)
        return text

    def value(self, value: Any, name: str = "") -> Any:
        """Any JSON value. A string under a name such as `password` goes whatever its form."""
        if isinstance(value, dict):
            return {key: self.value(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(item, name) for item in value]
        if not isinstance(value, str):
            return value
        if self.secrets and len(value) >= 6 and _MARK not in value and _SECRET_NAME.search(name):
            self.counts["secret"] += 1
            return f"{_MARK}secret]"
        return self.text(value)


def redactor_for(settings: BankSettings) -> Redactor:
    """A redactor that takes out what the bank's settings ask for."""
    return Redactor(settings.redact_secrets, settings.redact_personal_data)
