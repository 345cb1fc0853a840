"""What a call of `forget` would take, and what else may be about the same person."""

import re
from collections.abc import Collection, Iterator

from hindsight_core.engine import Engine
from hindsight_core.forget import pipeline
from hindsight_core.forget.choose import about, within
from hindsight_core.models.entry import Entry
from hindsight_core.models.requests import ForgetRequest
from hindsight_core.models.results import ForgetPreview, Forgettable
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.text.names import name_key

_PRONOUN = re.compile(r"(?i)\b(?:s?he|her|hers|him|his|they|them|their)\b|[他她]|彼")
_FOLLOWING, _SHORTEST_PART = 3, 3


def preview(engine: Engine, bank_id: str, request: ForgetRequest) -> ForgetPreview:
    first, *following = engine.ledger.rehearse(bank_id, lambda reader: pipeline.forget(reader, request))
    chosen = first.removed if request.mode == "erase" else first.hidden or set(first.changed)
    going = set(chosen)
    for step in following:
        going = (going | step.removed) - step.added.keys()
    with engine.ledger.read(bank_id) as reader:
        entries = sorted(reader.entries(going).values(), key=lambda entry: entry.arrival)
        found = [(x, "chosen" if x.id in chosen and x.form != "fact" else "derived") for x in entries]
        maybe = dict(_maybe(reader, request, request.entity, entries)) if request.entity else {}
        found += [(entry, maybe[entry.id]) for entry in reader.entries(maybe.keys() - going).values()]
    listed = ForgetPreview(
        Forgettable.model_validate(
            entry.public_fields(bank_id) | {"reason": why, "is_sure": entry.id in going}
        )
        for entry, why in found
    )
    blanked = ((note, count) for note, count in first.notes.items() if note.startswith(pipeline.BLANKED))
    listed.blanked = {note.removeprefix(pipeline.BLANKED): count for note, count in blanked}
    return listed


def _maybe(
    reader: Reader, request: ForgetRequest, name: str, going: Collection[Entry]
) -> Iterator[tuple[str, str]]:
    """Passages with a part of the name or of a longer one, and turns just after any that go on with a
    pronoun.
    """
    keys = reader.spellings(name)
    longer = {key for entry in going for key in map(name_key, entry.names) if keys & set(key.split())}
    parts = {part for key in keys | longer for part in key.split() if len(part) >= _SHORTEST_PART}
    is_about = about(parts)
    named = [entry for entry in within(reader, request) if entry.form == "passage" and is_about(entry)]
    for entry in (*named, *(entry for entry in going if entry.form == "passage")):
        turns = reader.turns_beside(entry, _FOLLOWING, later=True)
        yield from ((turn.id, "follows a mention") for turn in turns if _PRONOUN.search(turn.text))
    yield from ((entry.id, "another name") for entry in named)
