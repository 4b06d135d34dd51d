"""Pictures of models. Each function draws on `ax`, or else on a new figure, and returns the Axes."""

import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import cycle

try:
    from matplotlib import font_manager, pyplot, rcParams, ticker
    from matplotlib.axes import Axes
    from matplotlib.text import Text
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("plots need matplotlib: pip install matplotlib", name=error.name) from error

from ._dense.protocol import LanguageModel, require_model
from ._runtime.types import Sentence, Token

__all__ = ["next_tokens", "perplexity_by_order", "surprise"]

_MOST_BARS = 300
_LONGEST_TOKEN = 36
_LONGEST_TITLE = 50


def perplexity_by_order(perplexities: Mapping[str, Mapping[int, float]], ax: Axes | None = None) -> Axes:
    """A line for each name in `{name: {order: perplexity}}`. The legend names the orders that are not finite."""
    if not isinstance(perplexities, Mapping) or not all(isinstance(row, Mapping) for row in perplexities.values()):
        raise TypeError('pass {name: {order: perplexity}}, such as {"kneser-ney": {2: 190.5, 3: 141.2}}')
    # Orders that were read from JSON are str.
    perplexities = {name: {int(order): row[order] for order in row} for name, row in perplexities.items()}
    if not any(perplexities.values()):
        raise ValueError("there are no perplexities to plot")
    ax = ax or _new_axes(8, 4.5)
    lines, names = [], []
    for (name, row), marker in zip(perplexities.items(), cycle("osD^vP*"), strict=False):
        orders = sorted(row)
        lines += ax.plot(orders, [row[order] for order in orders], marker=marker)
        undrawn = ", ".join(str(order) for order in orders if not math.isfinite(row[order]))
        names.append(_legible(str(name)) + (f" (not finite at {undrawn})" if undrawn else ""))
    finite = [value for row in perplexities.values() for value in row.values() if math.isfinite(value)]
    if finite and max(finite) > 10 * min(finite):
        ax.set_yscale("log")
        ax.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        ax.yaxis.set_major_formatter("{x:,.0f}")
        ax.yaxis.set_minor_formatter(ticker.NullFormatter())
    ax.set_xticks(sorted({order for row in perplexities.values() for order in row}))
    ax.set(xlabel="order", ylabel="perplexity")
    ax.grid(alpha=0.3)
    # A legend drops names that start with an underscore, so they are filled in afterwards.
    legend = ax.legend(lines, ["name"] * len(lines), frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
    _keep_literal(legend.get_texts())
    return ax


def surprise(
    model: LanguageModel, sentence: Sentence, ax: Axes | None = None, *, bos: bool = True, eos: bool = True
) -> Axes:
    """A bar for each token of a sentence: its surprise in bits. Unknown tokens stand out."""
    require_model(model, "surprise")
    scores = model.token_scores(sentence, bos, eos)
    _check_bars(len(scores), "plot one sentence at a time")
    labels = [_label(score.token) for score in scores]
    bits = [-score.logprob * math.log2(10) for score in scores]
    ceiling = 1.15 * max([1, *filter(math.isfinite, bits)])
    ax = ax or _new_axes(max(5, 1 + 0.3 * len(scores)), 4)
    colours = ["C3" if score.oov else "C0" for score in scores]
    bars = ax.bar(range(len(scores)), [min(value, ceiling) for value in bits], color=colours)
    ax.bar_label(bars, ["∞" if math.isinf(value) else "" for value in bits])
    if any(len(label) > 2 for label in labels if label != "</s>"):
        ax.set_xticks(range(len(scores)), labels, rotation=45, ha="right", rotation_mode="anchor")
    else:
        ax.set_xticks(range(len(scores)), labels)
    _keep_literal(ax.get_xticklabels())
    ax.set(ylabel="surprise (bits)", xlim=(-0.7, len(scores) - 0.3))
    if unknown := [bar for bar, score in zip(bars, scores, strict=True) if score.oov]:
        ax.legend(unknown[:1], ["unknown token"], frameon=False, loc="lower right", bbox_to_anchor=(1, 1))
    return ax


def next_tokens(
    model: LanguageModel, prompt: Sentence, ax: Axes | None = None, *, k: int = 10, prefix: str = "", bos: bool = True
) -> Axes:
    """A bar for each of the `k` likeliest tokens after a prompt, best on top."""
    require_model(model, "next_tokens")
    prompt = list(prompt) if isinstance(prompt, Iterator) else prompt
    predictions = model.predict(prompt, k, prefix=prefix, bos=bos)
    _check_bars(len(predictions), "lower k")
    ax = ax or _new_axes(6.5, 1.2 + 0.3 * max(len(predictions), 3))
    bars = ax.barh(range(len(predictions)), [probability for _, probability in predictions])
    ax.bar_label(bars, fmt="%.3g", padding=3)
    ax.set_yticks(range(len(predictions)), [_label(token) for token, _ in predictions])
    ax.margins(x=0.15)
    ax.set(xlabel="probability", ylim=(len(predictions) - 0.3, -0.7))
    text = _legible((prompt if isinstance(prompt, str) else " ".join(map(str, prompt)))[-_LONGEST_TITLE - 1 :])
    shown = text if len(text) <= _LONGEST_TITLE else "…" + text[-_LONGEST_TITLE:]
    title = ax.set_title(f"After “{shown}”" if text else "First token" if bos else "With no context")
    _keep_literal([title, *ax.get_yticklabels()])
    return ax


def _new_axes(width: float, height: float) -> Axes:
    _, ax = pyplot.subplots(figsize=(width, height), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _check_bars(bars: int, remedy: str) -> None:
    if bars > _MOST_BARS:
        raise ValueError(f"{bars:,} tokens are too many to label; the most is {_MOST_BARS}, so {remedy}")


def _label(token: Token) -> str:
    text = _legible(str(token)[: _LONGEST_TOKEN + 1].replace(" ", "␣"))
    return text if len(text) <= _LONGEST_TOKEN else text[:_LONGEST_TOKEN] + "…"


def _legible(text: str) -> str:
    """The text, with a Python escape for each character that would be invisible or an empty box."""
    return "".join(
        character if _is_visible(character) and _family_with(character) else ascii(character)[1:-1]
        for character in text
    )


def _is_visible(character: str) -> bool:
    return character == " " or unicodedata.category(character)[0] not in "CZ"


def _keep_literal(texts: Iterable[Text]) -> None:
    """Have each drawn as it is written, never as mathematics or TeX, in fonts that hold its characters."""
    for text in texts:
        needed = filter(None, map(_family_with, text.get_text()))
        text.set(parse_math=False, usetex=False, family=list(dict.fromkeys([*rcParams["font.family"], *needed])))


@cache
def _family_with(character: str) -> str | None:
    """An installed font family that has the character."""
    installed = sorted({font.name for font in font_manager.fontManager.ttflist if _is_regular(font)})
    for family in ["DejaVu Sans", *installed]:
        path = font_manager.findfont(font_manager.FontProperties(family=[family]))
        if font_manager.get_font(path).get_char_index(ord(character)):
            return family
    return None


def _is_regular(font: font_manager.FontEntry) -> bool:
    # Last Resort has a placeholder for every character, and colour fonts cannot be drawn.
    return (
        font.style == "normal"
        and font.weight in (400, "normal")
        and not any(mark in font.name for mark in ("Last Resort", "LastResort", "Color"))
    )
