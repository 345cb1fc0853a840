"""Spans and metrics, as OpenTelemetry's own SDK receives them."""

import asyncio
import subprocess
import sys
from collections import OrderedDict

import pytest
from opentelemetry import trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from hindsight_core import Binding
from hindsight_core.runtime import telemetry
from hindsight_core.testing import HashEmbedder, ScriptedLLM
from tests.support.providers import work_until

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


class Host:
    """A program that has set up the SDK."""

    def __init__(self):
        self.exporter, self.reader = InMemorySpanExporter(), InMemoryMetricReader()
        self.tracing, self.metering = TracerProvider(), MeterProvider([self.reader])
        self.tracing.add_span_processor(SimpleSpanProcessor(self.exporter))

    def running(self):
        return self.tracing.get_tracer("host").start_as_current_span("agent")

    def spans(self, name):
        return [span for span in self.exporter.get_finished_spans() if span.name == f"hindsight {name}"]

    def points(self, name):
        (scope,) = self.reader.get_metrics_data().resource_metrics[0].scope_metrics
        (metric,) = (metric for metric in scope.metrics if metric.name == name)
        return {point.attributes["hindsight.operation"]: point for point in metric.data.data_points}

    def everything(self):
        spans = (span.to_json() for span in self.exporter.get_finished_spans())
        return "".join([*spans, self.reader.get_metrics_data().to_json()]).lower()


@pytest.fixture
def host(monkeypatch):
    """The public setters work once in a process, and would leave the SDK on for all later tests."""
    monkeypatch.delenv(CAPTURE, raising=False)
    monkeypatch.delenv("OTEL_SDK_DISABLED", raising=False)
    host = Host()
    monkeypatch.setattr("opentelemetry.trace._TRACER_PROVIDER", host.tracing)
    monkeypatch.setattr("opentelemetry.metrics._internal._METER_PROVIDER", host.metering)
    telemetry._instruments.cache_clear()
    yield host
    telemetry._instruments.cache_clear()


def use(memory):
    memory.retain("ida-tamm", "I live in Tartu", speaker="Mirela", tags=["lodger"], session_id="tuesday")
    memory._upkeep.finish_jobs()
    memory.recall("ida-tamm", "Is it Tartu?")
    memory.reflect("ida-tamm", "Why Tartu?")


def test_each_verb_and_job_has_a_span_and_metrics(host, quick):
    with host.running() as caller:
        use(quick)

    (retain,), (recall,), (reflect,) = map(host.spans, ("retain", "recall", "reflect"))
    (job,) = host.spans("job consolidate")
    assert {span.parent.span_id for span in (retain, recall, reflect)} == {caller.context.span_id}
    assert job.context.trace_id == caller.context.trace_id
    assert job.parent.span_id == retain.context.span_id
    assert dict(recall.attributes) == {
        "hindsight.operation": "recall",
        "gen_ai.operation.name": "retrieval",
        "hindsight.memories": 1,
    }
    durations, counts = host.points("hindsight.operation.duration"), host.points("hindsight.memories")
    for name in ("retain", "recall", "reflect", "job consolidate"):
        assert durations[name].count == 1
        assert durations[name].sum > 0
    assert [counts[name].value for name in ("retain", "recall", "job consolidate")] == [1, 1, 1]


def test_spans_nest_across_threads_and_through_a_binding(host, quick):
    binding = Binding(quick, on_error="raise")
    turn = [{"role": "user", "content": "I keep bees"}]

    async def run():
        await quick.aretain("ida", "I live in Tartu")
        await asyncio.gather(quick.arecall("ida", "Tartu"), quick.areflect("ida", "Tartu"))
        await binding.off_loop(lambda: binding.context("ida", "Tartu"))

    with host.running() as caller:
        asyncio.run(run())
        quick._calls.defer("ida", lambda: binding.remember("ida", turn, session_id="s"))
        binding.recall("ida", "Tartu")
        Binding(quick, reflect=True).recall("ida", "Tartu")
    quick._calls.await_deferred("ida")

    for name, count in {"retain": 2, "recall": 3, "reflect": 2}.items():
        assert [span.parent.span_id for span in host.spans(name)] == [caller.context.span_id] * count


def test_no_text_of_a_user_is_sent_unless_that_is_turned_on(host, quick, monkeypatch):
    use(quick)
    assert [
        word for word in ("tartu", "tamm", "mirela", "lodger", "tuesday") if word in host.everything()
    ] == []

    monkeypatch.setenv(CAPTURE, "true")
    quick.recall("ida-tamm", "Is it Tartu?")
    attributes = host.spans("recall")[-1].attributes
    assert attributes["gen_ai.retrieval.query.text"] == "Is it Tartu?"
    assert attributes["gen_ai.data_source.id"] == "ida-tamm"
    assert "tamm" not in host.reader.get_metrics_data().to_json()


def test_a_failure_is_marked_by_its_class_alone(host, open_memory):
    llm = ScriptedLLM(*[RuntimeError("can't read 'I live in Tartu'")] * 20)
    memory = open_memory(embedder=HashEmbedder(), reranker=None, llm=llm)
    memory.retain("ida", "I live in Tartu")
    work_until(memory, lambda: host.spans("job extract"))
    with pytest.raises(LookupError), telemetry.span("recall", "ida"):
        raise LookupError("no Tartu")

    (recall,), job = host.spans("recall"), host.spans("job extract")[0]
    assert job.status.status_code == recall.status.status_code == trace.StatusCode.ERROR
    assert host.points("hindsight.operation.duration")["recall"].attributes["error.type"] == "LookupError"
    assert "tartu" not in host.everything()


def test_only_the_latest_causes_are_kept(host, monkeypatch):
    monkeypatch.setattr(telemetry, "_causes", OrderedDict())
    with host.running():
        telemetry.sets_off(map(str, range(telemetry._MOST_CAUSES + 1)))
    for operation_id in ("0", "1"):
        with telemetry.span("job extract", "ida", operation_id=operation_id):
            pass
    assert [span.parent is None for span in host.spans("job extract")] == [True, False]


def test_nothing_is_loaded_without_an_sdk_and_one_that_comes_late_is_heard():
    program = """
import sys
from hindsight_core import Hindsight
from hindsight_core.testing import HashEmbedder

memory = Hindsight(":memory:", embedder=HashEmbedder(), reranker=None, chroma_url=False)
memory.retain("ida", "I live in Tartu")
memory.recall("ida", "Tartu")
assert "opentelemetry" not in sys.modules

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export

memory.recall("ida", "Tartu")
trace.set_tracer_provider(provider := TracerProvider())
provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter()))
memory.recall("ida", "Tartu")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count('"name": "hindsight recall"') == 1
