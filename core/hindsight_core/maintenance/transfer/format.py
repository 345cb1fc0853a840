"""The records of an export. Old files must stay readable, so any change here needs a new `VERSION`."""

import base64
import json
import re
from datetime import date
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, PlainValidator, model_validator

from hindsight_core.config import limit
from hindsight_core.models import values
from hindsight_core.models.entry import EVIDENCE, Form, LinkKind
from hindsight_core.models.reflection import DirectiveRequest, MentalModelRequest
from hindsight_core.models.values import Count, Fraction, Id, Request, Strings, Text, Time
from hindsight_core.ports import Floats
from hindsight_core.storage.search.recorded_embedder import is_sound
from hindsight_core.storage.tables import outcomes

FORMAT, VERSION = "hindsight-memory", 2
_KEY = re.compile(r"[\w-]{1,64}", re.ASCII)
_LONGEST_TTL_SECONDS = 365_000 * 86400


def encoded(vector: bytes) -> str:
    return base64.b64encode(vector).decode()


def _vector(value: Any) -> Floats:
    try:
        vector: Floats = np.frombuffer(base64.b64decode(value, validate=True), "<f4")
    except (TypeError, ValueError):
        raise ValueError("must be little-endian 32-bit floats in base64") from None
    if not is_sound(vector):
        raise ValueError("must be of unit length; leave it out to have the text embedded")
    return vector


def _exact(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"must be text, not {type(value).__name__}")
    return value


def _key(value: object) -> str:
    if not isinstance(value, str) or not _KEY.fullmatch(value):
        raise ValueError(f"must be 1 to 64 letters, digits, '-' or '_', not {value!r:.60}")
    return value


def _sized(text: str) -> str:
    limit("DOCUMENT_BYTES").check(len(text.encode("utf-8", "replace")), "its size in bytes")
    return text


def _object_json(value: object) -> str:
    if not isinstance(value, dict):
        raise ValueError(f"must be an object, not {type(value).__name__}")
    text = json.dumps(value, ensure_ascii=False)
    limit("DOCUMENT_BYTES").check(len(text), "its size")
    return text


def _item_json(value: object) -> str:
    text, depth = _sized(_object_json(value)), 0
    layer: list[Any] = [value]
    while layer:
        limit("METADATA_DEPTH").check(depth := depth + 1, "its nesting depth")
        parts = (part for node in layer for part in (node.values() if isinstance(node, dict) else node))
        layer = [part for part in parts if isinstance(part, dict | list)]
    return text


Vector = Annotated[Any, PlainValidator(_vector)]
# Pydantic's own `str` refuses half a surrogate pair, and `Text` mends it.
Exact = Annotated[str, PlainValidator(_exact)]
Key = Annotated[str, PlainValidator(_key)]
Small = Annotated[int, Field(ge=0, lt=2**31)]


class Line(Request):
    # The value of the line's "record" field.
    record: ClassVar[str]


class Sample(Request):
    text: Annotated[Text, Field(max_length=1000)]
    vector: Vector


class EmbedderIdentity(Request):
    name: Exact
    samples: tuple[Sample, ...] = Field(min_length=1, max_length=16)


class Header(Line):
    record = "header"
    format: str
    version: int
    bank_id: Id
    embedder: EmbedderIdentity | None = None


class BankLine(Line):
    record = "bank"
    created_at: Time
    commit: Count = 0
    settings: dict[str, Any] = Field(default_factory=dict)


class DocumentLine(Line):
    record = "document"
    id: Id
    tags: Strings = ()
    metadata: values.Metadata = Field(default_factory=dict)
    text_after: Exact = ""
    fingerprint: Exact = ""
    created_at: Time
    updated_at: Time
    commit: Count = 0


class LinkPart(Request):
    kind: LinkKind
    memory_id: Key
    quote: Exact = ""


class RelationPart(Request):
    subject: Exact
    predicate: Exact
    object: Exact


class AliasPart(Request):
    name: Exact
    stands_for: Exact


class CorrectionPart(Request):
    at: Time
    previous_text: Exact


