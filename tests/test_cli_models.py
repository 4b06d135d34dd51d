"""The commands that make and describe models."""

import gzip
import json
import os
from pathlib import Path

import pytest
from commands import HELDOUT, LINES, shell_fixture  # noqa: F401
from conftest import CORPUS_C, assert_same_model, write_lines
from kenlm_output import EXPORTED, TEXTS, kenlm_output

from ngramc import Model
from ngramc.cli.lmplz import memory_size, temp_folder
from ngramc.smoothing import AddK, ModifiedKneserNey

TEXT = "".join(f"{line}\n" for line in LINES).encode()


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("-o 5 corpus.txt", {"order": 5}),
        ("--text corpus.txt --order=2", {"order": 2}),
        ("--prune 0 1 corpus.txt", {"prune": (0, 1)}),
        ("--discount_fallback corpus.txt --vocab_estimate 100 --verbose_header --interpolate_unigrams 1", {}),
        ("corpus.txt -S 100M -T ./prefix", {}),
        ("corpus.txt --smoothing add-k:k=0.5", {"smoothing": AddK(0.5)}),
        ("corpus.txt --tokenizer chars --lowercase", {"tokenizer": "chars", "lowercase": True}),
        ("corpus.txt --min-count 9 --max-vocab 20 --threads 1", {"min_count": 9, "max_vocab": 20}),
    ],
)
def test_train_flags_are_the_librarys_options(shell, flags, options):
    result = shell(f"train {flags} --output out.ngc")
    assert (result.out, result.err) == (b"", "")
    assert_same_model(Model.load("out.ngc"), Model.train(LINES, **options))


@pytest.mark.parametrize(
    "command",
    [
        "train --output {} corpus.txt",
        "train corpus.txt --arpa {}",
        "lmplz -o 3 --text corpus.txt --arpa {}",
        "convert model.ngc {}",
        "prune model.ngc --threshold 1e-5 --output {}",
        "mix model.ngc model.ngc --output {}",
        "build_binary model.ngc {}",
        "filter single model:model.ngc {}",
    ],
)
def test_a_model_replaces_only_a_model_or_an_empty_file(shell, command):
    for name, data in (("a.txt", TEXT), ("a.txt.gz", gzip.compress(TEXT)), ("notes", b"\\data\\\nopens ARPA\n")):
        Path(name).write_bytes(data)
        assert f"{name}, exists and is not a model" in shell.error(command.format(name))
        assert Path(name).read_bytes() == data
    Path("empty").touch()
    for name in ("old.ngc", "old.arpa.gz", "old.klm"):
        Model.train(CORPUS_C).save(name)
    for name in ("empty", "old.ngc", "old.arpa.gz", "old.klm"):
        shell(command.format(name), stdin=b"w0 w1")
        assert "cat" not in Model.load(name)


def test_mapped_model_scores_alike(shell):
    assert shell("score model.ngc corpus.txt --mmap").out == shell("score model.ngc corpus.txt").out


def test_evaluate_explains_a_perplexity_that_zero_probabilities_swell(shell):
    Model.train(["a b"], 2, smoothing="mle").save("mle.ngc")
    assert b"tokens of probability 0" not in shell("evaluate mle.ngc", stdin=b"a b\n").out
    rows = [line.split() for line in shell("evaluate mle.ngc", stdin=b"a b b\n").out.decode().splitlines()]
    assert (rows[0][-1], rows[2][-1], rows[3][-2]) == ("inf", "1.0000", "1")


def test_unk_is_spelled_as_asked(shell):
    assert b"\t<UNK>\t" in shell("train corpus.txt --unk <UNK>").out
    shell("convert model.ngc out.arpa --unk <UNK>")
    assert b"\t<UNK>\t" in Path("out.arpa").read_bytes()


@pytest.mark.parametrize("data", [TEXT, gzip.compress(TEXT), TEXT.replace(b"\n", b"\r\n")[:-2]])
def test_standard_input_gives_arpa_on_standard_output(shell, data):
    Model.train(LINES).save("expected.arpa")
    assert shell("train -o 3", stdin=data).out == Path("expected.arpa").read_bytes()


