"""The compact file: the same n-grams with nearly the same numbers, in less room."""

import math
import pickle
import random
from collections import Counter

import numpy as np
import pytest
from conftest import assert_matches_reference, assert_same_model, random_corpus, run_python
from reference import ESTIMATORS, Reference

from ngramc import Model
from ngramc._formats.codebooks import Codebook, Tally, tallied

SMALL = random_corpus(0, sentences=25, words=8)
QUERIES = SMALL[:10] + random_corpus(1, sentences=20, words=10, max_length=40)
WIDE = random_corpus(2, sentences=8000, words=3000, max_length=20)
WIDE_QUERIES = WIDE[:300] + random_corpus(3, sentences=1500, words=3100, max_length=20)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "compact.ngc"


def compacted(model, path, **options):
    model.save(path, compact=True)
    return Model.load(path, **options)


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """A model with long runs and more distinct values than codes, its compact form, and that one's file."""
    model, path = Model.train(WIDE, order=4), tmp_path_factory.mktemp("compact") / "wide.ngc"
    return model, compacted(model, path), path


def assert_same_scores(actual, expected, sentences, tolerance=0):
    actual, expected = actual.token_scores_batch(sentences), expected.token_scores_batch(sentences)
    np.testing.assert_array_equal(actual.length, expected.length)
    np.testing.assert_allclose(actual.logprob, expected.logprob, rtol=0, atol=tolerance)


@pytest.mark.parametrize("verify", [True, False])
@pytest.mark.parametrize(
    "options",
    [
        *({"order": order} for order in (1, 2, 7, 32)),
        *({"smoothing": name} for name in ESTIMATORS),
        {"prune": (0, 1, 100)},
        {"prune": (0, 100, 100)},
        {"vocab": ["w0", "never"], "lowercase": True, "tokenizer": "words"},
    ],
    ids=str,
)
def test_model_with_few_distinct_values_is_exact(options, verify, path):
    model = Model.train([*SMALL, ["w1"] * 40], **options)
    compact = compacted(model, path, verify=verify)
    assert_same_scores(compact, model, QUERIES)
    assert [compact.logprob("w1", query) for query in QUERIES] == [model.logprob("w1", query) for query in QUERIES]
    assert_same_model(compact, model)
    assert repr(compact) == repr(model)
    assert (compact.smoothing, compact.lowercase) == (model.smoothing, model.lowercase)


def test_scores_match_the_reference(path):
    assert_matches_reference(compacted(Model.train(SMALL), path), Reference(SMALL, 3), QUERIES)


def test_quantised_model_has_every_ngram_and_nearly_the_same_scores(wide):
    model, compact, _ = wide
    assert_same_scores(compact, model, WIDE + WIDE_QUERIES, tolerance=0.05)
    assert compact.evaluate(WIDE_QUERIES).perplexity == pytest.approx(model.evaluate(WIDE_QUERIES).perplexity, 1e-3)
    assert list(compact.entries(1)) == list(model.entries(1))


def test_file_takes_under_five_bytes_an_ngram(wide):
    model, _, path = wide
    assert path.stat().st_size < 5 * sum(model.ngram_counts)


@pytest.mark.parametrize("smoothing", ESTIMATORS)
def test_every_estimator_keeps_its_zeros_and_infinities(smoothing, path):
    model = Model.train(WIDE[:3000], smoothing=smoothing)
    compact = compacted(model, path)
    assert_same_scores(compact, model, WIDE_QUERIES, tolerance=0.05)
    before, after = (np.array([entry[1:] for entry in each.entries(2)]) for each in (model, compact))
    special = np.isin(before, [-math.inf, -99, 0])
    np.testing.assert_array_equal(after[special], before[special])


def test_advance_agrees_with_score(wide):
    _, compact, _ = wide
    for sentence in WIDE_QUERIES[200:400]:
        state, total = compact.start(), 0
        for token in [*sentence, "</s>"]:
            logprob, state = compact.advance(state, token)
            total += logprob
        assert total == pytest.approx(compact.score(sentence), abs=1e-4)


