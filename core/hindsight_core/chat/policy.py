"""What is kept of a turn. Every adapter, wrapper and hook hands its messages to this, unchanged."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from hindsight_core.models.block import without_blocks
from hindsight_core.models.messages import Message
from hindsight_core.text.spoken import spoken

# Enough to tell how a call went. A whole web page would hold up the turn and crowd the bank.
_RESULT_CHARS = 2000
# More than this is a pasted log or file, which would take minutes to embed.
_MESSAGE_CHARS = 200_000
# Text this far beyond a cut is searched for secrets, so that the cut never leaves half of one.
_SECRET_CHARS = 20_000
# Their results came from the bank, and their arguments may name what was just forgotten. An MCP client
# puts the server's name in front.
_OWN_TOOL = re.compile(
    r"(?:.*hindsight.*[_.])?(?:retain|recall|reflect|forget|read_mental_model)"
    r"|.*hindsight.*[_.](?:list_memories|list_banks|create_mental_model|profile|feedback|timeline|correct|preview_forget)"
)
_TRANSFER = re.compile(r"transfer_(?:back_)?to_.+")
_TRANSFERRED = re.compile(r'(?:successfully )?transferred (?:back )?to \S|\{"assistant":', re.IGNORECASE)

Redact = Callable[[str], str]


def kept(messages: Iterable[Message], redact: Redact) -> Iterator[Message]:
    """What was said and each tool's result, shortened, with the keys by which a repeat is known."""
    question_id = None
    for message in messages:
        is_users = message.role in ("user", None)
        if is_users and message.text.strip():
            question_id = message.id
        if message.role == "tool" and _teaches_nothing(message):
            continue
        most = _RESULT_CHARS if message.role == "tool" else _MESSAGE_CHARS
        short = replace(message, text=shortened(spoken(message.text, message.role), most, redact))
        short = _with_keys(short, message.text, None if is_users else message.reply_to or question_id)
        yield replace(short, call=short.call and short.call._replace(arguments=_plain(short.call.arguments)))


def document_of(session_id: str) -> str:
    """The document that a conversation's turns are added to."""
    return f"chat:{session_id}"


def shortened(text: str, most: int, redact: Redact) -> str:
    """About `most` characters: the start, and the end, where a traceback names its error."""
    text = without_blocks(text)
    if len(text) <= most:
        return text
    start, end = most - most // 4, most // 4
    head, tail = redact(text[: start + _SECRET_CHARS])[:start], redact(text[-end - _SECRET_CHARS :])[-end:]
    # Between words where there are any, since half an address would escape a later redaction.
    return f"{head.rsplit(maxsplit=1)[0] if head.strip() else ''} … {(tail.split(maxsplit=1) or [''])[-1]}"


def _teaches_nothing(result: Message) -> bool:
    """True for our own tools and for handoffs between agents, but not for `transfer_to_savings(amount)`."""
    name = result.call.name if result.call else result.name or ""
    if _TRANSFER.fullmatch(name):
        return not (result.call and _plain(result.call.arguments)) or bool(_TRANSFERRED.match(result.text))
    return name == "handoff" or _OWN_TOOL.fullmatch(name) is not None


def _plain(arguments: object) -> object:
    """One spelling for a call's arguments, which come as a dict, as JSON text, or as one wrapped string."""
    if isinstance(arguments, str) and arguments.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments)
    if isinstance(arguments, Mapping) and list(arguments) == ["__arg1"]:
        return arguments["__arg1"]
    return arguments


def _with_keys(message: Message, whole_text: str, question_id: str | None) -> Message:
    """A message is known by its id with its words, and a reply also by its question's id with its words.

    The first tells an edit from a repeat. The second is for a replayed model call, which gives the same
    words under a new id. Stores hold these digests, so the way that they are made must not change.
    """
    call = message.call and (message.call.name, message.call.arguments)
    content = (*(call or [message.role or "user"]), message.text)
    keys = tuple(_digest((origin, content), 16) for origin in (message.id, question_id) if origin)
    # How the first release's LangGraph node named a reply.
    former = (f"{_digest((question_id, message.role, call, whole_text), 12)}:1",) if question_id else ()
    return replace(message, keys=keys, former_keys=former, reply_to=question_id)


def _digest(parts: object, size: int) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=size).hexdigest()