class MemoryLine(Line):
    record = "memory"
    id: Key
    type: values.MemoryType
    form: Form = "passage"
    text: Annotated[Text, AfterValidator(_sized)]
    text_before: Exact = ""
    speaker: Exact | None = None
    role: values.Role | None = None
    session_id: Id | None = None
    document_id: Id | None = None
    context: Text | None = None
    source: Text | None = None
    mentioned_at: Time
    occurred_start: Time | None = None
    occurred_end: Time | None = None
    expires_at: Time | None = None
    entities: tuple[Text, ...] = ()
    tags: Strings = ()
    labels: tuple[Exact, ...] = ()
    metadata: values.Metadata = Field(default_factory=dict)
    trust: values.Trust = "user"
    agent_id: Id | None = None
    visibility: values.Visibility = "shared"
    importance: Fraction = 0.5
    kind: values.Kind = "episodic"
    status: values.Status = "current"
    demoted: bool = False
    superseded_by: Key | None = None
    superseded_at: Time | None = None
    last_confirmed_at: Time | None = None
    proof_count: Small = 1
    confidence: Fraction = 1.0
    links: tuple[LinkPart, ...] = ()
    relations: tuple[RelationPart, ...] = ()
    aliases: tuple[AliasPart, ...] = ()
    corrections: tuple[CorrectionPart, ...] = ()
    revision: Small = 0
    extracted: bool = False
    covered: bool = False
    summarised: bool = False
    topics: tuple[Key, ...] = ()
    commit: Count = 0
    vector: Vector = None

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if not self.text.strip():
            raise ValueError("text must not be blank")
        if self.visibility == "private" and self.agent_id is None:
            raise ValueError('visibility "private" needs an agent_id, or no call could see the memory')
        if (self.type == "observation") != (self.form in ("belief", "insight", "lesson")):
            raise ValueError(f"a {self.form} can't have the type {self.type}")
        if (self.occurred_start is None) != (self.occurred_end is None):
            raise ValueError("occurred_start and occurred_end go together")
        if self.form == "passage" and self.document_id is None:
            raise ValueError("a passage needs the document_id of its document")
        if self.form not in ("passage", "lesson") and not any(link.kind == "supports" for link in self.links):
            raise ValueError(f'a {self.form} needs a "supports" link to its source')
        if "tool-lessons" in self.topics and not {"tool", "error", "lasts"} <= self.metadata.keys():
            raise ValueError("a tool's lesson needs tool, error and lasts in its metadata")
        if any(link.memory_id == self.id and link.kind in EVIDENCE for link in self.links):
            raise ValueError("a memory can't be its own source")
        return self


class MergeLine(Line, AliasPart):
    record = "merge"


class DirectiveLine(Line, DirectiveRequest):
    record = "directive"
    id: Key
    created_at: Time


class CitationPart(Request):
    id: Key
    text: Text
    type: values.MemoryType


class SeenState(Request):
    """A memory as it was when a version was written."""

    id: Key
    revision: Small
    status: values.Status
    proof_count: Small


class BasisPart(Request):
    commit: Count
    relevant: tuple[SeenState, ...] = ()
    known: tuple[Key, ...] = ()
    shown: tuple[Key, ...] = ()
    outdated_parts: dict[Key, Small] = Field(default_factory=dict)


class VersionPart(Request):
    content: Text
    based_on: tuple[CitationPart, ...] = ()
    generated: bool = False
    refreshed_at: Time
    erased_with: tuple[Key, ...] = ()
    basis: BasisPart | None = None


class MentalModelLine(Line, MentalModelRequest):
    record = "mental_model"
    created_at: Time
    checked_commit: Count | None = None
    versions: tuple[VersionPart, ...] = ()


class ItemLine(Line):
    record = "item"
    namespace: tuple[Exact, ...] = Field(min_length=1)
    key: Exact
    value: Annotated[str, PlainValidator(_item_json)]
    document_id: Id
    created_at: Time
    updated_at: Time
    ttl_seconds: Annotated[float, Field(ge=0, le=_LONGEST_TTL_SECONDS)] | None = None
    expires_at: Time | None = None


class MessageLine(Line):
    record = "transcript_message"
    session_id: Id
    message: Annotated[str, PlainValidator(_object_json)]


class SeenLine(Line):
    record = "seen_message"
    document_digest: Key
    message_digest: Key


class OutcomeLine(Line):
    record = "outcome"
    memory_id: Key
    kind: outcomes.Kind
    at: Time
    origin: Key
    source: Key | None = None
    session: Key | None = None
    call: Key | None = None
    detail: values.Metadata = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        needed = {"failed": {"tool", "arguments"}, "fixed": {"changed", "after"}}.get(self.kind, set())
        if not needed <= self.detail.keys():
            raise ValueError(f"detail needs {' and '.join(sorted(needed))}")
        return self


class UsageLine(Line):
    record = "usage"
    day: date
    calls: Count = 0
    input_tokens: Count = 0
    output_tokens: Count = 0
    cost: Annotated[float, Field(allow_inf_nan=False)] | None = None


class JobLine(Line):
    record = "job"
    operation_id: Key
    task: Literal[
        "advise", "tally", "consolidate", "extract", "judge", "mend", "review", "refresh", "summarize"
    ]
    memory_ids: tuple[Key, ...] = ()
    mental_model_id: Id | None = None

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if (self.task == "refresh") != (self.mental_model_id is not None):
            raise ValueError('the task "refresh", and no other, has a mental_model_id')
        return self


class End(Line):
    record = "end"
    counts: dict[str, Count]


# What stands between the bank's line and the end, in the order in which it is written.
CONTENT: tuple[type[Line], ...] = (
    *(DocumentLine, MemoryLine, MergeLine, DirectiveLine, MentalModelLine),
    *(ItemLine, MessageLine, SeenLine, OutcomeLine, UsageLine, JobLine),
)
