"""The command's entry point: its list of commands, and how it ends."""

import io
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from itertools import islice
from typing import Annotated

import typer

from hindsight_core.cli import (
    banks,
    call,
    demo,
    doctor,
    evaluate,
    forget,
    ingest,
    install,
    mcp,
    migrate,
    profile,
    recall,
    reflect,
    retain,
    serve,
    transfer,
    worker,
)
from hindsight_core.cli.invocation import Invocation, JsonOption, PathOption
from hindsight_core.cli.output import note
from hindsight_core.errors import HindsightError

NAME = "hindsight-memory"
_MISTAKE, _INTERRUPTED, _BROKEN_PIPE = 2, 130, 141

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(demo.demo)
app.command()(retain.retain)
app.command()(recall.recall)
app.command()(reflect.reflect)
app.command()(profile.profile)
app.command()(ingest.ingest)
app.command()(forget.forget)
app.command()(call.feedback)
app.command("eval")(evaluate.evaluate)
app.command()(call.call)
app.command()(transfer.export)
app.command("import")(transfer.import_)
app.command()(transfer.backup)
app.command()(migrate.migrate)
app.command()(serve.serve)
app.command()(worker.worker)
app.command()(mcp.mcp)
app.command()(install.install)
app.command()(doctor.doctor)
app.command()(banks.reindex)
app.add_typer(banks.app, name="banks")


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    path: PathOption = None,
    as_json: JsonOption = False,
    url: Annotated[
        str | None, typer.Option(help="A server to use in place of a store. Default: HINDSIGHT_MEMORY_URL.")
    ] = None,
    api_key: Annotated[str | None, typer.Option(help="Its key. Default: HINDSIGHT_MEMORY_API_KEY.")] = None,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Long-term memory for agents. Start with `hindsight-memory demo`."""
    shared = Invocation.of(context, path, as_json)
    shared.url, shared.api_key = url, api_key
    if show_version or context.invoked_subcommand is None:
        print(f"{NAME} {version(NAME)}" if show_version else context.get_help())
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        status = app(
            args=_server_options_first(sys.argv[1:] if arguments is None else arguments),
            prog_name=NAME,
            standalone_mode=False,
        )
        sys.stdout.flush()
    except (KeyboardInterrupt, typer.Abort):
        return _INTERRUPTED
    except BrokenPipeError:
        # Otherwise Python's own flush at exit would fail again and print an error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except HindsightError as error:
        return _fail(str(error), _MISTAKE)
    except OSError as error:
        return _fail(str(error), 1)
    except Exception as error:
        # The class of usage errors is click's or typer's own, depending on typer's version.
        if not hasattr(error, "format_message"):
            raise
        command = getattr(getattr(error, "ctx", None), "command_path", NAME)
        return _fail(f"{error.format_message()} (see `{command} --help`)", _MISTAKE)
    return status if isinstance(status, int) else 0


def _server_options_first(arguments: Sequence[str]) -> list[str]:
    """So that they may come after the command's name, as --path may, with no command declaring them."""
    first, rest, left = list[str](), list[str](), iter(arguments)
    for argument in left:
        if argument == "--":
            rest += [argument, *left]
        elif argument.partition("=")[0] in ("--url", "--api-key"):
            first += [argument] if "=" in argument else [argument, *islice(left, 1)]
        else:
            rest.append(argument)
    return first + rest


def _fail(message: str, status: int) -> int:
    note(f"error: {message}")
    return status
