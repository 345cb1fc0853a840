"""Input at and past the limits."""

import sys
import time
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hindsight_core import InvalidInputError
from hindsight_core.observations.statements import Sources
from hindsight_core.providers.llm.replies import read_json
from hindsight_core.text.chunks import split_passages
from hindsight_core.text.claims import read_claims
from hindsight_core.text.dates import find_times
from hindsight_core.text.redaction import Redactor
from tests.support.exports import exported
from tests.support.scenarios import scenario

pytestmark = pytest.mark.both_back_ends

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")


@linux_only
def test_input_past_each_limit_is_refused_under_a_memory_cap():
    assert scenario("refusals")["cases"] == 13


@linux_only
def test_the_default_models_work_under_a_memory_cap():
    assert scenario("capped-start")["warnings"] <= 2


def test_a_repeated_claim_is_replayed_a_few_times_not_once_a_batch(quick, monkeypatch):
    reads, read = [], Sources._read
    monkeypatch.setattr(Sources, "_read", lambda self, entry: reads.append(entry.id) or read(self, entry))
    quick.retain_batch("b", [{"content": "I like tea."}] * 2000)
    assert not quick.flush()
    assert [x.proof_count for x in quick.memories.list("b", types=["observation"])] == [2000]
    assert len(reads) < 4 * 2000


def test_a_long_context_is_stored_once_and_long_metadata_on_a_long_text_is_refused(quick):
    text, label = "The ferry left the harbour at noon. " * 8500, "minutes " * 37_500
    assert len(quick.retain("b", text, context=label, source=label).memory_ids) > 300
    assert exported(quick, "b").count(b"minutes ") < 4 * 37_500
    with pytest.raises(InvalidInputError, match="metadata"):
        quick.retain("b", text, metadata={"note": label[:60_000]})


def _reply(text):
    with suppress(ValueError):
        read_json(text, {"type": "object"})


READERS = {
    "dates": lambda text: find_times(text, datetime(2025, 6, 11, tzinfo=UTC)),
    "splitter": split_passages,
    "redactor": lambda text: Redactor(personal_data=True).text(text),
    "replies": _reply,
    "claims": lambda text: read_claims(text, None),
}
PIECES = [
    *' \n.,-:/@"\\{[1a年三',
    "May ",
    "last ",
    "```",
    "<think>",
    "http://",
    "eyJ",
    "-----BEGIN ",
    "I like ",
]
units = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), min_size=1, max_size=3).map("".join)


@pytest.mark.parametrize("reader", READERS)
@settings(derandomize=True, max_examples=20, deadline=None, database=None)
@given(units.filter(bool))
def test_any_text_repeated_at_length_is_read_without_error_or_hang(reader, unit):
    started = time.thread_time()
    READERS[reader](unit * (50_000 // len(unit)))
    assert time.thread_time() - started < 10
