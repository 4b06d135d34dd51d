"""Find a document's text in a line of JSON, or in a record that is already parsed."""

import json
import re
from collections.abc import Mapping
from typing import cast

from .._runtime.errors import Message, Option, Remedy

_ONE_A_LINE = Remedy("; ", Option("field="), " needs one object a line")
_SEPARATORS = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder(parse_int=str)  # `int` refuses very long numbers


def is_json_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def text_in_line(line: str, field: str) -> str | None:
    try:
        record = json.loads(line.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        if "\0" in line:  # which also marks bytes that do not decode
            raise ValueError(Message("bytes that are not text", Remedy("; check ", Option("encoding=")))) from None
        raise ValueError(
            Message(f"not JSON ({error.msg.removesuffix(' at')} at column {error.colno})", _ONE_A_LINE)
        ) from None
    if not isinstance(record, dict):
        raise ValueError(Message("not a JSON object", _ONE_A_LINE))
    value = value_of(record, field)
    if not isinstance(value, str | None):
        raise ValueError(f"the field {field!r} holds {json.dumps(value)[:40]}, not text")
    return value


def value_of(record: object, field: str) -> object:
    """A field, which is nested if it has dots and the record has no such key."""
    if not isinstance(record, Mapping):
        raise ValueError(f"not a record with the field {field!r}")
    value: object = record
    for key in [field] if field in record else field.split("."):
        if value is None:
            return None
        if not isinstance(value, Mapping) or key not in value:
            keys = list(map(str, value))[:10] if isinstance(value, Mapping) else []
            raise ValueError(f"no field {field!r}" + (f"; there are {', '.join(keys)}" if keys else ""))
        value = value[key]
    return value


def with_value(line: bytes, key: str, value: str) -> bytes | None:
    """A valid JSON object with a key's value replaced, or None if it has no such key.

    Parsing the record and writing it again would round its other numbers.
    """
    text = line.decode("utf-8", "surrogateescape")

    def next_item(position: int) -> int:
        return cast("re.Match[str]", _SEPARATORS.match(text, position)).end()

    around, copied, end = [], 0, text.index("{") + 1
    while text[start := next_item(end)] != "}":
        name, end = _DECODER.raw_decode(text, start)
        _, end = _DECODER.raw_decode(text, start := next_item(end))
        if name == key:
            around.append(text[copied:start])
            copied = end
    return value.join([*around, text[copied:]]).encode("utf-8", "surrogateescape") if around else None
