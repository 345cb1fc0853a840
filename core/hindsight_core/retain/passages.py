"""From an utterance to its passages, each with speaker, time, names and dates."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from hindsight_core.heads.times import times_in
from hindsight_core.models.entry import Entry
from hindsight_core.models.requests import RetainItem
from hindsight_core.models.values import ROLES, mend
from hindsight_core.retain.importance import importance_of
from hindsight_core.retain.utterances import Utterance
from hindsight_core.text.chunks import split_passages
from hindsight_core.text.dates import has_time_phrase
from hindsight_core.text.indexing import embedding_text, keyword_text
from hindsight_core.text.names import find_names, name_key
from hindsight_core.text.shape import Shape, shape_of

# Dates further apart than this are separate events, and the first one dates the passage.
_ONE_EVENT = timedelta(days=45)
# In characters.
_LONG_REPLY, _OPENING = 400, 180


def passages_of(item: RetainItem, utterance: Utterance, now: datetime) -> tuple[list[Entry], str]:
    """The passages, and the white space that follows the last."""
    entries, done = [], 0
    is_tool_use = utterance.message is not None and utterance.message.call is not None
    for start, end in split_passages(utterance.text):
        entry = Entry(
            text=utterance.text[start:end],
            lead=utterance.text[done:start],
            type="experience" if utterance.role == "assistant" else "world",
            speaker=utterance.speaker,
            role=utterance.role,
            trust=utterance.trust,
            mentioned_at=utterance.timestamp or now,
            session_id=item.session_id,
            document_id=item.document_id,
            context=item.context,
            tags=item.tags,
            metadata=item.metadata,
            source=item.source,
            agent_id=item.agent_id,
            visibility=item.visibility,
            importance=item.importance
            if item.importance is not None
            else importance_of(
                utterance.text[start:end],
                by_user=utterance.trust == "user",
                is_tool_result=is_tool_use or utterance.role == "tool",
            ),
            kind=item.kind or ("procedural" if is_tool_use else "episodic"),
            expires_at=item.expires_at,
        )
        entries.append(analyse(entry, item.entities))
        done = end
    if entries and utterance.message and not utterance.message.is_plain and utterance.speaker:
        entries[0].lead = f"{utterance.speaker}: {entries[0].lead}"
    return entries, utterance.text[done:]


def texts_to_embed(passages: list[Entry]) -> list[str]:
    """For each passage of one utterance, the text that its vector is made from.

    Long replies are most of a chat's text and hold little of its evidence. All the passages of one share the
    vector of its opening, which names the subject, and are told apart by their words.
    """
    if passages and passages[0].is_reply and sum(len(passage.text) for passage in passages) > _LONG_REPLY:
        return [embedding_text(passages[0])[:_OPENING]] * len(passages)
    return [embedding_text(passage) for passage in passages]


def analyse(entry: Entry, given_names: Iterable[str] = ()) -> Entry:
    """Fill in what rules can read from the text."""
    text = entry.text
    entry.occurred_start, entry.occurred_end = when(text, entry.mentioned_at)
    shape = shape_of(text)
    if entry.occurred_start or has_time_phrase(text):
        shape |= Shape.TIME_PHRASE
    entry.shape = int(shape)
    # "I" mentions the speaker.
    speaker = [entry.speaker] if entry.speaker and shape & Shape.FIRST_PERSON else []
    entry.names = distinct([*given_names, *find_names(text), *(x for x in speaker if x not in ROLES)])
    entry.terms = keyword_text(text, entry.context)
    return entry


def distinct(names: Iterable[str]) -> tuple[str, ...]:
    by_key: dict[str, str] = {}
    for name in map(mend, names):
        by_key.setdefault(name_key(name), name)
    return tuple(name for key, name in by_key.items() if key)


def when(text: str, said_at: datetime) -> tuple[datetime | None, datetime | None]:
    if not (spans := times_in(text, said_at)):
        return None, None
    first = spans[0]
    near = [x for x in spans if max(abs(x.start - first.start), abs(x.end - first.end)) <= _ONE_EVENT]
    return min(span.start for span in near), max(span.end for span in near)
