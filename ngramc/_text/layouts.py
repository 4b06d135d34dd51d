"""Find the sentences of a text, however its lines are laid out."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from .abbreviations import Abbreviations
from .characters import UNSPACED
from .gutenberg import without_wrappers
from .sentences import SENTENCE_END, split_sentences

LAYOUTS = {"lines": "a sentence a line", "prose": "running text", "paragraphs": "a paragraph a line"}

_SAMPLE = 500_000  # characters
_INNER_SENTENCE_END = re.compile(r"""[.!?](?<=\w{3}.)["'”’»)]* +\w|[。！？]\w""")
_CLAUSE_END = re.compile("[,，]$")
_WIDE = f"{UNSPACED}\u3008-\u301f\uff01-\uff65"
# A line that was wrapped where the text has no space: after a hyphen or a dash, or in Chinese or Japanese.
_CLOSED_BREAK = re.compile(
    rf"\n(?:(?<=[^\W\d]-\n)(?=[^\W\d])|(?<=\w--\n)|(?<=\w—\n)|(?<=[{_WIDE}]\n)(?=[{_WIDE}“”‘’…—])"
    rf"|(?<=[“”‘’…—]\n)(?=[{_WIDE}]))"
)


def sentences_of(chunks: Iterable[str], layout: str, known: Abbreviations) -> Iterator[str]:
    """From pieces of a text, each of whole lines. Project Gutenberg's headers and licences are left out."""
    # Files that were joined keep their byte-order marks.
    lines = (line.strip() for text in chunks for line in text.replace("\ufeff", "").removesuffix("\n").split("\n"))
    for has_text, group in groupby(without_wrappers(lines), bool):
        if not has_text:
            continue
        for text in [_CLOSED_BREAK.sub("", "\n".join(group))] if layout == "prose" else group:
            spaced = " ".join(text.split())
            yield from [spaced] if layout == "lines" else split_sentences(spaced, known)


def guess_layout(text: str) -> str:
    lines = [line.strip() for line in text[:_SAMPLE].split("\n")]
    filled = [line for line in lines if line]
    continued = [line for line, following in pairwise(lines) if line and following]
    if len(continued) >= 5:
        # Wrapping leaves lines of about one length, which stop in mid-sentence.
        width = sorted(map(len, continued))[len(continued) * 9 // 10]
        wrapped = sum(len(line) > 0.75 * width and not SENTENCE_END.search(line) for line in continued)
        if 25 <= width <= 130 and wrapped > len(continued) / 2 and _share(filled, _INNER_SENTENCE_END) > 0.1:
            return "prose"
        # Verse and plays break their lines at commas as well as at stops.
        if _share(continued, _CLAUSE_END) > 0.15 and _share(filled, SENTENCE_END) > 0.15:
            return "prose"
    return "paragraphs" if filled and _share(filled, _INNER_SENTENCE_END) > 0.3 else "lines"


def _share(lines: list[str], pattern: re.Pattern[str]) -> float:
    return sum(bool(pattern.search(line)) for line in lines) / len(lines)
