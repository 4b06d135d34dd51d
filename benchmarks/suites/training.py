"""From text to a model, each run in a fresh process.

ngramc's times leave out starting Python and importing. KenLM's are those of the whole programs,
`lmplz -S 2G` and `build_binary` (probing), so they include writing an ARPA file and parsing it again.
Neither side waits for its file to reach the disk. The n-gram counts must be equal.
"""

from functools import partial
from operator import attrgetter
from pathlib import Path

from numpy.testing import assert_array_equal

from benchmarks import peers
from benchmarks.measure import Measurement, in_fresh_process, interleaved
from benchmarks.table import Comparison, megabytes, verdict
from benchmarks.workload import Workload
from ngramc import Model

IN_MEMORY, SAVED, ARPA = "Text to a model in memory", "Text to a saved model", "Text to an ARPA file"


def text_to_file(text: Path, order: int, output: Path) -> Path:
    Model.train(text, order).save(output)
    return output


def pop_counts(path: Path) -> list[int]:
    """Read the file's counts and delete it, so that the next run does not pay to replace it."""
    counts = peers.arpa_counts(path) if path.suffix == ".arpa" else list(Model.load(path).ngram_counts)
    path.unlink()
    return counts


def one_after_another(first: Measurement, second: Measurement) -> Measurement:
    peak = max(first.peak_bytes, second.peak_bytes)
    return Measurement(first.seconds + second.seconds, peak_bytes=peak)


def run(workload: Workload) -> None:
    text, order, scratch = workload.train, workload.order, workload.scratch
    rows = {
        IN_MEMORY: in_fresh_process(Model.train, text, order, answer=attrgetter("ngram_counts")),
        SAVED: in_fresh_process(text_to_file, text, order, scratch / "trained.ngc", answer=pop_counts),
        ARPA: in_fresh_process(text_to_file, text, order, scratch / "trained.arpa", answer=pop_counts),
    }
    rows = {work: trial for work, trial in rows.items() if workload.wants(work)}
    has_kenlm = bool(rows) and peers.installed("lmplz", "build_binary")
    needs_binary = has_kenlm and workload.wants(IN_MEMORY, SAVED)
    *measured, lmplz, build_binary = interleaved(
        *rows.values(),
        partial(workload.rebuild, "arpa", workload.lmplz) if has_kenlm else None,
        partial(workload.rebuild, "probing", workload.build_binary) if needs_binary else None,
        repeat=workload.repeat,
    )
    both = one_after_another(lmplz, build_binary) if needs_binary else None
    with Comparison("Training", "KenLM") as table:
        for work, ours in zip(rows, measured, strict=True):
            assert_array_equal(ours.answer, peers.arpa_counts(workload.kenlm_arpa) if has_kenlm else measured[0].answer)
            peer, ratio = (lmplz, 4.5) if work == ARPA else (both, 12)
            table.speed(work, ours, peer, target=None if work == SAVED else workload.target(large=ratio, small=ratio))
            if work == IN_MEMORY:
                peak = ours.peak_bytes
                target = verdict("under 886 MB", peak < 886e6) if workload.large else ""
                table.figure("Peak memory of training", megabytes(peak), target=target)
                table.figure("N-grams", f"{sum(ours.answer):,}")
