"""The forms of secrets and of personal data: a label and a value, or a shape that needs no label.

Every pattern starts at a fixed word or a boundary and has bounded repeats, so time is linear in the text.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from hindsight_core.text.english import is_common


@dataclass(frozen=True)
class Rule:
    """Redacts the group `it`, or else the whole match. `hint` is a cheap search that comes first."""

    label: str
    hint: str
    pattern: str
    confirm: Callable[[str], bool] = bool
    confirm_in_place: Callable[[re.Match[str]], bool] = bool

    @cached_property
    def _compiled(self) -> tuple[re.Pattern[str], re.Pattern[str]]:
        return re.compile(self.hint), re.compile(self.pattern, re.ASCII)

    def apply(self, text: str, lowered: str, counts: Counter[str]) -> str:
        hint, pattern = self._compiled

        def replace(found: re.Match[str]) -> str:
            group = "it" if "it" in pattern.groupindex else 0
            is_done = MARK in found[group] or text.endswith(MARK, 0, found.start(group))
            if is_done or not (self.confirm(found[group]) and self.confirm_in_place(found)):
                return found[0]
            counts[self.label] += 1
            before, after = text[found.start() : found.start(group)], text[found.end(group) : found.end()]
            return f"{before}{MARK}{self.label}]{after}"

        return pattern.sub(replace, text) if hint.search(lowered) else text


MARK = "[REDACTED:"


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
    """Not a placeholder, a variable, a path or code that fetches the real thing."""
    return not _NO_VALUE.match(text)


def _is_password(text: str) -> bool:
    """In prose, "my password is weak" and "the password is 12 characters long" give none away."""
    is_word = re.fullmatch(r"[^\W\d_]+(?:[-'’/][^\W\d_]+){0,2}", text) and not re.search("[a-z][A-Z]", text)
    is_measure = re.fullmatch(
        r"\d{1,3}(?:[-–]\d+|\+|%|-[a-z]+)?|\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d+|\W*", text
    )
    return (
        _is_value(text) and not is_word and not is_measure and len(text) > 3 and not _SCHEME.fullmatch(text)
    )


def _is_unusual(text: str) -> bool:
    """After "password:" a single word may be one too, unless it is an everyday word."""
    is_rare = text.isascii() and text.isalpha() and len(text) > 5 and not is_common(text.lower())
    return _is_password(text) or (
        is_rare and _is_value(text) and not text.endswith(("ed", "ing", "al", "ory", "id"))
    )


def _is_key(text: str) -> bool:
    is_name = re.fullmatch(r"[A-Z][A-Z\d]*(?:_[A-Z][A-Z\d]*)+|[a-z]+(?:[-_./][a-z]+\d?|[-_]v?\d{1,4})+", text)
    return len(text) >= 12 and _looks_random(text) and _is_value(text) and not is_name


def _is_said_to_be_a_card(found: re.Match[str]) -> bool:
    """A tenth of all numbers have the check digit, so the nearest words must not call it something else."""
    text = found.string
    before, after = text[max(0, found.start() - 60) : found.start()], text[found.end() : found.end() + 30]
    if labels := list(_NUMBER_LABEL.finditer(before)):
        return labels[-1].lastgroup == "card"
    following = _NUMBER_LABEL.search(after)
    stands_alone = not (before.rpartition("\n")[2] + after.partition("\n")[0]).strip()
    is_as_printed = not found[0].isdigit() or (stands_alone and len(found[0]) > 14)
    return following.lastgroup == "card" if following else is_as_printed


_NO_VALUE = re.compile(
    r"(?i)[<{%]|\$(?:[{(]|[a-z_]+\Z)|\[\w+\]?\Z|[*x•.#_-]+\Z|(?:os|process|self|this|config|settings|env|req|request"
    r"|args|var|secrets)\.[a-z_]|[\w.:>-]+[(\[](?:[\"')]|\w*\)?\Z)|(?:~|\.{0,2})/[\w./-]*\Z|[a-z]:\\|https?://"
    r"|(?:none|null|nil|true|false|str|string|text|required|optional|secretstr|varchar)\W*\Z|your[-_ ]"
    r"|(?:\w+_)?(?:password|passwd|pwd|secret|token|api_?key)(?:_[a-z]+)?\Z"
)
_SCHEME = re.compile(r"(?i)(?:sha|md|aes|argon|pbkdf|base|utf|wpa|rsa|oauth)-?\d+\w{0,2}|2fa|1password")
_NUMBER_LABEL = re.compile(
    r"(?i)(?P<other>\b(?:(?:gift|loyalty|library|sim|member\w*) card|order|ports?|ean|upc|gtin|isbn"
    r"|imei|barcode|sku"
    r"|track\w*|invoice|serial|ref\w*|id|ticket|parcel|account|timestamp|product|item|years?|code|meter|policy)\b)"
    r"|(?P<card>card|\b(?:visa|amex|cc|cv[vc]|exp\w*|credit|debit|pan|charge|pay with)\b|karte|carte"
    r"|tarjeta|cartão"
    r"|карт|卡|カード)"
)
# JSON writes a line break as two characters, the second of which is a letter.
_START = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt]))"
_VENDOR_KEYS = (
    r"sk-[\w-]{16,400}|[sr]k_(?:live|test)_\w{10,200}|whsec_\w{16,200}|(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{30,60}"
    r"|gh[pousr]_[A-Za-z0-9]{20,255}|github_pat_\w{20,255}|gl(?:pat|rt|dt)-[\w-]{16,100}|xox[abeprs]-[\w-]{10,200}"
    r"|xapp-\d-[\w-]{10,200}|(?:hf|gsk|npm|r8|ntn|secret|sbp|lin_api|shp(?:at|ss|ca))_[A-Za-z0-9]{28,100}"
    r"|(?:xai|pplx|tvly|xkeysib|sq0atp|sq0csp|GOCSPX)-[\w-]{22,200}|(?:hvs|dp\.[sp]t)\.[\w.-]{24,200}|dapi[0-9a-f]{32}"
    r"|lsv2_\w{20,100}|pypi-[\w-]{40,400}|SG\.[\w-]{16,40}\.[\w-]{16,80}|ya29\.[\w-]{20,2000}|do[opr]_v1_\w{40,80}"
    r"|dckr_pat_[\w-]{20,80}|ATATT[\w=-]{30,400}|key-[0-9a-f]{32}|\d{8,10}:AA[\w-]{30,40}|AGE-SECRET-KEY-1\w{50,70}"
)
_KEY_NAMES = (
    r"(?:api|access|secret|private|account|signing|encryption|master|licen[cs]e|app|auth"
    r"|client)[ _-]?key(?:[_-]base)?"
    r"|secret|token|credentials?|(?<=_)key|_auth|(?:api|zugangs)-?schlüssel|cl[ée] (?:d'?)?api"
    r"|c[lh]ave (?:de |da )?api"
    r"|ключ|токен|密钥|令牌|トークン|APIキー"
)
_PASSWORD_NAMES = (
    r"pass(?:word|wd|phrase|code|wort)|kennwort|contrase[nñ]a|(?<![a-z])senha|mot de passe|wachtwoord"
    r"|hasło|lösenord"
    r"|пароль|パスワード|密码|密碼|口令|비밀번호|(?<![a-z])(?:pwd|pw|psk|mdp)(?![a-z])|(?<=[_.-])pass(?![a-z])"
)
_HAS_PASSWORD = "pass|pw|psk|mdp|kennw|contrase|senha|wachtw|hasło|lösen|парол|パス|密|口令|비밀"
_HAS_KEY = "key|secret|token|credential|_auth|schlüssel|api|ключ|токен|密钥|令牌|トークン"
# What closes a name in code and Markdown, and then what gives it a value.
_CLOSED = r"""(?:\\?["'`\]]|\*{1,2}|__){0,3}[ \t]{0,12}"""
_EQUALS = rf"{_CLOSED}(?::=|=>|(?:: ?\w{{1,9}} ?)?=(?!=))[ \t]{{0,8}}"
_COLON = rf"{_CLOSED}(?:[:：|]|->|[-–—] )(?:\*{{1,2}}|__)?[ \t]{{0,12}}"
# "… for the wifi is", "… to", and the same in other languages.
_IS = (
    r"(?:'s| (?:(?:[^\s,;.!?]{1,24} ){0,6}?(?i:is|was|be|to|as|ist|lautet|es|est|c'est|é|это|[-–—]"
    r"|\S{1,24}[:=])))"
    r"(?: (?i:now|still|just|jetzt|ahora|agora|set to))?:? |[是为は는] ?[:：「]?"
)
_QUOTED = r"""\\?(?P<quote>["'`“])(?P<it>(?:(?!(?P=quote))[^\\\n”]){3,200})(?:\\?(?P=quote)|”)"""
_BARE = r"""(?:\*\*)?(?P<it>(?![*"'`])[!#-&(-\[\]-_a-~]{0,199}[!#-&(+/-9=?-Z^_a-z~-])"""
SECRET_NAME = re.compile(
    rf"(?:(?<!_)(?:{_KEY_NAMES})|[_-](?:secret|token)|{_PASSWORD_NAMES}|authorization)$", re.I
)
_TOOLS = r"(?:mysql\w*|mariadb|sshpass|docker login|mongo\w*|redis-cli|sqlcmd|htpasswd)\b[^\n]{0,200}? "

SECRETS = (
    Rule(
        "private_key",
        "private key",
        # To the closing line or, if it was cut short, for as long as it looks like a key.
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:(?:[^-]|-(?!----))*+-----END [A-Z ]{0,40}-----"
        r"|(?:(?:\s|\\n)*+[A-Za-z0-9+/=]{16,}+)++)",
    ),
    Rule("password", "://", r"://[^\s:/@]{0,100}:(?P<it>[^\s/]{1,200})@(?=[\w\[])", _is_value),
    Rule(
        "api_key",
        r"[_.:-]\w|akia|asia|aiza|dapi|atatt",
        rf"{_START}(?:{_VENDOR_KEYS})",
        lambda key: not re.fullmatch(r"sk-[a-z]+(-[a-z]+)+|.*(.)\2{9}.*", key) or _looks_random(key),
    ),
    Rule("token", "eyj", rf"{_START}eyJ[\w-]{{8,2000}}\.[\w-]{{8,8000}}\.[\w-]{{0,2000}}"),
    Rule(
        "token", "hooks", r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?P<it>[\w/-]{20,200})"
    ),
    Rule(
        "token",
        "bearer|basic|token",
        r"(?i:bearer|basic|authorization: token) (?P<it>[\w.+/=~-]{12,4000})",
        _is_key,
    ),
    Rule(
        "token",
        "sig|key|session|sid",
        r"(?i:[?&](?:sig|signature|key)|\b(?:session(?:id)?|sid))=(?P<it>[\w%.+/=-]{20,400})",
        _is_key,
    ),
    Rule(
        "api_key",
        _HAS_KEY,
        rf"(?i:{_KEY_NAMES})(?:{_EQUALS}|{_COLON}|{_IS}| ){_QUOTED}",
        lambda key: " " not in key and _is_key(key),
    ),
    Rule("api_key", _HAS_KEY, rf"(?i:{_KEY_NAMES})(?:{_EQUALS}|{_COLON}|{_IS}| |>){_BARE}", _is_key),
    Rule("password", "secret", rf"(?i:secret(?:_key)?){_EQUALS}{_QUOTED}", _is_password),
    Rule(
        "password",
        _HAS_PASSWORD,
        rf"(?i:{_PASSWORD_NAMES})(?:{_EQUALS}|{_COLON}|(?: is:?|['\"],) ){_QUOTED}",
        _is_value,
    ),
    Rule(
        "password",
        "pass|identified",
        rf"(?:PASSWORD|(?i:identified by|--password|with password)) {_QUOTED}",
        _is_value,
    ),
    Rule(
        "password",
        _HAS_PASSWORD,
        rf"(?i:{_PASSWORD_NAMES})(?:{_IS}| |\(){_QUOTED}",
        lambda it: " " not in it and _is_unusual(it),
    ),
    Rule(
        "password",
        _HAS_PASSWORD,
        rf"(?i:(?:{_PASSWORD_NAMES})=|--pass(?:word)? (?!-)|requirepass ){_BARE}",
        _is_value,
    ),
    Rule("password", "<", rf"(?i:<\w*(?:{_PASSWORD_NAMES})>)(?P<it>[^<\n]{{3,200}})</", _is_value),
    Rule(
        "password",
        _HAS_PASSWORD,
        rf"(?i:{_PASSWORD_NAMES})(?:{_EQUALS}|{_COLON}){_BARE}(?![ \t]+[a-z])",
        _is_unusual,
    ),
    Rule(
        "password",
        _HAS_PASSWORD,
        rf"(?i:{_PASSWORD_NAMES}|\bpass(?=[:=]| is ))(?:{_EQUALS}|{_COLON}|{_IS}){_BARE}",
        _is_password,
    ),
    Rule(
        "password",
        _HAS_PASSWORD,
        rf"(?i:{_PASSWORD_NAMES}) {_BARE}",
        lambda it: len(it) > 6 and _is_password(it) and _looks_random(it),
    ),
    Rule(
        "password",
        "pin",
        r"\b(?:PIN|(?i:(?:my|card|bank|sim) pin))(?: code| number)?(?: is(?: now)?|:| =) (?P<it>\d{4,8})\b",
    ),
    Rule(
        "password",
        "curl|http|wget",
        r"""(?:curl|wget|http)\b[^\n]{0,300}? (?:-u|--user)[ =]?["']?[\w.@-]{0,64}:(?P<it>[^\s"']{3,200})""",
        _is_value,
    ),
    Rule(
        "password",
        " -[pa]",
        rf"""{_TOOLS}-[paP] ?["']?(?P<it>[^\s"']{{4,200}})""",
        lambda it: _is_unusual(it) and not it.isdigit(),
    ),
    Rule(
        "card_number",
        r"\d{4}",
        r"(?<![\w.-])(?:\d{13,19}|\d{4}([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?![\w-]|\.\d)",
        _is_card,
        _is_said_to_be_a_card,
    ),
)

PERSONAL = (
    Rule(
        "email",
        "@",
        r"(?<![\w.+%-])[\w.+%-]{1,64}@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63}){0,6}\.[A-Za-z]{2,24}",
    ),
    Rule(
        "id_number",
        r"\d{4}",
        r"(?<![\w-])(?:\d{3}-\d{2}-\d{4}|[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dXx])(?![\w-])",
    ),
    Rule("id_number", r"\d\d", r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b", _is_iban),
    Rule(
        "id_number",
        r"\d{4}",
        r"(?i:passport|ssn|social security|national id|id card|driver'?s licen[cs]e|护照)[^\d\n]{0,20}?"
        r"(?P<it>[A-Z]{0,3}\d[\dA-Z-]{5,19})\b",
    ),
    Rule(
        "phone",
        r"\d\d",
        r"(?<![\w.+/-])(?:\+\d{1,3}(?:[ .-]?\(?\d{1,4}\)?){2,6}"
        r"|\(\d{3}\) ?\d{3}[ .-]\d{4}|\d{3}[ .-]\d{3}[.-]\d{4}"
        r"|\d{3} \d{3} \d{4}|1[3-9]\d[ -]?\d{4}[ -]?\d{4}|0\d{1,4}(?:[ -]?\d{2,4}){2,4})(?![\w-]|\.\d)",
        lambda number: 9 <= len(_digits(number)) <= 15,
    ),
    Rule(
        "phone",
        r"\d{4}",
        r"(?i:phone|mobile|cell|call me|电话|手机)[^\d\n]{0,16}(?P<it>\d{3}[ -]?\d{4,8})(?![\w-])",
    ),
)
