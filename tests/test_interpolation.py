"""Per-token interpolation, and models from other libraries. None of this needs PyTorch."""

import math
import pickle
from collections import Counter

import numpy as np
import pytest
from conftest import CORPUS_C, as_lines, random_corpus, run_python, write_lines
from consistency import assert_queries_agree
from kenlm_output import kenlm_output

from ngramc import Model, tasks
from ngramc.interpolation import ExternalModel, Interpolation

SIZE, BOS, EOS = 9, 7, 8
TABLE = np.random.default_rng(0).normal(size=(SIZE, SIZE))


def logits(ids):
    """Stands in for a transformer: each row depends on all the ids up to it."""
    return np.cumsum(TABLE[ids], axis=0).astype(np.float32) / 2


def outside_logprob(inputs, target):
    row = [math.exp(value) for value in logits(inputs)[-1]]
    return math.log10(row[target] / sum(row))


class Foreign:
    """A user's own class, with a vocabulary in an order of its own."""

    tokenizer, lowercase = "whitespace", False

    def __init__(self, model):
        self.model, self.vocab = model, list(model.vocab)[::-1]

    def token_scores_batch(self, sentences, bos, eos):
        return self.model.token_scores_batch(sentences, bos, eos)

    def distribution(self, context):
        return self.model.distribution(context)[::-1]


@pytest.fixture(scope="module")
def parts():
    """Each knows a word that the other does not."""
    return [Model.train([*random_corpus(1), ["left"]], 3), Model.train([*random_corpus(2), ["right"]], 2)]


@pytest.mark.parametrize("bos", [True, False])
@pytest.mark.parametrize("eos", [True, False])
@pytest.mark.parametrize(
    "sentence", ["w0 w1 w3", "", "left w0 right zz <unk>", "<s> w1 </s>", "w1 <s> w2 </s> w0", "<s>", ["w2", "zz"]]
)
def test_each_token_gets_the_weighted_mean(parts, sentence, bos, eos):
    expected = []
    for scores in zip(*(model.token_scores(sentence, bos, eos) for model in parts), strict=True):
        oov = all(score.oov for score in scores)
        mean = sum(w * 10**score.logprob for w, score in zip([0.75, 0.25], scores, strict=True) if score.oov == oov)
        expected.append((scores[0].token, pytest.approx(math.log10(mean)), 0, oov))
    assert Interpolation(parts, [3, 1]).token_scores(sentence, bos, eos) == expected


def test_queries_agree_with_one_another(parts):
    mixture = Interpolation(parts, [0.6, 0.4])
    assert list(mixture.vocab) == list(Model.merge([parts[0], Model.train(["right"])]).vocab)
    assert_queries_agree(mixture, [*random_corpus(3, 5), ["left", "zz", "right"]])


def test_a_mixture_of_one_answers_as_the_model_does(tmp_path):
    model = Model.train(["The cat sat, and the dog ran.", "The café shut."], tokenizer="words", lowercase=True)
    mixture = Interpolation([model])
    lines = ["The CAT ran.", "", "<s> A zebra!", "the cafe\u0301 </s>"]
    for bos, eos in [(True, True), (False, False)]:
        assert mixture.score_batch(lines, bos, eos) == pytest.approx(model.score_batch(lines, bos, eos))
    for prompt, prefix in [("The", ""), ("the", "CA"), ("the café shut.", "<"), ("", "q")]:
        expected = model.predict(prompt, 50, prefix=prefix)
        assert dict(mixture.predict(prompt, 50, prefix=prefix)) == pytest.approx(dict(expected), rel=1e-5)
    assert mixture.sample("the dog", temperature=0) == model.sample("the dog", temperature=0) == "ran."
    ours, theirs = (each.evaluate(write_lines(tmp_path / "test.txt", lines), top_k=2) for each in (mixture, model))
    assert ours.matches == ()
    assert vars(ours) | {"matches": None} == pytest.approx(vars(theirs) | {"matches": None})
    assert mixture.score_batch([]).shape == (0,)
    assert "Cat" in mixture
    assert "zebra" not in mixture


def test_fitted_weights_are_the_likeliest(parts):
    heldout = as_lines(random_corpus(1)[:20] + random_corpus(2)[:30])
    fitted = Interpolation(parts, heldout=iter(heldout))
    grid = {w: Interpolation(parts, [w, 1 - w]).evaluate(heldout).logprob for w in np.linspace(0, 1, 51)}
    assert fitted.weights[0] == pytest.approx(max(grid, key=grid.get), abs=0.02)
    assert fitted.evaluate(heldout).logprob >= max(grid.values()) - 1e-6
    assert 0.1 < fitted.weights[0] < 0.9


