"""`lmplz`, `build_binary` and KenLM's `filter`, against what those programs made."""

import gzip
import re
from pathlib import Path

import pytest
from arpa_files import QUERIES, random_arpa
from commands import LINES, shell_fixture  # noqa: F401
from conftest import assert_same_model, write_lines
from kenlm_output import LIMIT_VOCAB, RAW_TEXT, TEXTS, VOCABULARY_OPTIONS, archive, kenlm_output, member_name

from ngramc import Model


def assert_same_entries(ours, theirs):
    assert ours.ngram_counts == theirs.ngram_counts
    for n in range(1, theirs.order + 1):
        expected = {ngram: pytest.approx(values, abs=1e-5) for ngram, *values in theirs.entries(n)}
        assert {ngram: values for ngram, *values in ours.entries(n)} == expected


def arpa_lines(text):
    """The numbers by the words as they are written, with no reader's interpretation."""
    assert text.startswith(b"\\data\\\n")
    rows = (line.split(b"\t") for line in text.split(b"\n") if b"\t" in line)
    return {words: list(map(float, [logprob, *backoff])) for logprob, words, *backoff in rows}


def assert_same_lines(ours, theirs):
    assert arpa_lines(ours) == {words: pytest.approx(row, abs=1e-5) for words, row in arpa_lines(theirs).items()}


@pytest.mark.parametrize("command", ["lmplz", "train"])
@pytest.mark.parametrize("options", VOCABULARY_OPTIONS)
def test_options_for_the_vocabulary(shell, tmp_path, command, options):
    write_lines(tmp_path / "words", LIMIT_VOCAB)
    write_lines(tmp_path / "zipf", TEXTS["zipf"])
    shell(f"{command} {options} --arpa ours --text zipf")
    assert_same_lines(Path("ours").read_bytes(), archive("vocabulary-options")[member_name(options)])


@pytest.mark.parametrize("command", ["lmplz", "train --discount_fallback"])
def test_whitespace_blank_lines_and_bytes_are_read_as_lmplz_reads_them(shell, command):
    Path("ours").write_bytes(shell(f"{command} -o 3", stdin=RAW_TEXT).out)
    assert_same_lines(Path("ours").read_bytes(), archive("raw")["o_3"])


def test_upper_case_unk_is_a_word_to_lmplz_and_the_unknown_word_in_other_formats(shell):
    shell("train --discount_fallback -o 2 --output m.ngc", stdin=b"a <UNK>\n")
    assert Model.load("m.ngc").count("a <unk>") == 1
    entries = arpa_lines(shell("lmplz -o 2", stdin=b"a <UNK> a\n<UNK>\n").out)
    assert entries[b"<unk>"] == pytest.approx([-0.90309, 0], abs=1e-5)  # lmplz's own figures
    assert entries[b"<UNK>"] == pytest.approx([-0.5351132, -0.30103], abs=1e-5)
    assert entries[b"a <UNK>"] == pytest.approx([-0.40248764], abs=1e-5)


@pytest.mark.parametrize("command", ["lmplz", "train --lines --discount_fallback"])
def test_any_text_is_words_to_lmplz(shell, command):
    text = b'{"a": 1}\n\x1bv \x1be \x1bu \x1b\v %0B\n'
    words = {*text.replace(b"\n", b" ").split(b" ")[:-1], b"<s>", b"</s>", b"<unk>"}
    assert set(arpa_lines(shell(f"{command} -o 1", stdin=text).out)) == words


def test_build_binary_reads_a_positive_log_probability_as_0_if_told_to(shell):
    Model.train(["a b"], 2).save("m.arpa")
    Path("m.arpa").write_text(re.sub(r"\S+(?=\ta b)", "0.3", Path("m.arpa").read_text()))
    assert "build_binary -i" in shell.error("build_binary m.arpa out")
    shell("build_binary -i m.arpa out")
    assert Model.load("out").logprob("b", ["a"]) == 0


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--lowercase --format kenlm --output out", "lowercased"),
        ("--tokenizer chars --compact --output out.trie", "tokenizer"),
        ("--smoothing stupid-backoff", "backoff model"),
        ("--smoothing add-k --output out.klm", "backoff model"),
        ("--smoothing mle --arpa out", "backoff model"),
        ("--unk UNK --output out.ngc", "for ARPA"),
    ],
)
def test_an_impossible_output_is_refused_before_the_text_is_read(shell, flags, cause):
    Path("bad.gz").write_bytes(gzip.compress(b"a b\n")[:-6])
    assert cause in shell.error(f"train bad.gz {flags}")


@pytest.mark.parametrize("flags", ["--output out.arpa", "--arpa out.arpa", "--arpa out.arpa --output out.ngc"])
def test_training_spells_the_unknown_word_in_any_arpa_file(shell, flags):
    shell(f"train corpus.txt --unk [unk] {flags}")
    assert b"\t[unk]\t" in Path("out.arpa").read_bytes()


