"""Feed each parser damaged files, and use whatever it accepts. See docs/development.md.

A case follows from its parser and number alone, so any finding can be run again with --first N --cases 1.
"""

import argparse
import collections
import contextlib
import faulthandler
import functools
import itertools
import mmap
import multiprocessing
import os
import random
import re
import shutil
import signal
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import fuzz_models as models
import fuzz_subwords as subwords
import fuzz_tasks as tasks
import fuzz_text as text
from fuzz_damage import damaged_native, damaged_text

from ngramc import Model
from ngramc._formats import container, kenlm_file

CASE_SECONDS = 20  # of CPU time; a sound case takes a small fraction of one
CASE_MEMORY = 512 << 20  # of new address space. Half of it may be freed memory that AddressSanitizer holds back.

# `read` yields the ways to read a file. Whatever returns a Model has it exercised.
Parser = collections.namedtuple("Parser", "sound_files damaged read")
PARSERS = {
    "corpus": Parser(text.corpus_files, text.damaged_corpus, text.read_corpus),
    "counts": Parser(text.count_files, text.damaged_counts, text.read_counts),
    "records": Parser(text.record_files, text.damaged_records, text.read_records),
    "subwords": Parser(subwords.tokenizer_files, subwords.damaged_tokenizer, subwords.read_tokenizer),
    "tasks": Parser(tasks.task_files, tasks.damaged_task, tasks.read_task),
    "arpa": Parser(models.arpa_files, damaged_text, models.read_foreign),
    "native": Parser(models.native_files, damaged_native, models.read_native),
    "compact": Parser(functools.partial(models.native_files, compact=True), damaged_native, models.read_native),
    "kenlm": Parser(models.kenlm_files, models.damaged_kenlm, models.read_foreign),
    "decoder": Parser(models.emission_files, models.damaged_emissions, models.read_emissions),
}


@contextlib.contextmanager
def arrays_apart():
    """Give each array of a file its own allocation. AddressSanitizer cannot see a stray read within one mapping."""
    view, take = container._view, kenlm_file.KenlmFile.take
    with (
        mock.patch.object(container, "_view", lambda *given, **named: view(*given, **named).copy()),
        mock.patch.object(kenlm_file.KenlmFile, "take", lambda file, size: take(file, size).copy()),
    ):
        yield


def run_case(name, number, sound_files, folder):
    """Whether the damaged file, which stays in folder / "case", was accepted."""
    rng, parser, path = random.Random(f"{name} {number}"), PARSERS[name], folder / "case"
    path.unlink(missing_ok=True)  # an earlier model may still map it
    path.write_bytes(parser.damaged(rng.choice(sound_files), rng))
    is_accepted = False
    with warnings.catch_warnings(), arrays_apart() if number % 4 else contextlib.nullcontext():
        warnings.simplefilter("ignore")
        for make in parser.read(path, rng):
            try:
                model = make()
            except ValueError:
                continue
            if isinstance(model, Model):
                models.exercise(model, folder, rng)
            is_accepted = True
            if rng.random() < 0.7:  # another way to read a file that was accepted seldom finds more
                break
    return is_accepted


# The long run, in which a process watches another


def peak_memory():
    return int(re.search(r"VmPeak:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10


def run_cases(name, numbers, seconds, sound_files, folder, progress):
    """Ends abnormally at the first finding, leaving its number in progress[0]."""
    os.dup2(os.open(folder / "log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    # A failed bounds check in code that cannot raise is only reported.
    sys.unraisablehook = lambda failure: (sys.__unraisablehook__(failure), os._exit(1))
    faulthandler.register(signal.SIGPROF, chain=True)
    faulthandler.register(signal.SIGALRM, chain=True)
    for number in numbers:
        progress[0], before = number, peak_memory()
        signal.setitimer(signal.ITIMER_PROF, CASE_SECONDS)
        signal.alarm(10 * CASE_SECONDS)  # a deadlock takes no CPU time
        progress[1] += run_case(name, number, sound_files, folder)
        assert peak_memory() - before < CASE_MEMORY, "memory out of proportion to the file"
        if time.process_time() > seconds:
            return


def fuzz(name, options):
    """The number of findings."""
    progress = memoryview(mmap.mmap(-1, 16)).cast("q")  # shared: the case in hand, and the cases that were accepted
    first, stop, findings, spent = options.first, options.first + options.cases, 0, 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sound_files = PARSERS[name].sound_files(folder)
        before = sum(os.times()[2:4])
        while first < stop and spent < options.seconds:
            arguments = name, range(first, stop), options.seconds - spent, sound_files, folder, progress
            child = multiprocessing.get_context("fork").Process(target=run_cases, args=arguments)
            child.start()
            child.join()
            if child.exitcode:
                findings += 1
                kept = options.findings / f"{name}-{progress[0]}"
                options.findings.mkdir(parents=True, exist_ok=True)
                shutil.copy(folder / "case", kept)
                shutil.copy(folder / "log", kept.with_suffix(".log"))
                print(f"{name}: exit status {child.exitcode}; see {kept}.log", flush=True)
            first, spent = progress[0] + 1, sum(os.times()[2:4]) - before
    cases = first - options.first
    print(f"{name}: {spent:.0f} CPU seconds, {cases} cases, {progress[1]} accepted, {findings} findings", flush=True)
    return findings


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parsers", nargs="*", help=f"of {', '.join(PARSERS)}; all by default")
    parser.add_argument("--seconds", type=float, default=600, help="CPU time for each parser")
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--cases", type=int, default=10**12, help="the most cases for each parser")
    parser.add_argument("--jobs", type=int, default=2, help="parsers at a time")
    parser.add_argument("--findings", type=Path, default=Path("build/findings"), help="where failing files go")
    options = parser.parse_args()
    if unknown := set(options.parsers) - set(PARSERS):
        parser.error(f"there is no parser named {unknown.pop()}")
    os.environ["TOKENIZERS_PARALLELISM"] = "false"  # its threads would not survive a fork
    names = options.parsers or list(PARSERS)
    with ProcessPoolExecutor(options.jobs) as pool:
        sys.exit(any(list(pool.map(fuzz, names, itertools.repeat(options)))))


if __name__ == "__main__":
    main()
