"""Tokenizers and lowercasing: the same rule in training, in queries and after saving."""

import random
import sys
import unicodedata
import zipfile
from collections import Counter
from itertools import chain

import pytest
from conftest import CORPUS_C, assert_same_model, write_lines

from ngramc import Model

TOKENIZERS = ["whitespace", "ascii", "words", "chars"]
SPACES = [c for c in map(chr, range(sys.maxunicode + 1)) if c.isspace()]
ALPHABET = [*"abAB.,'-1 \t  éÉяЯ猫🙂ßİ\u0301\u0323\xa0\u3000\u200b\x1f\u212b", "\u1100\u1161"]


def nfc(text):
    return unicodedata.normalize("NFC", text)


RULES = {
    "whitespace": lambda text: nfc(text).split(),
    "ascii": lambda text: [token.decode() for token in text.encode().split()],
    "chars": lambda text: list(nfc(text)),
}


def tokens_of(text, **options):
    """The tokens that training finds in one sentence, read back from its longest n-gram."""
    model = Model.train([text], order=32, **options)
    ((tokens, _),) = model.ngrams(sum(size > 0 for size in model.ngram_counts))
    return list(tokens[1:-1])


def random_lines(seed):
    rng = random.Random(seed)
    return ["".join(["x", *rng.choices(ALPHABET, k=rng.randint(0, 90))]) for _ in range(50)]


def assert_queries_split_as_training_did(model, lines):
    evaluation = model.evaluate(lines)
    assert evaluation.oov == 0
    assert evaluation.tokens == sum(count for (t,), count in model.ngrams(1) if t != "<s>")
    assert evaluation.logprob == pytest.approx(sum(map(model.score, lines)))
    assert evaluation.logprob == pytest.approx(model.score_batch(lines).sum())


def assert_counts_words(model, sentences):
    counts = {token: model.count([token]) for token in model.vocab[:-3]}
    assert counts == Counter(chain(*sentences))


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("tokenizer", TOKENIZERS)
@pytest.mark.parametrize("seed", range(3))
def test_one_rule_for_strings_files_queries_and_saved_models(seed, tokenizer, lowercase, tmp_path):
    lines = random_lines(seed)
    options = {"tokenizer": tokenizer, "lowercase": lowercase}
    model = Model.train(lines, **options)
    assert_same_model(Model.train(write_lines(tmp_path / "corpus.txt", lines), **options), model)
    model.save(tmp_path / "model.ngc")
    assert_queries_split_as_training_did(Model.load(tmp_path / "model.ngc"), lines)
    assert_queries_split_as_training_did(model.smoothed("witten-bell"), lines)


@pytest.mark.parametrize("tokenizer", RULES)
@pytest.mark.parametrize("seed", range(3))
def test_tokenizer_follows_its_rule(seed, tokenizer):
    lines = random_lines(seed)
    assert_counts_words(Model.train(lines, tokenizer=tokenizer), map(RULES[tokenizer], lines))


@pytest.mark.parametrize("seed", range(3))
def test_lowercase_is_that_of_python(seed):
    lines = [*random_lines(seed), "ΟΔΟΣ ΣΟΦΟΣ ǅ ẞ 𐐀"]
    expected = [nfc(line.lower()).split() for line in lines]
    assert_counts_words(Model.train(lines, lowercase=True), expected)


def test_whitespace_is_that_of_python(model_c):
    for space in SPACES:
        assert model_c.score(f"the{space}cat") == model_c.score("the cat"), repr(space)
    for other in "\u200b\u180e\ufeff\x1b\x7f\u2060\u3001\xa1":
        assert len(model_c.token_scores(f"the{other}cat")) == 2, repr(other)


def test_ascii_keeps_bytes_as_they_are():
    text = "a\xa0b\tcafe\u0301\x0bcafé\x0cc\x1cd"
    assert tokens_of(text, tokenizer="ascii") == ["a\xa0b", "cafe\u0301", "café", "c\x1cd"]


