"""Feed each parser damaged files, and use whatever it accepts. See docs/development.md.

A case follows from its parser and number alone, so any finding can be run again with --first N --cases 1.
"""

import argparse
import collections
import contextlib
import faulthandler
import functools
import gzip
import itertools
import json
import mmap
import multiprocessing
import os
import random
import re
import shutil
import signal
import struct
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
from arpa_files import MODEL_A, random_arpa
from conftest import as_lines, random_corpus
from every_call import every_call
from kenlm_output import archive
from xxhash import xxh3_64_digest, xxh3_64_intdigest

import ngramc
from ngramc import Model
from ngramc._formats import container, kenlm_file
from ngramc.decoding import CTCDecoder

CASE_SECONDS = 20  # of CPU time; a sound case takes a small fraction of one
CASE_MEMORY = 256 << 20  # of new address space, for files of some kilobytes

TOKENIZERS = ["whitespace", "ascii", "words", "chars"]
SMOOTHINGS = ["modified-kneser-ney", "kneser-ney", "witten-bell", "absolute", "good-turing", "jelinek-mercer"]
SMOOTHINGS += ["stupid-backoff", "add-k", "mle"]
LINES = as_lines(random_corpus(0, 40, 30, 12))
FOREIGN_LINES = [
    "Élan, e\u0301lan! İß ΟΔΟΣ",
    "你好，世界。\u3000привет\xa0мир",
    "👩‍🔧 🇫🇷 don't 3.14",
    "<s> a <unk> </s>",
]

LABELS = [
    ["<pad>", "<unk>", "|", *"w0123ab"],
    ["▁w", "▁w1", "▁", "0", "1", "<unk>", "▁a", "é"],
    ["[PAD]", "w", "##0", "##1", "w2", "你", "好"],
    ["", *"你好，世界"],
    ["_", " ", "E", "\u0301", "LAN", "w" * 200],
]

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
JSON_VALUES = [
    None,
    True,
    False,
    "",
    "x",
    [],
    {},
    [0],
    [[1]],
    -1,
    0,
    1,
    2,
    31,
    32,
    33,
    64,
    2**31,
    2**32,
    2**64,
    10**400,
]
JSON_VALUES += [*FLOATS, *TOKENIZERS, *SMOOTHINGS, "trie", "compact", "closed", "|u1", "<u2", "<u4", "<u8", "<f4"]


# Sound files to start from


def saved(model, folder, name="sound.ngc", **options):
    model.save(folder / name, **options)
    return (folder / name).read_bytes()


def trained_models():
    ids = [[int(word[1:]) * 2 for word in line.split()] for line in LINES]
    yield from (Model.train(LINES, order) for order in (1, 2, 3, 5))
    yield from (Model.train(LINES[:12], smoothing=name) for name in SMOOTHINGS)
    yield from (Model.train(FOREIGN_LINES, tokenizer=name, lowercase=True) for name in TOKENIZERS)
    yield from (Model.train(ids, order) for order in (2, 4))
    yield Model.train(["a b"] * 300 + LINES[:3], min_count=2)
    yield Model.train(as_lines(random_corpus(1, 300, 200)), 3, prune=[0, 0, 1])
    yield Model.train(LINES, 4).pruned(threshold=1e-3)


def corpus_files(folder):
    return ["\n".join(lines).encode() for lines in (LINES, FOREIGN_LINES, LINES[:5] + FOREIGN_LINES, ["a"])]


def count_files(folder):
    models = Model.train(LINES[:10], 4), Model.train(FOREIGN_LINES, 3)
    return [
        "".join(f"{' '.join(ngram)}\t{count}\n" for n in lengths for ngram, count in model.ngrams(n)).encode()
        for model in models
        for lengths in ([1], [3], [1, 2, 3])
    ]


def arpa_files(folder):
    written = [
        saved(Model.train(lines, order), folder, "sound.arpa")
        for lines in (LINES[:8], FOREIGN_LINES)
        for order in (1, 3, 5)
    ]
    return [MODEL_A.encode(), random_arpa(0, 2, with_contexts=False, with_unk=False).encode(), *written]


