"""What ngramc writes, it reads back with the same scores, in every format."""

import pickle
import random

import pytest
from arpa_files import MODEL_A
from conftest import assert_same_model

import ngramc.kenlm
from ngramc import Model
from ngramc.interpolation import Interpolation
from ngramc.tasks import Classifier

PIECES = [
    *["a", "b", "c", "ab", "é", "É", "ß", "İ", "Σ", "σς", "猫", "が", "한", "😀", "-1", "0.5", "don't", ",", "!", "#"],
    *["%", "%20", "%25", "%0A", "%3CUNK>", "\\", "\\data\\", "\\end\\", "\\1-grams:"],
    *["<s>", "</s>", "<unk>", "<UNK>", "<S>", "</S>", "!ENTER", "!EXIT", "!!UNK"],
    *["e\u0301", "\u0301", "\u212b", "\u1112\u1161", "\u200b", "\ufeff", "\0", "\x01", "\x7f", "\udce9", "\ud800"],
]
SPACES = [*" " * 8, "", "", *"\t\v\f\r\n\x1c\x85\xa0\u2009\u2028\u3000"]
FORMATS = {
    "native": "m.ngc",
    "compressed": "m.ngc.gz",
    "arpa": "m.arpa",
    "kenlm": "m.klm",
    "kenlm-trie": "m.trie",
}


def odd_lines(rng, count, pieces=PIECES):
    return ["".join(rng.choice(pieces) + rng.choice(SPACES) for _ in range(rng.randint(1, 8))) for _ in range(count)]


def read_back(model, path):
    model.save(path)
    return Model.load(path)


def assert_same_scores(actual, expected, lines):
    ours, theirs = actual.token_scores_batch(lines), expected.token_scores_batch(lines)
    assert [column.tolist() for column in ours] == [column.tolist() for column in theirs]


@pytest.mark.filterwarnings("ignore:.*words that do not decode")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("tokenizer", ["whitespace", "ascii", "words", "chars"])
def test_odd_text_scores_the_same_from_every_file(tokenizer, lowercase, seed, tmp_path):
    rng = random.Random(f"{tokenizer} {lowercase} {seed}")
    pieces = [piece for piece in PIECES if piece != "\0" or seed % 2]
    corpus, unseen = odd_lines(rng, 40, pieces), odd_lines(rng, 40)
    options = rng.choice([{}, {"prune": (0, 1)}, {"min_count": 2}, {"smoothing": "witten-bell"}])
    model = Model.train(corpus, rng.randint(2, 4), tokenizer=tokenizer, lowercase=lowercase, **options)
    assert_same_scores(pickle.loads(pickle.dumps(model)), model, corpus + unseen)
    # KenLM's calls take markers literally, stop at a NUL, and keep a leading BOM.
    plain = odd_lines(rng, 40, [piece for piece in PIECES if piece.lower() not in ("<s>", "</s>", "\0", "\ufeff")])
    for format, name in FORMATS.items():
        if "kenlm" in format and (tokenizer in ("words", "chars") or lowercase or "\0" in "".join(model.vocab)):
            with pytest.raises(ValueError, match="KenLM"):
                model.save(tmp_path / name)
            continue
        loaded = read_back(model, tmp_path / name)
        assert (loaded.tokenizer, loaded.lowercase, loaded.ngram_counts) == (tokenizer, lowercase, model.ngram_counts)
        assert set(loaded.vocab) == set(model.vocab)
        assert_same_scores(loaded, model, corpus + unseen)
        assert_same_scores(pickle.loads(pickle.dumps(loaded)), model, corpus + unseen)
        stand_in = ngramc.kenlm.Model(tmp_path / name)
        assert list(map(stand_in.score, plain)) == model.score_batch(plain).tolist()
    model.save(tmp_path / "compact.ngc", compact=True)
    compact = Model.load(tmp_path / "compact.ngc")
    assert_same_scores(read_back(compact, tmp_path / "compact.arpa"), compact, corpus + unseen)


