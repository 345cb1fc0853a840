"""Reflect: gather mental models, observations and what was said; answer; search again if need be."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, zip_longest
from typing import Any

from hindsight_core.heads.times import times_in
from hindsight_core.models.records import Evidence, Memory
from hindsight_core.models.reflection import MentalModel, ReflectRequest
from hindsight_core.models.values import MemoryType
from hindsight_core.ports import Asker
from hindsight_core.reflect import material, prompt
from hindsight_core.reflect.asking import Inquiry
from hindsight_core.reflect.material import Exhibit, Quoted, exhibit_of, exhibit_of_model, exhibits_of
from hindsight_core.reflect.pages import cited_line
from hindsight_core.reflect.structure import Structure
from hindsight_core.text.dates import asks_about_past
from hindsight_core.text.terms import terms
from hindsight_core.text.tokens import truncate_tokens

UNKNOWN = "I don't know. Nothing in memory answers this."
_BRIEFING = "What memory holds on this"
_CORRECTION = "This draws on something that is no longer true. What replaced it:"
_SEARCH_TOKENS = 64
_QUERY_CHARS = 2000


@dataclass(frozen=True)
class ReflectEffort:
    steps: int
    # How many memories of each kind a search gives, and how many tokens all of them may fill.
    results: int
    material_tokens: int
    reply_tokens: int


EFFORTS = {
    "low": ReflectEffort(2, 12, 2048, 800),
    "mid": ReflectEffort(3, 25, 4096, 1000),
    "high": ReflectEffort(5, 50, 8192, 1500),
}


@dataclass(frozen=True)
class Searches:
    """Searches that are already bound to one bank and one scope. Each gives what is relevant, best first."""

    models: Callable[[str], Sequence[MentalModel]]
    memories: Callable[[str, tuple[MemoryType, ...]], Sequence[Memory]]
    # The observations that now hold in place of what is outdated in the memories with these ids.
    replacements: Callable[[Sequence[str]], Sequence[Memory]]


@dataclass
class Conclusion:
    searches: list[str]
    text: str = UNKNOWN
    generated: bool = False
    cited: list[Quoted] = field(default_factory=list)
    shown: list[Exhibit] = field(default_factory=list)
    dropped: int = 0
    structured: Any = None


def reflect(
    request: ReflectRequest,
    sources: Searches,
    stance: prompt.Stance,
    asker: Asker | None,
    structure: Structure | None,
) -> Conclusion:
    """The answer, with what it cites and what it was shown. With no `asker`, a briefing."""
    effort = EFFORTS[request.budget]
    room = min(effort.material_tokens, asker.prompt_tokens // 2) if asker else effort.material_tokens
    conclusion = Conclusion([request.query])
    models, memories = sources.models(request.query), _memories(sources, request.query)
    if not models and not memories:
        return conclusion
    if asker is None:
        return _briefing(conclusion, models, memories, room)

    # Summaries go first, but may not crowd out the newer memories that could overrule them.
    exhibits = [exhibit_of_model(model, room // 3 // len(models)) for model in models]
    exhibits += _material(sources, memories)
    share = asker.prompt_tokens // 8
    context = request.context and truncate_tokens(request.context, share)
    question = prompt.question_text(truncate_tokens(request.query, share), context)
    inquiry = Inquiry(asker, stance, effort.material_tokens, effort.reply_tokens)
    for steps_left in reversed(range(effort.steps)):
        may_search = steps_left > 0
        task, schema = prompt.answer_task(prompt.DIRECT, may_search), prompt.reply_schema(may_search)
        reply = inquiry.ask(task, question, exhibits, schema, prompt.parse_reply)
        cited, dropped = material.cite(reply.evidence, inquiry.last_shown)
        conclusion.dropped += dropped
        used = [exhibit for exhibit in exhibits if exhibit.citation in dict(cited)]
        found = _search(sources, reply.search, conclusion.searches) if may_search else []
        if not (new := [exhibit for exhibit in found if exhibit not in inquiry.shown]):
            break
        exhibits = used + _interleave(new, exhibits)

    conclusion.generated = True
    corrections: list[Exhibit] = []
    if reply.answer:
        conclusion.text, conclusion.cited = reply.answer, cited
        if not _is_about_past(request.query, stance.now):
            corrections = _overlooked(sources, material.quoted_exhibits(reply.evidence, inquiry.last_shown))
        if corrections:
            conclusion.text += "\n".join([f"\n\n{_CORRECTION}", *(exhibit.line for exhibit in corrections)])
            conclusion.cited += [Quoted(exhibit.citation, exhibit.citation.text) for exhibit in corrections]
        if structure is not None:
            task = prompt.structure_task(structure.schema)
            answered = f"{question}\nAnswer: {truncate_tokens(conclusion.text, 2 * share)}"
            shown = corrections + used + inquiry.last_shown
            conclusion.structured = inquiry.ask(task, answered, shown, structure.schema, structure.parse)
    conclusion.shown = list({exhibit.id: exhibit for exhibit in (*inquiry.shown, *corrections)}.values())
    return conclusion


def _material(sources: Searches, memories: Sequence[Memory]) -> list[Exhibit]:
    """The memories as exhibits. What replaced an outdated one is added before it, even if not found."""
    exhibits = exhibits_of(memories)
    outdated = [exhibit.id for exhibit in exhibits if exhibit.outdated]
    if not outdated:
        return exhibits
    first = next(at for at, exhibit in enumerate(exhibits) if exhibit.outdated)
    return [*exhibits[:first], *exhibits_of(sources.replacements(outdated)), *exhibits[first:]]


def _is_about_past(query: str, now: datetime) -> bool:
    query = query[:_QUERY_CHARS]
    times = times_in(query, now, query=True)
    return asks_about_past(query) or (bool(times) and all(time.end < now for time in times))


def _overlooked(sources: Searches, quoted: Sequence[Exhibit]) -> list[Exhibit]:
    """What replaced the outdated lines among those quoted, unless it is quoted too."""
    outdated = [exhibit.id for exhibit in quoted if exhibit.outdated]
    current = [exhibit for exhibit in quoted if not exhibit.outdated]
    newer = sources.replacements(outdated) if outdated else ()
    return [exhibit_of(new) for new in newer if not any(_states(exhibit, new) for exhibit in current)]


def _states(exhibit: Exhibit, belief: Memory) -> bool:
    return exhibit.id == belief.id or any(evidence.quote in exhibit.body for evidence in belief.evidence)


def _memories(sources: Searches, query: str) -> list[Memory]:
    """Observations and other memories, alternating. Those that an observation quotes in full are left out."""
    observations = sources.memories(query, ("observation",))
    quotes = [evidence for observation in observations for evidence in observation.evidence]
    said = sources.memories(query, ("world", "experience"))
    raw = [memory for memory in said if _says_more(memory, quotes)]
    return [memory for pair in zip_longest(observations, raw) for memory in pair if memory is not None]


def _says_more(memory: Memory, quotes: Sequence[Evidence]) -> bool:
    if not (own := [evidence.quote for evidence in quotes if evidence.id == memory.id]):
        return True
    rest = memory.text
    for quote in own:
        rest = rest.replace(quote, " ")
    return bool(terms(rest))


def _search(sources: Searches, wanted: Sequence[str], done: list[str]) -> list[Exhibit]:
    found = []
    for query in (truncate_tokens(query, _SEARCH_TOKENS) for query in wanted):
        if query not in done:
            done.append(query)
            found.append(_material(sources, _memories(sources, query)))
    return _interleave(*found)


def _interleave(*lists: Sequence[Exhibit]) -> list[Exhibit]:
    return list(dict.fromkeys(exhibit for exhibit in chain(*zip_longest(*lists)) if exhibit is not None))


def _briefing(
    conclusion: Conclusion, models: Sequence[MentalModel], memories: Sequence[Memory], room: int
) -> Conclusion:
    written = [model for model in models if model.generated]
    if not memories and not written:
        # A digest only repeats memories, so it is worth its lines only when the search found none.
        best = models[0]
        page = exhibit_of_model(best, room)
        conclusion.text = f"{_BRIEFING}{' (it may be out of date)' * best.is_stale}:\n{best.content}"
        conclusion.shown, conclusion.cited = (
            [page],
            [Quoted(citation, citation.text) for citation in (page.citation, *best.based_on)],
        )
        return conclusion
    dates = {memory.id: memory.mentioned_at for memory in memories}
    pages = [exhibit_of_model(model, room // 3 // len(written)) for model in written]
    kept = material.fitting([*pages, *map(exhibit_of, memories)], room)
    said = [exhibit for exhibit in kept if exhibit not in pages]
    said.sort(key=lambda exhibit: dates[exhibit.id])
    conclusion.shown = [exhibit for exhibit in kept if exhibit in pages] + said
    conclusion.cited = [Quoted(exhibit.citation, exhibit.citation.text) for exhibit in conclusion.shown]
    if conclusion.shown:
        conclusion.text = "\n".join([f"{_BRIEFING}:", *map(cited_line, conclusion.shown)])
    return conclusion
