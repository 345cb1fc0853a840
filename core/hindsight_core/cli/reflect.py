"""`hindsight-memory reflect`"""

from typing import Annotated, Any

import typer

from hindsight_core.cli.invocation import BankArgument, Invocation, JsonOption, PathOption, TagsOption
from hindsight_core.cli.output import note, print_json, say


def reflect(
    context: typer.Context,
    bank: BankArgument,
    query: Annotated[str, typer.Argument(metavar="QUERY", help="A question.")],
    budget: Annotated[str, typer.Option(help="How hard to think: low, mid or high.")] = "low",
    tags: TagsOption = None,
    tags_match: Annotated[str, typer.Option(help="any, all, any_strict, all_strict or exact.")] = "any",
    path: PathOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer from memory, with citations. With no HINDSIGHT_MEMORY_LLM, list what is known."""
    invocation = Invocation.of(context, path, as_json)
    options: dict[str, Any] = {"budget": budget, "tags": tags or None, "tags_match": tags_match}
    with invocation.open() as memory:
        answer = memory.reflect(bank, query, **options)
        if problem := invocation.missing_bank(memory, bank):
            note(problem)
    if invocation.as_json:
        print_json(answer)
        return
    for line in answer.text.splitlines():
        say(line)
    # A briefing is made of the memories themselves, each with its id.
    if answer.generated and answer.based_on:
        say()
        say(("Based on:", "bold"))
        for citation in answer.based_on:
            say((f"  {citation.id}  ", "dim"), citation.text)
