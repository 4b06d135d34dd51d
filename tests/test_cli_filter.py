"""`filter` by share, its totals, and documents in JSON Lines and Parquet through every command."""

import gzip
import json
import math
import random
import tempfile
from pathlib import Path

import numpy as np
import pytest
from commands import HELDOUT, shell_fixture  # noqa: F401

from ngramc import Model, Subwords
from ngramc.cli.measures import Measured
from ngramc.cli.shares import Shares
from ngramc.tasks import document_perplexities

TEXTS = ["\n".join(HELDOUT[start : start + 2]) for start in range(0, 60, 2)]
RECORDS = [{"id": index, "text": text} for index, text in enumerate(TEXTS)]
FILTER = "filter model.ngc --field text"


@pytest.fixture
def figures(shell):
    Path("crawl.jsonl").write_text("".join(json.dumps(record) + "\n" for record in RECORDS))
    return document_perplexities(Model.load("model.ngc"), TEXTS)


def ids(data):
    return [json.loads(line)["id"] for line in data.splitlines()]


@pytest.mark.parametrize("seed", range(5))
def test_shares_are_those_of_a_stable_sort(seed, monkeypatch):
    monkeypatch.setattr("ngramc.cli.shares._NOTES_A_READ", 37)
    rng = random.Random(seed)
    choices = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1.5, math.nextafter(1.5, 2), -1.5]
    figures = np.array([rng.choice([*choices, rng.gauss(0, 9)]) for _ in range(200)])
    cuts, ranked = sorted([rng.random(), rng.random(), 0.0001, 1]), ~np.isnan(figures)
    with tempfile.TemporaryFile() as file:
        shares = Shares(file, lambda values: ~np.isnan(values))
        shares.note(Measured(None, figures, np.zeros(200, bool)))
        shares.cut(cuts)
        places = np.concatenate([shares.place(part) for part in np.array_split(figures, 7)])
    ranks = np.argsort(np.argsort(figures[ranked], kind="stable"))
    assert places[ranked].tolist() == [sum(rank >= round(cut * len(ranks)) for cut in cuts) for rank in ranks]


def test_keep_takes_the_likeliest_share(shell, figures):
    best = sorted(np.argsort(figures)[:9])
    result = shell(f"{FILTER} crawl.jsonl --keep 30%")
    assert ids(result.out) == best
    assert result.err == f"Kept 9 of 30 records; perplexity up to {figures[best].max():.8g}\n"
    assert shell(f"{FILTER} --keep 0.3 -q", stdin=Path("crawl.jsonl").read_bytes())[1:] == (result.out, "")
    assert ids(shell(f"{FILTER} crawl.jsonl --keep 30% --invert").out) == sorted(np.argsort(figures)[9:])
    above = shell(f"{FILTER} crawl.jsonl --keep 50% --min-perplexity {np.sort(figures)[10]}")
    assert ids(above.out) == sorted(np.argsort(figures)[10:20])
    assert len(shell("filter model.ngc heldout.txt --keep 10% --against c.ngc").lines) == 6


@pytest.mark.parametrize(("shares", "ends"), [("", [10, 20]), ("10% 60%", [3, 18])])
def test_split_writes_three_files(shell, figures, shares, ends):
    result = shell(f"{FILTER} --split {shares} crawl.jsonl --output a.b.jsonl.gz")
    for part, expected in zip(["head", "middle", "tail"], np.split(np.argsort(figures), ends), strict=True):
        assert ids(gzip.decompress(Path(f"a.b.{part}.jsonl.gz").read_bytes())) == sorted(expected)
        assert f"{part} {len(expected)}, perplexity up to" in result.err


