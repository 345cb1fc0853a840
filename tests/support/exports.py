"""A bank's export, as bytes."""

import io


def exported(memory, bank="a"):
    stream = io.BytesIO()
    memory.banks.export(bank, stream)
    return stream.getvalue()
