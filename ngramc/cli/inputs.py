"""Open the models and the text that a command is given."""

import argparse
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, cast

from .. import Model
from .._formats.container import MAGIC
from .._formats.saving import COMPRESSIONS
from .._runtime.types import Corpus
from .._text.files import Reader, first_bytes, opened
from .arguments import STANDARD_STREAM, Parser


def load_model(path: str, arguments: argparse.Namespace) -> Model:
    return Model.load(
        path,
        mmap=arguments.mmap,
        verify=arguments.verify,
        tokenizer=arguments.tokenizer,
        encoding=arguments.model_encoding,
    )


def load_text_model(path: str, arguments: argparse.Namespace) -> Model:
    model = load_model(path, arguments)
    if holds_ids(model):
        raise ValueError(f"{path} holds integer ids, not text; query it from Python")
    return model


def holds_ids(model: Model) -> bool:
    return model._contents.vocabulary.holds_ids  # `vocab` cannot tell for a KenLM file without words


def input_names(names: Sequence[str], *other_inputs: str | None) -> list[str]:
    """The text files to read. A wrong one is an error now, not after hours of work on the others."""
    texts = list(names) or [STANDARD_STREAM]
    check_inputs([*other_inputs, *texts])
    for name in filter(is_native_model, texts):
        raise ValueError(f"{name} is a model, not text; see --help for where a model's name goes")
    return texts


def is_native_model(name: str) -> bool:
    return first_bytes(name, len(MAGIC)) == MAGIC


def check_inputs(names: Sequence[str | None]) -> None:
    if names.count(STANDARD_STREAM) > 1:
        raise ValueError("standard input can be read only once; name a file for the other input")
    for name in names:
        if name not in (None, STANDARD_STREAM):
            os.stat(str(name))


def shown_name(name: str) -> str:
    return "standard input" if name == STANDARD_STREAM else name


def readers(names: Sequence[str], progress: bool, is_text: bool = False) -> Generator[Reader, None, None]:
    """Each file, open until the next is asked for. A read gives what has arrived, without waiting for more."""
    with _progress_bar(names, progress) as advance:
        for name in names:
            with opened(name) as file:
                yield Reader(shown_name(name), partial(_read_available, file, advance), is_text)


def _read_available(file: Any, advance: Callable[[int], object], size: int) -> bytes:
    data: bytes = file.read1(size)
    advance(len(data))
    return data


@contextmanager
def _progress_bar(names: Sequence[str], wanted: bool) -> Iterator[Callable[[int], object]]:
    if not wanted or (STANDARD_STREAM in names and os.isatty(0)):
        yield lambda _: None
        return
    from tqdm import tqdm  # slow to import, and most runs show no bar

    # The bar counts decompressed bytes, and tqdm drops a total that they pass.
    is_plain = all(os.path.isfile(name) and not name.endswith(COMPRESSIONS) for name in names)
    total = sum(map(os.path.getsize, names)) if is_plain else None
    with tqdm(total=total, unit="B", unit_scale=True, delay=0.5, leave=False) as bar:
        yield bar.update


def add_record_flags(parser: Parser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--field", metavar="NAME", help="read JSON Lines or Parquet, whose text has this name; a.b is nested")
    add("--lines", action="store_true", help="take lines as text, even if they look like JSON")


def as_corpus(names: Sequence[str], encoding: str, progress: bool = False, is_text: bool = False) -> Corpus:
    """The files as one corpus for the library. `is_text` vouches for lines that look like JSON."""
    from pathlib import Path

    from .._text.parquet import is_parquet

    if STANDARD_STREAM not in names and ((not progress and not is_text) or any(map(is_parquet, names))):
        return Path(names[0]) if len(names) == 1 else list(map(Path, names))
    return cast(Corpus, readers(names, progress, is_text))


def joined(texts: Iterator[str], is_text: bool) -> Corpus:
    """Pieces of whole lines as one open file, which the library reads faster than single lines."""
    ended = (text if text.endswith("\n") else text + "\n" for text in texts)
    return cast(IO[Any], Reader("the input", lambda _: next(ended, ""), is_text))
