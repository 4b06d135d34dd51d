"""Corpora, fixtures and helpers that several test modules share."""

import math
import os
import random
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

# A shell starts background jobs deaf to Ctrl-C, and tests that send it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

CORPUS_C = ["the cat sat", "the dog sat", "the cat ran", "a dog ran"]

unsanitized_only = pytest.mark.skipif(
    "asan" in os.environ.get("LD_PRELOAD", ""), reason="the sanitizer has its own allocator and signal handlers"
)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and RLIMIT_AS")

EMULATOR = os.environ.get("NGRAMC_EMULATOR")  # set by .ci/emulate
TIMEOUT = 600 if EMULATOR else 120  # seconds, for another process
limits_memory = pytest.mark.skipif(
    EMULATOR == "arm", reason="the emulator, qemu, ignores limits on memory and adds its own to the process's"
)
forks_among_threads = pytest.mark.skipif(
    EMULATOR == "arm", reason="the emulator, qemu, crashes when the child of a process with threads starts its own"
)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of outside data beside the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("outside data is not available")
    return folder


@pytest.fixture(scope="session")
def kenlm():
    return pytest.importorskip("kenlm")


@pytest.fixture(scope="session")
def model_c():
    """The default trigram model of corpus C."""
    from ngramc import Model

    return Model.train(CORPUS_C, order=3)


def random_corpus(seed, sentences=60, words=12, max_length=8):
    """Non-empty token lists over "w0", "w1", ..., whose frequencies follow Zipf's law."""
    rng = random.Random(seed)
    vocabulary = [f"w{rank}" for rank in range(words)]
    weights = [1 / (rank + 1) for rank in range(words)]
    return [rng.choices(vocabulary, weights, k=rng.randint(1, max_length)) for _ in range(sentences)]


def as_lines(sentences):
    return [" ".join(tokens) for tokens in sentences]


def write_lines(path, lines):
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())
    return path


def run_python(program, *arguments):
    """What `program` prints in a fresh interpreter, which must end normally."""
    command = [sys.executable, "-c", textwrap.dedent(program), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, check=False)
    assert result.returncode == 0, f"exit status {result.returncode}\n{result.stderr}"
    return result.stdout.strip()


def assert_same_model(actual, expected):
    """Both models hold the same tokens, n-grams, probabilities and backoffs."""
    assert list(actual.vocab) == list(expected.vocab)
    assert actual.ngram_counts == expected.ngram_counts
    for n in range(1, expected.order + 1):
        assert {ngram: values for ngram, *values in actual.entries(n)} == {
            ngram: values for ngram, *values in expected.entries(n)
        }


def sample_contexts(reference, seed=0):
    """Contexts of every length: seen ones, then random ones that are mostly unseen."""
    rng = random.Random(seed)
    seen = sorted(reference.followers)
    tokens = [*reference.vocab, "zz"]
    unseen = [tuple(rng.choices(tokens, k=rng.randint(1, reference.order))) for _ in range(25)]
    return [(), ("<s>",), ("zz", "<s>"), *rng.sample(seen, min(25, len(seen))), *unseen]


def assert_sums_to_one(model, contexts):
    for context in contexts:
        total = math.fsum(model.prob(token, context) for token in model.vocab)
        assert total == pytest.approx(1, abs=1e-5), context
        assert model.prob("<s>", context) == 0


def assert_matches_reference(model, reference, sentences):
    """The same n-grams, probabilities in many contexts, and scores of `sentences`."""
    assert list(model.vocab) == reference.vocab
    assert model.ngram_counts == reference.ngram_counts
    for context in sample_contexts(reference):
        actual = {token: model.prob(token, context) for token in reference.predictable}
        assert actual == pytest.approx(reference.distribution(context), rel=5e-5), context
    for sentence in sentences:
        expected = [pytest.approx(row, abs=2e-5) for row in reference.token_scores(sentence)]
        assert [tuple(row) for row in model.token_scores(sentence)] == expected
    totals = [reference.score(sentence) for sentence in sentences]
    assert model.score_batch(sentences).tolist() == pytest.approx(totals, abs=1e-4)
