"""The formats that other programs save. A new one is a file here, and a line in one of these tables."""

from hindsight_core.ingest.formats import (
    chatgpt,
    claude,
    claude_code,
    docx,
    html,
    pdf,
    slack,
    subtitles,
    telegram,
    whatsapp,
)

# Known by a value in a JSON file. Each has `fits(value)` and `read(value, line, source)`.
IN_JSON = (chatgpt, claude, claude_code, slack, telegram)
# Known by how a text file begins. Each has `fits(head)` and `read(source)`.
IN_TEXT = (subtitles, whatsapp)
# Known by their suffix. Each gives a `Note` for `read(file, tally, encoding)`.
DOCUMENTS = {".docx": docx, ".htm": html, ".html": html, ".pdf": pdf, ".xhtml": html}
