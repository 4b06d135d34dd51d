"""Files saved in each version of our formats go on opening, and docs/file-format.md describes the native one."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
from conftest import CORPUS_C, assert_matches_reference, random_corpus
from reference import Reference

from ngramc import Model
from ngramc.smoothing import KneserNey
from ngramc.tasks import Classifier, Completer, Writer

MODELS = Path(__file__).parent / "models"

# A long run, a large count, and tokens of each length that the vocabulary's table treats in its own way.
NOUNS = ["owl", "猫", "crocodile", "hippopotamus", "tyrannosaurus_rex_junior", *(f"n{i}" for i in range(20))]
TEXT = [line.split() for line in [*CORPUS_C, *["a cat sat"] * 300, *(f"the {noun} ran" for noun in NOUNS)]]
TEXT_OPTIONS = {"order": 3, "lowercase": True}
IDS = [[1, 2, 3], [1, 4, 3], [1, 2, 9], [0, 4, 9]]
IDS_OPTIONS = {"order": 2, "smoothing": "witten-bell", "vocab": [0, 1, 2, 3, 4, 9]}
# Here one block of bigrams has too many children for its offsets.
COMPACT = TEXT + [["a", "dog", f"v{i}"] for i in range(300)]
COMPACT_OPTIONS = {"order": 3, "tokenizer": "ascii"}
LABELLED = {"en": CORPUS_C, "fr": ["le chat était assis", "le chien a couru"], 7: ["кот сидел", "猫"]}
PROSE = ["The cat sat -- on the boys' mat.", "The dog sat on the cat.", "A dog ran to the 猫.", "A cat ran on the mat."]
QUERIES = ["The boys' cat sat -- 12 times.", "the dog sat", "owl hoots"]


@pytest.mark.parametrize("verify", [True, False])
def test_plain_text_model_of_version_1(verify):
    model = Model.load(MODELS / "v1-text.ngc", verify=verify)
    assert_matches_reference(model, Reference(TEXT, 3), [*TEXT[-30:], ["the", "fox", "sat"]])
    assert (model.count("a cat sat"), model.count("the cat"), model.count("the hippopotamus")) == (300, 2, 1)
    assert (model.tokenizer, model.lowercase, model.smoothing.name) == ("whitespace", True, "modified-kneser-ney")
    assert model.smoothing == Model.train(TEXT, **TEXT_OPTIONS).smoothing
    assert model.score("The CAT") == model.score("the cat")


@pytest.mark.parametrize("verify", [True, False])
@pytest.mark.parametrize("name", ["v1-ids.ngc", "v2-ids.ngc"])
def test_plain_id_model(name, verify):
    model, trained = Model.load(MODELS / name, verify=verify), Model.train(IDS, **IDS_OPTIONS)
    queries = [*IDS, [1, 7, 3], [50]]
    assert model.score_batch(queries).tolist() == pytest.approx(trained.score_batch(queries).tolist(), abs=1e-5)
    assert (model.count([1, 2]), model.count([9]), model.ngram_counts) == (2, 2, trained.ngram_counts)
    assert (model.smoothing.name, 9 in model, 7 in model) == ("witten-bell", True, False)


@pytest.mark.parametrize("verify", [True, False])
@pytest.mark.parametrize("name", ["v1-compact.ngc", "v2-compact.ngc"])
def test_compact_model(name, verify):
    model = Model.load(MODELS / name, verify=verify)
    assert_matches_reference(model, Reference(COMPACT, 3), [*COMPACT[-330:], ["the", "fox", "sat"]])
    assert (model.tokenizer, model.lowercase) == ("ascii", False)
    assert model.smoothing == Model.train(COMPACT, **COMPACT_OPTIONS).smoothing
    with pytest.raises(ValueError, match="needs counts"):
        model.count("the")


@pytest.mark.parametrize(
    ("name", "package", "scores"),
    [
        ("words", None, [-6.645414, -3.449633, -3.351197]),
        ("cutoff", None, [-22.863483, -10.195002, -0.830639]),
        ("unk", None, [-8.494910, -2.534191, -3.275635]),
        ("sentencepiece", "sentencepiece", [-24.338202, -10.260716, -13.891869]),  # PROSE, with normalize="ccnet"
        ("wordpiece", "tokenizers", [-11.874814, -3.244705, -3.430025]),  # CORPUS_C, with a tokenizer.json
    ],
)
def test_scores_of_version_2(name, package, scores):
    """The numbers are from the version that saved the files."""
    if package:
        pytest.importorskip(package)
    assert Model.load(MODELS / f"v2-{name}.ngc").score_batch(QUERIES).tolist() == pytest.approx(scores, abs=1e-5)


def test_optional_keys_of_version_2(tmp_path):
    words = Model.load(MODELS / "v2-words.ngc")
    trained = Model.train(PROSE, tokenizer="words", lowercase=True, smoothing=KneserNey(0.5, interpolate=False))
    assert (words.smoothing, words.count("boys'")) == (trained.smoothing, 1)
    # The table counted "owl" 1,000 times, and listed only the 50 before "hoots".
    assert Model.load(MODELS / "v2-cutoff.ngc").smoothed("mle").prob("hoots", "owl") == pytest.approx(0.05)
    Model.load(MODELS / "v2-unk.ngc").save(tmp_path / "model.arpa")
    assert "\t<UNK>" in (tmp_path / "model.arpa").read_text("utf-8")


def test_saved_writer():
    made = Writer.mix([Writer.train(PROSE, 2), Writer.train(CORPUS_C, 2)], [2, 1])
    assert Writer.load(MODELS / "v2-writer.json").sentences(5, seed=1) == made.sentences(5, seed=1)


def test_saved_completer():
    model = Model.load(MODELS / "v2-words.ngc")
    loaded, made = Completer.load(MODELS / "v2-completer.json", model), Completer(model)
    made.learn("The cat met Zofia. A dog met Zofia.")
    assert loaded.complete("A dog met ") == made.complete("A dog met ")
    assert loaded.complete("Ask z")[0][0] == "Zofia"


def test_classifier_of_version_1():
    """Made by Classifier.train(LABELLED, 3). The numbers are those of the release that saved it."""
    classifier = Classifier.load(MODELS / "v1-classifier.zip")
    assert classifier.labels == ("en", "fr", 7)
    for text, label, scores in [
        ("The rat", "en", [-5.939671, -11.510133, -13.208964]),
        ("le thé", "fr", [-9.066472, -7.442219, -11.476570]),
        ("a кот", 7, [-8.089528, -9.336254, -6.761526]),
    ]:
        assert [model.score(text) for model in classifier.models.values()] == pytest.approx(scores, abs=1e-5)
        assert classifier.predict(text) == label
    assert classifier.probabilities("a кот") == pytest.approx({7: 0.952697, "en": 0.044767, "fr": 0.002536}, abs=1e-5)
    for label, model in classifier.models.items():
        assert (model.order, model.tokenizer, model.lowercase) == (3, "chars", True)
        assert model.count("t") == "".join(LABELLED[label]).count("t")


def test_classifier_of_version_2():
    """Made by Classifier.train(LABELLED, 3). No corpus has the letter ж."""
    classifier = Classifier.load(MODELS / "v2-classifier.zip")
    assert classifier.probabilities("a кот") == pytest.approx({7: 0.952697, "en": 0.044767, "fr": 0.002536}, abs=1e-5)
    assert classifier.probabilities("aж") == pytest.approx({7: 0.647477, "en": 0.307783, "fr": 0.044741}, abs=1e-5)


def test_lstm_of_version_1():
    """Two layers of 6 units, trained on CORPUS_C and "the 猫 sat". The numbers are from the release that saved it."""
    pytest.importorskip("torch")
    from ngramc.neural import LSTMModel

    model = LSTMModel.load(MODELS / "v1-words.lstm")
    assert (model.tokenizer, model.lowercase) == ("words", True)
    assert list(model.vocab) == ["a", "cat", "dog", "ran", "sat", "the", "猫", "<unk>", "<s>", "</s>"]
    for text, scores in {
        "The cat sat": (-1.812533, -4.340879),
        "a 猫 ran": (-3.166565, -5.973328),
        "the fox, sat": (-5.034362, -9.060075),
        "": (-1.455827, -0.358246),
    }.items():
        assert (model.score(text), model.score(text, bos=False)) == pytest.approx(scores, abs=1e-5)
    assert [epoch.training for epoch in model.history] == pytest.approx([2.674372, 2.167018, 1.928686])
    assert [epoch.validation for epoch in model.history] == pytest.approx([2.472330, 2.165029, 2.062838])


def test_lstm_of_version_2():
    """Two layers of 4 units, trained on PROSE. The numbers are from the version that saved it."""
    pytest.importorskip("torch")
    from ngramc.neural import LSTMModel

    scores = LSTMModel.load(MODELS / "v2-words.lstm").score_batch(QUERIES)
    assert scores.tolist() == pytest.approx([-10.588779, -4.240828, -3.694421], abs=1e-5)


def read_envelope(path):
    data = path.read_bytes()
    _, version, header_size, size = struct.unpack_from("<8sIIQ", data)
    assert (version, size) == (1 if path.name.startswith("v1-") else 2, len(data))
    header = json.loads(data[32 : 32 + header_size])
    return header["model"], {
        name: np.ndarray(at["shape"], at["dtype"], data, 32 + header_size + at["offset"])
        for name, at in header["arrays"].items()
    }


def plain_levels(description, arrays):
    """For each order, rows of the word, logprob, backoff and first child."""
    for n in range(1, len(description["ngram_counts"]) + 1):
        nodes = arrays[f"nodes.{n}"]
        nodes = np.pad(nodes, [(0, 0), (0, 4 - nodes.shape[1])])
        yield [(word, *np.uint32(values).view("<f4"), child) for word, *values, child in nodes.tolist()]


def compact_levels(description, arrays):
    unigrams = arrays["unigrams"].tolist()
    yield [(word, *np.uint32(values).view("<f4"), child) for word, (*values, child) in enumerate(unigrams)]
    for n, level in enumerate(description["levels"], 2):
        logprobs, backoffs, bases, escapes = (
            arrays[f"{name}.{n}"].tolist() for name in ("logprobs", "backoffs", "bases", "escapes")
        )
        widths = [(count - 1).bit_length() for count in (len(unigrams) - 3, len(logprobs), len(backoffs))]
        widths.append(level["offset_bits"])
        bits, rows = int.from_bytes(arrays[f"records.{n}"].tobytes(), "little"), []
        for i in range(level["size"] + 1):
            fields = []
            for width in widths:
                fields.append(bits & (2**width - 1))
                bits >>= width
            word, logprob, backoff, offset = fields
            child = 0
            if bases:
                base = bases[i // 32]
                child = escapes[32 * base + i % 32] if offset == 2 ** widths[3] - 1 else base + offset
            rows.append((word, logprobs[logprob], backoffs[backoff], child))
        yield rows


def entries_by_the_manual(path):
    description, arrays = read_envelope(path)
    text, offsets = arrays["vocabulary.text"].tobytes(), arrays["vocabulary.offsets"]
    levels = list({"trie": plain_levels, "compact": compact_levels}[description["layout"]](description, arrays))

    def walk(context, begin, end):
        level = levels[len(context)]
        for node in range(begin, end):
            word, logprob, backoff, child = level[node]
            if word != 0xFFFFFFFF:
                ngram = (*context, text[offsets[word] : offsets[word + 1]].decode())
                yield ngram, logprob, backoff
                if len(ngram) < len(levels):
                    yield from walk(ngram, child, level[node + 1][3])

    return set(walk((), 0, len(offsets) - 1))


@pytest.mark.parametrize("compact", [False, True])
def test_a_reader_written_from_the_manual_finds_the_same_entries(compact, tmp_path):
    path = tmp_path / "model.ngc"
    Model.train(random_corpus(0, sentences=600, words=200), order=4).save(path, compact=compact)
    for file in (path, MODELS / ("v1-compact.ngc" if compact else "v1-text.ngc")):
        model = Model.load(file)
        assert entries_by_the_manual(file) == {each for n in range(model.order) for each in model.entries(n + 1)}
