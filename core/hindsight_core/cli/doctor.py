"""`hindsight-memory doctor`. It reads the ledger directly, since a client's worker might call a model."""

import os
import re
from contextlib import closing
from datetime import UTC, datetime
from typing import Annotated, Any

import typer

from hindsight_core.cli.invocation import Invocation, JsonOption, PathOption
from hindsight_core.cli.output import note, print_json, say
from hindsight_core.client import Hindsight
from hindsight_core.config import Location
from hindsight_core.errors import InvalidInputError, NotFoundError, StorageError
from hindsight_core.maintenance import health
from hindsight_core.models.health import Finding, Health
from hindsight_core.models.requests import Page
from hindsight_core.models.values import CUSTOM_PREFIX
from hindsight_core.providers.llm import resolve_llm
from hindsight_core.providers.local import DEFAULT_EMBEDDER, DEFAULT_RERANKER
from hindsight_core.providers.local.cache import is_built
from hindsight_core.providers.local.source import ModelSource, Task
from hindsight_core.runtime.wiring import check_chroma, indexed_up_to, open_database
from hindsight_core.storage.database import Database
from hindsight_core.storage.search.recorded_embedder import recorded_embedder
from hindsight_core.storage.sqlite import files as sqlite_store
from hindsight_core.storage.tables import catalog
from hindsight_core.storage.tables.migrations import stored_version
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.text.redaction import Redactor

_CACHED = {True: "cached", False: "not cached; it is fetched at first use", None: "given in your code"}
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@|\?.*")


def doctor(
    context: typer.Context,
    bank: Annotated[str | None, typer.Argument(metavar="[BANK]", help="Default: every bank.")] = None,
    repair: Annotated[bool, typer.Option("--repair", help="Make the repairs that lose nothing.")] = False,
    path: PathOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check the store and its set-up. The exit status is 1 if anything is wrong."""
    invocation = Invocation.of(context, path, as_json)
    facts: dict[str, Any] = {"store": invocation.place, "format_version": None, "embedder": None}
    facts |= {"reranker": _model(DEFAULT_RERANKER, "reranker"), "llm": None, "problems": [], "banks": []}
    _check_llm(facts)
    location = invocation.location
    if invocation.server:
        with invocation.open() as memory:
            names = [each.id for each in memory.banks.list()] if bank is None else [bank]
            facts |= {
                "reranker": None,
                "llm": "the server's",
                "banks": [memory.banks.health(x, repair=repair) for x in names],
            }
    elif not invocation.has_store():
        if bank is not None:
            raise NotFoundError(invocation.no_such_bank(bank))
        note(f"There is no store in {invocation.place} yet; `retain` or `ingest` makes one.")
        facts["embedder"] = _model(DEFAULT_EMBEDDER, "embedder")
    elif location.folder and (damage := sqlite_store.damage(location.folder)):
        cure = "the file was left as it is, so restore it from a backup"
        facts["problems"] += [f"{fault}; {cure}" for fault in damage]
    else:
        try:
            with closing(open_database(location)) as database:
                names = _read_facts(database, facts)
                if bank is not None and bank not in names:
                    raise NotFoundError(invocation.no_such_bank(bank))
                _check_banks(database, location, names if bank is None else [bank], repair, facts)
            check_chroma(location)
        except StorageError as error:
            facts["problems"].append(str(error))
    ok = not facts["problems"] and all(each.ok for each in facts["banks"])
    if invocation.as_json:
        print_json({"ok": ok} | facts)
    else:
        _show(facts, ok)
    raise typer.Exit(0 if ok else 1)


def _model(name: str, task: Task) -> dict[str, Any]:
    cached = None if name.startswith(CUSTOM_PREFIX) else is_built(ModelSource(name, task))
    return {"name": name, "cached": cached}


def _check_llm(facts: dict[str, Any]) -> None:
    def discreet(text: str) -> str:
        return Redactor().text(_CREDENTIALS.sub("", text))

    facts["llm"] = discreet(os.environ.get("HINDSIGHT_MEMORY_LLM", "").strip()) or None
    try:
        resolve_llm(None)
    except InvalidInputError as error:
        facts["problems"].append(discreet(str(error)))


def _read_facts(database: Database, facts: dict[str, Any]) -> list[str]:
    """Returns the banks' ids."""
    with database.read() as connection:
        embedder = recorded_embedder(connection)
        facts["format_version"] = stored_version(connection, database.where)
        facts["embedder"] = _model(embedder.name if embedder else DEFAULT_EMBEDDER, "embedder")
        return [bank.id for bank in catalog.list_banks(connection, Page())]


def _check_banks(
    database: Database, location: Location, names: list[str], repair: bool, facts: dict[str, Any]
) -> None:
    def examine(name: str) -> list[Finding]:
        with database.read() as connection:
            reader = Reader(connection, name)
            return health.examine(
                reader, indexed_up_to(location, reader), datetime.now(UTC), bool(facts["llm"])
            )

    before = {name: examine(name) for name in names} if repair else {}
    for name, findings in before.items():
        health.repair(database, name, findings, datetime.now(UTC))
    if repair:
        # Otherwise the jobs wait for a process that has the embedder.
        if facts["embedder"]["cached"] and any(before.values()):
            with Hindsight(location.folder, llm=False, reranker=None) as memory:
                memory._upkeep.finish_jobs()
                for name in filter(before.get, names):
                    memory._upkeep.index(name)
        if not database.vacuum():
            problem = "the ledger was not compacted, as another process is reading it; try again"
            facts["problems"].append(problem)
    for name in names:
        findings = examine(name)
        with database.read() as connection:
            reader = Reader(connection, name)
            facts["banks"].append(health.report(reader, findings, before.get(name, []), datetime.now(UTC)))


def _show(facts: dict[str, Any], ok: bool) -> None:
    rows = {"store": facts["store"], "format version": facts["format_version"]}
    for task in ("embedder", "reranker"):
        rows[task] = facts[task] and f"{facts[task]['name']} ({_CACHED[facts[task]['cached']]})"
    rows["LLM"] = facts["llm"] or "none; HINDSIGHT_MEMORY_LLM sets one"
    for name, value in rows.items():
        if value:
            say((f"{name:<16}", "bold"), str(value))
    say()
    for problem in facts["problems"]:
        say(("problem: ", "bold red"), problem)
    for each in facts["banks"]:
        _show_bank(each)
    say(("Nothing is wrong.", "green") if ok else ("Something is wrong; see above.", "bold red"))


def _show_bank(bank: Health) -> None:
    say((f"{bank.bank_id}: ", "bold"), ("ok", "green") if bank.ok else ("not ok", "red"))
    for finding in bank.repaired:
        say(("  repaired: ", "green"), f"{finding.kind.replace('_', ' ')} ({finding.count:,})")
    for finding in bank.findings:
        label = ("  fault: ", "red") if finding.is_fault else ("  note: ", "yellow")
        examples = f"  such as {', '.join(finding.examples)}"
        say(label, f"{finding.kind.replace('_', ' ')} ({finding.count:,})", (examples, "dim"))
        say(f"    cure: {finding.cure}")
    use = "{written:,} written, {searches:,} searches, {given:,} blocks ({empty:,} empty, {full:,} full)"
    say(("  in 30 days: ", "dim"), use.format(**bank.use))
    for advice in bank.advice:
        say(("  advice: ", "yellow"), advice)
