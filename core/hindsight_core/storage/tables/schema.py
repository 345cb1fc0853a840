"""The ledger's tables as they are today. Times are microseconds since 1970, UTC."""

import re
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    FunctionElement,
    Index,
    Integer,
    MetaData,
    Table,
    func,
    literal_column,
    text,
    types,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

_UNSTORABLE = re.compile("[\x00\ud800-\udfff\uffff]")
_ESCAPED = re.compile("\uffff([0-9a-f]{4})")

# Compared byte by byte, as in SQLite, whatever the locale of a PostgreSQL database.
Text = types.Text().with_variant(types.Text(collation="C"), "postgresql")


class AnyText(types.TypeDecorator[str]):
    """Any Python string. What a database can't hold is kept as U+FFFF and four hex digits."""

    impl = types.Text
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> types.TypeEngine[str]:
        return types.Text(collation="C" if dialect.name == "postgresql" else None)

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and _UNSTORABLE.sub(lambda found: f"\uffff{ord(found[0]):04x}", value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        if value is None or "\uffff" not in value:
            return value
        return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), value)


class Indexable(FunctionElement[str]):
    """A text as the key of an index. PostgreSQL's can't hold a long value, so there it is a digest."""

    type = Text
    inherit_cache = True


@compiles(Indexable)
def _indexable(element: Indexable, compiler: SQLCompiler, **options: Any) -> str:
    function = "md5" if compiler.dialect.name == "postgresql" else ""
    return f"{function}({compiler.process(element.clauses, **options)})"


def _numbered(name: str, *parts: Any, **options: Any) -> Table:
    """A table whose primary key is a row number, `pk`."""
    pk = Column("pk", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=True)
    return Table(name, tables, pk, *parts, **options)


def _keyed(name: str, *parts: Any) -> Table:
    """A table with no row number, whose primary key starts with the bank."""
    return Table(name, tables, _key("bank", BigInteger), *parts, sqlite_with_rowid=False)


def _key(name: str, kind: Any = AnyText) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


def _where_set(name: str, column: str) -> Index:
    is_set = text(f"{column} IS NOT NULL")
    return Index(name, column, sqlite_where=is_set, postgresql_where=is_set)


tables = MetaData()

facts_of_store = Table("store", tables, _key("key", Text), *_required(AnyText, "value"))

banks = _numbered(
    "banks",
    Column("id", AnyText, nullable=False, unique=True),
    # A new epoch means that nothing an index holds of this bank is valid.
    Column("epoch", Text, nullable=False, unique=True),
    # `seq` counts commits; `erasures` counts those after which index files must be made anew.
    *_required(BigInteger, "seq", "erasures", "created_at"),
    *_required(AnyText, "settings"),
    # The setting of that name, in a form that a query can use.
    *_optional(BigInteger, "retention"),
    _where_set("banks_by_retention", "retention"),
    sqlite_autoincrement=True,
)

documents = Table(
    "documents",
    tables,
    _key("bank", BigInteger),
    _key("id"),
    *_required(AnyText, "fingerprint", "trail", "tags", "metadata"),
    *_required(BigInteger, "seq", "created_at", "updated_at"),
)

memories = _numbered(
    "memories",
    *_required(BigInteger, "bank", "seq"),
    *_required(Text, "id", "type", "form", "status", "trust", "visibility", "kind"),
    *_optional(Text, "role", "superseded_by"),
    *_optional(AnyText, "speaker", "session_id", "document_id", "source", "agent_id"),
    *_required(BigInteger, "mentioned_at"),
    *_optional(BigInteger, "occurred_start", "occurred_end", "superseded_at", "expires_at"),
    *_required(Integer, "utc_offset", "proof_count", "revision", "shape"),
    *_required(types.Double, "importance", "confidence"),
    *_required(AnyText, "text", "lead", "terms", "names", "tags", "metadata", "links"),
    *_required(AnyText, "labels", "relations", "aliases", "topics", "corrections"),
    *_required(Boolean, "demoted", "extracted", "covered", "summarised"),
    *_optional(BigInteger, "last_confirmed_at"),
    *_optional(AnyText, "context"),
    *_required(types.LargeBinary, "vector"),
    Index("memories_by_id", "bank", "id", unique=True),
    Index("memories_by_arrival", "bank", "pk"),
    Index("memories_by_change", "bank", "seq"),
    Index("memories_by_session", "bank", "session_id", "mentioned_at"),
    Index("memories_by_time", "bank", "mentioned_at"),
    _where_set("memories_by_expiry", "expires_at"),
    sqlite_autoincrement=True,
)

