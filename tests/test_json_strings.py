"""The quick reader of JSON Lines never disagrees with the standard library."""

import io
import json
import random

import pytest

from ngramc._text.json_strings import strings_at
from ngramc._text.records import read_json_lines

PARTS = [*'"\\/\b\n\t\0 u{}[]:,0é€😀\x7f', "text", "plain words here"]
SCRAPS = [*(bytes([byte]) for byte in b'"\\{}[]:,0-+.eEu \0\n\xff'), b"\\ud83d", b"\\ude00", b'"text":"x",', b""]


def random_record(rng):
    def text():
        return "".join(rng.choices(PARTS, k=rng.randrange(12)))

    def value(depth):
        simple = [text(), None, True, False, 0, -12, 1.5, -2e-30, 1e22]
        if depth < 3 and rng.random() < 0.4:
            items = [value(depth + 1) for _ in range(rng.randrange(3))]
            return rng.choice([items, dict(zip(["text", text()], items, strict=False))])
        return rng.choice(simple)

    members = [("text", text()), ("id", value(0)), ("tex", value(0))]
    return dict(rng.sample(members, 3))


def test_usual_lines_are_read_and_damaged_ones_agree():
    rng = random.Random(0)
    records = [random_record(rng) for _ in range(20_000)]
    lines = [
        json.dumps(each, ensure_ascii=rng.random() < 0.5).encode() + rng.choice([b"", b"\r\n"]) for each in records
    ]
    assert strings_at(lines, "text") == [record["text"] for record in records]
    damaged = []
    for line in lines * 3:
        cut = rng.randrange(len(line) + 1)
        damaged.append(line[:cut] + rng.choice(SCRAPS) + line[cut + rng.choice([0, 1, 1, 999]) :])
    for line, text in zip(damaged, strings_at(damaged, "text"), strict=True):
        assert text is None or text == json.loads(line.decode("utf-8", "replace"))["text"], line


@pytest.mark.parametrize("size", [1, 2, 7, 99])
def test_lines_are_whole_wherever_reads_end(monkeypatch, size):
    monkeypatch.setattr("ngramc._text.files.LARGE_PIECE", size)
    lines = [b"{}\r\n", b"\n", b'{"a": 1}\r', b"\r\n", b"{}\n", b"{}"]
    parts = list(read_json_lines(io.BytesIO(b"\xef\xbb\xbf" + b"".join(lines)), "utf-8"))
    assert [pair for part in parts for pair in enumerate(part.lines, part.first_line)] == list(enumerate(lines, 1))
