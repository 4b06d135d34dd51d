"""Reading raw counts from a model, and building a model from counts."""

import gzip
from collections import Counter

import pytest
from conftest import CORPUS_C, assert_same_model, random_corpus, write_lines
from reference import ESTIMATORS, count_ngrams

import ngramc
from ngramc import Model

CORPUS = random_corpus(0, sentences=100)
COUNTS = count_ngrams(CORPUS, 3)
COUNT_LINES = [f"{' '.join(ngram)}\t{count}" for ngram, count in COUNTS.items()]
COUNT_TEXT = "".join(f"{line}\n" for line in COUNT_LINES)


@pytest.fixture(scope="module")
def model():
    return Model.train(CORPUS, 3)


def of_length(n):
    return {ngram: count for ngram, count in COUNTS.items() if len(ngram) == n}


@pytest.mark.parametrize("n", [1, 2, 3])
def test_counts_are_raw(n, model):
    expected = of_length(n)
    assert {ngram: count for ngram, count in model.ngrams(n) if count} == expected
    for ngram, count in expected.items():
        assert model.count(ngram) == model.count(" ".join(ngram)) == count


@pytest.mark.parametrize("ngram", ["zz", "w0 zz", "</s> <s>", "w0 <s>", "<unk>"])
def test_unseen_ngram_counts_zero(ngram, model):
    assert model.count(ngram) == 0


def test_unknown_word_does_not_borrow_the_count_of_unk():
    assert Model.train(["a <unk>"]).count("a zz") == 0


@pytest.mark.parametrize("k", [0, 1, 7, 10_000])
@pytest.mark.parametrize("n", [1, 2, 3])
def test_most_common(n, k, model):
    top = [(ngram, count) for ngram, count in model.most_common(n, k) if count]
    assert [count for _, count in top] == sorted(of_length(n).values(), reverse=True)[:k]
    assert all(COUNTS[ngram] == count for ngram, count in top)
    assert len(dict(top)) == len(top)


@pytest.mark.parametrize("n", [1, 2, 3])
def test_entries_hold_the_probabilities_and_backoffs_that_score(n, model):
    entries = list(model.entries(n))
    assert len(entries) == model.ngram_counts[n - 1]
    for ngram, logprob, backoff in entries:
        if ngram != ("<s>",):
            assert logprob == pytest.approx(model.logprob(ngram[-1], ngram[:-1]))
        if n < model.order:
            step = model.logprob("zz", ngram) - model.logprob("zz", ngram[1:])
            assert backoff == pytest.approx(step, abs=1e-5)


@pytest.mark.parametrize("n", [0, -1, 4])
def test_length_outside_the_model_is_refused(n, model):
    for ask in (model.ngrams, model.entries, lambda n: model.most_common(n, 1)):
        with pytest.raises(ValueError, match="3"):
            list(ask(n))


@pytest.mark.parametrize("ngram", ["", "w0 w0 w0 w0"])
def test_count_of_a_length_that_was_not_counted_is_refused(ngram, model):
    with pytest.raises(ValueError, match="3"):
        model.count(ngram)


@pytest.mark.parametrize("repeats", [254, 255, 256, 65_535, 65_536])
def test_counts_around_the_limits_of_small_integers(repeats, tmp_path):
    Model.train(["a b"] * repeats + ["a c"]).save(tmp_path / "model.ngc")
    model = Model.load(tmp_path / "model.ngc")
    assert [model.count(g) for g in ("a", "a b", "<s> a b")] == [repeats + 1, repeats, repeats]


def test_pruned_model_says_that_its_counts_are_gone():
    model = Model.train(CORPUS_C, prune=(0, 1))
    for ask in (
        lambda: model.count("the cat"),
        lambda: list(model.ngrams(2)),
        lambda: model.most_common(2, 1),
        lambda: model.smoothed("witten-bell"),
    ):
        with pytest.raises(ValueError, match="counts"):
            ask()


@pytest.mark.parametrize("name", ESTIMATORS)
def test_counts_give_the_model_of_their_text(name):
    model = Model.from_counts(COUNTS, smoothing=name)
    assert_same_model(model, Model.train(CORPUS, 3, smoothing=name))


@pytest.mark.parametrize("options", [{"order": 2}, {"order": 3, "prune": (0, 1, 2)}], ids=str)
def test_options_act_as_in_training(options):
    assert_same_model(Model.from_counts(COUNTS, **options), Model.train(CORPUS, **options))


def test_keys_may_be_text(model):
    assert_same_model(Model.from_counts({" ".join(g): c for g, c in COUNTS.items()}), model)


def test_keys_may_be_ids():
    model = Model.from_counts({(0, 1): 3, (0, 2): 1}, smoothing="mle")
    assert model.prob(1, [0]) == pytest.approx(0.75)


