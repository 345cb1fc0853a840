"""Break a store on purpose and check what is left: python -m benchmarks.faults [scenario[=size] ...]

Each scenario prints one line of JSON, and fails with an AssertionError if a promise is broken. The test
suite runs the same scenarios at a small size. POSIX only.
"""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.fault_cases import disks, kills, limits, processes
from benchmarks.fault_cases.children import in_child

SCENARIOS = {
    "kills": (kills.kills, 200),
    "crowd": (processes.crowd, 60),
    "prefork": (processes.prefork, 60),
    "creation": (processes.creation, 10),
    "overlap": (processes.overlap, 5000),
    "interrupts": (processes.interrupts, 300),
    "idle": (processes.idle, 10),
    "full-disk": (disks.full_disk, 1_500_000),
    "read-only": (disks.read_only, 20),
    "index-damage": (disks.index_damage, 1200),
    "refusals": (limits.refusals, 2048),
    "capped-start": (limits.capped_start, 2048),
    **{name: (limits.scaling(name), 1_000_000) for name in limits.DOCUMENTS},
    "messages": (limits.scaling("messages"), 1000),
}


def main(arguments):
    # Imported once and never used here, so that each scenario's children start at once, and may use them.
    import chromadb  # noqa: F401

    from hindsight_core.storage.search.kuzu import graph_engine

    graph_engine()

    for name, _, given in (argument.partition("=") for argument in arguments or SCENARIOS):
        scenario, size = SCENARIOS[name]
        size = int(given or size)
        with tempfile.TemporaryDirectory(prefix="faults-") as folder:
            figures = in_child(scenario, Path(folder, "store"), size, patience=3600)
        print(json.dumps({"scenario": name, "size": size} | figures), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
