"""Reads stored facts back in the form in which they are judged."""

from collections.abc import Sequence
from dataclasses import replace

from hindsight_core.extract.copies import fold, locate, mention, words
from hindsight_core.extract.facts import Fact
from hindsight_core.extract.prompt import speaker_of
from hindsight_core.models.entry import Entry
from hindsight_core.models.visibility import View
from hindsight_core.ports import BankReader
from hindsight_core.text.patterns import regex
from hindsight_core.text.scripts import UNSPACED

_LEAD_IN = regex(r"(?:(?:in|at|on|since) [^,]{1,40}, )?(?:(?:the|an?) )?")
_TWO_UNSPACED = regex(f"[{UNSPACED}]{{1,2}}")


def stored_facts(reader: BankReader, ids: Sequence[str], view: View) -> list[Fact]:
    """Those that are still shown, each with its passage and vector, in order of arrival."""
    found = (entry for entry in reader.entries(ids).values() if entry.form == "fact" and view.shows(entry))
    entries = sorted(found, key=lambda entry: entry.arrival)
    passages = reader.entries({source for entry in entries for source in entry.linked("supports")})
    vectors = reader.vectors(ids)
    facts = []
    for entry in entries:
        link = next((link for link in entry.links if link.kind == "supports"), None)
        if link is None or link.other not in passages:
            continue
        passage = passages[link.other]
        span = locate(link.quote, passage.text) or (0, len(passage.text))
        facts.append(Fact(passage, span, replace(entry, vector=vectors.get(entry.id)), _subject(entry)))
    return facts


def _subject(fact: Entry) -> str:
    """The name or the word that the fact starts with.

    The subject that the LLM gave is not stored, but the LLM is told to start each fact with it.
    """
    text = _LEAD_IN.sub("", fold(fact.text), count=1)
    spans = (mention(name, text) for name in (*fact.names, speaker_of(fact)))
    if end := max((span[1] for span in spans if span and span[0] == 0), default=0):
        return text[:end]
    # Chinese has no spaces, and most of its words are two characters long.
    unspaced = _TWO_UNSPACED.match(text)
    return unspaced[0] if unspaced else next(iter(words(text)), "")
