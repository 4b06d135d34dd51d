"""Run the tasks of a partitioned job on Dask. They pass their data through a folder that all the machines share."""

import pickle
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from distributed import Client, as_completed

from .._runtime.executors import Executor, Result, Task
from .._runtime.memory import total_memory
from .._runtime.progress import tracked
from .._runtime.spilling import SharedSpool, Spool
from .._runtime.types import FilePath
from .._runtime.workspace import Workspace

_USUAL_ROOM = 512 << 20  # bytes for a task, if no worker has come yet
_GROUPS_A_SLOT, _LARGEST_GROUP = 2, 16  # each Dask task costs the scheduler milliseconds, so tasks go in groups

# Another process removes the folder, so that it goes even if this one is killed. It waits for a byte, or for the
# end of its input. A cancelled task runs on, but cannot reach the folder under another name.
_REMOVER = """
import os, shutil, sys
sys.stdin.buffer.read(1)
try:
    os.rename(sys.argv[1], sys.argv[1] + ".done")
except OSError:
    shutil.rmtree(sys.argv[1], ignore_errors=True)
shutil.rmtree(sys.argv[1] + ".done", ignore_errors=True)
"""


class ClusterExecutor(Executor):
    def __init__(
        self, client: Client, parent: FilePath, room: int | None, workspace: Workspace, progress: bool
    ) -> None:
        super().__init__(workspace, progress)
        self._client = client
        self.slots = max(sum(client.nthreads().values()), 1)
        self.room = room or _room_on_workers(client)
        self._folder = Path(tempfile.mkdtemp(prefix=".ngramc-", dir=parent)).resolve()
        command = [sys.executable, "-I", "-S", "-c", _REMOVER, str(self._folder)]
        self._remover = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)

    def __exit__(self, *error: object) -> None:
        super().__exit__(*error)
        self._remover.communicate(b".")

    def map(self, function: Callable[[Task], Result], tasks: Sequence[Task], stage: str) -> list[Result]:
        size = min(max(len(tasks) // (_GROUPS_A_SLOT * self.slots), 1), _LARGEST_GROUP)
        # Pickled here, because Dask would search the tasks for others of its own.
        groups = [pickle.dumps((function, tasks[start : start + size])) for start in range(0, len(tasks), size)]
        key = "ngramc-" + stage.replace(" ", "-")
        futures = self._client.map(_run_group, groups, folder=str(self._folder), key=key, pure=False)
        try:
            done = tracked(as_completed(futures, loop=self._client.loop), self.progress, stage, len(futures))
            results = {future.key: pickle.loads(future.result()) for future in done}
        finally:
            self._client.cancel(futures)
        return [result for future in futures for result in results[future.key]]

    def _new_spool(self) -> Spool:
        return SharedSpool(self._folder)

    def _room(self, wanted: int) -> int:
        return min(self.room, self.workspace.room_for_tasks())  # this process writes the partitions out


def _run_group(group: bytes, folder: str) -> bytes:
    if not Path(folder).is_dir():
        raise FileNotFoundError(f"a worker cannot see {folder}; put output on a file system that all share")
    function, tasks = pickle.loads(group)
    return pickle.dumps([function(task) for task in tasks])


def _room_on_workers(client: Client) -> int:
    """Half of the least memory that any task has, since Dask kills a worker near its limit."""
    workers: dict[str, Any] = client.run(_limit_and_total)
    threads, by_host = client.nthreads(), Counter[str | None]()
    for address, count in threads.items():
        by_host[urlsplit(address).hostname] += count
    rooms = [
        limit // threads[address] if limit else total // by_host[urlsplit(address).hostname]
        for address, (limit, total) in workers.items()
        if address in threads
    ]
    return int(min(rooms) // 2) if rooms else _USUAL_ROOM


def _limit_and_total(dask_worker: Any) -> tuple[int | None, int]:
    return dask_worker.memory_manager.memory_limit, total_memory()
