"""`Subwords`: the libraries' own pieces, whatever is cached, in every kind of model and file."""

import io
import pickle
import random
import sys
from pydoc_data.topics import topics
from unittest.mock import Mock

import pytest
import web_reference as reference

from ngramc import Model, Subwords
from ngramc._text.subwords.normaliser import normaliser_for
from ngramc.interpolation import Interpolation
from ngramc.tasks import document_perplexities

sentencepiece = pytest.importorskip("sentencepiece")
tokenizers = pytest.importorskip("tokenizers")

ENGLISH = [line for line in dict.fromkeys(map(str.strip, "\n".join(topics.values()).splitlines())) if len(line) > 30]
OTHERS = [
    "Съешь ещё этих мягких французских булок, да выпей же чаю: 12,5 «Й»",
    "我能吞下玻璃，而不伤身体。《１２３》…",
    "Voilà un café déjà prêt — 3.14 € ΟΔΥΣΣΕΥΣ İstanbul 한국어 ٣٫٥",
    "0 00 000 0000 000000 xx xxx xxxx xxxxx -- --- ----- ....",
]
LINES = ENGLISH[:1500] + OTHERS * 20
ODD = [
    *" \t\n\r\0\x1c\x85\xa0\u3000\u2003\u200b\ufeff\u0301▁´Σ1.,😀ﷺ",
    "  ",
    " ",
    " ",
    "<s>",
    "<x>",
    "[UNK]",
    "0" * 11,
    "x" * 7,
]


def documents(count, seed=0):
    rng, words = random.Random(seed), " ".join(ENGLISH[1000:3000] + OTHERS * 100).split()

    def document():
        chosen = rng.choices(words, k=rng.choice([0, 1, 5, 50, 400]))
        return "".join(rng.choice(ODD) * (rng.random() < 0.1) + word + rng.choice([*" " * 40, *ODD]) for word in chosen)

    return [document() for _ in range(count)]


def train_sentencepiece(path, **options):
    written = io.BytesIO()
    options = {"vocab_size": 600, "hard_vocab_limit": False, "num_threads": 1, "minloglevel": 2} | options
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(LINES), model_writer=written, **options)
    path.write_bytes(written.getvalue())
    return path


def pieces(subwords, texts):
    return [each.split() for each in subwords._segmenter.segment(texts)]


@pytest.fixture(scope="module")
def sp_file(tmp_path_factory):
    return train_sentencepiece(tmp_path_factory.mktemp("subwords") / "en.sp.model")


@pytest.fixture(scope="module")
def processor(sp_file):
    return sentencepiece.SentencePieceProcessor(model_file=str(sp_file))


@pytest.fixture(scope="module")
def model(sp_file):
    return Model.train(LINES, tokenizer=Subwords(sp_file, normalize="ccnet"))


@pytest.mark.parametrize("name", ["ccnet", "datatrove", None])
def test_normalisers_follow_the_reference(name):
    characters = [chr(code) for code in [*range(0x3400), *range(0xAC00, 0xAD00), *range(0xF900, 0x10000)]]
    texts = documents(200) + [f"{each}1{each}2a{each}" for each in [*characters, "\U0001d160", "\U0001d7d8"]]
    assert normaliser_for(name).apply(texts) == [reference.normalised(text, name).encode() for text in texts]


