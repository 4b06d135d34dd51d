"""The commands that query a model."""

import bz2
import dataclasses
import gzip
import itertools
import json
import lzma
import math
import random
import textwrap
from pathlib import Path

import numpy as np
import pytest
from commands import HELDOUT, LINES, shell_fixture  # noqa: F401
from conftest import CORPUS_C, write_lines

from ngramc import Model
from ngramc._text.layouts import guess_layout
from ngramc.cli.demo_text import python_reference
from ngramc.cli.lines import format_totals

ODD_LINES = ["w0 w1", "", "  ", "<s> w2 zz </s>", "é\x0c\u2028\x85w3", "w0 <unk>", ""]


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.mark.parametrize("tokenizer", ["whitespace", "ascii", "words", "chars"])
@pytest.mark.parametrize(("flags", "bos", "eos"), [("", True, True), ("--no-bos --no-eos", False, False)])
def test_score_has_a_line_for_each_line(shell, tokenizer, flags, bos, eos):
    model = Model.train(LINES, tokenizer=tokenizer)
    model.save("model.ngc")
    rows = shell(f"score model.ngc {flags}", stdin="".join(f"{line}\n" for line in ODD_LINES).encode()).lines
    for row, line in zip(rows, ODD_LINES, strict=True):
        tokens = model.token_scores(line, bos, eos)
        total = model.score(line, bos, eos)
        perplexity = 10 ** (-total / len(tokens)) if tokens else math.nan
        expected = [total, perplexity, len(tokens), sum(token.oov for token in tokens)]
        assert list(map(float, row.split("\t"))) == pytest.approx(expected, abs=1e-6, nan_ok=True)


def test_numbers_are_written_as_python_writes_them():
    rng = np.random.default_rng(0)
    logprobs = np.append(-(10 ** rng.uniform(-8, 5, 3000)), [0, -0.9999996, -np.inf, -1e300])
    tokens, oovs = rng.integers(1, 50, len(logprobs)), rng.integers(0, 2**62, len(logprobs))
    rows = [line.split(b"\t") for line in format_totals((logprobs, tokens, oovs), True, False).splitlines()]
    assert [row[0].decode() for row in rows[:-1]] == [f"{value:.6f}" for value in logprobs[:-1]]
    with np.errstate(over="ignore"):
        assert [float(row[1]) for row in rows] == pytest.approx(10 ** (-logprobs / tokens), rel=1e-6)
    assert [int(row[3]) for row in rows] == oovs.tolist()


def test_long_input_keeps_its_order(shell, tmp_path):
    lines = random.Random(0).choices(LINES + HELDOUT, k=60_000)
    write_lines(tmp_path / "long.txt", lines)
    scores = [float(line.partition("\t")[0]) for line in shell("score model.ngc --threads 3 long.txt").lines]
    np.testing.assert_allclose(scores, Model.load("model.ngc").score_batch(lines), atol=1e-6)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("command", ["score", "evaluate", "filter --max-perplexity 30"])
def test_compressed_input(shell, command, compress):
    packed = compress(Path("heldout.txt").read_bytes())
    Path("packed").write_bytes(packed)
    expected = shell(f"{command} model.ngc heldout.txt").out
    assert shell(f"{command} model.ngc packed").out == shell(f"{command} model.ngc", stdin=packed).out == expected
    assert "cannot read standard input" in shell.error(f"{command} model.ngc", stdin=packed[:-20])


def test_json_has_null_for_what_is_not_finite(shell):
    Model.train(CORPUS_C, smoothing="mle").save("mle.ngc")
    row = strict_json(shell("score mle.ngc --json --tokens", stdin=b'the "\x1b').out)
    assert (row["logprob"], row["perplexity"], row["tokens"], row["oov"]) == (None, None, 3, 1)
    assert row["token_scores"][1] == {"token": '"\x1b', "logprob": None, "length": 1, "oov": True}
    assert strict_json(shell("evaluate mle.ngc --json", stdin=b"zz").out)["perplexity"] is None
    assert strict_json(shell("filter mle.ngc --scores --json", stdin=b"zz").out) == {"perplexity": None}
    assert shell("score mle.ngc", stdin=b"zz").out == b"-inf\tinf\t2\t1\n"


def test_stupid_backoff_scores_without_a_perplexity(shell):
    Model.train(CORPUS_C, smoothing="stupid-backoff").save("stupid.ngc")
    assert shell("score stupid.ngc", stdin=b"the cat").lines[0].split("\t")[1] == "nan"
    assert "ngramc convert --smoothing" in shell.error("filter stupid.ngc --max-perplexity 9", stdin=b"a")


