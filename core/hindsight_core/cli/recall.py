"""`hindsight-memory recall`"""

from typing import Annotated, Any

import typer

from hindsight_core.cli.invocation import BankArgument, Invocation, JsonOption, PathOption, TagsOption
from hindsight_core.cli.output import note, print_json, say
from hindsight_core.models.results import RecalledMemory, RecallResult, RecallTrace, ResultTrace

_FEATURES_SHOWN = 6


def recall(
    context: typer.Context,
    bank: BankArgument,
    query: Annotated[str, typer.Argument(metavar="QUERY", help="A question, or a few words.")],
    limit: Annotated[int, typer.Option(help="The most results to print.")] = 10,
    max_tokens: Annotated[int, typer.Option(help="The most text to print, in tokens.")] = 4096,
    budget: Annotated[str, typer.Option(help="How hard to search: low, mid or high.")] = "mid",
    types: Annotated[
        list[str] | None, typer.Option(help="world, experience or observation. Repeat for several.")
    ] = None,
    tags: TagsOption = None,
    tags_match: Annotated[str, typer.Option(help="any, all, any_strict, all_strict or exact.")] = "any",
    after: Annotated[str | None, typer.Option(help="Only what happened after this ISO time.")] = None,
    before: Annotated[str | None, typer.Option(help="Only what happened before this ISO time.")] = None,
    as_of: Annotated[str | None, typer.Option(help="Only what had been said by this ISO time.")] = None,
    query_timestamp: Annotated[str | None, typer.Option(help="What 'yesterday' counts from.")] = None,
    min_score: Annotated[float | None, typer.Option(help="Leave out lower scores, from 0 to 1.")] = None,
    trace: Annotated[bool, typer.Option("--trace", help="Show why each result was found.")] = False,
    path: PathOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print the memories that bear on a query, best first."""
    invocation = Invocation.of(context, path, as_json)
    size: dict[str, Any] = {"limit": limit, "max_tokens": max_tokens, "budget": budget}
    filters: dict[str, Any] = {"types": types or None, "tags": tags or None, "tags_match": tags_match}
    filters |= {"after": after, "before": before, "as_of": as_of, "min_score": min_score}
    with invocation.open() as memory:
        found = memory.recall(bank, query, query_timestamp=query_timestamp, trace=trace, **size, **filters)
        if not found:
            note(invocation.missing_bank(memory, bank) or "Nothing was recalled.")
    if invocation.as_json:
        print_json({"results": found.results, "trace": found.trace})
    else:
        _show(found)


def show_memory(memory: RecalledMemory, indent: str = "") -> None:
    who = memory.speaker or memory.source
    say(
        (f"{indent}{memory.score:.2f}  ", "dim"),
        (f"{memory.mentioned_at.date()}  ", "cyan"),
        (f"{who}: " if who else "", "bold"),
        memory.text,
        (_outdated(memory), "yellow"),
    )


def _outdated(memory: RecalledMemory) -> str:
    if memory.status == "superseded":
        return f"  (outdated since {memory.superseded_at.date()})" if memory.superseded_at else "  (outdated)"
    return "".join(f'  (outdated: "{part}")' for part in memory.outdated)


def _show(found: RecallResult) -> None:
    reasons = {why.id: why for why in found.trace.results} if found.trace else {}
    for memory in found:
        show_memory(memory)
        if memory.id in reasons:
            _show_reason(reasons[memory.id])
    if found.trace:
        _show_search(found.trace)


def _show_reason(why: ResultTrace) -> None:
    arms = ", ".join(f"{arm} #{place}" for arm, place in why.arms.items())
    largest = sorted(why.features.items(), key=lambda pair: -abs(pair[1]))[:_FEATURES_SHOWN]
    say((f"      found by: {arms or 'its neighbours'}", "dim"))
    if largest:
        say(("      weighed:  " + ", ".join(f"{name} {value:+.2f}" for name, value in largest), "dim"))


def _show_search(trace: RecallTrace) -> None:
    rows = {
        "terms": ", ".join(trace.terms),
        "names": ", ".join(trace.names),
        "window": " to ".join(moment.isoformat(" ", "minutes") for moment in trace.window or ()),
    }
    for name, arm in trace.arms.items():
        engines = ", ".join(f"{count} from {engine}" for engine, count in arm.served_by.items())
        rows[name] = f"{engines or 'nothing'} in {arm.milliseconds:.1f} ms"
    rows["in all"] = f"{trace.candidates} candidates, {trace.reranked} reranked, {trace.milliseconds:.0f} ms"
    say()
    for name, value in rows.items():
        if value:
            say((f"{name:<10}", "bold"), value)
