"""The same numbers as KenLM.

Each side trains on the same text and scores the test text; `kenlm` also scores it from ngramc's
ARPA file. KenLM's perplexities are kept in the cache. The suite fails if a target is missed.
"""

from functools import partial

import numpy as np

from benchmarks import peers
from benchmarks.table import Table, verdict
from benchmarks.workload import Workload
from ngramc import Model

PRUNE = (0, 1, 1, 1, 1)
SETTINGS = {f"order {order}": (order, None) for order in range(2, 7)}
SETTINGS["order 5, pruned"] = (5, PRUNE)


def kenlm_figures(workload: Workload, order: int, prune: tuple[int, ...] | None) -> dict:
    if (order, prune) == (workload.order, None):
        counts, model = peers.arpa_counts(workload.kenlm_arpa), workload.kenlm
    else:
        arpa = workload.scratch / "agreement.arpa"
        peers.lmplz(workload.train, arpa, order, *(("--prune", *prune) if prune else ()))()
        counts, model = peers.arpa_counts(arpa), peers.open_kenlm(arpa)
        arpa.unlink()
    logprob = sum(map(model.score, workload.sentences()))
    return {"counts": counts, "perplexity": 10 ** (-logprob / workload.tokens)}


def same_models(workload: Workload) -> bool:
    columns = ["Model", "N-grams by order", "Counts", "Perplexity", "KenLM's", "Gap", "Target"]
    agreed = []
    with Table("Against `lmplz`", columns) as table:
        for name, (order, prune) in SETTINGS.items():
            key = f"order{order}" + ("-pruned" if prune else "")
            peer = workload.remembered(key, partial(kenlm_figures, workload, order, prune))
            model = Model.train(workload.train, order, prune=prune)
            perplexity = model.evaluate(workload.test).perplexity
            gap = abs(perplexity / peer["perplexity"] - 1)
            equal = list(model.ngram_counts) == peer["counts"]
            agreed.append(equal and gap <= 1e-4)
            table.add(
                name,
                " / ".join(f"{count:,}" for count in model.ngram_counts),
                "equal" if equal else f"KenLM has {peer['counts']}",
                f"{perplexity:.4f}",
                f"{peer['perplexity']:.4f}",
                f"{gap:.5%}",
                verdict("0.01%", agreed[-1]),
            )
    return all(agreed)


def same_token_scores(workload: Workload) -> bool:
    sentences = workload.sentences()
    logprob, length, oov, _ = workload.model.token_scores_batch(sentences)
    full_scores = peers.open_kenlm(workload.model_arpa).full_scores
    peer = np.fromiter(
        (entry for sentence in sentences for entry in full_scores(sentence)),
        dtype=[("logprob", float), ("length", int), ("oov", bool)],
    )
    gap = np.abs(logprob - peer["logprob"]).max()
    lengths = np.count_nonzero(length != peer["length"])
    flags = np.count_nonzero(oov != peer["oov"])
    title = f"`kenlm` on ngramc's ARPA file, {len(peer):,} tokens"
    with Table(title, ["Check", "Result", "Target"]) as table:
        table.add("Largest gap in log probability", f"{gap:.1e}", verdict("1e-5", gap <= 1e-5))
        table.add("Match lengths that differ", lengths, verdict("none", not lengths))
        table.add("Unknown-word flags that differ", flags, verdict("none", not flags))
    return gap <= 1e-5 and not lengths and not flags


def run(workload: Workload) -> None:
    if not peers.installed("kenlm"):
        return
    agreed = [same_token_scores(workload)]
    if peers.installed("lmplz"):
        agreed.append(same_models(workload))
    if not all(agreed):
        raise AssertionError("ngramc and KenLM disagree: see the tables")
