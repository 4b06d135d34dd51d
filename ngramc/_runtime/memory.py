"""How much memory and CPU a job may use: what the caller says, or what the machine and its container have left."""

import math
import os
import re
import sys
from collections.abc import Container, Iterator
from contextlib import suppress
from numbers import Real

from .errors import Message, Option

_PROC = "/proc"
_CGROUPS = "/sys/fs/cgroup"
_UNITS = "bkmgtpe"
_SIZE = r"(\d+\.?\d*|\.\d+) *(%|b|[kmgtpe](?:i?b)?)?"

# By controller, for versions 2 and 1: the limits, the usage, and the parts of it that can be reclaimed.
_CGROUP_FILES = {
    "": (("memory.max", "memory.high"), "memory.current", ("active_file", "inactive_file")),
    "memory": (("memory.limit_in_bytes",), "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")),
}


def parse_budget(memory: int | str) -> int:
    """Bytes, from a number of them or from lmplz's forms, in which a string with no unit is KiB."""
    size = 0.0
    if isinstance(memory, str) and (match := re.fullmatch(_SIZE, memory.strip().lower())):
        number, unit = float(match[1]), (match[2] or "k")[0]
        if unit != "%":
            size = number * 1024 ** _UNITS.index(unit)
        elif number <= 100:
            size = number / 100 * total_memory()
    elif isinstance(memory, Real) and not isinstance(memory, bool):
        size = float(memory)
    if not 1 <= size < 2**80:
        allowed = 'a number of bytes above 0, or a size such as "500M", "2G" or "80%"'
        raise ValueError(Message(Option("memory"), f" is {allowed}, not {memory!r}"))
    return int(size)


def total_memory() -> int:
    return min(total for total, _ in _limits())


def available_memory() -> int:
    """The anonymous memory that this process can still take."""
    return max(min(available for _, available in _limits()), 0)


def cpu_quota() -> int:
    """How many cores' time the container allows, rounded up."""
    quotas = [sys.maxsize]
    with suppress(OSError):
        for controller, folder in _cgroup_folders(("", "cpu")):
            with suppress(OSError, ValueError):  # no such group, or "max"
                names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controller else ["cpu.max"]
                quota, period = (int(number) for name in names for number in _read(folder, name).split())
                quotas += [math.ceil(quota / period)] if quota > 0 else []
    return min(quotas)


def _limits() -> Iterator[tuple[int, int]]:
    """Each limit on this process, and how much of it is left."""
    if sys.platform != "linux":
        import psutil

        machine = psutil.virtual_memory()
        yield machine.total, machine.available
        return
    import resource

    yield sys.maxsize, sys.maxsize  # for a sandbox with no /proc
    with suppress(OSError, KeyError):
        fields = _fields(_PROC, "meminfo")
        yield fields["MemTotal"] << 10, fields["MemAvailable"] << 10
    with suppress(OSError, KeyError):
        # RLIMIT_AS is not here, because it counts mapped files too.
        if (limit := resource.getrlimit(resource.RLIMIT_DATA)[0]) != resource.RLIM_INFINITY:
            yield limit, limit - (_fields(_PROC, "self/status")["VmData"] << 10)
    with suppress(OSError):
        yield from _cgroup_limits()


def _cgroup_limits() -> Iterator[tuple[int, int]]:
    for controller, folder in _cgroup_folders(_CGROUP_FILES):
        limit_names, usage_name, reclaimable = _CGROUP_FILES[controller]
        for name in limit_names:
            with suppress(OSError, ValueError):  # no such group, or "max"
                limit, used = int(_read(folder, name)), int(_read(folder, usage_name))
                statistics = _fields(folder, "memory.stat")
                yield limit, limit - used + sum(statistics.get(part, 0) for part in reclaimable)


def _cgroup_folders(wanted: Container[str]) -> Iterator[tuple[str, str]]:
    """The folders that may limit this process, by controller. Version 2 has one for all, named ""."""
    for line in _read(_PROC, "self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        levels = [level for level in group.split("/") if level]
        for controller in controllers.split(","):
            # Any ancestor may set a limit, and a container sees its own group as the root.
            for depth in range(len(levels) + 1) if controller in wanted else ():
                yield controller, os.path.join(_CGROUPS, controllers, *levels[:depth])


def _fields(folder: str, name: str) -> dict[str, int]:
    rows = map(str.split, _read(folder, name).splitlines())
    return {row[0].rstrip(":"): int(row[1]) for row in rows if len(row) > 1 and row[1].isdecimal()}


def _read(folder: str, name: str) -> str:
    with open(os.path.join(folder, name), errors="replace") as file:
        return file.read()
