"""From a file of raw documents to their perplexities, beside datatrove's `KenlmModel` with the `kenlm` module.

The documents are those of `python -m benchmarks.make_documents FOLDER`, in the corpus's folder. Both sides load the
same two files, a unigram SentencePiece model and a 5-gram as a KenLM probing binary, which are trained on clean.jsonl.
Each run is a new process, so no word is cached. Imports are off the clock, and loading is on it. datatrove has one
thread, and reads with orjson as its own reader does. The long documents are twenty of the others, joined.
"""

import json
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.measure import in_fresh_process, interleaved
from benchmarks.table import Comparison, verdict
from benchmarks.workload import Workload
from ngramc import Model, Subwords
from ngramc.cli.running import run as run_command

PIECES = 32_000
SEGMENTER_LINES = 60_000
JOINED = 20
LONG_DOCUMENTS = 200


def texts_in(path: Path) -> list[str]:
    return [json.loads(line)["text"] for line in path.read_bytes().splitlines()]


def datatrove_model():
    from datatrove.utils.perplexity import KenlmModel

    return KenlmModel("", "")


def train_segmenter(clean: Path, output: Path) -> None:
    from sentencepiece import SentencePieceTrainer

    lines = [line for text in texts_in(clean) for line in text.split("\n")][:SEGMENTER_LINES]
    with output.open("wb") as file:
        SentencePieceTrainer.train(
            sentence_iterator=map(datatrove_model().normalize, lines),
            model_writer=file,
            vocab_size=PIECES,
            hard_vocab_limit=False,
            minloglevel=2,
        )


def with_datatrove(crawl: Path, segmenter: Path, binary: Path) -> list[float]:
    import orjson
    from sentencepiece import SentencePieceProcessor

    model = datatrove_model()
    # It would download these two.
    model._model, model.tokenizer._model = peers.open_kenlm(binary), SentencePieceProcessor(model_file=str(segmenter))
    with crawl.open("rb") as file:
        return [model.get_perplexity(orjson.loads(line)["text"]) for line in file]


def with_ngramc(crawl: Path, segmenter: Path, binary: Path, threads: int, output: Path) -> Path:
    words = [binary, crawl, "--tokenizer", segmenter, "--threads", threads, "--output", output]
    assert not run_command(["filter", *map(str, words), "--normalize=datatrove", "--field=text", "--scores", "-q"])
    return output


def run(workload: Workload) -> None:
    crawl, clean = (workload.train.with_name(f"{name}.jsonl") for name in ("crawl", "clean"))
    if not crawl.exists():
        print(f"Skipped: there is no {crawl}.\n")
        return
    if not peers.installed("datatrove", "orjson", "kenlm", "sentencepiece"):
        return
    segmenter = workload.cached("sp.model", partial(train_segmenter, clean))
    subwords = Subwords(segmenter, normalize="datatrove")
    binary = workload.cached(
        "sp.probing", lambda path: Model.train(clean, 5, tokenizer=subwords, field="text").save(path, format="kenlm")
    )
    long, texts = workload.scratch / "long.jsonl", texts_in(crawl)[: JOINED * LONG_DOCUMENTS]
    records = ({"text": "\n".join(texts[start : start + JOINED])} for start in range(0, len(texts), JOINED))
    long.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), "utf-8")

    ours = partial(in_fresh_process, with_ngramc, answer=np.loadtxt, imports=["sentencepiece", "ngramc.tasks"])
    imports = ["datatrove.utils.perplexity", "kenlm", "orjson", "sentencepiece"]
    with Comparison("Raw documents to perplexities", "datatrove") as table:
        for name, path in {"Documents": crawl, "Long documents": long}.items():
            if not workload.wants(name):
                continue
            *sides, peer = interleaved(
                *(ours(path, segmenter, binary, threads, workload.scratch / "figures") for threads in (1, 2)),
                in_fresh_process(with_datatrove, path, segmenter, binary, imports=imports),
                repeat=workload.repeat,
                patience=8,
            )
            for threads, side in zip(("one thread", "two threads"), sides, strict=True):
                table.speed(f"{name}, {path.stat().st_size / 1e6:.1f} MB, {threads}", side, peer)
            close = min(np.isclose(side.answer, peer.answer, rtol=1e-3, atol=0).mean() for side in sides)
            figure = f"{close:.3%} of {len(peer.answer):,}"
            table.figure(f"{name} within 0.1 %", figure, target=verdict("99.9 %", close >= 0.999))
