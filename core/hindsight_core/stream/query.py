"""`query` and `context`: reading a bank as a log, and filling a prompt from it."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from hindsight_core.chat.lines import query_for
from hindsight_core.engine import Engine
from hindsight_core.models.block import block_of, pages_block, rules_block, turns_block
from hindsight_core.models.entry import Entry
from hindsight_core.models.query import Terms
from hindsight_core.models.records import Memory
from hindsight_core.models.requests import ContextRequest, RecallRequest
from hindsight_core.recall.calibrate import bearing, scores
from hindsight_core.recall.floor import AUTOMATIC_FLOOR
from hindsight_core.recall.query import parse
from hindsight_core.recall.rank import rank
from hindsight_core.recall.weights import weights_for
from hindsight_core.reflect import freshness
from hindsight_core.storage.tables import directives, mental_models
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.stream.select import arranged, matching
from hindsight_core.text.tokens import count_tokens, truncate_tokens

_LEAST_DEPTH = 500
# Of what the directives leave; recall gets the rest, and whatever these don't use.
_TURNS_SHARE, _PAGES_SHARE = 0.4, 0.25


def query(engine: Engine, bank_id: str, terms: Terms, agent_id: str | None) -> list[Entry]:
    with engine.ledger.read(bank_id) as reader:
        entries = matching(reader, terms, agent_id, engine.now())
    return arranged(
        entries, terms, None if terms.meaning is None else _scores(engine, bank_id, terms, entries)
    )


def _scores(engine: Engine, bank_id: str, terms: Terms, entries: list[Entry]) -> dict[str, float]:
    question = parse(engine.redact([bank_id], terms.meaning or ""), engine.now())
    if not entries or not question.text.strip():
        return {}
    vector, weights = engine.embedder.embed_query(question.text), weights_for(engine.embedder.name)
    with engine.bank(bank_id).search() as search:
        mask = np.zeros(len(search.table), np.bool_)
        mask[[row for entry in entries if (row := search.table.row_of.get(entry.id))]] = True
        if not mask.any():
            return {}
        ranking = rank(search, question, vector, mask, max(_LEAST_DEPTH, terms.limit or 0), weights)
    least = AUTOMATIC_FLOOR if terms.threshold is None else terms.threshold
    scored = zip(ranking.ids, scores(ranking.relevance, bearing(ranking.signs, weights)), strict=True)
    return {memory_id: score for memory_id, score in scored if score >= least}


def context(engine: Engine, bank_id: str, request: ContextRequest) -> tuple[str, list[Memory]]:
    """Directives, pinned pages, recall and the last turns, with no line twice; and what was recalled."""
    with engine.ledger.read(bank_id) as reader:
        rules = [x.content for x in directives.in_force(reader, request.tags)]
        turns = _last_turns(engine, reader, request)
        pages = _pinned(engine, reader, request)
    while count_tokens(rules_block(rules)) >= max(request.max_tokens, 1):
        rules.pop()
    room = request.max_tokens - count_tokens(rules_block(rules)) - 3
    turns = _fitted_turns(turns, int(room * _TURNS_SHARE))
    pages_text = _fitted_pages(pages, [turn.text for turn in turns], int(room * _PAGES_SHARE))
    room -= count_tokens(turns_block(turns)) + count_tokens(pages_text)

    history = [{"role": turn.role, "content": turn.text} for turn in turns if turn.text != request.query]
    asked = request.model_dump(include={"tags", "tags_match", "agent_id", "budget"})
    asked |= {"query": query_for(request.query, history), "min_score": AUTOMATIC_FLOOR}
    # More than fits, since what the other blocks show is taken out afterwards.
    found = engine.recall([bank_id], RecallRequest.of(asked | {"max_tokens": request.max_tokens}))
    shown = {turn.text for turn in turns}
    recalled = _fitted([x for x in found if x.text not in shown and x.text not in pages_text], room)
    blocks = [rules_block(rules), pages_text, block_of(recalled), turns_block(turns)]
    return "\n".join(filter(None, blocks)), recalled


def _last_turns(engine: Engine, reader: Reader, request: ContextRequest) -> list[Memory]:
    """Working memory. A turn that a summary has archived is still one of the last."""
    now = engine.now()
    said = reader.in_time(newest_first=True, sessions=[request.session_id]) if request.session_id else ()
    visible = (
        x
        for x in said
        if x.form == "passage"
        and (x.status in ("current", "superseded") or x.summarised)
        and request.admits(x.tags, x.private_to)
        and (x.expires_at is None or x.expires_at > now)
    )
    return [x.as_memory(reader.bank_id) for x in islice(visible, request.turns)][::-1]


def _pinned(engine: Engine, reader: Reader, request: ContextRequest) -> list[tuple[str, str]]:
    models = [x for x in mental_models.find(reader) if x.request.pinned and x.request.is_open_to(request)]
    read = (
        freshness.present(reader.bank_id, freshness.standing_of(reader, x, engine.now()), False)
        for x in models
    )
    return [(model.name, model.content) for model in read if model.based_on]


def _fitted_turns(turns: list[Memory], room: int) -> list[Memory]:
    while len(turns) > 1 and count_tokens(turns_block(turns)) > room:
        turns = turns[1:]
    if turns and (excess := count_tokens(turns_block(turns)) - room) > 0:
        text = truncate_tokens(turns[0].text, max(count_tokens(turns[0].text) - excess - 4, 0))
        turns = [turns[0].model_copy(update={"text": f"{text}…"})] if text else []
    return turns if count_tokens(turns_block(turns)) <= room else []


def _fitted_pages(pages: list[tuple[str, str]], shown: list[str], room: int) -> str:
    kept: dict[int, tuple[str, list[str]]] = {}
    seen: set[str] = set()
    text = ""
    for place, (title, content) in enumerate(pages):
        for line in content.splitlines():
            # A very short turn, such as "ok", is part of many lines that don't repeat it.
            if line in seen or any(len(turn) > 12 and turn in line for turn in shown):
                continue
            seen.add(line)
            kept.setdefault(place, (title, []))[1].append(line)
            longer = pages_block((name, "\n".join(lines)) for name, lines in kept.values())
            if count_tokens(longer) > room:
                return text
            text = longer
    return text


def _fitted(memories: Iterable[Memory], room: int) -> list[Memory]:
    kept: list[Memory] = []
    for memory in memories:
        if count_tokens(block_of([*kept, memory])) <= room:
            kept.append(memory)
    return kept
