"""`hindsight-memory install`"""

from pathlib import Path
from typing import Annotated

import typer

from hindsight_core.cli.invocation import Invocation, JsonOption, PathOption, finish
from hindsight_core.cli.mcp import require_mcp
from hindsight_core.cli.output import counted, note, note_redacted, print_json, progress, say
from hindsight_core.config import KEY_VARIABLE, store_folder
from hindsight_core.errors import HindsightError, InvalidInputError
from hindsight_core.hooks.agents import AGENTS, AgentSetup, has_vectorize_plugin, plan
from hindsight_core.hooks.files import FileEdit
from hindsight_core.hooks.project import bank_of, root_of
from hindsight_core.ingest.api import ingest_files
from hindsight_core.models.values import check_id

_COMMITS = 200


def install(
    context: typer.Context,
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=f"One of {', '.join(AGENTS)}.")],
    bank: Annotated[
        str | None, typer.Option("--bank", metavar="BANK", help="Default: one for this project.")
    ] = None,
    per_agent: Annotated[
        bool, typer.Option("--per-agent", help="A bank that no other agent shares.")
    ] = False,
    no_recall: Annotated[bool, typer.Option("--no-recall", help="Don't recall on each prompt.")] = False,
    no_retain: Annotated[bool, typer.Option("--no-retain", help="Don't retain prompts and replies.")] = False,
    no_seed: Annotated[bool, typer.Option("--no-seed", help="Don't retain the git history.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the changes, and make none.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take it out again. The memories stay.")] = False,
    path: PathOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give a coding agent memory in this project."""
    invocation = Invocation.of(context, path, as_json)
    if agent not in AGENTS:
        raise InvalidInputError(f"AGENT must be one of {', '.join(AGENTS)}, not {agent!r}")
    if bank is not None and per_agent:
        raise InvalidInputError("--bank and --per-agent each choose the bank; give one of them")
    project, setup = root_of(Path.cwd()), None
    if not undo:
        require_mcp()
        if (store := store_folder(invocation.path)) is None:
            raise InvalidInputError("an agent's memory must outlive a process; give a folder with --path")
        bank_id = bank_of(project, agent if per_agent else None) if bank is None else check_id(bank)
        if invocation.server:
            invocation.open().close()  # which refuses a URL with a password in it
        setup = AgentSetup(store, bank_id, recall=not no_recall, retain=not no_retain, url=invocation.server)
    # Every file is read and checked before any is written.
    edits = plan(agent, project, setup)
    for edit in edits:
        if not dry_run:
            edit.apply()
        if not invocation.as_json:
            _show(edit, dry_run)
    if setup and agent == "claude-code" and has_vectorize_plugin(project):
        note(
            "Vectorize's hindsight-memory plugin is enabled too, and is left so: both will recall and retain."
        )
    seeded = _seed(invocation, project, setup.bank_id) if setup and not (no_seed or dry_run) else 0
    if invocation.as_json:
        files = [{"file": str(edit.path), "changes": edit.changes} for edit in edits]
        bank = setup.bank_id if setup else None
        print_json({"bank_id": bank, "files": files, "memories_added": seeded, "dry_run": dry_run})
        return
    if not edits:
        say("The settings need no change.")
    if setup:
        added = f", with {counted(seeded, 'new memory', 'new memories')} from git" if seeded else ""
        say(f"Bank {setup.bank_id} in {setup.url or setup.store}{added}")
    if setup and setup.url:
        note(f"No key was written. If the server needs one, set {KEY_VARIABLE} where {agent} runs.")
    if setup and setup.url and bank is None:
        note("That bank is named after this folder. To share it with another machine, give --bank there.")
    if setup and edits and agent == "codex":
        note("Codex skips new hooks until you trust them: type /hooks there.")
    if edits and not dry_run:
        note(f"Restart {agent} to take this up.")


def _show(edit: FileEdit, dry_run: bool) -> None:
    say((f"{'Would change' if dry_run else 'Changed'} {edit.path}", "bold"))
    for change in edit.changes:
        say((f"  {change}", "green" if change.startswith("+") else "red"))


def _seed(invocation: Invocation, project: Path, bank_id: str) -> int:
    """Retain the git history and return how many memories that added. A failure is only reported."""
    if not (project / ".git").exists():
        return 0
    try:
        with invocation.open(create=True) as memory, progress("Retaining commits") as advance:
            report = ingest_files(memory, bank_id, project, commits=_COMMITS, progress=advance)
            finish(memory, wait=False)
    except HindsightError as error:
        note(f"The git history was not retained, and running this again will retry: {error}")
        return 0
    for problem in report.problems:
        note(str(problem))
    note_redacted(report.redacted)
    return report.memories_added
