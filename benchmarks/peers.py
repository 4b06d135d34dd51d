"""Finding the peers that are installed, and running KenLM's."""

import importlib.util
import shutil
from pathlib import Path
from typing import Any

from benchmarks.measure import Trial, program

# KenLM scores fastest after READ, which gives it huge pages, but opens a file sooner by its default method.
LOAD_METHODS = ("READ", "POPULATE_OR_READ")


def installed(*names: str) -> bool:
    """Whether each name is a Python module or a program on PATH. Says which are not."""
    absent = [name for name in names if not (importlib.util.find_spec(name) or shutil.which(name))]
    for name in absent:
        print(f"Skipped `{name}`, which is not installed.\n")
    return not absent


def lmplz(text: Path, arpa: Path, order: int, *options: object, memory: str = "2G") -> Trial:
    # The fallback acts only on an order whose discounts cannot be estimated.
    settings = ("-o", order, "-S", memory, "-T", arpa.parent, "--discount_fallback", *options)
    return program("lmplz", *settings, "--text", text, "--arpa", arpa)


def query(model: Path, verbosity: str) -> list[str]:
    """The command that scores standard input, with the model loaded as `open_kenlm` loads it."""
    return ["query", "-l", "read", "-v", verbosity, str(model)]


def open_kenlm(path: Path, load_method: str = "READ") -> Any:
    import kenlm

    config = kenlm.Config()
    config.load_method = getattr(kenlm.LoadMethod, load_method)
    config.show_progress = False
    config.arpa_complain = kenlm.ARPALoadComplain.NONE
    return kenlm.Model(str(path), config)


def arpa_counts(path: Path) -> list[int]:
    """The n-grams of each order, as an ARPA file's header states them."""
    with path.open("rb") as file:
        header = file.read(4096).split(b"\\1-grams:")[0]
    return [int(line.split(b"=")[1]) for line in header.splitlines() if line.startswith(b"ngram ")]
