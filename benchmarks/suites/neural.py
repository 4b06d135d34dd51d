"""The best character n-gram, an LSTM with the default settings, and their interpolation.

Each line is a sentence, and its end counts as a character. At most the first 1.1 million characters of the
training text are used. Their last twentieth is held out to choose the n-gram's order and estimator, to stop the
LSTM early and to fit the weights; the test text is used for nothing but the table. The LSTM is trained once.
The mixture's training time is that of fitting its weights.
"""

import json
from bisect import bisect
from functools import partial
from itertools import accumulate
from pathlib import Path

from benchmarks.measure import in_process, interleaved
from benchmarks.table import Table, duration, verdict
from benchmarks.workload import Workload, read_sentences
from ngramc import Model
from ngramc.interpolation import Interpolation

TRAINING_CHARACTERS = 1_100_000
TEST_CHARACTERS = 100_000
ORDERS = range(2, 13)
ESTIMATORS = ("modified-kneser-ney", "kneser-ney", "witten-bell", "absolute")
EPOCHS = 10
PROMPT_WORDS = 3


def first_lines(path: Path, characters: int) -> list[str]:
    lines = read_sentences(path)
    return lines[: max(1, bisect(list(accumulate(map(len, lines))), characters))]


def best_settings(training: list[str], heldout: list[str]) -> tuple[int, str]:
    bits = {}
    for order in ORDERS:
        counted = Model.train(training, order, tokenizer="chars")
        bits |= {(order, name): counted.smoothed(name).evaluate(heldout).cross_entropy for name in ESTIMATORS}
    return min(bits, key=bits.get)


def as_cell(text: str) -> str:
    """Text that stays text in a Markdown table."""
    return "`" + json.dumps(text, ensure_ascii=False).replace("`", "\\u0060").replace("|", "\\|") + "`"


def run(workload: Workload) -> None:
    from ngramc.neural import LSTMModel  # without PyTorch, this says how to install it

    lines, test = first_lines(workload.train, TRAINING_CHARACTERS), first_lines(workload.test, TEST_CHARACTERS)
    training, heldout = lines[: len(lines) * 19 // 20], lines[len(lines) * 19 // 20 :]
    order, smoothing = best_settings(training, heldout)
    ngram, lstm = interleaved(
        in_process(partial(Model.train, training, order, smoothing=smoothing, tokenizer="chars")),
        in_process(partial(LSTMModel.train, training, tokenizer="chars", validation=heldout, epochs=EPOCHS, seed=0)),
        repeat=workload.repeat,
    )
    mixture = in_process(partial(Interpolation, [ngram.answer, lstm.answer], heldout=heldout))()
    made = {
        f"{order}-gram, {smoothing}": ngram,
        f"LSTM, {len(lstm.answer.history)} epochs": lstm,
        "Mixture, weights {:.2f} and {:.2f}".format(*mixture.answer.weights): mixture,
    }
    scorings = interleaved(
        *(in_process(partial(each.answer.evaluate, test)) for each in made.values()), repeat=workload.repeat
    )
    prompt = " ".join(max(test[:10], key=len).split()[:PROMPT_WORDS]) + " "
    *parts, mixed = (scoring.answer.cross_entropy for scoring in scorings)

    title = f"{sum(len(line) + 1 for line in training):,} characters to train on, {scorings[0].answer.tokens:,} to test"
    with Table(title, ["Model", "Bits a character", "Training", "Scoring", f"After {as_cell(prompt)}"]) as table:
        for (name, making), scoring in zip(made.items(), scorings, strict=True):
            table.add(
                name,
                f"{scoring.answer.cross_entropy:.3f}",
                duration(making.seconds),
                f"{duration(scoring.seconds / scoring.answer.tokens)}/character",
                as_cell(making.answer.sample(prompt, max_tokens=60, min_tokens=20, temperature=0.7, seed=0)),
            )
        table.add("Target", verdict("the mixture beats both", mixed < min(parts)))
