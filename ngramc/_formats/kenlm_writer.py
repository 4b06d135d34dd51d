"""Write a model as one of KenLM's binaries."""

from typing import BinaryIO

from .._runtime.errors import Message, Remedy, warn
from .._runtime.workspace import Workspace
from .._stores.contents import Contents
from .._text.block import TextRules
from . import kenlm_probing_writer, kenlm_trie_writer
from .arpa_writer import require_expressible
from .kenlm_file import KenlmOptions, header
from .kenlm_source import Source

_USUAL_HIGHEST_ORDER = 6
_BY_WAY_OF_ARPA = Remedy(
    "; if the program that will read it supplies the model's own tokens, save as ARPA and run `ngramc build_binary`"
)


def write(file: BinaryIO, contents: Contents, options: KenlmOptions) -> None:
    require_expressible(contents, "a KenLM binary")
    check_fits(contents.rules, order := contents.store.order, contents.vocabulary.holds_ids)
    if order > _USUAL_HIGHEST_ORDER:
        warn(f"KenLM reads this order only if compiled with KENLM_MAX_ORDER={order}")
    with Workspace() as workspace:
        source = Source(contents, workspace)
        file.write(header(options, source.counts, contents.rules.name))
        body = kenlm_trie_writer if options.is_trie else kenlm_probing_writer
        spellings = body.write(file, source, options, workspace)
    if options.has_words:
        file.write(b"\0".join([b"<unk>", *spellings, b""]))


def check_fits(rules: TextRules, order: int, holds_ids: bool = False) -> None:
    if order < 2:
        raise ValueError("a KenLM binary needs an order of 2 or more; train with a higher one, or save as ARPA")
    lost = None
    if holds_ids:
        lost = "that the tokens are ids"
    elif rules.name not in ("whitespace", "ascii"):  # subwords stay in their own file, as KenLM's users keep them
        lost = f"the tokenizer {rules.tokenizer!r}"
    elif rules.lowercase:
        lost = "that text is to be lowercased"
    if lost:
        raise ValueError(
            Message(f"KenLM splits text at spaces, and its binaries cannot record {lost}", _BY_WAY_OF_ARPA)
        )