def test_the_score_goes_into_each_record(shell, figures):
    result = shell(f"{FILTER} crawl.jsonl --score-field ppl")
    assert list(map(json.loads, result.lines)) == [each | {"ppl": figures[each["id"]]} for each in RECORDS]
    again = shell("filter c.ngc --field text --score-field ppl", stdin=result.out)
    assert again.out.count(b'"ppl"') == 30
    assert json.loads(again.lines[0])["ppl"] != figures[0]
    odd = b'\xef\xbb\xbf{"n":1.50,"a":{"ppl":"\\ud800"},"text":null } \r\n\n'
    assert shell(f"{FILTER} --score-field ppl", stdin=odd).out == (
        b'{"n":1.50,"a":{"ppl":"\\ud800"},"text":null , "ppl": null}\n'
    )


def test_a_new_score_changes_nothing_else(shell, figures):
    others = b'"n":1e400,"p":0.1234567890123456789012,"m":{"ppl":[1,"}"]},"u":"\xe9","big":' + b"9" * 5000
    record = b'{ "ppl" : %b,' + others + b',"text":' + json.dumps(TEXTS[0]).encode() + b',"ppl":%b }\n'
    score = repr(float(figures[0])).encode()
    assert shell(f"{FILTER} --score-field ppl", stdin=record % (b'{"a": 1}', b"null")).out == record % (score, score)


@pytest.mark.parametrize("keep", ["--keep 100%", "--max-perplexity inf", "--max-perplexity 1 --invert"])
def test_bad_records_are_skipped_on_request(shell, keep):
    good = [b'{"text": "w0 w1"}\n', b'{"text": "w2"}\n']
    bad = [b'{"text": "cut\n', b"[1]\n", b'{"id": 1}\n', b'{"text": 5}\n', b'{"text": "\xff"}\n', b"\0\0\n"]
    data = b"".join([good[0], *bad, b"[" * 100_000 + b"\n", good[1]])
    assert "standard input, line" in shell.error(f"{FILTER} {keep}", stdin=data)
    result = shell(f"{FILTER} {keep} --skip-bad", stdin=data)
    assert result.out == b"".join(good)
    assert result.err.startswith("Kept 2 of 9 records; ")
    assert "skipped 7 bad (the first: " in result.err
    assert "line 2: not JSON" in result.err


def test_a_wrong_field_is_not_skipped(shell, figures):
    assert "no field 'body'" in shell.error("filter model.ngc crawl.jsonl --field body --skip-bad --keep 1 --output o")
    assert not Path("o").exists()


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--keep 30", "30%"),
        ("--split", "--output"),
        ("--split 60% 30% --output o", "30% 60%"),
        ("--keep 30% --scores", "--scores"),
        ("--score-field text", "replace the text"),
        ("--keep 30% --output o.parquet", "Parquet"),
        ("--keep 30% --normalize ccnet", "--tokenizer"),
    ],
)
def test_mistakes_are_named(shell, figures, flags, named):
    assert named in shell.error(f"{FILTER} crawl.jsonl {flags}")


@pytest.mark.parametrize("name", ["crawl.jsonl", "crawl.parquet"])
def test_train_score_and_evaluate_read_a_field(shell, figures, name):
    if name.endswith("parquet"):
        write_parquet(name, [*RECORDS, {"id": 30}])
    else:
        Path(name).write_text(Path(name).read_text() + '{"text": null}')
    assert shell(f"train {name} --field text").out == shell("train heldout.txt").out
    assert shell(f"evaluate model.ngc {name} --field text").out == shell("evaluate model.ngc heldout.txt").out
    *scored, null = map(json.loads, shell(f"score model.ngc {name} --field text --json --tokens").lines)
    assert [each["perplexity"] for each in scored] == pytest.approx(figures, rel=1e-5)
    assert [len(each["token_scores"]) for each in scored] == [len(text.split()) + 2 for text in TEXTS]
    assert (null["logprob"], null["tokens"]) == (None, 0)


def write_parquet(name, records):
    table = pytest.importorskip("pyarrow").Table.from_pylist(records)
    pytest.importorskip("pyarrow.parquet").write_table(table, name, row_group_size=7)


