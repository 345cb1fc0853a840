"""Telling the model what came of a request to forget, so that it neither promises falsely nor repeats it."""

from collections.abc import Sequence

from hindsight_core.chat.policy import document_of
from hindsight_core.engine import Engine
from hindsight_core.models.messages import Message
from hindsight_core.models.requests import Scope
from hindsight_core.storage.tables import outcomes
from hindsight_core.storage.tables.reader import Reader

_AT_REQUEST = "At the user's request, memory has {} what they wanted forgotten. Don't bring it up again."
_ASKED = "The user asked for something to be forgotten. "
_DONE = {
    "archive": _AT_REQUEST.format("hidden") + " It can be restored, so don't call it erased.",
    "erase": _AT_REQUEST.format("erased"),
    "ignore": _ASKED + "Memory is set to keep it, so don't promise that.",
    "none": _ASKED + "Memory found nothing like it, so don't claim more.",
}
_ASKING = (
    "The user is asking for something to be forgotten. After this turn, memory will stop showing "
    "what it finds "
    "of that. Don't repeat it, and don't promise more."
)


def notice_for(reader: Reader, scope: Scope) -> list[str]:
    """On requests since the user's last turn. It holds nothing of what was forgotten."""
    open_ = (one.detail for one in _open(reader, scope))
    return list(
        dict.fromkeys(
            _DONE[done["mode"] if done["count"] or done["mode"] == "ignore" else "none"] for done in open_
        )
    )


def notice_while_asking(setting: str) -> str:
    return _DONE["ignore"] if setting == "ignore" else _ASKING


def without_acknowledgement(
    engine: Engine, bank_id: str, said: Sequence[Message], session_id: str, scope: Scope
) -> list[Message]:
    """The reply to a request may name the thing again, and isn't kept.

    The user's next words close the matter.
    """
    with engine.ledger.read(bank_id) as reader:
        open_ = _open(reader, scope)
        if not open_:
            return list(said)
        session = outcomes.digester(reader.connection)(session_id)
        keys = {(document_of(session_id), key) for message in said for key in message.keys}
        seen = {key for _, key in reader.seen(keys)}
    # An adapter may send the request itself again, with its reply.
    is_new = [message.role in ("user", None) and seen.isdisjoint(message.keys) for message in said]
    asks = is_new.index(True) if any(is_new) else len(said)
    if asks < len(said):
        with engine.ledger.edit(bank_id) as reader:
            for one in open_:
                outcomes.withdraw(reader.connection, reader.state.pk, ["forgot"], session=one.session)
    is_acknowledged = any(one.session == session and one.detail["mode"] != "ignore" for one in open_)
    return list(said[asks:] if is_acknowledged else said)


def _open(reader: Reader, scope: Scope) -> list[outcomes.Outcome]:
    found = outcomes.find(reader.connection, reader.state.pk, kind="forgot")
    return [one for one in found if scope.admits(one.detail["tags"], None)]
