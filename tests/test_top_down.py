"""The index that is derived for models whose matches run deep gives exactly what the kernel gives."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import as_lines, random_corpus

from ngramc import Model

TEXT = as_lines(random_corpus(1, sentences=300, words=40, max_length=20))


def unlike_text(seed):
    rng = random.Random(seed)
    lines = ["".join(rng.choices("w0123456789 é中", k=rng.randrange(12))) for _ in range(20)]
    return [*lines, ["<s>", "w", "</s>", "1"], " ".join(TEXT[:30])]


def scores(model, sentences, **options):
    found = model.token_scores_batch(sentences, threads=1, **options)
    return found.logprob.tobytes(), found.length.tobytes()


def indexed(model):
    """The model, once it has built its index and prefers it for the next call."""
    model.score_batch([" ".join(TEXT)] * 10 + TEXT * 10, threads=1)
    assert model._index.nbytes
    return model


@pytest.mark.parametrize("smoothing", ["kneser-ney", "good-turing", "mle"])
@pytest.mark.parametrize(("order", "prune"), [(2, None), (3, None), (6, None), (6, 1), (12, None)])
def test_the_same_floats_as_the_kernel(order, prune, smoothing):
    model = Model.train(TEXT, order, tokenizer="chars", smoothing=smoothing, prune=prune)
    for seed, (bos, eos) in enumerate([(True, True), (False, True), (False, False)]):
        fresh, sentences = Model(model._contents), [*TEXT[:20], *unlike_text(seed)]
        expected = scores(fresh, sentences, bos=bos, eos=eos)
        indexed(model).score(max(TEXT, key=len))
        assert scores(model, sentences, bos=bos, eos=eos) == expected


def test_ids_that_were_never_seen():
    corpus = [[2 * int(word[1:]) for word in line.split()] for line in TEXT]
    model, sentences = Model.train(corpus, 4), [*corpus[:9], [1, 2, 3, 0, 999, 0], []]
    expected = scores(model, sentences)
    model.score_batch(corpus * 20, threads=1)
    assert model._index.nbytes
    assert scores(model, sentences) == expected


def test_it_is_built_only_once_it_would_have_paid():
    model = Model.train(TEXT, 6, tokenizer="chars")
    model.score(TEXT[0])
    model.score_batch(["0w 9 9ww" * 5] * 5000)
    assert model._index.nbytes == 0
    assert indexed(model)._index.nbytes <= 32 * sum(map(len, model._store.arrays))


def test_some_models_have_none(tmp_path):
    Model.train(TEXT, 3, tokenizer="chars").save(tmp_path / "m.ngc", compact=True)
    assert Model.load(tmp_path / "m.ngc")._index is None
    assert Model.train(TEXT, 3, tokenizer="chars", smoothing="stupid-backoff")._index is None
    assert Model.train(TEXT, 20, tokenizer="chars")._index is None  # its keys would not fit


def test_threads_that_race_to_build_it():
    contents = Model.train(TEXT, 5, tokenizer="chars")._contents
    expected = [Model(contents).score(line) for line in TEXT]
    with ThreadPoolExecutor(4) as pool:
        for model in (Model(contents) for _ in range(5)):
            results = list(pool.map(model.score_batch, [TEXT] * 24))
            assert model._index.nbytes
            np.testing.assert_array_equal(results, [expected] * 24)


@pytest.mark.parametrize("name", ["model.ngc", "model.arpa"])
def test_a_mapped_or_imported_model(tmp_path, name):
    Model.train(TEXT, 5, tokenizer="chars").save(tmp_path / name)
    model = Model.load(tmp_path / name, mmap=name.endswith("ngc"))
    sentences = [*TEXT[:20], *unlike_text(0)]
    expected = scores(model, sentences)
    assert not model._index.nbytes
    assert scores(indexed(model), sentences) == expected
    assert model._index.nbytes <= 32 * sum(map(model._store.size, range(5))) + 128
