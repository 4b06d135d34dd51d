"""ARPA files of every dialect load, and score as their numbers say."""

import gzip
import math
import os
import pickle
import random
import shutil
import subprocess
import unicodedata
import weakref

import numpy as np
import pytest
from arpa_files import MODEL_A, QUERIES, assert_scores_alike, random_arpa, read_entries, reference_score
from conftest import CORPUS_C, as_lines, assert_same_model, random_corpus, write_lines
from kenlm_output import PHRASES, kenlm_output

from ngramc import Model
from ngramc._counting import building, closing
from ngramc._formats import loading, partitions
from ngramc._runtime.workspace import Workspace
from ngramc.interpolation import Interpolation

SCORES_A = {"a b": -0.75, "b a": -2.2, "zz": -1.9, "": -0.9}
CORPUS = random_corpus(0, sentences=150, words=30, max_length=12)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.arpa"


@pytest.fixture
def load(path):
    def load(text, **options):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return Model.load(path, **options)

    return load


def with_trigrams(*entries):
    text = MODEL_A.replace("ngram 2=3\n", f"ngram 2=3\nngram 3={len(entries)}\n")
    return text.replace("\\end\\", "\n".join(["\\3-grams:", *entries, "", "\\end\\"]))


DIALECTS = {
    "plain": MODEL_A,
    "CRLF": MODEL_A.replace("\n", "\r\n"),
    "CR": MODEL_A.replace("\n", "\r"),
    "BOM": "\ufeff" + MODEL_A,
    "spaces": MODEL_A.replace("\t", "  "),
    "tabs": MODEL_A.replace(" ", "\t"),
    "no blank lines": MODEL_A.replace("\n\n", "\n"),
    "no last line end": MODEL_A.rstrip(),
    "spaces around lines": MODEL_A.replace("\n", " \n "),
    "prose": "Data begins at \\data\\\nngram 1=nr\n\\1-grams:\np w\n\n" + MODEL_A + "Thanks.\n",
    "padded counts": MODEL_A.replace("ngram 1=", "ngram  1=     "),
    "empty top order": with_trigrams(),
    "other numbers": MODEL_A.replace("-0.25", "-2.5E-01").replace("-0.5", "-.5").replace("-99", "-inf"),
    "long numbers": MODEL_A.replace("-0.3", "-0.3" + "0" * 400).replace("-1.0", "-1" + "0" * 30 + "e-30"),
    "<UNK>": MODEL_A.replace("<unk>", "<UNK>"),
    "<S>": MODEL_A.replace("<s>", "<S>").replace("</s>", "</S>").replace("<unk>", "<UNK>"),
    "HTK": MODEL_A.replace("<s>", "!ENTER").replace("</s>", "!EXIT").replace("<unk>", "!!UNK"),
    "no end": MODEL_A.removesuffix("\n\\end\\\n"),
    "no end, CR": MODEL_A.removesuffix("\n\\end\\\n").replace("\n", "\r"),
    "top backoff": MODEL_A.replace("a b\n", "a b\t-0.7\n"),
}


@pytest.mark.parametrize("read_size", [1 << 20, 67])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_dialects_score_alike(dialect, read_size, load, monkeypatch):
    monkeypatch.setattr(loading, "_READ_SIZE", read_size)
    model = load(DIALECTS[dialect])
    assert {line: model.score(line) for line in SCORES_A} == pytest.approx(SCORES_A)
    assert list(model.vocab) == ["a", "b", "<unk>", "<s>", "</s>"]
    assert (model.ngram_counts[:2], model.tokenizer, model.smoothing) == ((5, 3), "ascii", None)


