"""OpenTelemetry spans and metrics, which go only where the host program's own SDK sends them."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_GEN_AI_NAMES = {"recall": "retrieval"}
_SECONDS = (0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96)


@contextmanager
def span(operation: str, bank_id: str, query: str | None = None) -> Iterator[dict[str, int]]:
    """Gives a dict for counts.

    A bank's id is often a person's, so like the query it is left out by default.
    """
    noted: dict[str, int] = {}
    # Whoever has set up an SDK has imported one of these.
    if "opentelemetry.trace" not in sys.modules and "opentelemetry.metrics" not in sys.modules:
        yield noted
        return
    tracer, duration, memories, failed = _instruments()
    about = {
        "hindsight.operation": operation,
        "gen_ai.operation.name": _GEN_AI_NAMES.get(operation, operation),
    }
    texts = {"gen_ai.data_source.id": bank_id} | ({"gen_ai.retrieval.query.text": query} if query else {})
    captures = os.environ.get(_CAPTURE, "").lower() in ("true", "span_only", "span_and_event")
    started = time.perf_counter()
    # An error's message may quote what was passed, so only its class is recorded.
    options = {"record_exception": False, "set_status_on_exception": False}
    with tracer.start_as_current_span(
        f"hindsight {operation}", attributes=about | (texts if captures else {}), **options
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
            memories.add(noted.get("memories", 0), about)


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
