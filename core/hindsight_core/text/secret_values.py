"""Whether a string could be a secret, by its own looks. The vaguer its label, the stricter the test."""

import re

from hindsight_core.text.english import STOP_WORDS, is_common
from hindsight_core.text.patterns import regex

_NO_VALUE = regex(
    r"(?i)<[^>]*(?:>|\Z)|\{|%(?:\(|\w+%|s\Z)|\$(?:[{(]|[a-z_:]+\Z|\d\Z)|\[\w+\]?\Z|[*x•.#_-]+\Z|![a-z]+\Z"
    r"|(?:os|process|self|this|config|settings|env|req|request|args|var|secrets)\.[a-z_]"
    r"|[a-z_]\w*(?:\.\w+)+\(|\w+\(\w+[=,]|(?:req|cus|msg|evt|txn|run|call)_\w+\Z"
    r"|[\w.:>-]+[(\[](?:[\"')]|[\w.]*[)\]]?\Z)|(?:~|\.{0,2})/[\w./-]*\Z|[a-z]:\\|[a-z]+://|arn:|.*"
    r"(?:\.\.\.|…)\Z"
    r"|(?:none|null|nil|true|false|yes|no|str|string|text|required|optional|secretstr|varchar|undefined|pass"
    r"|change[-_]?(?:me|this)|example|placeholder|redacted|hidden|todo|tbd)\W*\Z"
    r"|(?:\w+-)?(?:your|insert|replace|enter)[-_ ]|.*[-_ ]here\Z|.*x{6}"
    r"|(?:[a-z_]+_|my|new|old|user|db|hashed)?(?:password|passwd|pwd|secret|token|api_?key)(?:_[a-z]+"
    r"|hash)?\Z"
)
# An address, a file, an algorithm, a version, an amount or a time.
_OTHER_THING = regex(
    r"[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}|[\w./-]+\.(?:com|org|net|io|txt|md|env|json|ya?ml|toml|ini|conf"
    r"|cfg|py|[jt]s|php|sh|pdf|png|jpe?g|csv|docx?|xlsx?|zip|html|pem|key|pub|kdbx|log)(?::\d+)?"
    r"|(?:[a-z]+[/-])?(?i:sha|md|aes|argon|pbkdf|base|utf|wpa|rsa|oauth|fido|tls|nist|iso|rfc"
    r"|cve)-?\d+[\w-]{0,14}"
    r"|(?i:2fa|1password)|v?\d+(?:\.\d+)+%?|\d{1,3}(?:[-–/]\d+|\+|%|[-+]?[a-z]+(?:-[a-z]+)?)?"
    r"|\d{1,3}[A-Za-z]{1,3}|[$£€][\d.,]+\w?"
    r"|\d{4}-\d\d-\d\d(?:T[\d:.Z+]+)?|\d\d?[/.]\d\d?[/.]\d+|\d\d?:\d\d\w{0,2}|\W*"
)
_NAME = regex(
    r"[A-Z][A-Z\d]*(?:_[A-Z][A-Z\d]*)+|[A-Za-z][a-z]*\d{0,4}(?:[-_./:]+(?:[A-Za-z][a-z]+\d?|v?\d{1,4}))+"
    r"|[A-Za-z][a-z]+(?:[A-Z][a-z]{2,})+(?:V?\d{1,4})?"
)
# The endings of adjectives and adverbs, which say what a password is like.
_DESCRIBES = regex(
    r"(?:ed|ing|[ai]l|[ao]ry|id|ble|ive|ous|[ae]nt|[^i]ly|ct|ic|[ac]ure|ful|less|ish|where|[ae]te|que|ten|en"
    r"|ex|hy|ion|ty|age|sense|ar|own|oire|ich|[ie]ri[ao]|id[ao]|cht)\Z"
)
_CARD = regex(
    r"4\d{15}|4\d{12}|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[068]\d{12}|(?:35|60|64|65)\d{14}|62\d{14,17}"
)


