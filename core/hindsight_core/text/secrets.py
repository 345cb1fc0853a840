"""The forms of secrets and of personal data: a label and a value, or a shape that needs no label.

Every pattern starts at a fixed word or a boundary and has bounded repeats, so time is linear in the text.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from hindsight_core.text import secret_values as looks


@dataclass(frozen=True)
class Rule:
    """Redacts the group `it`, or else the whole match. `hint` is a cheap search that comes first."""

    label: str
    hint: str
    pattern: str
    confirm: Callable[[str], bool] = bool
    confirm_in_place: Callable[[re.Match[str]], bool] = bool

    @cached_property
    def _hint(self) -> re.Pattern[str]:
        return re.compile(self.hint)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.ASCII)

    def apply(self, text: str, lowered: str, counts: Counter[str]) -> str:
        if not self._hint.search(lowered):
            return text
        pattern = self._pattern

        def replace(found: re.Match[str]) -> str:
            group = "it" if "it" in pattern.groupindex else 0
            is_done = MARK in found[group] or text.endswith(MARK, 0, found.start(group))
            if is_done or not (self.confirm(found[group]) and self.confirm_in_place(found)):
                return found[0]
            counts[self.label] += 1
            before, after = text[found.start() : found.start(group)], text[found.end(group) : found.end()]
            return f"{before}{MARK}{self.label}]{after}"

        return pattern.sub(replace, text)


MARK = "[REDACTED:"


# JSON writes a line break as two characters, the second of which is a letter.
_START = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt]))"
_VENDOR_KEYS = (
    r"sk-[\w-]{16,400}|[sr]k_(?:live|test)_\w{10,200}|whsec_\w{16,200}|(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    r"|AIza[\w-]{30,60}"
    r"|gh[pousr]_[A-Za-z0-9]{20,255}|github_pat_\w{20,255}|gl(?:pat|rt|dt)-[\w-]{16,100}"
    r"|xox[abeprs]-[\w-]{10,200}"
    r"|xapp-\d-[\w-]{10,200}|(?:hf|gsk|npm|r8|ntn|secret|sbp|lin_api|shp(?:at|ss|ca))_[A-Za-z0-9]{28,100}"
    r"|(?:xai|pplx|tvly|xkeysib|sq0atp|sq0csp|GOCSPX)-[\w-]{22,200}|(?:hvs|dp\.[sp]t)\.[\w.-]{24,200}"
    r"|dapi[0-9a-f]{32}"
    r"|lsv2_\w{20,100}|pypi-[\w-]{40,400}|SG\.[\w-]{16,40}\.[\w-]{16,80}|ya29\.[\w-]{20,2000}"
    r"|do[opr]_v1_\w{40,80}"
    r"|dckr_pat_[\w-]{20,80}|ATATT[\w=-]{30,400}|key-[0-9a-f]{32}|\d{8,10}:AA[\w-]{30,40}"
    r"|AGE-SECRET-KEY-1\w{50,70}"
)
_KEY_NAMES = (
    r"(?:api|access|secret|private|account|signing|encryption|master|licen[cs]e|app|auth|subscription"
    r"|client)[ _-]?key(?:[_-]base)?|secret|token|credentials?|(?<=[_-])key|(?<![a-z])auth"
    r"|(?:api|zugangs)-?schlüssel|cl[ée] (?:d'?)?api|c[lh]i?ave (?:de |da )?api|ключ|токен|密钥|令牌"
    r"|トークン|APIキー|api 키|토큰"
)
_PASSWORD_NAMES = (
    r"pass(?:word|wd|[ _]?phrase|code|wort|ord)|pas?sw[or]{1,2}d|kennwort|contrase[nñ]a|(?<![a-z])"
    r"(?:senha|clave)"
    r"|mot de passe|palavra-passe|wachtwoord|has[łl]o|heslo|lösenord|adgangskode|salasana|jelszó"
    r"|[Şş]ifre[mn]?"
    r"|parola(?=:)|kata sandi|mật khẩu|[Пп]ароль|パスワード|密码|密碼|口令|비밀번호|पासवर्ड|كلمة "
    r"(?:المرور|السر)"
    r"|(?<![a-z])(?:pwd?|pword|psk|mdp)(?![a-z])|(?:(?<=[_.-])|store|key|db)pass(?![a-z])"
)
_HAS_PASSWORD = (
    "pas|pw|psk|mdp|kennw|contrase|senha|clave|wachtw|h[ae]s[łl]o|lösen|adgang|salas|jelsz|şifre|parola|sandi"
    "|khẩu|парол|パス|密|口令|비밀|पास|كلمة"
)
_HAS_KEY = "key|secret|token|credential|auth|schlüssel|api|ключ|токен|密钥|令牌|トークン|토큰"
_PASSWORD, _KEY = f"(?i:{_PASSWORD_NAMES})", f"(?i:{_KEY_NAMES})"
SECRET_NAME = re.compile(
    rf"(?:(?<![_-])(?!auth$)(?:{_KEY_NAMES})|[_-](?:secret|token|auth|(?:api|access|secret|private)[_-]?key)"
    rf"|{_PASSWORD_NAMES}|authorization)$",
    re.IGNORECASE,
)

# What closes a name in code and Markdown, and then what gives it a value.
_CLOSED = r"""(?: \([\w ]{1,20}\))?(?:\\?["'`\]]|\*{1,2}|__){0,3}[ \t]{0,12}"""
_EQUALS = rf"{_CLOSED}(?::=|=>|(?:: ?&?\w{{1,9}} ?| string )?=(?!=))[ \t]{{0,8}}"
_COLON = rf"{_CLOSED}(?:[:：|]|->|→|[-–—] )(?:\*{{1,2}}|__)?[ \t]{{0,12}}"
_NEXT_LINE = rf"{_CLOSED}(?: is)?:?\**[ \t]{{0,4}}(?:\r?\n[ \t]{{0,12}}){{1,2}}(?:```\w{{0,9}}\n)?"
# A name and its value as two fields, or as two arguments.
_PAIRED = r"""(?:["']?,?\s{1,24}["']?(?i:value)["']? ?[:=] ?|["'], ?(?=["'][^"'\n]{3,200}["']\)))"""
# "… for the wifi", in several languages. Without such a word, as in "password manager", it is another thing.
_OF = (
    r"(?: (?:(?i:for|4|to|on|of|at|in|i|we|they|s?he|you|that|here|there|now|für|vom|zum|de[l]?|d[oau]"
    r"|para|pour"
    r"|per|della|voor|van|till|от|для|к) (?:[^\s,;!?]{0,39}[^\s,;.!?] ){0,6}?)?)"
)
_IS = (
    rf"(?:'s|{_OF}(?i:is|was|(?:will|should) be|ist|lautet|es|est|c'est|é|è|är|er|je|jest|adalah|là|это|هي"
    r"|[-–—=]))(?: (?i:now|still|just|actually|literally|jetzt|ahora|agora))?(?:[:,]|\.\.\.)? "
    rf"|{_OF}[^\s:]{{1,40}} ?: | ?(?:[改设][成为]了?|[是为は는은]) ?[:：「]? ?"
)
_SET_TO = (
    rf"{_OF}(?:(?:is|was|has been|got) (?:re)?(?:set|changed) |(?:re)?set |changed )?(?:back )?(?:to|as"
    rf"|auf|a|en|para) "
)
_QUOTED = (
    r"""[bru]?\\?(?P<quote>["'`“‘„«])(?P<it>(?:(?!(?P=quote))[^\\\n”’“»]){3,200})(?:\\?(?P=quote)|[”’“»])"""
)
_LETTERS = "À-ɏЀ-ӿ£€§"
_BARE = (
    rf"(?:\*\*)?(?P<it>(?![*\"'`])[!#-&(-\[\]-_a-~{_LETTERS}]{{0,199}}[!#-&(+/-9=?-Z^_a-z~{_LETTERS}-]"
    r"(?:\*(?!\*))?)"
)
_AT_END = r"(?=\**[ \t]*(?:[\r\n,;)|]|[.!](?!\w)|\\n|\Z| (?:btw|lol|if|but|and|so)\b))"
_TOOLS = r"(?:mysql\w*|mariadb|sshpass|login|mongo\w*|redis-cli|sqlcmd|htpasswd|zip|7z)\b[^\n]{0,200}? "
_LONG = r"(?<![\w+/.@-])(?P<it>[\w+/-]{20,400}+(?:\.[\w-]{6,400}+){0,3}={0,2})(?![\w@(]|\.\w)"

# Words that say what a nearby string is. The nearest one decides.
_DONE = r"\[REDACTED:\w+\]"
_NUMBER_LABEL = re.compile(
    r"(?i)(?P<other>\b(?:(?:gift|loyalty|library|sim|member\w*) card|order|ports?|ean|upc|gtin|isbn|imei"
    r"|barcode|sku|track\w*|invoice|serial|ref\w*|id|ticket|parcel|account|timestamp|product|item|years?|code"
    r"|meter|policy)\b)|(?P<secret>card|\b(?:visa|amex|cc|cv[vc]|exp\w*|credit|debit|pan|charge|pay with)\b"
    r"|payment|karte|cart[ae]|tarjeta|cartão|карт|卡|カード|(?<![\d/])[01]\d/[23]\d(?![\d/]))"
)
_KEY_LABEL = re.compile(
    rf"(?i)(?P<other>{_DONE}|(?:pub(?:lic|lishable)?|cache|partition|sort|primary|foreign|idempotency|s3"
    rf"|object"
    r"|row|routing|host|site|issue|project|gpg|pgp|dedup\w*|page|next|continuation|ssh)[ _-]?(?:key|token)s?"
    r"|(?:key|token|secret)[ _-]?(?:id|name)|(?-i:[a-z]I[dD]\b)|(?<![a-z])(?:[ug]?u?id|sha\d*|md5"
    r"|hash\w*|commit"
    r"|checksum|digest|fingerprint|address|contract|etag|trace|request|ssh-\w+|version|revision|build|order"
    r"|arn|nonce|cursor|integrity|https?|name|model|branch|file)(?![a-z]))"
    rf"|(?P<secret>(?<![a-z])(?:keys?|creds|jwt|hmac)(?![a-z])|(?:{_KEY_NAMES}|{_PASSWORD_NAMES})(?![a-z]))"
)
_PASSWORD_LABEL = re.compile(
    rf"(?i)(?P<other>{_DONE}|\b(?:user ?name|ssid|id|ticket|code|hash\w*|regex|model|https?|commit"
    rf"|request)\b)"
    rf"|(?P<secret>{_PASSWORD_NAMES}|\b(?:pass|creds|credentials?|auth|ssh|ldap\w*|wi-?fi|net user|"
    rf"(?:log|sign)\w{{0,4}} ?-?in"
    r"(?:to)?|zugangsdaten)\b|securestring)"
)


def _label_near(found: re.Match[str], labels: re.Pattern[str], reach: int) -> str | None:
    """The kind of the last label within reach before the value, or else of the first soon after it."""
    start, end = found.span("it")
    before = [*labels.finditer(found.string, max(0, start - reach), start)]
    nearest = before[-1] if before else labels.search(found.string, end, end + reach // 2)
    return nearest.lastgroup if nearest else None


def _is_said_to_be_a_card(found: re.Match[str]) -> bool:
    """A tenth of all numbers have the check digit, so the nearest words must not call it something else."""
    if label := _label_near(found, _NUMBER_LABEL, 60):
        return label == "secret"
    text, (start, end) = found.string, found.span()
    stands_alone = not (text[max(0, start - 2) : start] + text[end : end + 2]).strip()
    return bool(re.search("[ -]", found[0])) or (stands_alone and len(found[0]) > 14)


def _is_no_other_key(found: re.Match[str]) -> bool:
    """Not the key of a cache or a table, nor a public one."""
    labels = _KEY_LABEL.finditer(found.string, max(0, found.start() - 16), found.start("it"))
    is_other = any(
        label.lastgroup == "other" and label.start() < found.start() < label.end() for label in labels
    )
    return not is_other and not re.fullmatch(r"0x[0-9a-fA-F]{40}|pk_\w+", found["it"])


def _is_no_variable(found: re.Match[str]) -> bool:
    """`password = user_input` is code, where `PASSWORD=blue_whale` is a setting."""
    label = found.string[found.start() : found.start("it")]
    is_name = re.fullmatch(r"[a-z]+(?:[_.][a-z]+|[A-Z][a-z]+)+\d?|[A-Z]+(?:_[A-Z]+)+", found["it"])
    return not (is_name and ("= " in label or not label.isupper()) and label.rstrip()[-1] in "=:")


def _is_being_set(found: re.Match[str]) -> bool:
    """ "I changed the password to X", and not "I sent the password to X"."""
    words = found.string[max(0, found.start() - 40) : found.start("it") + 1]
    return bool(re.search(r"(?i)chang|set|updat|switch|rotat|cambi|änder|mudei|has[łl]o", words))


def _either(label: str, hint: str, before: str, is_secret: Callable[[str], bool]) -> tuple[Rule, Rule]:
    """For a value in quotation marks, and for one without."""
    place = _is_no_other_key if label == "api_key" else _is_no_variable
    return (
        Rule(label, hint, before + _QUOTED, lambda it: " " not in it and is_secret(it), _is_no_other_key),
        Rule(label, hint, before + _BARE, is_secret, place),
    )


_BY_SHAPE = (
    Rule(
        "private_key",
        "private key",
        # To the closing line or, if it was cut short, for as long as it looks like a key.
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:(?:[^-]|-(?!----))*+-----END [A-Z ]{0,40}-----"
        r"|(?:(?:\s|\\n)*+[A-Za-z0-9+/=]{16,}+)++)",
    ),
    Rule("password", "://", r"://[^\s:/@]{0,100}:(?P<it>[^\s/]{1,200})@(?=[\w\[])", looks.is_value),
    Rule("token", "://", r"://(?P<it>[\w-]{20,200})@(?=\w)", looks.is_key),
    Rule(
        "api_key",
        r"[_.:-]\w|akia|asia|aiza|dapi|atatt",
        rf"{_START}(?:{_VENDOR_KEYS})",
        lambda key: not re.fullmatch(r"sk(-[a-z]+)+(-\d{1,4})?|.{0,16}([^\d])\3{9,}|.*[xX]{10}.*", key),
    ),
    Rule(
        "token",
        "eyj",
        rf"{_START}(?:sk\.eyJ[\w-]{{20,2000}}\.[\w-]{{16,200}}"
        rf"|eyJ[\w-]{{8,2000}}\.[\w-]{{8,8000}}\.[\w-]{{0,2000}})",
    ),
    Rule(
        "token",
        "hooks",
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<it>[\w/-]{20,200})",
        looks.is_key,
    ),
    Rule(
        "card_number",
        r"\d{4}",
        r"(?<![\w.-])(?P<it>\d{13,19}|\d{4}([ .-])(?:\d{4}\2\d{4}\2\d{4}|\d{6}\2\d{4,5}))(?![\w-]|\.\d)",
        looks.is_card,
        _is_said_to_be_a_card,
    ),
)

_KEYS = (
    Rule(
        "token",
        "bearer|basic|token",
        r"(?i:bearer|basic|authorization: token) (?P<it>[\w.+/=~-]{12,4000})",
        looks.is_key,
    ),
    Rule(
        "token",
        "sig|key|sess|sid|token",
        r"(?i:[?&](?:sig|[\w-]{0,12}(?:signature|api_?key|access_token)|key)|\b(?:\w{0,9}sess(?:ion)?"
        r"(?:_?id)?|sid))"
        r"=(?P<it>[\w%.+/=-]{16,400})",
        looks.is_key,
    ),
    *_either("api_key", _HAS_KEY, rf"{_KEY}(?:{_PAIRED}|{_EQUALS}|{_COLON}|{_IS}| |>)", looks.is_key),
    Rule("password", "secret", rf"(?i:secret(?:_?key)?){_EQUALS}{_QUOTED}", looks.is_unusual),
    Rule("password", "secret|token|key", rf"(?:SECRET(?:_KEY)?|_TOKEN|API_KEY)={_BARE}", looks.is_unusual),
    Rule(
        "password", "secret", rf"(?i:secret(?:[_ ]?key)?)(?:{_EQUALS}|{_COLON}|{_IS}){_BARE}", looks.is_strong
    ),
)

_PASSWORDS = (
    Rule(
        "password",
        _HAS_PASSWORD,
        rf"{_PASSWORD}(?:{_PAIRED}|{_EQUALS}|{_COLON}){_QUOTED}",
        lambda it: looks.is_literal(it) and not re.fullmatch(_PASSWORD, it),
    ),
    Rule("password", _HAS_PASSWORD, rf"{_PASSWORD}(?:{_IS}){_QUOTED}", looks.is_no_verdict),
    Rule("password", _HAS_PASSWORD, rf"{_PASSWORD}{_SET_TO}{_QUOTED}", looks.is_literal, _is_being_set),
    Rule(
        "password",
        "pass|identified|auth|login|securestring",
        r"(?:PASSWORD |(?i:identified by |--password |with password |-SecureString (?:-String )?)"
        rf"""|(?:auth ?= ?|Auth|\.login)\(["'][^"'\n]{{1,80}}["'], ?){_QUOTED}""",
        looks.is_literal,
    ),
    Rule("password", "<", rf"(?i:<\w{{0,40}}{_PASSWORD}>)(?P<it>[^<\n]{{3,200}})</", looks.is_literal),
    Rule(
        "password",
        "pass|phrase|mnemonic|seed",
        rf"(?i:pass(?:word|[ _]?phrase)|(?:seed|recovery|secret) (?:phrase|words)|mnemonic|seed(?=:))"
        rf"(?:{_EQUALS}|{_COLON}|{_IS}|{_NEXT_LINE})[\"']?(?P<it>[a-z]{{3,12}}(?: [a-z]{{3,12}}){{3,23}})"
        rf"(?:[\"']|{_AT_END})",
        looks.is_phrase,
    ),
    Rule(
        "password",
        _HAS_PASSWORD,
        rf"(?:{_PASSWORD}=|requirepass |-pass(?:in|out)? pass:){_BARE}",
        looks.is_value,
        _is_no_variable,
    ),
    Rule("password", "pass", rf"(?i: --?[a-z-]{{0,20}}pass(?:word|phrase)?) (?!-){_BARE}", looks.is_unusual),
    Rule(
        "password",
        _HAS_PASSWORD,
        rf"{_PASSWORD}[ (]{_QUOTED}",
        lambda it: " " not in it and looks.is_unusual(it),
    ),
    Rule(
        "password",
        _HAS_PASSWORD,
        rf"{_PASSWORD}(?:{_PAIRED}|{_EQUALS}|{_COLON}|(?:'s|{_OF}(?:is|lautet)) (?=\w{{8}})){_BARE}{_AT_END}",
        looks.is_unusual,
        _is_no_variable,
    ),
    Rule(
        "password",
        _HAS_PASSWORD,
        rf"{_PASSWORD}(?:{_EQUALS}|{_COLON}|{_IS}){_BARE}",
        looks.is_password,
        _is_no_variable,
    ),
    Rule("password", _HAS_PASSWORD, rf"{_PASSWORD}{_SET_TO}{_BARE}", looks.is_password, _is_being_set),
    Rule(
        "password",
        _HAS_PASSWORD,
        rf"{_PASSWORD}(?:,? |{_NEXT_LINE}(?=[^\s:=]+(?:[\r\n]|\Z))){_BARE}",
        looks.is_mixed,
        _is_no_variable,
    ),
    *_either("password", "pass", rf"\b(?i:pass)(?:{_EQUALS}|{_COLON}| is | )", looks.is_mixed),
    Rule(
        "password",
        "pass|pw",
        rf"(?<!\S)[\"'`]?{_BARE}[\"'`]? (?:is|as|for) (?:my|the|our|your|a) "
        rf"(?:[\w-]{{1,20}} ){{0,2}}{_PASSWORD}(?:{_AT_END}| (?:for|on|to|every))",
        looks.is_mixed,
    ),
    Rule(
        "password",
        "log|sign|cred",
        rf"(?i:(?:log|sign) ?in|cred(?:ential)?s)\b[^\n/]{{0,40}}? [\w.@+-]{{2,64}}(?: / |/|:(?!/)){_BARE}",
        looks.is_mixed,
    ),
    Rule(
        "password",
        "curl|http|wget",
        r"""(?:curl|wget|http)\b(?:[^\n]|\\\n){0,300}? (?:-u|--user|--auth"""
        r"""|-a)[ =]?["']?[\w.@-]{0,64}:(?P<it>[^\s"']{3,200})""",
        looks.is_value,
    ),
    Rule(
        "password",
        " -[pa]",
        rf"""{_TOOLS}-[paP](?: ?["']| (?=\S{{0,200}}[\d!@#])|)(?P<it>[^\s"']{{4,200}})""",
        lambda it: looks.is_unusual(it) and not it.isdigit(),
    ),
    Rule(
        "password",
        "pin",
        rf"(?:\bPIN|(?i:\b(?:my|the|card|bank|sim|atm|phone) pin\b|\bpin(?=:)))(?! code is \d{{6}})"
        rf"(?: code| number)?"
        rf"(?:{_IS}|{_COLON}| to | )(?P<it>\d{{4,8}})\b",
    ),
    Rule(
        "password",
        "cv[vc]|security code",
        rf"(?i:\bcv[vc]2?|card's security code)(?:{_COLON}| is | )(?P<it>\d{{3,4}})\b",
    ),
    Rule(
        "password",
        "code",
        rf"(?i:(?:recovery|backup) codes?)(?:{_IS}|{_COLON}| are:? )(?P<it>\w{{4,12}}(?:(?:-"
        rf"|,? (?=[A-Za-z-]{{0,12}}\d))\w{{4,12}}){{0,20}})",
        lambda it: len(it) > 7 and bool(looks.digits_of(it)),
    ),
)

# Last, whatever the wording: what looks very like a secret, where one is spoken of.
_NEAR_A_LABEL = (
    Rule(
        "api_key",
        f"{_HAS_KEY}|creds|pass|jwt|hmac",
        _LONG,
        lambda it: looks.is_key(it) and it.count("/") < 4 and not re.fullmatch(r"0x\w{40}|pk_\w+", it),
        lambda found: _label_near(found, _KEY_LABEL, 60) == "secret",
    ),
    Rule(
        "password",
        f"{_HAS_PASSWORD}|log|sign|cred|auth|ssh|ldap|wi-?fi|net user|securestring|zugang",
        r"(?<![^\s\"'`(:|*])(?=[A-Za-z_.-]{0,40}+[\d!@#$%^&*])"
        r"(?P<it>[\w!@#$%^&][\w!@#$%^&*+.?~-]{5,39}[\w!@#$%^&])(?![\w/=(@-])",
        looks.is_strong,
        lambda found: _label_near(found, _PASSWORD_LABEL, 80) == "secret",
    ),
)

SECRETS = (*_BY_SHAPE, *_KEYS, *_PASSWORDS, *_NEAR_A_LABEL)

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
    Rule("id_number", r"\d\d", r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b", looks.is_iban),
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
        lambda number: 9 <= len(looks.digits_of(number)) <= 15,
    ),
    Rule(
        "phone",
        r"\d{4}",
        r"(?i:phone|mobile|cell|call me|电话|手机)[^\d\n]{0,16}(?P<it>\d{3}[ -]?\d{4,8})(?![\w-])",
    ),
)
