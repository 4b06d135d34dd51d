"""A model under threads, forks, misuse, long service and failing resources."""

import errno
import gc
import os
import pickle
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import as_lines, assert_same_model, forks_among_threads, linux_only, posix_only, random_corpus, run_python
from every_call import every_call
from test_processes import unsanitized_only

from ngramc import Model, State

LINES = as_lines(random_corpus(0, sentences=300, words=100))
PRELUDE = f"""
    import itertools, os, pathlib, signal, sys, threading, time
    sys.path.insert(0, {os.path.dirname(__file__)!r})
    import numpy as np
    from every_call import every_call
    from ngramc import Model

    lines = {LINES[:100]}
    model = Model.train(lines, 4)
"""


@pytest.fixture(scope="module")
def model():
    return Model.train(LINES, 4)


def outcome(call):
    """What a call gives, in a form that can be compared."""
    try:
        result = call()
    except ValueError as error:
        return str(error)
    return (result.ngram_counts, result.score_batch(LINES).tolist()) if isinstance(result, Model) else result


def test_every_call_leaves_no_method_out(model, tmp_path):
    covered = {*every_call(model, tmp_path), "train", "from_counts", "load", "start"}
    assert {name for name in dir(Model) if name[0] != "_" and callable(getattr(Model, name))} <= covered


@pytest.mark.parametrize("name", ["plain.ngc", "compact.ngc"])
def test_eight_threads_make_each_first_call_at_once(name, model, tmp_path):
    model.save(tmp_path / name, compact=name == "compact.ngc")
    folders = [tmp_path / str(thread) for thread in range(8)]
    for folder in folders:
        folder.mkdir()
    expected = {key: outcome(call) for key, call in every_call(Model.load(tmp_path / name), folders[0]).items()}
    barrier, keys = threading.Barrier(8), list(expected)

    def use(shared, folder, key):
        call = every_call(shared, folder)[key]
        barrier.wait()
        return outcome(call)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            alike = [[key] * 8 for key in keys]
            unlike = [(keys * 2)[start : start + 8] for start in range(0, len(keys), 2)]
            for chosen in alike + unlike:
                fresh = Model.load(tmp_path / name, verify=False)
                assert list(pool.map(use, [fresh] * 8, folders, chosen)) == [expected[key] for key in chosen]
    finally:
        sys.setswitchinterval(interval)


@posix_only
@unsanitized_only  # its allocator's locks do not survive a fork
@forks_among_threads
def test_fork_while_other_threads_use_the_model(tmp_path):
    program = f"""{PRELUDE}
    model.save(sys.argv[1] + "/start.ngc")
    expected = model.score_batch(lines * 50).tolist(), model.sample_batch(600, seed=1), model.predict("w0")

    def keep_busy():
        global model
        while True:
            model = Model.load(sys.argv[1] + "/start.ngc", verify=False)  # so that there are always first calls
            model.sample_batch(600, threads=2), model.score_batch(lines * 50, threads=2), model.predict("w1")

    for _ in range(2):
        threading.Thread(target=keep_busy, daemon=True).start()
    for _ in range(20):
        time.sleep(0.003)
        if not os.fork():
            signal.alarm(30)
            found = model.score_batch(lines * 50).tolist(), model.sample_batch(600, seed=1), model.predict("w0")
            os._exit(found != expected)
        print(os.wait()[1])
    """
    assert run_python(program, tmp_path).split() == ["0"] * 20


@posix_only
def test_fork_while_another_thread_trains():
    program = f"""{PRELUDE}
    from ngramc._estimating import statistics

    def stall(*arguments):
        statistics.suffixes_of = suffixes_of
        is_midway.set()
        threading.Event().wait()

    is_midway, suffixes_of, statistics.suffixes_of = threading.Event(), statistics.suffixes_of, stall
    threading.Thread(target=Model.train, args=[lines], daemon=True).start()
    is_midway.wait()
    if not os.fork():
        signal.alarm(20)
        os._exit(Model.train(lines, 4).ngram_counts != model.ngram_counts)
    print(os.wait()[1])
    """
    assert run_python(program) == "0"


def test_interpreter_exits_while_daemon_threads_work():
    program = f"""{PRELUDE}
    for work in (
        lambda: model.evaluate(itertools.cycle(lines), threads=2),
        lambda: model.score_batch(lines * 300, threads=1),
        lambda: model.sample_batch(3000, threads=2),
        lambda: model.beam_search(width=2000),
        lambda: Model.train(lines * 200, threads=2),
    ):
        threading.Thread(target=lambda work=work: [work() is None for _ in itertools.count()], daemon=True).start()
    time.sleep(0.2)
    print("leaving")
    """
    assert run_python(program) == "leaving"