@pytest.mark.parametrize(
    ("options", "is_cached"),
    [
        ({}, True),
        ({"model_type": "bpe"}, True),
        ({"model_type": "char"}, True),
        ({"byte_fallback": True, "user_defined_symbols": ["<x>", "xx"]}, True),
        ({"normalization_rule_name": "identity"}, True),
        ({"normalization_rule_tsv": "61\t62\n"}, True),
        ({"normalization_rule_tsv": "65 20 74\t5F\n"}, False),
        ({"add_dummy_prefix": False}, False),
        ({"remove_extra_whitespaces": False}, False),
        ({"split_by_whitespace": False}, False),
        ({"treat_whitespace_as_suffix": True}, False),
    ],
    ids=str,
)
def test_the_pieces_are_sentencepieces(tmp_path, options, is_cached):
    if rules := options.get("normalization_rule_tsv"):
        (tmp_path / "rules.tsv").write_text(rules)
        options = {"normalization_rule_tsv": str(tmp_path / "rules.tsv")}
    path = train_sentencepiece(tmp_path / "sp.model", **options)
    subwords, peer = Subwords(path), sentencepiece.SentencePieceProcessor(model_file=str(path))
    texts = documents(150)
    expected = [
        " ".join(peer.encode(reference.normalised(text, None), out_type=str)).encode().split() for text in texts
    ]
    assert pieces(subwords, texts) == pieces(subwords, texts) == expected
    assert subwords._segmenter.is_cached == is_cached


def test_ties_are_settled_as_in_the_whole_text(sp_file, processor):
    texts = [f"{line} {letter * count} {line}" for line in ENGLISH[:40] for letter in "0x-" for count in range(3, 12)]
    texts.append(" ".join(ENGLISH + texts))
    whole = [processor.encode(text, out_type=bytes) for text in texts]
    by_word = [[piece for word in processor.encode(text.split(), out_type=bytes) for piece in word] for text in texts]
    assert by_word != whole
    assert pieces(Subwords(sp_file), texts) == whole


def test_the_cache_is_bounded(sp_file, processor):
    subwords = Subwords(sp_file)
    for start in range(0, 600_000, 200_000):
        subwords._segmenter.segment(["€ ".join(map(str, range(start, start + 200_000)))])  # € keeps each word whole
    assert not subwords._segmenter._idle_caches
    assert pieces(subwords, ["17 is"]) == [processor.encode("17 is", out_type=bytes)]


def hugging_face(kind):
    from tokenizers import decoders, models, normalizers, trainers
    from tokenizers import pre_tokenizers as cuts

    family, _, variant = kind.partition(" ")
    options = {"vocab_size": 500, "show_progress": False, "special_tokens": ["[UNK]", "<x>"]}
    if family == "wordpiece":
        tokenizer, trainer = tokenizers.Tokenizer(models.WordPiece()), trainers.WordPieceTrainer(**options)
        tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), cuts.BertPreTokenizer()
        tokenizer.decoder = decoders.WordPiece()
    elif family == "metaspace":
        tokenizer, trainer = tokenizers.Tokenizer(models.BPE(unk_token="[UNK]")), trainers.BpeTrainer(**options)
        tokenizer.pre_tokenizer = cuts.Metaspace(prepend_scheme="first", split=variant != "unsplit")
        tokenizer.normalizer, tokenizer.decoder = normalizers.NFKC(), decoders.Metaspace()
    else:
        tokenizer = tokenizers.Tokenizer(models.BPE())
        trainer = trainers.BpeTrainer(initial_alphabet=cuts.ByteLevel.alphabet(), **options)
        steps = [cuts.Digits()] * (variant == "digits") + [cuts.ByteLevel(add_prefix_space=variant == "prefix")]
        tokenizer.pre_tokenizer, tokenizer.decoder = cuts.Sequence(steps), decoders.ByteLevel()
        if variant == "nfkc":
            tokenizer.normalizer = normalizers.NFKC()
    tokenizer.train_from_iterator(LINES, trainer)
    if variant == "phrase":
        tokenizer.add_tokens(["of the"])
    return tokenizer


@pytest.mark.parametrize(
    ("kind", "is_cached"),
    [(kind, True) for kind in ("bytes", "bytes digits", "bytes prefix", "wordpiece", "metaspace")]
    + [(kind, False) for kind in ("bytes nfkc", "bytes phrase", "metaspace unsplit")],
)
def test_the_pieces_are_hugging_faces(tmp_path, kind, is_cached):
    peer, texts = hugging_face(kind), documents(150)
    encodings = [peer.encode(reference.normalised(text, None), add_special_tokens=False) for text in texts]
    peer.enable_truncation(8)
    peer.enable_padding(length=8)
    peer.save(str(tmp_path / "tokenizer.json"))
    subwords = Subwords(tmp_path / "tokenizer.json")
    assert pieces(subwords, texts) == [" ".join(each.tokens).encode().split() for each in encodings]
    assert subwords._segmenter.is_cached == is_cached
    model = Model.train(["the unhashable dictionary"], 8, tokenizer=subwords)
    assert model.sample(temperature=0) == "the unhashable dictionary"
    if is_cached:
        assert model.sample("the", temperature=0) == " unhashable dictionary"


