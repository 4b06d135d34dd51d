"""Count tables that leave out the rare n-grams, as published ones do."""

from collections import Counter

import pytest
from conftest import assert_same_model, random_corpus
from reference import ESTIMATORS, NORMALISED, count_ngrams

import ngramc
from ngramc import Model
from ngramc.smoothing import JelinekMercer, KneserNey

CORPUS, HELDOUT = (random_corpus(0, sentences=3300)[part] for part in (slice(3000), slice(3000, None)))
COUNTS = count_ngrams(CORPUS, 3)
OWL = {"owl": 1000, "hoots": 500, "sleeps": 500, "owl hoots": 50}


def table(cutoff):
    return {ngram: count for ngram, count in COUNTS.items() if len(ngram) == 1 or count >= cutoff}


def assert_sums_to_one(model, contexts):
    for context in contexts:
        assert sum(model.prob(token, context) for token in model.vocab) == pytest.approx(1, abs=1e-5), context


@pytest.mark.parametrize("name", ["mle", "stupid-backoff"])
def test_relative_frequency_is_over_the_given_count_of_the_context(name):
    assert Model.from_counts(OWL, smoothing=name).prob("hoots", "owl") == pytest.approx(0.05)


def test_kneser_ney_by_hand():
    model = Model.from_counts(OWL, smoothing=KneserNey(0.75))
    unigram = (500 - 49 - 0.75 + 3 * 0.75 / 5) / 1951
    assert model.prob("hoots") == pytest.approx(unigram)
    assert model.prob("hoots", "owl") == pytest.approx((50 - 0.75 + (0.75 + 950) * unigram) / 1000)


def test_one_longer_row_does_not_flatten_the_shorter_ones():
    assert Model.from_counts({"a b": 1000, "a c": 1, "New York is": 1}).prob("b", "a") > 0.99


@pytest.mark.parametrize("prune", [None, (0, 6)])
@pytest.mark.parametrize("cutoff", [2, 5, 40])
@pytest.mark.parametrize("name", NORMALISED)
def test_every_estimator_sums_to_one(name, cutoff, prune):
    model = Model.from_counts(table(cutoff), smoothing=name, prune=prune)
    assert_sums_to_one(model, [(), *list(COUNTS)[:40], *list(COUNTS)[-20:]])


@pytest.mark.parametrize("name", NORMALISED)
def test_context_that_lists_every_word_sums_to_one(name):
    counts = {"a": 100, "a a": 5, "a <unk>": 5, "a </s>": 5}
    assert_sums_to_one(Model.from_counts(counts, smoothing=name), ["", "a"])


@pytest.mark.parametrize("cutoff", [2, 5, 40])
def test_default_is_as_good_as_pruning_the_text(cutoff):
    pruned = Model.train(CORPUS, 3, prune=(0, cutoff - 1)).evaluate(HELDOUT).perplexity
    assert Model.from_counts(table(cutoff)).evaluate(HELDOUT).perplexity < 1.05 * pruned


def test_weights_are_fitted_to_heldout_text():
    model = Model.from_counts(table(5), smoothing=JelinekMercer(heldout=HELDOUT))
    best = model.evaluate(HELDOUT).perplexity
    for weights in (0.3, 0.6, 0.9):
        assert best <= model.smoothed(JelinekMercer(weights)).evaluate(HELDOUT).perplexity


@pytest.mark.parametrize("name", ESTIMATORS)
def test_cutoff_survives_saving_and_smoothing(name, tmp_path):
    Model.from_counts(table(5)).save(tmp_path / "model.ngc")
    assert_same_model(Model.load(tmp_path / "model.ngc").smoothed(name), Model.from_counts(table(5), smoothing=name))


def test_cutoff_survives_merging():
    merged = Model.merge([Model.train(HELDOUT, 3), Model.from_counts(table(5))])
    assert_same_model(merged, Model.from_counts(Counter(table(5)) + count_ngrams(HELDOUT, 3)))


@pytest.mark.parametrize("orders", [(2,), (1, 2)])
def test_ends_of_sentences_without_markers_are_not_a_cutoff(orders):
    counts = Counter(g for tokens in ("aba", "ba", "ac") for n in orders for g in ngramc.ngrams(list(tokens), n))
    assert Model.from_counts(counts, smoothing="mle").prob("b", "a") == pytest.approx(0.5)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("name", NORMALISED)
def test_pruning_most_words_leaves_a_sum_of_one(name, order):
    assert_sums_to_one(Model.train(["a a b c d"], order, smoothing=name, prune=1), ["", "a"])
