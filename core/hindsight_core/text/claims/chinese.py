"""A Chinese sentence to its clauses and their frames."""

import re
from collections.abc import Iterator

from hindsight_core.text.names import name_key
from hindsight_core.text.patterns import regex
from hindsight_core.text.scripts import normalize

from . import chinese_rules as rules
from .claim import ATTRIBUTE, Clause, Facets, Frame, Parsed
from .families import FAMILY
from .numbers import in_digits
from .places import is_place, place_key

_PIECE = regex(r"(?:而且|但是|并且)?(?:(?!而且|但是|并且)[^，,；;。！!？?]|(?<=\d),(?=\d))+")
_ENDING = "啊呀啦哦嘛哈~～. "
_POINTER = regex(r"[这那它他她我]|^(?:点|些|事|空|时间|.*问题|1?点.*|饭|完.*|了.*|过.*)$")
_BREAK = regex(r"[的\s“”\"《》]")
_UNITS = {"元": "money", "块": "money", "块钱": "money"}
_LONGEST_CLAUSE = 60


def clauses(sentence: str, me: str) -> Iterator[Clause]:
    """The clauses of a sentence, but for those that are only filler."""
    subject, blocked, dated = "", False, False
    for n, piece in enumerate(_PIECE.finditer(sentence)):
        filler = rules.FILLER.match(piece[0])
        quote = piece[0][filler.end() if filler else 0 :].rstrip(_ENDING)
        if not any(map(str.isalnum, quote)):
            continue
        plain = in_digits(normalize(quote[: _LONGEST_CLAUSE + 1]))
        dated = dated or bool(rules.LONG_AGO.search(plain))
        if rules.WHEN.fullmatch(plain) or rules.LONG_AGO.fullmatch(plain):
            continue
        blocked = blocked or bool(rules.IRREAL.search(plain))
        asked = sentence[piece.end() : piece.end() + 1] in ("?", "？")
        bare = rules.CUES.sub("", rules.WHEN.sub("", plain))
        if n == 0 and rules.DROPPED_I.match(bare):
            subject = "我"
        text, parsed = quote, None
        if not (blocked or asked or len(quote) > _LONGEST_CLAUSE or rules.UNSURE.search(plain)):
            parsed = _parse(plain, me, dated)
            if parsed is None and subject and (parsed := _parse(subject + plain, me, dated, bare=True)):
                text = subject + quote
        if own := rules.SUBJECT.match(bare):
            # In "我们公司很大，搬到上海了" it is the firm that moved.
            plainly = parsed and not parsed.frames[0].slot.startswith(ATTRIBUTE)
            subject = own[0] if plainly or bare.startswith(("换工作", "搬家", "辞职"), own.end()) else ""
        elif text == quote:
            subject = ""
        yield Clause(quote, text, parsed)


def _parse(clause: str, me: str, dated: bool, *, bare: bool = False) -> Parsed | None:
    cues: set[str | None] = set()

    def note(match: re.Match[str]) -> str:
        cues.add(match.lastgroup)
        return "不" if match.lastgroup == "ended" else ""

    clause = rules.CUES.sub(note, clause)
    template = Frame("", marked=bool(cues & {"news", "ended"}), additive="more" in cues)
    if inverted := rules.FAVOURITE_LAST.fullmatch(clause):
        clause = f"{inverted['attr']}是{inverted['v']}"
    timeless = rules.LONG_AGO.sub("", rules.WHEN.sub("", clause))
    if person := rules.SUBJECT.match(timeless):
        who = person["who"]
        owner = me if who[0] in "我咱" else "user" if who == "用户" else name_key(who)
        kin, rest = person["kin"], timeless[person.end() :]
        key = f"{owner}'s {kin[0] if len(set(kin)) == 1 else kin}" if kin else owner
        passing = timeless != clause and not rest.endswith(("岁", "岁了"))
        if frames := _frames(rest, template._replace(dated=dated), passing):
            return Parsed(key, frames, kin in rules.SEVERAL)
        if not bare and (who[0] in "我咱用" or rest.startswith(("的", "最")) or kin):
            if kin and rest.startswith(("是", "叫", "换")):
                key, rest = owner, kin + rest
            return _attribute(key, rest.removeprefix("的"), template)
    return None if bare else _attribute("", clause, template)


def _frames(predicate: str, template: Frame, passing: bool) -> tuple[Frame, ...]:
    context: frozenset[str] = frozenset()
    facets: Facets = frozenset()
    if habit := rules.HABIT_TIME.match(predicate):
        narrowing, facets = _measured(habit[0].replace("每天", ""))
        context, predicate = frozenset(filter(None, [narrowing])), predicate[habit.end() :]
    positive = not predicate.startswith(("不", "没"))
    predicate = predicate if positive else predicate[1:]
    for pattern, slot, denies, news in rules.RULES:
        if not (match := pattern.fullmatch(predicate)):
            continue
        if (not positive and (denies or news)) or (passing and not news and slot != "be"):
            return ()
        frame = template._replace(
            slot=slot,
            positive=positive and not denies,
            marked=template.marked or news,
            dated=template.dated and news,
            context=context,
            facets=facets,
        )
        groups = match.groupdict()
        if filled := _filled(frame, (groups["v"] or "") + (groups.get("times") or "")):
            return _with_others(filled, frame, groups)
    return ()


