"""A pool of threads for one job.

`concurrent.futures` refuses all work once the main thread has returned, though a server's other threads live
on. And `threading.Thread.start` waits for ever if the new thread finds no memory to begin with.
"""

import _thread
import sys
import weakref
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")


class Pending(Generic[Result]):
    """A call, and then its outcome. Recording that takes no memory, so it cannot fail."""

    __slots__ = ("_call", "_done", "_error", "_result")
    _result: Result

    def __init__(self, call: Callable[[], Result]) -> None:
        self._call = call
        self._error: BaseException | None = None
        self._done = _held_lock()

    def run(self) -> None:
        try:
            self._result = self._call()
        except BaseException as error:
            self._error = error
        del self._call
        self._done.release()

    def result(self) -> Result:
        """Wait for the outcome, which can be taken once."""
        self._done.acquire()
        if self._error is None:
            return self._result
        try:
            raise self._error
        finally:
            self._error = None  # its traceback refers to this object


class Pool:
    """Starts threads as they are needed, up to a number, or as many as the system allows."""

    def __init__(self, threads: int) -> None:
        self._most = threads
        self._calls: SimpleQueue[Pending[Any] | None] = SimpleQueue()
        self._unfinished: set[Pending[Any]] = set()
        self._running: list[_thread.LockType] = []  # each is held until its thread ends
        self._is_closed = False

    def submit(self, call: Callable[[], Result]) -> Pending[Result]:
        pending = Pending(call)
        self._unfinished.add(pending)
        if len(self._running) < min(self._most, len(self._unfinished)):
            self._add_thread()
        self._calls.put(pending)
        return pending

    def close(self) -> None:
        """Drop the calls that have not begun, and wait for the rest."""
        self._is_closed = True
        self._calls.put(None)
        while self._running and not sys.is_finalizing():  # by then, no other thread runs
            self._running.pop().acquire()

    def _add_thread(self) -> None:
        has_begun: SimpleQueue[object] = SimpleQueue()
        running = _held_lock()

        def work(_: object) -> None:
            has_begun.put(True)
            try:
                while (pending := self._calls.get()) is not None and not self._is_closed:
                    pending.run()
                    self._unfinished.discard(pending)
                    del pending
                self._calls.put(None)  # for the next thread
            finally:
                running.release()

        # A thread that fails before its first line still lets go of its argument.
        argument: set[None] = set()
        watch = weakref.ref(argument, has_begun.put)
        try:
            _thread.start_new_thread(work, (argument,))
        except RuntimeError:
            has_begun.put(watch)
        del argument
        if has_begun.get() is not watch:
            self._running.append(running)
        elif self._running:
            self._most = len(self._running)
        else:
            raise MemoryError("there is no room for another thread; pass threads=1")


def _held_lock() -> _thread.LockType:
    lock = _thread.allocate_lock()
    lock.acquire()
    return lock
