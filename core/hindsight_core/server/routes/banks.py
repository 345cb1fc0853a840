"""Banks and their settings."""

import json
from collections.abc import Mapping
from typing import ClassVar

from fastapi import Request

from hindsight_core.client import Hindsight
from hindsight_core.errors import NotFoundError
from hindsight_core.models.records import Bank
from hindsight_core.models.settings import BankSettings, Disposition, Trait
from hindsight_core.models.values import mend
from hindsight_core.server.access import Grant
from hindsight_core.server.gate import BANKS
from hindsight_core.server.routes import base
from hindsight_core.server.routes.base import BANK, BankCall, Json, JsonReply, ReadingAll, Size, WritingAll
from hindsight_core.server.statuses import NotOfferedError

_ALWAYS_ON = (
    *("enable_observations", "enable_auto_consolidation", "enable_text_search", "enable_reranking"),
    *("enable_temporal_retrieval", "enable_graph_retrieval", "store_document_text"),
    "entities_allow_free_form",
)

router = base.group("banks", prefix="")


class Profile(base.Body):
    harmless: ClassVar = dict.fromkeys(_ALWAYS_ON, (True,))

    name: str | None = None
    mission: str | None = None
    background: str | None = None
    reflect_mission: str | None = None
    retain_mission: str | None = None
    observations_mission: str | None = None
    retain_extraction_mode: str | None = None
    retain_custom_instructions: str | None = None
    disposition: dict[str, Trait] | None = None
    disposition_skepticism: Trait | None = None
    disposition_literalism: Trait | None = None
    disposition_empathy: Trait | None = None


class ConfigChange(base.Body):
    updates: Json


@router.get(BANKS)
def list_banks(request: Request, q: str | None = None, limit: Size = 100, offset: Size = 0) -> JsonReply:
    """Those that the key may see. `q` is a part of the id."""
    client: Hindsight = request.app.state.client
    grant: Grant = request.state.grant

    def listed(bank: Bank) -> Json:
        if grant.is_scoped:
            return {"bank_id": bank.id, "disposition": bank.settings["disposition"]}
        try:
            count = client.banks.stats(bank.id).memories
        except NotFoundError:  # deleted meanwhile
            count = 0
        return _profile(bank) | {"created_at": bank.created_at, "fact_count": count}

    found = [bank for bank in client.banks.list() if grant.sees(bank.id) and base.holds(q, bank.id)]
    return JsonReply(base.paged(found, limit, offset, listed, "banks"))


@router.put(BANK)
def create_bank(call: WritingAll, body: Profile) -> JsonReply:
    """Make the bank if there is none, and change the settings given."""
    changes = body.given(but=("mission", "background"))
    offered = (body.reflect_mission, body.mission, body.background)
    if missions := [text for text in offered if text is not None]:
        changes["reflect_mission"] = "\n\n".join(dict.fromkeys(missions))
    return JsonReply(_profile(_update(call, changes)))


@router.patch(BANK)
def update_bank(call: WritingAll, body: Profile) -> JsonReply:
    call.client.banks.get(call.bank_id)
    return create_bank(call, body)


@router.delete(BANK)
def delete_bank(call: WritingAll) -> JsonReply:
    """Erase the bank and everything in it."""
    existed = call.client.banks.delete(call.bank_id)
    return JsonReply({"success": True, "message": "Erased." if existed else "There was no such bank."})


@router.get(BANK + "/profile")
def get_bank_profile(call: ReadingAll) -> JsonReply:
    return JsonReply(_profile(call.client.banks.get(call.bank_id)))


@router.get(BANK + "/stats")
def get_bank_stats(call: ReadingAll, refresh: bool = False) -> JsonReply:
    """Always fresh. Links are not counted."""
    stats = call.client.banks.stats(call.bank_id)
    return JsonReply(
        {
            "bank_id": call.bank_id,
            "total_nodes": stats.memories,
            "total_documents": stats.documents,
            "total_observations": stats.by_type.get("observation", 0),
            "nodes_by_fact_type": stats.by_type,
            "pending_operations": stats.pending_operations,
            "failed_operations": stats.failed_operations,
            "total_links": 0,
            **{name: {} for name in ("links_by_link_type", "links_by_fact_type", "links_breakdown")},
        }
    )


@router.get(BANK + "/config")
def get_bank_config(call: ReadingAll) -> JsonReply:
    return _config(call.client.banks.get(call.bank_id))


@router.patch(BANK + "/config")
def update_bank_config(call: WritingAll, body: ConfigChange) -> JsonReply:
    """`updates` holds settings by name. A null restores a default."""
    return _config(_update(call, body.updates))


@router.delete(BANK + "/config")
def reset_bank_config(call: WritingAll) -> JsonReply:
    """Restore the default of every setting but the name."""
    call.client.banks.get(call.bank_id)
    return _config(_update(call, dict.fromkeys(BankSettings.model_fields.keys() - {"name"})))


def _update(call: BankCall, given: Mapping[str, object]) -> Bank:
    changes = {key: new for key, new in given.items() if not (key in _ALWAYS_ON and new in (True, None))}
    traits = {
        name: field.default if (value := changes.pop(f"disposition_{name}")) is None else value
        for name, field in Disposition.model_fields.items()
        if f"disposition_{name}" in changes
    }
    if traits and isinstance(whole := changes.get("disposition") or {}, dict):
        changes["disposition"] = whole | traits
    if isinstance(labels := changes.get("entity_labels"), list):
        changes["entity_labels"] = [_label(label) for label in labels]
    for name in sorted(changes.keys() - BankSettings.model_fields.keys()):
        raise NotOfferedError(f"the setting {name:.80}", f"use {', '.join(BankSettings.model_fields)}")
    # Settings are stored as UTF-8, which can't carry half a surrogate pair.
    mended = json.loads(mend(json.dumps(changes, ensure_ascii=False)))
    return call.client.banks.update(call.bank_id, **mended)


def _label(label: object) -> object:
    """The client's model of a label brings empty fields that only other kinds of label use."""
    if not isinstance(label, dict):
        return label
    return {key: part for key, part in label.items() if part is not None and (key, part) != ("fields", {})}


def _profile(bank: Bank) -> Json:
    return {
        "bank_id": bank.id,
        "name": bank.settings["name"] or bank.id,
        "mission": bank.settings["reflect_mission"] or "",
        "disposition": bank.settings["disposition"],
    }


def _config(bank: Bank) -> JsonReply:
    config, defaults = _flat(bank.settings), _flat(BankSettings().model_dump(mode="json"))
    overrides = {name: value for name, value in config.items() if value != defaults[name]}
    return JsonReply({"bank_id": bank.id, "config": config, "overrides": overrides})


def _flat(settings: Json) -> Json:
    traits = {f"disposition_{name}": value for name, value in settings["disposition"].items()}
    return {name: value for name, value in settings.items() if name != "disposition"} | traits
