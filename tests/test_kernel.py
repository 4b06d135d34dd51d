"""The short cuts of scoring agree with its plainest path, one `advance` at a time."""

import math
import pickle
import random
from dataclasses import replace

import numpy as np
import pytest
from conftest import random_corpus

from ngramc import Model
from ngramc.results import Evaluation, Totals

CORPUS = random_corpus(2, sentences=1500, words=2000, max_length=20)


@pytest.fixture(scope="module", params=["native", "compact", "kenlm", "stupid-backoff", "add-k"])
def model(request, tmp_path_factory):
    if request.param in ("stupid-backoff", "add-k"):
        return Model.train(CORPUS, 4, smoothing=request.param)
    path = tmp_path_factory.mktemp("kernel") / "model"
    options = {"compact": True} if request.param == "compact" else {"format": request.param}
    Model.train(CORPUS, 4, smoothing="kneser-ney", tokenizer="ascii").save(path, **options)
    return Model.load(path)


def stepped(model, tokens, bos=True):
    state, logprobs = model.start(bos), []
    for token in tokens:
        logprob, state = model.advance(state, token)
        logprobs.append(logprob)
    return logprobs


@pytest.mark.parametrize("length", [1, 2, 3, 11, 12, 30, 61, 62, 63, 64, 509, 510, 511, 512, 1021, 3000])
@pytest.mark.parametrize("bos", [True, False])
def test_streams_of_every_size(model, length, bos):
    mixed = zip(CORPUS[length % 100 :], random_corpus(length, 300, 2500, 20), strict=False)
    tokens = [token for seen, unseen in mixed for token in seen + unseen][:length]
    assert [each.logprob for each in model.token_scores(tokens, bos, False)] == stepped(model, tokens, bos)


def test_compact_runs_whose_keys_are_not_spread_evenly(tmp_path):
    ids = np.arange(200_000, dtype=np.uint32)
    bunched = np.argsort((ids + 1) * np.uint32(0x9E3779B1))[[*range(3000), -1]].tolist()
    Model.train([[0, word] for word in bunched[::2]], 2).save(tmp_path / "m.ngc", compact=True)
    found = Model.load(tmp_path / "m.ngc").token_scores_batch([[0, word] for word in bunched], False, False)
    assert found.length[1::2].tolist() == [2, 1] * 1500 + [2]


@pytest.mark.parametrize("count", [0, 1, 7, 8, 9, 100])
def test_advance_batch(model, count):
    rng = random.Random(count)
    states = [model.start(rng.random() < 0.8) for _ in range(count)]
    for position in range(6):
        tokens = [
            rng.choice([*(line * 6)[position : position + 1] * 9, "<s>", "</s>", "zz"]) for line in CORPUS[:count]
        ]
        expected = [model.advance(state, token) for state, token in zip(states, tokens, strict=True)]
        states[::3] = pickle.loads(pickle.dumps(states[::3]))
        logprobs, states = model.advance_batch(iter(states), tokens)
        assert logprobs.dtype == np.float64
        assert list(zip(logprobs.tolist(), states, strict=True)) == expected


def test_advance_batch_takes_an_array_of_ids():
    model = Model.train([[1, 2, 3], [1, 3]], 2)
    logprobs, _ = model.advance_batch([model.start()] * 3, np.array([1, 3, 99]))
    assert logprobs.tolist() == [model.logprob(word, ["<s>"]) for word in (1, 3, 99)]


def test_advance_batch_refusals(model, model_c):
    state = model.start()
    for states, tokens, kind, message in [
        (state, ["w0"], TypeError, "use advance for one"),
        ([state, state], "w0", TypeError, "list of tokens"),
        ([state], ["w0", "w1"], ValueError, "1 states and 2 tokens"),
        ([None], ["w0"], TypeError, "NoneType"),
        ([model_c.start()], ["w0"], ValueError, "another model"),
        ([state], [["w0"]], TypeError, "one token"),
    ]:
        with pytest.raises(kind, match=message):
            model.advance_batch(states, tokens)


