"""Run KenLM's programs to make the named archives of models/kenlm, or all of them. See the README there."""

import functools
import io
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from arpa_files import MODEL_A, QUERIES, random_arpa
from fuzz_models import FOREIGN_LINES, LINES
from kenlm_output import EXPORTED, FOLDER, LAYOUTS, LIMIT_VOCAB, RAW_TEXT, TEXTS, VOCABULARY_OPTIONS, member_name

from ngramc import Model

SHORT = QUERIES[:-2]  # the last two lines would triple the size of a high-order model
PLAIN = ["probing", "trie"]
WITHOUT_WORDS = ["-v probing", "-v trie"]
FOR_FUZZING = [*PLAIN, *WITHOUT_WORDS, "-p 2.5 probing", "-q 4 -b 3 trie", "-a 64 trie", "-q 5 -b 5 -a 2 trie"]


def lmplz(source, *option_sets):
    text = RAW_TEXT if source == "raw" else "".join(f"{line}\n" for line in TEXTS[source]).encode()
    command = ["lmplz", "-S", "40M", "--vocab_estimate", "1000", "--discount_fallback"]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "words").write_text("\n".join(LIMIT_VOCAB))
        run = functools.partial(subprocess.run, input=text, cwd=scratch, capture_output=True, check=True)
        return {options: run([*command, *options.split()]).stdout for options in option_sets}


def build_binary(arpa, *layouts, rest=()):
    """`rest` has the ARPA files of the lower orders, for rest costs."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, files = Path(scratch), {}
        (folder / "model.arpa").write_bytes(arpa.encode())
        for order, text in enumerate(rest, 1):
            (folder / f"{order}.arpa").write_bytes(text.encode())
        lower = ["-r", " ".join(f"{order + 1}.arpa" for order in range(len(rest)))] if rest else []
        for layout in layouts:
            command = ["build_binary", "-S", "10M", *lower, *layout.split(), "model.arpa", "model.bin"]
            subprocess.run(command, cwd=folder, capture_output=True, check=True)
            files[layout] = (folder / "model.bin").read_bytes()
        return files


def exported(lines, order):
    with tempfile.TemporaryDirectory() as scratch:
        Model.train(lines, order, tokenizer="ascii").save(path := Path(scratch, "model.arpa"))
        return path.read_bytes().decode()


def with_binaries(arpa, *layouts):
    return {"arpa": arpa.encode(), **build_binary(arpa, *layouts)}


def upper_unk():
    files = lmplz("upper-unk", "-o 4", "-o 4 --prune 0 1", "-o 4 --prune 0 0 0 1")
    return files | build_binary(files.pop("-o 4 --prune 0 0 0 1").decode(), *LAYOUTS)


ARCHIVES = {
    "phrases": lambda: lmplz(
        "phrases", "-o 2 --prune 0", "-o 3 --prune 0", "-o 4 --prune 0 1 1", "-o 5 --prune 1 1 2", "-o 6 --prune 0"
    ),
    "zipf": lambda: lmplz("zipf", *(f"-o 3 --prune {counts}" for counts in ("0", "0 1", "0 0 2", "1 1 2"))),
    "vocabulary-options": lambda: lmplz("zipf", *VOCABULARY_OPTIONS),
    "raw": lambda: lmplz("raw", "-o 3"),
    "cats": lambda: lmplz("cats", "-o 3", "-o 3 --prune 0 0 1"),
    "cats-unk": lambda: lmplz("cats-unk", "-o 3 --skip_symbols"),
    "upper-unk": upper_unk,
    "random-2": lambda: build_binary(random_arpa(2, 2), *LAYOUTS),
    "random-3": lambda: build_binary(random_arpa(3, 3, with_unk=False), *LAYOUTS),
    "random-4": lambda: build_binary(random_arpa(0, 4, lines=SHORT), "probing", "-q 8 trie", "-v trie"),
    "random-6": lambda: build_binary(random_arpa(6, 6, lines=SHORT), *LAYOUTS),
    "rest-costs": lambda: build_binary(random_arpa(0, 3), "probing", rest=[random_arpa(0, 1), random_arpa(0, 2)]),
    "a": lambda: build_binary(MODEL_A, *PLAIN, *WITHOUT_WORDS, "-v -q 3 -b 3 -a 9 trie"),
    "a-no-bos": lambda: build_binary(MODEL_A.replace("<s>", "c"), "-s probing", "-s trie", "-s -v trie"),
    "a-no-eos": lambda: build_binary(MODEL_A.replace("</s>", "c"), "-s probing", "-s trie", "-s -v trie"),
    "a-nfd": lambda: build_binary(MODEL_A.replace("b", "e\u0301"), *PLAIN),
    "exported": lambda: with_binaries(exported(EXPORTED, 4), *PLAIN, *WITHOUT_WORDS, "-a 64 trie"),
    "fuzzing": lambda: {
        f"{order} {layout}": data
        for order in (2, 3, 5)
        for layout, data in build_binary(exported(LINES[:15] + FOREIGN_LINES, order), *FOR_FUZZING).items()
    },
}


def main():
    for source in sys.argv[1:] or ARCHIVES:
        files = ARCHIVES[source]()
        with tarfile.open(FOLDER / f"{source}.tar.xz", "w:xz") as tar:
            for options, data in files.items():
                member = tarfile.TarInfo(member_name(options))
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))


if __name__ == "__main__":
    main()