@pytest.mark.parametrize(
    ("text", "line", "score"),
    [
        (MODEL_A.replace("-1.0\t<unk>\t0\n", "").replace("1=5", "1=4"), "zz", -100.9),
        (MODEL_A.replace("</s>", "c"), "a b", -1.6),
        (MODEL_A.replace("<s>", "c"), "a b", -1.05),
        (MODEL_A.replace("-0.3\ta b", "0.0000002\ta b"), "a b", -0.45),
        (MODEL_A.replace("b\t-0.1", "b\t-inf"), "b a", -101.1),
        (with_trigrams("-0.1\tb a b"), "b a b", -1.75),
        (with_trigrams("-0.1\t<s> a a"), "a a", -1.1),
        (MODEL_A, "a b " * 50_000, -44999.85),
    ],
    ids=["no <unk>", "no </s>", "no <s>", "above 0", "-inf", "no context", "no suffix", "long sum"],
)
@pytest.mark.filterwarnings("ignore:.*has no </s>")
def test_incomplete_models(text, line, score, load):
    assert load(text).score(line) == pytest.approx(score)


@pytest.mark.parametrize("never", ["-99", "-98.9998", "-inf"])
@pytest.mark.parametrize("kind", ["model", "interpolation", "long line"])
def test_evaluation_also_gives_srilms_perplexity_without_zero_probabilities(kind, never, load):
    model = load(MODEL_A.replace("-0.5\tb", f"{never}\tb"))
    repeats = 200_000 if kind == "long line" else 1
    corpus = ["a b " * repeats, "b zz"]
    result = (Interpolation([model], [1]) if kind == "interpolation" else model).evaluate(corpus)
    # Of "b zz", only </s> counts.
    expected = 10 ** ((0.75 + 0.9 * (repeats - 1) + 0.6) / (2 * repeats + 2))
    assert (result.zero_probs, result.oov, result.perplexity_without_zero_probs) == (1, 1, pytest.approx(expected))
    assert result.logprob == pytest.approx(model.score_batch(corpus).sum())
    clean = model.evaluate(["a b", "a zz"])
    assert (clean.zero_probs, clean.perplexity_without_zero_probs) == (0, clean.perplexity_without_oov)


def test_file_without_markers_warns(load):
    with pytest.warns(UserWarning, match="model.arpa has no </s>.*eos=False") as caught:
        model = load(MODEL_A.replace("<s>", "c").replace("</s>", "d"))
    assert [each.filename for each in caught] == [__file__]
    assert model.score("a b", bos=False, eos=False) == pytest.approx(-0.8)


def test_other_spellings_are_words_beside_the_markers(load):
    model = load(MODEL_A.replace("\ta", "\t<S>").replace(" a", " <S>").replace("b", "!EXIT"))
    assert model.score("<S> !EXIT") == pytest.approx(-0.75)


@pytest.mark.parametrize("between", ["", "Thanks.\n" * 30, "# ngramc {}\n"])
@pytest.mark.parametrize("read_size", [1 << 20, 41])
def test_two_files_joined_are_refused(between, read_size, load, monkeypatch):
    monkeypatch.setattr(loading, "_READ_SIZE", read_size)
    line = (MODEL_A + between).count("\n") + 1
    with pytest.raises(ValueError, match=f"model.arpa, line {line}: a second model starts here.*Model.mix"):
        load(MODEL_A + between + MODEL_A)


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst"])
def test_plain_file_with_a_compressed_name_loads(suffix, tmp_path):
    (tmp_path / f"lm.arpa{suffix}").write_text(MODEL_A)
    assert Model.load(tmp_path / f"lm.arpa{suffix}").score("a b") == pytest.approx(-0.75)


@pytest.mark.skipif(not shutil.which("awk") or os.name != "posix", reason="needs awk and a POSIX shell")
def test_advice_for_qarpa_gives_arpa(load, path):
    unigrams = "3\n-1 0\n-0.6 -0.3\n-0.5 -0.2\n0\t<unk>\t0\n0\t<s>\t1\n1\t</s>\t0\n2\ta\t2\n2\tb\t0\n"
    bigrams = "3\n-0.3\n-0.25\n-0.2\n2\t<s>\ta\n0\ta b\n1\tb\t</s>\n"
    header = "qARPA 2 3 3\n\n\\data\\\nngram 1= 5\nngram 2= 3\n"
    with pytest.raises(ValueError, match="qARPA") as caught:
        load(f"{header}\n\\1-grams:\n{unigrams}\n\\2-grams:\n{bigrams}\\end\\\n")
    path.rename(path.with_name("IN"))
    subprocess.run(str(caught.value).split("`")[1], shell=True, check=True, cwd=path.parent)
    assert Model.load(path.with_name("OUT")).score_batch(["a b", "a"]) == pytest.approx([-0.75, -1.0])


