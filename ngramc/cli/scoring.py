"""`score` and `evaluate`."""

import argparse
import math
from collections.abc import Generator
from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING, cast

import numpy as np

from .. import Evaluation
from .._runtime.display import table
from .._runtime.workers import streamed
from .._scoring.batches import framing
from .._text.corpus import sentence_chunks
from .._text.documents import sentences_in
from .._text.files import split_lines
from ..smoothing import StupidBackoff
from .arguments import (
    STANDARD_STREAM,
    Commands,
    add_command,
    add_files,
    add_json,
    add_model,
    add_no_bos,
    add_quiet,
    add_threads,
    positive,
)
from .inputs import add_record_flags, as_corpus, input_names, load_text_model, readers
from .lines import format_totals, line_totals, with_tokens
from .long_lines import Totals, long_line_totals
from .outputs import check_output, is_terminal, send, writing
from .terminal import show_lines, shows_progress, to_json
from .unknowns import UnknownSample

if TYPE_CHECKING:
    from .documents import Records


def add_commands(commands: Commands) -> None:
    scoring, evaluating = add_command(commands, "score", score), add_command(commands, "evaluate", evaluate)
    for parser in (scoring, evaluating):
        add_model(parser)
        add_files(parser)
        add_record_flags(parser)
        add_json(parser)
        add_threads(parser)
        add_quiet(parser)
    add_no_bos(scoring)
    scoring.add_argument("--no-eos", dest="eos", action="store_false", help="do not score </s> after the text")
    scoring.add_argument("--tokens", action="store_true", help="add each token, its score and its match's length")
    evaluating.add_argument(
        "--top-k", type=positive, metavar="K", help="add how often the next token is predicted first, or among K"
    )


def score(arguments: argparse.Namespace) -> None:
    """Score each line of text, or each document.

    One line is printed for each record read: its log10 probability, perplexity, tokens and unknown tokens.
    """
    names = input_names(arguments.files, arguments.model)
    check_output(STANDARD_STREAM, [*names, arguments.model])
    model = load_text_model(arguments.model, arguments)
    has_perplexity = not isinstance(model.smoothing, StupidBackoff)
    markers, unknowns = framing(arguments.bos, arguments.eos), UnknownSample(model)
    on_terminal = is_terminal(STANDARD_STREAM)
    progress = shows_progress(arguments.quiet) and not on_terminal

    def tasks() -> Generator[str | Totals, None, None]:
        """Pieces of whole lines. A very long line is scored here, as it is read."""
        with closing(readers(names, progress, arguments.lines)) as sources:
            for source in sources:
                for _, text in sentence_chunks(source, arguments.encoding):
                    if isinstance(text, str):
                        yield text
                    else:
                        yield "".join(text) if arguments.tokens else long_line_totals(model, text, markers, unknowns)

    def scored(text: str | Totals) -> bytes:
        if not isinstance(text, str):
            return format_totals(text, has_perplexity, arguments.json)
        unknowns.add(text)
        totals = format_totals(line_totals(model, text, markers), has_perplexity, arguments.json)
        if arguments.tokens:
            groups = ([line] for line in split_lines(text))
            return with_tokens(model, totals, groups, markers, arguments.json)
        return totals

    def scored_documents(records: "Records") -> bytes:
        from .documents import documents_in

        documents = documents_in(records, arguments.field)
        if unknowns.is_open:
            unknowns.add("\n".join(documents.texts))
        sentences, firsts = sentences_in(documents.texts, model._rules)
        totals = np.full(documents.records, math.nan), *np.zeros((2, documents.records), np.int64)
        for column, values in zip(totals, line_totals(model, sentences, markers), strict=True):
            column[documents.indices] = np.add.reduceat(values, firsts)
        lines = format_totals(cast(Totals, totals), has_perplexity, arguments.json)
        if not arguments.tokens:
            return lines
        texts = dict(zip(documents.indices, documents.texts, strict=True))
        groups = (sentences_in([texts[i]], model._rules)[0] if i in texts else [] for i in range(documents.records))
        return with_tokens(model, lines, groups, markers, arguments.json)

    if arguments.field is None:
        results = streamed(scored, tasks(), arguments.threads)
    else:
        from .documents import read_records

        results = streamed(scored_documents, read_records(names, arguments, progress), arguments.threads)
    with closing(unknowns), writing(STANDARD_STREAM) as output:
        for text in results:
            if on_terminal:
                show_lines(text)
            else:
                send(output, text)


def evaluate(arguments: argparse.Namespace) -> None:
    """Measure a model's perplexity on held-out text.

    The text has one sentence a line, and blank lines are skipped.
    """
    names = input_names(arguments.files, arguments.model)
    model = load_text_model(arguments.model, arguments)
    corpus = as_corpus(names, arguments.encoding, shows_progress(arguments.quiet), arguments.lines)
    result = model.evaluate(
        corpus, top_k=arguments.top_k, field=arguments.field, encoding=arguments.encoding, threads=arguments.threads
    )
    print(to_json(asdict(result)) if arguments.json else table(_rows(result, arguments.top_k), "<<"))


def _rows(result: Evaluation, top_k: int | None) -> list[tuple[str, str]]:
    def share(count: int) -> str:
        return f"{count:,} ({count / result.tokens:.2%})"

    rows = [
        ("perplexity", f"{result.perplexity:.4f}"),
        ("perplexity without OOVs", f"{result.perplexity_without_oov:.4f}"),
        ("bits a token", f"{result.cross_entropy:.4f}"),
        ("log10 probability", f"{result.logprob:.4f}"),
        ("sentences", f"{result.sentences:,}"),
        ("tokens", f"{result.tokens:,}"),
        ("OOVs", share(result.oov)),
        *((f"{n}-gram matches", share(count)) for n, count in enumerate(result.matches, 1)),
    ]
    if result.zero_probs:
        rows[2:2] = [
            ("and without zero probabilities", f"{result.perplexity_without_zero_probs:.4f}"),
            ("tokens of probability 0", share(result.zero_probs)),
        ]
    if top_k:
        rows += [("accuracy", f"{result.accuracy:.2%}"), (f"accuracy at {top_k}", f"{result.accuracy_at_k:.2%}")]
    return rows