@pytest.mark.parametrize("spread", ["even", "low", "high", "middle"])
def test_long_run_of_ids_is_searched_however_its_keys_lie(spread, path):
    ids = np.arange(1, 60_000, dtype=np.uint32)
    by_key = ids[np.argsort((ids + np.uint32(1)) * np.uint32(0x9E3779B1))]
    chosen = {"even": ids[::12], "low": by_key[:5000], "high": by_key[-5000:], "middle": by_key[27_000:32_000]}[spread]
    model = Model.train([[0, int(word)] for word in chosen] + [ids], order=2)
    queries = np.column_stack([np.zeros_like(ids), ids])
    assert_same_scores(compacted(model, path), model, queries)


def test_ids_outside_the_vocabulary_stay_unknown(path):
    model = Model.train([[5, 900, 7], [5, 7, 7, 0]], vocab=[0, 5, 7, 900])
    compact = compacted(model, path)
    assert_same_scores(compact, model, [[5, 900, 7], [6, 5, 7], [1000, 0]])
    assert_same_model(compact, model)
    assert 6 not in compact


def test_imported_model_keeps_its_odd_entries(path):
    arpa = path.with_suffix(".arpa")
    arpa.write_text(
        "\\data\\\nngram 1=4\nngram 2=3\nngram 3=1\n\n\\1-grams:\n-99 <s> -0.3\n-0.6 </s>\n-0.5 a -0.2\n-0.5 b -0.1\n\n"
        "\\2-grams:\n-0.2 <s> a 0.25\n-0.3 a b -99\n-0.25 b </s>\n\n\\3-grams:\n-0.1 b a b\n\n\\end\\\n"
    )
    model = Model.load(arpa)
    compact = compacted(model, path)
    assert compact.score_batch(["zz", "a a"]).tolist() == pytest.approx([-100.9, -1.45])
    assert_same_scores(compact, model, ["b a b", "a b a", "a b"])
    assert_same_model(compact, model)
    assert (compact.tokenizer, compact.smoothing) == ("ascii", None)


@pytest.mark.parametrize("smoothing", ESTIMATORS)
def test_exact_model_predicts_as_its_original_does(smoothing, path):
    model = Model.train(SMALL, smoothing=smoothing)
    compact = compacted(model, path, verify=False)
    for prompt in ["", "w0", "w1 w0", "zz"]:
        np.testing.assert_allclose(compact.distribution(prompt), model.distribution(prompt), rtol=1e-6)
        assert compact.predict(prompt) == [(token, pytest.approx(p, rel=1e-12)) for token, p in model.predict(prompt)]
    assert compact.beam_search("w0") == model.beam_search("w0")


def test_quantised_model_samples_what_it_scores(wide):
    _, compact, _ = wide
    scored = {token: compact.prob(token, "<s> w0") for token in compact.vocab}
    assert compact.distribution("<s> w0").tolist() == pytest.approx(list(scored.values()), rel=1e-4)
    assert sum(scored.values()) == pytest.approx(1, abs=0.02)
    drawn = Counter(compact.sample_batch(40_000, "w0", max_tokens=1, seed=0))
    for token, probability in compact.predict("w0", 5):
        assert probability == pytest.approx(scored[token], rel=1e-4)
        assert drawn["" if token == "</s>" else token] / 40_000 == pytest.approx(probability, abs=0.007)


def test_records_are_the_same_when_packed_in_many_parts(wide, path, monkeypatch):
    monkeypatch.setattr("ngramc._formats.compacting._PART_RECORDS", 992)
    monkeypatch.setattr("ngramc._formats.compacting._PAGE", 70)
    wide[0].save(path, compact=True)
    assert path.read_bytes() == wide[2].read_bytes()


def test_plain_file_of_a_compact_model_scores_the_same(wide, path):
    _, compact, _ = wide
    compact.save(path)
    assert_same_scores(Model.load(path), compact, WIDE_QUERIES)