@pytest.mark.parametrize("seed", range(4))
def test_pruning_a_file_that_lacks_suffixes_never_adds_to_its_counts(seed, load):
    model = load(random_arpa(seed, 4, with_contexts=seed % 2, with_unk=seed < 2))
    assert model.ngram_counts == tuple(len(list(model.entries(n))) for n in range(1, 5))
    for threshold in (0, 1e-9, 1e-4):
        assert all(np.less_equal(model.pruned(threshold=threshold).ngram_counts, model.ngram_counts))


def test_wrong_count_warns_and_loads(load):
    with pytest.warns(UserWarning, match="states 7 2-grams but lists 3") as caught:
        model = load(MODEL_A.replace("2=3", "2=7"))
    assert caught[0].filename == __file__
    assert (model.ngram_counts, model.score("a b")) == ((5, 3), pytest.approx(-0.75))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MODEL_A.replace("-0.3\ta b", "0.5\ta b"), "line 14: .*'0.5' is above 0"),
        (MODEL_A.replace("-0.3\ta b", "nan\ta b"), "line 14: 'nan' is not a log prob"),
        (MODEL_A.replace("-0.3\ta b", "-0,3\ta b"), "line 14: '-0,3' is not a log prob"),
        (MODEL_A.replace("-0.3\ta b", "-0.3e\ta b"), "line 14: '-0.3e' is not a log prob"),
        (MODEL_A.replace("a b\n", "a\n"), "line 14: an entry here is .* 2 words"),
        (MODEL_A.replace("a b\n", "a b a\n"), "line 14: 'a' is one word too many"),
        (MODEL_A.replace("a b\n", "a b" + " 0" * 99 + "\n"), "line 14: an entry here"),
        (MODEL_A.replace("a b\n", "a c\n"), "line 14: the word 'c' is not among the 1-grams"),
        (MODEL_A.replace("\\2-grams", "\\1-grams"), "line 12: sections must rise"),
        (MODEL_A.replace("\\2-grams", "\\two"), "line 12: .*heading"),
        (MODEL_A.replace("2=3", "33=3"), "line 3: orders go from 1 to 32"),
        (MODEL_A.replace("2=3", "2=x"), "line 3: .*count"),
        (MODEL_A.removesuffix("\n\n\\end\\\n"), "line 15: .*cut off"),
        (MODEL_A[: MODEL_A.index("-0.25")], "line 14: .*cut off"),
        (MODEL_A[: MODEL_A.index("\\2-grams")], "line 11: .*cut off"),
        (MODEL_A.replace("\\end\\\n", MODEL_A), "line 17: a second model"),
        ("iARPA\n\n" + MODEL_A, "line 1: .*iARPA.*compile-lm"),
        ("qARPA 2 256 256\n" + MODEL_A, "line 1: .*qARPA"),
        ('# ngramc {"tokenizer": "bpe"}\n' + MODEL_A, "line 1: .*settings"),
    ],
    ids=lambda value: value if value.startswith("line") else "",
)
def test_error_names_file_line_and_cause(text, message, line_end, load, monkeypatch):
    monkeypatch.setattr(loading, "_READ_SIZE", 41)
    with pytest.raises(ValueError, match=f"model.arpa, {message}"):
        load(text.replace("\n", line_end))


