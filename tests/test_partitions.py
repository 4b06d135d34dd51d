"""Counting and estimating in partitions saves the same bytes as doing so in memory."""

import os
import pickle

import numpy as np
import pytest
from conftest import as_lines, random_corpus

from ngramc import Model, smoothing
from ngramc._counting.options import VocabularyLimits
from ngramc._counting.rows import distinct_rows, distribute, search_rows
from ngramc._estimating import jelinek_mercer, joining, training
from ngramc._estimating.parameters import LmplzKneserNey
from ngramc._text.block import TextRules

CORPUS = random_corpus(0, sentences=700, words=300, max_length=14)
LINES = as_lines(CORPUS)
ESTIMATORS = [
    *smoothing.NAMES,
    smoothing.ModifiedKneserNey(interpolate=False),
    smoothing.KneserNey(interpolate=False),
    smoothing.WittenBell(interpolate=False),
    smoothing.AbsoluteDiscounting(interpolate=False),
    smoothing.JelinekMercer(heldout=as_lines(random_corpus(1, sentences=50, words=400))),
]


@pytest.fixture(autouse=True)
def tiny_partitions(monkeypatch):
    """With `memory=1`, every job is cut into partitions of 900 rows, and each block of text is a shard."""
    monkeypatch.setattr("ngramc._runtime.workspace._ALWAYS_FITS", 0)
    monkeypatch.setattr("ngramc._runtime.executors._FEWEST_ROWS", 900)
    monkeypatch.setattr(jelinek_mercer, "_SAMPLE_SIZE", 500)


def assert_same_in_partitions(make, *arguments, **options):
    assert pickle.dumps(make(*arguments, memory=1, **options)) == pickle.dumps(make(*arguments, **options))


@pytest.mark.parametrize("prune", [None, (0, 1), (1, 1, 2)], ids=str)
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: str(each)[:30])
def test_every_estimator(estimator, prune):
    assert_same_in_partitions(Model.train, LINES, 4, smoothing=estimator, prune=prune)


@pytest.mark.parametrize(
    "options",
    [
        {"order": 1},
        {"order": 1, "prune": 2, "smoothing": "jelinek-mercer"},
        {"order": 2, "threads": 1},
        {"order": 20},
        {"min_count": 3},
        {"max_vocab": 50, "prune": (0, 0, 1)},
        {"vocab": ["w1", "w2", "never"]},
        {"vocab": ["w1", "w2", "never"], "prune": 1},
        {"vocab": ["w1", "w2", "never"], "min_count": 2},
        {"prune": (0, 10**6)},
        {"prune": 10**6},
        {"order": 6, "tokenizer": "chars"},
    ],
    ids=str,
)
def test_options(options):
    assert_same_in_partitions(Model.train, LINES, **options)


@pytest.mark.parametrize(
    "options", [{}, {"prune": 3}, {"prune": (0, 1), "smoothing": "add-k"}, {"min_count": 4}], ids=str
)
def test_ids_with_gaps(options):
    ids = 2 * (np.random.default_rng(0).zipf(1.3, (500, 8)) % 400)
    assert_same_in_partitions(Model.train, ids, **options)


@pytest.mark.parametrize(
    "lines",
    [["a"], ["a b c"] * 3000, [" ".join(LINES)], [f"w{i} the w{i % 7}" for i in range(4000)], LINES * 12],
    ids=["one word", "one sentence repeated", "one long line", "a context larger than a partition", "many shards"],
)
@pytest.mark.parametrize("estimator", ["kneser-ney", "good-turing"])
def test_lopsided_text(lines, estimator):
    assert_same_in_partitions(Model.train, lines, smoothing=estimator)


@pytest.mark.parametrize("prune", [None, (1, 1, 2)])
def test_options_of_lmplz(prune):
    estimator = LmplzKneserNey(vocab_pad=900, limit_vocab=frozenset(f"w{i}" for i in range(0, 300, 2)))
    options = {"prune": prune, "encoding": "utf-8", "threads": 2, "temp_dir": None, "output": None, "progress": False}

    def train(memory=None):
        return Model(*training.train(LINES, 3, estimator, TextRules(), VocabularyLimits(), memory=memory, **options))

    assert_same_in_partitions(train)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: str(each)[:30])
@pytest.mark.parametrize(("cutoff", "scale"), [(0, 1), (1, 1), (1, 2**40)])
def test_merging_tables_of_counts(estimator, cutoff, scale):
    def part(lines):
        model = Model.train(lines)
        table = {ngram: count * scale for n in (1, 2, 3) for ngram, count in model.ngrams(n) if count > cutoff}
        return Model.from_counts(table, smoothing=estimator)

    assert_same_in_partitions(Model.merge, [part(LINES[:300]), part(LINES[300:])])


@pytest.mark.parametrize("name", ["model.ngc", "model.ngc.gz", "model.arpa", "model.klm"])
def test_every_output(name, tmp_path):
    model = Model.train(LINES, memory=1, temp_dir=tmp_path, output=tmp_path / name)
    written = (tmp_path / name).read_bytes()
    expected = Model.train(LINES, output=tmp_path / name)
    assert written[10:] == (tmp_path / name).read_bytes()[10:]  # gzip's header has the time
    assert pickle.dumps(model) == pickle.dumps(expected)
    del model  # on Windows, the temporary file that it maps has a name
    assert os.listdir(tmp_path) == [name]


def test_limit_on_slots_is_for_what_is_kept(monkeypatch):
    monkeypatch.setattr(joining, "NODE_LIMIT", 1500)
    assert max(Model.train(LINES, prune=(0, 1), memory=1).ngram_counts) < 1500
    with pytest.raises(ValueError, match=r"too many 2-grams.*prune"):
        Model.train(LINES, memory=1)


def test_system_that_cannot_read_at_an_offset(monkeypatch):
    for name in ("preadv", "pwrite"):
        monkeypatch.delattr(os, name, raising=False)
    assert_same_in_partitions(Model.train, LINES)


def test_progress_names_each_stage(capsys):
    Model.train(LINES, 2, memory=1, progress=True)
    shown = capsys.readouterr().err
    for stage in ("reading", "partitioning", "counting 2-grams", "estimating 2-grams", "writing 2-grams"):
        assert stage in shown


@pytest.mark.parametrize("length", [1, 2, 3, 6])
def test_rows_sort_and_distribute_in_the_order_of_a_trie(length):
    def in_trie(row):
        return row[0], *(((word + 1) * 0x9E3779B1 - 1) % 2**32 for word in row[1:])

    rows = (np.random.default_rng(length).zipf(1.5, (3000, length)) % 5000).astype(np.uint32)
    distinct, numbers = distinct_rows(rows, length)
    assert list(map(tuple, distinct.tolist())) == sorted(set(map(tuple, rows.tolist())), key=in_trie)
    assert np.array_equal(distinct[numbers], rows)
    splitters = distinct[7::20].copy()
    assert search_rows(distinct, splitters, length).tolist() == list(range(7, len(distinct), 20))
    grouped, starts, places = distribute(rows, 0, length, None, 0, None, splitters)
    assert np.array_equal(grouped[places], rows)
    assert np.array_equal(np.searchsorted(starts, places, "right") - 1, (numbers + 13) // 20)
