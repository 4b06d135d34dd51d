"""What runs the tasks of a job that is cut into partitions: this process's threads, or a cluster."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TypeVar

from .progress import tracked
from .spilling import PrivateSpool, Spool
from .workspace import Workspace

Task = TypeVar("Task")
Result = TypeVar("Result")
Self = TypeVar("Self", bound="Executor")

_SLICE_ROWS = 1 << 14  # what one task should send to one partition, so that reads are long
_BYTES_A_SLICE = 200  # for one task and one partition, over all the shuffles of a job
_FEWEST_ROWS = 1 << 16
_MOST_ROWS = 1 << 28
_TASKS_A_SLOT = 4  # so that all finish at about the same time


class Executor(ABC):
    """Tasks pass their data through spools, which last until the `with` block ends. That ends the workspace too."""

    slots: int  # how many tasks run at once

    def __init__(self, workspace: Workspace, progress: bool) -> None:
        self.workspace, self.progress = workspace, progress
        self._spools: list[Spool] = []

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.workspace.__exit__(*error)  # no thread may outlive the files that it uses
        for spool in self._spools:
            spool.close()

    def spool(self) -> Spool:
        spool = self._new_spool()
        self._spools.append(spool)
        return spool

    def rows_a_task(self, rows: int, row_bytes: int) -> int:
        """How many of a job's rows to take at once. Few fit the cache, but T tasks make T squared slices."""
        wanted = min(math.isqrt(rows * _SLICE_ROWS), rows // (_TASKS_A_SLOT * self.slots), _MOST_ROWS)
        # With fewer rows than this, keeping track of the slices would take more memory than it saves.
        fewest = max(int((rows**2 * _BYTES_A_SLICE / row_bytes) ** (1 / 3)), _FEWEST_ROWS)
        return max(min(wanted, self._room(wanted * row_bytes) // row_bytes), fewest)

    @abstractmethod
    def map(self, function: Callable[[Task], Result], tasks: Sequence[Task], stage: str) -> list[Result]:
        """The results, in order."""

    @abstractmethod
    def _new_spool(self) -> Spool: ...

    @abstractmethod
    def _room(self, wanted: int) -> int:
        """The bytes that a task may take."""


class ThreadExecutor(Executor):
    def __init__(self, workspace: Workspace, progress: bool) -> None:
        super().__init__(workspace, progress)
        self.slots = workspace.threads

    def map(self, function: Callable[[Task], Result], tasks: Sequence[Task], stage: str) -> list[Result]:
        slots, stop_flag = threading.Semaphore(self.slots), self.workspace.stop_flag

        def run(task: Task) -> Result:
            with slots:
                if stop_flag[0]:
                    raise InterruptedError
                return function(task)

        return list(tracked(self.workspace.in_background(run, tasks), self.progress, stage, len(tasks)))

    def _new_spool(self) -> Spool:
        return PrivateSpool(self.workspace.temp_dir)

    def _room(self, wanted: int) -> int:
        # Fewer tasks at once are better than tiny ones.
        room = self.workspace.room_for_tasks()
        self.slots = min(self.slots, max(2 * room // max(wanted, 1), 2))
        return room // self.slots
