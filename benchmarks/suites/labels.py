"""The classifier beyond suite `tasks`: single calls, text of no label, and training many labels.

Languages and snippets are those of `tasks`. For text of no label, the classifier knows every other language.
For training, each label is the next 450 lines of the corpus, as words at order 2.
"""

import zipfile
from itertools import islice

from benchmarks import peers
from benchmarks.measure import in_process, interleaved
from benchmarks.suites.tasks import LANGUAGES, UDHR, langid_classifier, split_declaration
from benchmarks.table import Comparison, Table
from benchmarks.workload import Workload
from ngramc.tasks import Classifier

LINES = 450


def languages(repeat: int) -> None:
    with zipfile.ZipFile(UDHR) as archive:
        splits = [split_declaration(archive, name) for name in LANGUAGES]
    known, others = ([text for _, texts in splits[start::2] for text in texts] for start in (0, 1))
    snippets, classifier = known + others, Classifier.train(dict(enumerate(lines for lines, _ in splits)))
    classifier.predict("")  # builds the index
    calls, batch, peer = interleaved(
        in_process(lambda: list(map(classifier.predict, snippets))),
        in_process(lambda: classifier.predict_batch(snippets, threads=1)),
        in_process(langid_classifier(), lambda: snippets) if peers.installed("py3langid") else None,
        repeat=repeat,
    )
    with Comparison("Identifying languages", "py3langid") as table:
        table.speed("A snippet a call", calls, peer, target=1, per=(len(snippets), "snippet"))
        table.speed("A batch, one thread", batch, peer, target=1, per=(len(snippets), "snippet"))
    half = Classifier.train(dict(enumerate(lines for lines, _ in splits[::2])))
    with Table("Snippets that get no label", ["min_fit", "Of known languages", "Of the others"]) as table:
        for fit in (0, 0.25, 0.5):
            shares = (half.predict_batch(texts, min_fit=fit).count(None) / len(texts) for texts in (known, others))
            table.add(fit, *(f"{share:.1%}" for share in shares))


def training(workload: Workload) -> None:
    with workload.train.open(encoding="utf-8") as file:
        corpora = [part for _ in range(200) if (part := list(islice(file, LINES)))]
    with Comparison("Training over words") as table:
        for some in (corpora[:20], corpora):
            trial = in_process(
                lambda given: Classifier.train(given, 2, tokenizer="whitespace"), lambda s=some: dict(enumerate(s))
            )
            table.speed(f"{len(some)} labels", *interleaved(trial, repeat=workload.repeat))


def run(workload: Workload) -> None:
    if UDHR.is_file():
        languages(workload.repeat)
    training(workload)