@pytest.mark.parametrize("tokenizer", ["whitespace", "ascii", "words", "chars"])
def test_odd_text_scores_the_same_from_a_classifiers_file_and_an_lstms(tokenizer, tmp_path):
    rng = random.Random(tokenizer)
    corpus, unseen = odd_lines(rng, 40, PIECES[:-2]), odd_lines(rng, 40)  # no surrogates in the corpus
    classifier = Classifier.train({"é\udce9": corpus[:20], 7: corpus[20:]}, tokenizer=tokenizer, lowercase=True)
    classifier.save(tmp_path / "m.zip")
    loaded = Classifier.load(tmp_path / "m.zip")
    assert list(map(loaded.probabilities, unseen)) == list(map(classifier.probabilities, unseen))
    pytest.importorskip("torch")
    from ngramc.neural import LSTMModel

    lstm = LSTMModel.train(corpus, tokenizer=tokenizer, lowercase=True, epochs=1, hidden=4, embedding=4, seed=0)
    lstm.save(tmp_path / "m.lstm")
    loaded = LSTMModel.load(tmp_path / "m.lstm")
    (tmp_path / "m.lstm").write_bytes(b"")
    assert loaded.score_batch(unseen).tolist() == lstm.score_batch(unseen).tolist()


@pytest.mark.filterwarnings("ignore:.*words that do not decode")
@pytest.mark.parametrize("seed", range(6))
def test_tokens_given_one_by_one_survive_arpa(seed, tmp_path):
    rng = random.Random(seed)
    tokens = [line.rstrip("\r\n") for line in odd_lines(rng, 30, PIECES[seed::3])] + PIECES
    corpus = [rng.choices(tokens, k=6) for _ in range(60)]
    model = Model.train(corpus, tokenizer=["whitespace", "ascii", "words"][seed % 3])
    loaded = read_back(model, tmp_path / "m.arpa")
    assert_same_model(loaded, model)
    assert_same_scores(loaded, model, corpus)


@pytest.mark.parametrize("name", ["m.ngc", "m.arpa"])
@pytest.mark.parametrize("seed", range(6))
def test_ids_keep_their_scores_and_the_length_of_their_distribution(seed, name, tmp_path):
    rng = random.Random(seed)
    corpus = [rng.choices(range(0, 60, 3), k=6) for _ in range(30)] + [[100 + seed]]
    model = Model.train(corpus, **[{}, {"min_count": 2}, {"prune": (1, 1, 1)}][seed % 3])
    loaded = read_back(model, tmp_path / name)
    assert_same_scores(loaded, model, [*corpus, [1, 2, 500]])
    assert list(loaded.vocab) == list(model.vocab)
    assert loaded.distribution([3]).tolist() == model.distribution([3]).tolist()


def test_ids_in_arpa_are_words_to_the_kenlm_module(tmp_path):
    model = Model.train([[5, 10, 0], [10, 200]])
    model.save(tmp_path / "m.arpa")
    assert ngramc.kenlm.Model(tmp_path / "m.arpa").score("5 10 7") == model.score([5, 10, 7])


@pytest.mark.parametrize("name", FORMATS.values())
def test_no_break_space_splits_as_it_did_in_training(name, tmp_path):
    line = "bonjour\u00a0! le café est chaud"
    model = Model.train([line])
    assert (
        read_back(model, tmp_path / name).score(line) == model.score(line) == model.score("bonjour ! le café est chaud")
    )
    assert ngramc.kenlm.Model(tmp_path / name).score(line) == model.score(line)


@pytest.mark.parametrize("name", ["m.arpa", "m.klm", "m.trie"])
def test_caller_may_split_otherwise_for_a_file_of_whitespace_words(name, tmp_path):
    model = Model.train(["bonjour !"])
    model.save(tmp_path / name)
    assert Model.load(tmp_path / name, tokenizer="words").score("bonjour!") == model.score("bonjour !")
    assert Model.load(tmp_path / name, tokenizer="ascii").tokenize("a\u00a0b") == ["a\u00a0b"]


