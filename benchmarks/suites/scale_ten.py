"""The scale suite on ten times the corpus, in a budget of 2 GiB.

The text is synthetic (see grow_corpus.py). The second table sets its n-grams' growth beside the real text's,
from every tenth line to the whole. KenLM needs 25 GB of disk for the large corpus.
"""

from itertools import islice

from benchmarks.grow_corpus import grow_corpus
from benchmarks.measure import interleaved
from benchmarks.suites.scale import compare, ours
from benchmarks.table import Comparison, Table, duration, verdict
from benchmarks.workload import Workload
from ngramc import Model


def run(workload: Workload) -> None:
    text = workload.cached("ten.txt", lambda path: grow_corpus(workload.train, path, 10))
    [once] = interleaved(ours(workload.train, 500, workload), repeat=workload.repeat)
    with Comparison("A budget of 2 GiB", "KenLM") as table:
        tenfold = compare(table, text, 2048, workload)
        short, long = (run.seconds / run.answer.tokens for run in (once, tenfold))
        table.figure(
            "Time a token, and for the plain corpus in 500 MiB",
            f"{duration(long)}, {duration(short)}",
            target=verdict(f"{long / short:.2f}x, at most 1.5x", long <= 1.5 * short) if workload.large else "",
        )

    with workload.train.open(encoding="utf-8") as file:
        tenth = Model.train(islice(file, 0, None, 10), workload.order).ngram_counts
    with Table(
        "Growth of n-grams", ["Order", "Real: a tenth to the whole", "Synthetic: the whole to tenfold"]
    ) as table:
        sizes = zip(tenth, once.answer.ngram_counts, tenfold.answer.ngram_counts, strict=True)
        for order, (small, middle, large) in enumerate(sizes, 1):
            table.add(order, f"{middle / small:.1f}x", f"{large / middle:.1f}x")