@unsanitized_only  # it makes every frame larger
def test_everything_fits_the_thread_stacks_of_musl(tmp_path):
    program = f"""{PRELUDE}
    def work():
        deep = Model.train(np.random.default_rng(0).integers(0, 2, (30, 100)), 32, threads=2)
        folder = pathlib.Path(sys.argv[1])
        print(len([call() for each in (model, deep) for call in every_call(each, folder).values()]))

    threading.stack_size(128 << 10)
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    """
    assert int(run_python(program, tmp_path)) > 50


# Failing resources


@linux_only
def test_killed_save_leaves_no_draft(tmp_path):
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("the file system has no nameless files")
    program = """
        import os, sys
        from ngramc._formats.atomic import replacing

        with replacing(sys.argv[1]) as file:
            file.write(bytes(100_000))
            os._exit(0)
    """
    run_python(program, tmp_path / "model.ngc")
    assert not list(tmp_path.iterdir())


@linux_only
@pytest.mark.parametrize("options", [{}, {"compact": True}])
def test_full_disk_is_an_error(options, model):
    with pytest.raises(OSError, match="No space") as error:
        model.save("/dev/full", **options)
    assert error.value.errno == errno.ENOSPC


@posix_only
@pytest.mark.parametrize("name", ["model.ngc", "model.arpa", "model.arpa.gz"])
def test_killed_save_leaves_a_whole_model(name, tmp_path):
    program = f"""{PRELUDE}
    model.save(sys.argv[1])
    for attempt in range(10):
        if not (child := os.fork()):
            while True:
                model.save(sys.argv[1])
        time.sleep(0.002 * attempt)
        os.kill(child, signal.SIGKILL)
        os.wait()
        print(Model.load(sys.argv[1]).ngram_counts == model.ngram_counts)
    """
    assert run_python(program, tmp_path / name).split() == ["True"] * 10


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="CPython itself crashes if it cannot allocate a function")
def test_any_allocation_may_fail(tmp_path):
    pytest.importorskip("_testcapi")
    program = f"""{PRELUDE}
    import _testcapi
    from test_robustness import outcome

    calls = every_call(model, pathlib.Path(sys.argv[1]))
    for name in ["score", "token_scores", "advance", "score_batch", "predict", "sample", "beam_search"]:
        expected, failures = outcome(calls[name]), 0
        for allocation in range(60):
            model = Model.train(lines, 4)
            call = every_call(model, None)[name]
            try:
                _testcapi.set_nomemory(allocation, allocation + 1)
                call()
            except Exception:  # NumPy and the standard library do not always keep it a MemoryError
                failures += 1
            finally:
                _testcapi.remove_mem_hooks()
            assert call() == expected, (name, allocation)
        print(failures > 0)
    """
    assert run_python(program, tmp_path).split() == ["True"] * 7


@posix_only
def test_small_model_outlives_the_rewriting_of_its_file(model, tmp_path):
    program = """
        import sys
        from ngramc import Model

        model = Model.load(sys.argv[1])
        open(sys.argv[1], "w").close()  # as cp does
        print(model.score("w0 w1"))
    """
    model.save(tmp_path / "model.ngc")
    assert float(run_python(program, tmp_path / "model.ngc")) == model.score("w0 w1")


# Long service


def growth(work):
    """The bytes that Python and NumPy keep from a second round of some work."""
    tracemalloc.start()
    try:
        sizes = []
        for _ in range(2):
            work()
            getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()  # it keeps the names that reprlib makes
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
        return sizes[1] - sizes[0]
    finally:
        tracemalloc.stop()


@unsanitized_only
def test_calls_that_fail_keep_nothing(model):
    def fail():
        for _ in range(500):
            for bad in (["w0", f"w{id(model)}", None], [["w0"]], b"w0"):
                for call in (model.score, model.predict, model.sample, lambda each: model.score_batch(["w0", each])):
                    try:  # noqa: SIM105, since pytest.raises keeps what it catches
                        call(bad)
                    except TypeError:
                        pass

    assert growth(fail) < 20_000


