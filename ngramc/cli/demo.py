"""`demo`."""

import argparse
import random
import shlex
import shutil
import sys
import textwrap
import time
from collections import Counter

from .. import Model
from .._runtime.display import table, visible
from .._text.abbreviations import abbreviations_of
from .._text.characters import is_unspaced
from .._text.layouts import LAYOUTS, guess_layout, sentences_of
from . import demo_text
from .arguments import STANDARD_STREAM, Commands, add_command, add_encoding
from .inputs import input_names, shown_name

_ORDER = 4
_BAR = 30
_INDENT = "  "


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "demo", demo)
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help="a book, or a sentence a line (default: Python's own reference)")
    add("--layout", choices=LAYOUTS, help="what the file holds (default: judged from its lines)")
    add("--seed", type=int, default=1, metavar="N", help="for other examples and samples (default: 1)")
    add_encoding(parser)


def demo(arguments: argparse.Namespace) -> None:
    """Train a model on real text, and see what it can do.

    It shows held-out perplexity, scores, predictions and samples, and writes no file.
    """
    source, layout, sentences = _text(arguments)
    # A sentence that is on both sides would flatter the model.
    sentences = list(dict.fromkeys(sentences))
    if len(sentences) < 2:
        raise ValueError(f"{source} has too little text; the demo needs two different sentences, and likes thousands")
    heldout = sentences[9::10] or sentences[-1:]
    training = [sentence for index, sentence in enumerate(sentences, 1) if index % 10][: len(sentences) - len(heldout)]

    start = time.perf_counter()
    model = Model.train(iter(training), _ORDER, tokenizer="words")
    milliseconds = 1000 * (time.perf_counter() - start)
    _heading("Training")
    _say(f"Text: {source}; {len(sentences):,} different sentences, of which {len(heldout):,} are held out.")
    _say(
        f"A {_ORDER}-gram model with modified Kneser-Ney smoothing took {milliseconds:,.0f} ms: "
        f"{len(model.vocab):,} token types, {sum(model.ngram_counts):,} n-grams."
    )
    _show_perplexity(model, training, heldout)
    _show_scores(model, heldout, random.Random(arguments.seed))
    _show_predictions(model, training)
    _show_samples(training, arguments.seed % 2**64)
    _show_next_steps(arguments, layout)


def _text(arguments: argparse.Namespace) -> tuple[str, str, list[str]]:
    if arguments.file is None:
        return "the Python language reference (pydoc_data.topics)", "prose", demo_text.python_reference()
    [name] = input_names([arguments.file])
    text, has_more = demo_text.read_start(name, arguments.encoding)
    layout = arguments.layout or guess_layout(text)
    source = f"{'the start of ' * has_more}{shown_name(name)} (read as {LAYOUTS[layout]})"
    return source, layout, list(sentences_of([text], layout, abbreviations_of("en")))


def _show_perplexity(model: Model, training: list[str], heldout: list[str]) -> None:
    _heading("Held-out perplexity", "the choices that the model sees at a token; lower is better")
    shorter = (Model.train(iter(training), order, tokenizer="words") for order in range(1, _ORDER))
    results = [each.evaluate(iter(heldout)) for each in (*shorter, model)]
    worst = max(result.perplexity for result in results)
    block = "█" if "utf" in sys.stdout.encoding.lower() else "#"
    rows = [
        (f"{order}-gram", f"{result.perplexity:,.1f}", block * round(_BAR * result.perplexity / worst))
        for order, result in enumerate(results, 1)
    ]
    print(table(rows, "<><", _INDENT))
    best = results[-1]
    _say(f"{best.oov / best.tokens:.1%} of the {best.tokens:,} held-out tokens were never seen in training.")


def _show_scores(model: Model, heldout: list[str], rng: random.Random) -> None:
    _heading("Scores", "log10 probability of unseen sentences, and of the same words shuffled")
    candidates = [(text, shuffled) for text in heldout if (shuffled := _shuffled(text, rng)) != text]
    if not candidates:
        _say(f"{model.score(heldout[0]):.1f}  {heldout[0]}")
        return
    short = [pair for pair in candidates if 25 <= len(pair[0]) <= 62] or candidates
    for pair in rng.sample(short, min(2, len(short))):
        for text in pair:
            _say(text, label=f"{model.score(text):6.1f}  ")
    originals, shuffles = (model.score_batch(texts) for texts in zip(*candidates, strict=True))
    _say(f"The real order wins in {(originals > shuffles).sum():,} of {len(candidates):,} held-out sentences.")


def _shuffled(sentence: str, rng: random.Random) -> str:
    """The first and last words stay, or a capital and a full stop would give the answer away."""
    joint = "" if sentence.count(" ") < 3 and any(map(is_unspaced, sentence)) else " "
    words = sentence.split() if joint else list(sentence)
    inner = words[1:-1]
    rng.shuffle(inner)
    return joint.join([words[0], *inner, words[-1]]) if inner else sentence


def _show_predictions(model: Model, training: list[str]) -> None:
    _heading("Predictions", "the likeliest next tokens")
    prompts: dict[str, str] = {}
    openings = Counter(_opening(sentence) for sentence in training)
    for opening, _ in openings.most_common(50):
        if opening.replace(" ", "").isalpha():
            prompts.setdefault(opening.split()[0], opening)
    rows = [
        (f"{prompt} ...", ", ".join(f"{_quoted(token)} {prob:.0%}" for token, prob in model.predict(prompt, 4)))
        for prompt in list(prompts.values())[:3] or [""]
    ]
    print(table(rows, "<<", _INDENT))


def _opening(sentence: str) -> str:
    opening = " ".join(sentence.split(maxsplit=2)[:2])
    return opening[:2] if is_unspaced(opening[0]) and " " not in opening[:2] else opening[:30]


def _quoted(token: object) -> str:
    return "(end)" if token == "</s>" else f'"{token}"'


def _show_samples(training: list[str], seed: int) -> None:
    from ..tasks import Writer  # `ngramc --help` starts sooner without it

    _heading("Samples", "new sentences in the manner of the text")
    try:
        sentences = Writer.train(iter(training)).sentences(4, max_chars=160, seed=seed)
    except ValueError:
        _say("The text is too small to give new sentences.")
    else:
        for text in sentences:
            _say(text, label="- ")


def _show_next_steps(arguments: argparse.Namespace, layout: str) -> None:
    _heading("Next", "keep a model of your own text")
    is_named = arguments.file not in (None, STANDARD_STREAM)
    options = [arguments.file if is_named else "book.txt", "--tokenizer", "words"]
    encoding = ["--encoding", arguments.encoding] * (arguments.encoding != "utf-8")
    options += ["--prose"] * (layout != "lines") + encoding
    commands = [
        f"ngramc train -o {_ORDER} {shlex.join(options)} --output model.ngc",
        f"ngramc sample {shlex.join([options[0], *encoding])} --writer -n 5",
        'echo "Is this likely?" | ngramc score model.ngc',
        "ngramc --help",
    ]
    print(table([[command] for command in commands], "<", _INDENT))


def _heading(title: str, explanation: str = "") -> None:
    # Only the first heading has no explanation, and no blank line above it.
    print(f"\n{title}: {explanation}" if explanation else title, flush=True)


def _say(text: str, label: str = "") -> None:
    width = max(40, min(shutil.get_terminal_size().columns - 1, 100))
    first, later = _INDENT + label, _INDENT + " " * len(label)
    print(textwrap.fill(visible(text[:2000]), width, initial_indent=first, subsequent_indent=later, max_lines=6))
