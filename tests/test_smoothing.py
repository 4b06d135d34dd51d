"""Every estimator against its formula, with given and fitted parameters."""

import dataclasses
import itertools
import math

import pytest
from conftest import (
    CORPUS_C,
    as_lines,
    assert_matches_reference,
    assert_same_model,
    assert_sums_to_one,
    random_corpus,
    sample_contexts,
    write_lines,
)
from reference import ESTIMATORS, INTERPOLATED, NORMALISED, Reference

from ngramc import Model
from ngramc.smoothing import (
    MLE,
    AbsoluteDiscounting,
    AddK,
    GoodTuring,
    JelinekMercer,
    KneserNey,
    Laplace,
    ModifiedKneserNey,
    StupidBackoff,
    WittenBell,
)

CORPORA = {
    "one word": [["a"]],
    "one line repeated": [["a", "b", "a"]] * 20,
    "every bigram seen": random_corpus(0, sentences=80, words=2),
    "dense": random_corpus(1, sentences=150, words=6),
    "sparse": random_corpus(2, sentences=120, words=30),
    "with <unk>": [[t.replace("w1", "<unk>") for t in s] for s in random_corpus(3, words=4)],
}
QUERIES = random_corpus(9, sentences=6, words=8, max_length=12)
HELDOUT = random_corpus(8, sentences=200, words=30)


def reference_for(model, corpus, name, **options):
    """The reference for a model trained with the estimator's defaults."""
    weights = model.smoothing.weights if name == "jelinek-mercer" else None
    return Reference(corpus, model.order, name, weights=weights, **options)


@pytest.mark.parametrize("order", [1, 2, 4])
@pytest.mark.parametrize("kind", CORPORA)
@pytest.mark.parametrize("name", ESTIMATORS)
def test_estimator_equals_the_reference(name, kind, order):
    corpus = CORPORA[kind]
    model = Model.train(corpus, order, smoothing=name)
    reference = reference_for(model, corpus, name)
    assert_matches_reference(model, reference, corpus[:3] + QUERIES)
    if name in NORMALISED:
        assert_sums_to_one(model, sample_contexts(reference, seed=1))


