"""`info`, `convert`, `prune` and `mix`: the commands that work on models' files."""

import argparse
import dataclasses
import os
from typing import Any

from .. import Model
from .._runtime.display import table
from .arguments import (
    STANDARD_STREAM,
    Commands,
    add_command,
    add_encoding,
    add_json,
    add_model,
    add_quiet,
    add_threads,
    estimator,
    number,
    positive,
)
from .inputs import as_corpus, check_inputs, holds_ids, load_model
from .model_outputs import add_model_output, check_model_output, megabytes, save_model
from .terminal import note, to_json


def add_commands(commands: Commands) -> None:
    describing = add_command(commands, "info", info)
    add_model(describing)
    add_json(describing)

    converting = add_command(commands, "convert", convert)
    pruning = add_command(commands, "prune", prune)
    mixing = add_command(commands, "mix", mix)
    for parser in (converting, pruning, mixing):
        add_model(parser, several=parser is mixing)
        add_model_output(parser)
        add_threads(parser)
        add_quiet(parser)
    for parser in (converting, pruning):
        parser.add_argument("destination", nargs="?", metavar="OUTPUT", help="the same as --output")
    converting.add_argument("--smoothing", type=estimator, metavar="NAME", help="estimate again from the counts")

    add = pruning.add_argument_group("how much to prune").add_mutually_exclusive_group(required=True).add_argument
    add("--threshold", type=number, metavar="T", help="drop n-grams worth less relative perplexity, such as 1e-7")
    add("--max-ngrams", type=positive, metavar="N", help="find the threshold that leaves at most N")

    add = mixing.add_argument_group("weights (default: equal)").add_mutually_exclusive_group().add_argument
    add("--weights", nargs="+", type=number, metavar="W", help="one for each model, scaled to sum to 1")
    add("--heldout", metavar="FILE", help="fit the weights on this text")
    add_encoding(mixing)


def info(arguments: argparse.Namespace) -> None:
    """Describe a model."""
    model = load_model(arguments.model, arguments)
    size = os.path.getsize(arguments.model) if os.path.isfile(arguments.model) else None
    parameters = dataclasses.asdict(model.smoothing) if model.smoothing else {}
    facts: dict[str, Any] = {
        "order": model.order,
        "smoothing": model.smoothing.name if model.smoothing else None,
        "parameters": {name: value for name, value in parameters.items() if value is not None},
        "tokenizer": None if holds_ids(model) else str(model._rules.exact),
        "lowercase": model.lowercase,
        "vocab": len(model.vocab),
        "ngram_counts": model.ngram_counts,
        "bytes": size,
    }
    if arguments.json:
        print(to_json(facts))
        return
    total = sum(model.ngram_counts)
    rows = [
        ("order", str(model.order)),
        ("smoothing", facts["smoothing"] or "not recorded"),
        *((name, _rounded(value)) for name, value in facts["parameters"].items()),
        ("tokenizer", (facts["tokenizer"] or "none: integer ids") + ", lowercase" * model.lowercase),
        ("vocabulary", f"{len(model.vocab):,}"),
        *((f"{n}-grams", f"{count:,}") for n, count in enumerate(model.ngram_counts, 1)),
        ("n-grams in all", f"{total:,}"),
        *([("file", f"{megabytes(size)}, {size / total:.1f} bytes an n-gram")] if size else []),
    ]
    print(table(rows, "<<"))


def _rounded(value: object) -> str:
    if isinstance(value, tuple | list):
        return ("; " if value and isinstance(value[0], tuple | list) else " ").join(map(_rounded, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _checked_output(arguments: argparse.Namespace, inputs: list[str]) -> str:
    given = [name for name in (arguments.output, getattr(arguments, "destination", None)) if name is not None]
    if len(given) > 1:
        raise ValueError(f"two outputs are named, {given[0]} and {given[1]}; give one")
    output: str = given[0] if given else STANDARD_STREAM
    check_inputs(inputs)
    check_model_output(output, inputs, arguments.compact, arguments.format)
    return output


def convert(arguments: argparse.Namespace) -> None:
    """Save a model in another format.

    The output's name, or --format, chooses ARPA, a KenLM binary or a native file. --compact makes a small one.
    """
    output = _checked_output(arguments, [arguments.model])
    model = load_model(arguments.model, arguments)
    if arguments.smoothing:
        model = model.smoothed(arguments.smoothing, threads=arguments.threads)
    save_model(model, output, arguments)


def prune(arguments: argparse.Namespace) -> None:
    """Drop the n-grams that matter least.

    This is Stolcke's relative-entropy pruning, as in SRILM's `ngram -prune`.
    """
    output = _checked_output(arguments, [arguments.model])
    model = load_model(arguments.model, arguments)
    smaller = model.pruned(threshold=arguments.threshold, max_ngrams=arguments.max_ngrams, threads=arguments.threads)
    save_model(smaller, output, arguments)


def mix(arguments: argparse.Namespace) -> None:
    """Interpolate models into one.

    The weights that --heldout fits are reported on standard error.
    """
    paths = arguments.models
    heldout = [arguments.heldout] if arguments.heldout else []
    output = _checked_output(arguments, paths + heldout)
    if len(paths) < 2:
        raise ValueError("name at least two models")
    mixed = Model.mix(
        [load_model(path, arguments) for path in paths],
        arguments.weights,
        heldout=as_corpus(heldout, arguments.encoding) if heldout else None,
        encoding=arguments.encoding,
        threads=arguments.threads,
    )
    if heldout and not arguments.quiet:
        for path, weight in zip(paths, getattr(mixed.smoothing, "weights", ()), strict=False):
            note(f"weight {weight:.6f} {path}")
    save_model(mixed, output, arguments)
