"""Explaining a probability."""

import html.parser
import math
import pickle
import random
from collections import Counter
from pathlib import Path

import pytest
from conftest import random_corpus

import ngramc
from ngramc import Explanation, Model, smoothing
from ngramc._estimating.parameters import LmplzKneserNey

SAM = ["I am Sam", "Sam I am", "I do not like green eggs and ham"]
CORPUS = random_corpus(3, 300, 25)
BACKOFF_FORMS = [smoothing.ModifiedKneserNey, smoothing.KneserNey, smoothing.WittenBell, smoothing.AbsoluteDiscounting]
ESTIMATORS = [*smoothing.NAMES, *(form(interpolate=False) for form in BACKOFF_FORMS)]
COUNTS = Counter(ngram for line in CORPUS for n in (1, 2, 3) for ngram in ngramc.ngrams(line, n, pad=True))


def explanations(model):
    rng, tokens = random.Random(0), [*model.vocab, 10**6 if model._vocabulary.holds_ids else "zz"]
    stored = [ngram for ngram in COUNTS if all(token in model.vocab for token in ngram)]
    for *context, token in [*rng.sample(stored, min(len(stored), 60)), *([each] for each in tokens[-5:])]:
        yield token, context, model.explain(token, context)
    for _ in range(150):
        token, *context = rng.choices(tokens, k=rng.randint(1, 5))
        yield token, context, model.explain(token, context)


def check_adds_up(model):
    for token, context, explanation in explanations(model):
        assert explanation.prob == explanation.rows[-1].prob == model.prob(token, context)
        assert explanation.rows[-1].order == min(len(context) + 1, model.order)
        assert sum(row.contribution for row in explanation.rows) == pytest.approx(explanation.prob, rel=2e-5, abs=1e-90)
        below = 0
        for row in explanation.rows:
            assert row.prob == pytest.approx(row.share + row.backoff * below, rel=2e-5, abs=1e-90), explanation
            below = row.prob
            if row.raw and token != "<s>":
                weight = model.smoothing.weights[row.order - 1] if model.smoothing.name == "jelinek-mercer" else 1
                assert row.share == pytest.approx(weight * (row.adjusted - row.discount) / row.divisor, rel=2e-5)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_every_estimator_adds_up(estimator):
    check_adds_up(Model.train(CORPUS, 3, smoothing=estimator))
    check_adds_up(Model.train(CORPUS, 1, smoothing=estimator, vocab=["w0", "w1", "never"]))
    cut = {ngram: count for ngram, count in COUNTS.items() if count > 2 or len(ngram) == 1}
    check_adds_up(Model.from_counts(cut, smoothing=estimator))


@pytest.mark.parametrize("options", [{"vocab_pad": 500}, {"interpolate_unigrams": False}])
def test_the_options_of_lmplz_add_up(options):
    check_adds_up(Model.train(CORPUS, smoothing=LmplzKneserNey(**options)))


def test_ids_add_up():
    check_adds_up(Model.train([[1, 2, 3], [1, 4, 3], [1, 2, 9]], vocab=[1, 2, 3, 9]))


def test_counts_are_those_of_the_text():
    preceding = Counter(ngram[1:] for ngram in COUNTS)
    for token, _, explanation in explanations(Model.train(CORPUS)):
        for row in explanation.rows:
            if row.order and token != "<s>":
                ngram = (*row.context, explanation.token)
                assert row.raw == COUNTS[ngram]
                assert row.adjusted == (COUNTS if row.order == 3 or ngram[0] == "<s>" else preceding)[ngram]


def test_models_without_counts():
    model = Model.train(CORPUS)
    others = [model.pruned(threshold=1e-3), Model.train(CORPUS, prune=[0, 1]), Model.mix([model, Model.train(SAM, 2)])]
    for other in [*others, model.restricted(["w0", "w1", "w2"])]:
        check_adds_up(other)
    assert "without counts" in str(others[0].explain("w0", "w1"))
    assert "divisor" not in str(others[0].explain("w0", "w1"))


@pytest.mark.parametrize("name", ["m.ngc", "m.arpa", "m.klm", "m.trie", "compact.ngc", "compact.trie"])
def test_every_kind_of_file(name, tmp_path):
    Model.train(CORPUS).save(tmp_path / name, compact=name.startswith("compact"))
    check_adds_up(Model.load(tmp_path / name, mmap=name != "m.arpa"))


@pytest.mark.parametrize("estimator", ["laplace", "stupid-backoff", "mle"])
def test_other_rules_without_counts(estimator):
    check_adds_up(Model.train(CORPUS, smoothing=estimator, prune=[0, 1]))


def test_kneser_ney_by_hand():
    explanation = Model.train(SAM, 2, smoothing=smoothing.KneserNey(0.75)).explain("am", "so Sam said I")
    assert (explanation.token, explanation.context) == ("am", ("I",))
    even, unigram, bigram = explanation.rows
    assert even.prob == 1 / 12
    assert unigram[2:8] == pytest.approx((2, 1, 0.75, 15, 0.25 / 15, 0.75 * 11 / 15))
    assert bigram[2:8] == pytest.approx((2, 2, 0.75, 3, 1.25 / 3, 0.5))
    assert pickle.loads(pickle.dumps(explanation)) == explanation
    assert isinstance(explanation, Explanation)


def test_add_one_by_hand():
    model = Model.train(SAM, 2, smoothing="laplace")
    assert model.explain("ham", "I").rows[-1][2:7] == pytest.approx((0, 0, -1, 15, 1 / 15))
    assert model.explain("ham", "zz").rows[-1][2:7] == pytest.approx((0, 0, -1, 12, 1 / 12))


def test_the_manual_shows_what_is_printed():
    printed = str(Model.train(SAM, 2, smoothing=smoothing.KneserNey(0.75)).explain("am", "I"))
    assert printed in (Path(__file__).parent.parent / "docs/textbook.md").read_text("utf-8")


def test_a_cutoff_joins_the_divisor():
    model = Model.from_counts({"owl": 1000, "hoots": 500, "sleeps": 500, "owl hoots": 50}, smoothing="mle")
    assert model.explain("hoots", "owl").rows[-1][2:7] == pytest.approx((50, 50, 0, 1000, 0.05))


def test_tokens_are_shown_as_the_model_sees_them():
    explanation = Model.train(SAM, tokenizer="chars", lowercase=True).explain("A", "Q ")
    assert str(explanation).startswith("P(a | <unk> ' ') = ")
    assert math.isclose(Model.train(SAM).explain("<s>", "I").prob, 0)
    with pytest.raises((TypeError, ValueError)):
        Model.train(SAM).explain("two words")


def test_users_text_stays_text():
    tokens = ["<script>", "\x1b[2J$x$&amp;"]
    explanation = Model.train([tokens]).explain(tokens[0], tokens[1:])
    assert "\x1b" not in str(explanation)
    tags, texts, parser = set(), [], html.parser.HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(explanation._repr_html_())
    assert tags == {"div", "p", "table", "tr", "th", "td", "span"}
    assert r"P(<script> | \x1b[2J$x$&amp;)" in "".join(texts)
