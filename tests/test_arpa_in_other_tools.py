"""Kaldi, PocketSphinx and IRSTLM read the ARPA files that we write, and find our numbers in them."""

import math
import re
import shutil
import subprocess

import pytest
from conftest import as_lines, random_corpus, run_python, write_lines

from ngramc import Model

LINES = as_lines(random_corpus(0, sentences=150, words=30, max_length=12))


@pytest.fixture(params=[{}, {"lowercase": True, "prune": (0, 1)}], ids=["plain", "with settings"])
def saved(request, tmp_path):
    model = Model.train(LINES, **request.param)
    model.save(tmp_path / "model.arpa")
    return model, tmp_path / "model.arpa"


def test_kaldi_makes_a_graph_with_our_weights(saved):
    pytest.importorskip("kaldilm")
    model, path = saved
    # Kaldi ends the process on a file that it cannot read.
    program = "import sys, kaldilm; print(kaldilm.arpa2fst(sys.argv[1], write_symbol_table=sys.argv[2]))"
    rows = [line.split() for line in run_python(program, path, path.with_name("words")).splitlines()]
    symbols = dict(line.split() for line in path.with_name("words").read_text().splitlines())
    arcs = {(row[0], row[2]): (row[1], float(row[4]) if row[4:] else 0) for row in rows if len(row) >= 4}
    for line in LINES[:30]:
        state, cost = rows[0][0], 0
        for word in ["<s>", *line.split(), "</s>"]:
            while (state, symbols[word]) not in arcs:
                state, weight = arcs[state, symbols["<eps>"]]
                cost += weight
            state, weight = arcs[state, symbols[word]]
            cost += weight
        assert -cost / math.log(10) == pytest.approx(model.score(line), abs=1e-3)


def test_pocketsphinx_gives_our_probabilities(saved):
    pocketsphinx = pytest.importorskip("pocketsphinx")
    model, path = saved
    peer = pocketsphinx.NGramModel.readfile(str(path))
    for words in map(str.split, LINES[:30]):
        logprob = peer.prob(words[::-1][:3]) * math.log10(1.0001)
        assert logprob == pytest.approx(model.logprob(words[-1], words[:-1]), abs=1e-3)


@pytest.mark.skipif(not shutil.which("irstlm"), reason="irstlm is not on PATH")
def test_irstlm_gives_our_perplexity(saved, monkeypatch):
    monkeypatch.delenv("LD_PRELOAD", raising=False)  # IRSTLM does not pass the sanitizer
    model, path = saved
    text = write_lines(path.with_name("text"), [f"<s> {line} </s>" for line in LINES])
    # IRSTLM needs each section sorted, and has a script for that.
    with path.open("rb") as source, path.with_name("sorted.arpa").open("wb") as target:
        subprocess.run(["irstlm", "sort-lm.pl"], stdin=source, stdout=target, check=True, cwd=path.parent)
    command = ["irstlm", "compile-lm", "sorted.arpa", f"--eval={text}"]
    output = subprocess.run(command, check=True, capture_output=True, text=True, cwd=path.parent).stdout
    assert float(re.search(r"PP=([\d.]+)", output)[1]) == pytest.approx(model.evaluate(LINES).perplexity, abs=0.01)
