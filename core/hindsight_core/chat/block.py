"""The one assembler of the prompt block, behind `memory.context`, `Binding.context` and every adapter."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from hindsight_core.chat.fitting import SHORT_CHARS, fitted_lines, fitted_pages, fitted_turns
from hindsight_core.chat.lines import query_for, worth_showing
from hindsight_core.engine import Engine
from hindsight_core.models.block import block_of, pages_block, rules_block, turns_block
from hindsight_core.models.records import Memory
from hindsight_core.models.reflection import ReflectRequest, ReflectResult
from hindsight_core.models.requests import BlockRequest, ChatOptions, RecallRequest, Scope
from hindsight_core.models.results import RecallResult
from hindsight_core.recall.floor import AUTOMATIC_FLOOR
from hindsight_core.recall.run import recall
from hindsight_core.reflect import freshness
from hindsight_core.reflect.run import reflect
from hindsight_core.storage.tables import directives, mental_models
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.stream.timeline import failed_calls_after
from hindsight_core.text.tokens import count_tokens

# Of what the directives leave; recall gets the rest, and whatever these don't use.
_TURNS_SHARE, _PAGES_SHARE = 0.4, 0.25
# So many of the best memories bring along the failed tool calls of their turn.
_LEADS = 2


class Block(NamedTuple):
    text: str
    recalled: Sequence[Memory] = ()


def assemble(engine: Engine, bank_id: str, request: BlockRequest) -> Block:
    """Directives, pinned pages, what bears on the message, and any last turns, with no line twice."""
    with engine.ledger.read(bank_id) as reader:
        # Most banks have neither directives nor pages, and this runs on every turn.
        has_guidance = reader.has_guidance()
        rules = [rule.content for rule in directives.in_force(reader, request.tags)] if has_guidance else []
        pages = _pinned(engine, reader, request) if has_guidance else []
        turns = _last_turns(engine, reader, request)
    room, pages_text = request.max_tokens, pages_block(pages)
    if request.bounds_all:
        while rules and _cost(rules_block(rules)) > room:
            rules.pop()
        room -= _cost(rules_block(rules))
        turns = fitted_turns(turns, int(room * _TURNS_SHARE))
        pages_text = fitted_pages(pages, [turn.text for turn in turns], int(room * _PAGES_SHARE))
        room -= _cost(turns_block(turns)) + _cost(pages_text)
    history = [*request.history, *((turn.role, turn.text) for turn in turns)]
    recalled = _bearing_on(engine, bank_id, request, history, pages_text, room)
    parts = [rules_block(rules), pages_text, recalled.text, turns_block(turns)]
    return Block("\n".join(filter(None, parts)), recalled.recalled)


def search(engine: Engine, bank_id: str, query: str, options: ChatOptions, **others: object) -> RecallResult:
    """Recall from the bank and the shared ones. `others` are arguments of `recall` that override."""
    asked = {
        name: getattr(options, name) for name in ChatOptions.model_fields.keys() & RecallRequest.model_fields
    }
    asked |= {"min_score": AUTOMATIC_FLOOR} if options.min_score is None else {}
    return recall(
        engine, [bank_id], RecallRequest.of(asked | others | {"query": query}), options.shared_banks
    )


def answer(engine: Engine, bank_id: str, query: str, options: ChatOptions) -> ReflectResult:
    """Reflect on the bank and the shared ones."""
    request = ReflectRequest.of(
        {name: getattr(options, name) for name in Scope.model_fields} | {"query": query}
    )
    return reflect(engine, bank_id, request, shared_banks=options.shared_banks, types=options.types)


def _bearing_on(
    engine: Engine,
    bank_id: str,
    request: BlockRequest,
    history: list[tuple[str | None, str]],
    pages: str,
    room: int,
) -> Block:
    if not request.query.strip():
        return Block("")
    query = query_for(request.query, history)
    if request.reflect:
        answered = answer(engine, bank_id, query, request)
        return Block(pages_block([("What memory says", answered.text)] if answered.based_on else []))
    # With no limit, since some of what is found will be left out.
    found = search(engine, bank_id, query, request, limit=None)
    shown: list[Memory] = [*worth_showing(found.results, request.query, [text for _, text in history])]
    shown = [memory for memory in shown if len(memory.text) <= SHORT_CHARS or memory.text not in pages]
    if request.types is None or "experience" in request.types:
        shown[_LEADS:_LEADS] = _failed_calls(engine, bank_id, shown, request)
    shown = fitted_lines(shown, room)[: request.limit]
    return Block(block_of(found._as_said(shown)), shown)


def _failed_calls(engine: Engine, bank_id: str, shown: Sequence[Memory], scope: Scope) -> list[Memory]:
    """A failed call and its fix seldom share words with their task, so they come along with it."""
    leads = [memory.id for memory in shown[:_LEADS] if memory.session_id]
    if not leads:
        return []
    with engine.ledger.read(bank_id) as reader:
        view, known = reader.view(engine.now(), scope), {memory.id for memory in shown}
        calls = {
            call.id: call
            for lead in reader.entries(leads).values()
            for call in failed_calls_after(reader, lead)
        }
    return [call.as_memory(bank_id) for call in calls.values() if view.shows(call) and call.id not in known]


def _last_turns(engine: Engine, reader: Reader, request: BlockRequest) -> list[Memory]:
    if not (request.session_id and request.turns):
        return []
    view = reader.view(engine.now(), request)
    said = reader.in_time(newest_first=True, sessions=[request.session_id])
    visible = (entry for entry in said if entry.form == "passage" and view.shows(entry, under_summary=True))
    return [entry.as_memory(reader.bank_id) for entry in islice(visible, request.turns)][::-1]


def _pinned(engine: Engine, reader: Reader, scope: Scope) -> list[tuple[str, str]]:
    pinned = (model for model in mental_models.find(reader) if model.request.pinned)
    standings = (
        freshness.standing_of(reader, model, engine.now())
        for model in pinned
        if model.request.is_open_to(scope)
    )
    models = (freshness.present(reader.bank_id, standing, False) for standing in standings)
    return [(model.name, model.content) for model in models if model.content and model.based_on]


def _cost(part: str) -> int:
    """Its tokens, with the line break that joins it to the next."""
    return count_tokens(part) + 1 if part else 0
