"""Who and what a question names, among the speakers and entities of one bank."""

from dataclasses import dataclass

import numpy as np

from hindsight_core.index.table import BankTable
from hindsight_core.models.values import ROLES
from hindsight_core.ports import Mask
from hindsight_core.recall.query import Question
from hindsight_core.text.terms import terms


@dataclass(frozen=True)
class Subjects:
    keys: list[str]
    entities: list[int]
    # By row: said by someone named, and mentioning something named.
    spoke: Mask
    mentioned: Mask
    # Speakers call each other by name all the time, so these terms say little about a turn's topic.
    speaker_terms: frozenset[str]


def find_subjects(table: BankTable, question: Question, mask: Mask) -> Subjects:
    keys: list[str] = []
    entities: list[int] = []
    speaker_terms: set[str] = set()
    spoke, mentioned = np.zeros(len(table), np.bool_), np.zeros(len(table), np.bool_)
    for key in question.name_keys:
        speaker, entity = table.speakers.code.get(key, 0), table.entity_code(key)
        if not speaker and not entity:
            continue
        # The terms tell "Will" from "will".
        if not (spelling := set(terms(f"{key} {key.title()} {key.upper()}")).intersection(question.terms)):
            continue
        if speaker and (rows := (table.speaker == speaker) & mask).any():
            spoke |= rows
            keys.append(key)
            if key not in ROLES:
                speaker_terms |= spelling
        if entity and mask[mentions := np.array(table.mentions[entity], np.intp)].any():
            mentioned[mentions] = True
            keys.append(key)
            entities.append(entity)
    return Subjects(list(dict.fromkeys(keys)), entities, spoke, mentioned & mask, frozenset(speaker_terms))