def test_cut_file_never_loads(load):
    for data in (MODEL_A.removesuffix("\n\\end\\\n").encode(), gzip.compress(MODEL_A.encode())):
        for size in range(len(data)):
            with pytest.raises(ValueError, match=r"model\.arpa"):
                load(data[:size])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_file_loads_or_is_refused(load):
    rng, refused = random.Random(0), 0
    for _ in range(300):
        data = bytearray(with_trigrams("-0.1\tb a b").encode())
        data[rng.randrange(len(data))] = rng.choice(b"\0\n\t \\-.e019ab\xff")
        try:
            assert not math.isnan(load(bytes(data)).score("b a b zz"))
        except ValueError as error:
            refused += "model.arpa" in str(error)
    assert refused > 100


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"the cat sat\n", "is not a model.*Model.train"),
        (bytes(range(256)) * 9000, "is not a model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (MODEL_A.encode("utf-16"), "encoding="),
        (b"\x11\0\0\0Darpa Trigram LM\0", "is a Sphinx binary"),
        (b"PK\x03\x04", "is a zip archive"),
    ],
    ids=["empty", "text", "binary", "pointer", "utf-16", "dmp", "zip"],
)
def test_other_files_are_called_no_model(data, message, load):
    with pytest.raises(ValueError, match=message):
        load(data)


def test_path_may_be_bytes(path):
    path.write_text(MODEL_A)
    assert Model.load(os.fsencode(path)).score("a b") == pytest.approx(-0.75)


def test_missing_file_is_not_taken_for_text(tmp_path):
    with pytest.raises(FileNotFoundError, match="No such file"):
        Model.load(str(tmp_path / "my model.arpa"))


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-8-sig"])
def test_encoding(encoding, load):
    assert load(MODEL_A.replace("b", "é").encode(encoding), encoding=encoding).score("a é") == pytest.approx(-0.75)


@pytest.mark.parametrize("word", ["é", "x\u00a0y", "\\end\\", "-0.5", "50%20", "x" * 70_000], ids=range(6))
def test_words_are_bytes_between_ascii_spaces(word, load):
    model = load(MODEL_A.replace("b", word).encode())
    assert model.score(f"a {word}") == pytest.approx(-0.75)


def test_bytes_that_do_not_decode_are_kept_with_a_warning(load):
    with pytest.warns(UserWarning, match=r"'caf\\udce9'.*encoding="):
        model = load(MODEL_A.replace("b", "café").encode("cp1252"))
    assert model.score("a caf\udce9") == pytest.approx(-0.75)


def test_form_feed_stays_inside_a_word(load):
    assert load(MODEL_A.replace("b", "\fb")).score(["a", "\fb"]) == pytest.approx(-0.75)


def test_tokenizer_finds_words_that_are_not_in_nfc(load):
    composed, decomposed = "é", unicodedata.normalize("NFD", "é")
    text = MODEL_A.replace("b", decomposed)
    assert composed not in load(text)
    model = load(text, tokenizer="whitespace")
    assert model.score_batch([f"a\u00a0{composed}", f"a {decomposed}"]) == pytest.approx(-0.75)
    both = load(text.replace("\ta", "\té").replace(" a", " é"), tokenizer="whitespace")
    assert both.score(decomposed, eos=False) == pytest.approx(-0.2)
    assert len(set(both.vocab)) == 5


@pytest.mark.filterwarnings("ignore:.*has no </s>")
def test_numbers_are_the_nearest_floats(load):
    rng = random.Random(0)
    numbers = [f"{-(10 ** rng.uniform(-9, 2)):.{rng.randint(0, 20)}{rng.choice('fffeg')}}" for _ in range(5000)]
    lines = "".join(f"{number}\tw{i}\n" for i, number in enumerate(numbers))
    model = load(f"\\data\\\nngram 1={len(numbers)}\n\\1-grams:\n{lines}\\end\\\n")
    assert [model.logprob(f"w{i}") for i in range(len(numbers))] == [np.float32(each) for each in numbers]


@pytest.mark.parametrize("seed", range(12))
def test_any_set_of_ngrams_follows_the_backoff_rule(seed, load, path):
    order = 1 + seed % 6
    model = load(random_arpa(seed, order, with_contexts=False))
    entries = read_entries(path.read_text())
    expected = [reference_score(entries, order, line) for line in QUERIES]
    assert model.score_batch(QUERIES) == pytest.approx(expected, abs=1e-4)