def test_longest_ngrams_alone_restore_the_shorter_ones():
    corpus = [sentence for sentence in CORPUS if len(sentence) > 1]
    counts = Counter(g for sentence in corpus for g in ngramc.ngrams(sentence, 3, pad=True))
    assert_same_model(Model.from_counts(counts), Model.train(corpus, 3))


def test_missing_ngram_gets_the_larger_sum_of_its_extensions():
    model = Model.from_counts({"a b": 2, "a c": 3, "c a": 1, "d b": 4, "d": 50})
    assert [model.count(word) for word in "abcd"] == [5, 6, 3, 50]


@pytest.mark.parametrize("name", ESTIMATORS[:-1])
def test_counts_that_no_text_could_give_still_sum_to_one(name):
    counts = {"a b c": 7, "a b": 1, "x y z": 1, "lone": 3, "b a": 2, "c": 1}
    model = Model.from_counts(counts, smoothing=name)
    for context in ("", "a", "b", "a b", "b a", "x", "x y", "y", "y z", "lone", "<s>"):
        total = sum(model.prob(token, context) for token in model.vocab)
        assert total == pytest.approx(1, abs=1e-5), context


def test_keys_that_normalise_alike_add_up():
    assert Model.from_counts({"The Cat": 2, "the  cat": 3}, lowercase=True).count("the cat") == 5


def test_counts_past_32_bits(tmp_path):
    lines = [f"a b\t{3 * 2**40}", f"a c\t{2**40 - 1}", "a c\t1"]
    built = Model.from_counts(write_lines(tmp_path / "counts.tsv", lines), smoothing="mle")
    built.save(tmp_path / "model.ngc")
    model = Model.load(tmp_path / "model.ngc")
    assert model.most_common(2, 1) == [(("a", "b"), 3 * 2**40)]
    assert model.count("a") == 2**42
    assert model.prob("b", "a") == pytest.approx(0.75)


@pytest.mark.parametrize("counts", [{"a": 2**64}, {"a b": 2**63, "a c": 2**63}, {"a": 2**63, " a": 2**63}], ids=str)
def test_counts_never_wrap_around(counts):
    with pytest.raises(ValueError, match="count"):
        Model.from_counts(counts)


SAVED_AS = {
    "clean": COUNT_TEXT,
    "BOM and CRLF": "\ufeff" + COUNT_TEXT.replace("\n", "\r\n"),
    "CR": COUNT_TEXT.replace("\n", "\r"),
    "no final newline": COUNT_TEXT.rstrip(),
    "blank lines and trailing spaces": "\n" + COUNT_TEXT.replace("\n", " \n\n"),
    "any line order": "\n".join(sorted(COUNT_LINES, reverse=True)),
    "repeated lines": "".join(f"{' '.join(ngram)}\t1\n" for ngram in COUNTS.elements()),
}


@pytest.mark.parametrize("variant", SAVED_AS)
def test_count_file(variant, model, tmp_path):
    (tmp_path / "counts.tsv").write_bytes(SAVED_AS[variant].encode())
    assert_same_model(Model.from_counts(tmp_path / "counts.tsv"), model)


def test_count_file_may_be_compressed_and_encoded(model, tmp_path):
    path = tmp_path / "counts.tsv.gz"
    path.write_bytes(gzip.compress(COUNT_TEXT.encode("utf-16")))
    assert_same_model(Model.from_counts(str(path), encoding="utf-16"), model)


@pytest.mark.parametrize("line", ["a b", "a b\t", "a b\tmany", "a b\t-3", "a b\t1.5", "\t3", "a\t1" + "0" * 20])
def test_bad_line_is_reported_with_its_file_and_number(line, tmp_path):
    path = write_lines(tmp_path / "counts.tsv", ["a\t1"] * 76 + [line, "b\t1"])
    with pytest.raises(ValueError, match=r"counts\.tsv\D+77|77\D.*counts\.tsv"):
        Model.from_counts(path)


@pytest.mark.parametrize("counts", [{}, {"a": -1}, {"": 1}, {"a " * 33: 1}], ids=str)
def test_bad_mapping_is_refused(counts):
    with pytest.raises(ValueError, match=r"\w+ \w+"):
        Model.from_counts(counts)


def test_fractional_count_is_not_rounded():
    with pytest.raises((TypeError, ValueError)):
        Model.from_counts({"a": 1.5})


def test_ngrams_of_a_sequence():
    assert list(ngramc.ngrams(["a", "b", "c"], 2)) == [("a", "b"), ("b", "c")]
    assert list(ngramc.ngrams(iter([1, 2]), 1)) == [(1,), (2,)]
    assert list(ngramc.ngrams(["a"], 2)) == []
    assert list(ngramc.ngrams(["a", "b"], 3, pad=True)) == [("<s>", "a", "b"), ("a", "b", "</s>")]
    with pytest.raises(ValueError, match="n"):
        list(ngramc.ngrams(["a"], 0))
