"""Python threads over calls that release the GIL. A pool lasts for one job, so fork finds none."""

import os
import threading
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sized
from functools import partial
from itertools import chain, islice
from typing import Generic, TypeVar

from .checks import whole_number
from .threads import Pending, Pool

Task = TypeVar("Task")
Result = TypeVar("Result")
Self = TypeVar("Self", bound="Workers")

_WORTH_A_THREAD = 1 << 16  # elements


def thread_count(threads: int | None) -> int:
    if threads is not None:
        return whole_number("threads", threads, 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """Runs tasks in threads, while the calling thread produces them and stays open to Ctrl-C."""

    def __init__(self, threads: int | None = None) -> None:
        self.threads = thread_count(threads)
        self.stop_flag = bytearray(1)  # set on leaving, for long tasks to poll
        self._pool: Pool | None = None

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop_flag[0] = 1
        if self._pool is not None:
            self._pool.close()
            self._pool = None

    def stream(
        self, function: Callable[[Task], Result], tasks: Iterable[Task], ahead: int | None = None
    ) -> Iterator[Result]:
        """The results in order, with no more than `ahead` tasks begun and not yet taken."""
        tasks = iter(tasks)
        first_two = list(islice(tasks, 2 if self.threads > 1 else 0))
        if len(first_two) < 2:
            yield from map(function, chain(first_two, tasks))
            return
        pending: deque[Pending[Result]] = deque()
        for task in chain(first_two, tasks):
            pending.append(self._submit(function, task))
            if len(pending) >= (ahead or 4 * self.threads):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def run(self, function: Callable[[Task], Result], tasks: Iterable[Task], size: int | None = None) -> list[Result]:
        """All the results. `size` is the elements that the tasks cover, where that may be few."""
        if size is not None and size < _WORTH_A_THREAD:
            return list(map(function, tasks))
        return list(self.stream(function, tasks, len(tasks) if isinstance(tasks, Sized) else None))

    def in_background(self, function: Callable[[Task], Result], tasks: Collection[Task]) -> Iterator[Result]:
        """The results of tasks that may be long. None runs in this thread, which Ctrl-C must reach."""
        pending = deque(self._submit(function, task) for task in tasks)
        while pending:
            yield pending.popleft().result()

    def _submit(self, function: Callable[[Task], Result], task: Task) -> Pending[Result]:
        if self._pool is None:
            self._pool = Pool(self.threads)
        return self._pool.submit(partial(function, task))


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
