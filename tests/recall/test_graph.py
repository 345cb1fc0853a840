import numpy as np
import pytest

from hindsight_core.ports import Hits
from hindsight_core.storage.search.open_bank import OpenBank

pytestmark = pytest.mark.both_back_ends

PEOPLE = "Bruno Celia Dmitri Elif Farid Greta Hamza Ingrid Joao Katya Lars Mei Nuno Olga Pavel Rania"
FIRMS = ["Acme", "Globex", "Initech", "Hooli", "Vandelay", "Soylent", "Wonka", "Cyberdyne"]
TOWNS = ["Oslo", "Quito", "Perth", "Nantes", "Kyoto", "Accra", "Tartu", "Lima"]
CASES = [
    ("Ana", "My sister Mirela is visiting next month.", "Mirela just started at Volta Labs as a chemist.",
     "Where does Ana's sister work?"),
    (None, "Tomas has a brother called Radek.", "Radek works at the harbour office.",
     "Where does Tomas's brother work?"),
    ("user", "My manager is Odile.", "Odile moved to Antwerp in the spring.", "Where does my manager live?"),
    (None, "Yusuf is married to Signe.", "Signe is employed by the city library.",
     "Where does Yusuf's wife work?"),
    ("Ines", "I went climbing with my cousin Teodor.", "Teodor settled in Graz years ago.",
     "Where does Ines's cousin live?"),
]  # fmt: skip


@pytest.mark.parametrize("budget", ["low", "mid"])
@pytest.mark.parametrize(("speaker", "first", "second", "question"), CASES)
def test_two_hops_go_through_kuzu(memory, monkeypatch, speaker, first, second, question, budget):
    others = [
        text
        for n, name in enumerate(PEOPLE.split())
        for text in (
            f"{name} works at {FIRMS[n % 8]}.",
            f"{name} lives in {TOWNS[n % 8]}.",
            f"{name} likes the work at the new office.",
            f"{name} wants to live by the sea.",
        )
    ]
    told = [*others[:20], first, *others[20:40], second, *others[40:]]
    memory.retain_batch(
        "b", [{"content": text, "speaker": speaker, "session_id": f"s{n}"} for n, text in enumerate(told)]
    )
    memory.flush()

    found = memory.recall("b", question, limit=3, budget=budget, trace=True)
    assert {first, second} <= {x.text for x in found}
    assert found.trace.arms["graph"].served_by["kuzu"] > 0
    assert "graph" in found.trace.results[[x.text for x in found].index(second)].arms

    monkeypatch.setattr(OpenBank, "edges_from", lambda *_: Hits(np.zeros((0, 3), np.intp), {}))
    assert second not in [x.text for x in memory.recall("b", question, limit=3, budget=budget)]


def test_a_hidden_memory_is_no_bridge(quick):
    quick.retain("b", "Ana's sister is Mirela.", tags=["secret"])
    quick.retain("b", "Mirela works at Volta.", tags=["open"])
    found = quick.recall("b", "Where does Ana's sister work?", tags=["open"], trace=True)
    assert "graph" not in found.trace.results[0].arms
    assert found.trace.names == []
