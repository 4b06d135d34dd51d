"""Match quotes and brackets."""

import re

from .._text.characters import UNSPACED

# Each opening mark, and those that close it. Plain-text books mark _italics_ so.
_CLOSERS = dict(zip("([{（【《〈「『“‘«‹»›\"'_*", ")]}）】》〉」』”’»›«‹\"'_*", strict=True))
_CLOSERS |= {"„": "“”", "‚": "‘’", "¿": "?", "¡": "!", "”": "”"}
_OPEN_OR_CLOSE = "\"'_*»›”"  # by the side on which the word stands
_LETTER = f"[^\\W_{UNSPACED}]"
_MARK = re.compile(
    f"[{re.escape(''.join(sorted({*_CLOSERS, *''.join(_CLOSERS.values())} - {'?', '!'})))}]"
    # Not the apostrophes of don't, 'tis and '99, nor the inside of a_name.
    rf"(?!(?<={_LETTER}['’_]){_LETTER})(?!(?<=['’])(?i:tis|twas|em|\d\ds?)\b)"
)
_MARK_OR_STOP = re.compile(f"[?!]|{_MARK.pattern}")
_OPENING_SIDE = re.compile(rf"(?<!{_LETTER})(?<![.,!?…;。，！？]).[^\s.,!?;:)。，！？]|.\.\.\.\w")
_CLOSING_SIDE = re.compile(rf"(?<=\S).(?!{_LETTER})|(?<= )[»›](?!\w)")
_ATTRIBUTION_DASH = re.compile(r"[,!?…] [–—] ")


def left_open(text: str, start: int = 0, opened: str = "", *, strict: bool = True) -> str | None:
    """The marks that are open at the end, given those open at `start`. If `strict`, None for one that is unmatched."""
    for match in (_MARK_OR_STOP if "¿" in text or "¡" in text else _MARK).finditer(text, start):
        mark, position = match[0], match.start()
        is_two_sided = mark in _OPEN_OR_CLOSE
        if opened and mark in _CLOSERS[opened[-1]] and (not is_two_sided or _CLOSING_SIDE.match(text, position)):
            opened = opened[:-1]
        elif mark in _CLOSERS and (not is_two_sided or _opens(text, position)):
            if strict and opened and (opened[-1] == mark or {opened[-1], mark} == {'"', "“"}):
                return None  # nested quotations alternate their marks
            opened += mark
        elif strict and mark not in "?!" and not (mark in "'’" and text[position - 1 : position] == "s"):  # boys'
            return None
    return opened


def _opens(text: str, position: int) -> bool:
    if text[position] in "»›”" and text[position - 1 : position].strip():
        return False
    return _OPENING_SIDE.match(text, position) is not None


def closing(opened: str) -> str:
    return "".join(_CLOSERS[mark][0] for mark in reversed(opened))


def lacks_opening_dash(text: str) -> bool:
    """Whether speech ends at a dash, as in Russian's `– Кто там? – спросил он.`, but nothing opened it."""
    match = _ATTRIBUTION_DASH.search(text)
    return match is not None and text[0] not in "–—" and not _MARK.search(text, 0, match.start())
