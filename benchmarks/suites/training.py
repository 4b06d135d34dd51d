"""From text to a model, each run in a fresh process.

ngramc's times leave out starting Python and importing. KenLM's are those of the whole programs,
`lmplz -S 2G` and `build_binary` (probing). The n-gram counts must be equal.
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


def text_to_arpa(text: Path, order: int, arpa: Path) -> Path:
    Model.train(text, order).save(arpa)
    return arpa


def pop_counts(arpa: Path) -> list[int]:
    """Read the file's counts and delete it, so that the next run does not pay to replace it."""
    counts = peers.arpa_counts(arpa)
    arpa.unlink()
    return counts


def one_after_another(first: Measurement, second: Measurement) -> Measurement:
    peak = max(first.peak_bytes, second.peak_bytes)
    return Measurement(first.seconds + second.seconds, peak_bytes=peak)


def run(workload: Workload) -> None:
    text, order, arpa = workload.train, workload.order, workload.scratch / "trained.arpa"
    has_kenlm = peers.installed("lmplz", "build_binary")
    to_model, lmplz, to_arpa, build_binary = interleaved(
        in_fresh_process(Model.train, text, order, answer=attrgetter("ngram_counts")),
        partial(workload.rebuild, "arpa", workload.lmplz) if has_kenlm else None,
        in_fresh_process(text_to_arpa, text, order, arpa, answer=pop_counts),
        partial(workload.rebuild, "probing", workload.build_binary) if has_kenlm else None,
        repeat=workload.repeat,
    )
    assert_array_equal(to_arpa.answer, to_model.answer)
    if has_kenlm:
        assert_array_equal(to_model.answer, peers.arpa_counts(workload.kenlm_arpa))

    with Comparison(f"{sum(to_model.answer):,} n-grams", "KenLM") as table:
        table.speed(
            "Text to a queryable model",
            to_model,
            one_after_another(lmplz, build_binary) if has_kenlm else None,
            target=workload.target(large=12, small=12),
        )
        table.speed("Text to an ARPA file", to_arpa, lmplz, target=workload.target(large=4, small=4))
        if workload.large:
            peak = to_model.peak_bytes
            target = verdict("under 1,200 MB", peak < 1.2e9)
            table.figure("Peak memory of training", megabytes(peak), target=target)
