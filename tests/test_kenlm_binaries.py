"""Every kind of file that build_binary writes scores as it does in KenLM."""

import contextlib
import gzip
import pickle
import random

import pytest
from arpa_files import QUERIES, assert_scores_alike
from conftest import as_lines, assert_same_model, random_corpus
from kenlm_output import EXPORTED, LAYOUTS, PHRASES, kenlm_output

from ngramc import Model
from ngramc._formats import kenlm_trie, kenlm_writer
from ngramc._formats.kenlm_file import KenlmOptions
from ngramc._stores.probing import word_hashes


@pytest.fixture
def binary_of(tmp_path):
    return lambda source, layout: kenlm_output(source, layout, tmp_path)


@pytest.mark.parametrize("order", [2, 3, 6])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_random_models_score_as_in_kenlm(layout, order, kenlm, binary_of, monkeypatch):
    monkeypatch.setattr(kenlm_trie, "_TASK_RECORDS", 50)
    binary = binary_of(f"random-{order}", layout)
    model = Model.load(binary)
    assert_scores_alike(model, kenlm.Model(str(binary)), QUERIES)
    for line in QUERIES[:30]:
        state, total = model.start(), 0
        for word in [*line.split(), "</s>"]:
            logprob, state = model.advance(state, word)
            total += logprob
        assert total == pytest.approx(model.score(line), abs=1e-4)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_pruned_model_of_lmplz_scores_as_in_kenlm(layout, kenlm, binary_of):
    binary = binary_of("upper-unk", layout)
    assert_scores_alike(Model.load(binary), kenlm.Model(str(binary)), [*PHRASES, "w0 <UNK> w1"])


def test_probing_file_with_rest_costs(kenlm, binary_of):
    binary = binary_of("rest-costs", "probing")
    assert_scores_alike(Model.load(binary), kenlm.Model(str(binary)), QUERIES)


@pytest.mark.parametrize("marker", ["bos", "eos"])
@pytest.mark.parametrize("layout", ["probing", "trie", "-v trie"])
def test_missing_marker_acts_as_unk(layout, marker, kenlm, binary_of):
    binary = binary_of(f"a-no-{marker}", f"-s {layout}")
    model = Model.load(binary)
    assert_scores_alike(model, kenlm.Model(str(binary)), ["a b", "zz a zz", "c", ""])
    assert model.score("<s> a b </s>", bos=False, eos=False) == model.score("a b")


@pytest.mark.parametrize("layout", ["trie", "-a 64 trie"])
def test_trie_becomes_the_full_model(layout, binary_of, tmp_path):
    arpa, binary = binary_of("exported", "arpa"), binary_of("exported", layout)
    model = Model.load(binary)
    binary.write_bytes(b"")
    assert_same_model(model, Model.load(arpa))
    model.save(tmp_path / "again.arpa")
    assert (tmp_path / "again.arpa").read_bytes() == arpa.read_bytes()


@pytest.mark.parametrize("most_cut", [None, 3, 255])
def test_trie_with_long_and_lopsided_runs_is_scored_without_unpacking(most_cut, tmp_path, monkeypatch):
    words = [f"w{rank}" for rank in range(3000)]
    by_number = [words[index] for index in word_hashes([word.encode() for word in words]).argsort()]
    # Guessing a word's place fails in these runs, whose words are bunched at one end.
    bunched = [*(f"{word} low" for word in by_number[:400]), *(f"{word} high" for word in by_number[-400:])]
    lines = [*as_lines(random_corpus(5, sentences=4000, words=3000)), *words, *bunched]
    source = Model.train(lines, 4, prune=(0, 0, 0, 1))
    with open(tmp_path / "m.trie", "wb") as file:
        kenlm_writer.write(file, source._contents, KenlmOptions(is_trie=True, most_cut=most_cut))
    monkeypatch.delattr(kenlm_trie, "_tables")
    model = Model.load(tmp_path / "m.trie")
    queries = [*lines, *(f"{word} {last}" for word in words for last in ("low", "high", "w0"))]
    ours, expected = model.token_scores_batch(queries), source.token_scores_batch(queries)
    assert (ours.logprob.tolist(), ours.length.tolist()) == (expected.logprob.tolist(), expected.length.tolist())
    assert [model.prob("low", word) for word in words] == [source.prob("low", word) for word in words]
    assert list(model.vocab) == list(source.vocab)


