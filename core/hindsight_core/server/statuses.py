"""The one place where an error becomes a status."""

import math

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse

from hindsight_core import errors
from hindsight_core.errors import AccessDeniedError
from hindsight_core.models.values import mend


class NotOfferedError(errors.InvalidInputError):
    """A route or an option of Vectorize's API that this server doesn't have."""

    def __init__(self, what: str, cure: str = "leave it out") -> None:
        super().__init__(f"{what} is not offered by hindsight-memory; {cure}")


# The first that fits decides.
_STATUSES: tuple[tuple[type[errors.HindsightError], int], ...] = (
    (AccessDeniedError, 403),
    (errors.NotFoundError, 404),
    (errors.InvalidInputError, 400),
    (errors.TryLaterError, 503),
    (errors.StorageError, 503),
    (errors.LLMError, 502),
    (errors.ModelError, 502),
)
HANDLED = (errors.HindsightError, RequestValidationError, HTTPException)


def refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": mend(detail)}, status, headers)


def response_to(error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, str(error.detail), dict(error.headers or {}))
    if isinstance(error, RequestValidationError):
        return refusal(422, "; ".join(map(_explain, error.errors()[:5])))
    status = next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)
    # So that our own client can raise the same class.
    headers = {
        "Hindsight-Error": next(
            x.__name__ for x in type(error).__mro__ if x is Exception or hasattr(errors, x.__name__)
        )
    }
    if isinstance(error, errors.TryLaterError) and error.seconds:
        headers["Retry-After"] = str(math.ceil(error.seconds))
    return refusal(status, str(error), headers)


async def handle(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException) and error.detail in ("Not Found", "Method Not Allowed"):
        route = f"{request.method} {request.scope['path']:.200}"
        detail = str(NotOfferedError(route, "/docs lists the routes that are"))
        return refusal(error.status_code, detail, dict(error.headers or {}))
    return response_to(error)


def _explain(problem: dict[str, object]) -> str:
    """One validation problem in words. The input is left out, as it may be huge, secret or not JSON."""
    place = problem["loc"]
    name = ".".join(map(str, place[1:] or place)) if isinstance(place, tuple) else "body"
    if problem["type"] == "extra_forbidden":
        return str(NotOfferedError(f"the option {name:.80}"))
    if isinstance(problem.get("input"), bytes):
        return "the body must be JSON, sent with Content-Type: application/json"
    return f"{name:.80}: {str(problem['msg']).removeprefix('Value error, ')}"
