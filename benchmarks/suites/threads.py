"""Single calls on one model, from one thread and from two. Only a free-threaded Python can gain from the second.

Each thread reads its own copy of the test text, off the clock, and makes a call for each sentence or token.
"""

import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.measure import Measurement, interleaved
from benchmarks.table import Table, duration, verdict
from benchmarks.workload import Workload
from ngramc import Model

SENTENCES = 20_000
TARGET = 1.7


def score(model: Model, sentences: list[str]) -> None:
    for sentence in sentences:
        model.score(sentence)


def advance(model: Model, tokens: list[str]) -> None:
    state = model.start()
    for token in tokens:
        _, state = model.advance(state, token)


def predict(model: Model, prompts: list[str]) -> None:
    for prompt in prompts:
        model.predict(prompt)


def predict_with_prefix(model: Model, prompts: list[str]) -> None:
    for prompt in prompts:
        model.predict(prompt, prefix="s")


def sample(model: Model, prompts: list[str]) -> None:
    for prompt in prompts:
        model.sample(prompt)


def on_threads(threads: int, loop: Callable, model: Model, inputs: Callable[[], list[str]]) -> Measurement:
    """The time for each call, of all the threads' calls."""
    barrier = threading.Barrier(threads)

    def work(number: int) -> tuple[float, float, int]:
        given = inputs()
        # Threads that went through the text in step would fill the caches for each other.
        first = number * len(given) // threads
        given = given[first:] + given[:first]
        barrier.wait()
        start = time.perf_counter()
        loop(model, given)
        return start, time.perf_counter(), len(given)

    with ThreadPoolExecutor(threads) as pool:
        starts, ends, calls = zip(*pool.map(work, range(threads)), strict=True)
    return Measurement((max(ends) - min(starts)) / sum(calls))


def run(workload: Workload) -> None:
    def sentences() -> list[str]:
        return workload.sentences()[:SENTENCES]

    def tokens() -> list[str]:
        return " ".join(sentences()).split()

    def prompts() -> list[str]:
        return [" ".join(sentence.split()[:3]) for sentence in sentences()]

    has_gil = getattr(sys, "_is_gil_enabled", lambda: True)()
    columns = ["One thread", "Two threads", "Ratio", "Target"]
    with Table(f"Time a call, with the GIL {'on' if has_gil else 'off'}", ["Call", *columns]) as table:
        loops = {score: sentences, advance: tokens, predict: prompts, predict_with_prefix: prompts, sample: prompts}
        for loop, inputs in loops.items():
            loop(workload.model, inputs())  # builds the tables that are made on first use
            trials = [partial(on_threads, threads, loop, workload.model, inputs) for threads in (1, 2)]
            one, two = (each.seconds for each in interleaved(*trials, repeat=workload.repeat))
            target = "" if has_gil else verdict(f"{TARGET}x", one / two >= TARGET)
            table.add(f"`{loop.__name__}`", duration(one), duration(two), f"{one / two:.2f}x", target)
