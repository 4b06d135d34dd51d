"""Every call and command, on words, characters and subword ids at orders 2, 3 and 6, worst ratio first.

Run it on text that nothing was tuned to. Peers get their tokens ready split, off the clock. Every run gets new
`str` objects, and the two sides' answers must agree, but for samples. A call that no peer has is set against a
floor, some plain work of the same size: there a ratio under 1 is a cost, not a loss. To `--rows`, a row's name
is like "score_batch, chars, order 3".
"""

import json
import pickle
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from heapq import nlargest
from operator import attrgetter, methodcaller
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_allclose

import ngramc
from benchmarks import peers
from benchmarks.measure import Trial, in_process, interleaved, program
from benchmarks.suites.command_line import NGRAMC
from benchmarks.suites.generation import kenlm_loop
from benchmarks.suites.scoring import (
    advance_through,
    advance_together,
    base_score_through,
    base_score_together,
    in_columns,
    last_token_scores,
)
from benchmarks.suites.training import pop_counts
from benchmarks.table import Table
from benchmarks.workload import Workload, read_sentences
from ngramc import Model

ORDERS = (2, 3, 6)  # KenLM's module stops at 6
SUBWORDS = 8000
CONTEXTS = 2000
SAMPLES = 500
BEST = 10
FLOOR = "floor: "

Pair = tuple[str, str, Trial, Trial]  # the call, what it is set against, and a trial of each


@dataclass
class Text:
    """One text, as ngramc takes it and as the peers do."""

    sentences: list[Any]
    tokens: list[list[Any]]
    file: Path | None
    peer_tokens: list[list[str]]
    peer_lines: list[str]
    peer_file: Path

    @classmethod
    def of(cls, path: Path, kind: str, split: Callable[[str], list[Any]], folder: Path) -> "Text":
        lines = read_sentences(path)
        tokens = list(map(split, lines))
        spelled = [["▁" if token == " " else str(token) for token in each] for each in tokens]
        peer_lines, peer_file = list(map(" ".join, spelled)), folder / f"{kind}-{path.name}"
        peer_file.write_text("".join(f"{line}\n" for line in peer_lines), "utf-8")
        is_text = kind != "ids"
        return cls(lines if is_text else tokens, tokens, path if is_text else None, spelled, peer_lines, peer_file)


def subword_splitter(lines: list[str]) -> Callable[[str], list[int]]:
    from tokenizers import SentencePieceBPETokenizer

    tokenizer = SentencePieceBPETokenizer()
    tokenizer.train_from_iterator(lines, vocab_size=SUBWORDS, show_progress=False)
    # An id model knows every id up to its largest, and KenLM only those that it saw: so leave no gaps.
    numbers: dict[int, int] = {}
    return lambda line: [numbers.setdefault(piece, len(numbers)) for piece in tokenizer.encode(line).ids]


def on_copy(work: Callable, inputs: Any, **options: Any) -> Trial:
    """Time `work(inputs)`, with new objects each time, so that no cached hash or UTF-8 helps a side."""
    return in_process(work, partial(pickle.loads, pickle.dumps(inputs)), **options)


def each(call: Callable, inputs: list[Any], **options: Any) -> Trial:
    return on_copy(lambda items: [call(item) for item in items], inputs, **options)


def per(trial: Trial, count: Callable[[Any], int], answer: Callable = lambda _: None) -> Trial:
    """The time for each of the things that a trial makes."""

    def scaled():
        run = trial()
        return replace(run, seconds=run.seconds / count(run.answer), answer=answer(run.answer))

    return scaled


def answering(trial: Trial, answer: Callable) -> Trial:
    return per(trial, lambda _: 1, answer)