UNSUMMARISED = text("form = 'passage' AND NOT summarised")
_IF_UNSUMMARISED: dict[str, Any] = {"sqlite_where": UNSUMMARISED, "postgresql_where": UNSUMMARISED}
TAGS_KEY = Indexable(memories.c.tags)
SCOPE_KEY = Indexable(memories.c.tags.concat(func.coalesce(memories.c.agent_id, literal_column("''"))))
OFTEN_SAID = text("proof_count > 16")
INDEXES_OF_FORMAT_2 = (
    Index(
        "memories_often_said",
        memories.c.bank,
        memories.c.seq,
        memories.c.proof_count,
        sqlite_where=OFTEN_SAID,
        postgresql_where=OFTEN_SAID,
    ),
    Index("memories_by_document", memories.c.bank, memories.c.document_id, memories.c.mentioned_at),
    Index("memories_by_scope", memories.c.bank, memories.c.document_id, SCOPE_KEY),
    Index("memories_unsummarised", memories.c.bank, memories.c.mentioned_at, **_IF_UNSUMMARISED),
    Index("memories_unsummarised_by_tags", memories.c.bank, TAGS_KEY, **_IF_UNSUMMARISED),
)

# With `memories.seq`, this is the log from which indexes catch up.
removals = Table("removals", tables, _key("bank", BigInteger), _key("seq", BigInteger), _key("id", Text))

# `mentions` and `links` turn `memories.names` and `memories.links` round, for look-ups from the other end.
mentions = _keyed(
    "mentions",
    _key("memory", Text),
    _key("key"),
    *_required(AnyText, "name"),
    Index("mentions_by_key", "bank", "key"),
)

links = _keyed(
    "links",
    _key("memory", Text),
    _key("other", Text),
    _key("kind", Text),
    Index("links_by_other", "bank", "other", "kind"),
)

topics = _keyed(
    "topics",
    _key("memory", Text),
    _key("topic", Text),
    *_required(BigInteger, "said"),
    Index("topics_by_topic", "bank", "topic", "said"),
)

# `memory` is the fact that gave the alias, or empty for one that the user made by a merge.
aliases = _keyed("aliases", _key("memory", Text), _key("key"), *_required(AnyText, "name", "stands_for"))

# What the heads say of each sentence of a person's passage. Like an index, it is derived and not exported.
# A new reading is a new row, so `pk` tells a process which ones it hasn't seen.
readings = _numbered(
    "readings",
    *_required(BigInteger, "bank"),
    *_required(Text, "memory"),
    *_required(Boolean, "is_due"),
    *_required(types.LargeBinary, "sentences", "vectors"),
    # The earlier sentences that its own take back, by id and span.
    *_required(Text, "revises"),
    Index("readings_by_memory", "bank", "memory", unique=True),
    Index("readings_by_change", "bank", "pk"),
    Index("readings_by_need", "is_due", "bank", "pk"),
    sqlite_autoincrement=True,
)

# How things turned out: the failures behind a lesson, and feedback on a lesson or any memory. These may come
# from another bank, so `origin` (that bank), `source` (its memory), `session` and `call` are keyed digests.
outcomes = _numbered(
    "outcomes",
    *_required(BigInteger, "bank", "at"),
    *_required(Text, "memory", "kind", "origin", "source", "session", "call"),
    # Names of tools and of arguments, and digests of values.
    *_required(AnyText, "detail"),
    Index("outcomes_by_memory", "bank", "memory"),
    Index("outcomes_by_kind", "bank", "kind", "call"),
    Index("outcomes_by_source", "origin", "source"),
    Index("outcomes_by_session", "origin", "session"),
    sqlite_autoincrement=True,
)

# The memories that a conversation's prompts held of late, for feedback to find. `holder` is their bank.
shown = _keyed(
    "shown",
    _key("session", Text),
    _key("memory", Text),
    *_required(BigInteger, "holder", "at"),
    Index("shown_by_time", "at"),
)

