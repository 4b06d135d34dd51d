"""Messages made of parts, so that Python reads keywords and calls where the command shows flags and commands."""

import sys
import warnings
from types import FrameType
from typing import NamedTuple


class Option(NamedTuple):
    """`Option("top_p")`, `Option("field=")` or `Option("threads", 1)`. The command shows its flag, if it has one."""

    keyword: str
    value: str | int | None = None
    dest: str = ""  # the command's name for it, where that differs

    def __str__(self) -> str:
        value = f'"{self.value}"' if isinstance(self.value, str) else self.value
        return self.keyword if value is None else f"{self.keyword}={value}"


class Wording(NamedTuple):
    """Words for a Python caller, and what the command says in their place: by default, nothing."""

    python: str
    command: str = ""

    def __str__(self) -> str:
        return self.python


class Message(str):
    """The text of any error or warning, as Python callers read it. It keeps its parts, also when pickled.

    A part is plain text, which is never interpreted, one of this module's classes, or an error to quote.
    """

    parts: tuple[object, ...]

    def __new__(cls, *parts: object) -> "Message":
        parts = tuple(each for part in parts for each in parts_of(part))
        self = super().__new__(cls, "".join(map(str, parts)))
        self.parts = parts
        return self

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), self.parts


class Remedy(Message):
    """Advice, from its semicolon on, that a caller who knows better leaves out with `cause_of`."""


def parts_of(message: object) -> tuple[object, ...]:
    if isinstance(message, BaseException):
        message = message.args[0] if len(message.args) == 1 and isinstance(message.args[0], Message) else str(message)
    return message.parts if type(message) is Message else (message,)


def cause_of(error: BaseException) -> Message:
    return Message(*(part for part in parts_of(error) if not isinstance(part, Remedy)))


def warn(message: str) -> None:
    """A warning that names the line from which the library was called."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").startswith("ngramc."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)


COPY_AGAIN = Remedy("; save or copy the file again")
USE_A_BATCH = Remedy("; for many sentences, use score_batch, perplexity_batch or evaluate")
SMOOTH_AGAIN = Wording('model.smoothed("modified-kneser-ney")', "`ngramc convert --smoothing modified-kneser-ney`")
