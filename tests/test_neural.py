"""The LSTM. The models here are tiny."""

import math
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from conftest import CORPUS_C, random_corpus, write_lines
from consistency import assert_queries_agree

from ngramc import Model, tasks

torch = pytest.importorskip("torch")

from ngramc._formats import container  # noqa: E402
from ngramc.neural import Interpolation, LSTMModel, _network  # noqa: E402

TINY = {"hidden": 12, "embedding": 6, "epochs": 2, "seed": 0}


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """Threads only slow such small networks down."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def brackets(seed, count):
    """The last word depends on the first, five words before it."""
    rng = random.Random(seed)
    pairs = rng.choices(["()", "[]"], k=count)
    return [[opening, *rng.choices("xy", k=4), closing] for opening, closing in pairs]


@pytest.fixture(scope="module")
def lstm(one_thread):
    return LSTMModel.train(brackets(0, 1000), hidden=32, embedding=16, batch_tokens=224, learning_rate=0.02, seed=0)


def test_learns_what_a_trigram_cannot_see(lstm):
    trigram, test = Model.train(brackets(0, 1000), 3), brackets(1, 100)
    closings = [10 ** model.token_scores_batch(test).logprob[5::7] for model in (lstm, trigram)]
    assert closings[0].min() > 0.9
    assert closings[1].mean() < 0.5
    # Five coin tosses in seven tokens.
    assert lstm.evaluate(test).cross_entropy == pytest.approx(5 / 7, abs=0.03)
    assert lstm.sample("[ x y y x", temperature=0) == "]"
    assert tasks.rank(lstm, ["( x x y y ]", "( x x y y )"])[0][0] == "( x x y y )"
    assert Interpolation([trigram, lstm], heldout=test).weights[1] > 0.9


def test_without_bos_a_sentence_may_be_under_way(lstm):
    assert lstm.score("x", bos=False, eos=False) > math.log10(0.1)
    assert lstm.score("x", eos=False) < math.log10(0.02)
    assert 10 ** lstm.score("x", False, False) == pytest.approx(dict(lstm.predict(bos=False))["x"], rel=1e-4)
    assert lstm.distribution("[ x <s> (") == pytest.approx(lstm.distribution("<s> ("))


def test_scores_match_the_lstm_equations(lstm):
    weights = {name: tensor.double().numpy() for name, tensor in lstm._network.state_dict().items()}
    rows = [token for token in lstm.vocab if token != "<s>"] + ["<s>"]
    sentence, expected = ["<s>", "(", "x", "<unk>", "]", "</s>"], []
    hidden, cell = np.zeros((2, 2, 32))
    for token, following in pairwise(sentence):
        value = weights["embedding.weight"][rows.index(token)]
        for layer in range(2):
            gates = sum(
                weights[f"lstm.weight_{kind}_l{layer}"] @ source + weights[f"lstm.bias_{kind}_l{layer}"]
                for kind, source in (("ih", value), ("hh", hidden[layer]))
            ).reshape(4, -1)
            admit, keep, _, emit = 1 / (1 + np.exp(-gates))
            cell[layer] = keep * cell[layer] + admit * np.tanh(gates[2])
            value = hidden[layer] = emit * np.tanh(cell[layer])
        odds = np.exp(weights["output.weight"] @ value + weights["output.bias"])
        expected.append(math.log10(odds[rows.index(following)] / odds.sum()))
    assert [score.logprob for score in lstm.token_scores("( x zz ]")] == pytest.approx(expected, abs=1e-4)


def test_queries_agree_with_one_another(lstm):
    sentences = [*brackets(2, 2), ["x"], ["(", "zz", "x"] * 5]
    assert_queries_agree(lstm, sentences)
    assert_queries_agree(Interpolation([lstm, Model.train([*sentences, ["q"]])]), sentences)
    assert lstm.score_batch(["", "x"], eos=False)[0] == 0
    assert math.isnan(lstm.perplexity("", eos=False))
    assert lstm.score_batch([]).shape == (0,)


def test_memory_carries_across_calls_of_the_network(lstm, monkeypatch):
    sentence = "( x y x y ) [ x y"
    scores, distribution = lstm.token_scores_batch([sentence, "x"]).logprob, lstm.distribution(sentence)
    monkeypatch.setattr(_network, "_SCORING_TOKENS", 4)
    assert lstm.token_scores_batch([sentence, "x"]).logprob == pytest.approx(scores, abs=1e-4)
    assert lstm.distribution(sentence) == pytest.approx(distribution, abs=1e-5)


def test_the_plots_take_it(lstm):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    from ngramc import plot

    left, right = figure.subplots(1, 2)
    bits = [bar.get_height() for bar in plot.surprise(lstm, "( x y x y )", left).patches]
    assert sum(bits) == pytest.approx(-lstm.score("( x y x y )") * math.log2(10))
    assert plot.next_tokens(lstm, "[ x y x y", right, k=2).get_yticklabels()[0].get_text() == "]"


def test_threads_share_a_model(lstm):
    sentences = brackets(3, 40)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lstm.score, sentences)) == pytest.approx(lstm.score_batch(sentences).tolist(), abs=1e-4)


@pytest.mark.parametrize(
    "options",
    [{"tokenizer": "chars"}, {"tokenizer": "words", "lowercase": True}, {"min_count": 2}, {"vocab": ["cat", "emu"]}],
)
def test_reads_text_as_a_model_does(tmp_path, options):
    path = write_lines(tmp_path / "corpus.txt", ["\ufeffThe cafe\u0301, shut.\r", "", *CORPUS_C])
    ours, theirs = LSTMModel.train(path, **options, **TINY), Model.train(path, **options)
    assert ours.vocab == theirs.vocab
    for sentence in ("The café, an emu!", "<s> the </s> cat </s>"):
        actual, expected = ([(each.token, each.oov) for each in m.token_scores(sentence)] for m in (ours, theirs))
        assert actual == expected
    assert ours.evaluate(path).tokens == theirs.evaluate(path).tokens


def test_ids_with_gaps(tmp_path):
    LSTMModel.train([[5, 900, 2], [2, 5]] * 5, min_count=2, **TINY).save(tmp_path / "ids")
    model = LSTMModel.load(tmp_path / "ids")
    assert {token for token, _ in model.predict([5], 99)} == {2, 5, 900, "</s>"}
    assert_queries_agree(model, [[5, 900], [7, 2, 5000]])


def test_a_corpus_of_one_long_line():
    model = LSTMModel.train(["abc" * 2000], tokenizer="chars", window=20, batch_tokens=100, learning_rate=0.05, **TINY)
    assert model.history[-1].validation < 0.5
    assert model.sample("abca", max_tokens=50, temperature=0) == ("bca" * 17)[:50]


def test_a_corpus_of_one_word():
    model = LSTMModel.train(["a"], **TINY)
    assert [epoch.validation for epoch in model.history] == [None, None]
    assert math.isfinite(model.score("a b"))


def test_a_seed_fixes_the_model_and_spares_the_callers_generator():
    state = torch.get_rng_state()
    scores = [LSTMModel.train(random_corpus(0), **TINY | {"seed": seed}).score("w0 w1") for seed in (1, 1, 2)]
    assert scores[0] == scores[1] != scores[2]
    assert torch.equal(state, torch.get_rng_state())


def test_stops_early_and_keeps_the_best_epoch():
    heldout = random_corpus(1, 30)
    options = TINY | {"epochs": 100, "patience": 2, "learning_rate": 0.1, "dropout": 0}
    model = LSTMModel.train(random_corpus(0, 10), validation=iter(heldout), **options)
    bits = [epoch.validation for epoch in model.history]
    assert bits.index(min(bits)) == len(bits) - 3 < 90
    assert model.evaluate(heldout).cross_entropy == pytest.approx(min(bits))


@pytest.mark.parametrize("progress", [True, False])
def test_progress(capsys, progress):
    LSTMModel.train(CORPUS_C, progress=progress, **TINY)
    output = capsys.readouterr()
    assert not output.out
    assert "epoch 2/2" in output.err if progress else not output.err


def test_saves_loads_and_pickles(lstm, tmp_path):
    lstm.save(tmp_path / "model")
    for copy in (LSTMModel.load(tmp_path / "model"), pickle.loads(pickle.dumps(lstm))):
        assert copy.token_scores("( x zz )") == lstm.token_scores("( x zz )")
        assert copy.sample(seed=4) == lstm.sample(seed=4)
        assert (copy.history, copy.vocab, repr(copy)) == (lstm.history, lstm.vocab, repr(lstm))


def test_other_files_are_refused(lstm, model_c, tmp_path):
    path = tmp_path / "model"
    lstm.save(path)
    with pytest.raises(ValueError, match=r"LSTMModel\.load"):
        Model.load(path)
    data = path.read_bytes()
    for damaged in (data[:-9], data[:-99] + bytes([data[-99] ^ 1]) + data[-98:]):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged"):
            LSTMModel.load(path)
    envelope = container.Container.read(np.frombuffer(data, np.uint8))
    with path.open("wb") as file:
        container.write(file, envelope.description, envelope.arrays | {"weights.output.bias": np.zeros(2, "f4")})
    with pytest.raises(ValueError, match="parts do not match"):
        LSTMModel.load(path)
    for save in (model_c.save, lambda path: torch.save({}, path)):
        save(path)
        with pytest.raises(ValueError, match=r"not saved by LSTMModel\.save"):
            LSTMModel.load(path)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("layers", 0),
        ("hidden", 2.5),
        ("epochs", 0),
        ("dropout", 1),
        ("validation", 1),
        ("validation", None),
        ("learning_rate", math.nan),
        ("seed", -1),
        ("device", "abacus"),
        ("device", "cuda:99"),
        ("tokenizer", "bytes"),
    ],
)
def test_a_bad_option_is_refused_before_the_corpus_is_read(name, value):
    corpus = iter(CORPUS_C)
    with pytest.raises(ValueError, match=name):
        LSTMModel.train(corpus, **{name: value})
    assert list(corpus) == CORPUS_C


def test_empty_corpora_are_refused():
    for corpus, validation in (([""], 0.1), (CORPUS_C, [])):
        with pytest.raises(ValueError, match="no sentences"):
            LSTMModel.train(corpus, validation=validation, **TINY)
