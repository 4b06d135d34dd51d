"""Spelling correction beside symspellpy, on held-out sentences with seeded errors.

Random edits: one word in twenty, of three ASCII letters or more, has a letter dropped, added, changed or swapped with
the next, and one time in five a second such edit. Real misspellings: one in twenty of the words that codespell's
list has misspellings of gets one. Confusions: one in five of the words of CONFUSED becomes another of its group.
Alone: 5,000 of codespell's misspellings of known words, each as a whole text, among as many correct words.

symspellpy gets the word counts of the same training text and editdistpy's compiled distance, and corrects each word
alone, within two edits. Its time is the best of three prefix lengths. Building either dictionary is off the clock,
and ngramc starts each run with nothing remembered.
"""

import random
import string
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from importlib.resources import files

from benchmarks import peers
from benchmarks.measure import fastest, in_process, interleaved
from benchmarks.table import Comparison, verdict
from benchmarks.workload import Workload
from ngramc.tasks import Corrector

SENTENCES = 2000
PREFIX_LENGTHS = (7, 10, 16)
CONFUSED = [group.split("/") for group in ("their/there", "than/then", "its/it's", "your/you're")]

Slip = Callable[[str, random.Random], str]


def edited(word: str, rng: random.Random) -> str:
    place, letter = rng.randrange(len(word)), rng.choice(string.ascii_lowercase)
    head, tail = word[:place], word[place:]
    return head + rng.choice([tail[1:], letter + tail, letter + tail[1:], tail[1:2] + tail[0] + tail[2:]])


def random_edit(word: str, rng: random.Random) -> str:
    typed = word
    if len(word) >= 3 and word.isalpha() and word.isascii() and rng.random() < 0.05:
        while typed == word:
            typed = edited(edited(word, rng) if rng.random() < 0.2 else word, rng)
    return typed


def one_of(errors: dict[str, list[str]], rate: float) -> Slip:
    return lambda word, rng: rng.choice(errors[word]) if word in errors and rng.random() < rate else word


def misspellings(half: int = 1) -> dict[str, list[str]]:
    """codespell's, by the word that they stand for. The corrector's constants were chosen on half 0 of the words."""
    errors = defaultdict(list)
    for line in (files("codespell_lib") / "data" / "dictionary.txt").read_text("utf-8").splitlines():
        typed, meant = line.split("->")
        if (both := typed + meant).isalpha() and both.islower() and zlib.crc32(meant.encode()) % 2 == half:
            errors[meant].append(typed)
    return dict(errors)


def confusions() -> dict[str, list[str]]:
    return {word: [other for other in group if other != word] for group in CONFUSED for word in group}


def with_errors(sentences: list[str], slip: Slip) -> list[str]:
    rng = random.Random(0)
    return [" ".join(slip(word, rng) for word in sentence.split()) for sentence in sentences]


def outcomes(originals: list[str], typed: list[str], corrected: list[str]) -> Counter:
    """Counts of words, by whether they were typed right and whether they came out right."""
    columns = (" ".join(sentences).split() for sentences in (originals, typed, corrected))
    words = (each for each in zip(*columns, strict=True) if any(map(str.isalpha, each[0])))
    return Counter((meant == seen, meant == got) for meant, seen, got in words)


def symspell_corrector(counts: Counter, prefix_length: int) -> Callable[[list[str]], list[str]]:
    from symspellpy import SymSpell, Verbosity
    from symspellpy.editdistance import DistanceAlgorithm, EditDistance

    speller = SymSpell(2, prefix_length, distance_comparer=EditDistance(DistanceAlgorithm.DAMERAU_OSA_FAST))
    for word, count in counts.items():
        if word.isalpha():
            speller.create_dictionary_entry(word, count)

    def correct(word: str) -> str:
        return speller.lookup(word, Verbosity.TOP, include_unknown=True)[0].term if word.isalpha() else word

    return lambda sentences: [" ".join(map(correct, sentence.split())) for sentence in sentences]


def cases(sentences: list[str], counts: Counter) -> dict[str, tuple[list[str], list[str]]]:
    """Each kind of error's texts, as meant and as typed."""
    first, many = sentences[:SENTENCES], sentences[: 5 * SENTENCES]
    made = {
        "Random edits": (first, with_errors(first, random_edit)),
        "Confusions": (many, with_errors(many, one_of(confusions(), 0.2))),
    }
    if peers.installed("codespell_lib"):
        errors, rng = misspellings(), random.Random(0)
        made["Real misspellings"] = many, with_errors(many, one_of(errors, 0.05))
        pairs = [(meant, typed) for meant, each in errors.items() if meant in counts for typed in each]
        pairs = rng.sample(pairs, min(len(pairs), 5000))
        right = rng.choices([word for word in " ".join(many).split() if word.isalpha()], k=len(pairs))
        made["Alone"] = [meant for meant, _ in pairs] + right, [typed for _, typed in pairs] + right
    return {name: texts for name, texts in made.items() if texts[0] != texts[1]}


def run(workload: Workload) -> None:
    counts, corrector = Counter(workload.train.read_text("utf-8").split()), Corrector(workload.model)
    has_peer = peers.installed("symspellpy", "editdistpy")
    spellers = [symspell_corrector(counts, length) for length in PREFIX_LENGTHS if has_peer]
    for name, (originals, typed) in cases(workload.sentences(), counts).items():
        ours, *others = interleaved(
            in_process(lambda _, typed=typed: corrector.correct_batch(typed), corrector._read.cache_clear),
            *(in_process(partial(speller, typed)) for speller in spellers),
            repeat=workload.repeat,
        )
        peer = fastest(*others)
        sides = [outcomes(originals, typed, side.answer) for side in (ours, peer) if side]
        fixed = [side[False, True] / (side[False, True] + side[False, False]) for side in sides]
        spoiled = [side[True, False] / (side[True, False] + side[True, True]) for side in sides]
        words, typos = sides[0].total(), sides[0][False, True] + sides[0][False, False]
        with Comparison(f"{name}: {typos:,} errors in {words:,} words", "symspellpy") as table:
            target = verdict("70% or more", fixed[0] >= 0.7) if name == "Confusions" else ""
            table.figure("Errors corrected", *(f"{share:.1%}" for share in fixed), target=target)
            target = verdict("under 0.5%", spoiled[0] < 0.005)
            table.figure("Correct words changed", *(f"{share:.2%}" for share in spoiled), target=target)
            table.speed("Correcting", ours, peer, per=(words, "word"), target=0.5)
