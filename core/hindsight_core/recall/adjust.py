"""What moves a memory's rank besides its relevance. Each is bounded, and zero at its default."""

import numpy as np

from hindsight_core.index.table import BankTable
from hindsight_core.ports import Rows
from hindsight_core.recall.features import Columns

# Enough to fall behind other good matches, but not behind unrelated memories.
_DEMOTION = 4.0


def adjustments(table: BankTable, rows: Rows) -> Columns:
    return {"demoted": -_DEMOTION * table.demoted[rows].astype(np.float32)}
