"""Classifying by character models."""

import io
import json
import os
import pickle
import random
import zipfile
from pathlib import Path
from pydoc_data.topics import topics as documentation

import numpy as np
import pytest
from conftest import as_lines, assert_same_model, random_corpus, write_lines
from reference import Reference

from ngramc import Model, smoothing
from ngramc.tasks import Classifier

CORPORA = {
    "en": ["the cat sat on the mat", "where is the station", "this is a small house"],
    "fr": ["le chat est sur le tapis", "où est la gare", "c'est une petite maison"],
    "../ру\n": ["кот сидит на ковре", "где вокзал", "это маленький дом"],
}
TEXTS = ["THE SMALL CAT", "la petite gare", "маленький кот"]


@pytest.fixture(scope="module")
def classifier():
    return Classifier.train(CORPORA)


def test_predictions(classifier):
    assert classifier.labels == tuple(CORPORA)
    assert classifier.predict_batch(iter(TEXTS)) == [classifier.predict(text) for text in TEXTS] == list(CORPORA)
    assert classifier.predict_batch([]) == []
    assert classifier.probabilities_batch([]).shape == (0, 3)


def test_probabilities_follow_bayes_rule_over_one_vocabulary(classifier):
    vocab = {character for lines in CORPORA.values() for character in "".join(lines)}
    references = [Reference([list(line) for line in lines], 4, vocab=vocab) for lines in CORPORA.values()]
    likelihoods = np.array([10 ** reference.score(list("est")) for reference in references])
    assert classifier.probabilities_batch(["est"])[0] == pytest.approx(likelihoods / likelihoods.sum(), rel=1e-4)
    assert list(classifier.probabilities("est")) == [classifier.labels[i] for i in np.argsort(-likelihoods)]


def test_long_blank_and_foreign_texts(classifier):
    rows = classifier.probabilities_batch(["the cat " * 10_000, "", "😀", "😀" * 500])
    assert rows.sum(axis=1) == pytest.approx(1)
    assert rows[0, 0] == 1
    assert rows[2] == pytest.approx(rows[3])
    assert Classifier.train(CORPORA, smoothing="mle").probabilities("tкt") == dict.fromkeys(CORPORA, 1 / 3)


def test_one_text_gets_its_row_of_a_batch(classifier):
    texts = [*TEXTS, "", "la 😀 gare", "est\nthe\n"]
    for text, row in zip(texts, classifier.probabilities_batch(texts), strict=True):
        assert classifier.probabilities(text) == pytest.approx(dict(zip(CORPORA, row, strict=True)), rel=1e-5)


@pytest.mark.parametrize("estimator", [*smoothing.NAMES, smoothing.KneserNey(interpolate=False)], ids=str)
@pytest.mark.parametrize(("order", "extra"), [(1, []), (3, []), (3, ["w1 <unk> w2"])])
def test_scores_are_those_of_models_that_hold_every_word(estimator, order, extra):
    corpora = {label: as_lines(random_corpus(label, 30, 15 + 20 * label)) for label in range(3)}
    corpora[0] += ["only here", *extra]
    vocab = {word for lines in corpora.values() for line in lines for word in line.split()}
    texts = [*as_lines(random_corpus(9, 40, 70)), *corpora[0][-3:], "", "zz only zz"]
    expected = []
    for lines in corpora.values():
        model = Model.train(lines, order, smoothing=estimator, vocab=vocab)
        expected.append([sum(each.logprob for each in model.token_scores(text) if not each.oov) for text in texts])
    trained = Classifier.train(corpora, order, smoothing=estimator, tokenizer="whitespace")
    assert trained._logprobs(texts, None) == pytest.approx(np.transpose(expected), abs=1e-4)
    assert "only" not in trained.models[1]


def test_an_unseen_letter_counts_for_the_labels_of_its_script():
    corpora = {"en": CORPORA["en"], "ru": ["кот сидит на ковре", "python"], "zh": ["我用毛笔", "猫 在 on 桌子上"]}
    languages = Classifier.train(corpora)
    assert languages.predict_batch(["写代码", "ЮЖ", "我用 Python 写代码"]) == ["zh", "ru", "zh"]
    assert languages.probabilities("写代码")["zh"] > 0.999
    assert languages.probabilities("😀") == pytest.approx(languages.probabilities("مرحبا"))


def test_version_1_goes_on_ignoring_unseen_letters(tmp_path):
    old = Classifier.load(Path(__file__).parent / "models/v1-classifier.zip")
    old.save(tmp_path / "again")
    for copy in (old, Classifier.load(tmp_path / "again"), pickle.loads(pickle.dumps(old))):
        assert copy.probabilities("ющж") == pytest.approx(old.probabilities("😀"))


