"""Shallow fusion, against `logprob` and inside transformers' `generate`."""

import math
import pickle

import pytest
from conftest import random_corpus

from ngramc import Model, Subwords
from ngramc.decoding import LogitsProcessor

torch = pytest.importorskip("torch")

WIDTH, END = 70, 65
SENTENCES = [[2 * int(word[1:]) for word in sentence] for sentence in random_corpus(0, 200, 30)]


def added(processor, ids, width=WIDTH):
    """What the processor adds, as a log10 probability for a weight of 1."""
    scores = torch.randn(len(ids), width)
    before = scores.clone()
    fused = processor(torch.tensor(ids), scores)
    assert torch.equal(scores, before)
    return (fused - scores) / math.log(10)


@pytest.mark.parametrize("options", [{"order": 1}, {"order": 4}, {"min_count": 12}, {"smoothing": "add-k"}])
@pytest.mark.parametrize("length", [0, 1, 2, 5])
def test_each_token_gains_its_logprob(options, length):
    model = Model.train(SENTENCES, **options)
    rows = [(sentence * 5)[:length] for sentence in SENTENCES[:8]] + [[69, 1, 0, 3, 2][:length]]
    processor = LogitsProcessor(model, 0.5, eos_token_id=[END, 7], prompt_length=2)
    tokens = ["</s>" if token in (END, 7) else token for token in range(WIDTH)]
    expected = [[0.5 * model.logprob(token, ["<s>", *row]) for token in tokens] for row in rows]
    for each in (processor, pickle.loads(pickle.dumps(processor))):
        torch.testing.assert_close(
            added(each, [[4, 2, *row] for row in rows]), torch.tensor(expected), atol=1e-4, rtol=0
        )


def test_the_end_id_in_a_prompt_starts_a_sentence():
    model = Model.train(SENTENCES)
    gains = added(LogitsProcessor(model, 1, eos_token_id=END), [[2, END]])
    assert gains[0, 4].item() == pytest.approx(model.logprob(4, ["<s>"]), abs=1e-4)


def test_a_model_trained_with_the_end_id():
    model = Model.train([[*sentence, END] for sentence in SENTENCES])
    gains = added(LogitsProcessor(model, 1, eos_token_id=END), [[2, 0]])
    assert gains[0, END].item() == pytest.approx(model.logprob(END, [2, 0]), abs=1e-4)


def test_banned_tokens_stay_banned_and_others_stay_possible():
    scores = torch.zeros(1, WIDTH, dtype=torch.bfloat16)
    scores[0, 0] = -math.inf
    for weight in (0, 1):
        processor = LogitsProcessor(Model.train(SENTENCES, smoothing="mle"), weight, eos_token_id=END)
        fused = processor(torch.tensor([[1, 1]]), scores)
        assert (fused.dtype, fused[0, 0], fused[0, 1:].isfinite().all()) == (torch.bfloat16, -math.inf, True)


def test_subwords_give_their_ids(tmp_path):
    tokenizers = pytest.importorskip("tokenizers")
    ids = {"<unk>": 0, "</s>": 1, "the": 2, "cat": 3, "sat": 5, "dog": 6}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(ids, "<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    model = Model.train(["the cat sat", "the cat"], tokenizer=Subwords(tmp_path / "tokenizer.json"))
    gains = added(LogitsProcessor(model, 1, eos_token_id=1), [[2, 3]], 8)
    tokens = ["<unk>", "</s>", "the", "cat", "<unk>", "sat", "<unk>", "<unk>"]
    assert gains[0].tolist() == pytest.approx([model.logprob(each, ["the", "cat"]) for each in tokens], abs=1e-4)


@pytest.fixture(scope="module")
def network():
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    sizes = {"vocab_size": WIDTH, "n_embd": 8, "n_layer": 1, "n_head": 1}
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes, bos_token_id=END, eos_token_id=END)).eval()


@pytest.mark.parametrize("beams", [1, 3])
def test_generate_follows_a_heavy_model(network, beams):
    processor = LogitsProcessor(Model.train([[9, 8, 7]] * 20), 50, eos_token_id=END, prompt_length=2)
    ids = network.generate(torch.tensor([[8, 9]]), logits_processor=[processor], num_beams=beams, max_new_tokens=9)
    assert ids.tolist() == [[8, 9, 9, 8, 7, END]]


def test_each_beam_scores_the_network_plus_the_weighted_model(network):
    model = Model.train([[9, 8, 7], [9, 7, 7, 8], [8, 9], [7, 9, 8, 8, 9]] * 20, smoothing="witten-bell")
    output = network.generate(
        torch.tensor([[8, 9]]),
        logits_processor=[LogitsProcessor(model, 3, eos_token_id=END, prompt_length=2)],
        num_beams=4,
        num_return_sequences=4,
        length_penalty=0,
        max_new_tokens=9,
        output_scores=True,
        return_dict_in_generate=True,
    )
    for ids, score in zip(output.sequences.tolist(), output.sequences_scores.tolist(), strict=True):
        end = ids.index(END)
        logprobs = network(torch.tensor([ids])).logits[0].log_softmax(-1)
        own = sum(logprobs[i - 1, ids[i]].item() for i in range(2, end + 1))
        assert score == pytest.approx(own + 3 * math.log(10) * model.score(ids[2:end]), abs=1e-3)


def test_mistakes():
    model = Model.train(SENTENCES)
    with pytest.raises(ValueError, match="Subwords"):
        LogitsProcessor(Model.train(["a b"]), 1, eos_token_id=0)
    with pytest.raises(ValueError, match="outside the 20 scores"):
        added(LogitsProcessor(model, 1, eos_token_id=1), [[2]], 20)
    with pytest.raises(ValueError, match="prompt_length is 4"):
        added(LogitsProcessor(model, 1, eos_token_id=1, prompt_length=4), [[2]])
    with pytest.raises(ValueError, match="eos_token_id"):
        LogitsProcessor(model, 1, eos_token_id=None)