def test_probing_file_lists_its_words(binary_of):
    model = Model.load(binary_of("a", "probing"))
    assert list(model.vocab) == ["<unk>", "<s>", "</s>", "a", "b"]
    assert [model.vocab.index(token) for token in model.vocab] == [0, 1, 2, 3, 4]
    assert (model.order, model.ngram_counts, "a" in model, "zz" in model) == (2, (5, 3), True, False)
    assert (model.prob("<s>"), model.logprob("b", "a")) == (0, pytest.approx(-0.3))
    assert model.evaluate(["a b"]).perplexity == pytest.approx(1.778, abs=1e-3)


def saved(model, path, **options):
    model.save(path, **options)
    return Model.load(path).score_batch(QUERIES).tolist()


SCORING_CALLS = {
    "score": lambda model, _: (model.score("w0 w1 zz"), model.score(["w0", "w1"]), model.perplexity("w2")),
    "token_scores": lambda model, _: model.token_scores("<s> w0 </s> é"),
    "batch": lambda model, _: model.perplexity_batch(QUERIES * 60, threads=2).tolist(),
    "evaluate": lambda model, _: model.evaluate(QUERIES),
    "prob": lambda model, _: [model.prob(token, "<s> w0") for token in ("w1", "<s>", "</s>", "zz")],
    "facts": lambda model, _: (repr(model).split()[-2:], len(model.vocab), "w0" in model, "w0" in model.vocab),
}
LISTING_CALLS = {
    "entries": lambda model, _: set(model.entries(2)),
    "distribution": lambda model, _: model.distribution("w0").tolist(),
    "predict": lambda model, _: model.predict("w0", prefix="w1"),
    "sample": lambda model, _: (model.sample("w0", seed=1), model.sample_batch(3, top_k=3, seed=1)),
    "states": lambda model, _: model.distribution_batch([model.advance(model.start(), "w0")[1], "w1 w0"]).tolist(),
    "restricted": lambda model, _: model.restricted(["w0", "w1"]).score_batch(QUERIES).tolist(),
    "beam_search": lambda model, _: model.beam_search("w0"),
    "top_k": lambda model, _: model.evaluate(QUERIES[:9], top_k=3),
    "pruned": lambda model, _: 250 < sum(model.pruned(max_ngrams=300).ngram_counts) <= 300,
    "mix": lambda model, _: Model.mix([model, model]).score_batch(QUERIES).tolist(),
    "arpa": lambda model, folder: saved(model, folder / "out.arpa"),
    "native": lambda model, folder: saved(model, folder / "out.ngc"),
    "compact": lambda model, folder: saved(model, folder / "out.ngc", compact=True),
}
COUNTING_CALLS = {
    "count": lambda model, _: model.count("w0"),
    "ngrams": lambda model, _: model.ngrams(1),
    "most_common": lambda model, _: model.most_common(1),
    "smoothed": lambda model, _: model.smoothed("witten-bell"),
    "merge": lambda model, _: Model.merge([model, model]),
}


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        (None, None),
        ("trie", None),
        ("probing", "only hashes"),
        ("-v trie", "no words"),
        ("-v probing", "no words|hashes"),
    ],
)
def test_each_method_gives_the_source_models_result_or_a_clear_error(layout, cause, binary_of, tmp_path):
    if layout:
        source, model = Model.load(binary_of("exported", "arpa")), Model.load(binary_of("exported", layout))
    else:
        source = Model.train(EXPORTED, 4, tokenizer="ascii")
        source.save(tmp_path / "model.arpa")
        model = Model.load(tmp_path / "model.arpa")
    for name, call in (SCORING_CALLS | LISTING_CALLS | COUNTING_CALLS).items():
        if name in COUNTING_CALLS or (cause and name in LISTING_CALLS):
            with pytest.raises(ValueError, match="needs counts" if name in COUNTING_CALLS else cause):
                call(model, tmp_path)
            assert not cause or not list(tmp_path.glob("*out*"))
        else:
            assert call(model, tmp_path) == call(source, tmp_path), name


