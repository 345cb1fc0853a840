"""`hindsight-memory worker`"""

import typer

from hindsight_core.cli.invocation import Invocation, PathOption, stop_signal
from hindsight_core.cli.output import note


def worker(context: typer.Context, path: PathOption = None) -> None:
    """Run the store's background jobs, and serve nothing. HINDSIGHT_MEMORY_LLM gives it an LLM."""
    invocation = Invocation.of(context, path, False).on_the_store("worker")
    with invocation.open(create=True), stop_signal() as stopped:
        note(f"Running the jobs of {invocation.place}; Ctrl-C stops it.")
        # In steps, as Windows delivers no Ctrl-C to an endless wait.
        while not stopped.wait(0.5):
            pass
