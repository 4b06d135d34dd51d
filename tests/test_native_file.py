"""The native file: it keeps everything, is replaced atomically, and damage is an error."""

import gc
import os
import random
import signal

import pytest
from conftest import CORPUS_C, assert_same_model, linux_only, posix_only, random_corpus, run_python
from reference import ESTIMATORS

from ngramc import Model

CORPUS = random_corpus(0, max_length=25)
QUERIES = CORPUS[:10] + random_corpus(1, sentences=10, words=15)


@pytest.fixture
def path(tmp_path, model_c):
    model_c.save(tmp_path / "model.ngc")
    return tmp_path / "model.ngc"


@pytest.mark.parametrize("verify", [True, False])
@pytest.mark.parametrize(
    "options",
    [
        *({"order": order} for order in (1, 7, 20, 32)),
        *({"smoothing": name} for name in ESTIMATORS),
        {"prune": (1, 1, 2)},
        {"vocab": ["w0", "never"]},
    ],
    ids=str,
)
def test_loaded_model_equals_the_saved_one(options, verify, path):
    model = Model.train(CORPUS, **options)
    model.save(str(path))
    loaded = Model.load(str(path), verify=verify)
    assert_same_model(loaded, model)
    assert loaded.smoothing == model.smoothing
    assert loaded.score_batch(QUERIES).tolist() == model.score_batch(QUERIES).tolist()
    assert loaded.advance(model.start(), "w0") == model.advance(model.start(), "w0")
    if "prune" not in options:
        assert list(loaded.ngrams(model.order)) == list(model.ngrams(model.order))


def test_any_token_survives(path):
    tokens = ["New York", "tab\t", "line\nbreak", '"\\', "nul\0", "猫", "x" * 70_000]
    Model.train([tokens]).save(path)
    assert list(Model.load(path).vocab[:-3]) == sorted(tokens)


def test_content_decides_the_format(path, model_c):
    assert_same_model(Model.load(path.rename(path.with_suffix(".arpa"))), model_c)


@posix_only
def test_loaded_model_saves_the_same_bytes_even_over_its_own_file(path):
    before = path.read_bytes()
    Model.load(path, mmap=True).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@posix_only
def test_mapped_model_outlives_its_file(path, model_c):
    loaded = Model.load(path, mmap=True)
    Model.train(["other"], order=1).save(path)
    assert_same_model(loaded, model_c)
    path.unlink()
    assert_same_model(loaded, model_c)


def test_parts_of_a_loaded_model_outlive_it(path, model_c):
    vocab, ngrams = Model.load(path).vocab, Model.load(path).ngrams(2)
    smoothed = Model.load(path).smoothed("witten-bell")
    assert list(vocab) == list(model_c.vocab)
    assert list(ngrams) == list(model_c.ngrams(2))
    assert_same_model(smoothed, model_c.smoothed("witten-bell"))


@posix_only
def test_saved_file_has_ordinary_permissions(path):
    ordinary = path.with_name("ordinary")
    ordinary.touch()
    assert path.stat().st_mode == ordinary.stat().st_mode


@posix_only
@pytest.mark.parametrize("name", ["model.ngc", "model.arpa", "model.arpa.gz"])
@pytest.mark.parametrize("ending", ["error", "kill"])
def test_interrupted_save_leaves_the_old_file_whole(ending, name, tmp_path, model_c):
    path = tmp_path / name
    model_c.save(path)
    before = path.read_bytes()
    # Past the size limit a write fails or, where the signal is not ignored, kills the process.
    program = """
        import os, resource, signal, sys
        from ngramc import Model

        model = Model.train([" ".join(map(str, range(20_000)))])
        if os.fork():
            print(os.waitstatus_to_exitcode(os.wait()[1]))
            sys.exit()
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if sys.argv[2] == "kill" else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
        try:
            model.save(sys.argv[1])
        except OSError:
            os._exit(7)
    """
    assert int(run_python(program, path, ending)) == (7 if ending == "error" else -signal.SIGXFSZ)
    assert path.read_bytes() == before
    if ending == "error":
        assert list(tmp_path.iterdir()) == [path]


def test_missing_file_and_folder_are_named(tmp_path, model_c):
    with pytest.raises(FileNotFoundError, match=r"absent\.ngc"):
        Model.load(tmp_path / "absent.ngc")
    with pytest.raises(FileNotFoundError, match="absent"):
        model_c.save(tmp_path / "absent" / "model.ngc")


@pytest.mark.parametrize(
    "content",
    [b"", bytes(4096), random.Random(0).randbytes(4096), "\n".join(CORPUS_C).encode()],
    ids=["empty", "zeros", "noise", "corpus"],
)
def test_file_that_is_no_model_is_refused(content, path):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=path.name):
        Model.load(path)


@pytest.mark.parametrize("verify", [True, False])
def test_truncated_file_is_refused(verify, path):
    size = path.stat().st_size
    for kept in [size - 1, *range(size - 2, 0, -(size // 150 + 1))]:
        os.truncate(path, kept)
        with pytest.raises(ValueError, match=path.name):
            Model.load(path, verify=verify)


def test_file_of_a_later_version_asks_for_an_upgrade(path):
    data = bytearray(path.read_bytes())
    data[8] += 1  # the version follows eight bytes of magic
    path.write_bytes(data)
    with pytest.raises(ValueError, match="upgrade"):
        Model.load(path)


def test_flipped_bit_anywhere_is_refused_or_harmless(path, model_c):
    data, rng = path.read_bytes(), random.Random(0)
    refused = 0
    for position in [*range(128), *rng.sample(range(len(data)), 500)]:
        damaged = bytearray(data)
        damaged[position] ^= 1 << rng.randrange(8)
        copy = path.with_name(f"damaged-{refused}-{position}.ngc")
        copy.write_bytes(damaged)
        try:
            loaded = Model.load(copy)
        except ValueError:
            refused += 1
        else:
            assert_same_model(loaded, model_c)
            assert loaded.smoothing == model_c.smoothing
    assert refused > 300


@linux_only
def test_loading_maps_the_file_until_the_model_is_dropped(path):
    def is_mapped():
        with open("/proc/self/maps") as maps:
            return str(path) in maps.read()

    model = Model.load(path, mmap=True)
    assert is_mapped()
    del model
    gc.collect()
    assert not is_mapped()
