"""Whether two places can both be where someone lives, as Ghent and Belgium can."""

import unicodedata
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from hindsight_core.text.patterns import regex

# Areas whose towns the gazetteer doesn't list: all that matters is that they may hold any other place.
_AREA = regex(
    r"\b(?:county|province|region|district|area|coast|valley|islands?|street|road|avenue|lane|square|north"
    r"|south|east|west|\w+ern|midwest|downtown|\w+shire|\w+stan|scandinavia|alabama|alaska|arkansas"
    r"|connecticut|delaware|hawaii|idaho|indiana|iowa|kansas|kentucky|louisiana|maine|maryland|mississippi"
    r"|missouri|montana|nebraska|new jersey|new mexico|new england|oklahoma|vermont|virginia|wisconsin"
    r"|wyoming|alberta|quebec|queensland|victoria|albania|algeria|armenia|bangladesh|belarus|bolivia|bosnia"
    r"|cambodia|costa rica|cuba|cyprus|ecuador|ethiopia|iran|iraq|jamaica|jordan|lebanon|luxembourg|malta"
    r"|moldova|mongolia|nepal|panama|qatar|rwanda|saudi arabia|senegal|sri lanka|tanzania|tunisia|uganda"
    r"|court|hall|tower|estate|gardens|hotel"
    r"|uruguay|venezuela|zambia|zimbabwe|bali|kerala|andalusia|algarve)\b|[省区县路街国镇村苑园]$|^(?:河北"
    r"|山西|江西|广西|贵州|甘肃|青海|海南|吉林|黑龙江|新疆|西藏|宁夏|内蒙古|东北|南方|北方)$"
)


class _Place(NamedTuple):
    path: tuple[str, ...]
    kind: str  # "area", "city" (with districts) or "town"


@cache
def _gazetteer() -> dict[str, _Place]:
    places: dict[str, _Place] = {}

    def add(entry: str, within: tuple[str, ...], kind: str) -> tuple[str, ...]:
        names = entry.replace("*", "").replace("_", " ").split("=")
        for name in names:
            places.setdefault(name, _Place((*within, names[0]), "city" if "*" in entry else kind))
        return places[names[0]].path

    for line in Path(__file__).with_name("places.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            areas, _, towns = line.partition(":")
            path: tuple[str, ...] = ()
            for area in areas.split("/"):
                path = add(area, path, "area")
            for town in towns.split():
                add(town, path, "town")
    return places


def place_key(name: str) -> str:
    """One spelling for a place: "NYC", "纽约" and "New York" have the same."""
    letters = unicodedata.normalize("NFD", name.casefold().replace(".", "").removeprefix("the "))
    key = "".join(char for char in letters if not unicodedata.combining(char)).strip()
    key = key.removesuffix("市") if len(key) > 2 else key
    place = _gazetteer().get(key) or _gazetteer().get(key.rstrip("省区"))
    return place.path[-1] if place else key


def is_town(key: str) -> bool:
    """Whether the gazetteer has this key as a town or city."""
    return key in _gazetteer() and _gazetteer()[key].kind != "area"


def is_place(key: str) -> bool:
    """Whether the gazetteer has this key."""
    return key in _gazetteer()


@lru_cache(maxsize=1024)
def are_apart(first: tuple[str, ...], second: tuple[str, ...], *, moved: bool) -> bool:
    """Whether neither place can lie in the other. One that isn't listed is taken for a town."""
    if not first or not second or first[0] in second[0] or second[0] in first[0]:
        return False
    a, b = _gazetteer().get(first[0]), _gazetteer().get(second[0])
    if a and b:
        outer, inner = sorted((a, b), key=lambda place: len(place.path))
        if inner.path[: len(outer.path)] == outer.path:
            return False
        # A town listed under its country alone may be in any of that country's regions.
        return not any(
            area.kind == "area" and town.kind != "area" and area.path[: len(town.path) - 1] == town.path[:-1]
            for area, town in ((a, b), (b, a))
        )
    if any(not place and _AREA.search(name[0]) for place, name in ((a, first), (b, second))):
        return False
    known = a or b
    return known is None or known.kind == "town" or (known.kind == "city" and moved)
