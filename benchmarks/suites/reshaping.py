"""Pruning and mixing.

The pruners are timed from an ARPA file to an ARPA file, on the first lines of the corpus, because the peers
are slow. Their times are those of the whole programs; ngramc's leave out starting Python and importing.
`prune-lm` has another criterion, so ngramc is asked for as many n-grams as each peer keeps.

The second domain is Debian's `fortunes`. A model that lacks a word scores it as `<unk>`, so perplexities are
also given for parts that were trained on one vocabulary.
"""

import random
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from benchmarks import make_corpus, peers
from benchmarks.measure import in_fresh_process, in_process, interleaved, program
from benchmarks.table import Comparison, Table, verdict
from benchmarks.workload import Workload, read_sentences
from ngramc import Model

CUTOFFS = (0, 1, 1, 1, 1)
PEER_LINES = {"irstlm": 40_000, "kaldingram": 5_000}
PEER_THRESHOLD = 1e-6


def size(model: Model) -> int:
    return sum(model.ngram_counts)


def write_lines(path: Path, lines: list[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def pruning_quality(workload: Workload) -> int:
    """Returns the size that count cutoffs give."""
    cut = Model.train(workload.train, workload.order, prune=CUTOFFS)
    limit, to_beat = size(cut), cut.evaluate(workload.test).perplexity
    uncounted = workload.model.pruned(threshold=0)
    with Table(f"Pruning {size(workload.model):,} n-grams", ["Method", "N-grams", "Perplexity", "Target"]) as table:
        table.add("Count cutoffs, as `lmplz --prune 0 1 1 1 1`", f"{limit:,}", f"{to_beat:.2f}")
        for ceiling in (limit, limit // 2):
            for histories, model in (("counts", workload.model), ("the chain rule", uncounted)):
                smaller = model.pruned(max_ngrams=ceiling)
                perplexity = smaller.evaluate(workload.test).perplexity
                has_target = ceiling == limit and model is workload.model
                target = verdict("below the cutoffs'", perplexity < to_beat) if has_target else ""
                table.add(f"Entropy, histories from {histories}", f"{size(smaller):,}", f"{perplexity:.2f}", target)
    return limit


def prune_file(source: Path, target: Path, max_ngrams: int) -> None:
    Model.load(source).pruned(max_ngrams=max_ngrams).save(target)


def pruning_beside(peer: str, lines: int, table: Comparison, workload: Workload) -> None:
    whole, source, ours, theirs = (workload.scratch / f"{name}.arpa" for name in ("whole", "sorted", "ours", "theirs"))
    with workload.train.open(encoding="utf-8-sig") as file:
        Model.train(islice(file, lines), workload.order).save(whole)
    if peer == "irstlm":
        # Given an unsorted file, it loses n-grams without a word.
        program("irstlm", "sort-lm.pl", "-ilm", whole, "-olm", source, "-tmpdir", workload.scratch)()
        command = ("prune-lm", f"--threshold={PEER_THRESHOLD}", source, theirs)
    else:
        whole.replace(source)
        command = ("prune", "--threshold", PEER_THRESHOLD, "--lm", source, "--write-lm", theirs)
    their_trial = program(peer, *command)
    their_trial()
    model, kept = Model.load(source), sum(peers.arpa_counts(theirs))
    file_to_file, in_memory, their_time = interleaved(
        in_fresh_process(prune_file, source, ours, kept),
        in_process(partial(model.pruned, max_ngrams=kept), answer=size),
        their_trial,
        repeat=workload.repeat,
    )
    table.speed(f"`{peer} {command[0]}`, {size(model):,} n-grams to {kept:,}", file_to_file, their_time, target=10)
    table.speed(
        "The same, with ngramc's model already in memory and no file written",
        in_memory,
        replace(their_time, peak_bytes=None),
    )
    perplexities = [Model.load(path).evaluate(workload.test).perplexity for path in (ours, theirs)]
    table.figure("Perplexity of the result", *(f"{perplexity:.1f}" for perplexity in perplexities))


def write_fortunes(path: Path) -> None:
    source = make_corpus.Source("fortunes", "games/fortunes/*[!8]", make_corpus.fortunes)  # not the .u8 links
    lines = list(dict.fromkeys(make_corpus.lines_of(replace(make_corpus.LANGUAGES["en"], sources=(source,)))))
    random.Random(0).shuffle(lines)
    path.write_text("".join(lines), "utf-8")


def mixing_quality(workload: Workload, second: Path, heldout: list[str]) -> None:
    texts = workload.train, second
    tuning, test = heldout[::2], heldout[1::2]
    parts = [workload.model, Model.train(second, workload.order)]
    mixed = Model.mix(parts, heldout=tuning)
    perplexities = [model.evaluate(test).perplexity for model in (*parts, mixed)]
    alike = [Model.train(text, workload.order, vocab=mixed.vocab) for text in texts]
    alike_perplexities = [model.evaluate(test).perplexity for model in (*alike, Model.mix(alike, heldout=tuning))]
    weights = " and ".join(f"{weight:.2f}" for weight in mixed.smoothing.weights)
    columns = ["Vocabularies", "Corpus", "Fortunes", "Mixture", "Target"]
    with Table(f"Perplexity of text from both domains; fitted weights {weights}", columns) as table:
        for name, row in (("Their own", perplexities), ("The union", alike_perplexities)):
            table.add(name, *(f"{value:.1f}" for value in row), verdict("below both", row[2] < min(row[:2])))


def beside_training(table: Comparison, workload: Workload, work: str, reshape: partial, texts: list[Path]) -> None:
    train = partial(Model.train, texts, workload.order)
    times = interleaved(in_process(reshape, answer=size), in_process(train, answer=size), repeat=workload.repeat)
    table.speed(work, *times, target=0.5)


def run(workload: Workload) -> None:
    limit = pruning_quality(workload)
    with Comparison("Pruning an ARPA file") as table:
        for peer in filter(peers.installed, PEER_LINES):
            pruning_beside(peer, PEER_LINES[peer], table, workload)
    order, model, scratch = workload.order, workload.model, workload.scratch
    with Comparison("Beside training on the same text", "Training") as table:
        beside_training(table, workload, "Prune to a size", partial(model.pruned, max_ngrams=limit), [workload.train])
        lines = read_sentences(workload.train)
        halves = [Model.train(lines[start::2], order) for start in (0, 1)]
        del lines
        beside_training(table, workload, "Mix the corpus's halves", partial(Model.mix, halves), [workload.train])
        del halves
        if not peers.installed("apt-get"):
            return
        fortunes = read_sentences(workload.cached("fortunes.txt", write_fortunes))
        cut = len(fortunes) // 8
        second, heldout = (
            write_lines(scratch / "second.txt", fortunes[cut:]),
            fortunes[:cut] + workload.sentences()[:cut],
        )
        mix = partial(Model.mix, [model, Model.train(second, order)], heldout=heldout)
        beside_training(table, workload, "Mix two domains, fitting the weights", mix, [workload.train, second])
    mixing_quality(workload, second, heldout)
