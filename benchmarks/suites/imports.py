"""Opening other tools' files and scoring them, against the kenlm module on the same files.

ARPA files are loaded in fresh processes, from the page cache. KenLM scores after `LoadMethod.READ`; where
opening is on the clock, it gets the faster of that and its default. Both read every page, while ngramc
reads pages as they are needed, so opening is also timed together with a first pass over the test text.
The two sides' scores must agree. The targets are set for the large model. With `--rows`, those
that begin "Probing file:" run together, as do those that begin "ARPA file:".
"""

from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any

from numpy.testing import assert_allclose

import ngramc.kenlm
from benchmarks import peers
from benchmarks.measure import Measurement, Trial, fastest, in_fresh_process, in_process, interleaved
from benchmarks.suites.scoring import base_score_through, score_each, split_sentences
from benchmarks.table import Comparison, verdict
from benchmarks.workload import Workload
from ngramc import Model


def open_and_score(open_model: Any, path: Path, sentences: list[str]) -> list[float]:
    return score_each(open_model(path), sentences)


def from_page_cache(path: Path, trial: Trial) -> Measurement:
    """Read the file first, so that neither side waits for the disk on the other's behalf."""
    with path.open("rb") as file:
        while file.read(1 << 20):
            pass
    return trial()


def compare(table: Comparison, work: str, ours: Measurement, peer: Measurement, **options: Any) -> None:
    assert_allclose(ours.answer, peer.answer, rtol=1e-4)  # kenlm sums in float32
    table.speed(work, ours, peer, **options)


def share(table: Comparison, work: str, ours: Measurement, reference: Measurement) -> None:
    kept = reference.seconds / ours.seconds
    table.figure(work, f"{kept:.2f}x", target=verdict("0.9x", kept >= 0.9))


def opening(table: Comparison, workload: Workload) -> None:
    answer = methodcaller("score", workload.sentences()[0])
    if workload.wants(work := "Load the ARPA file"):
        arpa, openers = workload.kenlm_arpa, (Model.load, peers.open_kenlm)
        trials = [in_fresh_process(each, arpa, answer=answer, imports=["kenlm"]) for each in openers]
        trials = [partial(from_page_cache, arpa, trial) for trial in trials]
        compare(table, work, *interleaved(*trials, repeat=workload.repeat, patience=15), target=4)
    path = workload.kenlm_probing
    ours_mapped = partial(Model.load, mmap=True)  # as KenLM's default is
    openers = ours_mapped, *(partial(peers.open_kenlm, load_method=method) for method in peers.LOAD_METHODS)
    for work, trial in {
        "Open the probing file": lambda opener: in_process(partial(opener, path), answer=answer),
        "Open it and score the test text": lambda opener: in_process(
            partial(open_and_score, opener, path), workload.sentences
        ),
    }.items():
        if workload.wants(work):
            ours, *theirs = interleaved(*map(trial, openers), repeat=workload.repeat)
            compare(table, work, ours, fastest(*theirs), target=1)


def probing(table: Comparison, workload: Workload) -> None:
    model, stand_in = Model.load(workload.kenlm_probing), ngramc.kenlm.Model(workload.kenlm_probing)
    for each in (model, stand_in):
        score_each(each, workload.sentences())  # to read the pages, as KenLM has done on opening
    words, per_token = partial(split_sentences, workload), (workload.tokens, "token")
    peer, single, batch, standing_in, peer_steps, steps = interleaved(
        in_process(partial(score_each, workload.kenlm), workload.sentences),
        in_process(partial(score_each, model), workload.sentences),
        in_process(partial(model.score_batch, threads=2), workload.sentences),
        in_process(partial(score_each, stand_in), workload.sentences),
        in_process(partial(base_score_through, workload.kenlm), words),
        in_process(partial(base_score_through, stand_in, module="ngramc.kenlm"), words),
        repeat=workload.repeat,
    )
    compare(table, "Probing file: `score`", single, peer, target=2.8, per=per_token)
    compare(
        table,
        "Probing file: two-thread `score_batch`",
        batch,
        peer,
        target=4,
        per=per_token,
    )
    compare(table, "Probing file: `ngramc.kenlm`'s `BaseScore`", steps, peer_steps, target=1.5, per=per_token)
    share(table, "Probing file: `ngramc.kenlm`'s `score`, to `Model.score`", standing_in, single)


def converted(table: Comparison, workload: Workload) -> None:
    stand_in = ngramc.kenlm.Model(workload.kenlm_arpa)
    models = workload.model, Model.load(workload.kenlm_arpa), stand_in
    words = partial(split_sentences, workload)
    trained, arpa, standing_in, peer_steps, steps = interleaved(
        *(in_process(partial(score_each, model), workload.sentences) for model in models),
        in_process(partial(base_score_through, workload.kenlm), words),
        in_process(partial(base_score_through, stand_in, module="ngramc.kenlm"), words),
        repeat=workload.repeat,
    )
    assert_allclose(standing_in.answer, arpa.answer, rtol=1e-6)
    share(table, "ARPA file: `score`, to a trained model's", arpa, trained)
    share(table, "ARPA file: `ngramc.kenlm`'s `score`, to `Model.score`", standing_in, arpa)
    per_token = workload.tokens, "token"
    compare(table, "ARPA file: `ngramc.kenlm`'s `BaseScore`", steps, peer_steps, target=1.5, per=per_token)


def run(workload: Workload) -> None:
    if peers.installed("kenlm", "lmplz", "build_binary"):
        with Comparison("Imported models", "KenLM") as table:
            opening(table, workload)
            if workload.wants("Probing file:"):
                probing(table, workload)
            if workload.wants("ARPA file:"):
                converted(table, workload)
