"""Language identification beside py3langid.

Models are trained on the first 70 % of each translation of the Universal Declaration of Human Rights,
and tested on the rest, cut into snippets of 50 characters. **ngramc is thus trained on the same kind of text
that it is tested on, and py3langid is not.** Both choose among the same languages. The environment variable
NGRAMC_UDHR names udhr2.zip, from NLTK's data.
"""

import os
import zipfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import peers
from benchmarks.measure import in_process, interleaved
from benchmarks.table import Comparison, verdict
from benchmarks.workload import Workload
from ngramc.tasks import Classifier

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


def run(workload: Workload) -> None:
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
