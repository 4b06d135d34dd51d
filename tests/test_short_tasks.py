"""Short tasks, of which the calling thread runs its share."""

import threading

import pytest

from ngramc._runtime.workers import Workers, streamed


def test_the_calling_thread_is_one_of_those_that_run_short_tasks():
    barrier = threading.Barrier(3, timeout=60)

    def meet(task):
        if task < 3:
            barrier.wait()
        return task, threading.get_ident()

    with Workers(3) as workers:
        tasks, threads = zip(*workers.stream(meet, range(30), short=True), strict=True)
    assert tasks == tuple(range(30))
    assert threading.get_ident() in threads[:3]


def test_the_first_error_in_short_tasks_is_raised_after_the_results_before_it():
    results = []
    with pytest.raises(KeyError, match="20"), Workers(3) as workers:
        results.extend(workers.stream(dict.fromkeys(range(20)).__getitem__, range(50), short=True))
    assert len(results) == 20


def test_short_tasks_all_run_where_no_thread_can_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with Workers(4) as workers:
        assert list(workers.stream(str, range(50), short=True)) == list(map(str, range(50)))


class Panic(BaseException):
    """As libraries that are written in Rust raise."""


def test_a_panic_in_another_thread_reaches_the_caller():
    caller, has_panicked = threading.get_ident(), threading.Event()

    def work(task):
        if threading.get_ident() == caller:
            return has_panicked.wait(60)
        has_panicked.set()
        raise Panic

    with pytest.raises(Panic), Workers(2) as workers:
        list(workers.stream(work, range(50), short=True))


def test_a_panic_in_reading_ahead_reaches_the_caller():
    def tasks():
        yield from range(5)
        raise Panic

    with pytest.raises(Panic):
        list(streamed(str, tasks(), 2))
