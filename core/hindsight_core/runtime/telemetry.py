"""OpenTelemetry spans and metrics, which go only where the host program's own SDK sends them."""

import os
import sys
import time
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_SECONDS = (0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96)
# By operation, the span that set it off. Only the latest are kept, since a job starts within seconds.
_causes: OrderedDict[str, Any] = OrderedDict()
_MOST_CAUSES = 1024


@contextmanager
def span(
    operation: str, bank_id: str, query: str | None = None, *, operation_id: str = ""
) -> Iterator[dict[str, int]]:
    """Gives a dict for counts. A job's span goes under the one that set off its `operation_id`, if known.

    A bank's id is often a person's, so like the query it is left out by default.
    """
    noted: dict[str, int] = {}
    if not _may_have_sdk():
        yield noted
        return
    tracer, duration, memories, failed = _instruments()
    about = {"hindsight.operation": operation}
    if operation == "recall":
        about["gen_ai.operation.name"] = "retrieval"
    texts = {"gen_ai.data_source.id": bank_id} | ({"gen_ai.retrieval.query.text": query} if query else {})
    captures = os.environ.get(_CAPTURE, "").lower() in ("true", "span_only", "span_and_event")
    started = time.perf_counter()
    # An error's message may quote what was passed, so only its class is recorded.
    options = {"record_exception": False, "set_status_on_exception": False}
    with tracer.start_as_current_span(
        f"hindsight {operation}",
        _causes.get(operation_id),
        attributes=about | (texts if captures else {}),
        **options,
    ) as current:
        try:
            yield noted
        except Exception as error:
            about["error.type"] = type(error).__name__
            current.set_status(failed)
            raise
        finally:
            current.set_attributes(about | {f"hindsight.{name}": count for name, count in noted.items()})
            duration.record(time.perf_counter() - started, about)
            if "memories" in noted:
                memories.add(noted["memories"], about)


def sets_off(operation_ids: Iterable[str | None]) -> None:
    """Note that the current span has queued these operations."""
    if not _may_have_sdk():
        return
    from opentelemetry import context, trace

    cause = trace.get_current_span().get_span_context()
    if cause.is_valid:
        # The ids alone, so that nothing else of the caller's is kept alive.
        parent = trace.set_span_in_context(trace.NonRecordingSpan(cause), context.Context())
        for operation_id in filter(None, operation_ids):
            _causes[operation_id] = parent
            if len(_causes) > _MOST_CAUSES:
                _causes.popitem(last=False)


def _may_have_sdk() -> bool:
    """Whoever has set up an SDK has imported one of these."""
    return "opentelemetry.trace" in sys.modules or "opentelemetry.metrics" in sys.modules


@cache
def _instruments() -> tuple[Any, ...]:
    from opentelemetry import metrics, trace

    meter = metrics.get_meter("hindsight_memory")
    return (
        trace.get_tracer("hindsight_memory"),
        meter.create_histogram(
            "hindsight.operation.duration", "s", explicit_bucket_boundaries_advisory=_SECONDS
        ),
        meter.create_counter("hindsight.memories", "{memory}", "Retained, recalled or worked on"),
        trace.StatusCode.ERROR,
    )
