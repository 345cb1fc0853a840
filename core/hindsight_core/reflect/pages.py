"""The page of a mental model: a digest of memories, or the LLM's account of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hindsight_core.models.block import one_line
from hindsight_core.models.records import Memory
from hindsight_core.models.reflection import Citation, MentalModelRequest
from hindsight_core.ports import Asker
from hindsight_core.reflect import prompt
from hindsight_core.reflect.asking import Inquiry
from hindsight_core.reflect.material import Exhibit, cite, exhibit_of, exhibits_of, fitting
from hindsight_core.text.tokens import count_tokens, truncate_tokens

_QUOTE_TOKENS = 24
_ID_TOKENS = 16
# Beside the page, a reply holds its evidence.
_EVIDENCE_TOKENS = 500


@dataclass(frozen=True)
class Draft:
    content: str
    based_on: list[Citation]
    # Ids of the memories whose words the content may hold.
    shown: list[str]
    generated: bool


def cited_line(exhibit: Exhibit) -> str:
    return f"{exhibit.line} [{one_line(exhibit.id)}]"


def digest(memories: Sequence[Memory], max_tokens: int) -> Draft:
    """The best memories that fit, as a timeline. Current ones get room before outdated ones."""
    current_first = sorted(memories, key=lambda memory: memory.status != "current")
    exhibits, room = map(exhibit_of, current_first), max_tokens - _ID_TOKENS - 8
    lines = [replace(exhibit, line=cited_line(_shortened(exhibit, room))) for exhibit in exhibits]
    dates = {memory.id: memory.mentioned_at for memory in memories}
    kept = sorted(fitting(lines, max_tokens), key=lambda exhibit: dates[exhibit.id])
    content = "\n".join(exhibit.line for exhibit in kept)
    return Draft(content, [exhibit.citation for exhibit in kept], [exhibit.id for exhibit in kept], False)


def write(
    model: MentalModelRequest, memories: Sequence[Memory], stance: prompt.Stance, asker: Asker
) -> Draft | None:
    """None if the model had nothing to say, or nothing that it could back with a quote."""
    room = model.max_tokens * 2 // 3
    inquiry = Inquiry(asker, stance, max(2048, 4 * model.max_tokens), room + _EVIDENCE_TOKENS)
    task = prompt.answer_task(prompt.PAGE.format(words=room // 2), may_search=False)
    question = prompt.question_text(truncate_tokens(model.source_query, asker.prompt_tokens // 8), None)
    exhibits = exhibits_of(memories)
    reply = inquiry.ask(task, question, exhibits, prompt.reply_schema(may_search=False), prompt.parse_reply)
    cited, _ = cite(reply.evidence, inquiry.last_shown)
    if not reply.answer or not cited:
        return None
    content = f"{_cut(reply.answer, room)}\n\nSources:"
    for citation, quote in cited:
        quoted = f'\n- "{_cut(one_line(quote), _QUOTE_TOKENS)}" [{citation.id}]'
        lines = (quoted, f"\n- [{citation.id}]")
        content += next((line for line in lines if count_tokens(content + line) <= model.max_tokens), "")
    shown = list(dict.fromkeys(exhibit.id for exhibit in inquiry.shown))
    return Draft(content, [quoted.citation for quoted in cited], shown, True)


def _shortened(exhibit: Exhibit, max_tokens: int) -> Exhibit:
    """The exhibit with its text cut to fit. The note that it is outdated is kept."""
    if (excess := count_tokens(exhibit.line) - max_tokens) <= 0:
        return exhibit
    return replace(
        exhibit,
        line=exhibit.line.replace(exhibit.body, _cut(exhibit.body, count_tokens(exhibit.body) - excess)),
    )


def _cut(text: str, max_tokens: int) -> str:
    return text if count_tokens(text) <= max_tokens else truncate_tokens(text, max_tokens - 2).rstrip() + "…"