def test_arpa_file_of_a_compact_model_scores_the_same_in_kenlm(wide, kenlm, tmp_path):
    _, compact, _ = wide
    compact.save(tmp_path / "model.arpa")
    peer = kenlm.Model(str(tmp_path / "model.arpa"))
    expected = [peer.score(" ".join(sentence)) for sentence in WIDE_QUERIES]
    np.testing.assert_allclose(compact.score_batch(WIDE_QUERIES), expected, atol=1e-3)


def test_saving_again_gives_the_same_bytes(wide, path):
    model, compact, first = wide
    for each in (model, compact):
        each.save(path, compact=True)
        assert path.read_bytes() == first.read_bytes()


def test_pickle_by_value_keeps_the_scores_and_the_size(wide, tmp_path):
    model, compact, first = wide
    data = pickle.dumps(compacted(model, tmp_path / "unmapped.ngc.gz"))
    assert 0 < len(data) - first.stat().st_size < 1000
    assert_same_scores(pickle.loads(data), compact, WIDE_QUERIES)


def test_counts_are_refused_with_the_reason(wide):
    with pytest.raises(ValueError, match="compact"):
        wide[1].count("w0")


@pytest.mark.parametrize("name", ["model.arpa", "model.ARPA.gz"])
def test_arpa_name_is_refused_and_its_file_is_kept(name, tmp_path, model_c):
    (tmp_path / name).write_text("old")
    with pytest.raises(ValueError, match="ARPA file, which cannot be compact"):
        model_c.save(tmp_path / name, compact=True)
    assert (tmp_path / name).read_text() == "old"


def test_damaged_file_is_refused_or_if_unverified_is_safe(path):
    Model.train(WIDE[:200], order=4).save(path, compact=True)
    program = """
        import pathlib, random, sys
        from ngramc import Model

        path, rng, refused, walked = pathlib.Path(sys.argv[1]), random.Random(0), 0, 0
        data, loaded = path.read_bytes(), Model.load(path)
        sentences = [ngram for ngram, _, _ in loaded.entries(4)]
        body = 32 + int.from_bytes(data[12:16], "little")
        for attempt in range(150):
            damaged, length = bytearray(data), rng.choice([1, 4, 64, 2000])
            at = rng.randrange(body, len(data) - length)
            damaged[at : at + length] = rng.choice([rng.randbytes(length), bytes(length), b"\\xff" * length])
            copy = path.with_name(f"{attempt}.ngc")
            copy.write_bytes(damaged)
            try:
                Model.load(copy)
                assert damaged == data
            except ValueError:
                refused += 1
            try:
                model = Model.load(copy, verify=False)
                model.score_batch(sentences, threads=1)
                for sentence in sentences[::20]:
                    model.prob("w0", sentence)
                model.predict("w0")
                model.sample_batch(20, seed=0, threads=1)
                walked += bool(list(model.entries(4)))
            except ValueError:
                pass
        print(refused, walked)
    """
    refused, walked = map(int, run_python(program, path).split())
    assert refused > 100
    assert 0 < walked < 150


def test_codebook_keeps_special_values_and_outliers_apart():
    rng = random.Random(0)
    special = [-math.inf, -1e30, -99.001, -99, -98.999, -1e-9, 0, 1e-9]
    values = np.array([*special, *(-rng.expovariate(1) for _ in range(20_000))], np.float32)
    tally = Tally()
    for part in np.array_split(values, 3):
        tally.add(tallied(part))
    codebook = Codebook.fit(tally, 8)
    decoded = codebook.means[codebook.encode(values)]
    np.testing.assert_array_equal(decoded[: len(special)][[0, 1, 3, 6]], values[[0, 1, 3, 6]])
    errors = decoded[1:] - values[1:]
    assert abs(errors).max() < 0.05
    assert abs(errors.mean()) < 1e-6
    assert errors.std() < 0.01