def test_files_without_a_last_line_end_do_not_run_together(shell):
    Path("a.txt").write_text("a b")
    shell("train a.txt - --output out.ngc a.txt", stdin=b"c d")
    assert_same_model(Model.load("out.ngc"), Model.train(["a b", "c d", "a b"]))


def test_arpa_flag_writes_arpa_under_any_name(shell):
    shell("train --text corpus.txt --arpa lm.txt --output out.ngc --compact")
    shell("train --text corpus.txt --arpa lm.gz")
    assert Path("lm.txt").read_bytes().startswith(b"\\data\\")
    assert gzip.decompress(Path("lm.gz").read_bytes()) == Path("lm.txt").read_bytes().replace(b"-99\t<s>", b"0\t<s>")
    assert Model.load("out.ngc").ngram_counts == Model.load("lm.txt").ngram_counts


def test_vocab_file_and_prose(shell):
    Path("words.txt").write_bytes(b"\xef\xbb\xbfcat\r\nsat dog\r\n")
    Path("book.txt").write_text("The cat\nsat. The dog\nran.\n")
    shell("train book.txt --prose --vocab words.txt --tokenizer words --output out.ngc")
    expected = Model.train(["The cat sat.", "The dog ran."], vocab=["cat", "sat", "dog"], tokenizer="words")
    assert_same_model(Model.load("out.ngc"), expected)


def test_skip_symbols_reads_them_as_spaces(shell):
    shell("train --skip_symbols --output out.ngc", stdin=b"<s> a <unk> <unk> b </s> c\n<unk>\nx<s> <s>y\n")
    assert_same_model(Model.load("out.ngc"), Model.train(["a b c", "</s>", "x<s> <s>y"]))


def test_own_fallback_discounts_replace_only_those_that_fell_back(shell):
    lines = ["p x z", "q x z", "r x z", "s x w", "s x w", "p y z", "q y z", "r y z"] * 5
    estimated, fallen = Model.train(lines, 2).smoothing.discounts
    assert fallen == (0.5, 1, 1.5) != estimated
    shell("train -o 2 --discount_fallback 0.3 0.8 --output out.ngc", stdin="\n".join(lines).encode())
    expected = Model.train(lines, 2, smoothing=ModifiedKneserNey([estimated, (0.3, 0.8, 0.8)]))
    assert_same_model(Model.load("out.ngc"), expected)


@pytest.mark.parametrize("flags", ["", "--prune 0 0 1", "--skip_symbols"])
def test_train_stands_in_for_lmplz(shell, tmp_path, flags):
    source = "cats-unk" if flags == "--skip_symbols" else "cats"
    lines = TEXTS[source]
    write_lines(tmp_path / "c.txt", lines)
    theirs = Model.load(kenlm_output(source, f"-o 3 {flags}".strip(), tmp_path))
    shell(f"train -o 3 -S 40M --vocab_estimate 1000 -T . --arpa ours --discount_fallback {flags} --text c.txt")
    ours = Model.load("ours")
    assert ours.ngram_counts == theirs.ngram_counts
    assert ours.score_batch(lines) == pytest.approx(theirs.score_batch(lines), abs=1e-5)


@pytest.mark.parametrize(
    ("text", "size"),
    [("100", 102_400), ("100b", 100), ("2k", 2048), ("1.5G", 3 << 29), ("500MB", 500 << 20), ("1TiB", 1 << 40)],
)
def test_sizes_are_read_as_lmplz_reads_them(text, size):
    assert memory_size(text) == size


def test_a_percentage_is_of_the_containers_memory(monkeypatch):
    monkeypatch.setattr("ngramc._runtime.memory._limits", lambda: [(64 << 30, 60 << 30), (4 << 30, 3 << 30)])
    assert memory_size("50%") == 2 << 30


def test_temp_prefix_is_a_folder_or_the_start_of_a_name(tmp_path):
    assert temp_folder(str(tmp_path)) == temp_folder(str(tmp_path / "lm_")) == str(tmp_path)
    assert temp_folder("lm_") == "."


