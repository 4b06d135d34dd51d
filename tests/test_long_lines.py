"""A very long line gives what it would if read whole, in bounded memory."""

import io
import random
import subprocess
import sys
import unicodedata

import pytest
from commands import shell_fixture  # noqa: F401
from conftest import assert_same_model, run_python, unsanitized_only

from ngramc import Model
from ngramc._text.characters import composed

PIECES = ["a ", "b ", "Cd ", "e\u0301 ", "猫", "犬", "ΟΣ ", "it's ", "3.14, ", "<s> ", "</s> ", "\t", "\xa0", "x\u200d"]


pytestmark = pytest.mark.filterwarnings("ignore:.*tokens are unknown")


def long_line(seed, pieces=PIECES):
    return "".join(random.Random(seed).choices(pieces, k=400_000))


@pytest.mark.parametrize("tokenizer", ["whitespace", "ascii", "words", "chars"])
def test_long_line_is_one_sentence(tokenizer, tmp_path):
    line, options = long_line(0), {"tokenizer": tokenizer, "lowercase": True}
    path = tmp_path / "corpus.txt"
    path.write_text(f"a b\n{line}\n\nb a\n{line}", "utf-8")
    splitter = Model.train(["a b"], **options)
    tokens = [splitter.tokenize(each) for each in ("a b", line, "b a", line)]
    whole = Model.train(tokens, 3, **options)
    expected = Model.train(["a b Cd 猫 犬 it's"] * 2, 4, **options).evaluate(tokens)
    for corpus in (path, ["a b", line, "b a", line]):
        assert_same_model(Model.train(corpus, 3, **options), whole)
        result = Model.train(["a b Cd 猫 犬 it's"] * 2, 4, **options).evaluate(corpus)
        assert (result.sentences, result.oov, result.matches) == (4, expected.oov, expected.matches)
        assert result.logprob == pytest.approx(expected.logprob, rel=1e-9)


def test_line_too_long_for_the_budget_gives_the_same_model(tmp_path):
    lines = ["a b", long_line(4, ["a ", "b ", "c ", "d "]) * 3, "b a"]
    assert_same_model(Model.train(lines, memory="1M", temp_dir=tmp_path), Model.train([each.split() for each in lines]))


def test_cuts_cost_maximum_likelihood_nothing():
    line = long_line(1, ["a ", "b ", "c "])
    model = Model.train([line], 3, smoothing="mle")
    result, expected = model.evaluate([line], top_k=2), model.evaluate([line.split()], top_k=2)
    assert (result.accuracy, result.accuracy_at_k) == (expected.accuracy, expected.accuracy_at_k)
    assert result.perplexity == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize("tokenizer", ["whitespace", "chars"])
def test_long_blank_line_is_skipped(tokenizer, model_c):
    text = "a b\n" + " " * 2_000_000 + "\nb a\n"
    assert Model.train(io.StringIO(text), tokenizer=tokenizer).count(["<s>"]) == 2
    assert model_c.evaluate(io.StringIO(text)).sentences == 2


@pytest.mark.parametrize("markers", [True, False])
def test_score_command_prints_one_line_for_it(markers, shell, tmp_path):
    lines = ["a b", "<s> " + long_line(2), "", "b a"]
    (tmp_path / "text").write_text("\n".join(lines), "utf-8")
    model = Model.train([long_line(3)[:2000]], output=tmp_path / "model.ngc")
    printed = shell.run("score model.ngc text" + ("" if markers else " --no-bos --no-eos")).lines
    expected = [model.score(line, markers, markers) for line in lines]
    assert [float(line.split("\t")[0]) for line in printed] == pytest.approx(expected)


def test_mixing_fits_the_same_weights_on_it():
    models = [Model.train([long_line(seed)[:500]]) for seed in (6, 7)]
    line = long_line(8)
    whole = Model.mix(models, heldout=[models[0].tokenize(line)]).smoothing.weights
    assert Model.mix(models, heldout=[line]).smoothing.weights == pytest.approx(whole, rel=1e-9)


def test_filter_judges_it_whole_and_passes_it_through(shell, tmp_path):
    lines = ["a b", long_line(2), "", "b a", long_line(5)]
    (tmp_path / "text").write_text("\n".join(lines), "utf-8")
    model = Model.train([long_line(3)[:2000]], output=tmp_path / "model.ngc")
    printed = shell("filter model.ngc text --scores").lines
    assert list(map(float, printed)) == pytest.approx(list(map(model.perplexity, lines)))
    assert shell("filter model.ngc text --min-perplexity 1").out == (tmp_path / "text").read_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@unsanitized_only
def test_memory_does_not_grow_with_the_line(tmp_path):
    (tmp_path / "line.txt").write_text("a b c d e f g h " * 2_000_000)
    program = """
        import re, sys
        from ngramc import Model

        def peak():
            return int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) >> 10

        model = Model.train(["a b c d e f g h"])
        before = peak()
        print(model.evaluate(sys.argv[1], threads=2).tokens, peak() - before)
    """
    tokens, megabytes = map(int, run_python(program, tmp_path / "line.txt").split())
    assert tokens == 16_000_001
    assert megabytes < 100  # read whole, it takes 500


def test_token_past_the_limit_is_located(tmp_path):
    sentences = ["a b", "", "b " + "x" * 2**20 + "x c"]
    (tmp_path / "corpus.txt").write_text("\n".join(sentences))
    with pytest.raises(ValueError, match=r"corpus\.txt, line 3: .*1 MiB"):
        Model.train(tmp_path / "corpus.txt")
    for corpus in (sentences, [sentence.split() for sentence in sentences]):
        with pytest.raises(ValueError, match=r"index 2: .*1 MiB"):
            Model.train(corpus)


MARKS = "\u0301\u0316\u0323\u0344\u0345\u0f73\u0f71\u093e\u09be\u09c7\u3099\u034f"


@pytest.mark.parametrize("seed", range(20))
def test_runs_of_marks_are_put_into_nfc(seed):
    generator = random.Random(seed)
    runs = [
        generator.choice("aǘ ᾳか=") + "".join(generator.choices(generator.sample(MARKS, 3), k=300)) for _ in range(4)
    ]
    assert composed("".join(runs)) == unicodedata.normalize("NFC", "".join(runs))


def test_run_of_marks_takes_linear_time():
    program = "import ngramc; print(ngramc.Model.train(['a b']).score('a' + '\\u0301\\u0316' * 500_000))"
    subprocess.run([sys.executable, "-c", program], check=True, timeout=300)  # sorted by insertion, it takes an hour
