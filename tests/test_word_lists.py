"""The file of --vocab, and the names of estimators, as people write them."""

from pathlib import Path

import pytest
from commands import shell_fixture  # noqa: F401

from ngramc import Model


def words_of(shell, text, options=""):
    Path("vocab").write_bytes(text.encode())
    shell(f"train corpus.txt --vocab vocab --output out.ngc {options}")
    return list(Model.load("out.ngc").vocab)[:-3]


@pytest.mark.parametrize(
    "text",
    [
        "go\nhome\n",
        "go home",
        "<eps> 0\ngo 1\nhome 2\n#0 3\n<s> 4\n</s> 5\n",
        "\ufeffgo\t120\r\n\r\nhome\t7 \r\n",
        "<unk>\t0\ngo\t-3.25\nhome\t-1e-05\n",
        "    120 go\n      7 home\n",
    ],
)
def test_words_with_or_without_numbers(text, shell):
    assert words_of(shell, text) == ["go", "home"]


def test_numbers_are_words_in_a_plain_list(shell):
    assert words_of(shell, "go 1\n2\n#0\n") == ["#0", "1", "2", "go"]


def test_symbol_table_of_characters(shell):
    assert words_of(shell, "<eps> 0\n<space> 1\na 2\n7 3\n", "--tokenizer chars") == [" ", "7", "a"]


@pytest.mark.parametrize("text", ["", " \n\n", "<eps> 0\n"])
def test_empty_list_is_refused(text, shell):
    Path("vocab").write_text(text)
    assert "vocab lists no tokens" in shell.error("train corpus.txt --vocab vocab")


def test_empty_vocab_is_refused():
    with pytest.raises(ValueError, match="vocab is empty"):
        Model.train(["a b"], vocab=iter([]))


@pytest.mark.parametrize(
    ("given", "name"),
    [("katz", "good-turing"), ("add-one", "laplace"), ("Laplace", "laplace"), ("KneserNey", "kneser-ney")],
)
def test_other_names_of_estimators(given, name, shell):
    assert Model.train(["a b"], smoothing=given).smoothing.name == name
    shell(f"train corpus.txt --smoothing {given} --output out.ngc")
    assert Model.load("out.ngc").smoothing.name == name


def test_repeated_prune_flags_make_one_list(shell):
    assert shell("train corpus.txt --prune 0 --prune 1").out == shell("train corpus.txt --prune 0 1").out


def test_json_lines_can_be_trained_on_as_text(shell):
    Path("log").write_text('{"level": "info"}\n')
    assert "--lines" in shell.error("train log")
    assert b'"info"}' in shell("train log --lines").out
