"""KenLM's binaries: writing them against `build_binary`, and scoring a trie where it lies against the kenlm module.

`save` starts from a native file, which it loads on the clock; the two `build_binary` commands start from the same ARPA
file. KenLM scores after `LoadMethod.READ`, and opens a file by the faster of that and its default. Memory is what
opening the file and scoring the test text add to a fresh process's peak. The targets are set for the large model. With
`--rows`, those of one trie that begin "Score" run together.
"""

import sys
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any

from numpy.testing import assert_allclose

import ngramc.kenlm
from benchmarks import peers
from benchmarks.measure import fastest, in_fresh_process, in_process, interleaved, program
from benchmarks.suites.imports import compare, from_page_cache
from benchmarks.suites.scoring import base_score_through, score_each, split_sentences
from benchmarks.table import Comparison, megabytes, verdict
from benchmarks.workload import Workload
from ngramc import Model

QUANTISED = ("-q", 8, "-b", 8, "-a", 22)
LAYOUTS = {"probing": ("probing",), "trie": ("trie",), "quantised trie": (*QUANTISED, "trie")}


def convert(source: Path, output: Path, layout: str) -> None:
    Model.load(source).save(output, format="kenlm" if layout == "probing" else "kenlm-trie", compact="quant" in layout)


def perplexity_in_kenlm(path: Path, workload: Workload) -> float:
    return 10 ** (-sum(score_each(peers.open_kenlm(path), workload.sentences())) / workload.tokens)


def writing(table: Comparison, workload: Workload, layout: str) -> None:
    rows = f"Write {layout}: `save`", f"Write {layout}: `ngramc build_binary`"
    if not workload.wants(*rows):
        return
    saved, ours, theirs = (workload.scratch / name for name in ("saved", "ours", "theirs"))
    arguments = "-T", workload.scratch, "-S", "2G", *LAYOUTS[layout], workload.kenlm_arpa
    commands = (sys.executable, "-m", "ngramc", "build_binary", *arguments, ours), ("build_binary", *arguments, theirs)
    saving, command, peer = interleaved(
        in_fresh_process(convert, workload.model_file, saved, layout),
        *(partial(from_page_cache, workload.kenlm_arpa, program(*each)) for each in commands),
        repeat=workload.repeat,
    )
    table.speed(rows[0], saving, peer, target=4)
    table.speed(rows[1], command, peer, target=4)
    expected = perplexity_in_kenlm(theirs, workload)
    gap = max(abs(perplexity_in_kenlm(path, workload) / expected - 1) for path in (saved, ours))
    table.figure(f"Write {layout}: perplexity in KenLM differs by", f"{gap:.5%}", target=verdict("0.1%", gap <= 1e-3))
    for path in (saved, ours, theirs):
        path.unlink()


def open_and_score(path: Path | None, test: Path) -> None:
    if path is not None:
        Model.load(path).evaluate(test, threads=1)


def opening(table: Comparison, workload: Workload, name: str, path: Path) -> None:
    openers = Model.load, *(partial(peers.open_kenlm, load_method=method) for method in peers.LOAD_METHODS)
    answer = methodcaller("score", workload.sentences()[0])
    trials = (partial(from_page_cache, path, in_process(partial(each, path), answer=answer)) for each in openers)
    ours, *theirs = interleaved(*trials, repeat=workload.repeat)
    compare(table, f"Open the {name}", ours, fastest(*theirs))
    idle, busy = (in_fresh_process(open_and_score, each, workload.test)().peak_bytes or 0 for each in (None, path))
    share = (busy - idle) / path.stat().st_size
    table.figure(f"Open the {name}: memory", f"{megabytes(busy - idle)}, {share:.2f} of the file")


def scoring(table: Comparison, workload: Workload, name: str, path: Path) -> None:
    model, stand_in, kenlm = Model.load(path), ngramc.kenlm.Model(path), peers.open_kenlm(path)
    words = partial(split_sentences, workload)
    peer, single, batch, peer_steps, steps = interleaved(
        in_process(partial(score_each, kenlm), workload.sentences),
        in_process(partial(score_each, model), workload.sentences),
        in_process(partial(model.score_batch, threads=1), workload.sentences),
        in_process(partial(base_score_through, kenlm), words),
        in_process(partial(base_score_through, stand_in, module="ngramc.kenlm"), words),
        repeat=workload.repeat,
    )
    assert_allclose(batch.answer, single.answer)
    per_token: dict[str, Any] = {"per": (workload.tokens, "token")}
    compare(table, f"Score the {name}: `score`", single, peer, target=2, **per_token)
    compare(table, f"Score the {name}: one-thread `score_batch`", batch, peer, target=3, **per_token)
    compare(table, f"Score the {name}: `ngramc.kenlm`'s `BaseScore`", steps, peer_steps, **per_token)


def run(workload: Workload) -> None:
    if not peers.installed("kenlm", "lmplz", "build_binary"):
        return
    with Comparison("KenLM's binaries", "KenLM") as table:
        for layout in LAYOUTS:
            writing(table, workload, layout)
        for name, options in (("trie", ("trie",)), ("quantised trie", ("quantised", *QUANTISED))):
            if workload.wants(f"Open the {name}"):
                opening(table, workload, name, workload.kenlm_trie(*options))
            if workload.wants(f"Score the {name}"):
                scoring(table, workload, name, workload.kenlm_trie(*options))
