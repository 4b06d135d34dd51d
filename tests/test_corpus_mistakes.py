"""Input that is not what its caller took it for gets a message that names the cause, and damaged input an error."""

import bz2
import glob
import gzip
import io
import json
import lzma
import os
import struct
import tarfile
import warnings
import zipfile

import pytest
from commands import shell_fixture  # noqa: F401
from conftest import CORPUS_C, write_lines
from test_corpus import compress_zstd

from ngramc import Model


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data/old").mkdir(parents=True)
    for name in ("one.txt", "Two Cities.txt", "three"):
        write_lines(tmp_path / "data" / name, CORPUS_C)


@pytest.mark.parametrize(
    "names",
    [
        lambda: glob.glob("data/*"),
        lambda: glob.iglob("data/*"),
        lambda: os.listdir("data"),
        lambda: ["data/one.txt", "data/thre"],
        lambda: ["data/*.txt"],
        lambda: ["data/t*"],
        lambda: ["data/**/*.txt"],
        lambda: ["Emma (1).txt", "README", "old"],
        lambda: ["absent.txt"],
    ],
)
def test_names_of_files_are_not_sentences(names, model_c):
    for read in (Model.train, model_c.evaluate):
        with pytest.raises(TypeError, match="Path"):
            read(names())


@pytest.mark.parametrize("tokenizer", ["whitespace", "words"])
def test_words_of_one_sentence_get_a_warning(tokenizer):
    words = ["the", "cat", "sat."]
    with pytest.warns(UserWarning, match=r"\[text\.split\(\)\]") as caught:
        Model.train(words, 2, tokenizer=tokenizer)
    assert [each.filename for each in caught] == [__file__]


def test_rows_of_one_text_get_a_warning():
    with pytest.warns(UserWarning, match="is one token"):
        Model.train([["the cat sat"], ["the dog sat"]])


@pytest.mark.parametrize(
    ("corpus", "tokenizer"),
    [
        (["see notes.txt"], "whitespace"),
        (["yes", "no", "not today"], "whitespace"),
        ([["yes"], ["no"]], "whitespace"),
        (["anna", "data", "bob"], "chars"),
        (["猫が好き", "犬が好き"], "words"),
        (["{ a b }", '{"a" b'], "whitespace"),
    ],
)
def test_ordinary_sentences_pass_in_silence(corpus, tokenizer):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert Model.train(corpus, tokenizer=tokenizer).count(["<s>"]) == len(corpus)


@pytest.mark.parametrize("row", [0, 1, 70_000])
@pytest.mark.parametrize("missing", [None, float("nan")])
def test_missing_value_is_located(row, missing, model_c):
    for read in (Model.train, model_c.evaluate, model_c.score_batch):
        with pytest.raises(TypeError, match=f"index {row}: .*{missing}"):
            read([*["", *["a b c"] * 70_000][:row], missing, "a b"])


def make(kind):
    if kind == "ARPA":
        Model.train(CORPUS_C).save("file.arpa")
        os.rename("file.arpa", "file")
    elif kind == "zip":
        with zipfile.ZipFile("file", "w") as archive:
            archive.write("data/one.txt")
    elif kind == "tar":
        with tarfile.open("file", "w:gz") as archive:
            archive.add("data")
    elif kind == "Parquet":
        pytest.importorskip("pandas").DataFrame({"text": CORPUS_C}).to_parquet("file")
    else:
        with open("file", "w") as file:
            file.writelines(json.dumps({"text": line * (50_000 if "long" in kind else 1)}) + "\n" for line in CORPUS_C)


@pytest.mark.parametrize("kind", ["ARPA", "zip", "tar", "Parquet", "JSON Lines", "JSON Lines long"])
def test_file_of_another_kind_is_named(kind, model_c, shell):
    make(kind)
    model_c.save("model.ngc")
    kind = kind.removesuffix(" long")
    for read in (Model.train, model_c.evaluate):
        with pytest.raises(ValueError, match=f"file .*{kind}"):
            read("file")
    for command in ("train file", "score model.ngc file"):
        assert kind in shell.run(command).err


