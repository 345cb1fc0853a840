"""Exporting a bank. The archive is made when it is fetched, so none lies around for an erasure to miss."""

import tempfile
import zipfile
from collections.abc import Iterator
from typing import IO

from fastapi.responses import StreamingResponse

from hindsight_core.server.routes.base import BankCall, JsonReply, ReadingAll, group
from hindsight_core.server.routes.operations import EXPORT
from hindsight_core.server.statuses import NotOfferedError

_PIECE = 1024 * 1024

router = group("export")


@router.post("/transfer/export", status_code=202)
def export_bank(
    call: ReadingAll,
    include_data: bool = True,
    include_bank_config: bool = True,
    include_history: bool = False,
) -> JsonReply:
    """Gives an operation whose `result_metadata` has the `download_url`."""
    if not (include_data and include_bank_config):
        raise NotOfferedError("exporting a part of a bank", "leave the include options as they are")
    if include_history:
        raise NotOfferedError("the option include_history")
    call.client.banks.get(call.bank_id)
    return JsonReply({"operation_id": EXPORT, "status": "completed"}, 202)


@router.get(
    "/transfer/download",
    response_class=StreamingResponse,
    responses={200: {"content": {"application/zip": {}}}},
)
async def download_bank(call: ReadingAll) -> StreamingResponse:
    """A ZIP archive with `bank.jsonl`, which `hindsight-memory import` reads."""
    archive = await call.slowly(lambda: _archive(call))
    headers = {"Content-Disposition": 'attachment; filename="bank.zip"'}
    return StreamingResponse(_pieces(archive), media_type="application/zip", headers=headers)


def _archive(call: BankCall) -> IO[bytes]:
    """Whole before any of it is sent, so that a slow reader doesn't hold the ledger's snapshot open."""
    file = tempfile.SpooledTemporaryFile(16 * _PIECE)  # noqa: SIM115
    try:
        with (
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open("bank.jsonl", "w", force_zip64=True) as member,
        ):
            call.client.banks.export(call.bank_id, member)
    except BaseException:
        file.close()
        raise
    file.seek(0)
    return file


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while piece := file.read(_PIECE):
            yield piece
