"""How training would speed up on 16 cores: a model, from task times measured on one.

Each task runs alone, as soon as it is submitted, and is booked on the simulated core that is free first. The calling
thread keeps its own clock, and waits for a result until that task's end. The model knows nothing of the GIL, of
memory bandwidth or of the disk, so it is an upper bound. Importing is off the clock.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from benchmarks.measure import in_fresh_process
from benchmarks.table import Table, duration, verdict
from benchmarks.workload import Workload
from ngramc import Model
from ngramc._runtime import workers

CORES = 16


class Simulation:
    def __init__(self, cores: int) -> None:
        self.free = [0.0] * cores  # when each core is
        self.core: int | None = None
        self.ahead = -time.perf_counter()  # of the real clock

    def now(self) -> float:
        return time.perf_counter() + self.ahead

    def submit(self, function: Callable, task: object) -> Callable:
        self.core = core = self.free.index(min(self.free))
        submitted, result = self.now(), function(task)
        seconds, self.core = self.now() - submitted, None
        self.ahead -= seconds
        self.free[core] = end = max(self.free[core], submitted) + seconds

        def wait() -> object:
            self.ahead += max(end - self.now(), 0)
            return result

        return wait


def modelled(text: Path, order: int, cores: int) -> float:
    simulation = Simulation(cores)
    with (
        mock.patch.object(workers.Workers, "_submit", simulation.submit),
        mock.patch.object(workers, "threading", SimpleNamespace(get_ident=lambda: simulation.core)),  # for PerThread
    ):
        model = Model.train(text, order, threads=cores)
        seconds = simulation.now()
    del model
    return seconds


def run(workload: Workload) -> None:
    trial = partial(in_fresh_process, modelled, workload.train, workload.order, imports=["ngramc._estimating.training"])
    alone, many = (min(trial(cores)().answer for _ in range(min(workload.repeat, 2))) for cores in (1, CORES))
    with Table("Text to a model in memory", ["One core", f"{CORES} cores, modelled", "Ratio", "Target"]) as table:
        target = verdict("12x", alone / many >= 12) if workload.large else ""
        table.add(duration(alone), duration(many), f"{alone / many:.1f}x", target)
