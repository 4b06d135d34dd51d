"""Trials, each a way to run some work once and measure it, and their interleaved repetition."""

import gc
import importlib
import multiprocessing
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Measurement:
    seconds: float
    answer: Any = None
    peak_bytes: int | None = None


Trial = Callable[[], Measurement]


def _unchanged(result: Any) -> Any:
    return result


def _timed(work: Callable, arguments: Sequence, answer: Callable) -> Measurement:
    gc.collect()
    start = time.perf_counter()
    result = work(*arguments)
    seconds = time.perf_counter() - start
    return Measurement(seconds, answer(result))


def in_process(work: Callable, prepare: Callable | None = None, *, answer: Callable = _unchanged) -> Trial:
    """Time `work()` or `work(prepare())`; `prepare` and `answer(result)` are off the clock."""
    return lambda: _timed(work, [prepare()] if prepare else [], answer)


def _timed_with_peak(work: Callable, arguments: Sequence, answer: Callable, imports: Sequence[str]) -> Measurement:
    for module in imports:
        importlib.import_module(module)
    measurement = _timed(work, arguments, answer)
    processes = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    peak = max(resource.getrusage(process).ru_maxrss for process in processes)
    return replace(measurement, peak_bytes=peak if sys.platform == "darwin" else peak * 1024)


def in_fresh_process(
    work: Callable, *arguments: Any, answer: Callable = _unchanged, imports: Sequence[str] = ()
) -> Trial:
    """Time `work(*arguments)` in a new process, and take its peak resident memory.

    Starting Python, importing `work`'s module and `imports`, and `answer(result)` are off the
    clock. The functions, the arguments and the answer must pickle.
    """

    def trial() -> Measurement:
        # On Linux, a forked or spawned child would inherit this process's peak.
        context = multiprocessing.get_context("forkserver")
        with ProcessPoolExecutor(1, context) as pool:
            return pool.submit(_timed_with_peak, work, arguments, answer, imports).result()

    return trial


def _output_of(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, errors="replace", check=False)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def program(*command: object) -> Trial:
    """Time a command from start to exit, with its peak memory. The answer is its output."""
    return in_fresh_process(_output_of, [str(part) for part in command])


def interleaved(*trials: Trial | None, repeat: int, patience: float = 5.0) -> list[Measurement | None]:
    """Run the trials in turn for `repeat` rounds; give the median time and highest peak of each.

    A trial that has taken `patience` seconds in all sits out the remaining rounds. An absent
    peer's trial is None, and so is its measurement.
    """
    runs: list[list[Measurement]] = [[] for _ in trials]
    for _ in range(repeat):
        for trial, done in zip(trials, runs, strict=True):
            if trial and sum(run.seconds for run in done) < patience:
                done[:] = [replace(run, answer=None) for run in done]  # it may be a whole model
                done.append(trial())
    return [_summary(done) if done else None for done in runs]


def fastest(*measurements: Measurement | None) -> Measurement | None:
    """The best of a peer's settings."""
    return min(filter(None, measurements), key=lambda each: each.seconds, default=None)


def _summary(runs: list[Measurement]) -> Measurement:
    peak = max(run.peak_bytes or 0 for run in runs)
    return Measurement(statistics.median(run.seconds for run in runs), runs[-1].answer, peak or None)