def test_json_lines_can_be_taken_as_text(model_c, shell):
    make("JSON Lines")
    model_c.save("model.ngc")
    assert len(shell.run("score model.ngc file --lines").lines) == len(CORPUS_C)
    assert shell.run("evaluate model.ngc file --lines").status == 0


def test_folder_is_named():
    with pytest.raises(IsADirectoryError, match=r"data is a folder.*glob"):
        Model.train("data")


def test_open_compressed_file_is_named():
    with pytest.raises(ValueError, match="compressed"):
        Model.train(io.BytesIO(gzip.compress(b"a b\n")))


def train_on(data, name="file"):
    with open(name, "wb") as file:
        file.write(data)
    return Model.train(name)


SKIPPABLE = struct.pack("<II", 0x184D2A50, 4) + b"size"


@pytest.mark.parametrize(
    "pack",
    [
        lambda one, two: lzma.compress(one) + bytes(4) + lzma.compress(two) + bytes(1 << 18),
        lambda one, two: bz2.compress(one) + bz2.compress(b"") + bz2.compress(two),
        lambda one, two: SKIPPABLE + compress_zstd(one) + SKIPPABLE + compress_zstd(two),
        lambda one, two: one + two,
    ],
)
@pytest.mark.parametrize("name", ["file", "file.gz"])
def test_every_stream_is_read_whatever_the_name(pack, name):
    model = train_on(pack(b"BZh9 a b\n", b"c d\n"), name)
    assert model.count("a b") == model.count("c d") == 1


@pytest.mark.parametrize("position", [0, 8])
@pytest.mark.parametrize("compress", [bz2.compress, lzma.compress, compress_zstd])
def test_damaged_later_stream_is_an_error(compress, position):
    second = bytearray(compress(b"c d\n" * 100))
    second[position] ^= 0xFF
    with pytest.raises(ValueError, match="cannot read file"):
        train_on(compress(b"a b\n") + second + compress(b"e f\n"))


def test_bad_byte_on_standard_input_is_reported_once(shell):
    error = shell.run("train", stdin=b"a b\ncaf\xe9\n").err
    assert error.startswith("ngramc train: error: standard input, line 2: bytes that are not utf-8")
    assert "whole" not in error


def test_mostly_unknown_text_gets_one_warning(shell):
    model = Model.train(["▁the ▁cat ▁s at ."], output="model.ngc")
    with open("text", "w") as file, open("jsonl", "w") as documents:
        file.write("the cat sat .\n" * 50_000)
        documents.write('{"text": "the cat sat ."}\n' * 10)
    with pytest.warns(UserWarning, match="75% of the tokens are unknown"):
        model.evaluate("text")
    for command in ("score text", "evaluate text", "filter text --scores", "filter jsonl --scores --field text"):
        assert shell.run(command.replace(" ", " model.ngc ", 1)).err.count("75% of the tokens") == 1


def test_character_that_is_newer_than_python_is_a_letter():
    model = Model.train(["a b"], tokenizer="words")
    assert model.tokenize("క\u0c5dక a\u0378b a\U0001faff") == ["క\u0c5dక", "a\u0378b", "a", "\U0001faff"]


@pytest.mark.parametrize("name", ["model.ngc", "model.ngc.gz", "model.klm"])
def test_a_saved_model_is_not_a_corpus(name, model_c):
    model_c.save(name)
    with pytest.raises(ValueError, match="is a saved model, not text"):
        Model.train(name)


def test_a_json_array_is_not_a_corpus(tmp_path):
    write_lines(tmp_path / "posts.json", ["[", " {", '  "text": "a b"', " }", "]"])
    with pytest.raises(ValueError, match="JSON array"):
        Model.train("posts.json")


def test_a_folder_is_not_a_model():
    with pytest.raises(IsADirectoryError, match="name the model's file"):
        Model.load("data")
