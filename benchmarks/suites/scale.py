"""From text to a saved model in a memory budget of 500 MiB, each run in a fresh process.

KenLM's time is that of `lmplz -S 500M` and then `build_binary` (probing), which has no budget. Neither side
waits for its file to reach the disk. Peak memory counts cached pages of mapped files, which the system can
take back; the budget is for anonymous memory, sampled every 5 ms. The n-gram counts must be equal.
"""

import os
import threading
from dataclasses import dataclass
from pathlib import Path

from numpy.testing import assert_array_equal

from benchmarks import peers
from benchmarks.measure import Measurement, Trial, in_fresh_process, interleaved, program
from benchmarks.suites.training import one_after_another, pop_counts
from benchmarks.table import Comparison, megabytes, verdict
from benchmarks.workload import Workload
from ngramc import Model

STATM = Path("/proc/self/statm")


@dataclass(frozen=True)
class Outcome:
    ngram_counts: tuple[int, ...]
    tokens: int
    file_bytes: int
    anonymous_bytes: int


def train_watched(text: Path, order: int, mebibytes: int, output: Path) -> tuple[Model, Path, int]:
    samples, done = [0], threading.Event()

    def watch() -> None:
        while STATM.exists() and not done.wait(0.005):
            _, resident, shared, *_ = map(int, STATM.read_text().split())
            samples.append((resident - shared) * os.sysconf("SC_PAGE_SIZE"))

    threading.Thread(target=watch, daemon=True).start()
    model = Model.train(text, order, memory=f"{mebibytes}M", temp_dir=output.parent, output=output)
    done.set()
    return model, output, max(samples)


def outcome_of(result: tuple[Model, Path, int]) -> Outcome:
    model, output, anonymous = result
    size = output.stat().st_size
    output.unlink()
    return Outcome(model.ngram_counts, sum(n for _, n in model.ngrams(1)) - model.count("<s>"), size, anonymous)


def ours(text: Path, mebibytes: int, workload: Workload) -> Trial:
    output = workload.scratch / "scale.ngc"
    return in_fresh_process(train_watched, text, workload.order, mebibytes, output, answer=outcome_of)


def kenlm(text: Path, mebibytes: int, workload: Workload) -> Trial | None:
    arpa, binary = workload.scratch / "scale.arpa", workload.scratch / "scale.probing"

    def trial() -> Measurement:
        lmplz = peers.lmplz(text, arpa, workload.order, memory=f"{mebibytes}M")()
        both = one_after_another(lmplz, program("build_binary", arpa, binary)())
        binary.unlink()
        return Measurement(both.seconds, pop_counts(arpa), both.peak_bytes)

    return trial if peers.installed("lmplz", "build_binary") else None


def compare(table: Comparison, text: Path, mebibytes: int, workload: Workload) -> Measurement:
    """Add the rows for one corpus and budget, and return ngramc's measurement."""
    trials = ours(text, mebibytes, workload), kenlm(text, mebibytes, workload)
    mine, theirs = interleaved(*trials, repeat=workload.repeat)
    outcome = mine.answer
    if theirs:
        assert_array_equal(outcome.ngram_counts, theirs.answer)
    work = f"{outcome.tokens:,} tokens to {sum(outcome.ngram_counts):,} n-grams"
    table.speed(work, mine, theirs, target=5 if workload.large else None)
    if outcome.anonymous_bytes:
        within = verdict(f"under {megabytes(mebibytes << 20)}", outcome.anonymous_bytes <= mebibytes << 20)
        table.figure("Peak anonymous memory", megabytes(outcome.anonymous_bytes), target=within)
    table.figure("Model file", megabytes(outcome.file_bytes))
    return mine


def run(workload: Workload) -> None:
    with Comparison("A budget of 500 MiB", "KenLM") as table:
        compare(table, workload.train, 500, workload)
