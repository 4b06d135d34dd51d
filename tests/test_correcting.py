"""Spelling correction."""

import itertools
import math
import pickle
import random
import re
import subprocess
import sys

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


def test_the_index_finds_exactly_the_near_words():
    from rapidfuzz.distance import OSA

    rng = random.Random(0)
    words = sorted({"".join(rng.choices("abcdefбв中", k=rng.randint(1, 7))) for _ in range(1500)})
    rng.shuffle(words)
    known = words[30:]
    neighbours = Neighbours(known, list(range(len(known))), [-3.0] * len(known))
    for typed, reach in itertools.product(words[:60], (1, 2)):
        near = neighbours.near(typed, reach, 256, -math.inf, math.inf)
        expected = [word for word in known if 0 < OSA.distance(word, typed) <= reach]
        assert sorted(word for _, _, word in near) == sorted(expected) or len(expected) > len(near) == 256
        assert all(known[index] == word and slip < 0 for index, slip, word in near)
        assert [each[1] for each in neighbours.near(typed, reach, 3, -math.inf, 9)] == [each[1] for each in near[:3]]


GRAMMAR = [
    "We need more than one file.",
    "And then we left.",
    "They lost their way home.",
    "There is a way home.",
    "The dog lost its ball.",
    "I think it's a ball.",
    "This is your file.",
    "I think you're right.",
]


@pytest.mark.parametrize("options", [{"tokenizer": "words"}, {"tokenizer": "words", "lowercase": True}, {}])
@pytest.mark.parametrize("apostrophe", "'’")
def test_confusable_words_follow_the_model(options, apostrophe):
    meant = [line.replace("'", apostrophe) for line in GRAMMAR]
    corrector = Corrector(Model.train(meant * 5, **options))
    assert corrector.correct_batch(meant) == meant
    swaps = {"than": "then", "their": "there", "There": "Their", "its": "it's", "your": "you're"}
    swaps |= {typed: word for word, typed in swaps.items()}
    typed = [" ".join(swaps.get(word, word) for word in line.split()) for line in GRAMMAR]
    assert not set(typed) & set(GRAMMAR)
    assert corrector.correct_batch(typed) == GRAMMAR
    assert corrector.correct_batch(list(swaps)) == list(swaps)  # alone, nothing tells against them


def test_a_new_apostrophe_is_like_those_around_it(corrector):
    typed, meant = "I dont know why.", "I don't know why."
    assert corrector.correct(typed) == meant
    for text in ("“{}”", "{} I don’t know why.", "I don’t know why.\n{}"):
        assert corrector.correct(text.format(typed)) == text.format(meant.replace("'", "’"))
    for text in ('"{}"', "“{} I don't know why.”", "I don’t know why. I don’t know why.\n{} I don't know why."):
        assert corrector.correct(text.format(typed)) == text.format(meant)


def test_a_confusable_word_need_not_be_known():
    corrector = Corrector(Model.train([line for line in GRAMMAR if "'" not in line] * 5, tokenizer="words"))
    assert corrector.correct("This is you're file. The dog lost it's ball.") == f"{GRAMMAR[6]} {GRAMMAR[4]}"


def test_accents_that_the_model_lacks_stay():
    corrector = Corrector(Model.train(["Он еще не пришёл."] * 9, tokenizer="words"))
    assert corrector.correct("Он ещё не пришел.") == "Он ещё не пришёл."


def test_suggest(corrector):
    suggestions = corrector.suggest("minuts", 100)
    assert {word for word, _ in suggestions} == {"minutes", "minuets"}
    assert sum(probability for _, probability in suggestions) == pytest.approx(1)
    assert corrector.suggest("minuts", 1) == suggestions[:1]
    assert corrector.suggest("Minuts", context="It is about 15")[0][0] == "Minutes"
    assert corrector.suggest("minuts", context="We danced two")[0][0] == "minuets"
    assert corrector.suggest("shop")[0][0] == "shop"
    assert corrector.suggest("") == corrector.suggest("42") == corrector.suggest("qqqqq" * 20) == []
    with pytest.raises(ValueError, match="context"):
        corrector.suggest("two minuts")
    with pytest.raises(TypeError, match="str"):
        corrector.suggest("minuts", context=["two"])


def test_the_command(tmp_path):
    Model.train(CORPUS, tokenizer="words").save(tmp_path / "model.ngc")
    command = [sys.executable, "-m", "ngramc", "correct", tmp_path / "model.ngc"]
    typed = "\ufeffTeh  shpo\r\n\r\nМы чиатем интересную книгу.\nI don’t know.\nI dont know why.".encode()
    result = subprocess.run(command, input=typed, capture_output=True, check=True)
    assert result.stdout.decode() == "The  shop\n\nМы читаем интересную книгу.\nI don’t know.\nI don’t know why.\n"


def test_a_huge_word_in_the_vocabulary_is_left_alone():
    huge = "ab" * 100_000
    corrector = Corrector(Model.train([*CORPUS, huge], tokenizer="words"))
    assert corrector.correct(f"Teh shop {huge}") == f"The shop {huge}"


def test_on_a_novel(shared_data):
    sentences = list(prose(shared_data / "text" / "warandpeace.txt"))
    corrector = Corrector(Model.train(sentences[:-200], tokenizer="words"))
    assert corrector.correct("It is about fifteen minuets away.") == "It is about fifteen minutes away."
    assert corrector.correct("He came form the villlage.") == "He came from the village."
    assert corrector.correct_batch(["definately", "seperate", "Untill"]) == ["definitely", "separate", "Until"]
    assert corrector.correct("There were more\nthan ten of them.") == "There were more\nthan ten of them."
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
