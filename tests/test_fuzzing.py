"""A short run of the fuzzer, and the damaged files that longer ones have tripped over."""

import json
import zipfile

import numpy as np
import pytest
from fuzz_damage import opened_native, sealed_native
from fuzz_models import LINES, saved
from fuzz_subwords import field
from fuzz_tasks import zipped
from fuzzing import PARSERS, run_case

from ngramc import Model, Subwords
from ngramc._counting.count_tables import ESCAPED_HEADER
from ngramc._stores.trie import NO_SLOT
from ngramc.tasks import Classifier, Writer

CASES = 25


@pytest.mark.parametrize("parser", PARSERS)
def test_damaged_files_are_refused_or_safe_to_use(parser, tmp_path):
    sound_files = PARSERS[parser].sound_files(tmp_path)
    accepted = sum(run_case(parser, number, sound_files, tmp_path) for number in range(CASES))
    assert 0 < accepted < CASES


@pytest.fixture
def forge(tmp_path):
    """Save a model, let `change(description, arrays)` alter it, and make the checksums right again."""

    def forge(model, change, **options):
        header, body = opened_native(saved(model, tmp_path, **options))
        arrays = {
            name: np.ndarray(place["shape"], place["dtype"], body, place["offset"])
            for name, place in header["arrays"].items()
        }
        change(header["model"], arrays)
        (tmp_path / "forged.ngc").write_bytes(sealed_native(header, body))
        return tmp_path / "forged.ngc"

    return forge


def test_repaired_checksums_are_accepted(forge):
    assert Model.load(forge(Model.train(LINES), lambda description, _: description.update(lowercase=True))).lowercase


@pytest.mark.parametrize("verify", [True, False])
def test_large_count_of_a_node_that_does_not_exist(verify, forge):
    path = forge(Model.train(["a b"] * 300), lambda _, arrays: arrays["counts.1.large_nodes"].fill(300))
    with pytest.raises(ValueError, match="damaged"):
        Model.load(path, verify=verify)


@pytest.mark.parametrize("marker", [b"<unk>", b"<s>", b"</s>"])
@pytest.mark.parametrize("verify", [True, False])
def test_misspelled_marker(marker, verify, forge):
    def change(_, arrays):
        text = arrays["vocabulary.text"]
        text[text.tobytes().index(marker) + 1] = 0

    with pytest.raises(ValueError, match="is damaged: its vocabulary misspells"):
        Model.load(forge(Model.train(LINES, tokenizer="chars"), change), verify=verify)


@pytest.mark.parametrize("count", [-1, 1e308])
def test_impossible_number_of_ngrams(count, forge):
    path = forge(Model.train(LINES, 2), lambda description, _: description.update(ngram_counts=[3, count]))
    with pytest.raises(ValueError, match="damaged"):
        Model.load(path, verify=False)


def test_count_in_a_hole(forge):
    def change(_, arrays):
        arrays["counts.2.small"][arrays["nodes.2"][: len(arrays["counts.2.small"]), 0] == NO_SLOT] = 200

    with pytest.raises(ValueError, match="damaged"):
        Model.load(forge(Model.train(LINES), change)).most_common(2)


def test_explaining_a_backoff_too_large_for_a_float(forge):
    def change(_, arrays):
        arrays["nodes.1"].view(np.float32)[:, 2] = 400

    assert "inf" in str(Model.load(forge(Model.train(LINES, 2), change)).explain("zz", "w0"))


def test_label_with_a_probability_that_is_not_a_number(forge, tmp_path):
    def change(_, arrays):
        arrays["nodes.2"].view(np.float32)[:, 1] = np.nan

    manifest, model = json.dumps({"version": 2, "labels": ["a"]}), forge(Model.train(LINES), change).read_bytes()
    (tmp_path / "labels.zip").write_bytes(zipped({"classifier.json": manifest, "0.ngc.gz": model}))
    with pytest.raises(ValueError, match="damaged"):
        Classifier.load(tmp_path / "labels.zip").predict("w0")


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_classifier_that_was_zipped_again_and_damaged(compression, tmp_path):
    data = bytearray(zipped({"classifier.json": " ".join(LINES)}, compression))
    data[50:70] = b"\xff" * 20
    (tmp_path / "labels.zip").write_bytes(data)
    with pytest.raises(ValueError, match="damaged"):
        Classifier.load(tmp_path / "labels.zip")


