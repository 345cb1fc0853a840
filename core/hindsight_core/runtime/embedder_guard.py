"""Makes the jobs that need the embedder wait while it can't be used."""

from collections.abc import Callable
from functools import partial

from hindsight_core.engine import Engine
from hindsight_core.errors import EmbedderMismatchError, ModelError, TryLaterError
from hindsight_core.runtime.worker import Handler
from hindsight_core.storage.tables.jobs import Batching, JobClaim

_SECONDS_WITHOUT_EMBEDDER = 10


class EmbedderGuard:
    """A job embeds what the LLM wrote. If the embedder then fails, that reply was paid for in vain.

    So after a failure, no job starts until the embedder has answered again.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # None until a job has found out.
        self._works: bool | None = None

    def handler(self, run: Callable[[JobClaim], None], batching: Batching) -> Handler:
        """A handler whose jobs lose no attempt by the embedder."""
        return Handler(partial(self._run, run), batching)

    def _run(self, run: Callable[[JobClaim], None], claim: JobClaim) -> None:
        pause = self._engine.embedder_pause
        pause.check()
        try:
            # A job that was put off before this process began may have been waiting for the embedder.
            if self._works is False or (self._works is None and claim.delays):
                self._engine.embedder.embed_query("ready")
                self._works = True
                pause.note_success()
            run(claim)
        except (EmbedderMismatchError, ModelError) as error:
            self._works = False
            if not isinstance(error, TryLaterError):
                # Another process may have the store's embedder, so the job is left to that one.
                raise TryLaterError(str(error), _SECONDS_WITHOUT_EMBEDDER) from error
            pause.begin(error)
            raise
