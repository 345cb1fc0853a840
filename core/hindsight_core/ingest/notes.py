"""Text and Markdown: paragraphs, each under its headings, and what front matter says of them all."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import yaml
from markdown_it import MarkdownIt

from hindsight_core.config import limit
from hindsight_core.ingest.decoding import BAD_BYTES, UNDECODABLE
from hindsight_core.ingest.source import Source, UnreadableError
from hindsight_core.ingest.timestamps import read_time
from hindsight_core.text.spoken import spoken

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(\s*(?:#.*\n\s*)*[\w -]+:(?:.*\n)+?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_FIELD = re.compile(r"(?mi)^([\w -]+?)[ \t]*:(.*(?:\n[ \t-].*)*)")
_TABLE = re.compile(r"(?m)^(.*\|.*)\n(?=.*\|)[ \t|:]*-[-\t |:]*$")
_WIKI_LINK = re.compile(r"(?<!!)\[\[(?:[^][|#\n]*/)?([^][|#/\n]{1,120})[^][\n]{0,200}\]\]")
_OF_NAMES = ("people", "person", "attendees", "participants", "author", "authors", "aliases")
_MOST_NAMES = 32
_RULE = re.compile(r"[-*_=\s]+")


class Paragraph(NamedTuple):
    text: str
    context: str | None = None


@dataclass
class Note:
    paragraphs: list[Paragraph]
    date: datetime | None = None
    tags: tuple[str, ...] = ()
    # Whom or what the whole note is about.
    entities: tuple[str, ...] = ()


def read(source: Source, date_order: str | None, *, markdown: bool, name: str = "") -> Note:
    """`name` is the file's, and stands in for a title if it reads like one."""
    text = spoken(_whole(source), "tool")
    if not markdown:
        return Note([Paragraph(body) for body in _paragraphs(text.split("\n"), 0, text.count("\n") + 1, ())])
    note, title = Note([]), name if " " in name or name.istitle() else ""
    if front := _FRONT_MATTER.match(text):
        people = list[str]()
        for found in _FIELD.finditer(text, *front.span(1)):
            key, value = found[1].lower(), _value(found[2])
            if key == "title":
                title = value if isinstance(value, str) else found[2].strip()
            elif key in ("tag", "tags"):
                note.tags += _tags(value)
            elif value and (key == "date" or (key == "created" and note.date is None)):
                try:
                    note.date = read_time(value, date_order)
                except ValueError as error:
                    raise UnreadableError(str(error), text.count("\n", 0, found.start()) + 1) from None
            elif key in _OF_NAMES and "[[" not in found[2]:
                people += _tags(value)
            elif value and key != "created" and "[[" not in found[2]:
                source.tally.file.ignored_columns.append(found[1])
        names = dict.fromkeys([*linked_in(front[1]), *(name[:120] for name in people)])
        text, note.entities = text[front.end() :], tuple(names)[:_MOST_NAMES]
        title = " > ".join(filter(None, [title, ", ".join(note.entities)]))
    note.paragraphs = list(sections(text, title))
    return note


def linked_in(text: str) -> tuple[str, ...]:
    """The names in its wiki links."""
    return tuple(dict.fromkeys(filter(None, map(str.strip, _WIKI_LINK.findall(text)))))[:_MOST_NAMES]


def _whole(source: Source) -> str:
    """A note is compared with its last version, so it is read at once and has a document's limit."""
    chunks, bound = [], limit("DOCUMENT_BYTES")
    for chunk in source.chunks():
        bound.check(source.bytes_read, "its size in bytes")
        chunks.append(chunk)
    text = "".join(chunks)
    if (at := text.find(UNDECODABLE)) >= 0:
        raise UnreadableError(BAD_BYTES, text.count("\n", 0, at) + 1)
    return text


def _value(text: str) -> Any:
    """Each field is parsed alone, since front matter as people type it is often not YAML as a whole."""
    if not text.lstrip().startswith("#"):
        try:
            return yaml.load(re.sub(r"(?m)(^\s*- |[\[,] ?)#", r"\1", text), yaml.BaseLoader) or ""
        except (yaml.YAMLError, RecursionError):
            pass
    return text.strip()


def _tags(value: Any) -> tuple[str, ...]:
    names = value if isinstance(value, list) else re.split(r"[,;]|\s(?=#)", str(value).strip("[]"))
    return tuple(tag for name in names if isinstance(name, str) and (tag := name.strip().lstrip("#")))


def sections(text: str, title: str) -> Iterator[Paragraph]:
    """Markdown's paragraphs. Every part of a table has the header row after its headings."""
    lines = text.split("\n")
    tokens = MarkdownIt("commonmark").disable("inline").parse(text)
    fenced = {n for token in tokens if token.type == "fence" and token.map for n in range(*token.map)}
    headings = [
        (int(token.tag[1]), " ".join(tokens[position + 1].content.split()), token.map[0], token.map[1])
        for position, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    path, start = [(0, title)], 0
    for level, name, begins, ends in [*headings, (1, "", len(lines), 0)]:
        bodies = list(_paragraphs(lines, start, begins, fenced))
        for body in bodies:
            header = _TABLE.search(body[:2000])
            yield Paragraph(
                body, context_of([*(name for _, name in path), header[1].strip() if header else ""])
            )
        if not bodies and path[-1][0] >= level and path[-1][1]:
            # A heading over nothing is all that was said.
            yield Paragraph(path[-1][1], context_of(name for _, name in path[:-1]))
        path, start = [*(above for above in path if above[0] < level), (level, name)], ends


def context_of(names: Iterable[str]) -> str | None:
    return " > ".join(dict.fromkeys(name[:200] for name in names if name)) or None


def _paragraphs(lines: list[str], start: int, end: int, fenced: Collection[int]) -> Iterator[str]:
    """Blank lines part them, except inside fenced code."""
    held: list[str] = []
    for number in range(start, end + 1):
        if number < end and (lines[number].strip() or number in fenced):
            held.append(lines[number].rstrip())
        elif held:
            if not _RULE.fullmatch(text := "\n".join(held)):
                yield text.strip()
            held = []
