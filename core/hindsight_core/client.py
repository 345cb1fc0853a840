"""`Hindsight`: the verbs, and the nouns under which everything else is managed."""

import functools
import os
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Concatenate, Literal, ParamSpec, Self, TypeVar

from pydantic import BaseModel

from hindsight_core.config import locate
from hindsight_core.errors import InvalidInputError
from hindsight_core.forget.run import forget
from hindsight_core.models import requests, values
from hindsight_core.models.query import Query
from hindsight_core.models.records import Memory
from hindsight_core.models.reflection import ReflectRequest, ReflectResult
from hindsight_core.models.requests import BlockRequest, ProfileRequest, RetainItem
from hindsight_core.models.results import Profile, RecallResult, RetainResult
from hindsight_core.models.values import Budget, Kind, MemoryType, TagsMatch, TimeLike, Trust, Visibility
from hindsight_core.ports import LLM, Embedder, Reranker
from hindsight_core.providers.local import DEFAULT_RERANKER
from hindsight_core.recall.run import recall
from hindsight_core.reflect.profile import picks
from hindsight_core.reflect.run import reflect
from hindsight_core.resources.banks import Banks
from hindsight_core.resources.directives import Directives
from hindsight_core.resources.documents import Documents
from hindsight_core.resources.entities import Entities
from hindsight_core.resources.graph import Graph
from hindsight_core.resources.items import Items
from hindsight_core.resources.memories import Memories
from hindsight_core.resources.mental_models import MentalModels
from hindsight_core.resources.operations import Operations
from hindsight_core.resources.ports import CallPort, ChatPort, IngestPort, UpkeepPort
from hindsight_core.resources.threads import Threads
from hindsight_core.resources.transcripts import Transcripts
from hindsight_core.runtime import telemetry
from hindsight_core.runtime.life_cycle import Runtime
from hindsight_core.runtime.wiring import Setup
from hindsight_core.stream import query as stream
from hindsight_core.stream.job import summarize

P = ParamSpec("P")
R = TypeVar("R")


def _twin(
    verb: Callable[Concatenate["Hindsight", P], R], *, slow: bool = False, writes: bool = False
) -> Callable[Concatenate["Hindsight", P], Coroutine[Any, Any, R]]:
    """The async form of a verb: the same code, on one of our threads."""

    @functools.wraps(verb)
    async def twin(self: "Hindsight", /, *args: P.args, **kwargs: P.kwargs) -> R:
        call: Callable[[], R] = functools.partial(getattr(self, verb.__name__), *args, **kwargs)
        return await self._calls.off_loop(call, slow=slow, writes=writes)

    twin.__name__ = f"a{verb.__name__}"
    return twin


def _given(arguments: dict[str, Any]) -> dict[str, Any]:
    """A verb's `locals()`, less what is not part of its request."""
    return {name: value for name, value in arguments.items() if name not in ("self", "bank_id")}


