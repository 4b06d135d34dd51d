"""Open a model file of any kind. Its content decides which, and only that kind's reader is imported."""

import codecs
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import IO, TYPE_CHECKING

import numpy as np

from .._runtime.errors import Message, Option, Wording
from .._runtime.types import Array, FilePath
from .._runtime.workspace import Workspace, zeros
from .._stores.contents import Contents
from .._text.block import TextRules
from .._text.decompressing import decompressed
from .._text.file_kinds import described
from .._text.files import reading, text_codec
from .._text.subwords.tokenizer import Subwords
from . import container, native
from .mapping import KENLM_MAGIC, Origin, copy_file, image_of, is_worth_copying, map_file

if TYPE_CHECKING:
    from .arpa_reader import SettingsUse

_READ_SIZE = 1 << 20  # an ARPA file's \data\ line must come within this
_BINARY_MAGICS = (container.MAGIC, KENLM_MAGIC)
_CONVERT = "convert it to ARPA with the toolkit that wrote it"
_SPHINX = f"is a Sphinx binary, not a model that ngramc reads; {_CONVERT}"
_OTHER_FILES = {
    b"version https://git-lfs": "is a Git LFS pointer, not a model; fetch the file itself with git lfs pull",
    b"blmt": f"is an IRSTLM binary, not a model that ngramc reads; {_CONVERT}",
    b"Qblmt": f"is an IRSTLM binary, not a model that ngramc reads; {_CONVERT}",
    b"SRILM_BINARY": f"is an SRILM binary, not a model that ngramc reads; {_CONVERT}",
    b"Trie Language Model": _SPHINX,
    b"\x11\0\0\0Darpa Trigram LM": _SPHINX,  # .dmp, in each byte order
    b"\0\0\0\x11Darpa Trigram LM": _SPHINX,
}


def load(
    path: FilePath,
    verify: bool = True,
    tokenizer: str | Subwords | None = None,
    encoding: str = "utf-8",
    *,
    mmap: bool = False,
) -> tuple[Contents, Origin | None]:
    """The model and, if its file is one that can be mapped, which file that is."""
    contents, origin = _load(path, verify, tokenizer, encoding, mmap, literal=False)
    if tokenizer not in (None, contents.rules.tokenizer, contents.rules.exact):
        cause = f"{os.fsdecode(path)} stores its tokenizer, {contents.rules.exact!r}"
        raise ValueError(Message(cause, "; leave ", Option("tokenizer="), " out"))
    return contents, origin


def load_literally(
    path: FilePath, mmap: bool, use: "SettingsUse" = "none", clamp: bool = False
) -> tuple[Contents, Origin | None]:
    """The model as KenLM sees it: <s> keeps its probability, and by default ARPA's settings are only a comment.

    With `clamp`, an ARPA file's log probabilities above 0 are read as 0.
    """
    return _load(path, True, None, "utf-8", mmap, literal=True, use=use, clamp=clamp)


def map_again(origin: Origin, tokenizer: str | Subwords) -> tuple[Contents, Origin | None]:
    """The model that another process has, from its file or, if that is native, from a copy at the same path."""
    if found := origin.find():
        contents, mapped = load(origin.path, found.identity != origin.identity, tokenizer, mmap=True)
        if mapped and mapped._replace(watch=None) == found:
            return contents, mapped
    raise ValueError(
        f"this model was pickled as its file, {origin.path}, which is now gone or replaced; "
        "use Model.load on the file that you want"
    )


def private_copy(
    origin: Origin, tokenizer: str | Subwords, memory: int | str | None, temp_dir: FilePath | None
) -> Contents:
    """A mapped model in memory of its own, or past `memory` in a temporary file."""
    assert origin.watch is not None
    origin.watch.check()
    mapped = image_of(origin.watch)
    with Workspace(1, memory, temp_dir) as workspace:
        if workspace.fits(2 * len(mapped)):  # the work needs room too
            image = workspace.allocate(len(mapped), np.uint8)
            image[:] = mapped
        else:
            from .._runtime.temporary import temporary_image

            # Through a buffer, since the system would report a file that was cut short as a bad address.
            pieces = (mapped[start : start + _READ_SIZE].tobytes() for start in range(0, len(mapped), _READ_SIZE))
            image = temporary_image(lambda file: file.writelines(pieces), workspace.temp_dir)
    origin.watch.check()
    return _read_image(image, origin.path, False, tokenizer, literal=False)


def from_bytes(data: bytes, name: str, tokenizer: str | Subwords | None = None) -> Contents:
    """The model in a native file's or a KenLM binary's bytes. `tokenizer` is for the latter."""
    return _read_image(_aligned(data), name, True, tokenizer, literal=False)