def is_value(text: str) -> bool:
    """Not a placeholder, a variable, a path or code that fetches the real thing."""
    return not _NO_VALUE.match(text)


def is_literal(text: str) -> bool:
    """Of a quoted value: not a form's label or message, such as "Enter your password"."""
    words = text.lower().split()
    is_wording = "password" in text.lower() or (text[0].isupper() and not STOP_WORDS.isdisjoint(words))
    return is_value(text) and not (len(words) > 1 and is_wording)


def is_no_verdict(text: str) -> bool:
    """Of a quoted value in prose: not the "too weak" or "invalid" that a site called the password."""
    words = text.split() or [""]
    is_verdict = words[0] in STOP_WORDS or (text.isalpha() and text.islower() and _DESCRIBES.search(text))
    return is_literal(text) and not is_verdict and text not in ("weak", "strong", "wrong", "short", "long")


def is_password(text: str) -> bool:
    """In prose, "my password is weak" and "the password is 12 characters long" give none away."""
    parts = re.split("[-'’/]", text)
    is_wording = all(part.isalpha() and not re.search("[a-z][A-Z]", part) for part in parts) and (
        len(parts) < 3 or not STOP_WORDS.isdisjoint(parts)
    )
    return len(text) > 3 and is_value(text) and not is_wording and not _OTHER_THING.fullmatch(text)


def is_unusual(text: str) -> bool:
    """Where nothing follows it, a single word may be a password too, unless it is an everyday word."""
    is_rare = text.isascii() and text.isalpha() and len(text) > 5 and not is_common(text.lower())
    return is_password(text) or (is_rare and is_value(text) and not _DESCRIBES.search(text.lower()))


def is_mixed(text: str) -> bool:
    """A password of small letters with digits or signs, as against a ticket's number."""
    return (
        len(text) > 6
        and is_password(text)
        and bool(re.search("[a-z]", text) and re.search(r"[\d!@#$&*]", text))
    )


def is_strong(text: str) -> bool:
    """So like a password, and so unlike a name, that one need only be spoken of nearby."""
    has_sign = re.search(r"[!@#$%^&*]", text.rstrip("!")) or re.search(r"\d!", text)
    has_kinds = re.search(r"\d", text) or re.search("[A-Z]", text)
    is_jumbled = _turns(text) > 4 and re.search("[A-Z]", text) and not _NAME.fullmatch(text)
    is_at_a_host = re.fullmatch(r"[a-z]{3,}@[A-Za-z][\w-]{3,}", text)
    return is_mixed(text) and not is_at_a_host and bool((has_sign and has_kinds) or is_jumbled)


def is_phrase(text: str) -> bool:
    """Words with no grammar between them."""
    words = text.split()
    is_grammar = [word in STOP_WORDS or word.endswith(("ed", "ly")) for word in words]
    return sum(is_grammar) <= len(words) // 6


def is_key(text: str) -> bool:
    """Long and random enough for a key, where it is called one."""
    is_random = _turns(text) > 3 or (re.search(r"\d{3}", text) and re.search("[A-Za-z]", text))
    has_words = sum(len(part) > 1 and is_common(part) for part in re.split("[-_./:]", text)) > 1
    is_other = _NAME.fullmatch(text) or _OTHER_THING.fullmatch(text) or (has_words and _turns(text) < 6)
    return len(text) >= 12 and bool(is_random) and is_value(text) and not is_other


def is_card(text: str) -> bool:
    """An issuer's prefix at that issuer's length, and the Luhn check digit."""
    digits = digits_of(text)
    doubled = (sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    return bool(_CARD.fullmatch(digits)) and sum(doubled) % 10 == 0


def is_iban(text: str) -> bool:
    plain = text.replace(" ", "")
    return int("".join(str(int(char, 36)) for char in plain[4:] + plain[:4])) % 97 == 1


def digits_of(text: str) -> str:
    return "".join(filter(str.isdigit, text))


def _turns(text: str) -> int:
    """How often it turns between letters and digits, or from a small letter to a capital."""
    return len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[a-z](?=[A-Z])", text))
