"""Ways for the fuzzer to damage text, numbers, JSON and native files."""

import bz2
import functools
import gzip
import itertools
import json
import lzma
import re
import struct

from xxhash import xxh3_64_digest, xxh3_64_intdigest

from ngramc._formats import container

try:
    from compression import zstd
except ImportError:
    from backports import zstd

TOKENIZERS = ["whitespace", "ascii", "words", "chars"]
SMOOTHINGS = ["modified-kneser-ney", "kneser-ney", "witten-bell", "absolute", "good-turing", "jelinek-mercer"]
SMOOTHINGS += ["stupid-backoff", "add-k", "mle"]
COMPRESSORS = [functools.partial(gzip.compress, mtime=0), functools.partial(lzma.compress, preset=0)]
COMPRESSORS += [bz2.compress, zstd.compress]

TEXT_PIECES = [
    *(piece.encode() for piece in "\t\n\r \0\x0c\x1c\x85\xa0\u0301\u0344\u1100\u1161\u200d\u2028\ufeff\ufb2cİ😀%-.e²٣"),
    *b"<s> </s> <unk> <UNK> \\data\\ \\end\\ \\1-grams: \\2-grams: \\33-grams: ngram = %20 %ff".split(),
    *(b"\r\n", b"\xff", b"\xc3", b"\xe2\x82", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xc0\x80", b"ngram 4=1\n"),
]
TEXT_NUMBERS = b"0 -0 1 2 32 33 255 256 -99 1e38 -1e38 1e39 -1e999 1e-50 nan inf -inf 0x10 . - 1e".split()
TEXT_NUMBERS += [b"%d" % (2**bits - less) for bits in (24, 28, 31, 32, 40, 62, 63, 64) for less in (0, 1)] + [
    b"9" * 5000
]
FLOATS = [0.0, -0.0, 1.0, -1.0, 38.0, 400.0, -99.0, -400.0, 3e38, -3e38, 1e-45, *map(float, ["inf", "-inf", "nan"])]
JSON_VALUES = [None, True, False, "", " ", "x", "\n", "\ud800", "你", [], {}, [0], [[1]], [""], *FLOATS]
JSON_VALUES += [-1, 0, 1, 2, 31, 32, 33, 64, 2**31, 2**32, 2**64, 10**400]
JSON_VALUES += [*TOKENIZERS, *SMOOTHINGS, "trie", "compact", "closed", "|u1", "<u2", "<u4", "<u8", "<f4"]


def few(rng):
    return range(rng.choice([1, 1, 1, 2, 2, 3, 8]))


def damaged_text(data, rng, pieces=TEXT_PIECES):
    for _ in few(rng):
        at, lines = rng.randint(0, len(data)), data.splitlines(keepends=True) or [b""]
        line, numbers = rng.randrange(len(lines)), list(re.finditer(rb"(?<![\w.])-?\d[\d.]*", data))
        match rng.randrange(9):
            case 0 | 1:
                data = data[:at] + rng.choice(pieces) * rng.choice([1, 1, 1, 2, 40, 3000]) + data[at:]
            case 2:
                data = data[:at] + rng.randbytes(1) + data[at + 1 :]
            case 3:
                data = data[:at] + data[at + rng.choice([1, 1, 5, 50, len(data)]) :]
            case 4:
                data = b"".join(lines[:line] + rng.choices(lines, k=rng.choice([0, 1, 2, 5])) + lines[line + 1 :])
            case 5:
                words = re.split(rb"(\s)", data)
                words[rng.randrange(0, len(words), 2)] = rng.choice(rng.choice([words, pieces]))
                data = b"".join(words)
            case _ if numbers:
                number = rng.choice(numbers[: rng.choice([8, None, None])])
                data = data[: number.start()] + rng.choice(TEXT_NUMBERS) + data[number.end() :]
    if rng.random() < 0.02:  # past the pieces in which files are read
        data *= 70_000 // (len(data) + 1) + 1
    return compressed(data, rng) if rng.random() < 0.1 else data


def compressed(data, rng):
    """Two streams, which may be padded, damaged or cut short."""
    compress, at = rng.choice(COMPRESSORS), rng.randint(0, len(data))
    data = compress(data[:at]) + bytes(rng.choice([0, 0, 0, 4])) + compress(data[at:])
    return rng.choice([data, data, data[: rng.randrange(len(data))], damaged_bytes(data, rng)])


def damaged_bytes(data, rng):
    data = bytearray(data)
    for _ in few(rng):
        damage_cell(data, 0, len(data), rng)
    return data


def damage_cell(data, start, stop, rng):
    """Change a number in data[start:stop], most often to a plausible one, which gets furthest."""
    width = rng.choice([1, 4, 4, 4, 8])
    places = range(start, min(stop, len(data)) - width + 1, width)
    if not places:
        return
    at, other = rng.choice([places[0], places[-1], *rng.choices(places, k=8)]), rng.choice(places)
    old = int.from_bytes(data[at : at + width], "little")
    near = places[min(max(places.index(at) + rng.choice([-4, -2, -1, 1, 2, 4]), 0), len(places) - 1)]
    new = rng.choice(
        [
            old + rng.choice([-2, -1, 1, 2, 16]),
            old ^ 1 << rng.randrange(8 * width),
            rng.choice([0, -1, -2, 2 ** (8 * width - 1), rng.randrange(64), rng.getrandbits(64)]),
            int.from_bytes(struct.pack("<f", rng.choice(FLOATS)), "little"),
            int.from_bytes(data[other : other + width], "little"),
            int.from_bytes(data[near : near + width], "little"),
        ]
    )
    cell = (new % 256**width).to_bytes(width, "little")
    for place in places[places.index(at) :: rng.choice([1, 2, 4])][: rng.choice([1] * 8 + [6, None])]:
        data[place : place + width] = cell


def damage_json(node, rng):
    def places(node):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    for parent, key in rng.sample(found := list(places(node)), min(len(found), 1)):
        old, chance = parent[key], rng.random()
        if chance < 0.1:
            del parent[key]
        elif chance < 0.6 and type(old) is int:
            parent[key] = rng.choice([old - 1, old + 1, old // 2, old * 2, old - 64, old + 64, 0])
        else:
            parent[key] = json.loads(json.dumps(rng.choice(JSON_VALUES)))


def opened_native(data):
    """A native file's header and the bytes of its arrays."""
    body = 32 + int.from_bytes(data[12:16], "little")
    return json.loads(data[32:body]), bytearray(data[body:-8])


def sealed_native(header, body):
    """The file of a header and a body of under 8 MiB, with its sizes and checksums right."""
    text = json.dumps(header).encode()
    text += b" " * (-(32 + len(text)) % 64)
    sizes = len(text), 32 + len(text) + len(body) + 8
    data = struct.pack("<8sIIQQ", container.MAGIC, container.VERSION, *sizes, xxh3_64_intdigest(text)) + text + body
    return data + xxh3_64_digest(xxh3_64_digest(data))


def damaged_native(data, rng):
    header, body = opened_native(data)
    spans = list(itertools.pairwise(sorted({len(body), *(each["offset"] for each in header["arrays"].values())})))
    for _ in few(rng):
        if rng.random() < 0.25:
            damage_json(header[rng.choice(["model", "arrays"])], rng)
        else:
            start, stop = rng.choice(spans)
            damage_cell(body, start, start + len(body[start:stop].rstrip(b"\0")) + 4, rng)
    data = bytearray(sealed_native(header, body))
    if rng.random() < 0.02:
        damage_cell(data, 8, 64, rng)
    return data
