"""Leave out what Project Gutenberg puts around each of its books."""

import re
from collections.abc import Iterable, Iterator

_LANDMARK = re.compile(
    r"(?P<title>(?:The )?Project Gutenberg(?:['’]s | e-?(?:book|text)(?: of|,)))"
    r"|(?P<start>\*\*\* ?START OF TH(?:E|IS) PROJECT GUTENBERG)"
    r"|(?P<end>\*\*\* ?END OF TH(?:E|IS) PROJECT GUTENBERG|End of (?:the |this )?Project Gutenberg)",
    re.IGNORECASE,
)
_LICENCE_END = re.compile(r"hear about new eBooks|END: FULL LICENSE|GUTINDEX\.ALL")
_MOST_LINES = 1000  # of a header or a licence


def without_wrappers(lines: Iterable[str]) -> Iterator[str]:
    """The stripped lines of any number of books, and of other text that was joined to them."""
    # Lines are held back until it is known whether they are a header or a licence.
    held: list[str] = []
    place = "unknown"
    for line in lines:
        match = _LANDMARK.match(line)
        landmark = match and match.lastgroup
        if landmark == "start":
            held, place = [], "text"
            yield ""
        elif landmark == "end" or (landmark == "title" and place in ("text", "unknown")):
            if place != "licence":
                yield from held
            held, place = [line], "licence" if landmark == "end" else "header"
        elif place == "text":
            yield line
        elif place != "header" and _LICENCE_END.search(line):
            held, place = [""], "unknown"
        else:
            held.append(line)
            if len(held) > _MOST_LINES:
                yield from held
                held, place = [], "text"
    if place != "licence":
        yield from held
