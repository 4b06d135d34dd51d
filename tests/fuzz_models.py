"""The fuzzer's cases for model files and for the decoder."""

import contextlib

import numpy as np
from arpa_files import MODEL_A, random_arpa
from conftest import as_lines, random_corpus
from every_call import every_call
from fuzz_damage import SMOOTHINGS, TOKENIZERS, damage_cell, damaged_bytes, damaged_text, few
from kenlm_output import archive

from ngramc import Model
from ngramc.decoding import CTCDecoder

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


def damaged_kenlm(data, rng):
    data = bytearray(data)
    for _ in few(rng):
        start, stop = rng.choice([(88, 108), (108, 160), (max(len(data) - 200, 0), len(data)), *[(104, len(data))] * 7])
        damage_cell(data, start, stop, rng)
    return data[: rng.randrange(len(data))] if rng.random() < 0.03 else data


def damaged_emissions(data, rng):
    labels, _, frames = data.partition(b"\n")
    frames = damaged_bytes(frames, rng)
    return (damaged_text(labels, rng)[:2000] if rng.random() < 0.5 else labels).replace(b"\n", b"") + b"\n" + frames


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


def exercise(model, folder, rng):
    """Every call gives a result or a ValueError. The order varies, since any call may be the first to check."""
    calls = list(every_call(model, folder, rng.choice(SMOOTHINGS)).values())
    calls.append(lambda: decode(model, rng.choice(LABELS), np.sin(np.arange(200.0)) * 5, rng))
    for call in rng.sample(calls, len(calls)):
        with contextlib.suppress(ValueError):
            if isinstance(result := call(), Model):
                result.sample(seed=0, max_tokens=5)