def native_files(folder, compact=False):
    return [saved(model, folder, compact=compact) for model in trained_models()]


def kenlm_files(folder):
    return list(archive("fuzzing").values())


def emission_files(folder):
    """A line of labels with tabs between them, then float32 frames."""
    noise = np.random.default_rng(0).normal(size=400).astype("<f4") * 3
    return ["\t".join(labels).encode() + b"\n" + noise.tobytes() for labels in LABELS]


# Damage


def few(rng):
    return range(rng.choice([1, 1, 1, 2, 2, 3, 8]))


def damaged_text(data, rng):
    for _ in few(rng):
        at, lines = rng.randint(0, len(data)), data.splitlines(keepends=True) or [b""]
        line, numbers = rng.randrange(len(lines)), list(re.finditer(rb"(?<![\w.])-?\d[\d.]*", data))
        match rng.randrange(9):
            case 0 | 1:
                data = data[:at] + rng.choice(TEXT_PIECES) * rng.choice([1, 1, 1, 2, 40, 3000]) + data[at:]
            case 2:
                data = data[:at] + rng.randbytes(1) + data[at + 1 :]
            case 3:
                data = data[:at] + data[at + rng.choice([1, 1, 5, 50, len(data)]) :]
            case 4:
                data = b"".join(lines[:line] + rng.choices(lines, k=rng.choice([0, 1, 2, 5])) + lines[line + 1 :])
            case 5:
                words = re.split(rb"(\s)", data)
                words[rng.randrange(0, len(words), 2)] = rng.choice(rng.choice([words, TEXT_PIECES]))
                data = b"".join(words)
            case _ if numbers:
                number = rng.choice(numbers[: rng.choice([8, None, None])])
                data = data[: number.start()] + rng.choice(TEXT_NUMBERS) + data[number.end() :]
    if rng.random() < 0.02:  # past the pieces in which files are read
        data *= 70_000 // (len(data) + 1) + 1
    if rng.random() < 0.05:
        data = gzip.compress(data, mtime=0)[: rng.choice([None, None, -5, 20])]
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


def damaged_kenlm(data, rng):
    data = bytearray(data)
    for _ in few(rng):
        start, stop = rng.choice([(88, 108), (108, 160), (max(len(data) - 200, 0), len(data)), *[(104, len(data))] * 7])
        damage_cell(data, start, stop, rng)
    return data[: rng.randrange(len(data))] if rng.random() < 0.03 else data


def damaged_emissions(data, rng):
    labels, _, frames = data.partition(b"\n")
    frames = bytearray(frames)
    for _ in few(rng):
        damage_cell(frames, 0, len(frames), rng)
    return (damaged_text(labels, rng)[:2000] if rng.random() < 0.5 else labels).replace(b"\n", b"") + b"\n" + frames


# Reading. Each yields the ways to make a model of a file.


def read_corpus(path, rng):
    rules = {"tokenizer": rng.choice(TOKENIZERS), "lowercase": rng.random() < 0.3}
    encoding = rng.choice(["utf-8"] * 6 + ["latin-1", "cp1252", "utf-16-le"])
    limits = rng.choice([{}, {}, {"min_count": 2}, {"max_vocab": 5}, {"prune": [0, 1]}, {"vocab": ["w", "0", "a"]}])
    order, smoothing = rng.choice([1, 2, 3, 3, 5, 9]), rng.choice(SMOOTHINGS)
    lines = path.read_bytes().decode(errors="surrogateescape").split("\n")
    scorer = Model.train(LINES[:3] + FOREIGN_LINES, **rules)
    for call in (
        lambda: scorer.evaluate(path, encoding=encoding),
        lambda: scorer.token_scores_batch(lines),
        lambda: [scorer.token_scores(line) for line in lines[:20]],
        lambda: list(ngramc.prose(path, encoding=encoding)),
    ):
        with contextlib.suppress(ValueError):
            call()
    yield lambda: Model.train(path, order, smoothing=smoothing, encoding=encoding, **rules, **limits)


