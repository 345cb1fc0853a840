"""`hindsight-memory profile`"""

from typing import Annotated

import typer

from hindsight_core.cli.invocation import BankArgument, Invocation, JsonOption, PathOption, TagsOption
from hindsight_core.cli.output import note, print_json, say


def profile(
    context: typer.Context,
    bank: BankArgument,
    speaker: Annotated[str | None, typer.Option(help="Who the user is, in a bank of several people.")] = None,
    tags: TagsOption = None,
    agent_id: Annotated[str | None, typer.Option(help="Include this agent's private memories.")] = None,
    max_tokens: Annotated[int, typer.Option(help="The most that it may take in a prompt.")] = 1024,
    path: PathOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print what is known of the user, each line with the id of the memory that it is from."""
    invocation = Invocation.of(context, path, as_json)
    with invocation.open() as memory:
        memory._upkeep.finish_reading(bank)
        lines = memory.profile(
            bank, speaker=speaker, tags=tags or None, agent_id=agent_id, max_tokens=max_tokens
        )
        problem = invocation.missing_bank(memory, bank)
    if invocation.as_json:
        print_json({"bank_id": bank, "lines": list(lines)})
    for line in () if invocation.as_json else lines:
        outdated = "".join(f' (outdated: "{part}")' for part in line.outdated)
        said = (f"{line.mentioned_at.date()}  ", "cyan")
        say(said, (f"{line.about:<12}", "bold"), line.text + outdated, (f"  {line.id}", "dim"))
    if not lines:
        note(problem or "Nothing is known of the user. If the bank has several people, give --speaker.")
