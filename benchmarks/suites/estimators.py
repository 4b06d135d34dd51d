"""Each estimator and kind of token against the default, and trigrams against other libraries.

Scoring is `score_batch` on one thread; "as fast" is taken as 0.9x, which allows for noise.
Characters are trained and scored on as many tokens as words are. `nltk.lm` and `rustling` only
count when they fit, while ngramc also smooths; each starts from the file, with imports left out,
and their relative frequencies must equal ngramc's.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import accumulate, count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_allclose

from benchmarks import peers
from benchmarks.measure import Trial, in_fresh_process, in_process, interleaved
from benchmarks.table import Comparison, Table
from benchmarks.workload import Workload, read_sentences
from ngramc import Model

DEFAULT = "modified-kneser-ney"
OTHERS = (
    "kneser-ney",
    "absolute",
    "witten-bell",
    "jelinek-mercer",
    "good-turing",
    "add-k",
    "laplace",
    "mle",
    "stupid-backoff",
)
ORDERS = (2, 3, 4, 5)
AS_FAST = 0.9
WITHIN_HALF_AGAIN = 1 / 1.5


def batch(model: Model, sentences: Callable) -> Trial:
    return in_process(partial(model.score_batch, threads=1), sentences)


def with_as_many_characters_as_words(text: Path, output: Path) -> Path:
    lines = read_sentences(text)
    tokens = sum(len(line.split()) + 1 for line in lines)
    kept = bisect(list(accumulate(len(line) + 1 for line in lines)), tokens)
    output.write_text("\n".join(lines[:kept]) + "\n", "utf-8")
    return output


def variants(workload: Workload) -> None:
    train, test = workload.train, workload.test
    characters = [
        with_as_many_characters_as_words(text, workload.scratch / f"characters-{index}.txt")
        for index, text in enumerate((train, test))
    ]
    settings = {
        **{f"`{name}`": (train, test, {"smoothing": name}) for name in OTHERS},
        "`ascii` tokens": (train, test, {"tokenizer": "ascii"}),
        "`words` tokens": (train, test, {"tokenizer": "words"}),
        "`chars` tokens": (*characters, {"tokenizer": "chars"}),
        "`lowercase`": (train, test, {"lowercase": True}),
    }
    race = partial(interleaved, repeat=workload.repeat, patience=0.5)
    train_default = in_process(partial(Model.train, train, workload.order), answer=id)
    per_token = (workload.tokens, "token")
    with (
        Comparison("`smoothed`", "Training") as smoothing,
        Comparison("Scoring", "Default") as scoring,
        Comparison("Training", "Default") as training,
    ):
        for index, (name, (text, heldout, options)) in enumerate(settings.items()):
            # To keep the run short, four rows share each timing of the large default.
            if not workload.large or index % 4 == 0:
                (default,) = race(train_default)
            estimator = options.get("smoothing")
            trained, smoothed = race(
                in_process(partial(Model.train, text, workload.order, **options)),
                estimator and in_process(partial(workload.model.smoothed, estimator), answer=id),
            )
            training.speed(name, trained, default, target=WITHIN_HALF_AGAIN)
            if smoothed:
                smoothing.speed(name, smoothed, trained, target=2)
            scored = race(
                batch(trained.answer, partial(read_sentences, heldout)),
                batch(workload.model, workload.sentences),
            )
            scoring.speed(name, *scored, target=AS_FAST, per=per_token)


def id_batches(workload: Workload) -> None:
    ids = defaultdict(count().__next__)

    def encoded(text: Path) -> list[list[int]]:
        return [[ids[word] for word in line.split()] for line in read_sentences(text)]

    model = Model.train(encoded(workload.train), workload.order)
    lists = encoded(workload.test)
    arrays = [np.array(sentence) for sentence in lists]
    strings, *measured = interleaved(
        batch(workload.model, workload.sentences),
        batch(model, lambda: lists),
        batch(model, lambda: arrays),
        repeat=workload.repeat,
    )
    with Comparison("Scoring ids", "Strings") as table:
        for name, ours in zip(("Lists of `int`", "NumPy arrays"), measured, strict=True):
            assert_allclose(ours.answer, strings.answer, rtol=1e-5)
            table.speed(name, ours, strings, target=1, per=(workload.tokens, "token"))


def fit_nltk(text: Path) -> Any:
    from nltk.lm import MLE
    from nltk.lm.preprocessing import padded_everygram_pipeline

    model = MLE(3)
    model.fit(*padded_everygram_pipeline(3, [line.split() for line in read_sentences(text)]))
    return model


def fit_rustling(text: Path) -> Any:
    from rustling.lm import MLE

    model = MLE(order=3)
    model.fit([line.split() for line in read_sentences(text)])
    return model


def our_frequencies(trigrams: list[list[str]], model: Model) -> list[float]:
    return [model.count(trigram) / model.count(trigram[:2]) for trigram in trigrams]


def peer_frequencies(trigrams: list[list[str]], model: Any) -> list[float]:
    return [model.score(trigram[2], trigram[:2]) for trigram in trigrams]


def other_libraries(workload: Workload) -> None:
    text = workload.train
    openings = (line.split()[:3] for line in read_sentences(text)[:100])
    trigrams = [words for words in openings if len(words) == 3]

    def peer(name: str, fit: Callable) -> Trial | None:
        answer = partial(peer_frequencies, trigrams)
        trial = in_fresh_process(fit, text, answer=answer, imports=[f"{name}.lm"])
        return trial if peers.installed(name) else None

    ours, nltk, rustling = interleaved(
        in_fresh_process(Model.train, text, 3, answer=partial(our_frequencies, trigrams)),
        peer("nltk", fit_nltk),
        peer("rustling", fit_rustling),
        repeat=workload.repeat,
    )
    with Comparison("Training a trigram") as table:
        for name, theirs, target in (("nltk.lm", nltk, 100), ("rustling", rustling, 10)):
            if theirs:
                assert_allclose(ours.answer, theirs.answer)
            table.speed(f"Against `{name}`", ours, theirs, target=target)


def perplexities(workload: Workload) -> None:
    rows = {name: [] for name in (DEFAULT, *OTHERS) if name != "stupid-backoff"}
    for order in ORDERS:
        counted = Model.train(workload.train, order)
        for name, cells in rows.items():
            model = counted if name == DEFAULT else counted.smoothed(name)
            cells.append(f"{model.evaluate(workload.test).perplexity:,.1f}")
    title = "Held-out perplexity, unknown words included"
    with Table(title, ["Estimator", *(f"Order {order}" for order in ORDERS)]) as table:
        for name, cells in rows.items():
            table.add(f"`{name}`", *cells)


def run(workload: Workload) -> None:
    if not workload.large:
        other_libraries(workload)
    variants(workload)
    id_batches(workload)
    perplexities(workload)
