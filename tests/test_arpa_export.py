"""ARPA files that we write say exactly what the model says, to KenLM too."""

import bz2
import gc
import gzip
import lzma
import math
import re
import weakref

import pytest
from conftest import CORPUS_C, as_lines, random_corpus
from kenlm_output import EXPORTED, kenlm_output
from reference import INTERPOLATED

from ngramc import Model

CORPUS = random_corpus(0, sentences=150, words=30, max_length=12)
QUERIES = ["", *as_lines(CORPUS[:20] + random_corpus(1, sentences=30, words=40))]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.arpa"


def assert_scores_alike(peer, model, lines):
    for line in lines:
        expected = [pytest.approx(row, abs=1e-5) for row in peer.full_scores(line)]
        assert [tuple(row[1:]) for row in model.token_scores(line)] == expected


@pytest.mark.parametrize(
    "options",
    [
        *({"order": order} for order in range(2, 7)),
        *({"smoothing": name} for name in (*INTERPOLATED, "good-turing")),
        {"order": 4, "prune": (0, 1, 1)},
        {"prune": (2, 2, 1000)},
        {"prune": (0, 1), "smoothing": "good-turing"},
        {"min_count": 8},
        {"vocab": ["w0", "w1", "w35"]},
    ],
    ids=str,
)
def test_kenlm_gives_our_scores_from_our_file(options, kenlm, path):
    model = Model.train(CORPUS, **options)
    model.save(path)
    assert_scores_alike(kenlm.Model(str(path)), model, QUERIES)


@pytest.mark.parametrize(
    "lines",
    [["a"], ["a", "b", "c a", "c", "c", "c"], ["a a"] * 50, ["\\data\\ # -1 猫 é", "\\end\\ 1e5"]],
    ids=["one word", "zero discount", "repeats", "words like syntax"],
)
@pytest.mark.parametrize("name", [*INTERPOLATED, "good-turing"])
def test_kenlm_reads_degenerate_models(name, lines, kenlm, path):
    model = Model.train(lines, smoothing=name)
    model.save(path)
    assert_scores_alike(kenlm.Model(str(path)), model, [*lines, "zz a a c"])


@pytest.mark.parametrize("layout", ["probing", "trie"])
def test_our_file_is_the_one_that_build_binary_accepted(layout, kenlm, path):
    model = Model.train(EXPORTED, 4, tokenizer="ascii")
    model.save(path)
    # The last digits may differ between platforms, so the numbers are compared through the scores.
    files = path, kenlm_output("exported", "arpa", path.parent)
    ours, accepted = (re.sub(rb"\d+\.\d+", b"1.0", file.read_bytes()) for file in files)
    assert ours == accepted
    assert_scores_alike(kenlm.Model(str(kenlm_output("exported", layout, path.parent))), model, QUERIES + EXPORTED)


@pytest.mark.parametrize(("order", "name"), [(1, "add-k"), (1, "absolute"), (3, "witten-bell")])
def test_file_lists_every_entry_with_a_backoff_below_the_top_order(order, name, path):
    model = Model.train(CORPUS, order, smoothing=name)
    model.save(path)
    header, *sections, end = path.read_bytes().decode().strip().split("\n\n")
    sizes = [f"ngram {n}={size}" for n, size in enumerate(model.ngram_counts, 1)]
    assert (header.split("\n"), end) == (['# ngramc {"tokenizer": "whitespace"}', "\\data\\", *sizes], "\\end\\")
    assert len(sections) == order
    for n, section in enumerate(sections, 1):
        title, *rows = (line.split("\t") for line in section.split("\n"))
        assert title == [f"\\{n}-grams:"]
        assert {len(row) for row in rows} == {2 if n == order else 3}
        written = {row[1]: float(row[0]) for row in rows}
        expected = {" ".join(ngram): logprob for ngram, logprob, _ in model.entries(n)}
        if n == 1:
            assert math.isfinite(written.pop("<s>"))
            del expected["<s>"]
        assert written == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_name_decides_the_compression(suffix, module, path, model_c):
    compressed = path.with_name(f"model.arpa.{suffix}")
    model_c.save(path)
    model_c.save(compressed)
    assert module.decompress(compressed.read_bytes()) == path.read_bytes()


@pytest.mark.parametrize("name", ["mle", "stupid-backoff", "add-k", "laplace"])
def test_model_that_arpa_cannot_express_is_refused(name, path):
    path.write_text("precious")
    with pytest.raises(ValueError, match="ARPA"):
        Model.train(CORPUS_C, smoothing=name).save(path)
    assert path.read_text() == "precious"
    assert list(path.parent.iterdir()) == [path]


def test_long_words_among_short_ones(tmp_path):
    lengths = [1, 15, 16, 17, 40, 100_000]
    model = Model.train([f"{'a' * first} {'b' * second} c" for first in lengths for second in lengths], 3)
    model.save(tmp_path / "model.arpa")
    loaded = Model.load(tmp_path / "model.arpa")
    assert [list(loaded.entries(n)) for n in (2, 3)] == [list(model.entries(n)) for n in (2, 3)]


def test_a_saved_model_is_freed_without_the_garbage_collector(path):
    model = Model.train(CORPUS)
    nodes = weakref.ref(model._contents.trie().arrays[-1])
    gc.disable()
    try:
        model.save(path)
        del model
        assert nodes() is None
    finally:
        gc.enable()