def test_a_short_batch_is_like_a_long_one(model):
    sentences = [CORPUS[0], " ".join(CORPUS[1]), "", []]
    assert model.score_batch(sentences).tolist() == model.score_batch(iter(sentences)).tolist()
    assert model.score_batch([]).shape == (0,)
    with pytest.raises(TypeError, match="index 1"):
        model.score_batch(["w0", [None]])
    with pytest.raises(ValueError, match="threads"):
        model.score_batch(["w0"], threads=0)


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("tokenizer", ["whitespace", "words", "ascii"])
def test_a_list_of_tokens_is_read_as_any_iterable_is(tokenizer, lowercase):
    plain = ["a", "B", "don't.", "é", "e\u0301", "\u0301", "ΟΔΟΣ", "“中”", "😀", "\ufeffa", "\x01", "<s>", "\udc80"]
    model, rng = Model.train([plain * 2], 2, tokenizer=tokenizer, lowercase=lowercase), random.Random(0)

    def outcome(tokens):
        try:
            return model.token_scores(tokens)
        except TypeError as error:
            return str(error)

    for _ in range(500):
        tokens = rng.choices([*plain * 3, "", " ", "a b", "a\xa0b", "\u3000", "a\x1c", "a\n"], k=rng.randrange(5))
        assert outcome(tokens) == outcome(iter(tokens)), tokens


def test_characters_of_every_width():
    text = "a\x00\x7f\x80é\u07ff\u0800中\uffff😀\U0010ffff\ud800 z"
    model = Model.train([text, text[::-1]], 3, tokenizer="chars")
    for sentence in (text[:-3], "новый" + text[:-3][::-1], ""):
        assert model.tokenize(sentence) == list(sentence)
        assert model.token_scores(sentence) == model.token_scores(list(sentence))
        assert model.score(sentence + "\r\n") == math.fsum(stepped(model, [*sentence, "</s>"]))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("compact", [False, True])
def test_no_window_leaves_a_damaged_array(tmp_path, compact, seed):
    """Each array has an allocation of its own here, so that the sanitizers see any read past its end."""
    rng = np.random.default_rng(seed)

    def damaged(array):
        copy = array.copy()
        cells = copy.reshape(-1).view(np.uint8)[: copy.nbytes // 4 * 4].view(np.uint32)
        chosen = rng.random(len(cells)) < (0.002, 0.1, 1)[seed % 3]
        cells[chosen] = rng.choice([0, 1, 2**32 - 1, 2**32 - 5, *rng.integers(0, 3000, 9)], chosen.sum())
        return copy

    lines = [" ".join(tokens) for tokens in CORPUS[:200]]
    Model.train(lines, 2 + seed % 4, tokenizer=("chars", "ascii")[seed // 6]).save(tmp_path / "m.ngc", compact=compact)
    contents = Model.load(tmp_path / "m.ngc")._contents
    store = contents.store
    if compact:
        names = "records", "bases", "escapes"
        levels = [each._replace(**{name: damaged(getattr(each, name)) for name in names}) for each in store.levels]
        store = type(store)(damaged(store.unigrams), levels, store.fallback, 0, False)
    else:
        store = type(store)(map(damaged, store.arrays), is_checked=False)
    model = Model(replace(contents, store=store))
    for _ in range(10):  # enough to build an index, where the matches are still deep
        assert 1 <= model.token_scores_batch(lines).length.min() <= model.order
    for line in lines[:50]:
        assert len(stepped(model, model.tokenize(line))) == len(model.token_scores(line)) - 1


def test_an_evaluation_of_extreme_totals():
    beyond_floats = Evaluation.from_totals(Totals(of_possible=-400.0), 1, (1,))
    assert beyond_floats.perplexity == math.inf
    all_unknown = Evaluation.from_totals(Totals(of_oov=-4.0, oov=2), 1, (2,))
    assert all_unknown.perplexity == 100
    assert math.isnan(all_unknown.perplexity_without_oov)
