"""Every column that holds text, by what it may hold.

Erasing a name and taking out secrets both work from this.
"""

import json
from collections.abc import Callable, Collection, Iterator
from typing import Any

from sqlalchemy import select, update

from hindsight_core.storage.tables.reader import Reader
from hindsight_core.storage.tables.schema import tables
from hindsight_core.text.english import word_set

# A user's words, as plain text and within JSON.
PLAIN = {
    "memories": ("text", "lead", "context", "source", "speaker"),
    "directives": ("name", "content"),
    "mental_models": ("name", "source_query"),
    "pages": ("content",),
    "jobs": ("error",),
}
IN_JSON = {
    "memories": ("metadata", "names", "links", "relations", "aliases", "corrections"),
    "banks": ("settings",),
    "documents": ("metadata",),
    "pages": ("based_on",),
    "items": ("value",),
    "transcripts": ("message",),
}
# Made from those whenever a memory is written, and deleted with it.
DERIVED = {"memories": ("terms",), "mentions": ("key", "name"), "aliases": ("key", "name", "stands_for")}
# Chosen by the caller to look things up by, and so never rewritten. They go with their record.
LABELS = {
    "memories": ("session_id", "document_id", "agent_id", "tags", "labels"),
    "banks": ("id",),
    "documents": ("id", "tags"),
    "directives": ("tags",),
    "mental_models": ("id", "tags", "agent_id"),
    "items": ("namespace", "key"),
    "transcripts": ("session_id",),
}
# Of the columns that can hold any string, those that hold only digests, ids, white space or names of tools.
NO_WORDS = {
    "memories": ("topics",),
    "documents": ("fingerprint", "trail"),
    "pages": ("basis",),
    "items": ("document_id",),
    "outcomes": ("detail",),
    "store": ("value",),
}
# In any table, the other columns of text. They hold only ids, digests and words that we chose.
OUR_OWN = word_set("""
    id memory other kind key epoch type form status trust visibility role superseded_by topic revises origin
    source session call document message operation_id ids lease usage counts chroma_id thread_id owner
""")
# JSON that code reads back by its keys and by these fields. Erasing the name "AI" must not break it.
_FORMS = {
    "banks": word_set("type key retain_extraction_mode forget_requests review_trust"),
    "pages": word_set("id type role status"),
    "transcripts": word_set("id type role status"),
}
# Under these keys a message holds a tool's or a user's own data, where "id" may be anything.
_FREE = word_set("args arguments input tool_kwargs artifact metadata output result")

Rewrite = Callable[[Any], Any]


def rewrite_beside_memories(reader: Reader, rewrite: Rewrite) -> list[str]:
    """Put each text and JSON value of the bank through `rewrite`.

    Names the table of each row that changed.
    """
    changed = []
    for name in sorted({*PLAIN, *IN_JSON} - {"memories"}):
        table = tables.tables[name]
        for key, values in list(_rewritten(reader, name, rewrite)):
            reader.connection.execute(update(table).filter_by(**key).values(values))
            changed.append(name)
    return changed


def _rewritten(
    reader: Reader, name: str, rewrite: Rewrite
) -> Iterator[tuple[dict[str, Any], dict[str, str]]]:
    table, plain, in_json = tables.tables[name], PLAIN.get(name, ()), IN_JSON.get(name, ())
    keys = [column.name for column in table.primary_key]
    rows = select(*(table.c[column] for column in (*keys, *plain, *in_json)))
    rows = rows.where(table.c["pk" if name == "banks" else "bank"] == reader.state.pk)
    for row in reader.connection.execute(rows.execution_options(yield_per=64)).mappings():
        values = {column: new for column in plain if (new := rewrite(row[column])) != row[column]}
        for column in in_json:
            old = json.loads(row[column])
            new = _in_form(old, rewrite, _FORMS[name]) if name in _FORMS else rewrite(old)
            if new != old:
                values[column] = json.dumps(new, ensure_ascii=False)
        if values:
            yield {key: row[key] for key in keys}, values


def _in_form(value: Any, rewrite: Rewrite, fixed: Collection[str], key: str = "") -> Any:
    fixed = () if key in _FREE else fixed
    if isinstance(value, list):
        return [_in_form(item, rewrite, fixed, key) for item in value]
    if isinstance(value, dict):
        keys = {name: name if name.isidentifier() and name.islower() else rewrite(name) for name in value}
        return {keys[name]: _in_form(item, rewrite, fixed, name) for name, item in value.items()}
    # With its key, since what stands under "password" is one.
    return value if key in fixed else rewrite({key: value}).popitem()[1]
