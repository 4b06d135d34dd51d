"""The `ngramc` command on large input, from its start to its exit, with its output in a file.

The input is the test text, repeated. The library's time is that of the same call in a running
process, with the model loaded and, but for `evaluate`, the lines already in a list. KenLM's `query`
has the probing model (`-l read`), and prints one line a sentence (`-v sentence`) or only its summary;
it has one thread, and ngramc one a core. The answers must agree.
"""

import compileall
import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

import ngramc
from benchmarks import peers
from benchmarks.measure import Trial, in_fresh_process, in_process, interleaved, program
from benchmarks.table import Comparison, duration, verdict
from benchmarks.workload import Workload
from ngramc import Model

TOKENS = 60_000_000
NGRAMC = (sys.executable, "-m", "ngramc")


def redirected(command: list[str], source: Path, output: Path) -> None:
    with source.open("rb") as stdin, output.open("wb") as stdout:
        subprocess.run(command, stdin=stdin, stdout=stdout, stderr=subprocess.DEVNULL, check=True)


def start_up(table: Comparison, workload: Workload) -> None:
    """What scoring a line with a tiny model takes, beyond starting Python and importing NumPy."""
    model, line = workload.scratch / "tiny.ngc", workload.scratch / "line.txt"
    line.write_text("a b\n")
    Model.train(line, 2, smoothing="witten-bell").save(model)
    compileall.compile_dir(Path(ngramc.__file__).parent, quiet=1)  # as pip does; a clone may have no bytecode
    numpy = "import os; os.environ.setdefault('OPENBLAS_NUM_THREADS', '1'); import numpy"  # as the command does
    ours, floor = interleaved(program(*NGRAMC, "score", model, line), program(sys.executable, "-c", numpy), repeat=15)
    added = ours.seconds - floor.seconds
    table.figure("Start-up, beyond NumPy's", duration(added), target=verdict("under 25 ms", added < 0.025))


def run(workload: Workload) -> None:
    copies = max(1, round(TOKENS / workload.tokens))
    sentences, text = workload.sentences(), workload.scratch / "input.txt"
    text.write_bytes("".join(f"{sentence}\n" for sentence in sentences).encode() * copies)
    lines = text.read_text("utf-8").split("\n")[:-1]
    model_file, output = workload.model_file, workload.scratch / "output.txt"
    model = Model.load(model_file)
    scores, perplexities = model.score_batch(sentences), model.perplexity_batch(sentences)
    threshold = float(np.median(perplexities))

    def command(*words: object) -> Trial:
        trial = in_fresh_process(redirected, list(map(str, words)), text, output)

        def on_a_new_file():
            output.unlink(missing_ok=True)  # truncating the last run's would be on the clock
            return trial()

        return on_a_new_file

    def first_copy(column: int) -> np.ndarray:
        return np.loadtxt(output, usecols=column, max_rows=len(sentences))

    query_sentences = query_summary = None
    if peers.installed("lmplz", "build_binary", "query"):
        query_sentences = command(*peers.query(workload.kenlm_probing, "sentence"))()
        assert_allclose(first_copy(1), scores, rtol=1e-3, atol=0.02)  # lmplz's own discounts and sums
        query_summary = command(*peers.query(workload.kenlm_probing, "summary"))()
        query_perplexity = float(output.read_text().split()[3])

    both = partial(interleaved, repeat=workload.repeat, patience=10)
    score = both(command(*NGRAMC, "score", model_file), in_process(partial(model.score_batch, lines)))
    assert_allclose(first_copy(0), scores, atol=1e-6)

    evaluate = both(command(*NGRAMC, "evaluate", model_file, "--json"), in_process(partial(model.evaluate, text)))
    assert_allclose(json.loads(output.read_text())["perplexity"], evaluate[1].answer.perplexity)
    if query_summary:
        assert_allclose(query_perplexity, evaluate[1].answer.perplexity, rtol=1e-4)

    filtered = both(
        command(*NGRAMC, "filter", model_file, "--lines", "--max-perplexity", repr(threshold)),
        in_process(partial(model.perplexity_batch, lines)),
    )
    kept = "".join(f"{line}\n" for line, value in zip(sentences, perplexities, strict=True) if value <= threshold)
    assert output.read_bytes() == kept.encode() * copies

    per = (copies * workload.tokens, "token")
    with Comparison(f"{per[0]:,} tokens, against the library", "Library") as table:
        table.speed("`score`, against `score_batch`", *score, target=0.8, per=per)
        table.speed("`evaluate`, against `evaluate`", *evaluate, target=0.8, per=per)
        table.speed("`filter`, keeping half, against `perplexity_batch`", *filtered, target=0.8, per=per)
        start_up(table, workload)
    if query_sentences:
        with Comparison("Against KenLM", "`query`") as table:
            target = workload.target(large=4, small=4)
            table.speed("`score`", score[0], query_sentences, target=target, per=per)
            table.speed("`evaluate`", evaluate[0], query_summary, target=target, per=per)
            table.speed("`filter`", filtered[0], query_sentences, target=target, per=per)
    text.unlink()
    output.unlink()
