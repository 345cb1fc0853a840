"""What was stored in format 2 opens whole. If one of these fails, mend the code and leave the files alone."""

import json
import zipfile

import pytest

from hindsight_core import Binding
from hindsight_core.testing import HashEmbedder
from tests.promises import format_2
from tests.promises.format_1 import MODELS, bank_content, store_content
from tests.promises.format_2 import FILES, NOTE, REQUEST
from tests.promises.test_format_1 import assert_holds, assert_resumes, columns_in
from tests.support.extractor import ScriptedExtractor

EXPORT = FILES / "ida.jsonl"
EXPECTED = json.loads((FILES / "expected.json").read_text(encoding="utf-8"))


def assert_knows_alice(memory):
    memory.flush()
    block = Binding(memory, speaker="Alice", on_error="raise").context(
        "alice", "Which courier takes a parcel?"
    )
    assert (REQUEST in block, NOTE in block) == (True, True)
    (shop,) = memory.recall("alice", "The shop shuts at six", limit=1, trace=True).trace.results
    assert shop.features["feedback"] > 0


def test_the_store_opens_whole(folder, open_memory, tmp_path):
    with zipfile.ZipFile(FILES / "store.zip") as archive:
        archive.extractall(folder)
    memory = open_memory(**MODELS)
    memory.flush()
    assert_holds(store_content(memory), EXPECTED)
    assert_knows_alice(memory)
    assert memory.banks.delete("carl")
    memory.flush()
    assert memory.memories.list("team") == [] != EXPECTED["contents"]["team"]["memories"]
    assert_resumes(memory)
    with open_memory(tmp_path / "new", **MODELS) as new:
        new.retain("bob", "Plums")
    assert columns_in(tmp_path / "new") <= columns_in(folder)


def test_the_export_imports_whole(quick):
    quick.banks.import_(FILES / "alice.jsonl")
    assert_holds(bank_content(quick, "alice"), EXPECTED["contents"]["alice"])
    assert_knows_alice(quick)


def test_the_files_are_not_made_again():
    with pytest.raises(SystemExit, match="must not be made again"):
        format_2.make()


def test_an_export_with_a_waiting_verdict_is_imported_and_judged(open_memory):
    llm = ScriptedExtractor(judge=lambda new, other: "conflicts")
    memory = open_memory(llm=llm, embedder=HashEmbedder(16), reranker=None)
    memory.banks.import_(EXPORT)
    memory.flush()
    outdated = memory.memories.list("ida", types=["observation"], status="superseded")
    assert ([belief.text for belief in outdated], llm.extractions) == (["Orla commutes by tram"], [])
