"""Find the demo's text, in Python's own documentation or at the start of a file."""

import io
import re
from contextlib import closing

from .. import prose
from .chunks import read_chunks

MOST_CHARACTERS = 10_000_000


def python_reference() -> list[str]:
    """The sentences that `help()` shows, without headings, tables and code."""
    from pydoc_data.topics import topics  # large

    paragraphs = (paragraph for topic in topics.values() for paragraph in topic.split("\n\n"))
    text = "\n\n".join(paragraph for paragraph in paragraphs if not re.search(r"::=|>>>|[-=*~]{4}|\|", paragraph))
    sentences = prose(io.StringIO(re.sub(r'["*“”]', "", text)))
    return [sentence for sentence in sentences if re.fullmatch(r"[A-Z][\w ,;:()’'-]{20,}\.", sentence)]


def read_start(name: str, encoding: str) -> tuple[str, bool]:
    """As much of a file as the demo uses, and whether there is more."""
    pieces: list[str] = []
    size = 0
    with closing(read_chunks([name], encoding)) as chunks:
        for chunk in chunks:
            if size >= MOST_CHARACTERS:
                return "".join(pieces), True
            pieces.append(chunk.text)
            size += len(chunk.text)
    return "".join(pieces), False