@pytest.mark.parametrize("spelling", ["CAFÉ", "Cafe\u0301", "CAFE\u0301"])
def test_every_query_normalises_its_tokens(spelling):
    model = Model.train(["Café au lait", "un CAFÉ"], lowercase=True)
    assert spelling in model
    assert model.count([spelling]) == model.count(spelling) == 2
    assert model.prob(spelling, "UN") == model.prob("café", "un")
    assert model.prob("au", [spelling]) == model.prob("au", "café")
    assert model.score([spelling]) == model.score(spelling) == model.score("café")
    assert model.advance(model.start(), spelling) == model.advance(model.start(), "café")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hello, world!", "Hello , world !"),
        ('She said: "go (now)".', 'She said : " go ( now ) " .'),
        ("don't stop", "don't stop"),
        ("“Well—yes”", "“ Well — yes ”"),
        ("«Привет, мир»", "« Привет , мир »"),
        ("¿Que\u0301 tal?", "¿ Qué tal ?"),
        ("नमस्ते दुनिया।", "नमस्ते दुनिया ।"),
        ("مرحبا، عالم؟", "مرحبا ، عالم ؟"),
        ("<s> a <unk> b. </s>", "a <unk> b ."),
    ],
)
def test_words_splits_punctuation_off(text, expected):
    assert tokens_of(text, tokenizer="words") == expected.split()


@pytest.mark.parametrize("seed", range(3))
def test_words_loses_no_visible_character(seed):
    for line in random_lines(seed):
        line = line[:28].replace("\u200b", "")
        assert nfc("".join(tokens_of(line, tokenizer="words"))) == nfc("".join(line.split()))


@pytest.mark.parametrize("text", ["a b", " a  b ", "<s>a<unk></s>", "猫\t🙂"])
@pytest.mark.parametrize("line_end", ["", "\n", "\r\n", "\r"])
def test_chars_keeps_spaces_and_markers_but_not_the_line_end(text, line_end):
    assert tokens_of(text + line_end, tokenizer="chars") == list(text)
    model = Model.train([text], tokenizer="chars")
    assert [row.token for row in model.token_scores(text + line_end)] == [*text, "</s>"]


def test_chars_model_takes_characters_as_tokens_and_text_as_context():
    model = Model.train(["ab a", "ab b", "abb"], tokenizer="chars", smoothing="mle")
    assert model.prob(" ", "ab") == pytest.approx(2 / 3)
    assert model.prob("a", ["<s>"]) == pytest.approx(1)
    assert model.prob("</s>", " a") == pytest.approx(1)
    assert model.score("ab a") == model.score(list("ab a"))
    assert model.count("b ") == 2


def test_chars_model_does_not_take_a_list_of_words_for_one_sentence():
    with pytest.raises(TypeError, match="_batch"):
        Model.train(CORPUS_C, tokenizer="chars").score(["cat", "dog"])


def test_unknown_tokenizer_lists_the_known_ones():
    with pytest.raises(ValueError, match="letters") as error:
        Model.train(CORPUS_C, tokenizer="letters")
    assert all(name in str(error.value) for name in TOKENIZERS)


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
def test_text_in_hundreds_of_languages(tokenizer, shared_data):
    with zipfile.ZipFile(shared_data / "text" / "udhr2.zip") as archive:
        texts = [archive.read(name).decode() for name in archive.namelist() if ".txt" in name]
    lines = [line for text in texts for line in text.splitlines()[:6] if line.strip()]
    assert_queries_split_as_training_did(Model.train(lines, tokenizer=tokenizer, lowercase=True), lines)
    if tokenizer in RULES:
        model = Model.train(lines, 1, tokenizer=tokenizer)
        assert_counts_words(model, map(RULES[tokenizer], lines))


@pytest.mark.parametrize(
    ("tokenizer", "tokens"),
    [
        ("whitespace", ["the", "zébra,", "猫犬"]),
        ("ascii", ["the", "ze\u0301bra,\xa0猫犬"]),
        ("words", ["the", "zébra", ",", "猫", "犬"]),
        ("chars", list("the zébra,\xa0猫犬")),
    ],
)
def test_tokenize_gives_the_tokens_that_are_scored(tokenizer, tokens):
    model, text = Model.train(CORPUS_C, 2, tokenizer=tokenizer, lowercase=True), "The Ze\u0301bra,\xa0猫犬"
    assert model.tokenize(text) == tokens == [each.token for each in model.token_scores(text, eos=False)]
    assert model.score(tokens) == model.score(text)
    assert model.tokenize("") == []


def test_tokenize_keeps_unknown_ids():
    assert Model.train([[1, 2]]).tokenize([2, 7]) == [2, 7]