def test_a_model_without_weight_has_no_say(parts):
    assert Interpolation(parts, [1, 0]).score("w0 right") == pytest.approx(parts[0].score("w0 right"))


def test_mixtures_nest_pickle_and_take_any_class(parts):
    flat = Interpolation(parts, [0.25, 0.75])
    nested, foreign = (
        Interpolation([Interpolation(parts), parts[1]]),
        Interpolation([Foreign(parts[0]), parts[1]], [1, 3]),
    )
    for other in (nested, foreign, pickle.loads(pickle.dumps(flat))):
        assert other.score("left w0 right zz") == pytest.approx(flat.score("left w0 right zz"))
        assert other.distribution("<s> right") == pytest.approx(flat.distribution("<s> right"))
        assert other.sample("w0", min_tokens=20, seed=1) == flat.sample("w0", min_tokens=20, seed=1)


def test_rank_takes_a_mixture(model_c):
    ranked = tasks.rank(Interpolation([model_c, Model.train(CORPUS_C, 1)]), ["sat cat the", "the cat sat"])
    assert ranked[0][0] == "the cat sat"


@pytest.mark.parametrize(
    "options", [{}, {"temperature": 0.5}, {"top_k": 3}, {"top_p": 0.6}, {"temperature": 2, "top_k": 5, "top_p": 0.7}]
)
def test_samples_follow_the_distribution(parts, options):
    mixture, draws = Interpolation(parts), 600
    offered = [pair for pair in mixture.predict("w0", 99) if pair[0] != "</s>"][: options.get("top_k")]
    weights = {token: prob ** (1 / options.get("temperature", 1)) for token, prob in offered}
    kept = {}
    for token, weight in weights.items():
        if sum(kept.values()) < options.get("top_p", 1) * sum(weights.values()):
            kept[token] = weight
    seen = Counter(mixture.sample("w0", max_tokens=1, min_tokens=1, seed=seed, **options) for seed in range(draws))
    expected = {token: draws * weight / sum(kept.values()) for token, weight in kept.items()}
    assert set(seen) <= set(kept)
    assert sum((seen[token] - count) ** 2 / count for token, count in expected.items()) < 12 + 2 * len(kept)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m: Interpolation(m), TypeError, "list of models"),
        (lambda m: Interpolation([]), ValueError, "at least one"),
        (lambda m: Interpolation([m, "news.ngc"]), TypeError, "Model.load"),
        (lambda m: Interpolation([m, m], [1]), ValueError, "2 numbers"),
        (lambda m: Interpolation([m, m], [1, 1], heldout=CORPUS_C), ValueError, "not both"),
        (lambda m: Interpolation([m, m], heldout=[" "]), ValueError, "no sentences"),
        (lambda m: Interpolation([m, Model.train(CORPUS_C, tokenizer="chars")]), ValueError, "text differently"),
        (lambda m: Interpolation([m, Model.train(CORPUS_C, lowercase=True)]), ValueError, "same lowercase="),
        (lambda m: Interpolation([m, Model.train([[1, 2]])]), ValueError, "some hold ids"),
        (lambda m: Interpolation([m, m.smoothed("stupid-backoff")]), ValueError, "not probabilities"),
        (lambda m: Interpolation([m]).score_batch("the cat"), TypeError, "use score"),
        (lambda m: Interpolation([m]).score(CORPUS_C), TypeError, "score_batch"),
        (lambda m: Interpolation([m]).score([1, 2]), TypeError, "holds text"),
        (lambda m: Interpolation([m]).sample(temperature=-1), ValueError, "temperature"),
        (lambda m: Interpolation([m]).predict("the", 0), ValueError, "k must"),
        (lambda m: ExternalModel(lambda ids: logits(ids)[None], bos=BOS, eos=EOS), ValueError, "batch axis"),
        (lambda m: ExternalModel(logits, bos=BOS, eos=SIZE), ValueError, "eos must"),
        (lambda m: ExternalModel(logits, bos=BOS, eos=EOS).score("the cat"), TypeError, "encode the text"),
    ],
)
def test_mistakes_are_named(model_c, call, error, message):
    with pytest.raises(error, match=message):
        call(model_c)


def test_an_imported_model_mixes_with_a_trained_one(model_c):
    mixture = Interpolation([Model.train(CORPUS_C, tokenizer="ascii"), model_c])
    assert mixture.score("the\u00a0cat sat") == pytest.approx(model_c.score("the cat sat"))


