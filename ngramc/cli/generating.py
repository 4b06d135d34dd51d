"""`predict` and `sample`."""

import argparse
import random
import sys
from collections.abc import Iterable

from .arguments import (
    STANDARD_STREAM,
    Commands,
    add_command,
    add_encoding,
    add_json,
    add_model,
    add_no_bos,
    number,
    positive,
    typed_text,
)
from .chunks import read_chunks
from .inputs import input_names, load_text_model
from .outputs import check_output
from .terminal import field, to_json

_BATCH = 10_000
_SAMPLING = ("max_tokens", "min_tokens", "temperature", "top_k", "top_p", "seen_only", "bos")


def add_commands(commands: Commands) -> None:
    predicting, sampling = add_command(commands, "predict", predict), add_command(commands, "sample", sample)
    for parser in (predicting, sampling):
        add_model(parser)
        parser.add_argument("prompt", nargs="*", type=typed_text, default=[], metavar="PROMPT", help="the text so far")
        add_no_bos(parser)
        add_json(parser)
    add = predicting.add_argument
    add("-k", type=positive, default=10, help="how many tokens (default: 10)")
    add("--prefix", type=typed_text, default="", metavar="TEXT", help="only tokens that start so")
    add_encoding(predicting)
    add = sampling.add_argument
    add("-n", type=positive, default=1, help="how many samples (default: 1)")
    add("--seed", type=int, metavar="N", help="the same seed gives the same samples")
    add("--temperature", type=number, metavar="T", help="below 1 is safer, above 1 wilder (default: 1)")
    add("--top-k", type=positive, metavar="K", help="draw from the K likeliest tokens")
    add("--top-p", type=number, metavar="P", help="draw from the likeliest tokens that add up to P")
    add("--seen-only", action="store_true", help="draw from the tokens that followed the longest known context")
    add("--min-tokens", type=int, metavar="N", help="do not end sooner")
    add("--max-tokens", type=int, metavar="N", help="stop here at the latest")
    group = sampling.add_argument_group("whole new sentences")
    add = group.add_argument
    add(
        "--writer",
        action="store_true",
        help="MODEL is a text, or a saved Writer; write sentences that it does not hold",
    )
    add("--max-chars", type=positive, metavar="N", help="the longest such sentence, prompt included")
    add("-o", "--order", type=positive, metavar="N", help="2 is wilder, 4 closer to the text (default: 3)")
    add_encoding(sampling)


def predict(arguments: argparse.Namespace) -> None:
    """Print the likeliest next tokens, with their probabilities.

    Without PROMPT, each line of standard input is a prompt, and is answered in one line.
    """
    if not arguments.prompt:
        check_output(STANDARD_STREAM, [*input_names([], arguments.model), arguments.model])
    model = load_text_model(arguments.model, arguments)

    def answer(prompt: str, separator: str) -> None:
        predictions = model.predict(prompt, arguments.k, prefix=arguments.prefix, bos=arguments.bos)
        if arguments.json:
            print(to_json([{"token": token, "prob": prob} for token, prob in predictions]))
        elif predictions or not arguments.prompt:
            print(separator.join(f"{field(str(token))}\t{prob:.6g}" for token, prob in predictions))

    if arguments.prompt:
        answer(" ".join(arguments.prompt), "\n")
        return
    for chunk in read_chunks([STANDARD_STREAM], arguments.encoding):
        for prompt in chunk.lines():
            answer(prompt, "\t")
        sys.stdout.flush()


def sample(arguments: argparse.Namespace) -> None:
    """Generate sentences.

    Each is printed on a line of its own, without the prompt that it continues. With --writer,
    each is whole, prompt included: it ends properly, pairs its quotes and does not copy the text.
    """
    options = {name: value for name in _SAMPLING if (value := getattr(arguments, name)) is not None}
    if arguments.writer:
        if options != {"seen_only": arguments.seen_only, "bos": True}:
            raise ValueError(
                "--writer chooses how to draw; of the sampling options it takes -n, --seed and --max-chars"
            )
        _print_samples(_write(arguments), arguments)
        return
    if arguments.max_chars or arguments.order:
        raise ValueError("--max-chars and --order are for --writer; --max-tokens limits a model's samples")
    model = load_text_model(arguments.model, arguments)
    seed, later_seeds = arguments.seed, random.Random(arguments.seed)
    for done in range(0, arguments.n, _BATCH):
        texts = model.sample_batch(min(_BATCH, arguments.n - done), " ".join(arguments.prompt), seed=seed, **options)
        _print_samples(texts, arguments)
        seed = later_seeds.getrandbits(63)


def _write(arguments: argparse.Namespace) -> list[str]:
    from ..tasks._writing import Writer, is_saved_writer  # other commands start sooner without it

    [name] = input_names([arguments.model])
    if not is_saved_writer(name):
        writer = Writer.train(name, arguments.order or 3, encoding=arguments.encoding)
    elif arguments.order:
        raise ValueError(f"{name} is a saved writer, which has its order; leave --order out")
    else:
        writer = Writer.load(name)
    return writer.sentences(arguments.n, " ".join(arguments.prompt), max_chars=arguments.max_chars, seed=arguments.seed)


def _print_samples(texts: Iterable[object], arguments: argparse.Namespace) -> None:
    print("\n".join(to_json({"text": text}) if arguments.json else field(str(text)) for text in texts))
