"""What moves a memory's rank besides its relevance. Each is bounded, and zero at its default."""

import numpy as np

from hindsight_core.index.table import FORMS, BankTable
from hindsight_core.ports import Mask, Rows
from hindsight_core.recall.features import Columns

# In units of relevance, where a good match leads an unrelated memory by about 8.
_DEMOTION, _IMPORTANCE, _CONFIDENCE, _AGE, _FEEDBACK = 6.0, 2.0, 2.0, 3.0, 1.5
# That of a belief which the user has stated once.
_USUAL_CONFIDENCE = 0.8


def adjustments(table: BankTable, rows: Rows, mask: Mask) -> Columns:
    # Against the bank's mean, so that marking everything as important changes nothing.
    importance = (table.importance[rows] - table.importance.mean(where=mask)).round(3)
    is_belief = table.form[rows] == FORMS.index("belief")
    columns = {
        "demoted": -_DEMOTION * table.demoted[rows],
        "importance": _IMPORTANCE * importance,
        "confidence": _CONFIDENCE * is_belief * (table.confidence[rows] - _USUAL_CONFIDENCE).round(3),
    }
    if table.votes:
        votes = np.array([table.votes.get(table.ids[row], 0) for row in rows.tolist()])
        columns["feedback"] = _FEEDBACK * np.tanh(votes / 2)
    if table.half_life:
        # Counted back from the newest memory, so that a bank left alone for a year keeps its order.
        age = table.confirmed.max(where=mask, initial=table.confirmed[rows].max()) - table.confirmed[rows]
        columns["age"] = -_AGE * (1 - 0.5 ** (age / table.half_life))
    return {name: column.astype(np.float32) for name, column in columns.items()}
