"""`build_binary`, and the one use of KenLM's `filter` that recipes make."""

import argparse
import sys
from collections.abc import Sequence

from .._estimating.restricting import filtered
from .._formats import arpa_writer, kenlm_writer, loading
from .._formats.assembling import UNLISTED_UNK
from .._formats.kenlm_file import MOST_INDEX_BITS, KenlmOptions
from .._runtime.workspace import Workspace
from .._stores.trie import Trie
from .arguments import STANDARD_STREAM, Commands, Parser, add_command, number
from .model_outputs import check_replaces_a_model
from .outputs import is_terminal, writing

_MODEL_PREFIX = "model:"


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "build_binary", build_binary)
    add = parser.add_argument
    add("layout", nargs="?", choices=("probing", "trie"), default="probing", help="(default: probing)")
    add("model", metavar="INPUT", help="an ARPA file, or any other model")
    add("output", metavar="OUTPUT")
    add("-q", dest="logprob_bits", type=int, metavar="BITS", help="quantise a trie's probabilities")
    add("-b", dest="backoff_bits", type=int, metavar="BITS", help="and its backoffs (default: as -q)")
    add("-a", dest="most_cut", type=int, metavar="BITS", help="shorten a trie's pointers by at most this: try 255")
    add("-p", dest="multiplier", type=number, default=1.5, metavar="X", help="buckets an n-gram, for probing (1.5)")
    add("-u", dest="unk", type=number, metavar="LOGPROB", help="for <unk>, if the input lacks it (default: -100)")
    add("-v", dest="has_words", action="store_false", help="leave out the words' spellings")
    add("-i", dest="clamp", action="store_true", help="read a log probability above 0 as 0")
    add("-s", dest="ignored", action="store_true", help="accepted and ignored")
    add("-w", "-T", "-S", dest="ignored", metavar="X", help="accepted and ignored")
    add("-r", dest="rest", help=argparse.SUPPRESS)


def build_binary(arguments: argparse.Namespace) -> None:
    """Write a KenLM binary, as KenLM's program of this name does.

    The input's words are taken as they are spelled, whatever tokenizer an ARPA file's comment names.
    """
    options = _options(arguments)
    if is_terminal(arguments.output):
        raise ValueError("name a file for the binary")
    check_replaces_a_model(arguments.output, [arguments.model])
    contents = loading.load_literally(arguments.model, mmap=False, clamp=arguments.clamp)[0]
    if arguments.unk is not None and contents.smoothing is None and isinstance(contents.store, Trie):
        logprobs, unk = contents.store.logprobs(0), contents.vocabulary.unk
        if logprobs.flags.writeable and logprobs[unk] == UNLISTED_UNK:
            logprobs[unk] = arguments.unk
    with writing(arguments.output) as file:
        kenlm_writer.write(file, contents, options)


def _options(arguments: argparse.Namespace) -> KenlmOptions:
    is_trie, bits = arguments.layout == "trie", None
    logprob_bits, backoff_bits = arguments.logprob_bits, arguments.backoff_bits
    if arguments.rest is not None:
        raise ValueError("-r, for rest costs, is not supported; they change no sentence's score, so leave it out")
    if logprob_bits is not None:
        bits = logprob_bits, logprob_bits if backoff_bits is None else backoff_bits
        if not is_trie:
            raise ValueError("only a trie can be quantised; put the word trie before the input's name")
        if bits[0] < 1 or bits[1] < 2 or max(bits) > MOST_INDEX_BITS:
            raise ValueError(f"-q takes 1 to {MOST_INDEX_BITS} bits, and -b, which defaults to -q, at least 2")
    elif backoff_bits is not None:
        raise ValueError("-b needs -q")
    if not 0 <= (arguments.most_cut or 0) <= 255:
        raise ValueError("-a takes 0 to 255 bits")
    if not 1 < arguments.multiplier <= 100:
        raise ValueError("-p takes a number above 1, and at most 100")
    if (arguments.unk or 0) > 0:
        raise ValueError("-u takes a log10 probability, which is 0 or less")
    return KenlmOptions(is_trie, arguments.has_words, arguments.multiplier, bits, arguments.most_cut)


def is_kenlms_filter(argv: Sequence[str]) -> bool:
    """ngramc's own `filter` selects text, and has no argument of this form."""
    return any(word.startswith(_MODEL_PREFIX) for word in argv)


def filter_parser() -> Parser:
    parser = Parser(prog="ngramc filter", description=filter_model.__doc__)
    parser.add_argument("mode", choices=["single"])
    parser.add_argument("model", metavar=f"{_MODEL_PREFIX}INPUT")
    parser.add_argument("output", metavar="OUTPUT")
    parser.set_defaults(run=filter_model)
    return parser


def filter_model(arguments: argparse.Namespace) -> None:
    """Keep the n-grams whose words are all on standard input or in angle brackets, and write ARPA."""
    path = arguments.model.removeprefix(_MODEL_PREFIX)
    check_replaces_a_model(arguments.output, [path, STANDARD_STREAM])
    contents = loading.load_literally(path, mmap=False)[0]
    tokens = map(str, contents.vocabulary.tokens(0, contents.vocabulary.size))
    words = [token for token in tokens if token.startswith("<") and token.endswith(">")]
    words += (word.decode("utf-8", "surrogateescape") for word in sys.stdin.buffer.read().split())
    with Workspace() as workspace:
        contents = filtered(contents, words, True, workspace)
    with writing(arguments.output) as file:
        arpa_writer.write(file, contents)
