"""Storing an answer of reflect as an observation, tied to everything that it could have drawn on."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from hindsight_core.engine import Engine
from hindsight_core.models.changes import ChangeSet
from hindsight_core.models.entry import Entry, Link
from hindsight_core.models.reflection import ReflectRequest
from hindsight_core.models.values import Trust, trust_rank
from hindsight_core.reflect.freshness import Standing, visible
from hindsight_core.reflect.pipeline import Conclusion
from hindsight_core.retain.passages import analyse
from hindsight_core.storage.tables import mental_models as stored
from hindsight_core.storage.tables.codec import digest, to_json
from hindsight_core.storage.tables.reader import Reader

_QUESTION_CHARS = 500


class NotSavedError(Exception):
    """Says why an answer is not stored. The answer itself still stands."""


def save(
    engine: Engine,
    bank_id: str,
    request: ReflectRequest,
    conclusion: Conclusion,
    standings: Mapping[str, Standing],
) -> str:
    """Store the answer as an insight and return its id. Raises NotSavedError with the reason otherwise."""
    if not conclusion.generated or not conclusion.cited:
        raise NotSavedError("only an answer that an LLM wrote, and backed with a quote, is saved")
    shown = [exhibit.citation for exhibit in conclusion.shown]
    texts = {citation.id: citation.text for citation in shown if citation.type != "mental_model"}
    models = [standings[citation.id] for citation in shown if citation.type == "mental_model"]
    behind = [key for model in models if model.basis for key in model.basis.shown]
    quotes = _quotes(conclusion, standings)
    links = [Link("supports", key, quote) for key, quote in quotes.items()]
    links += [Link("borrows", key) for key in dict.fromkeys([*texts, *behind]) if key not in quotes]
    insight = Entry(
        text=conclusion.text,
        type="observation",
        form="insight",
        kind="semantic",
        source="reflect",
        context=request.query[:_QUESTION_CHARS],
        mentioned_at=engine.now(),
        links=tuple(links),
        topics=(_question_key(request),),
    )
    analyse(insight).vector = engine.embedder.embed_passages([insight.text])[0]

    def plan(reader: Reader) -> ChangeSet:
        sources = visible(reader, [link.other for link in links], request, engine.now())
        intact = len(sources) == len(links) and all(sources[key].text == text for key, text in texts.items())
        if not intact or not all(_page_remains(reader, model) for model in models):
            raise NotSavedError("a memory in its prompt was erased or changed meanwhile")
        earlier = reader.everything(form="insight", topics=to_json(insight.topics))
        changes = ChangeSet(removed={entry.id for entry in earlier})
        changes.add(_bounded_by(insight, sources.values()))
        return changes

    engine.write(bank_id, plan)
    return insight.id


def _quotes(conclusion: Conclusion, standings: Mapping[str, Standing]) -> dict[str, str]:
    """The quote for each cited memory. A cited mental model stands for the memories that it cites."""
    quotes = {citation.id: quote for citation, quote in conclusion.cited if citation.type != "mental_model"}
    for citation, _ in conclusion.cited:
        if citation.type == "mental_model" and (page := standings[citation.id].page):
            quotes = {source.id: source.text for source in page.version.based_on} | quotes
    return quotes


def _page_remains(reader: Reader, standing: Standing) -> bool:
    contents = {page.version.content for page in stored.history(reader, standing.model.pk)}
    return standing.page is not None and standing.page.version.content in contents


def _bounded_by(insight: Entry, sources: Collection[Entry]) -> Entry:
    """The insight, made no more trusted, visible or lasting than any of its sources."""
    tag_sets = {frozenset(source.tags) for source in sources}
    # One matching tag is enough to recall a memory, so mixed tags would leak content between scopes.
    if len(tag_sets) > 1:
        raise NotSavedError('its prompt held memories with different tags; narrow it with tags_match="exact"')
    owner = next((source.private_to for source in sources if source.private_to), None)
    trusts: list[Trust] = ["agent", *(source.trust for source in sources)]
    cited = set(insight.linked("supports"))
    return replace(
        insight,
        tags=tuple(dict.fromkeys(tag for source in sources for tag in source.tags)),
        agent_id=owner,
        visibility="private" if owner else "shared",
        trust=min(trusts, key=trust_rank),
        confidence=min(source.confidence for source in sources if source.id in cited),
        expires_at=min((source.expires_at for source in sources if source.expires_at), default=None),
    )


def _question_key(request: ReflectRequest) -> str:
    """A digest of the question and its scope, so that a caller replaces only an insight of its own scope."""
    words = request.query.casefold().rstrip("?？.。 \n").split()
    return digest(to_json(["insight", words, sorted(request.tags or ()), request.agent_id]))