@linux_only
@unsanitized_only
def test_a_million_calls_and_a_thousand_loads_keep_memory_and_handles_flat(tmp_path):
    program = f"""{PRELUDE}
    import _thread, gc

    os.chdir(sys.argv[1])
    model.save("plain.ngc"), model.save("compact.ngc", compact=True), model.save("text.arpa")

    def serve(rounds):
        for round in range(rounds):
            name = "text.arpa" if round % 10 == 0 else "plain.ngc" if round % 2 else "compact.ngc"
            loaded = Model.load(name, mmap=round % 5 > 1)
            loaded.sample(), loaded.predict(), loaded.score_batch(lines), loaded.beam_search(max_tokens=3)
            state = model.start()
            for line in lines * 2:
                model.score(line), model.perplexity(line), model.token_scores(line), model.prob("w0", line)
                _, state = model.advance(state, "w1")
        gc.collect()
        with open("/proc/self/statm") as statm, open("/proc/self/maps") as maps:
            resident = int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
            print(resident, len(os.listdir("/proc/self/fd")), maps.read().count(".ngc"), _thread._count())

    serve(50), serve(1000)
    """
    (resident, *handles), (resident_after, *handles_after) = map(str.split, run_python(program, tmp_path).splitlines())
    assert handles_after == handles
    assert int(resident_after) - int(resident) < 2 << 20


# Misuse


@pytest.mark.parametrize("name", [name for name in dir(Model) if name[0] != "_"])
def test_uninitialised_model_raises(name, model):
    empty = Model.__new__(Model)
    if name in ("train", "from_counts", "load", "merge", "mix"):
        attempts = [([empty, model],)]
    else:
        attempts = [(), ("w0",), (["w0"],), (1,), (model.start(), "w0")]
    for arguments in attempts:
        with pytest.raises((TypeError, ValueError, AttributeError)):
            getattr(empty, name)(*arguments)


def test_uninitialised_state_is_refused(model):
    empty = State.__new__(State)
    assert empty != model.start()
    with pytest.raises(ValueError, match="state"):
        model.advance(empty, "w0")
    with pytest.raises(TypeError, match="State"):
        pickle.dumps(empty)


def test_forged_state_is_refused_or_harmless(model):
    restore, (fingerprint, _, history) = model.start().__reduce__()
    for words in ([2**32 - 1], [len(model.vocab)], [0] * 32):
        with pytest.raises(ValueError, match="state"):
            model.advance(restore(fingerprint, words, history), "w0")
    logprob, _ = model.advance(restore(fingerprint, [0] * 31, 2**31 - 1), "w0")
    assert logprob == model.logprob("w0", [model.vocab[0]] * 31)


def test_model_cannot_be_initialised_twice(model, model_c):
    with pytest.raises(TypeError, match="cannot be changed"):
        model.__init__(model_c._contents)
    assert model.order == 4


@pytest.mark.parametrize("threads", [1, 2])
def test_sentences_changed_during_a_batch_count_as_they_were_read(threads, model):
    def vanishing():
        for line in LINES * 30:
            tokens = line.split()
            yield tokens
            tokens.clear()

    assert model.score_batch(vanishing(), threads=threads).tolist() == model.score_batch(LINES * 30).tolist()


def test_list_emptied_during_a_batch_ends_it(model):
    class Meddler:
        def __iter__(self):
            batch.clear()
            return iter(["w0", "w1"])

    batch = ["w0 " + "w1", Meddler(), *LINES]
    assert model.score_batch(batch).tolist() == [model.score("w0 w1")] * 2


def test_ids_changed_while_they_are_read():
    class Meddler(np.int64):
        def __index__(self):
            ids.clear()
            return 1

    model, ids = Model.train([[0, 1, 2]]), [0, Meddler(1), 2]
    assert model.score(ids) == model.score([0, 1, 2])


def test_sentence_may_call_the_model_while_it_is_read(model):
    def tokens():
        for token in ("w0", "w1"):
            model.score("w5 " * 2000), model.sample(seed=0), model.predict("w2")
            yield token

    assert model.score(tokens()) == model.score("w0 w1")
    assert model.predict(tokens()) == model.predict("w0 w1")
    assert model.sample(tokens(), seed=1) == model.sample("w0 w1", seed=1)
    assert model.beam_search(tokens()) == model.beam_search("w0 w1")


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("method", ["score_batch", "perplexity_batch", "token_scores_batch", "evaluate", "train"])
def test_iterator_that_raises_leaves_the_model_whole(method, threads, model):
    def failing():
        yield from LINES * 30
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        getattr(model, method)(failing(), threads=threads)
    assert_same_model(model, Model.train(LINES, 4))
    assert model.score_batch(LINES).tolist() == list(map(model.score, LINES))
