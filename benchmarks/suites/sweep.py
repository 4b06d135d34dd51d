"""Every call and command, on words, characters and subword ids at orders 2, 3 and 8, worst ratio first.

Run it on text that nothing was tuned to. Peers get their tokens ready split, off the clock. KenLM's module
stops at order 6, so its 6-gram stands beside ngramc's 8-gram. A call that no peer has is set against a floor,
some plain work of the same size: there a ratio under 1 is a cost, not a loss.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import ngramc
from benchmarks import peers
from benchmarks.measure import Trial, in_process, interleaved, program
from benchmarks.suites.command_line import NGRAMC
from benchmarks.suites.generation import kenlm_loop
from benchmarks.suites.scoring import advance_through, base_score_through
from benchmarks.table import Table
from benchmarks.workload import Workload, read_sentences
from ngramc import Model

ORDERS = (2, 3, 8)
KENLM_ORDER = 6
SUBWORDS = 8000
CONTEXTS = 2000
SAMPLES = 500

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
    return lambda line: tokenizer.encode(line).ids


def each(call: Callable, inputs: list[Any]) -> Trial:
    def loop() -> None:
        for item in inputs:
            call(item)

    return in_process(loop)


def per(trial: Trial, count: Callable[[Any], int]) -> Trial:
    """The time for each of the things that a trial makes."""

    def scaled():
        run = trial()
        return type(run)(run.seconds / count(run.answer))

    return scaled


def pairs(train: Text, test: Text, tokenizer: str, order: int, folder: Path) -> Iterator[Pair]:
    arpa, binary, ours = folder / "peer.arpa", folder / "peer.binary", folder / "ours.ngc"
    training = partial(Model.train, train.file or train.sentences, order, tokenizer=tokenizer)
    lmplz, model = peers.lmplz(train.peer_file, arpa, min(order, KENLM_ORDER), memory="500M"), training()

    def saving(name: str, source: Callable[[], Model] = lambda: model, **options: bool) -> Trial:
        path = folder / name
        return in_process(lambda _: source().save(path, **options), partial(path.unlink, missing_ok=True))

    yield "`train`", "`lmplz` alone", in_process(training), lmplz
    yield "`train`, then `save` as ARPA", "`lmplz`", saving("ours.arpa", training), lmplz
    yield "`load` ARPA", "KenLM", in_process(partial(Model.load, arpa)), in_process(partial(peers.open_kenlm, arpa))
    program("build_binary", arpa, binary)()
    kenlm = peers.open_kenlm(binary)
    yield from scoring_pairs(model, kenlm, test)
    yield from generation_pairs(model, kenlm, train, test)

    model.save(ours)
    image, counts = ours.read_bytes(), dict(model.ngrams(min(order, 3)))
    copy = folder / "copy"
    writing = in_process(lambda _: copy.write_bytes(image), partial(copy.unlink, missing_ok=True))
    yield "`save`", "floor: writing its bytes", saving("ours.ngc"), writing
    yield "`load`", "floor: reading its bytes", in_process(partial(Model.load, ours)), in_process(ours.read_bytes)
    for name, trial in {
        "`save(compact=True)`": saving("compact.ngc", compact=True),
        "`smoothed`": in_process(partial(model.smoothed, "witten-bell")),
        "`pruned`": in_process(partial(model.pruned, threshold=1e-7)),
        "`mix` of two": in_process(partial(Model.mix, [model, model])),
        "`merge` of two": in_process(partial(Model.merge, [model, model])),
    }.items():
        yield name, "floor: `train`", trial, in_process(training)
    n = min(order, 3)
    counting = in_process(lambda: Counter(g for tokens in train.tokens for g in ngramc.ngrams(tokens, n, pad=True)))
    for name, work in {
        "`ngrams`": lambda: list(model.ngrams(n)),
        "`entries`": lambda: list(model.entries(n)),
        "`most_common`": partial(model.most_common, n),
        "`from_counts`": partial(Model.from_counts, counts, tokenizer=tokenizer),
    }.items():
        yield name, "`collections.Counter`", in_process(work), counting
    if test.file:
        yield from command_pairs(train, test, tokenizer, order, ours, binary, lmplz)


def scoring_pairs(model: Model, kenlm: Any, test: Text) -> Iterator[Pair]:
    scores, perplexities = each(kenlm.score, test.peer_lines), each(kenlm.perplexity, test.peer_lines)
    full_scores = each(lambda line: list(kenlm.full_scores(line)), test.peer_lines)
    yield "`score`", "KenLM", each(model.score, test.sentences), scores
    yield "`perplexity`", "KenLM", each(model.perplexity, test.sentences), perplexities
    yield "`token_scores`", "KenLM", each(model.token_scores, test.sentences), full_scores
    for name, peer in {
        "score_batch": scores,
        "perplexity_batch": perplexities,
        "token_scores_batch": full_scores,
    }.items():
        yield f"`{name}`", "KenLM", in_process(partial(getattr(model, name), test.sentences)), peer
    yield "`evaluate`", "KenLM", in_process(partial(model.evaluate, test.file or test.sentences)), scores
    stepping = in_process(partial(base_score_through, kenlm, test.peer_tokens))
    yield "`advance`", "KenLM", in_process(partial(advance_through, model, test.tokens)), stepping
    first, peer_first = ([tokens[0] for tokens in side] for side in (test.tokens, test.peer_tokens))
    yield "`in`", "KenLM", each(lambda token: token in model, first), each(lambda token: token in kenlm, peer_first)

    ngrams = [tokens[: model.order] for tokens in test.tokens]
    split, spelled = [(g[-1], g[:-1]) for g in ngrams], [" ".join(tokens[: model.order]) for tokens in test.peer_tokens]
    last_score = each(lambda ngram: list(kenlm.full_scores(ngram, False, False))[-1][0], spelled)
    for name, call in {"prob": model.prob, "logprob": model.logprob}.items():
        yield f"`{name}`", "KenLM", each(lambda pair, call=call: call(*pair), split), last_score
    yield "`count`", "floor: `score`", each(model.count, ngrams), each(model.score, ngrams)


def generation_pairs(model: Model, kenlm: Any, train: Text, test: Text) -> Iterator[Pair]:
    import markovify

    prompts = [tokens[:3] for tokens in test.tokens[:CONTEXTS]]
    vocabulary = sorted({token for tokens in train.peer_tokens for token in tokens})
    loop = in_process(partial(kenlm_loop, kenlm, vocabulary, " ".join(test.peer_tokens[0][:3])))
    for name in ("distribution", "predict"):
        yield f"`{name}`", "a KenLM loop", per(each(getattr(model, name), prompts), lambda _: len(prompts)), loop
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

    chain = markovify.Chain(train.peer_tokens[:5000], model.order - 1).compile()
    walks = per(in_process(lambda: [chain.walk() for _ in range(SAMPLES)]), tokens_in)
    yield "`sample`", "markovify", per(in_process(lambda: [model.sample() for _ in range(SAMPLES)]), tokens_in), walks
    yield "`sample_batch`", "markovify", per(in_process(partial(model.sample_batch, SAMPLES)), tokens_in), walks


def command_pairs(
    train: Text, test: Text, tokenizer: str, order: int, model: Path, binary: Path, lmplz: Trial
) -> Iterator[Pair]:
    def command(*words: object) -> Trial:
        return program(*NGRAMC, *words)

    output, settings = ("--output", model.with_name("output.ngc")), ("-o", order, "--tokenizer", tokenizer)
    yield "`ngramc train`", "`lmplz` alone", command("train", *settings, train.file, *output), lmplz
    query = program("sh", "-c", 'query -v sentence "$0" < "$1"', binary, train.peer_file)
    for name, *options in (["score"], ["evaluate"], ["filter", "--max-perplexity", 3]):
        yield f"`ngramc {name}`", "`query`", command(name, model, train.file, *options), query
    start = program(sys.executable, "-c", "import numpy")
    for name, *arguments in (
        ["predict", model, test.sentences[0]],
        ["sample", model],
        ["info", model],
        ["convert", model, *output],
        ["prune", model, "--threshold", 1e-7, *output],
        ["mix", model, model, *output],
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
            for name, against, *trials in pairs(train, test, tokenizer, order, workload.scratch):
                ours, other = interleaved(*trials, repeat=workload.repeat, patience=0.1)
                ratios[name, against].append((other.seconds / ours.seconds, f"{kind}, order {order}"))

    for title, is_floor in (("Against peers", False), ("Against floors", True)):
        with Table(title, ["Call", "Against", "Worst", "Where", "Best"]) as table:
            for (name, against), found in sorted(ratios.items(), key=lambda row: min(row[1])):
                if against.startswith("floor: ") == is_floor:
                    (worst, where), (best, _) = min(found), max(found)
                    table.add(name, against.removeprefix("floor: "), f"{worst:,.2f}x", where, f"{best:,.2f}x")
