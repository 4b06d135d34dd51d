"""Models in other processes, under memory limits and under Ctrl-C."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import pytest
from conftest import (
    CORPUS_C,
    TIMEOUT,
    assert_same_model,
    forks_among_threads,
    limits_memory,
    linux_only,
    posix_only,
    random_corpus,
    run_python,
    unsanitized_only,
)

from ngramc import Model
from ngramc.smoothing import JelinekMercer

CORPUS = random_corpus(0, sentences=1000, words=200)


@pytest.fixture(scope="module")
def model():
    return Model.train(CORPUS, lowercase=True)


@pytest.fixture
def path(tmp_path, model):
    model.save(tmp_path / "model.ngc")
    return tmp_path / "model.ngc"


@pytest.mark.parametrize("protocol", range(2, pickle.HIGHEST_PROTOCOL + 1))
def test_trained_model_pickles_by_value(protocol, model):
    clone = pickle.loads(pickle.dumps(model, protocol))
    assert_same_model(clone, model)
    assert clone.smoothing == model.smoothing
    assert clone.count("W0 W1") == model.count("w0 w1") > 0


def test_model_can_be_copied(model_c):
    assert_same_model(copy.copy(model_c), model_c)
    assert_same_model(copy.deepcopy(model_c), model_c)


def test_pickle_does_not_drag_the_heldout_text_along():
    model = Model.train(CORPUS_C, smoothing=JelinekMercer(heldout=(line for line in CORPUS_C)))
    assert_same_model(pickle.loads(pickle.dumps(model)), model)


def test_mapped_model_travels_as_its_path_from_any_folder(path, model, monkeypatch):
    monkeypatch.chdir(path.parent)
    loaded = Model.load(path.name, mmap=True)
    monkeypatch.chdir(path.parent.parent)
    pickled = pickle.dumps(loaded)
    assert len(pickled) < 1000 < path.stat().st_size
    assert_same_model(pickle.loads(pickled), model)


def test_model_derived_from_a_mapped_one_does_not_travel_as_that_path(path, model):
    pickled = pickle.dumps(Model.load(path, mmap=True).smoothed("witten-bell"))
    assert_same_model(pickle.loads(pickled), model.smoothed("witten-bell"))


@posix_only
@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_model_whose_file_has_changed_travels_by_value(fate, path, model):
    loaded = Model.load(path, mmap=True)
    if fate == "deleted":
        path.unlink()
    else:
        model.smoothed("kneser-ney").save(path)
    assert_same_model(pickle.loads(pickle.dumps(loaded)), model)


@posix_only
def test_file_replaced_after_pickling_is_not_taken_for_the_model(path, model):
    pickled = pickle.dumps(Model.load(path, mmap=True))
    model.smoothed("kneser-ney").save(path)
    with pytest.raises(ValueError, match=path.name):
        pickle.loads(pickled)


def use(model, state):
    """Threaded training and scoring, and a step from a state made elsewhere."""
    scores = model.score_batch(CORPUS * 20, threads=2).tolist()
    return scores, Model.train(CORPUS, threads=2).ngram_counts, model.advance(state, "w1")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", [pytest.param("fork", marks=[posix_only, forks_among_threads]), "spawn"])
def test_model_and_state_work_in_a_child_process(method, model, path):
    _, state = model.advance(model.start(), "w0")
    expected = use(model, state)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        for sent in (model, Model.load(path), Model.load(path, mmap=True)):
            assert pool.submit(use, sent, state).result(timeout=TIMEOUT) == expected


LIMIT_MEMORY = """
    import resource, sys
    import numpy as np
    from ngramc import Model

    def allow(megabytes):
        with open("/proc/self/statm") as statm:
            used = int(statm.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (megabytes << 20), resource.RLIM_INFINITY))
"""


@linux_only
@limits_memory
@unsanitized_only
@pytest.mark.parametrize("threads", [2, 64])
def test_small_corpus_trains_in_little_memory(threads):
    program = f"""{LIMIT_MEMORY}
    allow(100)
    print(Model.train({CORPUS_C}, order=5, threads={threads}).count("the cat"))
    """
    assert run_python(program) == "2"


@linux_only
@limits_memory
@unsanitized_only
@pytest.mark.parametrize("threads", [1, 2])
def test_running_out_of_memory_is_a_memory_error_and_the_process_goes_on(threads):
    program = f"""{LIMIT_MEMORY}
    corpus = np.random.default_rng(0).integers(0, 5000, (500, 1000))
    Model.train(["a b"])  # imports training; Python itself cannot be relied on to import without memory
    for megabytes in (1, 4, 16, 40, 80):
        allow(megabytes)
        try:
            Model.train(corpus, order=20, threads={threads})
        except MemoryError:
            print("MemoryError")
    allow(4000)
    print(Model.train(["a b"]).count("a b"))
    """
    assert run_python(program).split() == ["MemoryError"] * 5 + ["1"]


@linux_only
@limits_memory
@unsanitized_only
def test_evaluation_streams():
    program = f"""{LIMIT_MEMORY}
    model = Model.train(["a b"])
    allow(150)
    lines = ("x" * 5000 + f" a {{number}}" for number in range(60_000))
    print(model.evaluate(lines, threads=1).sentences)
    """
    assert run_python(program) == "60000"


@posix_only
@pytest.mark.parametrize(
    "call",
    [
        "Model.train(itertools.repeat('a b ' * 100, 10**6), threads=2)",
        "Model.train(np.random.default_rng(0).integers(0, 2, (2000, 2000)), 32, threads=2)",
        "model.score_batch(['a b ' * 10_000] * 200_000, threads=1)",
        "model.score_batch(['a b ' * 10_000] * 200_000, threads=2)",
        "model.evaluate(itertools.repeat('a b ' * 100), threads=2)",
    ],
    ids=["reading", "counting", "batch", "threaded batch", "evaluation"],
)
def test_ctrl_c_stops_long_work(call):
    program = f"""
        import _thread, itertools, signal, time
        import numpy as np
        from ngramc import Model

        model = Model.train(["a b a b a"], order=5)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        started = time.process_time()
        try:
            {call}
        except KeyboardInterrupt:
            for _ in range(100):  # threads that have finished need a turn to leave
                time.sleep(0.05 if _thread._count() else 0)
            print(time.process_time() - started, 1 + _thread._count(), model.count("a b"))
    """
    cpu_seconds, threads, count = run_python(program).split()
    assert float(cpu_seconds) < 2.4  # two threads for a second after the signal, whatever the load
    assert (threads, count) == ("1", "2")
