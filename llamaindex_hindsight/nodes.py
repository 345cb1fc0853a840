"""Memories as LlamaIndex nodes."""

from typing import Any

from llama_index.core.schema import NodeRelationship, NodeWithScore, RelatedNodeInfo, TextNode

from hindsight_core import RecalledMemory

# The metadata keys that we set. They win over a memory's own metadata of the same name.
OWN_KEYS = (
    *("said_on", "speaker", "refers_to", "outdated", "times_said"),
    *("memory_id", "memory_type", "memory_source", "bank_id", "document_id", "session_id"),
    *("mentioned_at", "tags", "entities", "evidence"),
)
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def node_of(memory: RecalledMemory) -> NodeWithScore:
    shown = _for_the_llm(memory)
    metadata = {
        **shown,
        **{key: value for key, value in memory.metadata.items() if key not in OWN_KEYS},
        "memory_id": memory.id,
        "memory_type": memory.type,
        "memory_source": memory.source,
        "bank_id": memory.bank_id,
        "document_id": memory.document_id,
        "session_id": memory.session_id,
        "mentioned_at": memory.mentioned_at.isoformat(),
        "tags": memory.tags,
        "entities": memory.entities,
        "evidence": [{"id": source.id, "quote": source.quote} for source in memory.evidence],
    }
    hidden = [key for key in metadata if key not in shown]
    node = TextNode(
        id_=memory.id,
        text=memory.text,
        metadata=metadata,
        excluded_llm_metadata_keys=hidden,
        excluded_embed_metadata_keys=hidden,
        # Nodes are joined by blank lines; with the default, a date would float between two memories.
        text_template="{metadata_str}\n{content}",
    )
    if memory.document_id:
        node.relationships[NodeRelationship.SOURCE] = RelatedNodeInfo(node_id=memory.document_id)
    return NodeWithScore(node=node, score=memory.score)


def placeholder_node() -> NodeWithScore:
    node = TextNode(id_="hindsight-placeholder", text="No stored memory bears on this message.")
    return NodeWithScore(node=node, score=0.0)


def _for_the_llm(memory: RecalledMemory) -> dict[str, Any]:
    said = memory.mentioned_at
    shown = {"said_on": f"{said.date()} {_WEEKDAYS[said.weekday()]}"}
    if who := memory.speaker or memory.source:
        shown["speaker"] = " ".join(who.split())
    if memory.occurred_start and memory.occurred_end:
        start, end = memory.occurred_start.date(), memory.occurred_end.date()
        if not start == end == said.date():
            shown["refers_to"] = str(start) if start == end else f"{start} to {end}"
    if memory.status == "superseded":
        shown["outdated"] = f"since {memory.superseded_at.date()}" if memory.superseded_at else "yes"
    elif memory.outdated:
        shown["outdated"] = "in part: " + "; ".join(f'"{" ".join(x.split())}"' for x in memory.outdated)
    if memory.proof_count > 1:
        shown["times_said"] = str(memory.proof_count)
    return shown
