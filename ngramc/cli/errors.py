"""Word the library's errors for someone who types flags, not keywords."""

import os

from .._runtime.errors import Message, Option, Wording, parts_of
from .arguments import Parser


def explain(error: BaseException | str, parser: Parser) -> str:
    if isinstance(error, OSError) and error.strerror:
        error = Message(f"{os.fsdecode(error.filename)}: " if error.filename else "", error.strerror)
    elif isinstance(error, MemoryError):
        remedy = "; give a budget, such as -S 2G" if parser.flag("memory") else ""
        error = Message("out of memory", ": " if str(error) else "", error, remedy)
    return "".join(_worded(part, parser) for part in parts_of(error))


def _worded(part: object, parser: Parser) -> str:
    if isinstance(part, Message):
        return "".join(_worded(each, parser) for each in part.parts)
    if isinstance(part, Option) and (flag := parser.flag(part.dest or part.keyword.rstrip("="))):
        return flag if part.value is None else f"{flag} {part.value}"
    return part.command if isinstance(part, Wording) else str(part)
