"""Pruning by relative entropy, and mixing."""

import math
import pickle
import random
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
import reshaping_reference as plain
from conftest import CORPUS_C, as_lines, assert_same_model, random_corpus, write_lines

from ngramc import Model
from ngramc.smoothing import Mixture

BACKOFF_ESTIMATORS = ["modified-kneser-ney", "witten-bell", "good-turing"]

# Its unigrams sum to 0.7, what follows "a" sums to 1.3, and it gives probability to <s> but none to "never".
UNNORMALISED = """\\data\\
ngram 1=6
ngram 2=7
ngram 3=1

\\1-grams:
-1.0 <unk>
-1.0 <s> -0.3
-0.69897 </s>
-0.69897 a -0.2
-0.69897 b -inf
-inf never

\\2-grams:
-0.5 <s> <s>
-0.2 <s> a -0.1
-0.1 a b
-0.3 a a
-0.25 b </s>
-inf b a
-1.0 b never

\\3-grams:
-0.3 <s> a b

\\end\\
"""


def contexts_of(model, count=60):
    rng = random.Random(0)
    seen = sorted((ngram for ngram in plain.stored(model) if len(ngram) < model.order), key=str)
    tokens = [token for token in model.vocab if token in model]
    unseen = [tuple(rng.choices(tokens, k=model.order - 1)) for _ in range(10)]
    return [(), *rng.sample(seen, min(count, len(seen))), *unseen]


def assert_matches(model, reference):
    assert plain.stored(model) == pytest.approx(reference.probabilities, rel=1e-5, abs=1e-30)
    assert sum(model.ngram_counts) == len(reference.probabilities)
    for context in contexts_of(model):
        expected = [reference.prob(word, context) for word in reference.words]
        assert [model.prob(word, context) for word in reference.words] == pytest.approx(expected, rel=1e-3, abs=1e-6)


def assert_normalised(model):
    tokens = [token for token in model.vocab if isinstance(token, str) or token in model]  # not unused ids
    for context in contexts_of(model):
        assert math.fsum(model.prob(token, context) for token in tokens) == pytest.approx(1, abs=1e-5), context


def domain(seed, shift, **options):
    """Sentences whose words overlap with those of another `shift`."""
    return [[f"w{int(word[1:]) + shift}" for word in tokens] for tokens in random_corpus(seed, **options)]


def as_ids(sentences, step=3):
    return [[int(word[1:]) * step for word in tokens] for tokens in sentences]


def reloaded(model, path, **options):
    model.save(path, **options)
    return Model.load(path)


@pytest.fixture
def unnormalised(tmp_path):
    (tmp_path / "odd.arpa").write_text(UNNORMALISED)
    return Model.load(tmp_path / "odd.arpa")


@pytest.fixture(scope="module")
def books(shared_data):
    """The training and held-out lines of two books."""
    texts = [
        (shared_data / "text" / name).read_text("utf-8-sig") for name in ("tinyshakespeare.txt", "warandpeace.txt")
    ]
    lines = [[line for line in text.lower().splitlines() if line.strip()] for text in texts]
    return [(book[:-2000], book[-2000:]) for book in lines]


# Pruning


