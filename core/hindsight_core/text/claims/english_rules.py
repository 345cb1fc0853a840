"""English predicates as data.

A predicate reaches these patterns in a plain form: "be", a present verb's base or an event's past, with no
negation or adverbs. `v` is the value, `old` one that it replaces, `org` an employer, `attr` the thing
changed. The first rule that matches and yields a frame wins.
"""

import re
from typing import NamedTuple

from hindsight_core.text.patterns import regex


class Rule(NamedTuple):
    pattern: re.Pattern[str]
    slot: str
    denies: bool


_V = r"(?P<v>.+)"
_OLD = r"(?P<old>.+?)"
_JOB = r"(?:a |an |my |his |her |their )?(?:new )?(?:job|position|role|post|gig)"
_AS = r"(?: as (?:an? |the |their )?(?P<role>.+))?"
_PUT_OFF = (
    "moved pushed postponed rescheduled delayed brought bumped slipped shifted raised increased decreased "
    "reduced lowered cut rose risen fell went gone grew grown changed set updated extended dropped jumped "
    "switched doubled renamed"
)
_WAY = r"(?: (?:back|forward|up|down|out))?"
_TO = rf"{_WAY}(?: from .+?)? (?:to|until|till|for(?= \d| \w+day))"

# (first words, the rest, slot); "-" before a slot denies it.
_TABLE = (
    ("live reside", rf" (?:in|(?:at|on)(?= \d| .+ (?:street|road|avenue|lane))) {_V}", "home"),
    ("be", rf" (?:based|located|settled) (?:in|out of) {_V}", "home"),
    (
        "moved relocated",
        rf"(?: (?:back|over|house|out|here))?(?: from {_OLD})? to (?P<v>.+?)(?: from .+)?",
        "home",
    ),
    ("settled", rf" in {_V}", "home"),
    ("moved", rf" (?:out of|away from) {_V}", "-home"),
    ("be", r" (?:called|named) (?P<v>.+)", "name"),
    ("have", r" an? (?P<attr>\w+) of (?P<v>[$€£]?\d.*)", "called"),
    ("be come", rf" from {_V}", "origin"),
    ("work", r" as (?:an? |the )?(?P<v>.+?)(?: (?:at|for|with) (?P<org>.+))?", "job"),
    ("work", rf" (?:at|for) (?P<v>.+?){_AS}", "employer"),
    ("be", rf" employed (?:at|by|with) (?P<v>.+?){_AS}", "employer"),
    (
        "have got started took taken accepted landed began",
        rf" {_JOB} (?:at|with) (?P<v>.+?){_AS}",
        "employer",
    ),
    (
        "have got started took taken accepted landed",
        rf" {_JOB} as (?:an? )?(?P<v>.+?)(?: at (?P<org>.+))?",
        "job",
    ),
    ("be got", rf" (?:hired (?:by|at)) (?P<v>.+?){_AS}", "employer"),
    ("be got", r" promoted to (?P<v>.+)", "job"),
    ("became become", r" an? (?P<v>.+?)(?: at (?P<org>.+))?", "be"),
    ("joined", rf" (?P<v>.+?){_AS}", "firm"),
    ("started", rf" (?:work )?at (?P<v>.+?){_AS}", "firm"),
    ("switched changed moved", rf" jobs(?: from {_OLD})? to {_V}", "firm"),
    ("quit left lost", rf" {_JOB}(?: (?:at|with) {_V})?", "-employer"),
    ("be got", rf" (?:laid off|fired|let go|sacked|made redundant)(?: (?:from|by|at) {_V})?", "-employer"),
    ("resigned retired", rf"(?: from {_V})?", "-employer"),
    ("be", r" (?:unemployed|retired|between jobs|out of work)", "-employer"),
    ("left", rf" (?P<old>.+?) (?:for|to join) {_V}", "firm"),
    ("left", rf" {_V}", "-firm"),
    ("be turned", r" (?P<v>\d{1,3}|[a-z]+(?:[- ][a-z]+)?)(?: years? old| y/?o)?", "age"),
    ("be", rf" allergic to {_V}", "allergy"),
    ("have", rf" an allergy to {_V}", "allergy"),
    ("have", r" (?:an? )?(?:severe |mild |bad )?(?P<v>.+) allerg(?:y|ies)", "allergy"),
    ("be", rf" (?:(?:a )?(?:big |huge |massive )?fan of|into|fond of|keen on|passionate about) {_V}", "like"),
    ("be", r" a (?:big |huge |massive )?(?P<v>.+) (?:fan|lover)", "like"),
    ("be", rf" (?:sick|tired) of {_V}", "-like"),
    ("gone went", rf" off {_V}", "-like"),
    ("like love take drink have prefer", r" (?:my|his|her|their) (?P<within>\w+) with (?P<v>.+)", "consume"),
    ("like love enjoy adore", rf" (?:to )?{_V}", "like"),
    ("hate dislike detest loathe despise stand bear", rf" (?:to )?{_V}", "-like"),
    ("prefer", r" (?:to )?(?P<v>.+?)(?: (?:to|over|rather than) (?P<rival>.+))?", "prefer"),
    ("be got", rf" (?:married|engaged) to {_V}", "partner"),
    ("date", rf" {_V}", "partner"),
    ("broke broken", rf" up with {_V}", "-partner"),
    ("be got went gone became become turned", r" (?P<v>[a-z-]+)", "state"),
    ("be", r" (?P<v>(?:lactose|gluten)[ -](?:intolerant|free))", "be"),
    ("be", rf" (?:afraid|scared|terrified) of {_V}", "fear"),
    ("be", r" (?:an? |the )(?P<v>.+?)(?: (?:at|for|with) (?P<org>.+))?", "be"),
    ("be", r" (?P<v>\d.+?)(?: tall)", "height"),
    ("switched changed migrated moved upgraded went gone", rf"(?: over)? from {_OLD} to {_V}", "switch"),
    (
        "switched migrated moved upgraded changed",
        rf"(?: over| back)? to (?P<v>.+?)(?: from {_OLD})?",
        "switch",
    ),
    ("replaced swapped ditched dropped traded quit", rf"(?: in| out)? {_OLD} (?:with|for) {_V}", "switch"),
    (_PUT_OFF, rf" (?P<attr>(?:the|my|our) .+?){_TO} {_V}", "attribute"),
    (_PUT_OFF, rf"{_TO} {_V}", "itself"),
    ("quit ditched dropped stopped cancelled canceled", rf" {_V}", "-quit"),
    ("gave given", rf" up (?:on )?{_V}", "-quit"),
    ("cut", rf" out {_V}", "-quit"),
    ("sold", rf" {_V}", "-own"),
    ("got gave given", rf" (?:rid of|away) {_V}", "-own"),
    ("took taken", rf" up {_V}", "do"),
    ("have own got adopted", r" an? (?P<attr>[a-z]+),? (?:named|called) (?P<v>.+)", "called"),
    ("have own", rf" {_V}", "own"),
    ("got bought adopted", r" (?P<v>(?:an?|another|two|three|\d) .+)", "acquire"),
    ("drive cycle bike walk ride", r" to (?:work|the office|school)", "commute"),
    ("take ride", r" (?:the|a|my) (?P<v>\w+) to (?:work|the office|school)", "commute"),
    ("commute go get", r"(?: to work)? by (?P<v>\w+)", "commute"),
    ("drive", r" (?P<v>an? .+)", "drive"),
    ("use", rf" (?P<v>.+?)(?: (?:instead of|rather than|not) {_OLD})?", "use"),
    ("code program write", rf"(?: code)? in {_V}", "use"),
    ("take drink eat order", rf" (?P<v>.+?)(?: (?:instead of|rather than) {_OLD})?", "consume"),
    ("get go", r" (?:for |with )?(?P<v>\w+ milk.*)", "consume"),
    ("host deploy", r" (?:on|to|with) (?P<v>(?!\w+days?\b).+)", "use"),
    (
        "write keep take store track manage",
        r" (?:my |our )?(?P<within>\w+) (?:in|with|using) (?P<v>(?-i:[A-Z]).*)",
        "use",
    ),
    ("avoid", rf" {_V}", "-consume"),
    ("wake get", r" up (?P<v>(?:at|around) .+)", "verb:wake"),
    ("go", rf" to (?:bed|sleep) {_V}", "verb:sleep"),
    ("play do practice practise", rf" {_V}", "do"),
    ("go", rf" (?:to |for )?{_V}", "do"),
)


def _by_first_word() -> dict[str, list[Rule]]:
    rules: dict[str, list[Rule]] = {}
    for words, rest, slot in _TABLE:
        pattern = regex(rest, re.I)
        for word in words.split():
            rules.setdefault(word, []).append(Rule(pattern, slot.lstrip("-"), slot[0] == "-"))
    return rules


RULES = _by_first_word()
