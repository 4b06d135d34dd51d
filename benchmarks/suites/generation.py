"""Sampling from the small corpus's Kneser-Ney trigram, and predicting with the workload's model.

All of it is on one thread. Each round of sampling has new seeds, and tokens include sentence ends.
ngramc's times include joining the text, and its tables are built as samples need them, so the first
batch is shown too. `markovify` walks a compiled chain and `nltk.lm` its MLE: neither smooths.
KenLM's loop is `BaseScore` on each word of the vocabulary; the distributions must agree.
Each prediction is timed once, at a new place in the test text; a prefix is the start of the true word.
"""

import random
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from numpy.testing import assert_allclose

from benchmarks import peers
from benchmarks.measure import Measurement, Trial, in_process, interleaved
from benchmarks.table import Comparison
from benchmarks.workload import Workload, read_sentences
from ngramc import Model

SAMPLES = 10_000
PROMPTS = 2_000
METHODS = (  # and the least ratio to markovify
    ({}, 8),
    ({"temperature": 0.8}, 0.5),
    ({"top_k": 40}, 0.5),
    ({"top_p": 0.9}, None),
    ({"seen_only": True}, None),
)


def per_token(work: Callable[[int], Sequence]) -> Trial:
    """Time `work(seed)`, which gives sentences as text or as lists, for each token that it makes."""

    def tokens(sentences: Sequence) -> int:
        return sum(len(each.split() if isinstance(each, str) else each) + 1 for each in sentences)

    trial = in_process(work, count().__next__, answer=tokens)
    return lambda: Measurement((run := trial()).seconds / run.answer)


def markovify_walks(sentences: list[list[str]]) -> Trial:
    import markovify

    chain = markovify.Chain(sentences, 2).compile(inplace=True)
    return per_token(lambda _: [chain.walk() for _ in range(SAMPLES)])


def tokengrams_samples(sentences: list[list[str]]) -> Trial:
    from tokengrams import InMemoryIndex

    ids = {"</s>": 0}
    stream = [ids.setdefault(token, len(ids)) for tokens in sentences for token in (*tokens, "</s>")]
    index = InMemoryIndex(stream, vocab=len(ids))
    index.sample_smoothed([0], 3, 3, 1)  # it counts the unigrams on first use
    return per_token(lambda _: [index.sample_smoothed([0], 3, 100, 1)[0][2:]])


def nltk_samples(sentences: list[list[str]]) -> Trial:
    from nltk.lm import MLE
    from nltk.lm.preprocessing import padded_everygram_pipeline

    model = MLE(3)
    model.fit(*padded_everygram_pipeline(3, sentences))

    def sentence(rng: random.Random) -> list[str]:
        tokens = ["<s>", "<s>"]
        while tokens[-1] != "</s>":
            tokens.append(model.generate(1, tokens[-2:], rng))
        return tokens[2:-1]

    return per_token(lambda seed: [sentence(random.Random(seed * 20 + i)) for i in range(20)])


def sampling(workload: Workload) -> None:
    model = Model.train(workload.train, 3)
    sentences = [line.split() for line in read_sentences(workload.train)]

    def batches(options: dict) -> Trial:
        return per_token(lambda seed: model.sample_batch(SAMPLES, seed=seed, threads=1, **options))

    ours = [batches(options) for options, _ in METHODS]
    first = ours[0]()
    others = {"markovify": markovify_walks, "tokengrams": tokengrams_samples, "nltk": nltk_samples}
    markovify, tokengrams, nltk, single, *batched = interleaved(
        *(prepare(sentences) if peers.installed(name) else None for name, prepare in others.items()),
        per_token(lambda _: [model.sample() for _ in range(SAMPLES)]),
        *ours,
        repeat=workload.repeat,
    )
    with Comparison("Sampling") as table:
        row = partial(table.speed, per=(1, "token"))
        row("The first `sample_batch`, against `markovify`", first, markovify)
        row("`sample`, against `markovify`", single, markovify, target=4)
        for (options, target), measured in zip(METHODS, batched, strict=True):
            settings = "".join(f"({name}={value})" for name, value in options.items())
            row(f"`sample_batch{settings}`, against `markovify`", measured, markovify, target=target)
            if "top_p" in options:
                row(f"`sample_batch{settings}`, against `tokengrams`", measured, tokengrams, target=100)
        row("`sample_batch`, against `nltk.lm`", batched[0], nltk)


def kenlm_loop(model: Any, vocabulary: list[str], prompt: str) -> list[float]:
    from kenlm import State

    state, following = State(), State()
    model.BeginSentenceWrite(state)
    for token in prompt.split():
        model.BaseScore(state, token, following)
        state, following = following, state
    score = model.BaseScore
    return [score(state, token, following) for token in vocabulary]


def median_call(calls: Sequence[Callable[[], object]]) -> Measurement:
    times = []
    for call in calls:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return Measurement(statistics.median(times))


def predicting(workload: Workload) -> None:
    model, rng = Model.load(workload.model_file), random.Random(0)
    sentences = [line.split() for line in workload.sentences()]

    def places(number: int) -> list[tuple[str, str]]:
        """Prompts, each with the first one to three letters of the word that follows."""
        cuts = [(tokens, rng.randrange(len(tokens))) for tokens in rng.choices(sentences, k=number)]
        return [(" ".join(tokens[:cut]), tokens[cut][: rng.randint(1, 3)]) for tokens, cut in cuts]

    def predictions(prompt: str | None, with_prefix: bool) -> Measurement:
        pairs = [(own if prompt is None else prompt, prefix) for own, prefix in places(PROMPTS)]
        return median_call([partial(model.predict, text, prefix=prefix * with_prefix) for text, prefix in pairs])

    word, pair = (" ".join(most_common(model, n)) for n in (1, 2))
    rows = [
        ("The first `predict`", median_call([partial(model.predict, word)]), None),
        ("The first `distribution`", median_call([partial(model.distribution, word)]), None),
        ("`distribution`", median_call([partial(model.distribution, f"<s> {text}") for text, _ in places(200)]), 300),
    ]
    for with_prefix, name in enumerate(("`predict`", "`predict` with a prefix")):
        rows.append((name, predictions(None, with_prefix), 10_000))
        for prompt in (word, pair, ""):
            place = f'after "{prompt}"' if prompt else "at the start"
            rows.append((f"{name}, {place}", predictions(prompt, with_prefix), 1_000))
    rows.append(("`beam_search`", median_call([partial(model.beam_search, text) for text, _ in places(200)]), None))

    loop = None
    if peers.installed("kenlm"):
        trial = in_process(partial(kenlm_loop, workload.kenlm, list(model.vocab), pair))
        (loop,) = interleaved(trial, repeat=workload.repeat)
        expected = 10 ** np.array(loop.answer)
        expected[model.vocab.index("<s>")] = 0
        assert_allclose(model.distribution(f"<s> {pair}"), expected, rtol=1e-4)
    with Comparison("Predicting: the median call", "KenLM's loop") as table:
        for name, ours, target in rows:
            peer = None if "beam" in name else loop
            table.speed(name, ours, peer, target=target if workload.large else None)


def most_common(model: Model, n: int) -> tuple[str, ...]:
    """The commonest n-gram of words, not of markers or punctuation."""
    return next(ngram for ngram, _ in model.most_common(n, 1000) if all(token.isalpha() for token in ngram))


def run(workload: Workload) -> None:
    if not workload.large:
        sampling(workload)
    predicting(workload)
