"""Tasks in threads, and inline where no thread can start."""

import threading
from importlib.util import find_spec

import pytest
from conftest import limits_memory, linux_only, run_python
from test_processes import unsanitized_only

from ngramc._runtime.workers import Workers, streamed


def test_tasks_run_side_by_side_on_no_more_threads_than_allowed():
    barrier = threading.Barrier(3, timeout=60)

    def meet(task):
        barrier.wait()
        return task, threading.get_ident()

    with Workers(3) as workers:
        tasks, threads = zip(*workers.run(meet, range(30)), strict=True)
    assert tasks == tuple(range(30))
    assert len(set(threads)) == 3


def test_error_in_a_task_reaches_the_caller():
    with pytest.raises(ZeroDivisionError), Workers(2) as workers:
        workers.run(lambda number: 1 / number, [2, 1, 0, 1])


@pytest.mark.parametrize("allowed", [0, 1, 2])
@pytest.mark.parametrize("way", ["run", "in_background", "streamed"])
def test_each_task_runs_once_under_a_limit_on_threads(way, allowed, monkeypatch):
    start, started, done, is_refused = threading.Thread.start, [], [], threading.Event()

    def limited_start(thread):
        if len(started) == allowed:
            is_refused.set()
            raise RuntimeError("can't start new thread")
        started.append(thread)
        start(thread)

    def work(task):
        # Busy threads make the pool ask for another. The first task may run before there is any.
        assert task == 0 or is_refused.wait(60)
        done.append(task)
        return -task

    monkeypatch.setattr(threading.Thread, "start", limited_start)
    if way == "streamed":
        results = list(streamed(work, (task for task in range(50)), 4))
    else:
        with Workers(4) as workers:
            results = list(getattr(workers, way)(work, range(50)))
    assert results == [-task for task in range(50)]
    assert sorted(done) == list(range(50))


@pytest.mark.parametrize("threads_before", [1, 2])
@pytest.mark.parametrize(
    "later",
    ["threading.Thread(target=lambda: (threading.main_thread().join(), serve())).start()", "atexit.register(serve)"],
    ids=["thread", "atexit"],
)
def test_work_goes_on_after_the_main_thread_has_returned(later, threads_before):
    program = f"""
        import atexit, threading
        from ngramc import Model

        def serve(threads=2):
            print(len(model.score_batch(["a b"] * 50_000, threads=threads)))

        model = Model.train(["a b"])
        serve({threads_before})
        {later}
    """
    assert run_python(program).split() == ["50000"] * 2


@pytest.mark.skipif(not find_spec("gevent"), reason="needs gevent")
def test_gevent_may_patch_threads_after_the_import():
    program = """
        from ngramc import Model
        import gevent.monkey

        gevent.monkey.patch_all()
        print(len(Model.train(["a b"]).score_batch(["a b"] * 50_000, threads=2)))
    """
    assert run_python(program) == "50000"


def test_a_small_job_does_not_import_the_pool():
    program = """
        import sys, ngramc.cli.running
        from ngramc._runtime.workers import streamed

        model = ngramc.Model.train(["a b"])
        list(streamed(model.score_batch, (lines for lines in [["a b"]]), 2))
        print("concurrent.futures" in sys.modules)
    """
    assert run_python(program) == "False"


@linux_only
@limits_memory
@unsanitized_only
def test_memory_may_run_out_just_as_a_thread_starts(monkeypatch):
    program = """
        import os, resource, signal, threading
        from ngramc._runtime.workers import Workers

        threading.stack_size(1 << 20)
        for kilobytes in range(1000, 1100, 4):
            if not os.fork():
                signal.alarm(15)
                with open("/proc/self/statm") as statm:
                    used = int(statm.read().split()[0]) * resource.getpagesize()
                resource.setrlimit(resource.RLIMIT_AS, (used + (kilobytes << 10), resource.RLIM_INFINITY))
                try:
                    with Workers(2) as workers:
                        os._exit(workers.run(abs, [-1, -2, -3]) != [1, 2, 3])
                except MemoryError:
                    os._exit(0)
            print(os.wait()[1])
    """
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # else the children inherit spare stacks
    assert set(run_python(program).split()) == {"0"}