def test_a_blank_line_counts_wherever_a_piece_of_the_text_ends(shell):
    shell("train --discount_fallback -o 2 --output m.ngc", stdin=b"\n" + b"a\n\n \n" * 40_000 + b"a")
    assert Model.load("m.ngc").count("<s> </s>") == 80_001


@pytest.mark.parametrize("flags", ["lmplz --o 3 --prune=0 0 1", "lmplz --or=3 --pr 0 0 1", "train --o 3 --prune=0 0 1"])
def test_flags_are_spelled_as_lmplz_allows(shell, flags):
    shell(f"{flags} --arpa ours --text corpus.txt")
    assert_same_entries(Model.load("ours"), Model.train(LINES, 3, prune=(0, 0, 1)))


def test_own_fallback_discounts_work_with_pruning(shell):
    shell("train -o 2 --discount_fallback 0.25 --prune 0 1 --output m.ngc", stdin=b"a b\na b\na c\n")
    model = Model.load("m.ngc")
    assert model.smoothing.discounts[0] == (0.25,) * 3
    assert model.ngram_counts == (6, 3)


@pytest.mark.parametrize("layout", ["probing", "trie", "-v trie", "-a 64 trie"])
def test_build_binary_makes_the_same_file(shell, tmp_path, layout):
    shell(f"build_binary -s -i -w after -T . -S 1G {layout}", kenlm_output("exported", "arpa", tmp_path), "out")
    assert Path("out").read_bytes() == archive("exported")[member_name(layout)]


def test_build_binary_quantises_and_sets_a_missing_unk(shell, tmp_path):
    Path("m.arpa").write_bytes(random_arpa(3, 3, with_unk=False).encode())
    shell("build_binary -q 5 -b 3 trie m.arpa out")
    theirs = Model.load(kenlm_output("random-3", "-q 5 -b 3 trie", tmp_path))
    assert Model.load("out").score_batch(QUERIES) == pytest.approx(theirs.score_batch(QUERIES))
    shell("build_binary -u -7 m.arpa out")
    assert Model.load("out").logprob("<unk>") == -7


def test_build_binary_takes_any_tokenizers_words_from_arpa(shell):
    model = Model.train(["The cat.", "A cat!"], tokenizer="words", lowercase=True)
    model.save("m.arpa")
    shell("build_binary m.arpa out")
    assert Model.load("out").score("the cat .") == pytest.approx(model.score("The cat."))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("build_binary -q 8 model.ngc out", "only a trie"),
        ("build_binary -b 8 trie model.ngc out", "-b needs -q"),
        ("build_binary -q 26 trie model.ngc out", "1 to 25"),
        ("build_binary -q 1 trie model.ngc out", "at least 2"),
        ("build_binary -a 256 trie model.ngc out", "0 to 255"),
        ("build_binary -p 1 model.ngc out", "above 1"),
        ("build_binary -r x model.ngc out", "rest costs"),
        ("build_binary model.ngc model.ngc", "same file"),
        ("lmplz -o 2 --vocab_pad 9 --interpolate_unigrams 0", "no meaning"),
        ("convert model.ngc out --format kenlm --compact", "--format kenlm-trie"),
    ],
)
def test_mistakes_are_named(shell, command, cause):
    assert cause in shell.error(command)
    assert not Path("out").exists()


def test_the_format_flag_overrules_the_name(shell):
    shell("train corpus.txt --output a.bin --format kenlm-trie")
    shell("build_binary trie model.ngc b.bin")
    assert Path("a.bin").read_bytes() == Path("b.bin").read_bytes() == shell("convert a.bin --format kenlm-trie").out


def test_the_command_lines_of_nemo_and_deepspeech(shell):
    text = Path("corpus.txt").read_bytes()
    shell("lmplz -o 3 --arpa m.tmp.arpa", "", "--prune", "0", "0", "1", stdin=text)
    Path("lower.txt.gz").write_bytes(gzip.compress(text))
    shell("lmplz --order 3 --temp_prefix . --memory 85% --text lower.txt.gz --arpa lm.arpa --prune 0 0 1")
    assert_same_model(Model.load("lm.arpa"), Model.load("m.tmp.arpa"))
    shell("filter single model:lm.arpa filtered.arpa", stdin=b"w0\nw1\nw2\nabsent")
    shell("build_binary -a 255 -q 8 -v trie filtered.arpa lm.binary")
    whole, kept = Model.load("lm.arpa"), {"w0", "w1", "w2", "<s>", "</s>", "<unk>"}
    for n in (1, 2, 3):
        assert set(Model.load("filtered.arpa").entries(n)) == {e for e in whole.entries(n) if kept.issuperset(e[0])}
    assert Model.load("lm.binary").score("w0 w1 w2") == pytest.approx(whole.score("w0 w1 w2"), abs=1e-5)
