"""Take up a Linux machine's memory, page cache included, so that a job really does not fit."""

import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path

STEP = 64 << 20


def field(path: str, name: str) -> int:
    """A number from a file in /proc, in that file's unit."""
    return next(int(line.split()[1]) for line in Path(path).read_text().splitlines() if line.startswith(name))


def _hold(size: int, parent: Connection) -> None:
    Path("/proc/self/oom_score_adj").write_text("1000")  # if anything must be killed, let it be this
    held = []
    while field("/proc/meminfo", "MemAvailable") << 10 > size:
        held.append(bytearray(b"x") * STEP)
    parent.send(None)
    parent.poll(None)  # until the other end closes


@contextmanager
def only_left(size: int) -> Iterator[None]:
    """Another process holds all but `size` bytes. Raises if it had to be killed, since a time would then be wrong."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    holder = context.Process(target=_hold, args=(size, theirs))
    holder.start()
    theirs.close()
    with ours:
        ours.recv()
        yield
    holder.join()
    if holder.exitcode:
        raise RuntimeError("the machine ran out of memory")