def pairs(train: Text, test: Text, tokenizer: str, order: int, folder: Path) -> Iterator[Pair]:
    arpa, binary, ours = folder / "peer.arpa", folder / "peer.binary", folder / "ours.ngc"
    corpus, trained = train.file or train.sentences, partial(Model.train, order=order, tokenizer=tokenizer)
    model, training = trained(corpus), on_copy(trained, corpus, answer=attrgetter("ngram_counts"))
    lmplz = answering(peers.lmplz(train.peer_file, arpa, order, memory="500M"), lambda _: peers.arpa_counts(arpa))
    lmplz()
    program("build_binary", arpa, binary)()
    kenlm = peers.open_kenlm(binary)

    def saving(name: str, **options: bool) -> Trial:
        path = folder / name
        return in_process(lambda _: model.save(path, **options), partial(path.unlink, missing_ok=True))

    written = folder / "ours.arpa"
    to_arpa = on_copy(lambda text: trained(text).save(written), corpus, answer=lambda _: pop_counts(written))
    yield "`train`", "`lmplz` alone", training, lmplz
    yield "`train`, then `save` as ARPA", "`lmplz`", to_arpa, lmplz
    answer = methodcaller("score", test.peer_lines[0])
    loading = (in_process(partial(load, arpa), answer=answer) for load in (Model.load, peers.open_kenlm))
    yield "`load` ARPA", "KenLM", *loading
    yield from scoring_pairs(model, kenlm, test)
    yield from generation_pairs(model, kenlm, train, test)

    model.save(ours)
    image, copy = ours.read_bytes(), folder / "copy"
    writing = in_process(lambda _: copy.write_bytes(image), partial(copy.unlink, missing_ok=True))
    building = answering(program("build_binary", arpa, folder / "again.binary"), lambda _: None)
    if train.file and tokenizer != "chars":  # KenLM's binaries hold only words
        yield "`save` as a KenLM binary", "`build_binary`", saving("ours.klm"), building
    yield "`save`", "floor: writing its bytes", saving("ours.ngc"), writing
    yield "`load`", "floor: reading its bytes", in_process(partial(Model.load, ours)), in_process(ours.read_bytes)
    for name, trial in {
        "`save(compact=True)`": saving("compact.ngc", compact=True),
        "`smoothed`": in_process(partial(model.smoothed, "witten-bell")),
        "`pruned`": in_process(partial(model.pruned, threshold=1e-7)),
        "`restricted`": in_process(partial(model.restricted, list(model.vocab)[::2])),
        "`mix` of two": in_process(partial(Model.mix, [model, model])),
        "`merge` of two": in_process(partial(Model.merge, [model, model])),
    }.items():
        yield name, "floor: `train`", trial, training
    yield from counting_pairs(model, train)
    if test.file:
        yield from command_pairs(train, test, tokenizer, order, ours, binary, lmplz)
    like = program(*NGRAMC, "lmplz", "-o", order, "--text", train.peer_file, "--arpa", written, "--discount_fallback")
    yield "`ngramc lmplz`", "`lmplz`", answering(like, lambda _: pop_counts(written)), lmplz
    yield "`ngramc build_binary`", "`build_binary`", program(*NGRAMC, "build_binary", arpa, folder / "again"), building


def counting_pairs(model: Model, train: Text) -> Iterator[Pair]:
    n = min(model.order, 3)

    def count(sentences: list[list[Any]]) -> Counter:
        return Counter(ngram for tokens in sentences for ngram in ngramc.ngrams(tokens, n, pad=True))

    def in_order(counts: Iterable[tuple[Any, int]]) -> list[int]:
        return sorted((count for _, count in counts), reverse=True)

    from_counts = partial(Model.from_counts, tokenizer=model.tokenizer)
    for name, ours, answer in (
        ("`ngrams`", in_process(lambda: list(model.ngrams(n)), answer=in_order), lambda c: in_order(c.items())),
        ("`entries`", in_process(lambda: list(model.entries(n)), answer=len), len),
        (
            "`most_common`",
            in_process(partial(model.most_common, n, BEST), answer=in_order),
            lambda counts: in_order(counts.most_common(BEST)),
        ),
        ("`from_counts`", on_copy(from_counts, dict(model.ngrams(n)), answer=lambda m: m.ngram_counts[-1]), len),
    ):
        yield name, "`collections.Counter`", ours, on_copy(count, train.tokens, answer=answer)