@pytest.mark.parametrize("has_counts", [True, False])
@pytest.mark.parametrize("smoothing", BACKOFF_ESTIMATORS)
@pytest.mark.parametrize("order", [2, 3, 5])
def test_pruning_matches_the_definition(order, smoothing, has_counts):
    sentences = random_corpus(order, sentences=80, words=20)
    model = Model.train(sentences, order, smoothing=smoothing)
    reference = plain.Backoff(plain.stored(model))
    history = partial(plain.frequency, sentences) if has_counts else partial(plain.chain_rule, reference)
    rises = plain.perplexity_rises(reference, history)
    model = model if has_counts else model.pruned(threshold=0)
    # Each threshold lies in a gap, so that rounding decides nothing.
    ranked = sorted(rises.values())
    gaps = [(low + high) / 2 for low, high in pairwise(ranked) if high > 1.01 * low > 1e-7]
    for threshold in gaps[len(gaps) // 4 :: len(gaps) // 4]:
        smaller = model.pruned(threshold=threshold)
        assert sum(smaller.ngram_counts) < sum(model.ngram_counts)
        assert_matches(smaller, plain.pruned(reference, rises, threshold))
        assert_normalised(smaller)
        assert_same_model(model.pruned(max_ngrams=sum(smaller.ngram_counts)), smaller)


@pytest.mark.parametrize("as_tokens", [list, as_ids])
def test_max_ngrams_is_met_exactly(as_tokens):
    model = Model.train(as_tokens(random_corpus(1, sentences=300, words=30)), 4)
    total = sum(model.ngram_counts)
    for limit in [*range(model.ngram_counts[0], total, 97), total - 1]:
        smaller = model.pruned(max_ngrams=limit)
        assert sum(smaller.ngram_counts) == len(plain.stored(smaller)) == limit
        assert list(smaller.vocab) == list(model.vocab)
    for limit in (total, total + 1, 10**30):
        assert model.pruned(max_ngrams=limit).ngram_counts == model.ngram_counts
    assert_normalised(model.pruned(max_ngrams=total // 3))


def test_ties_are_split_without_orphans():
    model = Model.train([[f"{column}{row}" for column in "abcd"] for row in range(8)], 4)
    for limit in range(model.ngram_counts[0], sum(model.ngram_counts)):
        ngrams = plain.stored(model.pruned(max_ngrams=limit))
        assert len(ngrams) == limit
        assert all(ngram[1:] in ngrams for ngram in ngrams if len(ngram) > 1)


def test_the_extreme_thresholds(model_c):
    before = plain.stored(model_c)
    assert plain.stored(model_c.pruned(threshold=0)) == before
    unigrams = model_c.pruned(threshold=math.inf)
    assert unigrams.ngram_counts == (model_c.ngram_counts[0], 0, 0)
    assert unigrams.prob("cat", "the") == model_c.prob("cat")
    assert_same_model(unigrams.pruned(threshold=1e-3), unigrams)
    assert plain.stored(model_c) == before


@pytest.mark.parametrize("order", [1, 20])
def test_extreme_orders(order):
    model = Model.train(random_corpus(2, sentences=10, max_length=25), order)
    assert_normalised(model.pruned(max_ngrams=100))
    assert_normalised(model.pruned(threshold=1e-3))
    assert_normalised(Model.mix([model, Model.train(CORPUS_C, 1)]))


def test_pruning_normalises_an_imported_model(unnormalised):
    assert_normalised(unnormalised.pruned(threshold=0))
    assert_normalised(unnormalised.pruned(threshold=0.05))
    for limit in range(6, 15):
        smaller = unnormalised.pruned(max_ngrams=limit)
        assert sum(smaller.ngram_counts) == limit
        assert_normalised(smaller)
    # Nothing else can give "never" any probability.
    assert unnormalised.pruned(threshold=100).prob("never", "b") == pytest.approx(0.1)


def test_pruning_beats_count_cutoffs_of_the_same_size(books):
    train, heldout = books[1]
    cut = Model.train(train, 4, prune=(0, 1))
    smaller = Model.train(train, 4).pruned(max_ngrams=sum(cut.ngram_counts))
    assert smaller.evaluate(heldout).perplexity < cut.evaluate(heldout).perplexity


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({}, "either threshold"),
        ({"threshold": 1e-7, "max_ngrams": 20}, "either threshold"),
        ({"threshold": -1}, "0 or more"),
        ({"threshold": math.nan}, "0 or more"),
        ({"threshold": "1e-7"}, "0 or more"),
        ({"max_ngrams": 20.5}, "whole number"),
        ({"max_ngrams": 3}, "all 9 unigrams"),
    ],
)
def test_bad_goals(model_c, goal, message):
    with pytest.raises(ValueError, match=message):
        model_c.pruned(**goal)


# Mixing


@pytest.mark.parametrize("smoothing", BACKOFF_ESTIMATORS)
@pytest.mark.parametrize("orders", [(3, 3), (1, 4), (4, 2), (2, 5, 3), (3,)])
def test_mixing_matches_the_definition(orders, smoothing):
    # With min_count, a part has contexts with <unk>, which stands for the words that only the others know.
    models = [
        Model.train(domain(seed, 4 * seed, words=25), order, smoothing=smoothing, min_count=1 + 2 * (seed != 1))
        for seed, order in enumerate(orders)
    ]
    given = [5, 2, 3][: len(models)]
    weights = [weight / sum(given) for weight in given]
    mixed = Model.mix(models, given)
    assert mixed.order == max(orders)
    assert mixed.smoothing.weights == pytest.approx(weights)
    assert list(mixed.vocab)[:-3] == sorted({word for model in models for word in list(model.vocab)[:-3]})
    assert_matches(mixed, plain.mixed(models, weights))
    assert_normalised(mixed)


def test_id_models_mix_as_text_does():
    corpora = domain(0, 0), domain(1, 7)
    text = Model.mix([Model.train(corpus, 3, min_count=8) for corpus in corpora], heldout=domain(2, 3))
    ids = Model.mix([Model.train(as_ids(corpus), 3, min_count=8) for corpus in corpora], heldout=as_ids(domain(2, 3)))
    assert ids.ngram_counts == text.ngram_counts
    assert 1 not in ids
    sentences = domain(3, 0, words=25)
    assert ids.score_batch(as_ids(sentences)) == pytest.approx(text.score_batch(sentences), abs=1e-4)
    assert_normalised(ids)


def test_fitted_weights_are_the_likeliest(tmp_path):
    models = [Model.train(domain(0, 0), 3), Model.train(domain(1, 6), 2)]
    heldout = [*domain(2, 0, sentences=30), *domain(3, 6, sentences=10), ["w0", "nobody's", "w17"]]
    known = {*models[0].vocab, *models[1].vocab}
    padded = [["<s>", *(word if word in known else "<unk>" for word in tokens), "</s>"] for tokens in heldout]

    def logprob(first):
        return sum(
            math.log(plain.mixture_prob(models, (first, 1 - first), tokens[i], tokens[:i]))
            for tokens in padded
            for i in range(1, len(tokens))
        )

    fitted = Model.mix(models, heldout=iter(heldout))
    best = fitted.smoothing.weights[0]
    assert logprob(best) > max(logprob(best - 1e-4), logprob(best + 1e-4))
    assert plain.stored(fitted) == pytest.approx(plain.stored(Model.mix(models, [best, 1 - best])))
    path = write_lines(tmp_path / "heldout.txt", ["", *as_lines(heldout)])
    assert Model.mix(models, heldout=path).smoothing == fitted.smoothing


def test_a_weight_of_zero_gives_its_words_nothing(model_c, tmp_path):
    mixed = Model.mix([Model.train(["the fox sat"], 2), model_c], [0, 1])
    assert mixed.score_batch(CORPUS_C) == pytest.approx(model_c.score_batch(CORPUS_C), abs=1e-5)
    assert mixed.prob("fox", "the") == 0
    assert_normalised(mixed)
    assert_normalised(mixed.pruned(threshold=1e-3))
    assert reloaded(mixed, tmp_path / "zero.arpa").prob("fox", "the") < 1e-90


def test_mixing_normalises_an_imported_model(unnormalised, model_c):
    assert_normalised(Model.mix([unnormalised]))
    assert_normalised(Model.mix([model_c, unnormalised], [0.1, 0.9]))
    assert_normalised(Model.mix([unnormalised, model_c], heldout=["a b a", "the cat never"]))


def test_trained_and_imported_models_mix(model_c, tmp_path):
    other = Model.train(["the fox ran", "a café"], 2)
    mixed = Model.mix([reloaded(other, tmp_path / "other.arpa"), model_c])
    assert mixed.tokenizer == "whitespace"
    assert plain.stored(mixed) == pytest.approx(plain.stored(Model.mix([other, model_c])), rel=1e-5)


@pytest.mark.parametrize("word", ["10\u00a0km", "cafe\u0301"])
def test_a_word_that_only_the_ascii_tokenizer_finds_stays_known(model_c, word):
    mixed = Model.mix([model_c, Model.train([f"the {word}"], tokenizer="ascii")])
    assert mixed.tokenizer == "ascii"
    assert mixed.evaluate([f"the {word} sat"]).oov == 0


def test_a_mixture_shows_its_weights_but_cannot_be_trained(model_c, tmp_path):
    mixed = Model.mix([model_c, Model.train(["the fox"])], np.array([3, 1]))
    for copy in (reloaded(mixed, tmp_path / "mixed.ngc"), pickle.loads(pickle.dumps(mixed))):
        assert copy.smoothing == Mixture((0.75, 0.25))
        assert_same_model(copy, mixed)
    assert Model.mix([model_c, model_c]).smoothing == Mixture([0.5, 0.5])
    with pytest.raises(ValueError, match=r"Model\.mix"):
        Model.train(CORPUS_C, smoothing=mixed.smoothing)
    with pytest.raises(ValueError, match="unknown smoothing"):
        model_c.smoothed("mixture")
    with pytest.raises(ValueError, match="needs counts"):
        mixed.count("the")


def test_a_mixture_of_two_books_beats_both(books):
    # One vocabulary for all: a model that calls more words unknown would otherwise look better.
    vocab = {word for train, _ in books for line in train for word in line.split()}
    models = [Model.train(train, 3, vocab=vocab) for train, _ in books]
    heldout = [line for _, lines in books for line in lines]
    mixed = Model.mix(models, heldout=heldout[::2])
    assert mixed.evaluate(heldout[1::2]).perplexity < 0.8 * min(m.evaluate(heldout[1::2]).perplexity for m in models)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"weights": [1]}, ValueError, "2 numbers"),
        ({"weights": [-1, 2]}, ValueError, "none negative"),
        ({"weights": [0, 0]}, ValueError, "not all 0"),
        ({"weights": [math.nan, 1]}, ValueError, "2 numbers"),
        ({"weights": 0.5}, TypeError, "a number for each model"),
        ({"weights": {0: 0.5, 1: 0.5}}, TypeError, "a number for each model"),
        ({"weights": [1, 1], "heldout": CORPUS_C}, ValueError, "either weights or heldout"),
        ({"heldout": ["", " "]}, ValueError, "no sentences"),
    ],
)
def test_bad_weights(model_c, options, error, message):
    with pytest.raises(error, match=message):
        Model.mix([model_c, model_c], **options)


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        (CORPUS_C, {"tokenizer": "words"}, "tokenizers"),
        (CORPUS_C, {"tokenizer": "chars"}, "tokenizers"),
        (CORPUS_C, {"lowercase": True}, "lowercase"),
        ([[1, 2, 3]], {}, "ids"),
    ],
)
def test_models_that_read_text_differently_do_not_mix(model_c, corpus, options, message):
    with pytest.raises(ValueError, match=message):
        Model.mix([model_c, Model.train(corpus, **options)])


