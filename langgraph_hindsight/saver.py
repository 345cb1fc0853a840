"""LangGraph's own checkpointer, on the connection that `memory.threads` lends it."""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
)
from langgraph.checkpoint.sqlite import SqliteSaver

from hindsight_core import Binding, Hindsight
from langchain_hindsight.runs import user_of_run
from langgraph_hindsight.databases import saver_on, set_up

# Both of LangGraph's savers number versions alike, and need no connection for it.
_VERSIONS = SqliteSaver(cast(Any, None))


class HindsightSaver(BaseCheckpointSaver[str]):
    """A checkpointer in the store's folder or database, sync and async. Deleting a bank deletes its threads.

    >>> graph = builder.compile(checkpointer=HindsightSaver(client=memory))
    >>> graph.invoke({"messages": "Hello"}, {"configurable": {"user_id": "alice", "thread_id": "1"}})

    Args:
        bank_id: The bank of every thread. Without it, a thread belongs to each `user_id` that has run it.
    """

    def __init__(self, *, client: Hindsight, bank_id: str | None = None) -> None:
        super().__init__()
        self._binding = Binding(client, bank_id=bank_id)
        self._has_bank = bank_id is not None
        self._threads = client.threads
        # A client of a server refuses this, which is better learnt now than in the middle of a run.
        self._threads.connect()
        self._is_set_up = False

    @contextmanager
    def _opened(self, writing: RunnableConfig | None = None) -> Iterator[BaseCheckpointSaver[str]]:
        """The saver that does the work."""
        bank_id = None if writing is None else self._bank(writing)
        if not self._is_set_up:
            with self._threads.connect() as connection:
                set_up(connection)
            self._is_set_up = True
        with self._threads.connect() as connection:
            if writing is not None and bank_id is not None:
                # In the write's own transaction, so that no deletion of the bank can fall between the two.
                self._threads.claim(bank_id, str(writing["configurable"]["thread_id"]))
            yield saver_on(connection, self.serde)

    def _bank(self, config: RunnableConfig) -> str | None:
        user_id = user_of_run(config)
        return self._binding.bank(user_id) if self._has_bank or user_id is not None else None

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        with self._opened() as base:
            return base.get_tuple(_by_name(config))

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        # Read whole, or a loop left half way would keep the connection from everyone else.
        with self._opened() as base:
            return iter(
                tuple(base.list(config and _by_name(config), filter=filter, before=before, limit=limit))
            )

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        with self._opened(config) as base:
            return base.put(config, checkpoint, metadata, new_versions)

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        with self._opened(config) as base:
            base.put_writes(config, writes, task_id, task_path)

    def delete_thread(self, thread_id: str) -> None:
        self._threads.delete(str(thread_id))

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        with self._opened() as base:
            return base.get_delta_channel_history(config=_by_name(config), channels=channels)

    def get_next_version(self, current: str | None, channel: None) -> str:
        return _VERSIONS.get_next_version(current, channel)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await self._binding.off_loop(partial(self.get_tuple, config))

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        call = partial(self.list, config, filter=filter, before=before, limit=limit)
        for found in await self._binding.off_loop(call):
            yield found

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await self._binding.off_loop(partial(self.put, config, checkpoint, metadata, new_versions))

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await self._binding.off_loop(partial(self.put_writes, config, writes, task_id, task_path))

    async def adelete_thread(self, thread_id: str) -> None:
        await self._binding.off_loop(partial(self.delete_thread, thread_id))

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        call = partial(self.get_delta_channel_history, config=config, channels=channels)
        return await self._binding.off_loop(call)


def _by_name(config: RunnableConfig) -> RunnableConfig:
    """A run makes a string of its thread's id, and PostgreSQL won't compare that with a number."""
    given = config["configurable"]
    return {**config, "configurable": given | {"thread_id": str(given["thread_id"])}}


def adopt(saver: object, config: RunnableConfig, bank_id: str) -> None:
    """Give the run's thread to this bank, if our saver keeps it and can't tell whose it is."""
    if isinstance(saver, HindsightSaver) and saver._bank(config) is None:
        saver._threads.claim(bank_id, str(config["configurable"]["thread_id"]))
