import pytest

from tests.extract.conftest import Bank
from tests.support.extractor import ScriptedExtractor

pytestmark = pytest.mark.both_back_ends

REASON = "The licence fee tripled overnight."
DECISION = "We dropped the Norda database."
THINGS = ("backups", "indexes", "replicas", "schema", "logs", "drivers", "dashboards", "alerts")
DEEDS = ("checked", "tuned", "documented", "reviewed")


@pytest.mark.parametrize("budget", ["low", "mid"])
@pytest.mark.parametrize("linked", [True, False])
def test_a_why_question_reaches_the_reason_by_its_edge(open_memory, linked, budget):
    fact = {"text": DECISION, "because": "licence fee tripled" if linked else ""}
    bank = Bank(open_memory(llm=ScriptedExtractor({DECISION: [fact]}), embedder=None))
    others = [f"We {deed} the database {thing}." for deed in DEEDS for thing in THINGS]
    # Far enough apart that neither is the other's neighbour.
    bank.retain_all([others[0], REASON, *others[1:10], DECISION, *others[10:]], session_id="s")
    bank.flush()

    def top(query):
        return [x.text for x in bank.memory.recall(bank.id, query, limit=3, budget=budget, types=["world"])]

    found = top("Why did we drop the Norda database?")
    assert DECISION in found and (REASON in found) == linked
    assert REASON not in top("Which database did we drop?")
