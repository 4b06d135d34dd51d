"""The number of threads in a container that sees all of its host's cores."""

import os
import sys

import pytest

from ngramc._runtime import memory, workers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="control groups")
V1 = {"cpu,cpuacct/cpu.cfs_period_us": 100000, "self/cgroup": "3:cpu,cpuacct:/docker/a"}


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({"cpu.max": "max 100000"}, 128),
        ({"cpu.max": "200000 100000"}, 2),
        ({"cpu.max": "50000 100000"}, 1),
        ({"self/cgroup": "0::/a/b", "a/cpu.max": "250000 100000", "a/b/cpu.max": "800000 100000"}, 3),
        ({**V1, "cpu,cpuacct/cpu.cfs_quota_us": 400000}, 4),
        ({**V1, "cpu,cpuacct/cpu.cfs_quota_us": -1}, 128),
        ({"memory.max": 256 << 20, "memory.current": 0, "memory.stat": ""}, 4),
    ],
)
def test_threads_fit_the_quota_and_the_memory(files, threads, monkeypatch, tmp_path):
    for name, content in {"self/cgroup": "0::/", **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "_PROC", tmp_path)
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(128))
    monkeypatch.setattr(workers, "_container_threads", workers._container_threads.__wrapped__)
    assert (workers.thread_count(None), workers.thread_count(200)) == (threads, 200)
