"""Spelling correction."""

import pickle
import random
import re

import pytest
from conftest import CORPUS_C

from ngramc import Model, prose
from ngramc.tasks import Corrector
from ngramc.tasks._neighbours import Neighbours

CORPUS = [
    "The station is about 15 minutes away.",
    "It is about 15 minutes away.",
    "The shop is about 15 minutes away, I believe.",
    "We danced two minuets at the ball.",
    "They danced two minuets, and I don't know why.",
    "I know the well-known road to Paris.",
    "Мы читаем интересную книгу.",
    "यह किताब अच्छी है",
] * 5


@pytest.fixture(scope="module", params=["words", "lowercased words", "whitespace", "split beforehand", "capitals"])
def corrector(request):
    """However the training text was prepared."""
    split = [re.sub(r"([.,])", r" \1", line) for line in CORPUS]
    corpus, options = {
        "words": (CORPUS, {"tokenizer": "words"}),
        "lowercased words": (CORPUS, {"tokenizer": "words", "lowercase": True}),
        "whitespace": (CORPUS, {}),
        "split beforehand": ([line.lower() for line in split], {}),
        "capitals": ([re.sub("[.,]", "", line).upper() for line in CORPUS], {"tokenizer": "ascii"}),
    }[request.param]
    return Corrector(Model.train(corpus, **options))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("It is about 15 minuets away.", "It is about 15 minutes away."),
        ("We danced two minutes at the ball.", "We danced two minuets at the ball."),
        ("Teh  sttaion\tis abuot 15 minutes away!\r\n", "The  station\tis about 15 minutes away!\r\n"),
        ("THE SHPO IS ABOUT 15 MINUTES AWAY", "THE SHOP IS ABOUT 15 MINUTES AWAY"),
        ("It is about 15 minutes away. Teh shop is", "It is about 15 minutes away. The shop is"),
        ("“I dno’t knwo why.”", "“I don’t know why.”"),
        ("Мы чиатем интересную книгу.", "Мы читаем интересную книгу."),
        ("यह कितबा अच्छी है", "यह किताब अच्छी है"),
    ],
)
def test_typos_are_corrected_in_place(corrector, typed, meant):
    assert corrector.correct(typed) == meant


@pytest.mark.parametrize(
    "text",
    [
        *dict.fromkeys(CORPUS),
        "",
        " \r\n\t",
        "See http://teh.shpo/abuot, teh@shpo.org, teh_shpo, 2teh or tEh.",
        "The zebra's xylophone, the station's road.",
        "你好 thé ναι <s> </s> <unk> \0 \udc80 👩‍🔧",
    ],
)
def test_what_is_right_or_is_not_prose_stays(corrector, text):
    assert corrector.correct(text) == text


def test_only_letters_ever_change(corrector):
    rng = random.Random(0)
    parts = ["teh", "Shpo", "is", "abuot", " ", " ", "\n", "\r\n", "\u00a0", ".", "-", "(", "7", "<s>", "e\u0301", "中"]
    texts = ["".join(rng.choices(parts, k=rng.randrange(20))) for _ in range(150)]
    corrected = corrector.correct_batch(iter(texts))
    assert corrected != texts
    assert corrected == [corrector.correct(text) for text in texts]
    letters = re.compile("[A-Za-z\u0301]+")
    assert [letters.sub("w", text) for text in corrected] == [letters.sub("w", text) for text in texts]


def test_error_rate_sets_how_bold_it_is():
    model, typed = Model.train(CORPUS, tokenizer="words"), "It is about 15 minuets away."
    assert Corrector(model, error_rate=1e-12).correct(typed) == typed
    assert pickle.loads(pickle.dumps(Corrector(model))).correct(typed) != typed


def test_the_shortlist_loses_no_near_word():
    from rapidfuzz.distance import OSA

    rng = random.Random(0)
    words = list({"".join(rng.choices("abcdбв", k=rng.randint(1, 7))) for _ in range(1500)})
    neighbours = Neighbours(sorted(words[30:], key=len))
    for typed in words[:60]:
        near = [{word for word in words[30:] if OSA.distance(word, typed) <= reach} for reach in (1, 2)]
        assert near[0] <= set(neighbours.shortlist(typed, 1)) <= near[1] <= set(neighbours.shortlist(typed, 2))


def test_a_huge_word_in_the_vocabulary_is_left_alone():
    huge = "ab" * 100_000
    corrector = Corrector(Model.train([*CORPUS, huge], tokenizer="words"))
    assert corrector.correct(f"Teh shop {huge}") == f"The shop {huge}"


def test_on_a_novel(shared_data):
    sentences = list(prose(shared_data / "text" / "warandpeace.txt"))
    corrector = Corrector(Model.train(sentences[:-200], tokenizer="words"))
    assert corrector.correct("It is about fifteen minuets away.") == "It is about fifteen minutes away."
    assert corrector.correct("He came form the villlage.") == "He came from the village."
    words = " ".join(sentences[-200:]).split()
    corrected = " ".join(corrector.correct_batch(sentences[-200:])).split()
    assert sum(map(str.__ne__, words, corrected)) < 0.005 * len(words)


def test_refusals(model_c):
    for model, message in [
        (Model.train(CORPUS_C, tokenizer="chars"), "model of words"),
        (Model.train([[1, 2]]), "model of words"),
        (Model.train(CORPUS_C, smoothing="mle"), "smoothed"),
        (Model.train(["1 2 3"]), "no words"),
        ("model.ngc", "Model.load"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            Corrector(model)
    with pytest.raises(ValueError, match="error_rate"):
        Corrector(model_c, error_rate=1)
    with pytest.raises(ValueError, match="error_rate"):
        Corrector(model_c, error_rate="2%")
    with pytest.raises(TypeError, match="correct_batch"):
        Corrector(model_c).correct(["teh"])
    with pytest.raises(TypeError, match="list of str"):
        Corrector(model_c).correct_batch("teh")
