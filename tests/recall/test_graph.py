"""The graph, on whichever engine is installed. `.ci/run` runs this file on Kuzu and again on Ladybug."""

from contextlib import closing, contextmanager
from datetime import UTC, datetime

import numpy as np
import pytest

from hindsight_core.index import table
from hindsight_core.index.edges import Edge, Edges
from hindsight_core.models.entry import Entry
from hindsight_core.ports import Hits
from hindsight_core.storage.search.kuzu import KuzuGraph, export, open_database
from hindsight_core.storage.search.open_bank import OpenBank
from hindsight_core.text.names import name_key
from tests.support.processes import run_python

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


@contextmanager
def cypher(path):
    """Yields a function that returns a query's rows from an exported graph."""
    database, connection = open_database(path, megabytes=64)
    with closing(database), closing(connection):
        yield lambda query: connection.execute(query).get_all()


@pytest.mark.embedded_only
def test_the_engine_finds_what_a_scan_does_after_each_of_many_loads():
    chance, edges = np.random.default_rng(0), Edges()
    with closing(KuzuGraph()) as graph:
        # The ids outgrow one byte and then two, and the same prepared query must follow them.
        for highest in (5, 100, 200, 300, 1000, 40_000, 70_000):
            for start, end in chance.integers(1, highest, (200, 2)).tolist():
                edges.add(start, Edge.MENTIONS, -end)
                edges.add(start, Edge.CAUSES, end)
            graph.catch_up(edges)
            every = edges.since(0)
            for count in (1, 20, 300):
                nodes = np.unique(chance.choice(every[:, 0], count))
                expected = every[np.isin(every[:, 0], nodes)]
                assert sorted(graph.edges_from(nodes).tolist()) == sorted(expected.tolist())


def test_an_export_keeps_text_that_looks_like_other_types(quick, tmp_path):
    texts = ['{"a": 1}', "[1, 2]", "42", "null", "2025-03-01", "it's \\ $rows", "记忆 🐐", "two\r\nlines"]
    quick.retain_batch("b", [{"content": text, "session_id": "s"} for text in texts])
    with cypher(quick.graph.export("b", tmp_path / "Ida's 图" / "graph")) as ask:
        pairs = ask("MATCH (later)-[:FOLLOWS]->(earlier) RETURN earlier.text, later.text")
    assert sorted(pairs) == sorted(texts[place : place + 2] for place in range(len(texts) - 1))


def test_an_empty_bank_is_exported_as_one_file(quick, tmp_path):
    quick.banks.create("b")
    path = quick.graph.export("b", tmp_path / "out" / "graph")
    assert list(path.parent.iterdir()) == [path]
    with cypher(path) as ask:
        assert ask("MATCH (node) RETURN count(*)") == [[0]]


@pytest.mark.embedded_only
def test_an_export_holds_more_relations_than_fit_one_batch(quick, tmp_path):
    names = PEOPLE.split()
    quick.retain("b", "They all met.", entities=names)
    entities = {name_key(name): quick.entities.get("b", name) for name in names}
    relations = [(names[number % 16], f"knows {number}", names[number % 7]) for number in range(1300)]
    fact = {"text": "A fact", "type": "world", "form": "fact", "mentioned_at": datetime.now(UTC)}
    facts = [Entry(**fact, relations=(relation,)) for relation in relations]
    export(tmp_path / "graph", facts, entities)
    with cypher(tmp_path / "graph") as ask:
        assert ask("MATCH (memory:Memory) RETURN count(*)") == [[1300]]
        found = ask("MATCH (one)-[edge:RELATES]->(other) RETURN one.name, edge.predicate, other.name")
    assert sorted(map(tuple, found)) == sorted(relations)


@pytest.mark.embedded_only
@pytest.mark.parametrize(
    ("stand_in", "cause"), [("None", "reinstall"), ("types.ModuleType('ladybug')", "not the graph engine")]
)
def test_with_no_engine_recall_scans_the_edges_and_export_names_the_cause(folder, stand_in, cause):
    code = f"""
        import logging, types
        from hindsight_core import StorageError
        logging.disable()
        sys.modules.update(kuzu=None, ladybug={stand_in})
        memory = open_quick()
        memory.retain("b", "Ana's sister is Mirela.")
        memory.retain("b", "Mirela works at Volta.")
        served_by = memory.recall("b", "Where is Ana's sister?", trace=True).trace.arms["graph"].served_by
        assert served_by["scan"] and not served_by["kuzu"]
        try:
            memory.graph.export("b", sys.argv[2])
        except StorageError as error:
            print(error)
    """
    assert cause in run_python(code, folder, folder / "graph")


def test_an_entity_past_the_last_edge_keeps_its_neighbours(quick, monkeypatch):
    monkeypatch.setattr(table, "MOST_MENTIONS", 2)
    said = [f"Ana Ruiz fixed bike {n}" for n in range(3)] + ["Ana Ruiz met Bo Lind"]
    last = quick.retain_batch("b", [{"content": text} for text in said])[-1].memory_ids
    for name, other in (("Ana Ruiz", "Bo Lind"), ("Bo Lind", "Ana Ruiz")):
        assert [(x.name, x.memory_ids) for x in quick.entities.neighbors("b", name)] == [(other, last)]