def _load(
    path: FilePath,
    verify: bool,
    tokenizer: str | Subwords | None,
    encoding: str,
    mmap: bool,
    literal: bool,
    use: "SettingsUse" = "all",
    clamp: bool = False,
) -> tuple[Contents, Origin | None]:
    name = os.fsdecode(path)
    if os.path.isdir(name):
        raise IsADirectoryError(f"{name} is a folder; name the model's file in it")
    if is_mappable(name):
        image, origin = (map_file if mmap or not is_worth_copying(os.path.getsize(name)) else copy_file)(name)
        try:
            contents = _read_image(image, name, verify, tokenizer, literal)
        finally:
            if origin.watch is not None:
                origin.watch.check()
        contents.cache["watch"] = origin.watch
        return contents, origin
    with decompressed(name) as file:
        pieces = _pieces(file, name)
        head = next(pieces, b"")
        if head.startswith(_BINARY_MAGICS):
            return _read_image(_aligned(b"".join([head, *pieces])), name, verify, tokenizer, literal), None
        contents = _read_text(chain([head], pieces), name, tokenizer, encoding, use, clamp)
    from . import assembling

    return contents if literal else assembling.with_bos_silenced(contents), None


def is_mappable(path: FilePath) -> bool:
    """Whether it is a native file or a KenLM binary, and neither compressed nor a pipe."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(64).startswith(_BINARY_MAGICS)


def is_model(path: FilePath) -> bool:
    """Whether a file starts as a model does, compressed or not. It need not be whole."""
    from . import arpa_reader

    with suppress(ValueError), decompressed(path) as file:
        head = next(_pieces(file, os.fsdecode(path)), b"")
        return head.startswith(_BINARY_MAGICS) or arpa_reader.is_surely_arpa(head)
    return False


def _read_image(image: Array, name: str, verify: bool, tokenizer: str | Subwords | None, literal: bool) -> Contents:
    """The model, which goes on using the image."""
    if image[: len(KENLM_MAGIC)].tobytes() != KENLM_MAGIC:
        return native.read(image, name, verify)
    from . import kenlm_file, kenlm_probing, kenlm_trie

    given = None if tokenizer is None else TextRules(tokenizer)
    try:
        file = kenlm_file.KenlmFile(image)
        rules = given or TextRules(file.tokenizer)
        return kenlm_trie.read(file, rules, literal) if file.is_trie else kenlm_probing.read(file, rules)
    except ValueError as error:
        raise ValueError(f"cannot load the KenLM binary {name}: {error}; copy or build it again") from error


def _read_text(
    pieces: Iterator[bytes], name: str, tokenizer: str | Subwords | None, encoding: str, use: "SettingsUse", clamp: bool
) -> Contents:
    from . import arpa_reader

    if (codec := text_codec(encoding)) != "utf-8":
        pieces = _as_utf8(pieces, codec, name)
    head = next(pieces, b"")
    if not arpa_reader.recognises(head):
        raise ValueError(Message(f"{name} ", _what_else(head)))
    return arpa_reader.read(chain([head], pieces), name, tokenizer, use, clamp)


def _what_else(head: bytes) -> str:
    for start, description in _OTHER_FILES.items():
        if head.startswith(start):
            return description
    if what := described(head):
        return what
    if not head:
        return "is empty, not a model; save or copy the file again"
    if b"\\data\\" in head.replace(b"\0", b"") and b"\\\0" in head:
        option = Option("encoding", "utf-16", dest="model_encoding")
        return Message("is not a model in this encoding; if it is ARPA in UTF-16, pass ", option)
    return Message(
        "is not a model: it is no native file, no KenLM binary, and has no \\data\\ line as ARPA has; "
        "to make a model from text, use ",
        Wording("Model.train", "`ngramc train`"),
    )


def _pieces(file: IO[bytes], name: str) -> Iterator[bytes]:
    with reading(name):
        yield from iter(lambda: file.read(_READ_SIZE), b"")


def _as_utf8(pieces: Iterator[bytes], encoding: str, name: str) -> Iterator[bytes]:
    texts = codecs.iterdecode(pieces, encoding, "surrogateescape")
    try:
        yield from codecs.iterencode(texts, "utf-8", "surrogateescape")
    except UnicodeError as error:
        option = Option("encoding=", dest="model_encoding")
        raise ValueError(Message(f"cannot read {name}: {error}; pass the right ", option)) from error


def _aligned(data: bytes) -> Array:
    image = zeros(len(data), np.uint8)
    image[:] = np.frombuffer(data, np.uint8)
    return image