def test_hugging_face_works_on_the_calling_thread(tmp_path):
    hugging_face("bytes").save(str(tmp_path / "tokenizer.json"))
    library, texts = Subwords(tmp_path / "tokenizer.json")._segmenter.library, list(map(str.encode, ENGLISH))
    library._tokenizer = spy = Mock(wraps=library._tokenizer)
    library.segment(texts[:5])
    assert [len(call.args[0]) for call in spy.encode_batch.call_args_list] == [1]  # a batch goes to every core


def test_it_trains_and_scores_as_on_text_in_pieces(model, processor, tmp_path):
    def split(lines):
        return [processor.encode(reference.normalised(line, "ccnet"), out_type=str) for line in lines]

    plain, heldout = Model.train(split(LINES), tokenizer="ascii"), ENGLISH[1500:1600] + OTHERS
    (tmp_path / "corpus.txt").write_text("\n\n".join(LINES), "utf-8")
    from_file = Model.train(tmp_path / "corpus.txt", tokenizer=model.tokenizer, threads=2)
    assert list(model.entries(3)) == list(plain.entries(3)) == list(from_file.entries(3))
    assert model.score_batch(heldout).tolist() == plain.score_batch(split(heldout)).tolist()
    assert model.score_batch(split(heldout)).tolist() == list(map(model.score, heldout))
    assert model.evaluate(heldout) == plain.evaluate(split(heldout))
    assert model.token_scores("The Café") == plain.token_scores(*split(["The Café"]))
    assert model.predict("If THE", prefix="▁o") == plain.predict(*split(["If THE"]), prefix="▁o")
    assert model.tokenize("a \ud800") == processor.encode("a \ufffd", out_type=str)


def test_lowercase_comes_before_segmenting(sp_file, processor):
    model = Model.train(LINES[:50], tokenizer=Subwords(sp_file), lowercase=True)
    assert model.tokenize("The NAME") == processor.encode("the name", out_type=str)


def test_a_sample_follows_on_from_its_prompt(sp_file):
    text = "the unhashable dictionary"
    model = Model.train([text], 8, tokenizer=Subwords(sp_file))
    for each in model, Interpolation([model, model]):
        assert each.sample(temperature=0) == text
        assert each.sample("the", temperature=0) == " unhashable dictionary"
    assert model.sample_batch(2, temperature=0) == [text, text]
    assert model.beam_search()[0][0] == text
    assert text.endswith(model.sample(model.tokenize(text)[:3], temperature=0))


@pytest.mark.parametrize("compact", [False, True])
def test_a_native_file_stores_it(model, tmp_path, compact):
    model.save(tmp_path / "m.ngc", compact=compact)
    for loaded in Model.load(tmp_path / "m.ngc"), Model.load(tmp_path / "m.ngc", mmap=True):
        for each in loaded, pickle.loads(pickle.dumps(loaded)):
            assert each.tokenizer == model.tokenizer
            assert each.score(OTHERS[2]) == pytest.approx(model.score(OTHERS[2]), rel=0.01 if compact else 0)
    with pytest.raises(ValueError, match="stores its tokenizer"):
        Model.load(tmp_path / "m.ngc", tokenizer="ascii")


@pytest.mark.parametrize("name", ["m.arpa", "en.arpa.bin"])
def test_other_files_are_given_it(model, tmp_path, name):
    model.save(tmp_path / name)
    loaded = Model.load(tmp_path / name, tokenizer=model.tokenizer)
    for each in loaded, pickle.loads(pickle.dumps(loaded)):
        assert each.score_batch(OTHERS) == pytest.approx(model.score_batch(OTHERS), rel=1e-5)
    in_pieces = " ".join(model.tokenize(OTHERS[0]))
    assert Model.load(tmp_path / name, tokenizer="ascii").score(in_pieces) == pytest.approx(model.score(OTHERS[0]))


