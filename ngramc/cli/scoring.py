"""`score` and `evaluate`."""

import argparse
from dataclasses import asdict

from .. import Evaluation, Model, TokenScore
from .._runtime.workers import streamed
from .._scoring.batches import framing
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
from .inputs import Chunk, as_corpus, input_names, load_text_model, read_chunks
from .lines import format_totals, line_totals
from .outputs import check_output, is_terminal, send, writing
from .terminal import field, shows_progress, table, to_json


def add_commands(commands: Commands) -> None:
    scoring, evaluating = add_command(commands, "score", score), add_command(commands, "evaluate", evaluate)
    for parser in (scoring, evaluating):
        add_model(parser)
        add_files(parser)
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
    """Score each line of text.

    One line is printed for each line read: its log10 probability, perplexity, tokens and unknown tokens.
    """
    names = input_names(arguments.files, arguments.model)
    check_output(STANDARD_STREAM, [*names, arguments.model])
    model = load_text_model(arguments.model, arguments)
    has_perplexity = not isinstance(model.smoothing, StupidBackoff)

    def scored(chunk: Chunk) -> bytes:
        numbers = line_totals(model, chunk.text, framing(arguments.bos, arguments.eos))
        totals = format_totals(numbers, has_perplexity, arguments.json)
        return _with_tokens(totals, chunk.lines(), model, arguments) if arguments.tokens else totals

    progress = shows_progress(arguments.quiet) and not is_terminal(STANDARD_STREAM)
    with writing(STANDARD_STREAM) as output:
        for text in streamed(scored, read_chunks(names, arguments.encoding, progress=progress), arguments.threads):
            send(output, text)


def _with_tokens(totals: bytes, lines: list[str], model: Model, arguments: argparse.Namespace) -> bytes:
    def described(total: str, scores: list[TokenScore]) -> str:
        if arguments.json:
            return f'{total[:-1]}, "token_scores": {to_json([each._asdict() for each in scores])}}}\n'
        cells = (f"\t{field(str(each.token))}\t{each.logprob:.6f}\t{each.length}" for each in scores)
        return f"{total}{''.join(cells)}\n"

    scores = (model.token_scores(line, arguments.bos, arguments.eos) for line in lines)
    return "".join(map(described, totals.decode().splitlines(), scores)).encode("utf-8", "surrogateescape")


def evaluate(arguments: argparse.Namespace) -> None:
    """Measure a model's perplexity on held-out text.

    The text has one sentence a line, and blank lines are skipped.
    """
    names = input_names(arguments.files, arguments.model)
    model = load_text_model(arguments.model, arguments)
    corpus = as_corpus(names, arguments.encoding, shows_progress(arguments.quiet))
    result = model.evaluate(corpus, top_k=arguments.top_k, encoding=arguments.encoding, threads=arguments.threads)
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
    if top_k:
        rows += [("accuracy", f"{result.accuracy:.2%}"), (f"accuracy at {top_k}", f"{result.accuracy_at_k:.2%}")]
    return rows
