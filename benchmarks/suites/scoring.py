"""Scoring from Python strings, against KenLM's probing model.

Every run of either side gets new `str` objects, so no cached hash or UTF-8 helps. ngramc's model
is loaded from its file. Batches and `evaluate` are set against a loop over `kenlm`'s `score`.
The two sides' scores must agree.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from numpy.testing import assert_allclose

from benchmarks import peers
from benchmarks.measure import Measurement, in_fresh_process, in_process, interleaved
from benchmarks.table import Comparison, duration, verdict
from benchmarks.workload import Workload
from ngramc import Model


def score_each(model: Any, sentences: list[str]) -> list[float]:
    score = model.score
    return [score(sentence) for sentence in sentences]


def score_file(model: Any, path: Path) -> float:
    with path.open("rb") as lines:  # kenlm takes bytes, which spares it decoding
        return sum(map(model.score, (line for line in lines if not line.isspace())))


def last_token_scores(token_scores: Callable, field: int, sentences: list[str]) -> list[float]:
    """Produce every token's entry; keep one log probability a sentence, to check."""
    return [list(token_scores(sentence))[-1][field] for sentence in sentences]


def advance_through(model: Model, sentences: list[list[str]]) -> float:
    advance, total = model.advance, 0.0
    for words in sentences:
        state = model.start()
        for word in words:
            logprob, state = advance(state, word)
            total += logprob
    return total


def base_score_through(model: Any, sentences: list[list[str]], module: str = "kenlm") -> float:
    kenlm = import_module(module)
    base_score, total = model.BaseScore, 0.0
    state, following = kenlm.State(), kenlm.State()
    for words in sentences:
        model.BeginSentenceWrite(state)
        for word in words:
            total += base_score(state, word, following)
            state, following = following, state
    return total


def split_sentences(workload: Workload) -> list[list[str]]:
    return [sentence.split() for sentence in workload.sentences()]


def three_word_phrases(workload: Workload) -> list[str]:
    return [
        " ".join(words[start : start + 3])
        for words in split_sentences(workload)
        for start in range(0, len(words) - 2, 3)
    ]


def check(ours: Measurement, peer: Measurement | None) -> None:
    # lmplz's discounts differ slightly from the formula's, and kenlm sums in float32.
    if peer:
        assert_allclose(ours.answer, peer.answer, rtol=1e-3, atol=1e-3)


def whole_sentences(table: Comparison, workload: Workload, model: Model, kenlm: Any) -> None:
    sentences, per_token = workload.sentences, (workload.tokens, "token")
    peer, each, trained, one_thread, two_threads = interleaved(
        in_process(partial(score_each, kenlm), sentences) if kenlm else None,
        in_process(partial(score_each, model), sentences),
        in_process(partial(score_each, workload.model), sentences),
        in_process(partial(model.score_batch, threads=1), sentences),
        in_process(partial(model.score_batch, threads=2), sentences),
        repeat=workload.repeat,
    )
    for work, ours, target in (
        ("`score`, a sentence a call", each, workload.target(large=3, small=2)),
        ("`score`, straight after `train`", trained, workload.target(large=3, small=2)),
        ("`score_batch`, one thread", one_thread, workload.target(large=4, small=3)),
        ("`score_batch`, two threads", two_threads, workload.target(large=7, small=5)),
    ):
        check(ours, peer)
        table.speed(work, ours, peer, target=target, per=per_token)
    kept = trained.seconds / each.seconds
    target = verdict("0.9x", kept >= 0.9)
    table.figure("Speed after `load`, to that after `train`", f"{kept:.2f}x", target=target)


def other_calls(table: Comparison, workload: Workload, model: Model, kenlm: Any) -> None:
    def compare(work, ours, peer, prepare, per, target=None):
        trials = in_process(ours, prepare), in_process(peer, prepare) if kenlm else None
        measured = interleaved(*trials, repeat=workload.repeat, patience=2)
        check(*measured)
        target = target or workload.target(large=1.5, small=1.5)
        table.speed(work, *measured, target=target, per=per)

    compare(
        "`evaluate` on a file, two threads",
        lambda path: model.evaluate(path, threads=2).logprob,
        partial(score_file, kenlm),
        lambda: workload.test,
        (workload.tokens, "token"),
        workload.target(large=7, small=5),
    )
    compare(
        "`score` on three words",
        partial(score_each, model),
        partial(score_each, kenlm),
        partial(three_word_phrases, workload),
        (len(three_word_phrases(workload)), "call"),
    )
    compare(
        "`token_scores` against `full_scores`",
        partial(last_token_scores, model.token_scores, 1),
        lambda sentences: last_token_scores(kenlm.full_scores, 0, sentences),
        workload.sentences,
        (workload.tokens, "token"),
    )
    compare(
        "`advance` against `BaseScore`",
        partial(advance_through, model),
        partial(base_score_through, kenlm),
        partial(split_sentences, workload),
        (workload.tokens - len(workload.sentences()), "token"),
    )


def load_and_evaluate(model: Path, test: Path) -> float:
    return Model.load(model).evaluate(test).logprob


def open_kenlm_and_score(model: Path, test: Path) -> float:
    return score_file(peers.open_kenlm(model), test)


def files(table: Comparison, workload: Workload, probing: Path | None) -> None:
    path, test = workload.model_file, workload.test
    verified, unverified, opened, ours, peer = interleaved(
        in_process(partial(Model.load, path), answer=id),
        in_process(partial(Model.load, path, verify=False), answer=id),
        in_process(partial(peers.open_kenlm, probing), answer=id) if probing else None,
        in_fresh_process(load_and_evaluate, path, test),
        probing and in_fresh_process(open_kenlm_and_score, probing, test, imports=["kenlm"]),
        repeat=workload.repeat,
        patience=1,
    )
    check(ours, peer)
    table.speed("Load, then score the file, in a fresh process", ours, peer)
    table.speed("`load` (KenLM checks nothing)", verified, opened)

    def if_large(target: str, met: bool) -> str:
        return verdict(target, met) if workload.large else ""

    size, ngrams = path.stat().st_size, sum(workload.model.ngram_counts)
    rate = size / verified.seconds / 1e9
    table.figure("`load` checks", f"{rate:.1f} GB/s", target=if_large("4 GB/s", rate >= 4))
    table.figure(
        "`load(verify=False)`",
        duration(unverified.seconds),
        target=if_large("under 5 ms", unverified.seconds < 5e-3),
    )
    table.figure(
        "Bytes an n-gram (KenLM's hold no counts)",
        f"{size / ngrams:.1f}",
        f"{probing.stat().st_size / ngrams:.1f}" if probing else "",
        target=if_large("at most 17", size / ngrams <= 17),
    )


def run(workload: Workload) -> None:
    model = Model.load(workload.model_file)
    kenlm = workload.kenlm if peers.installed("kenlm") else None
    is_binary = kenlm and kenlm.path.endswith(b".probing")
    with Comparison("Scoring and loading", "KenLM") as table:
        whole_sentences(table, workload, model, kenlm)
        other_calls(table, workload, model, kenlm)
        files(table, workload, workload.kenlm_probing if is_binary else None)
