"""From text to a saved model with 1,500 MiB of the machine's memory left, page cache included. Run nothing else.

Both sides have a budget of 400 MiB. KenLM's time is that of `lmplz` alone. The texts are synthetic (see
grow_corpus.py). Anonymous memory is sampled every 5 ms, and bytes read and written are the disk's. The n-gram counts
must be equal. The large size needs 40 GB of disk.
"""

import os
import threading
from dataclasses import dataclass
from pathlib import Path

from numpy.testing import assert_array_equal

from benchmarks import peers
from benchmarks.grow_corpus import grow_corpus
from benchmarks.little_memory import field, only_left
from benchmarks.measure import Measurement, in_fresh_process
from benchmarks.suites.training import pop_counts
from benchmarks.table import Comparison, duration, megabytes, verdict
from benchmarks.workload import Workload
from ngramc import Model

LEFT, BUDGET = 1500 << 20, 400 << 20
PRUNED = (0, 1, 1)
ROWS = {"Six times, pruned": (6, PRUNED), "Six times, unpruned": (6, ()), "Twenty times, pruned": (20, PRUNED)}


@dataclass(frozen=True)
class Outcome:
    ngram_counts: tuple[int, ...]
    file_bytes: int
    anonymous_bytes: int
    read_bytes: int
    written_bytes: int


def train_watched(text: Path, order: int, prune: tuple[int, ...], output: Path) -> Outcome:
    samples, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.005):
            _, resident, shared, *_ = map(int, Path("/proc/self/statm").read_text().split())
            samples.append((resident - shared) * os.sysconf("SC_PAGE_SIZE"))

    threading.Thread(target=watch, daemon=True).start()
    model = Model.train(text, order, prune=prune or None, memory=BUDGET, temp_dir=output.parent, output=output)
    done.set()
    traffic = (field("/proc/self/io", name) for name in ("read_bytes", "write_bytes"))
    return Outcome(model.ngram_counts, output.stat().st_size, max(samples), *traffic)


def lmplz(text: Path, prune: tuple[int, ...], workload: Workload) -> Measurement:
    arpa, options = workload.scratch / "scale.arpa", ("--prune", *prune) if prune else ()
    with only_left(LEFT):
        seconds = peers.lmplz(text, arpa, workload.order, *options, memory=f"{BUDGET >> 20}M")().seconds
    return Measurement(seconds, pop_counts(arpa))


def run(workload: Workload) -> None:
    output, first_time = workload.scratch / "scale.ngc", None
    with Comparison("A budget of 400 MiB, with little memory left", "lmplz") as table:
        for work, (times, prune) in ROWS.items():
            if not workload.wants(work):
                continue
            text = workload.cached(f"times-{times}.txt", lambda path, n=times: grow_corpus(workload.train, path, n))
            with only_left(LEFT):
                ours = in_fresh_process(train_watched, text, workload.order, prune, output)()
            output.unlink()
            outcome, theirs = ours.answer, None
            if times == 6 and peers.installed("lmplz"):
                theirs = lmplz(text, prune, workload)
                assert_array_equal(outcome.ngram_counts, theirs.answer)
            table.speed(f"{work}: {sum(outcome.ngram_counts):,} n-grams", Measurement(ours.seconds), theirs, target=2.5)
            if prune and first_time:
                ratio = ours.seconds / times / first_time
                target = verdict(f"{ratio:.2f}x the first row's, at most 1.5x", ratio <= 1.5)
                table.figure("Time for each copy of the corpus", duration(ours.seconds / times), target=target)
            elif prune:
                first_time = ours.seconds / times
            within = verdict(f"under {megabytes(BUDGET)}", outcome.anonymous_bytes <= BUDGET)
            table.figure("Peak anonymous memory", megabytes(outcome.anonymous_bytes), target=within)
            most = 2 * (outcome.written_bytes + text.stat().st_size)
            traffic = f"{megabytes(outcome.read_bytes)}, {megabytes(outcome.written_bytes)}"
            table.figure(
                "Read, written", traffic, target=verdict(f"read under {megabytes(most)}", outcome.read_bytes <= most)
            )
            table.figure("Model file", megabytes(outcome.file_bytes))