@pytest.mark.parametrize(
    ("smoothing", "name", "parameters"),
    [
        (MLE(), "mle", {}),
        (Laplace(), "laplace", {}),
        (WittenBell(), "witten-bell", {}),
        (AddK(2.5), "add-k", {"k": 2.5}),
        (AddK(1e-9), "add-k", {"k": 1e-9}),
        (GoodTuring(max_count=2), "good-turing", {"max_count": 2}),
        (GoodTuring(max_count=20), "good-turing", {"max_count": 20}),
        (StupidBackoff(0.1), "stupid-backoff", {"alpha": 0.1}),
        (AbsoluteDiscounting(0.3), "absolute", {"discount": [0.3] * 3}),
        (AbsoluteDiscounting((0.1, 1.0, 0.5)), "absolute", {"discount": [0.1, 1.0, 0.5]}),
        (KneserNey(0.9), "kneser-ney", {"discount": [0.9] * 3}),
        (KneserNey([0.2, 0.4, 0.6]), "kneser-ney", {"discount": [0.2, 0.4, 0.6]}),
        (
            ModifiedKneserNey((0.4, 1.2, 2)),
            "modified-kneser-ney",
            {"discounts": [(0.4, 1.2, 2)] * 3},
        ),
        (
            ModifiedKneserNey([(0.1, 0.2, 0.3), (1, 2, 3), (0.7, 1, 1.2)]),
            "modified-kneser-ney",
            {"discounts": [(0.1, 0.2, 0.3), (1, 2, 3), (0.7, 1, 1.2)]},
        ),
        (JelinekMercer(0.6), "jelinek-mercer", {"weights": [0.6] * 3}),
        (JelinekMercer((0.9, 0.5, 0.2)), "jelinek-mercer", {"weights": [0.9, 0.5, 0.2]}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_given_parameters_are_used(smoothing, name, parameters):
    corpus = CORPORA["sparse"]
    model = Model.train(corpus, 3, smoothing=smoothing)
    assert type(model.smoothing) is type(smoothing)
    assert_matches_reference(model, Reference(corpus, 3, name, **parameters), QUERIES)


@pytest.mark.parametrize("seed", range(25))
def test_katz_is_sound_on_small_corpora(seed):
    corpus = random_corpus(seed, sentences=3 + 2 * seed, words=3 + seed % 7)
    model = Model.train(corpus, 3, smoothing="good-turing")
    reference = Reference(corpus, 3, "good-turing")
    assert_sums_to_one(model, reference.followers)
    assert_matches_reference(model, reference, QUERIES)
    assert all(map(math.isfinite, model.score_batch(QUERIES)))


@pytest.mark.parametrize("prune", [(0, 1), (0, 0, 2), (1, 1, 3), (2,), (0, 1000)], ids=str)
@pytest.mark.parametrize("name", [*INTERPOLATED, "good-turing", "stupid-backoff"])
def test_pruned_estimator_equals_the_reference(name, prune):
    corpus = CORPORA["sparse"]
    model = Model.train(corpus, 3, smoothing=name, prune=prune)
    reference = reference_for(model, corpus, name, prune=prune)
    assert_matches_reference(model, reference, corpus[:3] + QUERIES)


@pytest.mark.parametrize("prune", [(0, 1), (2, 2, 3)], ids=str)
@pytest.mark.parametrize("name", NORMALISED)
def test_pruned_estimator_sums_to_one(name, prune):
    model = Model.train(CORPORA["sparse"], 3, smoothing=name, prune=prune)
    assert_sums_to_one(model, sample_contexts(Reference(CORPORA["sparse"], 3)))


def test_textbook_example():
    corpus = [
        "I love natural language processing",
        "language is key to processing",
        "processing language requires knowledge",
    ]
    mle = Model.train(corpus, 2, smoothing="mle")
    assert mle.prob("processing", "language") == pytest.approx(1 / 3)
    assert mle.smoothed("laplace").prob("processing", "language") == pytest.approx(2 / 15)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_unknown_word_is_possible_except_under_mle(name):
    model = Model.train(CORPUS_C, smoothing=name)
    assert math.isfinite(model.score("the fox sat")) == (name != "mle")
    assert [row.oov for row in model.token_scores("the fox sat")] == [False, True, False, False]


def test_impossible_sentence_has_infinite_perplexity():
    model = Model.train(CORPUS_C, smoothing="mle")
    assert model.score("the ran") == -math.inf
    assert model.perplexity("the ran") == model.perplexity_batch(["the ran"])[0] == math.inf


def test_stupid_backoff_has_no_perplexity():
    model = Model.train(CORPUS_C, smoothing="stupid-backoff")
    for ask in (
        lambda: model.perplexity("the cat"),
        lambda: model.perplexity_batch(CORPUS_C),
        lambda: model.evaluate(CORPUS_C).perplexity,
    ):
        with pytest.raises(ValueError, match="probabilit"):
            ask()


@pytest.mark.parametrize("kind", CORPORA)
@pytest.mark.parametrize("name", ["absolute", "kneser-ney"])
def test_fitted_discounts_are_visible(name, kind):
    fitted = Model.train(CORPORA[kind], smoothing=name).smoothing.discount
    assert fitted == pytest.approx(Reference(CORPORA[kind], 3, name).discount)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_fitted_smoothing_reproduces_the_model(name):
    model = Model.train(CORPORA["sparse"], smoothing=name)
    assert_same_model(Model.train(CORPORA["sparse"], smoothing=model.smoothing), model)
    assert hash(model.smoothing) == hash(dataclasses.replace(model.smoothing))


def test_smoothing_objects_are_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        AddK().k = 2


def phrases(seed, sentences):
    """Text in which each order helps: random words, each followed by its own fixed tail."""
    corpus = random_corpus(seed, sentences, words=60, max_length=4)
    return [[t for word in s for t in (word, "of", word[-1])[: len(word)]] for s in corpus]


def test_weights_fitted_on_heldout_text_maximise_its_likelihood():
    corpus, heldout = phrases(0, 150), phrases(1, 100)
    model = Model.train(corpus, smoothing=JelinekMercer(heldout=heldout))
    best = model.evaluate(heldout).perplexity
    for level, step in itertools.product(range(3), (-0.05, 0.05)):
        weights = list(model.smoothing.weights)
        weights[level] = min(max(weights[level] + step, 0.001), 0.999)
        rival = Reference(corpus, 3, "jelinek-mercer", weights=weights)
        assert best <= rival.perplexity(heldout) * 1.0005


def test_heldout_text_is_any_corpus_and_is_split_as_in_training(tmp_path):
    def weights(heldout):
        smoothing = JelinekMercer(heldout=heldout)
        return Model.train(phrases(0, 150), lowercase=True, smoothing=smoothing).smoothing.weights

    lines = as_lines(phrases(1, 100))
    path = write_lines(tmp_path / "heldout.txt", [line.upper() for line in lines])
    assert weights(path) == weights(str(path)) == weights(iter(lines)) == weights(lines)


def test_weights_fitted_on_the_training_text_do_not_overfit_it():
    corpus, heldout = phrases(0, 400), phrases(1, 400)
    model = Model.train(corpus, 5, smoothing="jelinek-mercer")
    best = model.smoothed(JelinekMercer(heldout=heldout))
    assert model.evaluate(heldout).perplexity < 1.05 * best.evaluate(heldout).perplexity


@pytest.mark.parametrize("source", ["modified-kneser-ney", "mle", "stupid-backoff"])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_smoothed_equals_training_and_leaves_the_original(name, source, tmp_path):
    corpus = CORPORA["sparse"]
    original, expected = (Model.train(corpus, smoothing=s) for s in (source, name))
    original.save(tmp_path / "model.ngc")
    before = original.score_batch(HELDOUT).tolist()
    for model in (original, Model.load(tmp_path / "model.ngc")):
        smoothed = model.smoothed(name)
        assert smoothed.smoothing == expected.smoothing
        assert smoothed.score_batch(HELDOUT).tolist() == expected.score_batch(HELDOUT).tolist()
        assert model.score_batch(HELDOUT).tolist() == before


def test_unknown_name_lists_the_known_ones(model_c):
    for ask in (lambda s: Model.train(CORPUS_C, smoothing=s), model_c.smoothed):
        with pytest.raises(ValueError, match="kneser_nay") as error:
            ask("kneser_nay")
        assert all(name in str(error.value) for name in ESTIMATORS)


@pytest.mark.parametrize(
    ("kind", "parameter", "value"),
    [
        *((AddK, "k", k) for k in (0, -1, math.nan, math.inf)),
        *((StupidBackoff, "alpha", alpha) for alpha in (0, -0.4, math.nan, math.inf)),
        (GoodTuring, "max_count", -1),
        *((KneserNey, "discount", d) for d in (-0.1, 1.5, math.nan, (0.5, 0.5), ())),
        (AbsoluteDiscounting, "discount", (0.5, 0.5, 0.5, 0.5)),
        *((ModifiedKneserNey, "discounts", d) for d in ((0.5, 1), (1.5, 1, 1), (0.5, 1, -1))),
        (ModifiedKneserNey, "discounts", [(0.5, 1, 1.5)] * 2),
        *((JelinekMercer, "weights", w) for w in (-0.1, 1.1, math.nan, (0.5, 0.5))),
        (JelinekMercer, "heldout", []),
    ],
)
def test_bad_parameter_is_named(kind, parameter, value):
    with pytest.raises(ValueError, match=parameter.replace("heldout", "held-?out")):
        Model.train(CORPUS_C, 3, smoothing=kind(**{parameter: value}))


def test_weights_and_heldout_exclude_each_other():
    with pytest.raises(ValueError, match="heldout"):
        Model.train(CORPUS_C, smoothing=JelinekMercer(weights=0.5, heldout=CORPUS_C))
