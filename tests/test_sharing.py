"""Many threads on one model. These run on every Python, and matter most on one without a GIL."""

import copy
import random
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise

import pytest
from conftest import CORPUS_C, as_lines, random_corpus, run_python

from ngramc import Model, kenlm

THREADS = 8
WORDS = random_corpus(1, sentences=400, words=200, max_length=12)
LINES = as_lines(WORDS)


@pytest.fixture(autouse=True)
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def together(work):
    """`work(number)` on each of the threads, all started at once."""
    barrier = threading.Barrier(THREADS, timeout=60)

    def start(number):
        barrier.wait()
        return work(number)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(start, range(THREADS)))


def answers(model, sentences, number, generates=True):
    """Each thread takes the sentences in its own order, with its own seeds and temperatures."""
    found = []
    for seed, sentence in enumerate(random.Random(number).sample(sentences, 40), 100 * number):
        found.append(model.score(sentence))
        state, tokens = model.start(), model.tokenize(sentence)
        for token in tokens:
            logprob, state = model.advance(state, token)
            found.append(logprob)
        if generates:
            found.append(model.predict(tokens[:2], 5))
            found.append(model.sample(tokens[:1], temperature=1 + seed % 6 / 10, top_p=0.9, seed=seed, max_tokens=9))
            found.append(model.distribution(tokens[:2]).tolist())
    return found, model.score_batch(sentences, threads=2).tolist(), list(model.vocab)


@pytest.mark.parametrize(
    ("sentences", "training", "saving", "mmap"),
    [
        pytest.param(LINES, {}, {}, False, id="trie"),
        pytest.param(WORDS, {}, {}, True, id="mapped"),
        pytest.param(LINES, {}, {"compact": True}, False, id="compact"),
        pytest.param(LINES, {}, {"format": "kenlm"}, True, id="probing"),
        pytest.param(LINES, {}, {"format": "kenlm-trie"}, False, id="kenlm-trie"),
        pytest.param(LINES, {"smoothing": "stupid-backoff"}, {}, False, id="stupid-backoff"),
        pytest.param([line.replace("w", "é") for line in LINES], {"tokenizer": "chars"}, {}, False, id="chars"),
        pytest.param([[int(word[1:]) for word in words] for words in WORDS], {}, {}, False, id="ids"),
    ],
)
def test_threads_that_are_first_to_use_a_model_get_the_answers_of_one(sentences, training, saving, mmap, tmp_path):
    path, generates = tmp_path / "model", saving.get("format") != "kenlm"
    Model.train(sentences, 4, **training).save(path, **saving)
    alone = Model.load(path)
    expected = [answers(alone, sentences, number, generates) for number in range(THREADS)]
    for _ in range(2):
        shared = Model.load(path, mmap=mmap)
        assert together(lambda number, model=shared: answers(model, sentences, number, generates)) == expected


def test_threads_may_be_first_to_meet_a_character():
    model = Model.train(CORPUS_C, tokenizer="words", lowercase=True)
    characters = [chr(code) for code in range(0xA000, 0xA400)]  # Yi, which no other test uses
    found = together(lambda _: [model.tokenize(f"The {each}.") for each in characters])
    assert found == [[["the", each, "."] for each in characters]] * THREADS


def test_states_of_models_made_at_the_same_time_are_told_apart():
    models = together(lambda number: Model.train(LINES[number::THREADS], threads=1))
    for model, other in pairwise(models):
        with pytest.raises(ValueError, match="another model"):
            model.advance(other.start(), "w0")


def test_threads_may_map_files_at_the_same_time(model_c, tmp_path):
    model_c.save(tmp_path / "model")
    found = together(lambda _: {Model.load(tmp_path / "model", mmap=True).score("the cat") for _ in range(20)})
    assert found == [{model_c.score("the cat")}] * THREADS


@pytest.mark.parametrize("spell", [lambda number: f"w{number}", lambda number: 1000 + number], ids=["text", "ids"])
def test_a_list_may_change_while_it_is_scored(spell):
    def sentence(length):
        return [spell(number) for number in range(length)]  # new objects, which are freed with the list's hold on them

    model, tokens = Model.train([sentence(300)]), sentence(3)
    possible = {model.score(sentence(length)) for length in (0, 3, 300)}

    def work(number):
        for length in (300, 0, 3) * 150:
            if number % 2:
                tokens[:] = sentence(length)
            else:
                assert {model.score(tokens), *model.score_batch([tokens])} <= possible

    together(work)


def test_threads_that_write_into_one_kenlm_state_do_not_crash(tmp_path):
    for order in range(2, 2 + THREADS):
        Model.train(CORPUS_C, order).save(tmp_path / str(order))
    states = [kenlm.State() for _ in range(2000)]

    def work(number):
        model = kenlm.Model(tmp_path / str(2 + number))
        for state in states:
            model.BeginSentenceWrite(state)
            with suppress(ValueError):
                assert model.BaseScore(state, "the", state) < 0
            assert isinstance(hash(copy.copy(state)), int)

    together(work)


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs a free-threaded Python")
def test_the_gil_stays_off(monkeypatch, tmp_path):
    program = """
        import importlib, pathlib, sys
        import ngramc, ngramc.tasks

        root = pathlib.Path(ngramc.__file__).parent
        for path in [*root.rglob("*.so"), *root.rglob("*.pyd")]:
            importlib.import_module(".".join(["ngramc", *path.relative_to(root).parts[:-1], path.name.split(".")[0]]))
        ngramc.Model.train(["the cat sat"], progress=True).save(sys.argv[1])
        ngramc.tasks.Corrector(ngramc.Model.load(sys.argv[1])).correct("teh cat")
        print(sys._is_gil_enabled())
    """
    monkeypatch.delenv("PYTHON_GIL", raising=False)
    assert run_python(program, tmp_path / "model.arpa.gz") == "False"


def test_the_sampler_that_a_thread_keeps_serves_only_its_own_options():
    model = Model.train(LINES, 2)
    for options in [{}, {"max_tokens": 1}, {"temperature": 0.5}, {"temperature": 3.0}, {"top_k": 1}] * 2:
        for seed in range(5):
            assert model.sample(seed=seed, **options) == model.sample_batch(1, seed=seed, **options)[0]
    with pytest.raises(ValueError, match="top_k must be a whole number"):
        model.sample(top_k=1.0)