# How many of a bank's memories have expired since its indexes were last rebuilt, and from when.
expiries = _keyed("expiries", *_required(BigInteger, "count", "since"))

# How many prompt blocks and searches a bank has served, by UTC day.
blocks = _keyed("blocks", _key("day", Integer), *_required(BigInteger, "given", "empty", "full", "searches"))

directives = _numbered(
    "directives",
    *_required(BigInteger, "bank", "created_at"),
    *_required(Text, "id"),
    *_required(AnyText, "name", "content", "tags"),
    *_required(BigInteger, "priority"),
    *_required(Boolean, "is_active"),
    Index("directives_by_id", "bank", "id", unique=True),
)

mental_models = _numbered(
    "mental_models",
    *_required(BigInteger, "bank", "created_at"),
    *_required(AnyText, "id", "name", "source_query", "tags"),
    *_optional(AnyText, "agent_id"),
    *_required(BigInteger, "max_tokens"),
    *_required(Boolean, "pinned"),
    # The bank's `seq` at which the page was last found to be up to date.
    *_required(BigInteger, "checked_seq"),
    Index("mental_models_by_id", "bank", "id", unique=True),
)

# What a mental model has said, newest last. A page is erased with any memory that went into it.
pages = _numbered(
    "pages",
    *_required(BigInteger, "bank", "model", "created_at"),
    *_required(AnyText, "content", "based_on", "basis"),
    *_required(Boolean, "generated"),
    Index("pages_by_model", "bank", "model"),
    sqlite_autoincrement=True,
)

page_sources = _keyed("page_sources", _key("memory", Text), _key("page", BigInteger))

# LLM work by bank and UTC day, counted in days since 1970.
usage = Table(
    "usage",
    tables,
    _key("bank", BigInteger),
    _key("day", Integer),
    *_required(BigInteger, "calls", "input_tokens", "output_tokens"),
    *_optional(types.Double, "cost"),
    Index("usage_by_day", "day"),
)

# Digests of ids, since these rows outlive what they stand for.
seen = _keyed("seen", _key("document", Text), _key("message", Text))

items = _numbered(
    "items",
    *_required(BigInteger, "bank", "created_at", "updated_at"),
    *_required(AnyText, "namespace", "key", "document_id", "value"),
    *_optional(BigInteger, "lifetime", "expires_at"),
    Index("items_by_document", "bank", "document_id", unique=True),
    # PostgreSQL's usual kind of index can't hold a long value.
    Index("items_by_namespace", "namespace", postgresql_using="spgist"),
    Index("items_by_expiry", "expires_at"),
    sqlite_autoincrement=True,
)

transcripts = _numbered(
    "transcripts",
    *_required(BigInteger, "bank"),
    *_required(AnyText, "session_id", "message"),
    Index("transcripts_by_session", "bank", "session_id", "pk"),
)

jobs = _numbered(
    "jobs",
    # None for work that outlives its bank.
    *_optional(BigInteger, "bank"),
    *_required(Text, "operation_id", "kind", "ids", "status"),
    *_required(Integer, "attempts", "delays"),
    # When it may next be claimed: the end of its back-off or, while it runs, of its lease.
    *_required(BigInteger, "due_at", "created_at"),
    *_optional(Text, "lease", "usage", "counts"),
    *_optional(AnyText, "error"),
    Index("jobs_by_status", "status", "kind", "due_at"),
    Index("jobs_by_operation", "bank", "operation_id"),
    sqlite_autoincrement=True,
)

# The last two are used only in PostgreSQL. A collection on the Chroma server is named by its key.
collections = Table(
    "collections",
    tables,
    _key("epoch", Text),
    _key("erasures", BigInteger),
    *_required(Text, "chroma_id", "lease"),
    *_required(BigInteger, "arrival", "seq", "size", "leased_until"),
    *_required(Boolean, "complete"),
)

# `owner` is the digest of a bank's id, since a thread may come before its bank's first write.
thread_claims = Table(
    "thread_claims",
    tables,
    _key("thread_id", Text),
    _key("owner", Text),
    Index("thread_claims_by_owner", "owner"),
)

OF_A_BANK = tuple(table for table in tables.sorted_tables if "bank" in table.c)
