"""How far each budget looks."""

from dataclasses import dataclass, replace

from hindsight_core.models.requests import RecallRequest

# Of a usual line in the prompt, to guess how many results `max_tokens` has room for.
_TOKENS_A_LINE = 40


@dataclass(frozen=True)
class Effort:
    # How many candidates each arm nominates, and how many of them all the reranker reads.
    depth: int
    reranked: int
    # Whether the default reranker reads only those that the first pass can't tell from the best.
    spares_default: bool = False


EFFORTS = {"low": Effort(50, 0), "mid": Effort(150, 12, spares_default=True), "high": Effort(150, 50)}


def wanted(request: RecallRequest) -> int:
    """About how many results the caller will get."""
    room = request.max_tokens // _TOKENS_A_LINE + 1
    return room if request.limit is None else min(request.limit, 4 * room)


def effort_for(request: RecallRequest) -> Effort:
    effort = EFFORTS[request.budget]
    return replace(effort, depth=max(effort.depth, wanted(request)))
