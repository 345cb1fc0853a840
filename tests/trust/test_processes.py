"""Several processes on one store, forked or not."""

import pytest

from tests.support.processes import run_python
from tests.support.scenarios import posix_only, scenario

pytestmark = posix_only


@pytest.mark.parametrize("name", ["crowd=2", "prefork=2", "creation=2", "overlap=500"])
def test_processes_share_a_store(name):
    scenario(name)


def test_a_forked_child_exits_normally_and_leaves_the_parent_its_indexes(folder):
    code = """
        import os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        memory = open_quick()
        memory.retain("b", "Ana met Bob")
        memory.recall("b", "Ana")
        memory.flush()
        for uses_it in (False, True):
            if not os.fork():
                if uses_it:
                    memory.retain("b", "Ana met Cleo")
                    memory.recall("b", "Ana")
                sys.exit()
            assert os.wait()[1] == 0
        memory.flush()
        print(memory.recall("b", "Ana", trace=True).trace.arms["semantic"].served_by["chroma"])
    """
    assert run_python(code, folder, timeout=60) == "2\n"


def test_a_child_that_outlives_the_owner_of_an_index_can_finish_an_erasure(folder):
    code = """
        import os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        memory = open_quick()
        memory.retain("b", "Ana met Bob", document_id="d")
        memory.flush()
        if os.fork():
            os._exit(0)
        memory.documents.delete("b", "d")
        print(memory.flush(20))
    """
    assert run_python(code, folder, timeout=60) == "False\n"
