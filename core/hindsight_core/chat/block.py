"""The one assembler of the prompt block, behind `memory.context`, `Binding.context` and every adapter."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import NamedTuple

from hindsight_core.chat.continuity import last_conversation
from hindsight_core.chat.fitting import SHORT_CHARS, fitted_lines, fitted_page, fitted_pages, fitted_turns
from hindsight_core.chat.follow_ups import query_for
from hindsight_core.chat.lessons import lessons_for
from hindsight_core.chat.lines import Editor, Offer
from hindsight_core.chat.notices import notice_for, notice_while_asking
from hindsight_core.engine import Engine
from hindsight_core.forget.wording import Wish, wish_in
from hindsight_core.heads.model import LIKELY
from hindsight_core.models.block import (
    block_of,
    lesson_line,
    lessons_block,
    notice_block,
    pages_block,
    rules_block,
    turns_block,
    with_date,
)
from hindsight_core.models.records import Memory
from hindsight_core.models.reflection import ReflectRequest, ReflectResult
from hindsight_core.models.requests import BlockRequest, ChatOptions, RecallRequest, Scope
from hindsight_core.models.results import Profile, RecalledMemory, RecallResult
from hindsight_core.recall.floor import AUTOMATIC_FLOOR
from hindsight_core.recall.pipeline import Search
from hindsight_core.recall.query import Question, embedded, parse
from hindsight_core.recall.run import existing, recall
from hindsight_core.recall.select import Scored
from hindsight_core.recall.sheet import Sheet
from hindsight_core.recall.weights import weights_for
from hindsight_core.reflect import freshness, profile
from hindsight_core.reflect.run import reflect
from hindsight_core.storage.tables import directives, mental_models
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.stream.timeline import failed_calls_after
from hindsight_core.text.chunks import split_sentences
from hindsight_core.text.shape import Shape
from hindsight_core.text.terms import terms
from hindsight_core.text.tokens import count_tokens

# Of what the directives leave; recall gets the rest, and whatever these don't use.
_TURNS_SHARE, _PAGES_SHARE = 0.4, 0.25
# So many of the best memories bring along the failed tool calls of their turn.
_LEADS = 2
# They do so from this score, below the floor, since a mistake repeated costs more than a needless line.
_FAINT = AUTOMATIC_FLOOR / 10
# How many recalled memories are considered: so many, and one more for each so many tokens of room.
_CANDIDATES, _TOKENS_A_CANDIDATE = 20, 25
# The last conversation is picked up from this chance that the message asks for it, within so many messages.
_RESUMES, _JUST_BEGUN = 0.4, 4


class Block(NamedTuple):
    text: str
    recalled: Sequence[Memory] = ()
    # Whether memories that bear on the message were left out for lack of room.
    is_full: bool = False


def assemble(engine: Engine, bank_id: str, request: BlockRequest) -> Block:
    """Directives, pinned pages, what bears on the message, and any last turns, with no line twice."""
    with engine.ledger.read(bank_id) as reader:
        # Most banks have neither directives nor pages, and this runs on every turn.
        has_guidance = reader.has_guidance()
        rules = [rule.content for rule in directives.in_force(reader, request.tags)] if has_guidance else []
        pages = _pinned(engine, reader, request) if has_guidance else []
        turns = _last_turns(engine, reader, request)
        notices, on_forgetting = notice_for(reader, request), reader.settings.forget_requests
    if wish := wish_in(request.query, engine.embedder):
        notices = [notice_while_asking(on_forgetting)]
        if on_forgetting != "ignore":
            # Whatever bears on this message is the very thing that is not to be repeated.
            ruled, told = rules_block(rules), notice_block(notices)
            room = request.max_tokens - _cost(told) - (_cost(ruled) if request.bounds_all else 0)
            standing = _standing_beside(wish, engine, bank_id, request, room)
            return Block("\n".join(filter(None, [ruled, told, standing])))
    notice = notice_block(notices) if _cost(notice_block(notices)) < request.max_tokens // 2 else ""
    room, pages_text = request.max_tokens - _cost(notice), pages_block(pages)
    if request.bounds_all:
        while rules and _cost(rules_block(rules)) > room:
            rules.pop()
        room -= _cost(rules_block(rules))
        turns = fitted_turns(turns, int(room * _TURNS_SHARE))
        pages_text = fitted_pages(pages, [turn.text for turn in turns], int(room * _PAGES_SHARE))
        room -= _cost(turns_block(turns)) + _cost(pages_text)
    history = [*request.history, *((turn.role, turn.text) for turn in turns)]
    in_view = [text for _, text in history]
    remembered = _remembered(
        engine, bank_id, request, query_for(request.query, history), in_view, pages_text, room
    )
    parts = [rules_block(rules), pages_text, notice, remembered.text, turns_block(turns)]
    return remembered._replace(text="\n".join(filter(None, parts)))


def search(engine: Engine, bank_id: str, query: str, options: ChatOptions, **others: object) -> RecallResult:
    """Recall from the bank and the shared ones. `others` are arguments of `recall` that override."""
    return recall(engine, [bank_id], _recall_request(options, query, **others), options.shared_banks)


def _recall_request(options: ChatOptions, query: str, **others: object) -> RecallRequest:
    asked = {
        name: getattr(options, name) for name in ChatOptions.model_fields.keys() & RecallRequest.model_fields
    }
    asked |= {"min_score": AUTOMATIC_FLOOR} if options.min_score is None else {}
    return RecallRequest.of(asked | others | {"query": query})


def answer(engine: Engine, bank_id: str, query: str, options: ChatOptions) -> ReflectResult:
    """Reflect on the bank and the shared ones."""
    request = ReflectRequest.of(
        {name: getattr(options, name) for name in Scope.model_fields} | {"query": query}
    )
    shared = tuple(dict.fromkeys([*options.shared_banks, *filter(None, [options.lessons_bank])]))
    return reflect(engine, bank_id, request, shared_banks=shared, types=options.types)


def _remembered(
    engine: Engine, bank_id: str, request: BlockRequest, query: str, in_view: list[str], pages: str, room: int
) -> Block:
    """The profile and what bears on the message, which share the room."""
    banks, query = existing(engine, [bank_id, *request.shared_banks], query)
    if not banks and not (request.lessons_bank and engine.bank(request.lessons_bank).exists()):
        return Block("")
    now = engine.now()
    question = embedded(parse(query, now), engine.embedder) if query.strip() else None
    room -= count_tokens(with_date(" ", now)) if question else 0
    asked = _recall_request(request, query, limit=None)
    shared = set(request.shared_banks) - {bank_id}
    weights = weights_for(engine.embedder.name)
    search = Search(asked, question, weights, engine.reranker, now, shared) if question else None
    lessons = lessons_for(engine, bank_id, request, search, room) if search else []
    lessons_text = lessons_block([*map(lesson_line, lessons)])
    room -= _cost(lessons_text)
    picks = None
    if _wants_profile(request) and any(bank.id == bank_id for bank in banks):
        picks = profile.picks(engine, bank_id, request, request.speaker, room, question)
        picks.in_view = [*in_view, pages]
    first = _first_part(picks, question, room)

    sheet: Sheet[RecalledMemory] = Sheet(0)
    text = ""
    if question is not None and request.reflect:
        answered = answer(engine, bank_id, query, request)
        text = (
            fitted_page("What memory says", answered.text, room - first.tokens) if answered.based_on else ""
        )
    elif question is not None and search is not None:
        # Skip earlier copies of this question. Keep earlier copies of a statement.
        in_view += [request.query] if question.shape & Shape.QUESTION else []
        editor = Editor(search, in_view, first.sentences | (picks.about_requests if picks else set()))
        found = (one for one in search.among(banks) if one.entry.form != "lesson")
        leads = [*islice(found, _LEADS)]
        offers = editor.offers(
            chain(leads, found), asked.min_score, _CANDIDATES + room // _TOKENS_A_CANDIDATE
        )
        offers = [one for one in offers if not _is_on_a_page(one.found.entry.text, pages)]
        offers = _with_companions(engine, bank_id, request, question, offers, leads)
        sheet = fitted_lines(offers, room - first.tokens, request.limit, now)
        text = block_of(sheet.lines[key] for key in sorted(sheet.lines))

    is_twice = any(profile.is_among(*sentence, sheet.sentences) for sentence in first.sentences)
    if picks is not None and (is_twice or not first.is_whole):
        left = min(room - _cost(text), room // 2) if text else room
        first = picks.fitted(max(left, first.tokens), core_only=question is None, shown=sheet.sentences)
    text = "\n".join(filter(None, [first.profile.to_prompt_string(), lessons_text, text]))
    of_profile = [RecalledMemory(**line.model_dump(exclude={"about"}), score=1) for line in first.profile]
    return Block(
        with_date(text, now) if question else text,
        [*of_profile, *lessons, *sheet.lines.values()],
        sheet.is_full,
    )


def _standing_beside(wish: Wish, engine: Engine, bank_id: str, request: BlockRequest, room: int) -> str:
    """The standing requests that a wish to forget doesn't name. Constraints too, if the message goes on."""
    if not (_wants_profile(request) and engine.bank(bank_id).exists()):
        return ""
    picks = profile.picks(engine, bank_id, request, request.speaker, room)
    named, goes_on = set(terms(" ".join(wish.topics))), len(split_sentences(request.query)) > 1
    lines = picks.fitted(room, core_only=True).profile
    return Profile(
        line for line in lines if (goes_on or line.about == "request") and named.isdisjoint(terms(line.text))
    ).to_prompt_string()