def _with_others(main: Frame, template: Frame, groups: dict[str, str | None]) -> tuple[Frame, ...]:
    if purpose := groups.get("use"):
        return (main._replace(context=main.context | {purpose}),)
    if (org := groups.get("org")) and (employer := _filled(template._replace(slot="employer"), org)):
        return main, employer
    if (old := groups.get("old")) and (ended := _filled(template._replace(slot="quit"), old)):
        return main, ended._replace(positive=False, implied=True)
    return (main,)


def _filled(frame: Frame, phrase: str) -> Frame | None:
    if not phrase:
        return frame
    if _POINTER.search(phrase.removeprefix("我的").replace("吉他", "")):
        return None
    phrase = _BREAK.sub("", phrase.removeprefix("我的")).casefold()
    if frame.slot == "home":
        key = place_key(phrase)
        named = is_place(key) or not (rules.NOT_A_PLACE.search(key) or key in FAMILY or len(key) > 6)
        return frame._replace(value=(key,), named=named) if named or not frame.marked else None
    if frame.slot == "employer":
        if is_place(place_key(phrase)):
            return frame._replace(slot="workplace", value=(phrase,))
        if rules.NOT_A_FIRM.search(phrase):
            return None
        name = phrase.removesuffix("公司") or phrase
        return frame._replace(value=(name,), named=not rules.TRADE.search(phrase))
    rest, facets = _measured(phrase)
    family = FAMILY.get(rest, "")
    if frame.slot == "be":
        family = "occupation" if rules.OCCUPATION.search(rest) else family
        if not family and not rest.endswith(("者", "素")):
            return None
    if not rest and frame.slot != "age":
        return None
    return frame._replace(value=(rest,) if rest else (), facets=frame.facets | facets, family=family)


def _attribute(owner: str, clause: str, template: Frame) -> Parsed | None:
    match = rules.ATTRIBUTE.fullmatch(clause)
    if not match or _POINTER.search(match["attr"]) or _POINTER.search(match["v"].replace("这周", "")):
        return None
    name = _BREAK.sub("", match["attr"]).casefold().replace("最爱", "最喜欢")
    news = template.marked or bool(match["news"]) or name.startswith("新")
    name = name.removeprefix("新")
    if not name or name.startswith(("把", "在", "不", "没")) or rules.WHEN.match(name):
        return None
    rest, facets = _measured(_BREAK.sub("", match["v"]).casefold())
    single = "最喜欢" in name or bool(rules.SINGULAR.search(name))
    link = clause[match.end("attr") : match.start("v")]
    family = "place" if link == "在" and is_place(place_key(rest)) else FAMILY.get(rest, "")
    # 是新的 and 是北京人 describe; they don't name.
    single = single and link not in ("在", "有") and not match["v"].endswith(("的", "人"))
    if not (facets or single or family or link == "叫"):
        return None
    frame = template._replace(
        slot=ATTRIBUTE + name,
        value=(place_key(rest) if family == "place" else rest,) if rest else (),
        facets=facets,
        positive="不" not in link,
        marked=news,
        named=(single and family != "colour") or "最喜欢" in name,
        family=family,
    )
    # Where one person speaks, 我们的预算 and 预算 are one.
    shared = owner == "user" and name.endswith(("预算", "房租", "截止日期"))
    return Parsed(name if shared else owner or name, (frame,))


def _measured(phrase: str) -> tuple[str, Facets]:
    found: dict[str, str] = {}

    def take(match: re.Match[str]) -> str:
        groups = {kind: text for kind, text in match.groupdict().items() if text}
        if "n" in groups:
            unit = groups.get("unit", "")
            groups = {f"n:{_UNITS.get(unit, unit)}": groups["n"]}
        for kind, text in groups.items():
            text = _clock(text) if kind == "clock" else text
            found[kind] = f"{found[kind]} {text}" if kind in found else text
        return ""

    for measure in rules.MEASURES:
        phrase = measure.sub(take, phrase)
    return phrase, frozenset(found.items())


def _clock(text: str) -> str:
    hour, minute = (*map(int, re.findall(r"\d+", text)), 30 if "半" in text else 0)[:2]
    half = "p" if text[0] in "下晚中" or hour > 12 else "a" if text[0] in "上早" else ""
    return f"{hour % 12 or 12}:{minute:02}{half}"
