"""The commands `count`, `merge` and `explain`."""

import json
from collections import Counter
from pathlib import Path

import pytest
from commands import HELDOUT, LINES, shell_fixture  # noqa: F401
from conftest import assert_same_model, write_lines

from ngramc import Model, ngrams

AWKWARD = [
    'count 12 "a" , ; 100% %20 <unk> <S> 1990',
    "a\ttab <s> b\u00a0c \ufeffd \x85 e\u0301 İ 猫 don\u2019t \x1f",
    " ".join(f'"a{number}"' for number in range(600)),
    "x",
]


def test_count_agrees_with_counting_in_python(shell):
    expected = Counter(" ".join(each) for line in LINES for n in (1, 2) for each in ngrams(line.split(), n, pad=True))
    lines = shell("count -o 2", stdin=Path("corpus.txt").read_bytes()).lines
    assert sorted(lines) == sorted(f"{ngram}\t{count}" for ngram, count in expected.items())


@pytest.mark.parametrize("tokenizer", ["whitespace", "ascii", "words", "chars"])
@pytest.mark.parametrize(
    "text", [AWKWARD, AWKWARD[2:3], AWKWARD[:1], LINES[:50]], ids=["all", "quoted", "odd", "plain"]
)
@pytest.mark.parametrize(("order", "lowercase"), [(1, False), (3, False), (3, True)])
def test_counts_read_back_to_the_same_model(shell, tokenizer, text, order, lowercase):
    path, options = write_lines(Path("text.txt"), text), {"tokenizer": tokenizer, "lowercase": lowercase}
    shell(f"count text.txt -o {order} --tokenizer {tokenizer} --output counts.gz" + " --lowercase" * lowercase)
    assert_same_model(Model.from_counts("counts.gz", **options), Model.train(path, order, **options))


def test_count_writes_long_words_and_large_counts_in_many_tasks(shell):
    lines = [f"a {number} {'ж' * (number % 40 + 1)}" for number in range(40_000)]
    expected = Counter(" ".join(each) for line in lines for n in (1, 2) for each in ngrams(line.split(), n, pad=True))
    written = shell("count -o 2", stdin="\n".join(lines).encode()).lines
    assert sorted(written) == sorted(f"{ngram}\t{count}" for ngram, count in expected.items())


def test_count_spares_its_input(shell):
    assert "corpus.txt" in shell.error("count corpus.txt --output corpus.txt")


def test_merge(shell):
    Model.train(HELDOUT).save("more.ngc")
    shell("merge model.ngc more.ngc --output all.ngc")
    assert_same_model(Model.load("all.ngc"), Model.train(LINES + HELDOUT))
    assert shell("merge model.ngc more.ngc").out == shell("train corpus.txt heldout.txt").out
    shell("convert more.ngc more.arpa")
    assert "ngramc mix" in shell.error("merge model.ngc more.arpa --output all.ngc")
    assert "not a model" in shell.error("merge model.ngc more.ngc --output corpus.txt")


def test_explain(shell):
    model = Model.load("model.ngc")
    assert shell("explain model.ngc w1 w0").lines == str(model.explain("w0", "w1")).splitlines()
    answer = json.loads(shell("explain model.ngc --json --bos --eos w0").out)
    assert answer["prob"] == answer["rows"][-1]["prob"] == model.prob("</s>", "<s> w0")
    assert "no tokens" in shell.error("explain model.ngc", " ")


@pytest.mark.parametrize("options", ["--output counts.txt", "--output counts.txt.gz --tokenizer chars"])
def test_counts_replace_counts_but_not_text(shell, options):
    Path("a.txt").write_text("a b\n")
    Path("b.txt").write_text("c d\n")
    for name in ("a.txt", "b.txt"):
        shell(f"count {options} {name}")
    assert "holds no counts" in shell.run("count --output a.txt b.txt").err
    assert Path("a.txt").read_text() == "a b\n"