def scoring_pairs(model: Model, kenlm: Any, test: Text) -> Iterator[Pair]:
    sentences, lines = test.sentences, test.peer_lines
    scores, perplexities = each(kenlm.score, lines), each(kenlm.perplexity, lines)
    full_scores = on_copy(partial(last_token_scores, kenlm.full_scores, 0), lines)
    yield "`score`", "KenLM", each(model.score, sentences), scores
    yield "`perplexity`", "KenLM", each(model.perplexity, sentences), perplexities
    yield "`token_scores`", "KenLM", on_copy(partial(last_token_scores, model.token_scores, 1), sentences), full_scores
    yield "`score_batch`", "KenLM", on_copy(model.score_batch, sentences), scores
    yield "`perplexity_batch`", "KenLM", on_copy(model.perplexity_batch, sentences), perplexities
    batch = on_copy(model.token_scores_batch, sentences, answer=lambda scores: scores.logprob[scores.offsets[1:] - 1])
    yield "`token_scores_batch`", "KenLM", batch, full_scores
    evaluating = on_copy(model.evaluate, test.file or sentences, answer=attrgetter("logprob"))
    yield "`evaluate`", "KenLM", evaluating, answering(scores, sum)
    stepping = on_copy(partial(base_score_through, kenlm), test.peer_tokens)
    yield "`advance`", "KenLM", on_copy(partial(advance_through, model), test.tokens), stepping
    together = on_copy(partial(base_score_together, kenlm), in_columns(test.peer_tokens))
    yield "`advance_batch`", "KenLM", on_copy(partial(advance_together, model), in_columns(test.tokens)), together
    first, peer_first = ([tokens[0] for tokens in side] for side in (test.tokens, test.peer_tokens))
    yield "`in`", "KenLM", each(lambda token: token in model, first), each(lambda token: token in kenlm, peer_first)

    ngrams = [tokens[: model.order] for tokens in test.tokens]
    split, spelled = [(g[-1], g[:-1]) for g in ngrams], [" ".join(tokens[: model.order]) for tokens in test.peer_tokens]
    last_score = each(lambda ngram: list(kenlm.full_scores(ngram, False, False))[-1][0], spelled)
    yield "`prob`", "KenLM", each(lambda pair: model.prob(*pair), split, answer=np.log10), last_score
    yield "`logprob`", "KenLM", each(lambda pair: model.logprob(*pair), split), last_score
    yield "`explain`", "floor: `prob`", *(each(lambda pair, f=f: f(*pair), split) for f in (model.explain, model.prob))
    yield "`count`", "floor: `score`", each(model.count, ngrams), each(model.score, ngrams)


def generation_pairs(model: Model, kenlm: Any, train: Text, test: Text) -> Iterator[Pair]:
    import markovify

    def last_of(call: Callable, inputs: list[Any], answer: Callable) -> Trial:
        def loop(items: list[Any]) -> Any:
            for item in items:
                result = call(item)  # all the distributions together would fill the memory
            return result

        return per(on_copy(loop, inputs), lambda _: len(inputs), answer)

    prompts = [tokens[:3] for tokens in test.tokens[:CONTEXTS]]
    vocabulary = sorted({"</s>", *(token for tokens in train.peer_tokens for token in tokens)})
    loop = on_copy(
        partial(kenlm_loop, kenlm, prompt=" ".join(test.peer_tokens[len(prompts) - 1][:3])),
        vocabulary,
        answer=lambda logprobs: nlargest(BEST, logprobs),
    )
    contexts = [["<s>", *prompt] for prompt in prompts]
    distributions = last_of(model.distribution, contexts, lambda probs: np.log10(nlargest(BEST, probs)))
    predictions = last_of(partial(model.predict, k=BEST), prompts, lambda best: np.log10([prob for _, prob in best]))
    yield "`distribution`", "a KenLM loop", distributions, loop
    rows = per(on_copy(model.distribution_batch, contexts[:100]), len)
    yield "`distribution_batch`", "floor: `distribution`", rows, distributions
    yield "`predict`", "a KenLM loop", predictions, loop
    searching, predicting = partial(model.beam_search, width=5, max_tokens=10), prompts[:100] * 50
    yield (
        "`beam_search`",
        "floor: `predict` at each step",
        each(searching, prompts[:100]),
        each(model.predict, predicting),
    )

    def tokens_in(samples: list[Any]) -> int:
        is_words = model.tokenizer != "chars" and train.file is not None
        return sum(len(one.split() if is_words and isinstance(one, str) else one) + 1 for one in samples)

    compiled = cache(lambda: markovify.Chain(train.peer_tokens, model.order - 1).compile(inplace=True))
    walks = per(in_process(lambda chain: [chain.walk() for _ in range(SAMPLES)], compiled), tokens_in)
    yield "`sample`", "markovify", per(in_process(lambda: [model.sample() for _ in range(SAMPLES)]), tokens_in), walks
    yield "`sample_batch`", "markovify", per(in_process(partial(model.sample_batch, SAMPLES)), tokens_in), walks