def test_none_of_these(classifier):
    texts = ["where is the cat", "مرحبا بالعالم", "где кот", "😀"]
    expected = ["en", None, "../ру\n", None]
    assert classifier.predict_batch(texts, min_fit=0) == [classifier.predict(t, min_fit=0) for t in texts] == expected
    assert classifier.predict(texts[0], min_fit=20) is None
    english = Classifier.train({"en": " ".join(documentation.values()).splitlines()})
    texts = ["this is a small house on the other side", "das ist ein kleines Haus auf der anderen Seite"]
    assert english.predict_batch(texts, min_fit=0) == ["en", None]
    topics = Classifier.train({"pets": ["a cat sat", "a dog sat"] * 9, "food": ["hot tea"] * 9}, 1, tokenizer="words")
    assert topics.predict_batch(["a cat", "stocks fell sharply"], min_fit=0) == ["pets", None]
    with pytest.raises(ValueError, match="min_fit"):
        classifier.predict("a", min_fit="high")


def test_ids_are_refused_since_only_text_can_be_labelled():
    with pytest.raises(TypeError, match="hold ids"):
        Classifier.train({"low": [[1, 2]], "high": [[8, 9]]})


def test_every_kind_of_corpus(classifier, tmp_path):
    en, fr, ru = CORPORA.values()
    path = write_lines(tmp_path / "en.txt", en)
    for corpora in ([path, io.BytesIO("\r\n".join(fr).encode()), iter(ru)], [iter([path]), tuple(fr), np.array(ru)]):
        trained = Classifier.train(dict(zip(CORPORA, corpora, strict=True)))
        for label in CORPORA:
            assert_same_model(trained.models[label], classifier.models[label])


def test_save_and_load(classifier, tmp_path):
    classifier.save(tmp_path / "languages")
    assert os.listdir(tmp_path) == ["languages"]
    for copy in (Classifier.load(tmp_path / "languages"), pickle.loads(pickle.dumps(classifier))):
        assert copy.labels == classifier.labels
        assert copy.probabilities_batch(TEXTS).tolist() == classifier.probabilities_batch(TEXTS).tolist()


def test_integer_labels_and_words(tmp_path):
    corpora = {np.int64(0): ["bad film", "dull film"], np.int64(1): ["good film", "fine film"]}
    Classifier.train(corpora, 1, tokenizer="words").save(tmp_path / "c")
    assert Classifier.load(tmp_path / "c").predict_batch(["Good!", "so dull"]) == [1, 0]


def test_a_failed_save_keeps_the_old_file(classifier, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    path = write_lines(tmp_path / "c", ["old"])
    monkeypatch.setattr(Model, "save", fail)
    with pytest.raises(OSError, match="No space"):
        classifier.save(path)
    assert (os.listdir(tmp_path), path.read_text()) == (["c"], "old\n")


def test_a_damaged_file_is_refused_or_harmless(classifier, tmp_path):
    path, rng = tmp_path / "c", random.Random(0)
    classifier.save(path)
    whole = path.read_bytes()
    for place in [*rng.sample(range(len(whole)), 30), *range(len(whole) - 80, len(whole))]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x88]) + whole[place + 1 :])
        try:
            assert Classifier.load(path).probabilities("est") == classifier.probabilities("est")
        except ValueError as error:
            assert str(path) in str(error)


def test_other_files_are_refused(classifier, model_c, tmp_path):
    model_c.save(tmp_path / "model")
    (tmp_path / "pickle").write_bytes(pickle.dumps(classifier))
    with zipfile.ZipFile(tmp_path / "newer", "w") as archive:
        archive.writestr("classifier.json", json.dumps({"version": 3}))
    for name, message in [("model", "Classifier.save"), ("pickle", "Classifier.save"), ("newer", "newer ngramc")]:
        with pytest.raises(ValueError, match=message):
            Classifier.load(tmp_path / name)
    with pytest.raises(FileNotFoundError):
        Classifier.load(tmp_path / "absent")


@pytest.mark.parametrize(
    ("corpora", "message"),
    [
        ({}, "at least one label"),
        ([["a"], ["b"]], "label: corpus"),
        ({("a", 1): ["a"]}, "str or an int"),
        ({"en": ["a"], "fr": []}, "'fr'"),
        ({"en": "some English text"}, "list of sentences"),
    ],
)
def test_bad_corpora(corpora, message):
    with pytest.raises((TypeError, ValueError, FileNotFoundError), match=message):
        Classifier.train(corpora)


def test_wrong_shapes(classifier):
    with pytest.raises(TypeError, match="predict_batch"):
        classifier.predict(TEXTS)
    with pytest.raises(TypeError, match="list of str"):
        classifier.predict_batch("the cat")
    with pytest.raises(ValueError, match="one vocabulary"):
        Classifier({"a": Model.train(["a"]), "b": Model.train(["b"])})


def test_a_borrowed_word_does_not_outweigh_the_sentence():
    corpora = {
        "en": ["i write code in python", "we use python at work", "i love this city"] * 20,
        "ru": ["я пишу код", "мы живём в москве", "команда python запускает код"] * 20,
        "zh": ["我们在家里写字", "他用笔写信", "我在北京"] * 20,
    }
    classifier = Classifier.train(corpora)
    texts = {"我用 Python 写代码": "zh", "我用Python写代码": "zh", "я пишу на python": "ru", "we work in 北京": "en"}
    assert classifier.predict_batch(list(texts)) == list(map(classifier.predict, texts)) == list(texts.values())
