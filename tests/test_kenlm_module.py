"""ngramc.kenlm does what the kenlm module does."""

import copy
import os
import pickle
import random

import pytest
from arpa_files import MODEL_A, QUERIES, random_arpa
from conftest import CORPUS_C, run_python
from kenlm_output import kenlm_output

import ngramc
import ngramc.kenlm as ours

ODD_SENTENCES = [
    "<s> w0 w1 </s>",
    "w0 </s> <s> w1 <unk> <UNK>",
    "w0\vw1\fw2\r\nw0\tw1 ",
    "w0\u00a0w1 w2\x1cw0 猫",
    "\ufeffw0 w1",
    "w0 w1\0w2 \0w3 w0",
    b"w0 \xff w1",
]


@pytest.fixture
def model_a(tmp_path):
    (tmp_path / "a.arpa").write_text(MODEL_A)
    return ours.Model(str(tmp_path / "a.arpa"))


@pytest.fixture(scope="module", params=["arpa", "probing", "-q 8 trie", "-v trie"])
def pair(request, kenlm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    if request.param == "arpa":
        (path := folder / "model.arpa").write_text(random_arpa(0, 4))
    else:
        path = kenlm_output("random-4", request.param, folder)
    return ours.Model(str(path)), kenlm.Model(str(path))


def test_every_public_name_is_there(kenlm):
    for name in ("Model", "LanguageModel", "State", "Config", "FullScoreReturn", "LoadMethod", "ARPALoadComplain"):
        public = {each for each in dir(getattr(kenlm, name)) if not each.startswith("_")}
        assert public - {"path"} <= set(dir(getattr(ours, name)))
    for name in ("load_method", "show_progress", "arpa_complain"):
        assert getattr(ours.Config(), name) == getattr(kenlm.Config(), name)
    assert len({ours.Config(), ours.Config()}) == len({kenlm.Config(), kenlm.Config()})


@pytest.mark.parametrize(("bos", "eos"), [(True, True), (True, False), (False, True), (False, False)])
def test_sentences_score_alike(pair, bos, eos):
    model, peer = pair
    for line in QUERIES[:-2] + ODD_SENTENCES:
        assert model.score(line, bos, eos) == pytest.approx(peer.score(line, bos, eos), abs=1e-4), line
        expected = [pytest.approx(row, abs=1e-5) for row in peer.full_scores(line, bos=bos, eos=eos)]
        assert list(model.full_scores(line, bos=bos, eos=eos)) == expected, line
        assert model.perplexity(line) == pytest.approx(peer.perplexity(line), rel=1e-5), line


def test_vocabulary_and_attributes_agree(pair):
    model, peer = pair
    for word in ["w0", b"w1", "zz", "<unk>", "<s>", "</s>", "", "w0 w1", "w0\0x", "猫", "\ufeffw0", "w" * 99]:
        assert (word in model) == (word in peer), word
    assert (model.order, model.path, repr(model), bool(model)) == (peer.order, peer.path, repr(peer), True)


def test_states_score_and_merge_alike(pair, kenlm):
    def walk(module, model):
        rng, scores, states = random.Random(0), [], []
        for line in QUERIES[:-2]:
            state = module.State()
            (model.BeginSentenceWrite if rng.random() < 0.7 else model.NullContextWrite)(state)
            for word in [*line.split(), rng.choice(["</s>", "<s>", "", "w0 w1", "é"])]:
                following = module.State()
                full = model.BaseFullScore(state, word, module.State())
                scores += [model.BaseScore(state, word, following), full.log_prob, full.ngram_length, int(full.oov)]
                states.append(state := following)
        first_seen = {}
        return scores, [first_seen.setdefault(state, len(first_seen)) for state in states]

    (scores, classes), (peer_scores, peer_classes) = walk(ours, pair[0]), walk(kenlm, pair[1])
    assert scores == pytest.approx(peer_scores, abs=1e-5)
    assert classes == peer_classes


def test_state_is_a_mutable_value(model_a):
    empty, state = ours.State(), ours.State()
    model_a.BeginSentenceWrite(state)
    start = copy.copy(state)
    assert start == state != empty and hash(start) == hash(state) and empty < start
    assert model_a.BaseScore(state, "a", state) == pytest.approx(-0.2)
    assert model_a.BaseScore(in_state=state, word="b", out_state=ours.State()) == pytest.approx(-0.3)
    assert model_a.BaseScore(start, "b", state) == pytest.approx(-0.8)
    model_a.NullContextWrite(state)
    assert state == empty == copy.copy(empty)
    assert state not in [None]
    for call in (lambda: pickle.dumps(state), lambda: state == 0, lambda: model_a.BaseScore(state, b"a", empty)):
        with pytest.raises(TypeError):
            call()


def test_state_moves_between_models(model_a, tmp_path):
    state = ours.State()
    model_a.BeginSentenceWrite(state)
    assert pickle.loads(pickle.dumps(model_a)).BaseScore(state, "a", ours.State()) == pytest.approx(-0.2)
    (tmp_path / "large.arpa").write_text(random_arpa(0, 6))
    ours.Model(tmp_path / "large.arpa").BeginSentenceWrite(state)
    with pytest.raises(ValueError, match="another model"):
        model_a.BaseScore(state, "a", state)


def test_sums_are_in_64_bits(model_a):
    assert model_a.score("a b " * 50_000) == pytest.approx(-44999.85, abs=0.01)


def test_markers_are_literal_and_keep_the_files_probability(tmp_path):
    (tmp_path / "a.arpa").write_text(MODEL_A.replace("-99", "0"))
    config = ours.Config()
    config.load_method = ours.LoadMethod.LAZY
    model = ours.LanguageModel(os.fsencode(tmp_path / "a.arpa"), config)
    assert model.score("<s> a b </s>", bos=False, eos=False) == pytest.approx(-0.75)
    assert model.score("<s> a b") == pytest.approx(-1.05)


def test_native_file_keeps_its_tokenizer(tmp_path):
    model = ngramc.Model.train(CORPUS_C, lowercase=True)
    model.save(tmp_path / "model.ngc")
    assert ours.Model(tmp_path / "model.ngc").score("The Cat") == model.score("the cat")


def test_failures_have_kenlms_types(model_a, tmp_path):
    (tmp_path / "notes").write_text("no model")
    for name in ("notes", "absent", "."):
        with pytest.raises(OSError):
            ours.Model(str(tmp_path / name))
    for call in (lambda: model_a.score(["a"]), lambda: ours.Model.__new__(ours.Model).score("a")):
        with pytest.raises(TypeError):
            call()


def test_install_serves_imports_and_checks_for_the_package():
    program = """
        import importlib.metadata, importlib.util
        import ngramc.kenlm
        ngramc.kenlm.install()
        ngramc.kenlm.install()
        from kenlm import Model
        versions = [each.version for each in importlib.metadata.distributions() if each.metadata["Name"] == "kenlm"]
        print(Model is ngramc.kenlm.Model, bool(importlib.util.find_spec("kenlm")), versions.count("0.3.0+ngramc"))
    """
    assert run_python(program) == "True True 1"


@pytest.mark.parametrize("early", ["kenlm", "pyctcdecode", "json"])
def test_install_warns_once_if_it_comes_too_late(early):
    program = """
        import sys, types, warnings
        import ngramc.kenlm
        sys.modules.setdefault(sys.argv[1], types.ModuleType(sys.argv[1]))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            ngramc.kenlm.install()
            ngramc.kenlm.install()
        print([f"after {sys.argv[1]} was imported" in str(each.message) for each in caught])
    """
    assert run_python(program, early) == ("[]" if early == "json" else "[True]")


@pytest.mark.parametrize("layout", ["probing", "trie"])
def test_model_lists_its_words(layout, tmp_path):
    assert sorted(ours.Model(kenlm_output("a", layout, tmp_path)).vocab) == ["</s>", "<s>", "<unk>", "a", "b"]