def test_info(shell):
    model = Model.load("model.ngc")
    facts = json.loads(shell("info model.ngc --json").out)
    assert facts["ngram_counts"] == list(model.ngram_counts)
    assert facts["parameters"] == {"interpolate": True, "discounts": list(map(list, model.smoothing.discounts))}
    assert (facts["order"], facts["vocab"], facts["bytes"]) == (3, len(model.vocab), os.path.getsize("model.ngc"))
    assert ["smoothing", "modified-kneser-ney"] in [line.split() for line in shell("info model.ngc").lines]


def test_convert(shell):
    model = Model.load("model.ngc")
    shell("convert model.ngc out.arpa.gz")
    shell("convert out.arpa.gz --output small.ngc --compact")
    shell("convert model.ngc other.ngc --smoothing witten-bell")
    assert shell("convert model.ngc").out == gzip.decompress(Path("out.arpa.gz").read_bytes())
    assert Model.load("small.ngc").score_batch(HELDOUT) == pytest.approx(model.score_batch(HELDOUT), rel=0.01)
    assert os.path.getsize("small.ngc") < os.path.getsize("model.ngc")
    assert_same_model(Model.load("other.ngc"), Model.train(LINES, smoothing="witten-bell"))


@pytest.mark.parametrize("options", ["probing", "-v trie"])
def test_kenlm_binaries_score(shell, options, tmp_path):
    kenlm_output("exported", options, tmp_path).rename("model.bin")
    scores = [float(line.split()[0]) for line in shell("score model.bin heldout.txt").lines[-len(HELDOUT) :]]
    assert scores == pytest.approx(Model.train(EXPORTED, 4).score_batch(HELDOUT), abs=1e-4)
    assert json.loads(shell("info model.bin --json").out)["order"] == 4


@pytest.mark.parametrize(
    ("flags", "options"), [("--threshold 1e-3", {"threshold": 1e-3}), ("--max-ngrams 300", {"max_ngrams": 300})]
)
def test_prune(shell, flags, options):
    shell(f"prune model.ngc {flags} out.ngc")
    assert_same_model(Model.load("out.ngc"), Model.load("model.ngc").pruned(**options))


def test_mix(shell):
    parts = [Model.load("model.ngc"), Model.load("c.ngc")]
    shell("mix model.ngc c.ngc --weights 3 1 --output out.ngc")
    assert_same_model(Model.load("out.ngc"), Model.mix(parts, [0.75, 0.25]))
    both = HELDOUT + CORPUS_C
    result = shell("mix model.ngc c.ngc --heldout - --output fitted.ngc", stdin="\n".join(both).encode())
    reported = [float(line.split()[1]) for line in result.err.splitlines()]
    assert reported == pytest.approx(Model.mix(parts, heldout=both).smoothing.weights, abs=1e-6)


def test_compare_trains_each_order_and_estimator(shell):
    command = "compare - heldout.txt -o 1 3 --smoothing kneser-ney add-k:k=2 mle"
    figures = json.loads(shell(command, "--json", stdin=TEXT).out)
    for name, smoothing in [("kneser-ney", "kneser-ney"), ("add-k:k=2", AddK(2))]:
        expected = {str(n): Model.train(LINES, n, smoothing=smoothing).evaluate(HELDOUT).perplexity for n in (1, 3)}
        assert figures[name] == pytest.approx(expected)
    assert figures["mle"] == {"1": None, "3": None}
    assert shell(command, stdin=TEXT).lines[3].split() == ["mle", "inf", "inf"]


def test_compare_draws_a_chart(shell):
    pytest.importorskip("matplotlib")
    shell("compare corpus.txt heldout.txt -o 1 2 --smoothing witten-bell --plot chart.svg")
    assert "witten-bell" in Path("chart.svg").read_text("utf-8")


def test_a_vocab_file_of_characters_may_hold_the_space(shell):
    Path("letters.txt").write_text("ab e\u0301\nc\n", "utf-8")
    shell("train --tokenizer chars --vocab letters.txt --output letters.ngc", stdin="a bé z".encode())
    assert set(Model.load("letters.ngc").vocab) == {*"abcé ", "<unk>", "<s>", "</s>"}


def test_unk_is_refused_for_a_native_model_on_standard_output_too(shell):
    assert "--unk is a spelling for ARPA" in shell.error("convert model.ngc --format native --unk UNK")
