"""Completing words as they are typed."""

import json
import pickle
import random
from collections import Counter

import pytest

from ngramc import Model
from ngramc.tasks import Completer
from ngramc.tasks._history import Followers

CORPUS = [
    "I met Anna.",
    "I met Anna, and McCoy.",
    "It is late.",
    "The iPhone is well-known.",
    "The shop isn’t open.",
    'He said "Go home."',
    "I saw Mr. Smith there.",
    "Мы видели Москву.",
] * 3


@pytest.fixture(scope="module", params=["words", "whitespace"])
def model(request):
    return Model.train(CORPUS, tokenizer=request.param)


def offered(completer, text, k=3):
    return [word for word, _ in completer.complete(text, k)]


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("I met an", "Anna"),
        ("i MET An", "Anna"),
        ("I met ", "Anna"),
        ("I met AN", "ANNA"),
        ("I met Anna, an", "and"),
        ("I met Anna, and mcc", "McCoy"),
        ("Ip", "iPhone"),
        ("The iPhone is well-", "well-known"),
        ("The shop isn'", "isn't"),
        ('He said "g', "Go"),
        ("I saw Mr. ", "Smith"),
        ("Мы видели мо", "Москву"),
        ("word " * 100_000 + "I met an", "Anna"),
    ],
    ids=lambda each: each[-20:],
)
def test_a_word_is_offered_as_it_is_written(model, text, word):
    completer = Completer(model)
    assert offered(completer, text, 1) == [word]
    assert completer.accept(text, word).lower().startswith(text.lower())
    assert completer.accept(text, word).endswith(word)


@pytest.mark.parametrize("text", ["It is late. ", "It is late.", '"Is it late?" ', "I met\n", "I met\r\n  "])
def test_it_starts_afresh_after_a_sentence(model, text):
    completer = Completer(model)
    assert completer.complete(text) == completer.complete("")
    assert offered(completer, text, 2) == ["I", "The"]
    assert completer.accept(text, "The").split()[-1] == "The"


def test_probabilities_are_the_models():
    model = Model.train(CORPUS, tokenizer="words")
    words = [token for token in model.vocab if token[0].isalpha()]
    expected = {word: model.prob(word, "I met") for word in words}
    assert dict(Completer(model).complete("I met ", 10**30)) == pytest.approx(expected)


def test_a_lowercased_model_takes_capitals_from_the_user():
    completer = Completer(Model.train(CORPUS, tokenizer="words", lowercase=True))
    assert offered(completer, "It is late. ", 2) == ["I", "The"]
    assert offered(completer, "I met An", 1) == ["Anna"]
    completer.learn("We like Anna.")
    assert offered(completer, "I met an", 1) == ["Anna"]


def test_chinese_goes_a_character_at_a_time():
    completer = Completer(Model.train(["我们喜欢读书。", "他喜欢读书。"], tokenizer="words"))
    assert offered(completer, "他喜欢", 1) == ["读"]
    assert completer.accept("他喜欢", "读") == "他喜欢读"


def test_a_name_typed_twice_is_offered_and_saved(model, tmp_path):
    completer = Completer(model)
    assert completer.complete("Call zy") == []
    completer.learn("I met Zyxwa. Later I called Zyxwa.")
    completer.save(tmp_path / "user.json")
    for each in (completer, Completer.load(tmp_path / "user.json", model), pickle.loads(pickle.dumps(completer))):
        assert offered(each, "Call zy") == ["Zyxwa"]
        assert "Zyxwa" in offered(each, "I met ")
        assert each.complete("I ", 50) == completer.complete("I ", 50)
    assert sum(probability for _, probability in completer.complete("I met ", 1000)) <= 1


def test_a_new_name_stands_out_from_a_long_history(model):
    completer = Completer(model)
    completer.learn("Ants, angels, anchors and answers.\n" * 20 + "It is late.\n" * 5000)
    completer.learn("We saw Anselm. They like Anselm.")
    assert "Anselm" in offered(completer, "Where is an")


def test_shortlists_stay_exact_as_words_are_added():
    rng, followers, counts = random.Random(0), Followers(), Counter()
    for _ in range(1500):
        word = "".join(rng.choices("abc", k=rng.randint(1, 4)))
        followers.add(word)
        counts[word] += 1
        prefix, k = word[: rng.randrange(3)], rng.randint(1, 12)
        ranked = sorted((each for each in counts if each.startswith(prefix)), key=lambda each: (-counts[each], each))
        assert followers.commonest(prefix, k) == ranked[:k]


def test_any_text_can_be_typed_and_learned(model, tmp_path):
    rng, completer = random.Random(0), Completer(model)
    parts = [*" \n\t.'’-\"(7_中ßİΣ\0\udc80\u0301\u2028\u00a0", "an", "I ", "<s>", "</s>", "<unk>", "a" * 200]
    for _ in range(500):
        text = "".join(rng.choices(parts, k=rng.randrange(8)))
        assert all(word and 0 < probability <= 1 for word, probability in completer.complete(text))
        completer.learn(text)
    completer.save(tmp_path / "user.json")
    assert Completer.load(tmp_path / "user.json", model).complete("", 20) == completer.complete("", 20)


def test_refusals(model, tmp_path):
    with pytest.raises(ValueError, match="model of words"):
        Completer(Model.train(CORPUS, tokenizer="chars"))
    for call in (Completer(model).complete, Completer(model).learn):
        with pytest.raises(TypeError, match="str"):
            call(["I", "met"])
    saved = {"format": "ngramc completer", "version": 1, "written": {"a": "a"}, "counts": [[[], {"a": -1}]]}
    for text in ("", "[]", json.dumps(saved), json.dumps(saved | {"version": 2}), json.dumps(saved | {"format": "x"})):
        (tmp_path / "user.json").write_text(text)
        with pytest.raises(ValueError, match=r"Completer\.save"):
            Completer.load(tmp_path / "user.json", model)