def test_arpa_asks_for_the_subwords_that_it_lacks(model, sp_file, tmp_path):
    model.save(tmp_path / "m.arpa")
    for wrong in None, Subwords(sp_file):
        with pytest.raises(ValueError, match=r"Subwords\('en.sp.model', normalize='ccnet'\)"):
            Model.load(tmp_path / "m.arpa", tokenizer=wrong)


def test_models_combine_only_with_the_same_subwords(model, sp_file):
    halves = [Model.train(LINES[i::2], tokenizer=Subwords(sp_file, normalize="ccnet")) for i in (0, 1)]
    assert Model.merge(halves).score(OTHERS[0]) == model.score(OTHERS[0])
    assert Model.mix(halves).tokenizer == model.tokenizer
    for other in Model.train(LINES[:9], tokenizer=Subwords(sp_file)), Model.train(LINES[:9]):
        for combine in Model.merge, Model.mix:
            with pytest.raises(ValueError, match="tokenizer"):
                combine([model, other])


@pytest.mark.parametrize("name", ["ccnet", "datatrove"])
def test_perplexities_are_those_of_the_pipelines(model, sp_file, processor, kenlm, tmp_path, name):
    model.save(tmp_path / "en.arpa.bin")
    ours = Model.load(tmp_path / "en.arpa.bin", tokenizer=Subwords(sp_file, normalize=name))
    peer, texts = kenlm.Model(str(tmp_path / "en.arpa.bin")), documents(300, seed=1)
    expected = [reference.perplexity(text, name, processor, peer) for text in texts]
    assert document_perplexities(ours, texts, threads=2).tolist() == pytest.approx(expected, rel=1e-9)


def test_dask_trains_and_filters(model, tmp_path):
    dask = pytest.importorskip("dask.distributed")
    from ngramc import distributed

    (tmp_path / "corpus.txt").write_text("\n".join(LINES), "utf-8")
    with dask.Client(processes=False, n_workers=1, dashboard_address=None):
        trained = distributed.train(tmp_path / "corpus.txt", tokenizer=model.tokenizer, temp_dir=tmp_path)
        kept = distributed.filter(trained, tmp_path / "corpus.txt", max_perplexity=10).compute()
    assert list(trained.entries(3)) == list(model.entries(3))
    assert kept == [line for line, value in zip(LINES, document_perplexities(model, LINES), strict=True) if value <= 10]


def test_the_lstm_stores_it(model, tmp_path):
    pytest.importorskip("torch")
    from ngramc.neural import LSTMModel

    lstm = LSTMModel.train(LINES[:20], tokenizer=model.tokenizer, epochs=1)
    lstm.save(tmp_path / "m.lstm")
    assert LSTMModel.load(tmp_path / "m.lstm").score("The Café") == pytest.approx(lstm.score("the cafe"))


@pytest.mark.parametrize("data", [b"", b"<unk>\t0\n", b'{"a": 1}', "cut"])
def test_a_wrong_file_is_named(sp_file, tmp_path, data):
    (tmp_path / "wrong").write_bytes(sp_file.read_bytes()[:999] if data == "cut" else data)
    with pytest.raises(ValueError, match="wrong is neither"):
        Subwords(tmp_path / "wrong")


def test_other_mistakes(sp_file, monkeypatch):
    with pytest.raises(ValueError, match="ccnet, datatrove"):
        Subwords(sp_file, normalize="nfc")
    with pytest.raises(ValueError, match="Subwords"):
        Model.train(LINES, tokenizer=sp_file)
    monkeypatch.setitem(sys.modules, "sentencepiece", None)
    with pytest.raises(ModuleNotFoundError, match="pip install sentencepiece"):
        Subwords(sp_file)