def test_parquet_is_filtered_into_parquet(shell, figures):
    write_parquet("a.parquet", [*RECORDS[:20], {"id": 99}])
    write_parquet("b.parquet", RECORDS[20:])
    read_table = pytest.importorskip("pyarrow.parquet").read_table
    result = shell(f"{FILTER} a.parquet b.parquet --keep 50% --score-field ppl --output kept.parquet")
    expected = [RECORDS[index] | {"ppl": figures[index]} for index in sorted(np.argsort(figures)[:15])]
    assert read_table("kept.parquet").to_pylist() == expected
    assert "1 had no text" in result.err
    shell(f"{FILTER} kept.parquet --max-perplexity 1 --score-field ppl --output none.parquet")
    assert read_table("none.parquet").schema.names == ["id", "text", "ppl"]
    assert "kept.parquet" in shell.error(f"{FILTER} a.parquet --keep 50%")
    assert "other columns" in shell.error(f"{FILTER} a.parquet kept.parquet --keep 50% --output o.parquet")
    assert "apart" in shell.error(f"{FILTER} a.parquet crawl.jsonl --keep 50% --output o.parquet")


def test_parquet_keeps_its_metadata_and_types(shell, figures):
    arrow, parquet = pytest.importorskip("pyarrow", "21"), pytest.importorskip("pyarrow.parquet")
    columns = [arrow.array(TEXTS, arrow.string_view()), arrow.array(range(30)), arrow.array(range(30, 60))]
    parquet.write_table(arrow.table(columns, ["text", "id", "id"], metadata={"labels": "a b"}), "a.parquet")
    shell(f"{FILTER} a.parquet --keep 50% --score-field ppl --output kept.parquet")
    with parquet.ParquetFile("kept.parquet") as file:
        kept, best = file.read(), sorted(np.argsort(figures)[:15])
    assert kept.schema.metadata == {b"labels": b"a b"}
    expected = [(TEXTS[row], row, row + 30, figures[row]) for row in best]
    assert list(zip(*(column.to_pylist() for column in kept.columns), strict=True)) == expected


def test_a_row_that_is_not_utf8_is_a_bad_record(shell):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    texts = arrow.array([b"w0", b"\xff", None, b"w1"]).view(arrow.string())
    parquet.write_table(arrow.table({"text": texts}), "a.parquet")
    assert "a.parquet, row 2: bytes that are not UTF-8" in shell.error(f"{FILTER} a.parquet --scores")
    shell(f"{FILTER} a.parquet --skip-bad --keep 1 --output kept.parquet")
    assert parquet.read_table("kept.parquet")["text"].to_pylist() == ["w0", "w1"]


def test_subwords_on_the_command_line(shell, figures):
    trainer = pytest.importorskip("sentencepiece").SentencePieceTrainer
    trainer.train(input="corpus.txt", model_prefix="sp", vocab_size=20, hard_vocab_limit=False, minloglevel=2)
    subwords = "--tokenizer sp.model --normalize datatrove"
    shell(f"train crawl.jsonl --field text {subwords} --output m.ngc --arpa m.arpa")
    model = Model.train(TEXTS, tokenizer=Subwords("sp.model", normalize="datatrove"))
    for opening in "m.ngc", f"m.arpa {subwords}":
        listed = shell(f"filter {opening} crawl.jsonl --field text --scores").lines
        assert list(map(float, listed)) == document_perplexities(model, TEXTS).tolist()
    assert f"pass {subwords}" in shell.error("score m.arpa heldout.txt")
    assert "Subwords('sp.model', normalize='datatrove')" in shell("info m.ngc --json").out.decode()
    shell.error(f"filter m.arpa {subwords} heldout.txt --keep 1 --output sp.model")


def test_a_model_lends_its_vocabulary(shell):
    shell("train heldout.txt --vocab c.ngc --output general.ngc")
    assert list(Model.load("general.ngc").vocab) == list(Model.load("c.ngc").vocab)


def test_cut_compressed_pipe_is_a_message(shell):
    cut = gzip.compress("\n".join(HELDOUT).encode())[:-20]
    assert "cannot read standard input" in shell.error("filter model.ngc --keep 30%", stdin=cut)
