"""The pictures hold the model's numbers, and users' tokens stay text."""

import io
import math

import pytest
from conftest import CORPUS_C, run_python

from ngramc import Model

matplotlib = pytest.importorskip("matplotlib")
matplotlib.use("agg")
pyplot = pytest.importorskip("matplotlib.pyplot")
plot = pytest.importorskip("ngramc.plot")

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # a missing glyph, or a collapsed layout

LITERAL = ["$x^2$", "$\\frac{$", "\\$5", "_a_b", "%", "привет", "é"]
ESCAPED = {"a\x07b": "a\\x07b", "\u202e": "\\u202e", "\udc80": "\\udc80", "\U000e0001": "\\U000e0001"}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def texts(labels):
    return [label.get_text() for label in labels]


def svg(ax):
    """The picture, with text as text. Mathematics would be broken into glyphs."""
    file = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file, format="svg")
    return file.getvalue()


def test_perplexity_by_order():
    ax = plot.perplexity_by_order({"_kn $1$": {3: 80.0, 2: 100.0}, "mle": {1: 900.0, 2: math.inf}})
    assert ax.lines[0].get_xydata().tolist() == [[2, 100], [3, 80]]
    assert texts(ax.get_legend().get_texts()) == ["_kn $1$", "mle (not finite at 2)"]
    assert ax.get_xticks().tolist() == [1, 2, 3]
    assert ax.get_yscale() == "log"
    assert ">_kn $1$<" in svg(ax)


def test_surprise_is_in_bits_and_marks_unknown_tokens(model_c):
    ax = plot.surprise(model_c, "the fox sat")
    assert texts(ax.get_xticklabels()) == ["the", "fox", "sat", "</s>"]
    assert sum(bar.get_height() for bar in ax.patches) == pytest.approx(
        model_c.evaluate(["the fox sat"]).cross_entropy * 4
    )
    the, fox, sat, _ = (bar.get_facecolor() for bar in ax.patches)
    assert the == sat != fox


def test_an_impossible_token_is_marked_infinite():
    ax = plot.surprise(Model.train(CORPUS_C, smoothing="mle"), "the cat cat", eos=False)
    assert texts(ax.texts) == ["", "", "∞"]
    assert "∞" in svg(ax)


def test_next_tokens_draws_on_the_axes_given(model_c):
    _, given = pyplot.subplots()
    assert plot.next_tokens(model_c, "the", given, k=2) is given
    assert texts(given.get_yticklabels()) == ["cat", "dog"]
    assert given.yaxis_inverted()
    expected = [model_c.prob(token, "<s> the") for token in ("cat", "dog")]
    assert [bar.get_width() for bar in given.patches] == pytest.approx(expected)


def test_tokens_stay_text():
    tokens = [*LITERAL, *ESCAPED]
    model = Model.train([[token] for token in tokens])
    for ax in (plot.surprise(model, tokens), plot.next_tokens(model, "$a$", k=20)):
        picture = svg(ax)
        assert all(f">{label}<" in picture for label in [*LITERAL, *ESCAPED.values()])
    assert "After “$a$”" in picture


@pytest.mark.parametrize("token", ["中文", "हिन्दी" * 9, "😀", "x" * 5000])
def test_no_script_or_length_spoils_the_picture(model_c, token):
    ax = plot.surprise(model_c, [token])
    ax.figure.savefig(io.BytesIO(), format="png")
    assert ax.get_xticklabels()[0].get_text().startswith((token[0], ascii(token[0])[1:-1]))


def test_characters_and_ids():
    chars = Model.train(["a b"], tokenizer="chars")
    assert texts(plot.surprise(chars, "a b\t").get_xticklabels()) == ["a", "␣", "b", "\\t", "</s>"]
    assert texts(plot.next_tokens(Model.train([[5, 7]]), [5], k=1).get_yticklabels()) == ["7"]


def test_nothing_to_draw(model_c):
    assert not plot.next_tokens(model_c, "the", prefix="zz").patches
    assert not plot.surprise(model_c, "", eos=False).patches


def test_bad_input_leaves_no_figure(model_c):
    with pytest.raises(ValueError, match="one sentence at a time"):
        plot.surprise(model_c, "the " * 1000)
    with pytest.raises(TypeError, match="order: perplexity"):
        plot.perplexity_by_order({2: 100.0})
    with pytest.raises(ValueError, match="no perplexities"):
        plot.perplexity_by_order({})
    assert not pyplot.get_fignums()


def test_matplotlib_is_needed_only_for_plots():
    program = """
        import sys
        sys.modules["matplotlib"] = sys.modules["rapidfuzz"] = None
        import ngramc.tasks
        try:
            import ngramc.plot
        except ImportError as error:
            print(error)
    """
    assert "pip install matplotlib" in run_python(program)


def test_the_title_says_what_came_before(model_c):
    assert plot.next_tokens(model_c, iter(["the"])).get_title() == "After “the”"
    assert plot.next_tokens(model_c, "", bos=False).get_title() == "With no context"


def test_orders_read_from_json_are_numbers():
    (line,) = plot.perplexity_by_order({"chars": {"10": 3.5, "2": 9.0}}).lines
    assert line.get_xydata().tolist() == [[2, 9.0], [10, 3.5]]


def test_a_path_is_not_a_model():
    for draw in (plot.surprise, plot.next_tokens):
        with pytest.raises(TypeError, match=r"Model\.load"):
            draw("model.ngc", "the")