def read_counts(path, rng):
    rules = {"tokenizer": rng.choice(["whitespace", *TOKENIZERS]), "lowercase": rng.random() < 0.3}
    yield lambda: Model.from_counts(path, smoothing=rng.choice(SMOOTHINGS), **rules)


def read_foreign(path, rng):
    yield lambda: Model.load(path, tokenizer=rng.choice([None, None, *TOKENIZERS]))


def read_native(path, rng):
    yield lambda: Model.load(path)
    yield lambda: Model.load(path, verify=False)


def read_emissions(path, rng):
    labels, _, data = path.read_bytes().partition(b"\n")
    labels, values = labels.decode(errors="surrogateescape").split("\t"), np.frombuffer(data, "<f4")
    lines = rng.choice([LINES[:9] + FOREIGN_LINES, [" ".join(rng.choices(labels, k=9))], [[0, 1, 2, 4, 2]]])

    def make():
        rules = {"tokenizer": rng.choice(TOKENIZERS), "lowercase": rng.random() < 0.3}
        model = Model.train(lines, rng.choice([1, 3, 9]), smoothing=rng.choice(SMOOTHINGS), **rules)
        decode(model, labels, values, rng)
        return model

    yield make


def decode(model, labels, values, rng):
    weights = {name: rng.choice([0.5, 0.5, 0, -3, 1e6, -1e6]) for name in ("alpha", "beta", "hotword_weight")}
    limits = {name: rng.choice([-8, -8, 0, -np.inf]) for name in ("token_min_logp", "beam_prune_logp")}
    decoder = CTCDecoder(model, labels, **weights, **limits)
    columns = len(decoder._labels)
    frames = values[: len(values) // columns * columns].reshape(-1, columns)
    options = {"beam_width": rng.choice([1, 3, 40]), "hotwords": rng.sample(["w", "w0 w10", "你好", "", *labels], 2)}
    stream = decoder.stream(4, **options)
    for chunk in np.array_split(frames, 3):
        stream.feed(chunk)
        stream.partial()
    assert [beam.text for beam in stream.beams()] == [beam.text for beam in decoder.decode_beams(frames, 4, **options)]
    assert all(0 <= start < end <= len(frames) for _, start, end in stream.beams()[0].words)


Parser = collections.namedtuple("Parser", "sound_files damaged read")
PARSERS = {
    "corpus": Parser(corpus_files, damaged_text, read_corpus),
    "counts": Parser(count_files, damaged_text, read_counts),
    "arpa": Parser(arpa_files, damaged_text, read_foreign),
    "native": Parser(native_files, damaged_native, read_native),
    "compact": Parser(functools.partial(native_files, compact=True), damaged_native, read_native),
    "kenlm": Parser(kenlm_files, damaged_kenlm, read_foreign),
    "decoder": Parser(emission_files, damaged_emissions, read_emissions),
}


@contextlib.contextmanager
def arrays_apart():
    """Give each array of a file its own allocation. AddressSanitizer cannot see a stray read within one mapping."""
    view, take = container._view, kenlm_file.KenlmFile.take
    with (
        mock.patch.object(container, "_view", lambda *given, **named: view(*given, **named).copy()),
        mock.patch.object(kenlm_file.KenlmFile, "take", lambda file, size: take(file, size).copy()),
    ):
        yield


def exercise(model, folder, rng):
    """Every call gives a result or a ValueError. The order varies, since any call may be the first to check."""
    calls = list(every_call(model, folder, rng.choice(SMOOTHINGS)).values())
    calls.append(lambda: decode(model, rng.choice(LABELS), np.sin(np.arange(200.0)) * 5, rng))
    for call in rng.sample(calls, len(calls)):
        with contextlib.suppress(ValueError):
            if isinstance(result := call(), Model):
                result.sample(seed=0, max_tokens=5)


def run_case(name, number, sound_files, folder):
    """Whether the damaged file, which stays in folder / "case", gave a model."""
    rng, parser, path = random.Random(f"{name} {number}"), PARSERS[name], folder / "case"
    path.unlink(missing_ok=True)  # an earlier model may still map it
    path.write_bytes(parser.damaged(rng.choice(sound_files), rng))
    gave_a_model = False
    with warnings.catch_warnings(), arrays_apart() if number % 4 else contextlib.nullcontext():
        warnings.simplefilter("ignore")
        for make in parser.read(path, rng):
            try:
                model = make()
            except ValueError:
                continue
            exercise(model, folder, rng)
            gave_a_model = True
            if rng.random() < 0.7:  # another way to read a file that was accepted seldom finds more
                break
    return gave_a_model


# The long run, in which a process watches another


def peak_memory():
    return int(re.search(r"VmPeak:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10


def run_cases(name, numbers, seconds, sound_files, folder, progress):
    """Ends abnormally at the first finding, leaving its number in progress[0]."""
    os.dup2(os.open(folder / "log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    # A failed bounds check in code that cannot raise is only reported.
    sys.unraisablehook = lambda failure: (sys.__unraisablehook__(failure), os._exit(1))
    faulthandler.register(signal.SIGPROF, chain=True)
    faulthandler.register(signal.SIGALRM, chain=True)
    for number in numbers:
        progress[0], before = number, peak_memory()
        signal.setitimer(signal.ITIMER_PROF, CASE_SECONDS)
        signal.alarm(10 * CASE_SECONDS)  # a deadlock takes no CPU time
        progress[1] += run_case(name, number, sound_files, folder)
        assert peak_memory() - before < CASE_MEMORY, "memory out of proportion to the file"
        if time.process_time() > seconds:
            return


def fuzz(name, options):
    """The number of findings."""
    progress = memoryview(mmap.mmap(-1, 16)).cast("q")  # shared: the case in hand, and the cases that gave a model
    first, stop, findings, spent = options.first, options.first + options.cases, 0, 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sound_files = PARSERS[name].sound_files(folder)
        before = sum(os.times()[2:4])
        while first < stop and spent < options.seconds:
            arguments = name, range(first, stop), options.seconds - spent, sound_files, folder, progress
            child = multiprocessing.get_context("fork").Process(target=run_cases, args=arguments)
            child.start()
            child.join()
            if child.exitcode:
                findings += 1
                kept = options.findings / f"{name}-{progress[0]}"
                options.findings.mkdir(parents=True, exist_ok=True)
                shutil.copy(folder / "case", kept)
                shutil.copy(folder / "log", kept.with_suffix(".log"))
                print(f"{name}: exit status {child.exitcode}; see {kept}.log", flush=True)
            first, spent = progress[0] + 1, sum(os.times()[2:4]) - before
    cases = first - options.first
    print(
        f"{name}: {spent:.0f} CPU seconds, {cases} cases, {progress[1]} gave a model, {findings} findings", flush=True
    )
    return findings


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parsers", nargs="*", help=f"of {', '.join(PARSERS)}; all by default")
    parser.add_argument("--seconds", type=float, default=600, help="CPU time for each parser")
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--cases", type=int, default=10**12, help="the most cases for each parser")
    parser.add_argument("--jobs", type=int, default=2, help="parsers at a time")
    parser.add_argument("--findings", type=Path, default=Path("build/findings"), help="where failing files go")
    options = parser.parse_args()
    if unknown := set(options.parsers) - set(PARSERS):
        parser.error(f"there is no parser named {unknown.pop()}")
    names = options.parsers or list(PARSERS)
    with ProcessPoolExecutor(options.jobs) as pool:
        sys.exit(any(list(pool.map(fuzz, names, itertools.repeat(options)))))


if __name__ == "__main__":
    main()
