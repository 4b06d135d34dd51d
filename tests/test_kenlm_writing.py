"""Writing KenLM's binaries: against build_binary's own files, and read back by the kenlm module."""

import gzip
import io
from itertools import pairwise

import pytest
from arpa_files import QUERIES, random_arpa
from conftest import CORPUS_C
from kenlm_output import EXPORTED, LAYOUTS, PHRASES, archive, kenlm_output, member_name

from ngramc import Model
from ngramc._formats import kenlm_probing_writer, kenlm_trie_writer, kenlm_writer, loading, saving
from ngramc._formats.kenlm_file import KenlmOptions


def options_of(layout):
    words = layout.split()
    value = dict(pairwise(words)).get
    bits = (int(value("-q")), int(value("-b"))) if value("-q") else None
    cut = int(value("-a")) if value("-a") else None
    return KenlmOptions("trie" in words, "-v" not in words, float(value("-p", 1.5)), bits, cut)


def written(contents, layout):
    file = io.BytesIO()
    kenlm_writer.write(file, contents, options_of(layout))
    return file.getvalue()


@pytest.mark.parametrize("layout", ["probing", "trie", "-v probing", "-v trie", "-a 64 trie"])
@pytest.mark.parametrize("task", [8, 1 << 16])
def test_the_bytes_are_build_binarys(layout, task, monkeypatch):
    monkeypatch.setattr(kenlm_probing_writer, "_TASK_NODES", task)
    monkeypatch.setattr(kenlm_trie_writer, "_TASK_RECORDS", task)
    model = Model.train(EXPORTED, 4, tokenizer="ascii")
    assert written(model._contents, layout) == archive("exported")[member_name(layout)]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("order", [2, 3, 6])
def test_kenlm_scores_as_with_build_binarys_file(kenlm, order, layout, tmp_path):
    """These ARPA files lack some suffixes, and one lacks <unk>."""
    arpa = random_arpa(order, order, with_unk=order != 3, lines=QUERIES[:-2] if order == 6 else QUERIES)
    (tmp_path / "m.arpa").write_bytes(arpa.encode())
    (tmp_path / "ours").write_bytes(written(loading.load_literally(tmp_path / "m.arpa", False)[0], layout))
    ours = kenlm.Model(str(tmp_path / "ours"))
    theirs = kenlm.Model(str(kenlm_output(f"random-{order}", layout, tmp_path)))
    for line in QUERIES:
        assert list(ours.full_scores(line)) == [pytest.approx(row, abs=1e-5) for row in theirs.full_scores(line)]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((name, "arpa") for name in ("x.ARPA", "x.lm", "en.lm.gz", "lm.gz", "x.arpa.xz")),
        *((name, "kenlm") for name in ("x.klm", "x.binary", "x.arpa.bin", "X.KenLM", "x.klm.gz")),
        *((name, "kenlm-trie") for name in ("x.trie", "x.trie.klm")),
        *((name, "native") for name in ("x.ngc", "x.bin", "film", "x.gz", "x.arpa.ngc", "x.lm.bin")),
    ],
)
def test_the_name_chooses_the_format(name, expected, model_c, tmp_path):
    assert saving.chosen_format(name) == expected
    model_c.save(tmp_path / name)
    assert Model.load(tmp_path / name).score_batch(CORPUS_C) == pytest.approx(model_c.score_batch(CORPUS_C))


def test_a_compressed_trie_is_the_same_file(tmp_path):
    model = Model.train(PHRASES, 3)
    model.save(tmp_path / "m.trie", compact=True)
    model.save(tmp_path / "m.klm.gz", compact=True)
    assert gzip.decompress((tmp_path / "m.klm.gz").read_bytes()) == (tmp_path / "m.trie").read_bytes()
    quantised = Model.load(tmp_path / "m.trie").evaluate(PHRASES).perplexity
    assert quantised == pytest.approx(model.evaluate(PHRASES).perplexity, rel=0.01)


@pytest.mark.parametrize(
    ("corpus", "options", "reason"),
    [
        (CORPUS_C, {"order": 1}, "order of 2 or more"),
        (CORPUS_C, {"tokenizer": "chars"}, "the tokenizer 'chars'.*build_binary"),
        (CORPUS_C, {"lowercase": True}, "lowercased"),
        (CORPUS_C, {"smoothing": "stupid-backoff"}, "needs a backoff model"),
        ([[1, 2]], {}, "ids"),
        ([["a\0b"]], {}, "NUL"),
    ],
)
def test_what_the_format_cannot_hold_is_refused(corpus, options, reason, tmp_path):
    with pytest.raises(ValueError, match=reason):
        Model.train(corpus, **options).save(tmp_path / "m.klm")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["m.klm", "m.trie"])
def test_an_order_past_kenlms_usual_limit_warns(name, tmp_path):
    model = Model.train(CORPUS_C, 8)  # its highest orders are empty
    with pytest.warns(UserWarning, match="KENLM_MAX_ORDER=8") as caught:
        model.save(tmp_path / name)
    assert caught[0].filename == __file__
    assert Model.load(tmp_path / name).score_batch(CORPUS_C) == pytest.approx(model.score_batch(CORPUS_C))


def test_training_refuses_such_an_output_before_it_reads(tmp_path):
    corpus = iter(CORPUS_C)
    with pytest.raises(ValueError, match="lowercased"):
        Model.train(corpus, lowercase=True, output=tmp_path / "m.klm")
    assert list(corpus) == CORPUS_C
