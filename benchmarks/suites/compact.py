"""The compact file, against KenLM's smallest: `build_binary -q 8 -b 8 -a 22 trie`.

Both sides score new `str` objects; KenLM's file is loaded with `LoadMethod.READ`. Batches are set
against a loop over `kenlm`'s `score`. Perplexities are set against that of ngramc's unquantised model.
"""

from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.measure import in_process, interleaved
from benchmarks.suites.scoring import score_each
from benchmarks.table import Comparison, verdict
from benchmarks.workload import Workload
from ngramc import Model


def kenlm_file(workload: Workload) -> Path | None:
    if not peers.installed("kenlm", "lmplz", "build_binary"):
        return None
    return workload.kenlm_trie("quantised", "-q", 8, "-b", 8, "-a", 22)


def run(workload: Workload) -> None:
    plain, path, peer_path = workload.model, workload.scratch / "compact.ngc", kenlm_file(workload)
    saved = in_process(partial(plain.save, path, compact=True))()
    (loaded,) = interleaved(in_process(partial(Model.load, path)), repeat=workload.repeat, patience=1)
    model, kenlm = loaded.answer, peer_path and peers.open_kenlm(peer_path)
    peer, each, batch = interleaved(
        kenlm and in_process(partial(score_each, kenlm), workload.sentences, answer=sum),
        in_process(partial(score_each, model), workload.sentences, answer=sum),
        in_process(partial(model.score_batch, threads=1), workload.sentences, answer=sum),
        repeat=workload.repeat,
    )
    exact, ngrams = plain.score_batch(workload.sentences()).sum(), sum(plain.ngram_counts)

    def perplexity_change(logprob: float) -> float:
        return 10 ** ((exact - logprob) / workload.tokens) - 1

    with Comparison("The compact file", "KenLM's quantised trie") as table:
        size = path.stat().st_size / ngrams
        table.figure(
            "Bytes an n-gram",
            f"{size:.2f}",
            f"{peer_path.stat().st_size / ngrams:.2f}" if peer_path else "",
            target=verdict("under 4.8", size < 4.8) if workload.large else "",
        )
        change = max(perplexity_change(each.answer), perplexity_change(batch.answer), key=abs)
        table.figure(
            "Change in perplexity",
            f"{change:+.3%}",
            f"{perplexity_change(peer.answer):+.3%}" if peer else "",
            target=verdict("within 0.1%", abs(change) <= 1e-3),
        )
        for work, ours, target in (("`score`, a sentence a call", each, 2), ("`score_batch`, one thread", batch, 7.5)):
            table.speed(work, ours, peer, target=target if workload.large else None, per=(workload.tokens, "token"))
        table.speed("`save(compact=True)`", saved)
        table.speed("`load`, verified", loaded)
