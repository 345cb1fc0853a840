"""Version 2 of the export added the judge job. If this fails, mend the code and leave the file alone."""

from pathlib import Path

from hindsight_core.testing import HashEmbedder
from tests.support.extractor import ScriptedExtractor

EXPORT = Path(__file__).with_name("format_2_files") / "ida.jsonl"


def test_an_export_with_a_waiting_verdict_is_imported_and_judged(open_memory):
    llm = ScriptedExtractor(judge=lambda new, other: "conflicts")
    memory = open_memory(llm=llm, embedder=HashEmbedder(16), reranker=None)
    memory.banks.import_(EXPORT)
    memory.flush()
    outdated = memory.memories.list("ida", types=["observation"], status="superseded")
    assert ([belief.text for belief in outdated], llm.extractions) == (["Orla commutes by tram"], [])