def command_pairs(
    train: Text, test: Text, tokenizer: str, order: int, model: Path, binary: Path, lmplz: Trial
) -> Iterator[Pair]:
    def command(*words: object) -> Trial:
        return program(*NGRAMC, *words)

    output, settings = ("--output", model.with_name("output.ngc")), ("-o", order, "--tokenizer", tokenizer)
    training = answering(command("train", *settings, train.file, *output), lambda _: pop_counts(output[1]))
    yield "`ngramc train`", "`lmplz` alone", training, lmplz

    def query_scores(printed: str) -> np.ndarray:
        return np.array([float(line.split()[1]) for line in printed.splitlines() if line.startswith("Total:")])

    def querying(verbosity: str) -> Trial:
        return program("sh", "-c", '"$@" < "$0"', train.peer_file, *peers.query(binary, verbosity))

    by_token = command("score", model, train.file, "--tokens"), querying("word")
    yield "`ngramc score --tokens`", "`query`", *(answering(trial, lambda _: None) for trial in by_token)
    query = answering(querying("sentence"), query_scores)
    lengths = np.array([len(tokens) + 1 for tokens in train.tokens])
    threshold = 3
    for name, options, answer, peer_answer in (
        ("score", [], lambda printed: np.loadtxt(printed.splitlines(), usecols=0), list),
        ("evaluate", ["--json"], lambda printed: json.loads(printed)["logprob"], sum),
        (
            "filter",
            ["--max-perplexity", threshold],
            lambda printed: printed.count("\n") / len(lengths),
            lambda scores: np.mean(10 ** (-scores / lengths) <= threshold),
        ),
    ):
        ours = answering(command(name, model, train.file, *options), answer)
        yield f"`ngramc {name}`", "`query`", ours, answering(query, peer_answer)
    start = program(sys.executable, "-c", "import numpy")
    for name, *arguments in (
        ["predict", model, test.sentences[0]],
        ["sample", model],
        ["info", model],
        ["convert", model, *output],
        ["prune", model, "--threshold", 1e-7, *output],
        ["mix", model, model, *output],
        ["merge", model, model, *output],
        ["count", train.file, *settings],
        ["explain", model, test.sentences[0]],
        *([["correct", model, test.file]] if tokenizer != "chars" else []),
        ["compare", train.file, test.file, *settings],
        ["demo"],
    ):
        yield f"`ngramc {name}`", "floor: importing NumPy", command(name, *arguments), start


def run(workload: Workload) -> None:
    if not peers.installed("kenlm", "lmplz", "build_binary", "query", "markovify", "tokenizers"):
        return
    ratios: dict[tuple[str, str], list[tuple[float, str]]] = defaultdict(list)
    splitters = {"words": str.split, "chars": list, "ids": subword_splitter(read_sentences(workload.train))}
    for kind, split in splitters.items():
        train, test = (Text.of(path, kind, split, workload.scratch) for path in (workload.train, workload.test))
        tokenizer = "chars" if kind == "chars" else "whitespace"
        for order in ORDERS:
            where = f"{kind}, order {order}"
            for name, against, *trials in pairs(train, test, tokenizer, order, workload.scratch):
                if not workload.wants(row := f"{name}, {where}"):
                    continue
                ours, other = interleaved(*trials, repeat=workload.repeat, patience=0.1)
                if not against.startswith(FLOOR) and other.answer is not None:
                    # lmplz's discounts differ slightly from the formula's, and kenlm sums in float32.
                    assert_allclose(ours.answer, other.answer, rtol=1e-3, atol=1e-3, err_msg=row)
                ratios[name, against].append((other.seconds / ours.seconds, where))

    for title, is_floor in (("Against peers", False), ("Against floors", True)):
        with Table(title, ["Call", "Against", "Worst", "Where", "Best"]) as table:
            for (name, against), found in sorted(ratios.items(), key=lambda row: min(row[1])):
                if against.startswith(FLOOR) == is_floor:
                    (worst, where), (best, _) = min(found), max(found)
                    table.add(name, against.removeprefix(FLOOR), f"{worst:,.2f}x", where, f"{best:,.2f}x")
