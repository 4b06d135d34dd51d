"""Scoring with models of characters and of subwords, against KenLM's probing model of the same text.

KenLM gets its characters already spaced, and both sides get subwords already cut, by SentencePiece's BPE. Its module
takes no order above 6. The timed runs follow one pass over the text, in which a model may build its index; the first
row of each model has that pass. Otherwise the method is the scoring suite's. To `--rows`, a row's name is like
"Characters, order 3: score_batch, one thread".
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.measure import in_process, interleaved
from benchmarks.suites.scoring import EVALUATE, LOADED, ONE_THREAD, TWO_THREADS, check, score_each
from benchmarks.table import Comparison
from benchmarks.workload import Workload, read_sentences
from ngramc import Model

FIRST = "the first `score_batch`, one thread"
# The pieces (None for characters), the order, and the ratios wanted: a call, one thread and two.
MODELS = {
    "Characters, order 3": (None, 3, (3, 5, 8)),
    "Characters, order 6": (None, 6, (1.8, 3.5, 6)),
    "32,000 subwords, order 5": (32_000, 5, (2.24, 3.2, 5.6)),
    "1,024 subwords, order 6": (1024, 6, (2.24, 3.2, 5.6)),
}


def splitter(workload: Workload, pieces: int | None) -> Callable[[str], list[str]]:
    if pieces is None:
        return lambda line: list(line.replace(" ", "▁"))
    from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

    def train(path: Path) -> None:
        with path.open("wb") as file:
            options = {"vocab_size": pieces, "model_type": "bpe", "hard_vocab_limit": False, "minloglevel": 2}
            SentencePieceTrainer.train(input=workload.train, model_writer=file, **options)

    return partial(SentencePieceProcessor(str(workload.cached(f"{pieces}.model", train))).encode, out_type=str)


def spaced(workload: Workload, pieces: int | None, order: int) -> Workload:
    """The workload with a space between tokens."""
    kind = pieces or "characters"

    def write(source: Path, path: Path) -> None:
        split = splitter(workload, pieces)
        path.write_text("".join(" ".join(split(line)) + "\n" for line in read_sentences(source)), "utf-8")

    train = workload.cached(f"{kind}.train", partial(write, workload.train))
    test = workload.cached(f"{kind}.test", partial(write, workload.test))
    return replace(workload, size=f"{workload.size}.{kind}.{order}", train=train, test=test, order=order)


def compare(table: Comparison, name: str, workload: Workload) -> None:
    pieces, order, (call, one, two) = MODELS[name]
    theirs = spaced(workload, pieces, order)
    ours = theirs if pieces else workload
    model = Model.train(ours.train, order, tokenizer="whitespace" if pieces else "chars")
    first = in_process(partial(model.score_batch, threads=1), ours.sentences, answer=sum)()
    rows = {
        LOADED: (in_process(partial(score_each, model), ours.sentences, answer=sum), call),
        ONE_THREAD: (in_process(partial(model.score_batch, threads=1), ours.sentences, answer=sum), one),
        TWO_THREADS: (in_process(partial(model.score_batch, threads=2), ours.sentences, answer=sum), two),
        EVALUATE: (in_process(lambda: model.evaluate(ours.test, threads=2).logprob), two),
    }
    rows = {work: row for work, row in rows.items() if workload.wants(f"{name}: {work}")}
    peer, *measured = interleaved(
        in_process(partial(score_each, theirs.kenlm), theirs.sentences, answer=sum),
        *(trial for trial, _ in rows.values()),
        repeat=workload.repeat,
        patience=1,
    )
    table.speed(f"{name}: {FIRST}", first, peer, per=(theirs.tokens, "token"))
    for (work, (_, target)), result in zip(rows.items(), measured, strict=True):
        check(result, peer)
        table.speed(f"{name}: {work}", result, peer, target=target, per=(theirs.tokens, "token"))


def run(workload: Workload) -> None:
    if not peers.installed("kenlm", "lmplz", "build_binary", "sentencepiece"):
        return
    with Comparison("Characters and subwords", "KenLM") as table:
        for name in MODELS:
            if workload.wants(*(f"{name}: {work}" for work in (LOADED, ONE_THREAD, TWO_THREADS, EVALUATE))):
                compare(table, name, workload)