def test_escaped_counts_of_words_read_as_characters(tmp_path):
    (tmp_path / "counts.tsv").write_text(f"{ESCAPED_HEADER}New%20York\t3\n")
    with pytest.raises(ValueError, match=r"counts\.tsv has tokens that the tokenizer 'chars' cannot hold"):
        Model.from_counts(tmp_path / "counts.tsv", tokenizer="chars")


def test_tokenizer_json_on_which_the_library_panics(tmp_path):
    pytest.importorskip("tokenizers")
    model = {"type": "WordLevel", "vocab": {"a": 0}, "unk_token": "a"}
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps({"model": model, "normalizer": {"type": "Precompiled", "precompiled_charsmap": None}}))
    with pytest.raises(ValueError, match="is it the right file"):
        Subwords(path)
    empty_rules = {"type": "Precompiled", "precompiled_charsmap": "AAAAAA=="}
    path.write_text(json.dumps({"model": model, "normalizer": empty_rules}))
    with pytest.raises(ValueError, match="cannot segment"):
        Model.train(["a b"], tokenizer=Subwords(path))


def test_character_map_that_claims_gigabytes(tmp_path, capfd):
    pytest.importorskip("tokenizers")
    model = {"type": "WordLevel", "vocab": {"a": 0}, "unk_token": "a"}
    steps = [{"type": "Precompiled", "precompiled_charsmap": each} for each in ("AAAAAA==", "/////wAA")]
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps({"model": model, "normalizer": {"type": "Sequence", "normalizers": steps}}))
    with pytest.raises(ValueError, match="is it the right file") as refusal:
        Subwords(path)
    assert "cut short" in str(refusal.value.__cause__)  # before the library, which may abort, has seen it
    assert capfd.readouterr().err == ""


def test_sentencepiece_model_that_merges_unknown_words(tmp_path):
    from test_subwords import pieces, train_sentencepiece

    path, as_word_model = train_sentencepiece(tmp_path / "sp.model", model_type="char"), field(2, field(3, 3))
    path.write_bytes(path.read_bytes() + as_word_model)
    assert pieces(Subwords(path), ["zz qq"]) == [["▁zz▁qq".encode()]]


def test_tokenizer_json_with_a_huge_id(tmp_path):
    pytest.importorskip("tokenizers")
    model = {"type": "WordLevel", "vocab": {"a": 2**31}, "unk_token": "a"}
    (tmp_path / "tokenizer.json").write_text(json.dumps({"model": model}))
    with pytest.raises(ValueError, match="an id of 2,147,483,648"):
        Subwords(tmp_path / "tokenizer.json")._segmenter.library.pieces()


def test_generating_a_piece_that_is_not_utf8(tmp_path):
    from test_subwords import train_sentencepiece

    subwords = Subwords(train_sentencepiece(tmp_path / "sp.model", model_type="char"))
    model = Model.train([["▁", "a", "\udcff"]], tokenizer=subwords, smoothing="mle")
    assert model.sample(seed=0) == "a\ufffd"


def test_writer_with_a_weight_too_large_for_a_float(tmp_path):
    path = tmp_path / "writer.json"
    Writer.train(LINES).save(path)
    fields = json.loads(path.read_text("utf-8"))
    fields["authors"] = [{**fields["authors"][0], "weight": weight} for weight in (1, 10**400)]
    path.write_text(json.dumps(fields))
    with pytest.raises(ValueError, match="is damaged"):
        Writer.load(path)


def test_explaining_a_stupid_backoff_too_large_for_a_float(forge):
    model = Model.train(LINES, 2, smoothing="stupid-backoff")
    path = forge(model, lambda description, _: description.update(fallback_value=400.0), compact=True)
    assert "inf" in str(Model.load(path).explain("zz", "w0"))
