"""Python threads over calls that release the GIL. A pool lasts for one job, so fork finds none."""

import mmap
import os
import threading
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sized
from contextlib import ExitStack, closing, suppress
from functools import cache, partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Generic, TypeVar

from .checks import whole_number
from .lazy import cached_property
from .memory import cpu_quota, total_memory

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Task = TypeVar("Task")
Result = TypeVar("Result")
Self = TypeVar("Self", bound="Workers")

_WORTH_A_THREAD = 1 << 16  # elements
_TASKS_A_THREAD = 4  # begun and not yet taken
_ROOM_FOR_A_THREAD = 32 << 20  # bytes; well over a stack
_MEMORY_A_THREAD = 64 << 20  # so that the threads' own buffers stay a small part of a small container
_LONGEST_WAIT = 0.05  # seconds. Ctrl-C does not end a wait on Windows, nor elsewhere if another thread gets the signal.


def thread_count(threads: int | None) -> int:
    if threads is not None:
        return whole_number("threads", threads, 1)
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    return min(len(os.sched_getaffinity(0)), _container_threads())


@cache
def _container_threads() -> int:
    """A container sees every core of its host, however little of their time and memory it may have."""
    return max(min(cpu_quota(), total_memory() // _MEMORY_A_THREAD), 1)


class Workers:
    """Runs tasks in threads, while the calling thread produces them and stays open to Ctrl-C."""

    def __init__(self, threads: int | None = None) -> None:
        if threads is not None:
            self.threads = thread_count(threads)
        self.stop_flag = bytearray(1)  # set on leaving, for long tasks to poll
        self._pool: ThreadPoolExecutor | None = None
        self._is_inline = False

    @cached_property
    def threads(self) -> int:
        return thread_count(None)

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop_flag[0] = 1
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None

    def stream(
        self, function: Callable[[Task], Result], tasks: Iterable[Task], ahead: int | None = None, short: bool = False
    ) -> Iterator[Result]:
        """The results in order, with no more than `ahead` tasks begun and not yet taken.

        Tasks that are `short` do not delay Ctrl-C, so the calling thread runs its share of them.
        """
        tasks = iter(tasks)
        first_two = list(islice(tasks, 2 if self.threads > 1 else 0))
        if len(first_two) < 2:
            yield from map(function, chain(first_two, tasks))
            return
        begin = _SharedTasks(self, function).begin if short else partial(self._submit, function)
        yield from _in_order(map(begin, chain(first_two, tasks)), ahead or _TASKS_A_THREAD * self.threads)

    def run(self, function: Callable[[Task], Result], tasks: Iterable[Task], size: int | None = None) -> list[Result]:
        """All the results. `size` is the elements that the tasks cover, where that may be few."""
        if (size is not None and size < _WORTH_A_THREAD) or (isinstance(tasks, Sized) and len(tasks) < 2):
            return list(map(function, tasks))
        return list(self.stream(function, tasks, len(tasks) if isinstance(tasks, Sized) else None))

    def in_background(self, function: Callable[[Task], Result], tasks: Collection[Task]) -> Iterator[Result]:
        """The results of tasks that may be long. Even one goes to the pool, so that Ctrl-C reaches this thread."""
        return _in_order((self._submit(function, task) for task in tasks), len(tasks))

    def _submit(self, function: Callable[[Task], Result], task: Task) -> Callable[[], Result]:
        """A call that gives the task's result: it waits for the pool or, if that refused, does the work itself."""
        submitting, is_accepted = threading.Lock(), False

        def run_if_accepted() -> Result:
            with submitting:  # a pool that fails to start a thread has queued the task all the same
                if not is_accepted:
                    raise RuntimeError("the task runs inline")
            return function(task)

        if not self._is_inline:
            try:
                # Thread.start waits for ever if there is memory for the stack and no more.
                mmap.mmap(-1, _ROOM_FOR_A_THREAD).close()
                from concurrent.futures import ThreadPoolExecutor  # slow to import, and small jobs need none

                pool = self._pool = self._pool or ThreadPoolExecutor(self.threads)
                with submitting:
                    future, is_accepted = pool.submit(run_if_accepted), True
                return partial(_result, future)
            except (RuntimeError, OSError, ImportError):  # no room for a thread, or the main thread has returned
                self._is_inline = True
        return partial(function, task)


class _SharedTasks(Generic[Task, Result]):
    """A queue that the calling thread works on, beside one thread fewer from the pool.

    Beside a full pool it would be one thread too many for the cores, and would often be paused while it held the GIL.
    """

    def __init__(self, workers: Workers, function: Callable[[Task], Result]) -> None:
        self._workers, self._function = workers, function
        self._waiting: deque[tuple[Task, Future[Result]]] = deque()
        self._idle = threading.Semaphore(workers.threads - 1)

    def begin(self, task: Task) -> Callable[[], Result]:
        from concurrent.futures import Future

        future: Future[Result] = Future()
        self._waiting.append((task, future))
        if self._idle.acquire(blocking=False):
            self._workers._submit(self._run_all, None)
        if len(self._waiting) > self._workers.threads:  # making more now would only keep the GIL from the others
            self._run_next()
        return partial(self._finish, future)

    def _finish(self, future: "Future[Result]") -> Result:
        while not future.done() and self._run_next():
            pass
        return _result(future)

    def _run_all(self, _: None) -> None:
        while not self._workers.stop_flag[0] and self._run_next():
            pass
        self._idle.release()

    def _run_next(self) -> bool:
        try:
            task, future = self._waiting.popleft()
        except IndexError:
            return False
        try:
            future.set_result(self._function(task))
        except BaseException as error:  # a panic in a library that is written in Rust is no Exception
            future.set_exception(error)
            if not isinstance(error, Exception):
                raise  # Ctrl-C must not wait for the results before this one
        return True


def streamed(
    function: Callable[[Task], Result], tasks: Generator[Task, None, None], threads: int | None
) -> Iterator[Result]:
    """`Workers.stream` for tasks from a pipe, whose other end may wait for an answer before it sends more."""

    def begin() -> Generator[Callable[[], Result], None, None]:
        with closing(tasks):
            yield from (workers._submit(function, task) for task in chain(second, tasks))

    with ExitStack() as stack:  # a short input needs no thread
        stack.enter_context(closing(tasks))
        yield from map(function, islice(tasks, 1))
        if not (second := list(islice(tasks, 1))):
            return
        stack.pop_all()  # only the thread that draws the tasks can close them
    with Workers(threads) as workers, closing(_read_ahead(begin(), _TASKS_A_THREAD * workers.threads)) as begun:
        yield from _in_order(begun, 1)


def _result(future: "Future[Result]") -> Result:
    while not future.done():
        from concurrent.futures import TimeoutError

        with suppress(TimeoutError):
            future.exception(_LONGEST_WAIT)
    try:
        return future.result()
    finally:
        del future  # or an error would be in a cycle with this frame, and keep the task's memory


def _in_order(begun: Iterator[Callable[[], Result]], ahead: int) -> Iterator[Result]:
    pending = deque(islice(begun, ahead))
    while pending:
        yield pending.popleft()()
        pending.extend(islice(begun, 1))


def _read_ahead(items: Generator[Task, None, None], ahead: int) -> Generator[Task, None, None]:
    """The items, drawn by a daemon thread: a pool's thread that waits for input would keep the process alive."""
    from queue import Empty, SimpleQueue

    is_over, room = threading.Event(), threading.Semaphore(ahead)
    drawn: SimpleQueue[Task | BaseException | None] = SimpleQueue()

    def draw() -> None:
        try:
            with closing(items):
                for item in items:
                    drawn.put(item)
                    room.acquire()
                    if is_over.is_set():
                        return
            drawn.put(None)
        except BaseException as error:
            drawn.put(error)

    def take() -> Task | BaseException | None:
        while True:
            with suppress(Empty):
                return drawn.get(timeout=_LONGEST_WAIT)

    reader = threading.Thread(target=draw, daemon=True)
    try:
        reader.start()
    except RuntimeError:
        yield from items
        return
    try:
        while (item := take()) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item
            room.release()
    finally:
        is_over.set()
        room.release()
        reader.join(0.1)  # time to close its file and clear its progress bar, unless it is waiting for input


class PerThread(Generic[Result]):
    """One object for each thread that asks."""

    def __init__(self, make: Callable[[], Result]) -> None:
        self._make = make
        self.made: dict[int, Result] = {}

    def get(self) -> Result:
        thread = threading.get_ident()
        if thread not in self.made:
            self.made[thread] = self._make()
        return self.made[thread]
