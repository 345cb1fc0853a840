"""Entities. Their aliases and counts come from the whole bank, so a scoped key gets none."""

from hindsight_core.models.records import Entity
from hindsight_core.server.routes.base import Json, JsonReply, PathId, ReadingAll, Size, group, paged
from hindsight_core.server.statuses import NotOfferedError

router = group("entities")


@router.get("/entities")
def list_entities(call: ReadingAll, limit: Size = 100, offset: Size = 0) -> JsonReply:
    """Most mentioned first."""
    return JsonReply(paged(call.client.entities.list(call.bank_id), limit, offset, _listed))


@router.get("/entities/{entity_id}")
def get_entity(call: ReadingAll, entity_id: PathId) -> JsonReply:
    """By id, name or alias, with the current observations that name it."""
    if entity_id == "graph":
        raise NotOfferedError("the entity graph", "the inspector at / draws it")
    entity = call.client.entities.get(call.bank_id, entity_id)
    names = {name.casefold() for name in (entity.name, *entity.aliases)}
    beliefs = call.client.memories.list(call.bank_id, types=["observation"], status="current")
    about = [belief for belief in beliefs if names.intersection(map(str.casefold, belief.entities))]
    observations = [{"text": belief.text, "mentioned_at": belief.mentioned_at} for belief in about]
    return JsonReply(_listed(entity) | {"observations": observations})


def _listed(entity: Entity) -> Json:
    return {
        "id": entity.id,
        "canonical_name": entity.name,
        "mention_count": entity.mention_count,
        "metadata": {"aliases": entity.aliases},
    }
