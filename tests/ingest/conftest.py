import itertools
import json

import pytest

from hindsight_core import ingest_files


@pytest.fixture
def write(tmp_path):
    def write_(name, content):
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1)
        path = tmp_path / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_


@pytest.fixture
def said(quick):
    """A bank's passages, in the order in which they arrived."""

    def said_(bank="b"):
        with quick._runtime.engine.ledger.read(bank) as reader:
            return [entry for entry in reader.everything() if entry.form == "passage"]

    return said_


@pytest.fixture
def read(quick, write, said):
    """Ingests one file into a new bank, and gives its passages and its problems."""
    banks = map(str, itertools.count())

    def read_(name, content, **options):
        bank = next(banks)
        report = ingest_files(quick, bank, write(name, content), **options)
        return said(bank), [str(problem) for problem in report.problems]

    return read_
