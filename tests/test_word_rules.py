"""What "words" keeps together and how it is joined again; models of its first revision keep their rule."""

import pickle
import random
from pathlib import Path

import pytest
from conftest import assert_same_model, write_lines

from ngramc import Model
from ngramc.interpolation import Interpolation
from ngramc.tasks import Classifier

MODELS = Path(__file__).parent / "models"
# The corpus of the v1-words files, which are Witten-Bell bigrams, with the release's tokens and scores.
LINES = ["He left--and ran...", "the boys' toys", "@bob http://a.com"]
FIRST_TOKENS = ["He left - - and ran . . .", "the boys ' toys", "@ bob http : / / a . com"]
FIRST_SCORES = [-4.612357, -1.831095, -4.257509]


def trained(tokenizer="words", **options):
    return Model.train(LINES, 2, tokenizer=tokenizer, smoothing="witten-bell", **options)


def tokens_of(model):
    return [" ".join(model.tokenize(line)) for line in LINES]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("He left--and ran.", "He left -- and ran ."),
        ('"Go--" he said to B----.', '" Go -- " he said to B ---- .'),
        ('Go home," he said.', 'Go home , " he said .'),
        ("He left—and ran… Wait... no.", "He left — and ran … Wait ... no ."),
        ("— Кто там? — спросил он.", "— Кто там ? — спросил он ."),
        ("他说——好……走。", "他 说 —— 好 …… 走 。"),
        ("the boys' toys and the girls’ toys", "the boys' toys and the girls’ toys"),
        ("He said 'yes' to the boys' plan.", "He said ' yes ' to the boys' plan ."),
        ("‘It’s James’, he said; ’tis goin’ on.", "‘ It’s James ’ , he said ; ’tis goin’ on ."),
        ("@bob http://a.com", "@bob http://a.com"),
        ("Ask bob.lee@a.co.uk, AT&T or #help.", "Ask bob.lee@a.co.uk , AT&T or #help ."),
        ("See (https://a.com/b_(c)?d=1&e=%20#f).", "See ( https://a.com/b_(c)?d=1&e=%20#f ) ."),
        ('Is "www.a.com/я-1/" or ftp://b/ up?', 'Is " www.a.com/я-1/ " or ftp://b/ up ?'),
        ("Use --help at -5 in 1990–1995, e.g. now.", "Use --help at -5 in 1990 – 1995 , e.g . now ."),
    ],
)
def test_text_is_split_and_joined_as_written(text, tokens):
    model = Model.train([text], 12, tokenizer="words", smoothing="mle")
    assert model.tokenize(text) == tokens.split()
    assert model.sample() == text


@pytest.mark.parametrize("seed", range(3))
def test_the_rule_is_the_same_in_files_and_in_any_case_and_loses_nothing(seed, tmp_path):
    rng = random.Random(seed)
    pieces = [*"-.'‘’:/@#&—…()_=<  sS1é猫İ\u0301", "http://", "WWW.", "--", "e\u0301"]
    lines = ["x" + "".join(rng.choices(pieces, k=rng.randint(0, 40))) for _ in range(400)]
    model = Model.train(lines, 2, tokenizer="words", lowercase=True)
    assert_same_model(Model.train(write_lines(tmp_path / "a.txt", lines), 2, tokenizer="words", lowercase=True), model)
    whole = Model.train(["x"], lowercase=True)
    for line in lines:
        assert model.tokenize(line) == model.tokenize(" ".join(["İ", line]))[1:] == model.tokenize(line.lower())
        assert "".join(model.tokenize(line)) == "".join(whole.tokenize(line))


@pytest.mark.parametrize("name", ["v1-words.ngc", "v1-words-compact.ngc", "v1-words.arpa"])
def test_released_models_split_as_they_did(name, tmp_path):
    model = Model.load(MODELS / name, tokenizer="words")
    assert model.tokenizer == "words"
    assert [model.score(line) for line in LINES] == pytest.approx(FIRST_SCORES, abs=0.02 if "compact" in name else 1e-5)
    model.save(tmp_path / "again.ngc")
    model.save(tmp_path / "again.arpa")
    copies = [
        Model.load(tmp_path / "again.ngc"),
        Model.load(tmp_path / "again.arpa"),
        pickle.loads(pickle.dumps(model)),
    ]
    for each in (model, *copies, Model.mix([model, trained("words-1")]), model.pruned(threshold=0.01)):
        assert tokens_of(each) == FIRST_TOKENS
    assert Interpolation([model, model]).score(LINES[0]) == pytest.approx(model.score(LINES[0]), abs=1e-4)


def test_released_models_split_upper_unk_and_unassigned_characters_as_they_did():
    text = "<UNK> <unk> a\u0378b"
    assert Model.load(MODELS / "v1-words.ngc").tokenize(text) == ["<", "UNK", ">", "<unk>", "a", "\u0378", "b"]
    assert trained().tokenize(text) == text.split()


def test_released_classifiers_and_lstms_split_as_they_did():
    classifier = Classifier.load(MODELS / "v1-words-classifier.zip")
    assert tokens_of(classifier.models["a"]) == [tokens.lower() for tokens in FIRST_TOKENS]
    pytest.importorskip("torch")
    from ngramc.neural import LSTMModel

    lstm = LSTMModel.load(MODELS / "v1-words.lstm")
    for each in (lstm, pickle.loads(pickle.dumps(lstm))):
        assert len(each.token_scores(LINES[0], eos=False)) == len(FIRST_TOKENS[0].split())


@pytest.mark.parametrize("name", ["model.ngc", "model.arpa"])
def test_new_models_keep_the_new_rule(name, tmp_path):
    trained().save(tmp_path / name)
    assert tokens_of(Model.load(tmp_path / name)) == ["He left -- and ran ...", *LINES[1:]]


def test_revisions_are_not_combined():
    old = Model.load(MODELS / "v1-words.ngc")
    for combine in (Model.mix, Model.merge, Interpolation):
        with pytest.raises(ValueError, match="words-1"):
            combine([old, trained()])
    assert Model.merge([old, trained("words-1")]).count("- -") == 2
    vocab = ["a", "b"]
    with pytest.raises(ValueError, match="split text alike"):
        Classifier({"old": trained("words-1", vocab=vocab), "new": trained(vocab=vocab)})