class Hindsight:
    """Long-term memory in a folder, or in PostgreSQL. Safe to share between threads.

    >>> with Hindsight("./memory") as memory:
    ...     memory.retain("alice", "I moved to Ghent last week", speaker="Alice")
    ...     print(memory.recall("alice", "Where does Alice live?").to_prompt_string())

    Args:
        path: A folder, by default `HINDSIGHT_MEMORY_HOME` or else the user's data folder.
            `":memory:"` keeps nothing.
        llm: A litellm model string, a `LiteLLM`, or any `LLM`. By default `HINDSIGHT_MEMORY_LLM`, and
            with neither, none; False ignores the variable.
        embedder: A local model (hub name, folder or `"multilingual"`), an `Embedder`, or a function
            from texts to vectors. By default, the one that the store has recorded.
        reranker: A local cross-encoder or a `Reranker`; None turns reranking off.
        database_url: A `postgresql://` URL, which takes the place of `path`. By default
            `HINDSIGHT_MEMORY_DATABASE_URL`; False ignores the variable, as does `":memory:"`.
        chroma_url: A Chroma server for that store's vectors. By default `HINDSIGHT_MEMORY_CHROMA_URL`.
        clock: A function that returns the time, for tests and simulations.
        importance: A function that weighs a new memory from 0 to 1, or leaves the default by returning None.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        llm: str | LLM | Literal[False] | None = None,
        embedder: str | os.PathLike[str] | Embedder | Callable[[list[str]], Any] | None = None,
        reranker: str | os.PathLike[str] | Reranker | None = DEFAULT_RERANKER,
        database_url: str | Literal[False] | None = None,
        chroma_url: str | Literal[False] | None = None,
        clock: Callable[[], datetime] | None = None,
        importance: Callable[[Memory], float | None] | None = None,
    ) -> None:
        if importance is not None and not callable(importance):
            raise InvalidInputError("importance must be a function from a memory to a number from 0 to 1")
        self._location = locate(path, database_url, chroma_url)
        self._runtime = Runtime(Setup(self._location, llm, embedder, reranker, clock, importance))
        self._chat, self._calls = ChatPort(self._runtime), CallPort(self._runtime)
        self._upkeep, self._ingest = UpkeepPort(self._runtime), IngestPort(self._runtime)
        self.banks = Banks(self._runtime)
        self.memories = Memories(self._runtime)
        self.documents = Documents(self._runtime)
        self.entities = Entities(self._runtime)
        self.mental_models = MentalModels(self._runtime)
        self.directives = Directives(self._runtime)
        self.transcripts = Transcripts(self._runtime)
        self.threads = Threads(self._runtime)
        self.graph = Graph(self._runtime)
        self.operations = Operations(self._runtime)
        self.items = Items(self._runtime)

    @property
    def path(self) -> Path | None:
        """The store's folder, or None if it is in PostgreSQL or keeps nothing."""
        return self._location.folder

    def retain(
        self,
        bank_id: str,
        content: str | Sequence[Mapping[str, Any]],
        *,
        speaker: str | None = None,
        role: str | None = None,
        timestamp: TimeLike | None = None,
        session_id: str | None = None,
        document_id: str | None = None,
        update_mode: Literal["replace", "append"] = "replace",
        context: str | None = None,
        tags: Iterable[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        entities: Iterable[str] | None = None,
        source: str | None = None,
        trust: Trust | None = None,
        agent_id: str | None = None,
        visibility: Visibility | None = None,
        importance: float | None = None,
        kind: Kind | None = None,
        expires_at: TimeLike | None = None,
    ) -> RetainResult:
        """Remember text or chat messages. It is on disk and recallable when this returns.

        The same content under the same `document_id` adds nothing, and other content replaces the
        document. `update_mode="append"` adds to it, skipping messages whose `id` it has seen.
        """
        item = RetainItem.of(_given(locals()))
        return self._runtime.retain(values.check_id(bank_id), [item])[0]

    def retain_batch(self, bank_id: str, items: Iterable[Mapping[str, Any]]) -> list[RetainResult]:
        """Retain dicts of `retain`'s arguments, in order: all of them or, on an error, none."""
        if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
            raise InvalidInputError(f"items must be a list of dicts, not {type(items).__name__}")
        checked = [RetainItem.of(item, f"items[{position}]: ") for position, item in enumerate(items)]
        return self._runtime.retain(values.check_id(bank_id), checked)

    def recall(
        self,
        bank_id: str | Sequence[str],
        query: str,
        *,
        limit: int | None = None,
        max_tokens: int = 4096,
        budget: Budget = "mid",
        types: Iterable[MemoryType] | None = None,
        tags: Iterable[str] | None = None,
        tags_match: TagsMatch = "any",
        metadata: Mapping[str, Any] | None = None,
        entities: Iterable[str] | None = None,
        after: TimeLike | None = None,
        before: TimeLike | None = None,
        agent_id: str | None = None,
        query_timestamp: TimeLike | None = None,
        as_of: TimeLike | None = None,
        min_score: float | None = None,
        trace: bool = False,
    ) -> RecallResult:
        """The memories that bear on a query, best first, within `limit` and `max_tokens`."""
        request = requests.RecallRequest.of(_given(locals()))
        named = bank_id if isinstance(bank_id, list | tuple) else [bank_id]
        bank_ids: list[str] = list(dict.fromkeys(map(values.check_id, named)))
        with telemetry.span("recall", ", ".join(bank_ids), request.query) as noted:
            found = recall(self._runtime.engine, bank_ids, request)
            noted["memories"] = len(found)
        for searched in bank_ids:
            self._runtime.engine.prompts.count(searched, searches=True)
        self._runtime.triggers.fire("recall", lambda: found)
        return found

    def reflect(
        self,
        bank_id: str,
        query: str,
        *,
        budget: Budget = "low",
        context: str | None = None,
        tags: Iterable[str] | None = None,
        tags_match: TagsMatch = "any",
        agent_id: str | None = None,
        response_schema: Mapping[str, Any] | type[BaseModel] | None = None,
        save: bool = False,
    ) -> ReflectResult:
        """Answer from memory, with checked citations. With no LLM, a dated briefing of what is known.

        `save=True` keeps the answer as an observation, with its evidence.
        """
        request = ReflectRequest.of(_given(locals()))
        with telemetry.span("reflect", values.check_id(bank_id), request.query):
            return reflect(self._runtime.engine, bank_id, request)

    def forget(
        self,
        bank_id: str,
        *,
        memory_id: str | None = None,
        document_id: str | None = None,
        session_id: str | None = None,
        entity: str | None = None,
        tags: Iterable[str] | None = None,
        before: TimeLike | None = None,
        mode: Literal["erase", "archive", "demote"] = "erase",
    ) -> int:
        """Forget the memories that match every selector given, and say how many those were.

        `"erase"` removes them and all derived from them, for good. `"archive"` hides them and `"demote"`
        lowers their rank, until `memories.restore`.
        """
        request = requests.ForgetRequest.of(_given(locals()))
        self._runtime.deferred.wait(values.check_id(bank_id))
        return forget(self._runtime.engine, bank_id, request)

    def feedback(
        self,
        bank_id: str,
        *,
        good: bool | None,
        session_id: str | None = None,
        memory_id: str | None = None,
        query: str | None = None,
        note: str | None = None,
    ) -> int:
        """Say how a conversation or one memory turned out, and return how many memories that moved or made.

        What the conversation's prompts showed rises or falls a little. A `note` becomes a lesson, found by
        its own words and those of `query`. `good=None` takes back the feedback on the same thing.
        """
        request = requests.FeedbackRequest.of(_given(locals()))
        return self._chat.feedback(values.check_id(bank_id), request)

    def query(self, bank_id: str, query: Query, *, agent_id: str | None = None) -> list[Memory]:
        """What was said, and summaries of it, as a log to filter and sort."""
        if not isinstance(query, Query):
            raise InvalidInputError(
                'query must be a Query; for text, use recall or Query().semantic_similarity("…")'
            )
        found = stream.query(self._runtime.engine, values.check_id(bank_id), query._terms, agent_id)
        return [entry.as_memory(bank_id) for entry in found]

    def profile(
        self,
        bank_id: str,
        *,
        speaker: str | None = None,
        tags: Iterable[str] | None = None,
        agent_id: str | None = None,
        max_tokens: int = 1024,
    ) -> Profile:
        """What is known of the user, in their own words: standing requests, constraints, tastes and facts.

        The user is `speaker`, or the bank's `user_speaker`, or its only person. All of `tags` are required.
        To correct a line, `memories.update` its id; to remove it, `forget` that.
        """
        request = ProfileRequest.of(_given(locals()) | {"tags_match": "all_strict"})
        found = picks(
            self._runtime.engine, values.check_id(bank_id), request, request.speaker, request.max_tokens
        )
        return found.fitted(request.max_tokens).profile

    def summarize(
        self,
        bank_id: str,
        *,
        last_n: int | None = None,
        after: TimeLike | None = None,
        before: TimeLike | None = None,
        session_id: str | None = None,
        archive: bool = False,
    ) -> Memory:
        """Store and return a summary, whose `evidence` points to the originals. `archive` hides those."""
        request = requests.SummarizeRequest.of(_given(locals()))
        return summarize(self._runtime.engine, values.check_id(bank_id), request).as_memory(bank_id)

    def context(
        self,
        bank_id: str,
        query: str,
        *,
        session_id: str | None = None,
        turns: int = 8,
        max_tokens: int = 2048,
        budget: Budget = "mid",
        tags: Iterable[str] | None = None,
        tags_match: TagsMatch = "any",
        agent_id: str | None = None,
    ) -> str:
        """For a prompt, within `max_tokens`: directives, pinned pages, profile, recall, last turns."""
        request = requests.ContextRequest.of(_given(locals()))
        bounded = BlockRequest.of(dict(request) | {"bounds_all": True})
        return self._chat.before(values.check_id(bank_id), bounded)

    def on(
        self,
        event: Literal["retain", "recall"],
        callback: Callable[[Memory], object],
        *,
        tag: str | None = None,
    ) -> Callable[[], None]:
        """Call back with each memory, or each with `tag`, that this client retains or recalls.

        A callback runs before the verb returns, and its errors are only logged. Call the result to stop.
        """
        return self._runtime.triggers.add(event, callback, tag)

    def flush(self, timeout: float | None = None) -> bool:
        """Wait until no background work is runnable. Returns True if some remains, False if all is done."""
        return self._runtime.flush(timeout)

    def close(self) -> None:
        """Stop background work and free the folder. What is left undone goes on at the next opening."""
        self._runtime.close()

    aretain = _twin(retain, writes=True)
    aretain_batch = _twin(retain_batch, slow=True)
    arecall = _twin(recall)
    areflect = _twin(reflect, slow=True)
    aforget = _twin(forget, writes=True)
    afeedback = _twin(feedback, writes=True)
    aquery = _twin(query)
    aprofile = _twin(profile)
    asummarize = _twin(summarize, slow=True)
    acontext = _twin(context)
    aflush = _twin(flush, slow=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Hindsight({self._location.name!r})"

    def __deepcopy__(self, _: object) -> Self:
        """Frameworks copy the objects that hold a client; they should all share the one."""
        return self
