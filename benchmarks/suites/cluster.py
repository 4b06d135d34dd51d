"""Training on Dask, pruned, with two workers of one thread on this machine. The scheduler runs in the caller.

CPU times leave out starting the cluster and importing. The caller's memory is what training adds to its peak.
"""

import resource
import time
from pathlib import Path

from benchmarks import peers
from benchmarks.measure import in_fresh_process
from benchmarks.table import Table, duration, megabytes, verdict
from benchmarks.workload import Workload

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}


def cpu_time() -> float:
    import ngramc.distributed  # noqa: F401

    return time.process_time()


def train(text: Path, order: int, output: Path) -> tuple[float, float, float, int]:
    from distributed import Client, LocalCluster

    from ngramc import distributed

    scheduler = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **LOOPBACK) as cluster,
        Client(cluster) as client,
    ):

        def readings() -> tuple[float, ...]:
            workers = sum(client.run(cpu_time).values())
            return time.perf_counter(), cpu_time(), workers, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10

        before = readings()
        distributed.train(text, order, client=client, prune=(0, 1, 1), memory="200M", output=output)
        return tuple(end - start for start, end in zip(before, readings(), strict=True))


def run(workload: Workload) -> None:
    if not peers.installed("distributed"):
        return
    seconds, caller, workers, memory = in_fresh_process(
        train, workload.train, workload.order, workload.scratch / "cluster.ngc"
    )().answer
    share = caller / (caller + workers)
    with Table("Two workers, and a budget of 200 MiB", ["Figure", "Value", "Target"]) as table:
        table.add("Time", duration(seconds))
        table.add("CPU time of the caller, and of the workers", f"{duration(caller)}, {duration(workers)}")
        table.add("The caller's share", f"{share:.1%}", verdict("under 15 %", share < 0.15) if workload.large else "")
        table.add("The caller's memory", megabytes(memory), verdict("within the budget", memory <= 200 << 20))
