"""The CTC decoder, against a sum over all alignments and on recorded emissions."""

import itertools
import json
import math
import pickle
import threading
from collections import defaultdict

import numpy as np
import pytest
from conftest import posix_only

from ngramc import Model, Subwords
from ngramc.decoding import CTCDecoder
from ngramc.decoding._tuning import word_errors

UNPRUNED = {"token_min_logp": -math.inf, "beam_prune_logp": -math.inf}
WORDS = ["ab ba a", "a ab", "ba ba ab", "aa ab a", "bab"]
LETTERS = ["<pad>", "|", *"abcdefghijklmnopqrstuvwxyz"]
CATS = ["the cat sat on the mat", "the cat ran", "a cat sat", "the dog sat on a mat"] * 3


def random_logits(seed, frames, labels):
    return np.random.default_rng(seed).normal(size=(frames, labels)).astype(np.float32) * 2


def all_labellings(logits, blank):
    """The probability of each sequence of labels, from every alignment."""
    probabilities = np.exp(logits.astype(float))
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    totals = defaultdict(float)
    for path in itertools.product(range(logits.shape[1]), repeat=len(logits)):
        labelling = tuple(label for label, _ in itertools.groupby(path) if label != blank)
        totals[labelling] += math.prod(row[label] for row, label in zip(probabilities, path, strict=True))
    return totals


def assert_exact(model, labels, texts, *, tokens=None, count_words=str.split, hotwords=(), seed=0, **options):
    """`texts` is what each column spells, and `tokens` makes the model's sentence from a labelling."""
    logits, expected, acoustic = random_logits(seed, 5, len(texts)), defaultdict(float), defaultdict(float)
    for labelling, probability in all_labellings(logits, texts.index("")).items():
        text = " ".join("".join(texts[label] for label in labelling).split())
        scores = model.token_scores(tokens(labelling) if tokens else text)
        logprob = sum(each.logprob - 3 * (each.oov and each.token not in hotwords) for each in scores)
        words = count_words(text)
        bonus = 0.7 * math.log(10) * logprob + 0.9 * len(words) + 2 * sum(word in hotwords for word in words)
        expected[text] += probability * math.exp(bonus)
        acoustic[text] += probability
    weights = {"alpha": 0.7, "beta": 0.9, "unk_score_offset": -3, "hotword_weight": 2}
    decoder = CTCDecoder(model, labels, **weights, **UNPRUNED, **options)
    beams = decoder.decode_beams(logits, 20_000, beam_width=20_000, hotwords=hotwords)
    assert len(beams) == len(expected)
    assert {beam.text: beam.score for beam in beams} == pytest.approx(
        {text: math.log(total) for text, total in expected.items()}, abs=1e-4
    )
    assert all(a.score > b.score - 1e-4 for a, b in itertools.pairwise(beams))
    if tokens is None:
        for beam in beams:
            assert beam.acoustic_score == pytest.approx(math.log(acoustic[beam.text]), abs=1e-4)
            assert beam.model_score == pytest.approx(model.score(beam.text), abs=1e-4)
            assert [word for word, _, _ in beam.words] == count_words(beam.text)
    assert decoder.decode(logits, hotwords=hotwords, beam_width=20_000) in [beam.text for beam in beams[:3]]


def spoken(text, labels=LETTERS, doubts=None):
    """Logits with a frame for each label and a blank after it. `doubts` gives a position a likelier rival."""
    logits = np.full((2 * len(text), len(labels)), -12, np.float32)
    logits[1::2, 0] = 0
    for position, label in enumerate(text):
        logits[2 * position, labels.index(label)] = 0
    for position, rival in (doubts or {}).items():
        logits[2 * position, labels.index(rival)] = 1
    return logits


@pytest.fixture(scope="module")
def decoder():
    return CTCDecoder(Model.train(CATS), LETTERS)


# Exactness


@pytest.mark.parametrize("order", [1, 2, 4])
@pytest.mark.parametrize("smoothing", ["witten-bell", "stupid-backoff", "add-k"])
def test_words_from_letters(order, smoothing):
    assert_exact(
        Model.train(WORDS, order, smoothing=smoothing), ["<pad>", "|", "a", "b"], ["", " ", "a", "b"], seed=order
    )


@pytest.mark.parametrize(
    ("labels", "texts", "options"),
    [
        ([" ", "a", "b"], [" ", "a", "b", ""], {}),
        (["a", "_", "|", "b"], ["a", "", " ", "b"], {}),
        ({"b": 3, "[PAD]": 0, "a": 2, "|": 1}, ["", " ", "a", "b"], {}),
        (["-", "/", "a", "b"], ["", " ", "a", "b"], {"blank": "-", "separator": 1}),
        (["▁a", "b", "▁", "ab"], [" a", "b", " ", "ab", ""], {}),
        (["[PAD]", "a", "##b", "ba", "##a"], ["", " a", "b", " ba", "a"], {}),
    ],
)
def test_ways_to_list_labels(labels, texts, options):
    assert_exact(Model.train(WORDS), labels, texts, **options)