def _wants_profile(request: BlockRequest) -> bool:
    return request.profile and (request.types is None or "world" in request.types)


def _is_on_a_page(text: str, pages: str) -> bool:
    return len(text) > SHORT_CHARS and text in pages


def _first_part(picks: profile.Picks | None, question: Question | None, room: int) -> profile.Fitted:
    """What the profile gets before anything is recalled: all of it if it fits in half the room."""
    if picks is None:
        return profile.Fitted(Profile(), set(), 0, is_whole=True)
    whole = picks.fitted(room // 2 if question else room)
    # A question about the past is answered by what is recalled. Advice needs to know the person.
    if whole.is_whole or question is None or question.intents["lookup"] + question.intents["reply"] < LIKELY:
        return whole
    return picks.fitted(room // 2, core_only=True)._replace(is_whole=False)


def _with_companions(
    engine: Engine,
    bank_id: str,
    request: BlockRequest,
    question: Question,
    offers: list[Offer],
    best: list[Scored],
) -> list[Offer]:
    """Adds what seldom shares a word with the message: the last conversation, and a task's failed calls."""
    resumes = question.intents["resume"] > _RESUMES and len(request.history) <= _JUST_BEGUN
    least = _FAINT if request.min_score in (None, AUTOMATIC_FLOOR) else request.min_score or 0
    leads = [one.entry for one in best if one.bank_id == bank_id and one.score >= least]
    with engine.ledger.read(bank_id) as reader:
        view = reader.view(engine.now(), request)
        last = last_conversation(reader, view, request.session_id, request.speaker) if resumes else []
        calls = [
            Offer(0, Scored(bank_id, call, 1, [], []), [(0, len(call.text))])
            for task in leads
            for call in (failed_calls_after(reader, task) if task.session_id else ())
            if view.shows(call)
        ]
    carried = {one.found.entry.id for one in last}
    offers = [one for one in offers if one.found.entry.id not in carried]
    offers = [*last, *offers[:_LEADS], *calls, *offers[_LEADS:]]
    return [one for one in offers if request.types is None or one.found.entry.type in request.types]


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