def test_many_small_pieces_give_the_same_model(load, monkeypatch):
    text = random_arpa(0, 5, with_contexts=False)
    whole = load(text)
    monkeypatch.setattr(loading, "_READ_SIZE", 500)
    monkeypatch.setattr(partitions, "_LARGEST_BLOCK", 64)
    monkeypatch.setattr(building, "_PART_WORK", 50)
    monkeypatch.setattr(closing, "_TASK_NODES", 50)
    assert_same_model(load(text), whole)


@pytest.mark.filterwarnings("ignore:.*states 3 2-grams")
def test_first_of_repeated_entries_stands(load, monkeypatch):
    monkeypatch.setattr(loading, "_READ_SIZE", 67)
    text = MODEL_A.replace("-0.3\ta b\n", "-0.3\ta b\n" + "-2\ta b\n" * 200)
    assert load(text).score("a b") == pytest.approx(-0.75)


@pytest.mark.parametrize("seed", range(6))
def test_repeated_entries_score_as_in_kenlm(seed, kenlm, load, path):
    rng, sections = random.Random(seed), random_arpa(seed, 2 + seed % 3).split("\n\n")
    for n in range(1, len(sections) - 1):
        lines = [line for line in sections[n].split("\n")[1:] if n > 1 or "s>" not in line]
        repeats = ["-0.123\t" + line.split("\t")[1] for line in rng.sample(lines, len(lines) // 2)]
        stated = sections[n].count("\n")
        sections[0] = sections[0].replace(f"ngram {n}={stated}", f"ngram {n}={stated + len(repeats)}")
        sections[n] = "\n".join([sections[n], *repeats])
    assert_scores_alike(load("\n\n".join(sections)), kenlm.Model(str(path)), QUERIES)


def test_rows_are_freed_while_the_trie_is_built(path, monkeypatch):
    Model.train(CORPUS, 4).save(path)
    blocks, alive = [], []
    distribute, join, keep = partitions.Partitions.distribute, building._join, Workspace.keep

    def watched_distribute(*arguments):
        tables = distribute(*arguments)
        blocks.extend(weakref.ref(table.base) for table in tables)
        return tables

    def counting(function):
        return lambda *arguments: alive.append(sum(block() is not None for block in blocks)) or function(*arguments)

    monkeypatch.setattr(partitions.Partitions, "distribute", watched_distribute)
    monkeypatch.setattr(building, "_join", counting(join))
    monkeypatch.setattr(Workspace, "keep", counting(keep))
    monkeypatch.setattr(building, "_PART_WORK", 50)
    Model.load(path)
    assert alive[-1] == 0 and min(alive[:-1]) < alive[0] / 2


@pytest.mark.parametrize("seed", range(10))
def test_random_files_score_as_in_kenlm(seed, kenlm, load, path):
    assert_scores_alike(load(random_arpa(seed, 2 + seed % 5)), kenlm.Model(str(path)), QUERIES)


@pytest.mark.parametrize("options", ["-o 4", "-o 4 --prune 0 1"])
def test_lmplz_files_score_as_in_kenlm(options, kenlm, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "_READ_SIZE", 2000)
    path = kenlm_output("upper-unk", options, tmp_path)
    model = Model.load(path)
    assert_scores_alike(model, kenlm.Model(str(path)), [*PHRASES, "w0 <UNK> w1"])
    assert {ngram: logprob for ngram, logprob, _ in model.entries(1)}["<s>",] == -99


@pytest.mark.skipif(not shutil.which("irstlm"), reason="irstlm is not on PATH")
@pytest.mark.parametrize("method", ["wb", "sb"])
def test_irstlm_files(method, path, monkeypatch):
    monkeypatch.delenv("LD_PRELOAD", raising=False)  # IRSTLM does not pass the sanitizer
    text = write_lines(path.with_name("text"), [f"<s> {line} </s>" for line in as_lines(CORPUS)])
    command = ["irstlm", "tlm", f"-tr={text}", "-n=3", f"-lm={method}", f"-o={path}"]
    subprocess.run(command, check=True, capture_output=True, cwd=path.parent)
    entries = read_entries(path.read_text())
    expected = [reference_score(entries, 3, line) for line in QUERIES]
    assert Model.load(path).score_batch(QUERIES) == pytest.approx(expected, abs=1e-4)


def test_other_toolkits_files(shared_data):
    paths = [path for path in shared_data.glob("arpa/*/*") if {".arpa", ".lm"} & set(path.suffixes)]
    assert len(paths) >= 11
    for path in paths:
        data = path.read_bytes()
        entries = read_entries((gzip.decompress(data) if path.suffix == ".gz" else data).decode())
        model, rng = Model.load(path), random.Random(0)
        phrases = [" ".join(word for word in ngram if word not in ("<s>", "</s>")) for ngram in entries]
        lines = [" ".join(rng.choices([*phrases, "zz"], k=2)) for _ in range(200)]
        expected = [reference_score(entries, model.order, line) for line in lines]
        assert model.score_batch(lines) == pytest.approx(expected, abs=1e-4), path


def test_published_values(shared_data):
    folder = shared_data / "arpa"
    result = Model.load(folder / "opengrm/earnest.arpa.gz").evaluate(folder / "opengrm/earnest.txt")
    assert (result.logprob, result.perplexity) == pytest.approx((-7104.39, 2.3054), rel=1e-4)
    scores = Model.load(folder / "kenlm/test.arpa").token_scores("also would consider higher looking", False, False)
    assert [each.length for each in scores] == [1, 2, 3, 4, 5]
    assert [each.logprob for each in scores] == pytest.approx([-1.687872, -2, -3, -4, -5])


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zst"])
def test_saving_and_loading_keeps_every_entry(suffix, tmp_path):
    model = Model.train(CORPUS, 4)
    model.save(tmp_path / f"model.arpa{suffix}")
    renamed = (tmp_path / f"model.arpa{suffix}").rename(tmp_path / "lm")
    assert_same_model(Model.load(renamed), model)


@pytest.mark.parametrize(
    ("corpus", "options"),
    [
        (["The cat, 100%20 sure.", "a\tb %"], {"tokenizer": "chars"}),
        (["Don't, Cat!", "<UNK> cat"], {"tokenizer": "words", "lowercase": True}),
        ([["New York", "<UNK>", "%20", "%", "%3CUNK>", "a\nb", "%2 "]], {}),
        ([[5, 10, 0], [10, 200]], {}),
        (CORPUS, {"order": 1}),
        (CORPUS, {"order": 20}),
    ],
    ids=["chars", "words", "escapes", "ids", "order 1", "order 20"],
)
def test_every_kind_of_model_survives(corpus, options, path):
    model = Model.train(corpus, **options)
    model.save(path)
    loaded = Model.load(path)
    for n in range(1, model.order + 1):
        assert set(loaded.entries(n)) == set(model.entries(n))
    assert list(loaded.vocab) == list(model.vocab)
    assert loaded.score_batch(corpus).tolist() == model.score_batch(corpus).tolist()


def test_stored_tokenizer_cannot_be_overridden(path):
    Model.train(CORPUS_C, tokenizer="chars").save(path)
    with pytest.raises(ValueError, match="stores its tokenizer"):
        Model.load(path, tokenizer="whitespace")


def test_imported_model_is_saved_and_pickled_but_has_no_counts(load, path):
    model = load(with_trigrams("-0.1\tb a b"))
    path.unlink()
    model.save(path.with_suffix(".ngc"))
    assert_same_model(Model.load(path.with_suffix(".ngc")), model)
    assert_same_model(pickle.loads(pickle.dumps(model)), model)
    for call in (lambda: model.count("a"), lambda: model.most_common(1), lambda: model.smoothed("mle")):
        with pytest.raises(ValueError, match="needs counts"):
            call()


def test_a_small_file_starts_no_thread(path, monkeypatch):
    model = Model.train(CORPUS, 4)
    model.save(path)
    monkeypatch.delattr("ngramc._runtime.workers.Workers._submit")
    assert Model.load(path).ngram_counts == model.ngram_counts
