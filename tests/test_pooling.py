"""Vocabularies and tallies that are split by range among threads are those of one thread."""

import pickle
import random

import numpy as np
import pytest
from conftest import as_lines, random_corpus

from ngramc import Model
from ngramc._counting import pooling
from ngramc._runtime.workspace import Workspace
from ngramc._text.vocabulary import MARKERS, TextVocabulary


@pytest.fixture(autouse=True)
def tiny_ranges(monkeypatch):
    monkeypatch.setattr(pooling, "_FEWEST_WORDS_A_RANGE", 16)
    monkeypatch.setattr("ngramc._runtime.workers._WORTH_A_THREAD", 0)


@pytest.mark.parametrize("prefix", ["", "ab", "http://"])
@pytest.mark.parametrize("seed", range(10))
def test_pooled_words_are_sorted_and_each_mapping_finds_its_own(seed, prefix):
    rng = random.Random(seed)

    def words():
        drawn = (prefix + "".join(rng.choices("<a/sя的", k=rng.randint(1, 6))) for _ in range(rng.choice([0, 5, 500])))
        distinct = sorted({*drawn, *MARKERS})
        return rng.sample(distinct, len(distinct))

    lists = [words() for _ in range(rng.randint(1, 5))]
    with Workspace(rng.choice([1, 3, 40])) as workspace:
        given = [TextVocabulary.from_spellings(map(str.encode, each)) for each in lists]
        pooled, size, mappings = pooling.pool(given, workspace)
    expected = [*sorted(set().union(*lists) - set(MARKERS), key=str.encode), *MARKERS]
    assert pooled.tokens(0, size) == expected
    assert [np.array(expected)[mapping].tolist() for mapping in mappings] == lists


@pytest.mark.parametrize("threads", [2, 7, 40])
def test_model_does_not_depend_on_the_threads(threads):
    lines = [*as_lines(random_corpus(0, sentences=3000, words=2000)), *(f"x{i} y{i % 3} z" for i in range(3000))]
    assert pickle.dumps(Model.train(lines, 4, threads=threads)) == pickle.dumps(Model.train(lines, 4, threads=1))
