"""Find the demo's sentences, in Python's own documentation or in a file of any layout."""

import io
import re
from collections.abc import Iterable
from contextlib import closing
from itertools import pairwise

from .. import prose
from .inputs import read_chunks

LAYOUTS = {"lines": "a sentence a line", "prose": "running text", "paragraphs": "a paragraph a line"}

MOST_CHARACTERS = 10_000_000

_SENTENCE_END = re.compile(r"""[.!?…。！？।؟]["'”’»)\]_* ]*$""")
_INNER_SENTENCE_END = re.compile(r"""\w{3}[.!?]["'”’»)]* +\w|[。！？]\w""")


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


def guess_layout(text: str) -> str:
    lines = [line.strip() for line in text.split("\n")]
    filled = [line for line in lines if line]
    continued = [line for line, following in pairwise(lines) if line and following]
    if len(continued) >= 5:
        # Wrapping leaves lines of about one length, which stop in mid-sentence.
        width = sorted(map(len, continued))[len(continued) * 9 // 10]
        wrapped = sum(len(line) > 0.75 * width and not _SENTENCE_END.search(line) for line in continued)
        if 25 <= width <= 130 and wrapped > len(continued) / 2 and _share(filled, _INNER_SENTENCE_END) > 0.1:
            return "prose"
    return "paragraphs" if filled and _share(filled, _INNER_SENTENCE_END) > 0.3 else "lines"


def _share(lines: list[str], pattern: re.Pattern[str]) -> float:
    return sum(bool(pattern.search(line)) for line in lines) / len(lines)


def sentences_of(text: str, layout: str) -> Iterable[str]:
    if layout == "lines":
        return (" ".join(words) for line in text.split("\n") if (words := line.split()))
    return prose(io.StringIO(text if layout == "prose" else text.replace("\n", "\n\n")))
