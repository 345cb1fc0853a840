"""The user's profile. Vectorize's API has `/profile` for the bank's own settings."""

from hindsight_core.server.routes.base import JsonReply, Reading, Size, TagList, group

router = group("memory")


@router.get("/user-profile")
def get_user_profile(
    call: Reading,
    speaker: str | None = None,
    tags: TagList = None,
    agent_id: str | None = None,
    max_tokens: Size = 1024,
) -> JsonReply:
    """What is known of the user: `lines`, each with its memory's id, and all of it as `text` for a prompt."""
    scope = call.grant.scope(tags, "all_strict", agent_id)
    profile = call.client.profile(
        call.bank_id, speaker=speaker, tags=scope["tags"], agent_id=scope["agent_id"], max_tokens=max_tokens
    )
    lines = [line.model_dump(include={"id", "text", "about", "mentioned_at", "outdated"}) for line in profile]
    return JsonReply({"lines": lines, "text": profile.to_prompt_string()})