def test_hotwords_add_their_weight():
    assert_exact(Model.train(WORDS), ["", " ", "a", "b"], ["", " ", "a", "b"], hotwords=["ab", "abb", "b"])


@pytest.mark.parametrize("file", ["model.ngc", "compact", "model.arpa", "kenlm", "kenlm-trie", "no words"])
def test_every_kind_of_file(file, tmp_path):
    model, path = Model.train(WORDS), tmp_path / file
    formats = {"kenlm": "kenlm", "kenlm-trie": "kenlm-trie", "no words": "kenlm"}
    model.save(path, format=formats.get(file), compact=file == "compact")
    if file == "no words":  # as build_binary -v leaves it
        data = bytearray(path.read_bytes())
        data[100] = 0
        path.write_bytes(data[: data.rindex(b"<unk>\0")])
    model = Model.load(path)
    assert_exact(model, ["", " ", "a", "b"], ["", " ", "a", "b"])
    assert_exact(model, ["▁a", "b", "▁", "ab"], [" a", "b", " ", "ab", ""])
    capitals = ["", " ", "A", "B"]
    assert CTCDecoder(model, capitals).decode(spoken("BAB", capitals, {2: "A"})) == "BAB"


def test_character_model():
    model = Model.train(WORDS, 4, tokenizer="chars")
    assert_exact(model, ["<pad>", "|", "a", "b"], ["", " ", "a", "b"])
    assert_exact(model, ["▁a", "b", "▁", "ab"], [" a", "b", " ", "ab", ""])


@pytest.mark.parametrize("tokenizer", ["chars", "words"])
def test_chinese(tokenizer):
    labels = ["", "我", "们", "门"]
    assert_exact(Model.train(["我们", "我们我", "门"], tokenizer=tokenizer), labels, labels, count_words=list)


@pytest.mark.parametrize("naming", ["pieces", "ids", "nemo"])
def test_model_of_the_labels(naming):
    labels = ["▁a", "b", "▁", "ab"]
    names = {"pieces": labels, "ids": range(4), "nemo": "defg"}[naming]
    model = Model.train([[names[i] for i in row] for row in ([0, 1], [2, 3, 0], [0, 1, 1, 0, 3])])
    assert_exact(model, labels, [" a", "b", " ", "ab", ""], tokens=lambda labelling: [names[i] for i in labelling])


def test_subwords_model(tmp_path):
    sentencepiece = pytest.importorskip("sentencepiece")
    with (tmp_path / "pieces.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(CATS), model_writer=file, vocab_size=25, model_type="bpe", minloglevel=2
        )
    processor = sentencepiece.SentencePieceProcessor(str(tmp_path / "pieces.model"))
    model = Model.train(CATS, tokenizer=Subwords(tmp_path / "pieces.model"))
    labels = ["<blk>", *processor.id_to_piece(list(range(25)))]
    best = CTCDecoder(model, labels).decode_beams(spoken(model.tokenize(CATS[0]), labels))[0]
    assert (best.text, best.model_score) == (CATS[0], pytest.approx(model.score(CATS[0]), abs=1e-4))
    with pytest.raises(ValueError, match="do not spell"):
        CTCDecoder(model, LETTERS)


# Use


def test_the_model_settles_a_doubt_and_words_have_their_frames(decoder):
    best, second = decoder.decode_beams(spoken("|the|cat|sat|", doubts={5: "s"}), 2)
    assert best.words == [("the", 2, 7), ("cat", 10, 15), ("sat", 18, 23)]
    assert second.text == "the sat sat"
    assert decoder.decode_beams(np.repeat(spoken("a|cat"), 3, axis=0))[0].words == [("a", 0, 3), ("cat", 12, 27)]


@pytest.mark.parametrize("lines", [CATS, [line.title() for line in CATS]])
def test_case_matters_only_if_both_sides_tell_it(lines):
    capitals = [label.upper() for label in LETTERS]
    assert CTCDecoder(Model.train(lines), capitals).decode(spoken("THE|CAT", capitals, {4: "K"})) == "THE CAT"
    both = [*LETTERS, "C", "T"]
    text = CTCDecoder(Model.train([*lines, "I"]), both).decode(spoken("The|Cat", both, {0: "t", 4: "c"}))
    assert text == lines[0][:7]


@pytest.mark.parametrize("tokenizer", ["whitespace", "chars"])
def test_labels_of_both_cases_suit_a_model_of_one(tokenizer):
    model, both = Model.train(CATS, tokenizer=tokenizer), [*LETTERS, "T"]
    best = CTCDecoder(model, both).decode_beams(spoken("The|cat", both))[0]
    assert (best.text, best.model_score) == ("The cat", pytest.approx(model.score("the cat"), abs=1e-4))