@pytest.mark.parametrize("tokenizer", ["whitespace", "ascii", "words", "chars"])
@pytest.mark.parametrize("flags", ["", "--no-bos", "--no-eos"])
def test_score_tokens(shell, tokenizer, flags):
    odd = ["", "<s> the </s>", "<s>", 'a\t"b" \\ \x1b\x7f\x85 E\u0301 кот 猫 🦉 <s> <unk>', "\ufeffthe", "é" * 3000]
    lines, options = odd + HELDOUT[:20], {"bos": flags != "--no-bos", "eos": flags != "--no-eos"}
    model = Model.train(LINES, tokenizer=tokenizer, lowercase=True)
    model.save("own.ngc")
    text = "".join(f"{line}\n" for line in lines).encode()
    plain, as_json = (shell(f"score own.ngc --tokens {flags} {more}", stdin=text).out for more in ("", "--json"))
    assert as_json.isascii()
    for line, row, record in zip(lines, plain.splitlines(), as_json.splitlines(), strict=True):
        scores, cells = model.token_scores(line, **options), row.decode().split("\t")[4:]
        assert cells[::3] == [each.token.replace("\t", "\\t") for each in scores]
        assert list(map(float, cells[1::3])) == pytest.approx([each.logprob for each in scores], abs=1e-6)
        assert list(map(int, cells[2::3])) == [each.length for each in scores]
        expected = [each._asdict() | {"logprob": pytest.approx(each.logprob, abs=1e-6)} for each in scores]
        assert strict_json(record)["token_scores"] == expected


def test_evaluate(shell):
    expected = Model.load("model.ngc").evaluate(HELDOUT + LINES, top_k=3)
    printed = strict_json(shell("evaluate model.ngc heldout.txt --json corpus.txt --top-k 3").out)
    assert printed.pop("matches") == list(expected.matches)
    assert printed == pytest.approx({k: v for k, v in dataclasses.asdict(expected).items() if k != "matches"})
    lines = shell("evaluate model.ngc heldout.txt corpus.txt --top-k 3").lines
    assert lines[0].split() == ["perplexity", f"{expected.perplexity:.4f}"]
    assert lines[-1].split()[-1] == f"{expected.accuracy_at_k:.2%}"


def test_predict(shell):
    model = Model.load("c.ngc")
    assert shell("predict c.ngc the cat -k 2").lines == [f"{t}\t{p:.6g}" for t, p in model.predict("the cat", 2)]
    answers = shell("predict c.ngc --json --prefix s -k 1", stdin=b"the cat\n\na\n").lines
    expected = [[{"token": "sat", "prob": model.predict(each, prefix="s")[0][1]}] for each in ("the cat", "", "a")]
    assert list(map(strict_json, answers)) == expected
    assert shell("predict c.ngc --prefix zz", stdin=b"a\nthe\n").out == b"\n\n"


def test_sample(shell):
    expected = Model.load("model.ngc").sample_batch(20, "w1", seed=4, temperature=0.7, top_p=0.9, max_tokens=5)
    command = "sample model.ngc w1 -n 20 --seed 4 --temperature 0.7 --top-p 0.9 --max-tokens 5"
    assert shell(command).lines == expected
    assert [strict_json(line)["text"] for line in shell(command, "--json").lines] == expected
    many = shell("sample model.ngc -n 10050 --seed 1").lines
    assert len(many) == 10050
    assert many[:50] != many[-50:]


