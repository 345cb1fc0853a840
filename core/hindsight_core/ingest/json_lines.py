"""JSON Lines. Each line is parsed alone, so that one cut short is blamed, and not the line after it."""

from collections.abc import Iterator

from hindsight_core.errors import InvalidInputError
from hindsight_core.ingest.json_file import Parser
from hindsight_core.ingest.messages import records_of
from hindsight_core.ingest.source import Record, Source


def read(source: Source) -> Iterator[Record]:
    parser = Parser(source)
    try:
        lines = enumerate(source.text.split("\n"), 1)
        values = [value for number, line in lines for value in parser.values(line, number)]
    except InvalidInputError as in_one_line:
        try:
            values = parser.values(source.text)  # indented records, as jq writes them
        except InvalidInputError:
            raise in_one_line from None
    return records_of(source, values)
