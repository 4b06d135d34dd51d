"""Time ngramc beside each installed peer, and print the results as Markdown."""

import argparse
import importlib
import importlib.metadata
import os
import pkgutil
import platform
import re
import sys
import tempfile
import time
import traceback
from pathlib import Path

import ngramc
from benchmarks import suites
from benchmarks.make_corpus import make_corpus
from benchmarks.workload import Workload, fingerprint

HOME = Path(__file__).parent.parent / "build" / "benchmarks"
TRAINING_FILES = {"small": "small.txt", "large": "train.txt"}
ONLY_WHEN_NAMED = ("binaries", "filtering", "neural", "scale", "sweep")  # each takes minutes
CHOOSE_ROWS = ("pieces", "binaries", "filtering", "scale", "training", "scoring", "imports", "sweep")
PACKAGES = (
    "numpy",
    "kenlm",
    "nltk",
    "datatrove",
    "sentencepiece",
    "rustling",
    "markovify",
    "tokengrams",
    "kaldingram",
    "torch",
    "symspellpy",
    "editdistpy",
    "codespell",
    "py3langid",
)


def parse_arguments() -> argparse.Namespace:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    names.sort(key=lambda name: name != "training")  # its timed runs fill the cache for the rest
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add(
        "suites",
        nargs="*",
        metavar="SUITE",
        help=f"{', '.join(names)} (default: all but {', '.join(ONLY_WHEN_NAMED)})",
    )
    corpus = parser.add_mutually_exclusive_group().add_argument
    corpus("--corpus", type=Path, metavar="FOLDER", help="from make_corpus.py (default: built)")
    corpus("--train", type=Path, metavar="FILE", help="UTF-8 text in NFC, a sentence a line")
    add("--test", type=Path, metavar="FILE", help="held-out text to go with --train")
    add("--size", choices=TRAINING_FILES, help="small.txt or train.txt (default: both)")
    add("--cache", type=Path, metavar="FOLDER", help=f"for peers' files (default: in {HOME})")
    add("--repeat", type=int, default=5, metavar="N", help="rounds of each timing (default: 5)")
    add("--rows", default="", metavar="REGEX", help=f"only the rows that match, in {', '.join(CHOOSE_ROWS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(names):
        parser.error(f"no suite {', '.join(sorted(unknown))}; choose from {', '.join(names)}")
    if bool(arguments.train) != bool(arguments.test):
        parser.error("--train and --test go together")
    if arguments.rows and not (arguments.suites and set(arguments.suites) <= set(CHOOSE_ROWS)):
        parser.error(f"--rows needs one of the suites {', '.join(CHOOSE_ROWS)}")
    if arguments.repeat < 1:
        parser.error("--repeat must be at least 1")
    arguments.suites = arguments.suites or [name for name in names if name not in ONLY_WHEN_NAMED]
    return arguments


def corpora(arguments: argparse.Namespace) -> list[tuple[str, Path, Path]]:
    """The size, training text and test text of each workload asked for."""
    if arguments.train:
        return [(arguments.size or "small", arguments.train, arguments.test)]
    folder = arguments.corpus or HOME / "corpus"
    if not arguments.corpus and not (folder / "train.txt").exists():
        print(f"Building the corpus in {folder}", file=sys.stderr)
        make_corpus(folder)
    sizes = [arguments.size] if arguments.size else TRAINING_FILES
    return [(size, folder / TRAINING_FILES[size], folder / "test.txt") for size in sizes]


def environment() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    installed = {package.name: package.version for package in importlib.metadata.distributions()}
    versions = [f"{name} {installed[name]}" for name in PACKAGES if name in installed]
    return (
        f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores, "
        f"{memory / 2**30:.0f} GiB, {platform.system()}. Python {platform.python_version()}, "
        f"ngramc {ngramc.__version__}, {', '.join(versions)}."
    )


def run_suite(name: str, workload: Workload) -> bool:
    """Whether the suite ran to its end. An error or a disagreement does not stop the others."""
    start = time.perf_counter()
    try:
        suite = importlib.import_module(f"{suites.__name__}.{name}")
        print(f"## {name.capitalize()}, {workload.size}\n\n{suite.__doc__.strip()}\n", flush=True)
        suite.run(workload)
    except Exception:
        traceback.print_exc()
        print(f"**The {name} suite failed.**\n")
        return False
    print(f"({name}, {workload.size}: {time.perf_counter() - start:.0f} s)", file=sys.stderr)
    return True


def main() -> int:
    arguments = parse_arguments()
    print(f"# Benchmarks\n\n{environment()}\n")
    print(
        f"A time is the median of up to {arguments.repeat} interleaved runs; slow work runs once. "
        "A ratio is the other side's time over ngramc's. Peak memory is a fresh process's "
        "resident set, ngramc's first.\n"
    )
    passed = []
    for size, train, test in corpora(arguments):
        for path in (train, test):
            if not path.is_file():
                raise SystemExit(f"There is no file {path}.")
        cache = arguments.cache or HOME / fingerprint(train, test)
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            workload = Workload(size, train, test, cache, Path(scratch), arguments.repeat, arguments.rows)
            print(
                f"The {size} model is the {workload.order}-gram of {train.name} "
                f"({train.stat().st_size / 1e6:.1f} MB), "
                f"scored on {test.name} ({workload.tokens:,} tokens). "
                f"Targets are those for a {'large' if workload.large else 'small'} model.\n"
            )
            passed += [run_suite(name, workload) for name in arguments.suites]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