def test_a_part_is_not_shown_words_that_it_would_refuse_or_respell():
    odd = Model.train([["New York", "cafe\u0301"]] * 5, tokenizer="ascii")
    plain = Model.train(["caf\u00e9 au lait"])
    mixture = Interpolation([odd, plain])
    assert any("New York" in mixture.sample(seed=seed) for seed in range(20))
    assert mixture.score(["New York"], eos=False) == pytest.approx(math.log10(odd.prob("New York", "<s>") / 2))
    assert mixture.distribution(["New York"]).sum() == pytest.approx(1)


def test_weights_in_the_wrong_place_are_refused(parts):
    with pytest.raises(TypeError, match="list of their weights"):
        Interpolation(dict(zip(parts, [0.9, 0.1], strict=True)))
    for mix in (Interpolation, Model.mix):
        with pytest.raises(TypeError, match="heldout="):
            mix(parts, ["w0 w1", "w1 w2"])


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
def test_logits_that_make_no_distribution_are_refused(value):
    model = ExternalModel(lambda ids: np.full((len(ids), SIZE), value), bos=BOS, eos=EOS)
    for query in (model.score, model.sample):
        with pytest.raises(ValueError, match="float32"):
            query([1])


def test_a_kenlm_probing_file_takes_part_in_scoring(parts, tmp_path):
    probing, arpa = (Model.load(kenlm_output("exported", form, tmp_path)) for form in ("probing", "arpa"))
    expected = Interpolation([arpa, parts[1]]).score("w20 w0 right zz")
    assert Interpolation([probing, parts[1]]).score("w20 w0 right zz") == pytest.approx(expected)


def test_an_external_model_scores_by_its_logits():
    model = ExternalModel(logits, bos=BOS, eos=EOS)
    expected = [outside_logprob([BOS], 3), outside_logprob([BOS, 3], 1), outside_logprob([BOS, 3, 1], EOS)]
    scores = model.token_scores(np.array([3, 1]))
    assert [score.token for score in scores] == [3, 1, "</s>"]
    assert [score.logprob for score in scores] == pytest.approx(expected)
    assert model.token_scores([99])[0] == (99, -math.inf, 0, True)
    assert pickle.loads(pickle.dumps(model)).score([3, 1]) == model.score([3, 1])


@pytest.mark.parametrize("size", [2, 5, 70])
def test_a_long_sentence_is_read_in_windows(size):
    def limited(ids):
        assert len(ids) <= size
        return logits(ids)

    model, sentence = ExternalModel(limited, bos=BOS, eos=EOS, context_size=size), [1, 2, 3, 4, 0] * 30
    assert_queries_agree(model, [sentence])
    inputs = [BOS, *sentence]
    possible = [outside_logprob(inputs[-kept:], EOS) for kept in range(size // 2 + 1, size + 1)]
    assert pytest.approx(model.token_scores(sentence)[-1].logprob) in possible


def test_an_external_model_mixes_with_an_ngram_of_its_ids():
    outside = ExternalModel(logits, bos=BOS, eos=EOS)
    ngram = Model.train([[0, 1, 2, 4], [0, 1, 4]] * 5, vocab=range(SIZE))
    heldout = [[0, 1, 2, 4]] * 10 + [outside.sample(min_tokens=1, max_tokens=6, seed=seed) for seed in range(10)]
    mixture = Interpolation([outside, ngram], heldout=heldout)
    assert mixture.evaluate(heldout).perplexity < min(part.evaluate(heldout).perplexity for part in (outside, ngram))
    assert_queries_agree(mixture, heldout[8:13])


def test_pytorch_is_needed_only_for_the_lstm():
    output = run_python("""
        import sys
        sys.modules["torch"] = None
        import ngramc.interpolation
        try:
            import ngramc.neural
        except ImportError as error:
            print(error)
    """)
    assert "pip install torch" in output


@pytest.mark.parametrize("precision", ["bfloat16", "float16", "float64"])
def test_logits_may_be_tensors_of_any_precision(precision):
    torch = pytest.importorskip("torch")
    table = torch.tensor(TABLE, dtype=getattr(torch, precision), requires_grad=True)
    model = ExternalModel(lambda ids: table[ids], bos=BOS, eos=EOS)
    nats = table.double().log_softmax(1)[[BOS, 3, 1], [3, 1, EOS]].sum().item()
    assert model.score([3, 1]) == pytest.approx(nats / np.log(10), abs=1e-9)
    assert_queries_agree(model, [[3, 1]])
