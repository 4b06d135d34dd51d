"""The pool of threads, where the standard library's would fail."""

import threading

import pytest
from conftest import linux_only, run_python
from test_processes import unsanitized_only

from ngramc._runtime.workers import Workers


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


def test_threads_still_work_after_the_main_thread_has_returned():
    program = """
        import threading
        from ngramc import Model

        def serve():
            threading.main_thread().join()
            print(len(model.score_batch(["a b"] * 50_000, threads=2)))

        model = Model.train(["a b"])
        threading.Thread(target=serve).start()
    """
    assert run_python(program) == "50000"


@linux_only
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