@pytest.mark.parametrize(("text", "words"), [("prix 10\u00a0000 euros", 3), ("prix 10 000 euros", 4)])
def test_both_kinds_of_mixture_split_text_by_one_rule(text, words):
    line = "prix 10\u00a0000 euros"
    models = [Model.train([text], tokenizer="ascii"), Model.train(["prix en euros"])]
    for order in (models, models[::-1]):
        for mixture in (Model.mix(order), Interpolation(order, [0.5, 0.5])):
            assert [each.oov for each in mixture.token_scores(line)] == [False] * (words + 1)


# <UNK>


def unigrams_in_arpa(model, path, **options):
    model.save(path, **options)
    return [line.split("\t")[1] for line in path.read_text().split("\\2-grams")[0].splitlines() if "\t" in line]


@pytest.mark.parametrize("options", [{}, {"tokenizer": "words"}, {"vocab": ["go", "home", "<UNK>"]}, {"max_vocab": 2}])
def test_upper_case_unk_is_trained_as_the_unknown_word(options, tmp_path):
    corpus = ["go <UNK> home", "<UNK> <UNK>"]
    model = Model.train(corpus, **options)
    assert_same_model(model, Model.train([line.lower() for line in corpus], **options))
    assert model.count("go <UNK>") == 1
    assert unigrams_in_arpa(model, tmp_path / "m.arpa") == ["go", "home", "<UNK>", "<s>", "</s>"]
    assert "\tgo <UNK> home\n" in (tmp_path / "m.arpa").read_text()
    assert_same_model(Model.load(tmp_path / "m.arpa"), model)


def test_spelling_of_unk_passes_to_every_model_made_from_it(tmp_path):
    (tmp_path / "given.arpa").write_text(MODEL_A.replace("<unk>", "<UNK>"))
    trained, other = Model.train(["go <UNK> home"]), Model.train(["a b"])
    trained.save(tmp_path / "compact.ngc", compact=True)
    for model in (
        Model.load(tmp_path / "given.arpa"),
        Model.load(tmp_path / "given.arpa", tokenizer="words"),
        Model.load(tmp_path / "compact.ngc"),
        Model.from_counts({"go <UNK>": 2}),
        Model.train(["go <UNK> home"], memory=1),
        read_back(trained, tmp_path / "m.ngc"),
        pickle.loads(pickle.dumps(trained)),
        trained.smoothed("witten-bell"),
        trained.pruned(threshold=1e-3),
        Model.merge([other, trained]),
        Model.mix([other, trained]),
    ):
        assert unigrams_in_arpa(model, tmp_path / "m.arpa")[-3] == "<UNK>"


@pytest.mark.parametrize("unk", ["<unk>", "<UNK>", "[unk]", "%20"])
@pytest.mark.parametrize("corpus", [["go <UNK> home"], [["New York", "<unk>"]], [[3, "<unk>", 4]]])
def test_caller_spells_unk(unk, corpus, tmp_path):
    model = Model.train(corpus)
    assert unigrams_in_arpa(model, tmp_path / "m.arpa", unk=unk)[-3] == unk
    loaded = Model.load(tmp_path / "m.arpa")
    assert_same_model(loaded, model)
    assert unigrams_in_arpa(loaded, tmp_path / "m.arpa")[-3] == unk


@pytest.mark.parametrize(("name", "unk"), [*(("m.arpa", unk) for unk in ("go", "<s>", "", "a b", 0)), ("m.ngc", "x")])
def test_impossible_spelling_of_unk_is_refused(name, unk, tmp_path):
    with pytest.raises(ValueError, match="unk"):
        Model.train(["go home"]).save(tmp_path / name, unk=unk)
    assert not list(tmp_path.iterdir())