def test_punctuation_is_a_token_if_the_model_has_it_so():
    model, labels = Model.train(["a, b a.", "b'a b."], tokenizer="words"), ["", " ", *"ab,.'"]
    best = CTCDecoder(model, labels).decode_beams(spoken("b'a, b.", labels))[0]
    assert (best.text, best.model_score) == ("b'a, b.", pytest.approx(model.score("b'a, b."), abs=1e-4))


def test_accents_as_labels_of_their_own():
    labels = ["", " ", "e", "t", "\u0301", "\u0300"]
    logits = spoken("te\u0301", labels, {2: "\u0300"})
    assert CTCDecoder(Model.train(["té et"]), labels).decode(logits) == "te\u0301"


def test_hotwords_need_not_be_in_the_model(decoder):
    logits = spoken("the|kat|sat", doubts={4: "c"})
    assert decoder.decode(logits) == "the cat sat"
    assert decoder.decode(logits, hotwords=["Kat Jones"]) == "the kat sat"
    labels = ["", *"我在北背京"]
    chinese = CTCDecoder(Model.train(["我在背"], tokenizer="chars"), labels, unk_score_offset=0)
    logits = spoken("我在北京", labels, {2: "背"})
    assert (chinese.decode(logits), chinese.decode(logits, hotwords=["北京"])) == ("我在背京", "我在北京")


def test_special_labels():
    labels = ["<pad>", "<s>", "</s>", "<unk>", *LETTERS[1:]]
    logits = spoken(["<s>", *"a|c", "<unk>", "t", "</s>"], labels)
    assert CTCDecoder(Model.train(CATS), labels).decode(logits) == "a c⁇t"


def test_forms_of_input(decoder):
    logits = spoken("the|cat", doubts={4: "k"})
    probabilities = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    padded = np.concatenate([logits, np.full((9, len(LETTERS)), -100.0)])
    score = decoder.decode_beams(logits)[0].score
    for form in (logits + 40, np.log(probabilities), probabilities, np.asfortranarray(logits), logits.tolist(), padded):
        assert decoder.decode_beams(form)[0][::2][:2] == ("the cat", pytest.approx(score, abs=1e-3))
    assert decoder.decode(logits.astype(np.float16)) == "the cat"
    assert decoder.decode(np.where(logits < -5, -np.inf, logits)) == "the cat"
    assert decoder.decode(logits[:0]) == ""


def test_tensors(decoder):
    torch = pytest.importorskip("torch")
    logits = torch.tensor(spoken("the|cat"), requires_grad=True)
    assert decoder.decode(logits) == decoder.decode(logits.bfloat16()) == "the cat"
    assert decoder.decode_batch(torch.stack([logits, logits]), torch.tensor([14, 6])) == ["the cat", "the"]


def test_batches_streams_and_pickles_agree_with_one_call(decoder):
    batch = np.stack([random_logits(seed, 60, len(LETTERS)) * 2 for seed in range(8)])
    lengths = [60, 0, 1, 17, 60, 33, 59, 8]
    expected = [decoder.decode(row[:length]) for row, length in zip(batch, lengths, strict=True)]
    assert decoder.decode_batch(batch, lengths, threads=3) == expected
    assert pickle.loads(pickle.dumps(decoder)).decode_batch(list(batch), lengths) == expected
    stream = decoder.stream(5)
    for chunk in np.array_split(batch[0], 70):
        stream.feed(chunk)
        stream.partial(), stream.beams()
    assert stream.beams() == decoder.decode_beams(batch[0], 5)


def test_a_batch_can_be_a_column_of_arrays(decoder):
    column = np.array([spoken("the|cat"), spoken("a")], object)  # as a data frame holds them
    assert decoder.decode_batch(column) == ["the cat", "a"]
    assert decoder.decode_batch([]) == []


def test_partial_text_does_not_end_the_word(decoder):
    stream = decoder.stream()
    stream.feed(spoken("the|d", doubts={4: "z"}))
    assert stream.partial() == "the d"