@pytest.mark.parametrize("layout", ["probing", "-v probing", "trie", "-v trie"])
def test_model_pickles_with_or_without_its_file(layout, binary_of):
    binary = binary_of("a", layout)
    model = Model.load(binary, mmap=True, tokenizer="chars")
    state = pickle.loads(pickle.dumps(model.advance(model.start(), "a")[1]))
    copies = [pickle.loads(pickle.dumps(model))]
    assert binary.name.encode() in pickle.dumps(model)
    binary.unlink()
    copies.append(pickle.loads(pickle.dumps(model)))
    for copy in copies:
        assert (copy.score("ab"), copy.advance(state, "b")[0]) == pytest.approx((-0.75, -0.3))


@pytest.mark.parametrize("layout", ["probing", "trie"])
def test_tokenizer_finds_words_that_are_not_in_nfc(layout, binary_of):
    binary = binary_of("a-nfd", layout)
    assert "\u00e9" not in Model.load(binary)
    assert Model.load(binary, tokenizer="whitespace").score("a \u00e9") == pytest.approx(-0.75)


@pytest.mark.parametrize("layout", ["probing", "trie"])
def test_compressed_binary(layout, binary_of):
    binary = binary_of("a", layout)
    binary.write_bytes(gzip.compress(binary.read_bytes()))
    assert Model.load(binary).score("a b") == pytest.approx(-0.75)


@pytest.mark.parametrize("layout", ["probing", "-v probing", "trie", "-v -q 3 -b 3 -a 9 trie"])
def test_cut_file_never_loads(layout, binary_of, tmp_path):
    data = binary_of("a", layout).read_bytes()
    for size in range(len(data)):
        (tmp_path / f"cut{size}").write_bytes(data[:size])
        with pytest.raises(ValueError, match=f"cut{size}"):
            Model.load(tmp_path / f"cut{size}")


@pytest.mark.parametrize("layout", ["probing", "trie", "-v trie", "-q 10 -b 7 -a 22 trie"])
def test_damaged_file_is_refused_or_scores(layout, binary_of, tmp_path):
    data, rng, refused = binary_of("random-3", layout).read_bytes(), random.Random(0), 0
    for attempt in range(150):
        damaged = bytearray(data)
        start, size = rng.randrange(rng.choice([160, 1000, len(data)])), rng.choice([1, 1, 8, 200])
        damaged[start : start + size] = rng.choice([rng.randbytes(size), bytes(size), b"\xff" * size])
        (tmp_path / f"damaged{attempt}").write_bytes(damaged)
        try:
            model = Model.load(tmp_path / f"damaged{attempt}")
        except ValueError as error:
            assert f"damaged{attempt}" in str(error)
            refused += 1
        else:
            assert len(model.score_batch(QUERIES)) == len(QUERIES)
            with contextlib.suppress(ValueError):
                model.predict("w0")
    assert refused > 20


@pytest.mark.parametrize("layout", ["probing", "trie"])
def test_joined_files_are_refused(layout, binary_of, tmp_path):
    (tmp_path / "two").write_bytes(2 * binary_of("a", layout).read_bytes())
    with pytest.raises(ValueError, match="several files joined"):
        Model.load(tmp_path / "two")


def test_trie_is_explained_as_its_source_is(tmp_path):
    Model.train(PHRASES, 4).save(tmp_path / "m.arpa")
    source = Model.load(tmp_path / "m.arpa")
    source.save(tmp_path / "m.trie")
    trie = Model.load(tmp_path / "m.trie")
    words = " ".join(PHRASES[:20]).split()
    for end in range(3, len(words)):
        assert trie.explain(words[end], words[end - 3 : end]) == source.explain(words[end], words[end - 3 : end])