@pytest.mark.parametrize("read_size", [1, 13, 1 << 18])
@pytest.mark.parametrize(
    ("written", "declared", "bom"),
    [
        ("utf-8", "utf-8", ""),
        ("utf-8", "utf-8", "\ufeff"),
        ("utf-8", "utf-8-sig", "\ufeff"),
        ("gb18030", "gb18030", ""),
        ("utf-16-be", "utf-16", "\ufeff"),
        ("utf-16-le", "utf-16-le", ""),
        ("utf-32-be", "utf-32-be", ""),
    ],
)
def test_filter_passes_lines_byte_for_byte(shell, monkeypatch, written, declared, bom, read_size):
    monkeypatch.setattr("ngramc._text.files.piece_sizes", lambda: itertools.repeat(read_size))
    rng, model = random.Random(read_size), Model.load("model.ngc")
    # In UTF-16, the last three hold the bytes of line ends.
    texts = rng.choices([*HELDOUT[:9], " w0\tw0 ", "w0 e\u0301", "w0 \u0a00\u0100\u0a00", "\u010a w0", "\u0d0a"], k=60)
    records = [text + rng.choice(["\n", "\r\n", "\r"]) for text in texts] + ["w0" + rng.choice(["", "\r", "\n"])]
    perplexities = model.perplexity_batch([*texts, "w0"])
    threshold = float(np.median(perplexities))
    command = f"filter model.ngc --encoding {declared} --max-perplexity {threshold!r}"
    for flag, keep in [("", perplexities <= threshold), ("--invert", perplexities > threshold)]:
        expected = bom + "".join(record for record, kept in zip(records, keep, strict=True) if kept)
        assert shell(f"{command} {flag}", stdin=(bom + "".join(records)).encode(written)).out == expected.encode(
            written
        )


def test_filter_joins_files_into_one(shell):
    Path("a.txt").write_bytes(b"\xef\xbb\xbfw0")
    shell("filter model.ngc a.txt a.txt --max-perplexity inf --output kept.gz")
    assert gzip.decompress(Path("kept.gz").read_bytes()) == b"\xef\xbb\xbfw0\nw0"


def test_filter_documents_by_ccnets_formula(shell):
    model = Model.load("model.ngc")
    documents = [HELDOUT[start : start + 3] for start in range(0, 60, 3)]
    perplexities = [
        10 ** (-sum(map(model.score, lines)) / sum(len(line.split()) + 1 for line in lines)) for lines in documents
    ]
    records = [f'{{"n":1.50,  "doc": {json.dumps({"text": chr(10).join(lines)})}}}\r\n' for lines in documents]
    least, most = np.quantile(perplexities, [0.2, 0.7])
    data = "".join([*records, "\n"]).encode()
    kept = shell(f"filter model.ngc --field doc.text --min-perplexity {least} --max-perplexity {most}", stdin=data)
    assert kept.out.decode() == "".join(r for r, p in zip(records, perplexities, strict=True) if least <= p <= most)
    listed = list(map(float, shell("filter model.ngc --field doc.text --scores", stdin=data).lines))
    assert listed == pytest.approx([*perplexities, math.nan], nan_ok=True)


def test_filter_by_cross_entropy_difference(shell):
    data = b"the cat sat\nw0 w1 w0\na dog ran\n"
    assert shell("filter c.ngc --against model.ngc", stdin=data).lines == ["the cat sat", "a dog ran"]
    assert shell("filter c.ngc --against model.ngc --max-difference -50", stdin=data).out == b""
    bits = math.log2(Model.load("c.ngc").perplexity("w0 w1 w0") / Model.load("model.ngc").perplexity("w0 w1 w0"))
    assert float(shell("filter c.ngc --against model.ngc --scores", stdin=data).lines[1]) == pytest.approx(bits)


def test_demo_needs_no_file(shell):
    lines = shell("demo").lines
    perplexities = [float(line.split()[1]) for line in lines if line.lstrip()[1:].startswith("-gram")]
    assert len(perplexities) == 4
    assert perplexities[0] > 2 * perplexities[3]
    assert sum(line.startswith("  - ") for line in lines) == 4


def test_demo_tells_layouts_apart():
    sentences = python_reference()[:300]
    paragraphs = [" ".join(sentences[start : start + 5]) for start in range(0, 300, 5)]
    assert guess_layout("\n".join(sentences)) == guess_layout("\n\n".join(sentences)) == "lines"
    assert guess_layout("\n".join(LINES)) == "lines"
    assert guess_layout("\n".join(paragraphs)) == "paragraphs"
    for gap in ("\n", "\n\n"):
        assert guess_layout(gap.join(textwrap.fill(paragraph) for paragraph in paragraphs)) == "prose"


@pytest.mark.parametrize("text", ["a\nb", "\n".join(CORPUS_C), "猫が座った。\n犬が走った。", "<s>\n</s>\n!"])
def test_demo_copes_with_little_text(shell, text):
    assert "of which 1 " in " ".join(shell("demo -", stdin=text.encode()).out.decode().split())


def test_a_negative_threshold_may_have_an_exponent(shell):
    command = "filter model.ngc heldout.txt --against c.ngc --max-difference"
    assert shell(command, "-1e-3").out == shell(command, "-0.001").out