def test_threads_can_share_a_stream(decoder):
    stream, chunk = decoder.stream(), np.tile(spoken("the|cat|"), (200, 1))
    threads = [threading.Thread(target=stream.feed, args=(chunk,)) for _ in range(4)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    assert stream.beams()[0].text.split() == ["the", "cat"] * 800


def test_old_doubts_do_not_fill_the_beam(decoder):
    # "cat" and "dog" stay close, and the last "cat" starts behind "sat", so it needs a place in the beam.
    doubtful = spoken("the|cat|sat|on|a|mat|", doubts={4: "d", 5: "o", 6: "g"})
    logits = np.concatenate([np.tile(doubtful, (300, 1)), spoken("the|cat|ran", doubts={4: "m"})])
    assert decoder.decode(logits, beam_width=30).endswith("mat the cat ran")


def test_a_model_that_rules_everything_out_still_gives_text():
    assert CTCDecoder(Model.train(CATS, smoothing="mle"), LETTERS).decode(spoken("mat|zebra")) == "mat zebra"


def test_tuning():
    deaf = CTCDecoder(Model.train(CATS), LETTERS, alpha=0)
    emissions = [spoken("the|cat|sat", doubts={4: "m"}), spoken("a|cat|ran", doubts={2: "s"})]
    tuned = deaf.tuned(emissions, ["The cat sat", "a cat ran"])
    assert deaf.decode_batch(emissions) == ["the mat sat", "a sat ran"]
    assert tuned.decode_batch(emissions) == ["the cat sat", "a cat ran"]
    assert tuned.tuned(emissions, ["the cat sat", "a cat ran"]).alpha == tuned.alpha > deaf.alpha == 0


@posix_only
def test_a_mapped_file_that_changes_is_an_error(tmp_path):
    Model.train(CATS).save(tmp_path / "model.ngc")
    decoder = CTCDecoder(Model.load(tmp_path / "model.ngc", mmap=True), LETTERS)
    with (tmp_path / "model.ngc").open("r+b") as file:
        file.write(bytes((tmp_path / "model.ngc").stat().st_size))
    for call in (decoder.decode, lambda logits: decoder.decode_batch([logits])):
        with pytest.raises(OSError, match=r"model\.ngc"):
            call(spoken("the|cat"))


def test_only_a_frame_that_is_all_padding_is_skipped(decoder):
    logits = spoken("the|cat")
    logits = logits - logits.max(axis=1, keepdims=True) - 100
    assert decoder.decode(logits) == "the cat"
    logits[3, -1] = np.nan
    with pytest.raises(ValueError, match="frame 3 holds NaN or"):
        decoder.decode(logits)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("column", [0, 5, -1])
def test_numbers_that_are_no_scores(decoder, value, column):
    logits = spoken("the")
    logits[3, column] = value
    with pytest.raises(ValueError, match="frame 3 holds NaN or"):
        decoder.decode(logits)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d, x: d.decode(x[None]), "use decode_batch"),
        (lambda d, x: d.decode(x[0]), r"shape \(frames, labels\)"),
        (lambda d, x: d.decode(x.T), "transpose"),
        (lambda d, x: d.decode(x[:, 2:]), "26 columns for 28 labels"),
        (lambda d, x: d.decode(x.argmax(axis=1)), "floating-point"),
        (lambda d, x: d.decode(x - np.inf), "all -inf"),
        (lambda d, x: d.decode(x, beam_width=0), "beam_width"),
        (lambda d, x: d.decode(x, hotwords="cat"), "list of str"),
        (lambda d, x: d.decode_batch([x, x * np.nan]), "utterance at index 1: frame 0"),
        (lambda d, x: d.decode_batch(x), "use decode"),
        (lambda d, x: d.decode_batch([x], [16000]), "in frames"),
        (lambda d, x: d.decode_batch([x], [1, 2]), "2 lengths for 1"),
        (lambda d, x: d.tuned([x], []), "one reference"),
        (lambda d, x: CTCDecoder(d._model, ["-", *LETTERS[1:]]).decode(x), "blank="),
        (lambda d, x: CTCDecoder(d._model, LETTERS, blank="#"), "one of the labels"),
        (lambda d, x: CTCDecoder(d._model, LETTERS, alpha=math.nan), "alpha"),
        (lambda d, x: CTCDecoder(d._model, LETTERS, beam_prune_logp=10), "0 or less"),
        (lambda d, x: CTCDecoder(d._model, ["", " ", *"абв"]), "do not spell"),
        (lambda d, x: CTCDecoder(d._model, [0, 1]), "list of str"),
        (lambda d, x: CTCDecoder(LETTERS, "model.arpa"), "takes a Model"),
    ],
)
def test_mistakes(decoder, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(decoder, spoken("the"))


def test_recorded_speech(shared_data):
    folder = shared_data / "speech"
    labels, references = (json.loads((folder / name).read_text()) for name in ("labels.json", "references.json"))
    references = {name: text for name, text in references.items() if name.startswith("test")}
    with np.load(folder / "emissions.npz") as emissions:
        batch = [emissions[name] for name in references]
    decoder = CTCDecoder(Model.train(folder / "austen.txt.xz", 4), labels)
    words = " ".join(references.values())
    allowed = (0.140 + 0.003) * len(words.split())  # pyctcdecode's rate at these settings is 14.0%
    assert word_errors(decoder.decode_batch(batch), list(references.values())) <= allowed
