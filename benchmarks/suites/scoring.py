"""Scoring from Python strings, against KenLM's probing model.

Every run of either side gets new `str` objects, so no cached hash or UTF-8 helps. ngramc's model
is loaded from its file. Batches and `evaluate` are set against a loop over `kenlm`'s `score`.
KenLM's model is loaded with `LoadMethod.READ`, with which it scores fastest; where loading is on
the clock, it gets the faster of that and its default. The two sides' scores must agree.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from numpy.testing import assert_allclose

from benchmarks import peers
from benchmarks.measure import Measurement, fastest, in_fresh_process, in_process, interleaved
from benchmarks.table import Comparison, duration, verdict
from benchmarks.workload import Workload
from ngramc import Model

LOADED, TRAINED = "`score`, a sentence a call", "`score`, straight after `train`"
ONE_THREAD, TWO_THREADS = "`score_batch`, one thread", "`score_batch`, two threads"
EVALUATE = "`evaluate` on a file, two threads"
STATES = 256  # advanced together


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


def in_columns(sentences: list[list[Any]]) -> list[list[Any]]:
    """The text cut into STATES stretches: their first tokens, their second tokens, and so on."""
    tokens = [token for sentence in sentences for token in sentence]
    steps = len(tokens) // STATES
    return [tokens[step : steps * STATES : steps] for step in range(steps)]


def columns_of_words(workload: Workload) -> list[list[str]]:
    # Split anew, so that a column's strings lie together in memory, as a decoder's new words would.
    return [" ".join(column).split() for column in in_columns(split_sentences(workload))]


def advance_together(model: Model, columns: list[list[str]]) -> list[Any]:
    states, results = [model.start()] * STATES, []
    for words in columns:
        logprobs, states = model.advance_batch(states, words)
        results.append(logprobs)
    return results


def base_score_together(model: Any, columns: list[list[str]]) -> list[Any]:
    kenlm = import_module("kenlm")
    states, following = ([kenlm.State() for _ in range(STATES)] for _ in range(2))
    for state in states:
        model.BeginSentenceWrite(state)
    results = []
    for words in columns:
        results.append(list(map(model.BaseScore, states, words, following)))
        states, following = following, states
    return results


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
    rows = {  # the work, and the ratios wanted on the large and the small model
        LOADED: (partial(score_each, model), 3.8, 2.8),
        TRAINED: (partial(score_each, workload.model), 3.8, 2.8),
        ONE_THREAD: (partial(model.score_batch, threads=1), 5.5, 4),
        TWO_THREADS: (partial(model.score_batch, threads=2), 10, 7),
    }
    rows = {name: row for name, row in rows.items() if workload.wants(name)}
    peer, *measured = interleaved(
        in_process(partial(score_each, kenlm), workload.sentences) if kenlm and rows else None,
        *(in_process(work, workload.sentences) for work, _, _ in rows.values()),
        repeat=workload.repeat,
    )
    ours = dict(zip(rows, measured, strict=True))
    for name, (_, large, small) in rows.items():
        check(ours[name], peer)
        target = workload.target(large=large, small=small, non_latin=0.8)
        table.speed(name, ours[name], peer, target=target, per=(workload.tokens, "token"))
    if {ONE_THREAD, TWO_THREADS} <= ours.keys():
        table.figure("Two threads' speed, to one's", f"{ours[ONE_THREAD].seconds / ours[TWO_THREADS].seconds:.2f}x")
    if {LOADED, TRAINED} <= ours.keys():
        kept = ours[TRAINED].seconds / ours[LOADED].seconds
        table.figure("Speed after `load`, to that after `train`", f"{kept:.2f}x", target=verdict("0.9x", kept >= 0.9))


def other_calls(table: Comparison, workload: Workload, model: Model, kenlm: Any) -> None:
    def compare(work, ours, peer, prepare, per, target=None):
        if not workload.wants(work):
            return
        trials = in_process(ours, prepare), in_process(peer, prepare) if kenlm else None
        measured = interleaved(*trials, repeat=workload.repeat, patience=2)
        check(*measured)
        target = target or workload.target(large=1.5, small=1.5)
        table.speed(work, *measured, target=target, per=per)

    compare(
        EVALUATE,
        lambda path: model.evaluate(path, threads=2).logprob,
        partial(score_file, kenlm),
        lambda: workload.test,
        (workload.tokens, "token"),
        workload.target(large=10, small=7, non_latin=0.8),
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
    compare(
        f"`advance_batch` of {STATES} states, against `BaseScore`",
        partial(advance_together, model),
        partial(base_score_together, kenlm),
        partial(columns_of_words, workload),
        (workload.tokens - len(workload.sentences()), "token"),
        workload.target(large=4, small=2),
    )


def shapes_of_batches(table: Comparison, workload: Workload, model: Model) -> None:
    race = partial(interleaved, repeat=workload.repeat)
    if workload.wants(work := "A batch of one sentence: its time, to a call's"):
        batch, call = race(
            in_process(lambda sentences: [model.score_batch([each])[0] for each in sentences], workload.sentences),
            in_process(partial(score_each, model), workload.sentences),
        )
        cost = batch.seconds / call.seconds
        table.figure(work, f"{cost:.2f}x", target=verdict("at most 2x", cost <= 2))
    if workload.wants(work := "Lists of tokens"):
        lists = partial(split_sentences, workload)
        one, two = race(*(in_process(partial(model.score_batch, threads=threads), lists) for threads in (1, 2)))
        table.speed(f"{work}: `score_batch`, one thread", one, per=(workload.tokens, "token"))
        table.figure(f"{work}: two threads' speed, to one's", f"{one.seconds / two.seconds:.2f}x")


def load_and_evaluate(model: Path, test: Path, mmap: bool) -> float:
    return Model.load(model, mmap=mmap).evaluate(test).logprob


def open_kenlm_and_score(model: Path, load_method: str, test: Path) -> float:
    return score_file(peers.open_kenlm(model, load_method), test)


def loading(table: Comparison, workload: Workload, probing: Path | None) -> None:
    path, test, methods = workload.model_file, workload.test, peers.LOAD_METHODS if probing else ()
    race = partial(interleaved, repeat=workload.repeat, patience=1)
    if workload.wants(work := "Load, then score the file, in a fresh process"):
        ours, mapped, *theirs = race(
            *(in_fresh_process(load_and_evaluate, path, test, mmap) for mmap in (False, True)),
            *(in_fresh_process(open_kenlm_and_score, probing, method, test, imports=["kenlm"]) for method in methods),
        )
        check(ours, fastest(*theirs))
        table.speed(work, ours, fastest(*theirs))
        table.speed(f"{work}, `mmap=True`", mapped, fastest(*theirs))
    if workload.wants(work := "`load` (KenLM checks nothing)"):
        verified, mapped, unverified, *theirs = race(
            in_process(partial(Model.load, path), answer=id),
            in_process(partial(Model.load, path, mmap=True), answer=id),
            in_process(partial(Model.load, path, mmap=True, verify=False), answer=id),
            *(in_process(partial(peers.open_kenlm, probing, method), answer=id) for method in methods),
        )
        table.speed(work, verified, fastest(*theirs))
        target = verdict("under 0.3 s", verified.seconds < 0.3) if workload.large else ""
        table.figure("`load`", duration(verified.seconds), target=target)
        table.figure("`load(mmap=True)`", duration(mapped.seconds))
        rate = path.stat().st_size / mapped.seconds / 1e9
        table.figure("`load` checks", f"{rate:.1f} GB/s", target=verdict("4 GB/s", rate >= 4) if workload.large else "")
        target = verdict("under 5 ms", unverified.seconds < 5e-3) if workload.large else ""
        table.figure("`load(mmap=True, verify=False)`", duration(unverified.seconds), target=target)
    if workload.wants(work := "Watching a mapped file"):
        watched, unwatched = (Model.load(path, mmap=True) for _ in range(2))
        unwatched._watch = None
        sentences = workload.sentences()
        for call, score in (("score", score_each), ("advance", advance_through)):
            inputs = sentences if call == "score" else split_sentences(workload)
            sides = race(*(in_process(partial(score, each, inputs)) for each in (watched, unwatched)))
            table.figure(f"{work}: `{call}`", f"{sides[0].seconds / sides[1].seconds - 1:+.1%}")


def sizes(table: Comparison, workload: Workload, probing: Path | None) -> None:
    if workload.wants(work := "Bytes an n-gram (KenLM's hold no counts)"):
        files = (workload.model_file, probing, workload.kenlm_trie()) if probing else (workload.model_file,)
        ours, *theirs = (path.stat().st_size / sum(workload.model.ngram_counts) for path in files)
        peer = "{:.1f} probing, {:.1f} trie".format(*theirs) if theirs else ""
        table.figure(work, f"{ours:.1f}", peer, target=verdict("at most 17", ours <= 17) if workload.large else "")


def run(workload: Workload) -> None:
    model = Model.load(workload.model_file)
    kenlm = workload.kenlm if peers.installed("kenlm") else None
    probing = workload.kenlm_probing if kenlm and kenlm.path.endswith(b".probing") else None
    with Comparison("Scoring and loading", "KenLM") as table:
        whole_sentences(table, workload, model, kenlm)
        other_calls(table, workload, model, kenlm)
        shapes_of_batches(table, workload, model)
        loading(table, workload, probing)
        sizes(table, workload, probing)
