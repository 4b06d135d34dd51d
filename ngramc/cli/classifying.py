"""`classify`."""

import argparse
import os
import sys
from pathlib import Path

from .arguments import (
    STANDARD_STREAM,
    Commands,
    add_command,
    add_files,
    add_json,
    add_threads,
    add_tokenizer,
    number,
    positive,
)
from .chunks import read_chunks
from .inputs import input_names
from .outputs import check_output
from .terminal import field, to_json


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "classify", classify)
    parser.add_argument("classifier", metavar="CLASSIFIER", help="a file from --train or Classifier.save")
    add_files(parser)
    parser.add_argument("--min-fit", type=number, metavar="BITS", help="give no label to text that fits less; try 0")
    add_json(parser)
    add_threads(parser)
    add = parser.add_argument_group("training").add_argument
    add("--train", action="store_true", help="write CLASSIFIER; a FILE such as en.txt is text with the label en")
    add("-o", "--order", type=positive, metavar="N", help="the longest n-gram (default: 4)")
    add_tokenizer(add, "chars", "how to split a line")
    parser.set_defaults(tokenizer=None)


def classify(arguments: argparse.Namespace) -> None:
    """Label each line, with its language for instance.

    A blank line, or one that gets no label, is answered by an empty one. --json adds each label's probability.
    """
    from ..tasks._classifying import Classifier, is_saved_classifier, posteriors  # slow to import

    path, names = arguments.classifier, input_names(arguments.files)
    options = {name: value for name in ("order", "tokenizer") if (value := getattr(arguments, name))}
    if arguments.train:
        check_output(path, names)
        if os.path.isfile(path) and os.path.getsize(path) and not is_saved_classifier(path):
            raise ValueError(f"{path} exists and is not a classifier; name the new classifier before the texts")
        corpora = _by_label(names)
        Classifier.train(corpora, encoding=arguments.encoding, threads=arguments.threads, **options).save(path)
        return
    if options:
        raise ValueError("--order and --tokenizer go with --train; a classifier stores both")
    check_output(STANDARD_STREAM, [path, *names])
    classifier = Classifier.load(path)
    for chunk in read_chunks(names, arguments.encoding):
        lines = chunk.lines()
        labels, logprobs = classifier._classified(lines, arguments.min_fit, arguments.threads)
        labels = [label if line.strip() else None for label, line in zip(labels, lines, strict=True)]
        if arguments.json:
            for label, row in zip(labels, posteriors(logprobs).tolist(), strict=True):
                print(to_json({"label": label, "probabilities": dict(zip(classifier.labels, row, strict=True))}))
        else:
            answers = {label: field(str(label)) + "\n" for label in classifier.labels}
            sys.stdout.write("".join("\n" if label is None else answers[label] for label in labels))
        sys.stdout.flush()


def _by_label(names: list[str]) -> dict[str, list[Path]]:
    corpora: dict[str, list[Path]] = {}
    for path in map(Path, names):
        corpora.setdefault(path.name.partition(".")[0], []).append(path)
    if len(corpora) < 2 or STANDARD_STREAM in names:
        raise ValueError("--train needs a file for each label, named for it, such as en.txt and fr.txt")
    return corpora