# Both


@pytest.mark.parametrize("smoothing", ["stupid-backoff", "add-k", "laplace", "mle"])
def test_what_arpa_cannot_express_is_refused(model_c, smoothing):
    model = model_c.smoothed(smoothing)
    with pytest.raises(ValueError, match="needs a backoff model"):
        model.pruned(threshold=1e-3)
    with pytest.raises(ValueError, match="needs a backoff model"):
        Model.mix([model_c, model])


@pytest.mark.parametrize("threshold", [0, 1e-3, 3e-3, math.inf])
def test_kenlm_agrees_on_the_results(kenlm, tmp_path, threshold):
    models = [Model.train(domain(0, 0), 4), Model.train(domain(1, 5), 3)]
    lines = as_lines(domain(2, 0, words=20))
    for model in (models[0].pruned(threshold=threshold), Model.mix(models).pruned(threshold=threshold)):
        model.save(tmp_path / "model.arpa")
        peer = kenlm.Model(str(tmp_path / "model.arpa"))
        assert list(map(peer.score, lines)) == pytest.approx(model.score_batch(lines), abs=1e-4)


def test_compact_models_are_pruned_and_mixed(model_c, tmp_path):
    compact = reloaded(Model.train(random_corpus(0, sentences=400, words=30), 3), tmp_path / "small.ngc", compact=True)
    smaller = compact.pruned(max_ngrams=300)
    assert sum(smaller.ngram_counts) == 300
    assert_normalised(smaller)
    mixed = Model.mix([compact, model_c], heldout=["w0 w1", "the cat"])
    assert mixed.prob("w1", "w0") == pytest.approx(mixed.smoothing.weights[0] * compact.prob("w1", "w0"), rel=1e-4)
    assert_normalised(mixed)
    assert reloaded(mixed, tmp_path / "mixed.ngc", compact=True).smoothing == mixed.smoothing


def test_large_models_are_exact_in_any_number_of_threads():
    rng = np.random.default_rng(0)
    models = [Model.train(rng.zipf(1.3, (12_000, 20)) % size, 4) for size in (3000, 5000)]
    sentences = rng.zipf(1.3, (2000, 20)) % 5000
    mixed = [Model.mix(models, [0.3, 0.7], threads=threads) for threads in (1, 3)]
    smaller = [mixed[0].pruned(max_ngrams=200_000, threads=threads) for threads in (1, 3)]
    for one, several in (mixed, smaller):
        assert one.score_batch(sentences).tolist() == several.score_batch(sentences).tolist()
    for index, (ngram, logprob, _) in enumerate(smaller[0].entries(4)):
        if index % 20 == 0:
            parts = [model.prob(ngram[-1], ngram[:-1]) * (ngram[-1] in model) for model in models]
            assert 10**logprob == pytest.approx(0.3 * parts[0] + 0.7 * parts[1], rel=1e-5)
