"""Vectors give the same rows from memory, from a file and from both."""

import os
import subprocess
import sys
import tempfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hindsight_core.index import vectors
from hindsight_core.index.vectors import Vectors

WIDTH = 3
STEPS = st.lists(st.sampled_from(["add", "add blank", "save", "reload", "leave"]), max_size=12)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(STEPS, st.sampled_from([0, 100, 10**9]))
def test_any_history_gives_the_rows_that_were_added(steps, most_in_memory):
    chance = np.random.default_rng(0)
    held, expected = Vectors(np.float32), np.zeros((2, WIDTH), np.float32)
    held.add(np.zeros((2, 0)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vectors, "_MOST_IN_MEMORY", most_in_memory)
        patch.setattr(vectors, "_ROWS_AT_ONCE", 2)
        for step in [*steps, "add"]:
            if step.startswith("add"):
                rows = chance.random((chance.integers(1, 30), WIDTH), np.float32) * (step == "add")
                held.add(rows if step == "add" else rows[:, :0])
                expected = np.concatenate([expected, rows])
            elif step == "leave":
                held.leave_file()
                assert not held.is_on_disk
            else:
                with tempfile.TemporaryFile() as file:
                    file.write(b"before")
                    held.save_to(file)
                    if step == "reload":
                        file.seek(len(b"before"))
                        (held := Vectors(np.float32)).load_from(file)
        vector = chance.random(WIDTH, np.float32)
        for count in (0, 3, len(expected)):
            rows = chance.permutation(len(expected))[:count]
            assert np.array_equal(held[rows], expected[rows])
            assert np.allclose(held.cosines(vector, rows), expected[rows] @ vector)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_lets_go_of_the_file_and_the_parent_reads_on_until_it_exits():
    script = """
import atexit, os, tempfile, numpy as np
from hindsight_core.index import vectors
atexit.register(lambda: print(held[np.array([1])].tolist()))
vectors._MOST_IN_MEMORY, held = 0, vectors.Vectors(np.int8)
held.add(np.array([[1], [2]]))
with tempfile.TemporaryFile() as file:
    held.save_to(file)
if not os.fork():
    print(os.path.exists(f"/dev/fd/{held._saved._descriptor}"), flush=True)
    os._exit(0)
os.wait()
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "[[2]]"]
