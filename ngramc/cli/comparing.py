"""`compare`."""

import argparse
from pathlib import Path

from .. import Model
from .._runtime.display import table
from ..smoothing import MLE, NAMES, Laplace, StupidBackoff
from .arguments import Commands, add_command, add_encoding, add_json, add_quiet, add_threads, estimator, positive
from .inputs import input_names
from .outputs import check_output, writing
from .pipes import rereadable
from .terminal import shows_progress, to_json
from .text_options import add_text_options, text_options

_USUAL = [name for name in NAMES if name not in (StupidBackoff.name, Laplace.name, MLE.name)]


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "compare", compare)
    add = parser.add_argument
    add("corpus", metavar="CORPUS", help="text to train on")
    add("heldout", metavar="HELDOUT", help="text to measure on")
    add(
        "-o",
        "--orders",
        dest="order",
        nargs="+",
        type=positive,
        default=range(1, 6),
        metavar="N",
        help="(default: 1-5)",
    )
    add("--smoothing", nargs="+", type=_name, default=_USUAL, metavar="NAME", help=f"(default: {' '.join(_USUAL)})")
    add("--plot", metavar="FILE", help="also draw a chart, such as chart.png or chart.svg")
    add_encoding(parser)
    add_text_options(parser)
    add_json(parser)
    add_threads(parser)
    add_quiet(parser)


def _name(text: str) -> str:
    if isinstance(estimator(text), StupidBackoff):
        raise argparse.ArgumentTypeError("stupid backoff's scores are not probabilities, so it has no perplexity")
    return text


def compare(arguments: argparse.Namespace) -> None:
    """Compare held-out perplexity by order and estimator.

    Lower is better.
    """
    names = input_names([arguments.corpus, arguments.heldout], arguments.vocab)
    if arguments.plot:
        check_output(arguments.plot, [*names, arguments.vocab])
        _check_chart_format(arguments.plot)
    with rereadable(arguments.corpus) as corpus, rereadable(arguments.heldout) as heldout:
        perplexities = _perplexities(Path(corpus), Path(heldout), arguments)
    if arguments.json:
        print(to_json(perplexities))
    else:
        orders = sorted(set(arguments.order))
        rows = [[name, *(f"{row[order]:.2f}" for order in orders)] for name, row in perplexities.items()]
        print(table([["order", *map(str, orders)], *rows], "<" + ">" * len(orders)))
    if arguments.plot:
        _draw(perplexities, arguments.plot)


def _perplexities(corpus: Path, heldout: Path, arguments: argparse.Namespace) -> dict[str, dict[int, float]]:
    from tqdm import tqdm  # slow to import

    options, threads = text_options(arguments), arguments.threads
    perplexities: dict[str, dict[int, float]] = {name: {} for name in arguments.smoothing}
    for order in tqdm(
        sorted(set(arguments.order)), unit="order", leave=False, disable=not shows_progress(arguments.quiet)
    ):
        model = None
        for name, row in perplexities.items():
            smoothing = estimator(name)
            if model is None:
                model = Model.train(corpus, order, smoothing=smoothing, **options)
            else:
                model = model.smoothed(smoothing, threads=threads)
            row[order] = model.evaluate(heldout, encoding=arguments.encoding, threads=threads).perplexity
    return perplexities


def _chart_format(path: str) -> str:
    return Path(path).suffix[1:].lower()


def _check_chart_format(path: str) -> None:
    from .. import plot  # noqa: F401  (its error names the extra to install)

    if _chart_format(path) not in ("png", "svg", "pdf", "eps", "jpg", "jpeg", "webp"):
        raise ValueError(f"cannot tell what kind of picture {path} is; end its name in .png, .svg or .pdf")


def _draw(perplexities: dict[str, dict[int, float]], path: str) -> None:
    from matplotlib.figure import Figure

    from .. import plot

    figure = Figure(figsize=(8, 4.5), dpi=150, layout="constrained")  # unlike pyplot, it needs no display
    plot.perplexity_by_order(perplexities, figure.add_subplot())
    with writing(path) as file:
        figure.savefig(file, format=_chart_format(path))
