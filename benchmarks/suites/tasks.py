"""Spelling correction beside symspellpy, and language identification beside py3langid.

Spelling: one held-out word in twenty, of three ASCII letters or more, gets a seeded typo: a letter dropped, added,
changed or swapped with the next, and one time in five a second such edit. Some typos are real words. Errors are
the words that differ from the original afterwards. symspellpy gets the word counts of the same training text,
and corrects each word alone, within two edits. Building either dictionary is off the clock.

Languages: models are trained on the first 70 % of each translation of the Universal Declaration of Human Rights,
and tested on the rest, cut into snippets of 50 characters. **ngramc is thus trained on the same kind of text
that it is tested on, and py3langid is not.** Both choose among the same languages. The environment variable
NGRAMC_UDHR names udhr2.zip, from NLTK's data.
"""

import os
import random
import string
import zipfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from benchmarks import peers
from benchmarks.measure import in_process, interleaved
from benchmarks.table import Comparison, verdict
from benchmarks.workload import Workload
from ngramc.tasks import Classifier, Corrector

SENTENCES = 2000
TYPO_RATE = 0.05
SNIPPET = 50
UDHR = Path(os.environ.get("NGRAMC_UDHR", Path(__file__).parents[3] / "shared/data/text/udhr2.zip"))
# Each language's file, and its code in py3langid.
LANGUAGES = dict(
    pair.split(":")
    for pair in """
    afr:af arb:ar bel:be ben:bn bul:bg cat:ca ces:cs cmn_hans:zh cym:cy dan:da deu:de ell_monotonic:el eng:en
    est:et eus:eu fin:fi fra:fr gle:ga glg:gl heb:he hin:hi hrv:hr hun:hu ind:id isl:is ita:it jpn:ja kor:ko
    lav:lv lit:lt mar:mr mkd:mk nld:nl nob:no pes_1:fa pol:pl por_PT:pt ron:ro rus:ru slk:sk slv:sl spa:es
    srp_cyrl:sr swe:sv swh:sw tha:th tur:tr ukr:uk urd:ur vie:vi
    """.split()  # noqa: SIM905
)


def edited(word: str, rng: random.Random) -> str:
    place, letter = rng.randrange(len(word)), rng.choice(string.ascii_lowercase)
    head, tail = word[:place], word[place:]
    return head + rng.choice([tail[1:], letter + tail, letter + tail[1:], tail[1:2] + tail[0] + tail[2:]])


def with_typos(sentence: str, rng: random.Random) -> str:
    words = sentence.split()
    for place, word in enumerate(words):
        if len(word) >= 3 and word.isalpha() and word.isascii() and rng.random() < TYPO_RATE:
            while words[place] == word:
                words[place] = edited(edited(word, rng) if rng.random() < 0.2 else word, rng)
    return " ".join(words)


def outcomes(originals: list[str], typed: list[str], corrected: list[str]) -> Counter:
    """Counts of words, by whether they were typed right and whether they came out right."""
    columns = (" ".join(sentences).split() for sentences in (originals, typed, corrected))
    return Counter((meant == seen, meant == got) for meant, seen, got in zip(*columns, strict=True) if meant.isalpha())


def symspell_corrector(train: Path) -> Callable[[list[str]], list[str]]:
    from symspellpy import SymSpell, Verbosity

    speller = SymSpell(max_dictionary_edit_distance=2)
    for word, count in Counter(train.read_text("utf-8").split()).items():
        if word.isalpha():
            speller.create_dictionary_entry(word, count)

    def correct(word: str) -> str:
        return speller.lookup(word, Verbosity.TOP, include_unknown=True)[0].term if word.isalpha() else word

    return lambda sentences: [" ".join(map(correct, sentence.split())) for sentence in sentences]


def spelling(workload: Workload) -> None:
    rng = random.Random(0)
    originals = workload.sentences()[:SENTENCES]
    typed = [with_typos(sentence, rng) for sentence in originals]
    if typed == originals:
        print("Skipped spelling: the text has too few words in ASCII letters.\n")
        return
    model, has_peer = workload.model, peers.installed("symspellpy")
    ours, peer = interleaved(
        in_process(lambda corrector: corrector.correct_batch(typed), lambda: Corrector(model)),
        in_process(lambda correct: correct(typed), lambda: symspell_corrector(workload.train)) if has_peer else None,
        repeat=1,
    )
    sides = [outcomes(originals, typed, side.answer) for side in (ours, peer) if side]
    errors = [side[True, False] + side[False, False] for side in sides]
    fixed = [side[False, True] / (side[False, True] + side[False, False]) for side in sides]
    spoiled = [side[True, False] / (side[True, False] + side[True, True]) for side in sides]
    words, typos = sides[0].total(), sides[0][False, True] + sides[0][False, False]
    with Comparison(f"Spelling: {typos:,} typos in {words:,} words", "symspellpy") as table:
        target = verdict("half or fewer", errors[0] <= errors[1] / 2) if has_peer else ""
        table.figure("Errors left", *(f"{count:,}" for count in errors), target=target)
        table.figure("Typos corrected", *(f"{share:.1%}" for share in fixed))
        target = verdict("under 0.5%", spoiled[0] < 0.005)
        table.figure("Correct words changed", *(f"{share:.2%}" for share in spoiled), target=target)
        table.speed("Correcting", ours, peer, per=(words, "word"))


def split_declaration(archive: zipfile.ZipFile, name: str) -> tuple[list[str], list[str]]:
    """A language's training lines and held-out snippets."""
    lines = [line.strip() for line in archive.read(f"udhr2/{name}.txt").decode().splitlines() if line.strip()]
    cut = len(lines) * 7 // 10
    rest = " ".join(lines[cut:])
    return lines[:cut], [rest[start : start + SNIPPET] for start in range(0, len(rest) - SNIPPET + 1, SNIPPET)]


def langid_classifier() -> Callable[[list[str]], list[str]]:
    import py3langid

    py3langid.set_languages(list(LANGUAGES.values()))
    return lambda snippets: [py3langid.classify(snippet)[0] for snippet in snippets]


def languages(workload: Workload) -> None:
    if not UDHR.is_file():
        print("Skipped language identification: set NGRAMC_UDHR to the path of udhr2.zip.\n")
        return
    with zipfile.ZipFile(UDHR) as archive:
        splits = {code: split_declaration(archive, name) for name, code in LANGUAGES.items()}
    classifier = Classifier.train({code: lines for code, (lines, _) in splits.items()})
    truth, snippets = zip(*((code, text) for code, (_, texts) in splits.items() for text in texts), strict=True)
    ours, peer = interleaved(
        in_process(classifier.predict_batch, lambda: snippets),
        in_process(langid_classifier(), lambda: snippets) if peers.installed("py3langid") else None,
        repeat=workload.repeat,
    )
    accuracies = [sum(map(str.__eq__, truth, side.answer)) / len(truth) for side in (ours, peer) if side]
    with Comparison(f"{len(snippets):,} snippets in {len(splits)} languages", "py3langid") as table:
        target = verdict("97% or better", accuracies[0] >= 0.97)
        table.figure("Accuracy", *(f"{share:.1%}" for share in accuracies), target=target)
        table.speed("Classifying", ours, peer, per=(len(snippets), "snippet"))


def run(workload: Workload) -> None:
    spelling(workload)
    languages(workload)
