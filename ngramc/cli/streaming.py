"""Read, work and write at once, in order and in constant memory."""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from queue import SimpleQueue
from typing import TypeVar

from .._runtime.threads import Pending, Pool
from .._runtime.workers import thread_count

Task = TypeVar("Task")
Result = TypeVar("Result")


def streamed(
    work: Callable[[Task], Result], tasks: Generator[Task, None, None], threads: int | None
) -> Iterator[Result]:
    """Each task's result, as soon as it is ready.

    The tasks are drawn in a thread of their own, because the other end of a pipe may be waiting for an
    answer before it sends more.
    """
    threads = thread_count(threads)
    pool = Pool(threads)
    is_over = threading.Event()
    room = threading.Semaphore(4 * threads)
    pending: SimpleQueue[Pending[Result] | Exception | None] = SimpleQueue()

    def draw() -> None:
        try:
            with closing(tasks):
                for task in tasks:
                    pending.put(pool.submit(partial(work, task)))
                    room.acquire()
                    if is_over.is_set():
                        return
            pending.put(None)
        except Exception as error:
            pending.put(error)

    reader = threading.Thread(target=draw, daemon=True)
    reader.start()
    try:
        while (item := pending.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item.result()
            room.release()
    finally:
        is_over.set()
        room.release()
        pool.close()
        reader.join(0.1)  # time to close its file and clear its progress bar, unless it is waiting for input
