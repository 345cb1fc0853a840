"""Background work."""

import threading
from typing import Literal
from urllib.parse import quote

from fastapi import Request

from hindsight_core.models.records import Operation
from hindsight_core.server.access import Grant
from hindsight_core.server.gate import BANKS
from hindsight_core.server.routes import base
from hindsight_core.server.routes.base import Json, JsonReply, PathId, Reading, ReadingAll, Size, WritingAll

# Vectorize's client polls for things that here are done within the request. These ids are always completed.
FINISHED, EXPORT = "finished", "export"

router = base.group("operations")


class Receipts:
    """Which scoped key started each recent operation. Operations themselves have no scope."""

    _MOST = 10_000

    def __init__(self) -> None:
        self._grants: dict[str, Grant] = {}
        self._lock = threading.Lock()

    def add(self, operation_id: str, grant: Grant) -> None:
        with self._lock:
            self._grants[operation_id] = grant
            if len(self._grants) > self._MOST:
                del self._grants[next(iter(self._grants))]

    def shows(self, operation_id: str, grant: Grant) -> bool:
        return not grant.is_scoped or self._grants.get(operation_id) == grant


@router.get("/operations")
def list_operations(
    call: ReadingAll,
    status: Literal["pending", "processing", "completed", "failed", "cancelled"] | None = None,
    limit: Size = 20,
    offset: Size = 0,
) -> JsonReply:
    """Newest first."""
    every = call.client.operations.list(call.bank_id)
    found = [operation for operation in every if status in (None, _status(operation))]
    return JsonReply(base.paged(found, limit, offset, _listed, "operations") | {"bank_id": call.bank_id})


@router.get("/operations/{operation_id}")
def get_operation(call: Reading, operation_id: PathId, request: Request) -> JsonReply:
    done = {"operation_id": operation_id, "status": "completed"}
    if operation_id == FINISHED:
        return JsonReply(done)
    if operation_id == EXPORT:
        url = f"{BANKS}/{quote(call.bank_id, safe='')}/transfer/download"
        return JsonReply(done | {"result_metadata": {"download_url": url}})
    if not request.app.state.receipts.shows(operation_id, call.grant):
        raise call.missing("operation", operation_id)
    return JsonReply(_listed(call.client.operations.get(call.bank_id, operation_id)))


@router.delete("/operations/{operation_id}")
def cancel_operation(call: WritingAll, operation_id: PathId) -> JsonReply:
    """Stop what has not been committed yet. The retained text stays."""
    return _outcome(call.client.operations.cancel(call.bank_id, operation_id))


@router.post("/operations/{operation_id}/retry")
def retry_operation(call: WritingAll, operation_id: PathId) -> JsonReply:
    return _outcome(call.client.operations.retry(call.bank_id, operation_id))


def _outcome(operation: Operation) -> JsonReply:
    message = f"It is {_status(operation)}."
    return JsonReply({"success": True, "message": message, "operation_id": operation.id})


def _status(operation: Operation) -> str:
    return "processing" if operation.status == "running" else operation.status


def _listed(operation: Operation) -> Json:
    return {
        "id": operation.id,
        "operation_id": operation.id,
        # The client needs these two, which an operation here doesn't record.
        "task_type": "background",
        "items_count": 0,
        "status": _status(operation),
        "error_message": operation.error,
        "created_at": operation.created_at,
        "result_metadata": {"counts": operation.counts, "usage": operation.usage.model_dump()},
    }
