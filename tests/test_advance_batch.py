"""`advance_batch` goes a level at a time, and must give what `advance` gives, in every layout."""

import random

import pytest
from conftest import random_corpus

from ngramc import Model

CORPUS = random_corpus(5, sentences=700, words=900, max_length=20)
LAYOUTS = [{}, {"compact": True}, {"format": "kenlm"}, {"format": "kenlm-trie"}]


def check_steps(model, columns):
    states = [model.start(row % 5 > 0) for row in range(len(columns[0]))]
    for tokens in columns:
        expected = list(map(model.advance, states, tokens))
        logprobs, states = model.advance_batch(states, tokens)
        assert list(zip(logprobs.tolist(), states, strict=True)) == expected


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("count", [127, 128, 129, 700])
def test_more_states_than_go_together(tmp_path, layout, count):
    Model.train(CORPUS, 5, smoothing="kneser-ney", tokenizer="ascii").save(tmp_path / "model", **layout)
    rng = random.Random(count)
    columns = [
        [rng.choice([*line[at : at + 1] * 9, f"w{rng.randrange(1000)}"]) for line in CORPUS[:count]] for at in range(8)
    ]
    check_steps(Model.load(tmp_path / "model"), columns)


@pytest.mark.parametrize("order", [1, 2, 32])
def test_the_lowest_and_highest_orders(order):
    line = [f"w{number}" for number in range(40)]
    check_steps(Model.train([line], order, smoothing="witten-bell"), [[token] * 130 for token in line])


@pytest.mark.parametrize("options", [{}, {"lowercase": True}, {"tokenizer": "ascii"}, {"tokenizer": "chars"}])
def test_each_token_is_looked_up_as_if_alone(options):
    model = Model.train(["a É я 中 a", "я a é"], 3, smoothing="witten-bell", **options)
    plain = ["<s>", "a", "A", "É", "я", "中", "<unk>", "</s>"]
    for tokens in (plain, ["\ufeff", *plain], [*plain, ""], [*plain, "\0", "\u0301"]):
        check_steps(model, [tokens, tokens[::-1]])
