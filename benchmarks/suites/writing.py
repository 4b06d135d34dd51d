"""New sentences of at most 140 characters: `Writer.sentence` against `markovify`'s `make_short_sentence`, compiled.

Both learn from the same sentences, with two words of context, and only sentences that are returned count.
`markovify` searches its whole text for copies, so it is also timed on the start of the text alone.
To use a book, pass it as both --train and --test.
"""

import random
from collections.abc import Callable
from itertools import accumulate

from benchmarks import peers
from benchmarks.measure import Measurement, Trial, in_process, interleaved
from benchmarks.table import Comparison
from benchmarks.workload import Workload
from ngramc._text.abbreviations import abbreviations_of
from ngramc._text.layouts import guess_layout, sentences_of
from ngramc.tasks import Writer

MAX_CHARS = 140
SIZES = (30_000, 300_000, 3_000_000)  # characters


def per_sentence(write: Callable[[], str | None], calls: int) -> Trial:
    trial = in_process(lambda: [write() for _ in range(calls)], answer=lambda written: sum(map(bool, written)))
    return lambda: Measurement((run := trial()).seconds / run.answer)


def compare(table: Comparison, sentences: list[str], repeat: int) -> None:
    import markovify

    text = "\n".join(sentences)
    ours, theirs = interleaved(
        in_process(lambda: Writer.train(sentences)),
        in_process(lambda: markovify.NewlineText(text).compile(inplace=True)),
        repeat=repeat,
    )
    size = f"{len(text):,} characters"
    table.speed(f"Train on {size}", ours, theirs)
    writer, chain = ours.answer, theirs.answer
    random.seed(1)
    times = interleaved(
        per_sentence(lambda: writer.sentence(max_chars=MAX_CHARS), 2000),
        per_sentence(lambda: chain.make_short_sentence(MAX_CHARS), 200),
        repeat=repeat,
    )
    table.speed(f"A sentence, from {size}", *times, target=5)


def run(workload: Workload) -> None:
    if workload.size != "small" or not peers.installed("markovify"):
        return
    text = workload.train.read_text("utf-8")
    sentences = list(sentences_of([text], guess_layout(text), abbreviations_of("en")))
    ends = list(accumulate(len(sentence) + 1 for sentence in sentences))
    with Comparison("Writing", "markovify") as table:
        for count in sorted({sum(end <= size for end in ends) for size in SIZES}):
            compare(table, sentences[:count], workload.repeat)
