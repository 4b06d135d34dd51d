"""Prediction, sampling and beam search, against what `prob` says token by token."""

import math
import os
import random
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from conftest import CORPUS_C, posix_only, random_corpus, run_python

from ngramc import Model
from ngramc._generation.joining import join_tokens

SMOOTHINGS = [
    "modified-kneser-ney",
    "witten-bell",
    "absolute",
    "good-turing",
    "jelinek-mercer",
    "stupid-backoff",
    "add-k",
    "mle",
]
# Enough words for runs both short and long, and a few <unk>s.
CORPUS = [
    ["<unk>" if token == "w11" else token for token in line] for line in random_corpus(1, sentences=900, words=60)
]
PROMPTS = [[], ["w0"], ["w0", "w1"], ["w40"], ["w3", "zz"], ["zz", "w0"], ["w50", "w41"], ["w1", "w0", "w0", "w2"]]


@cache
def trained(smoothing="modified-kneser-ney", order=3):
    return Model.train(CORPUS, order, smoothing=smoothing)


def probabilities(model, context):
    scores = {token: model.prob(token, context) for token in model.vocab}
    is_stupid = model.smoothing is not None and model.smoothing.name == "stupid-backoff"
    total = sum(scores.values()) if is_stupid else 1
    return {token: score / total for token, score in scores.items()}


def ranked(model, context):
    pairs = zip(model.vocab, model.distribution(context).tolist(), strict=True)
    return sorted(((t, p) for t, p in pairs if t not in ("<s>", "<unk>") and p), key=lambda pair: -pair[1])


def expected_draws(model, context, temperature=1, top_k=None, top_p=1, min_tokens=0, seen_only=False):
    """Hugging Face's steps, on the whole distribution."""
    pairs = [(token, p) for token, p in ranked(model, context) if token != "</s>" or not min_tokens]
    if seen_only:
        context = [token.replace("zz", "<unk>") for token in context[-(model.order - 1) :]]
        pairs = [(token, p) for token, p in pairs if model.count([*context, token])]
    if not pairs:
        shorter = context[max(len(context) - model.order + 2, 1) :]
        return expected_draws(model, shorter, temperature, top_k, top_p, min_tokens, seen_only)
    weights = [(token, (p / pairs[0][1]) ** (1 / temperature)) for token, p in pairs[:top_k]]
    kept, mass, total = {}, 0, sum(weight for _, weight in weights)
    for token, weight in weights:
        if mass < top_p * total:
            kept[token], mass = weight, mass + weight
    return {token: weight / mass for token, weight in kept.items()}


def assert_follows(observed, expected):
    """A chi-square test at five sigmas, by Wilson and Hilferty's approximation. Rare outcomes share a cell."""
    assert set(observed) <= set(expected)
    n = observed.total()
    cells = [(observed[outcome], n * p) for outcome, p in expected.items() if n * p >= 10]
    rest = n - sum(seen for seen, _ in cells), n - sum(due for _, due in cells)
    cells.append((rest[0] + 10, rest[1] + 10))
    statistic, variance = sum((seen - due) ** 2 / due for seen, due in cells), 2 / (9 * len(cells))
    assert (statistic / len(cells)) ** (1 / 3) < 1 - variance + 5 * math.sqrt(variance)


def assert_first_tokens_follow(model, prompt, **options):
    samples = model.sample_batch(12_000, prompt, max_tokens=1, seed=3, threads=1, **options)
    assert_follows(Counter(text or "</s>" for text in samples), expected_draws(model, ["<s>", *prompt], **options))


@pytest.mark.parametrize("order", [1, 2, 4])
@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_distribution_is_prob_and_predict_is_its_best(smoothing, order):
    model, rng = trained(smoothing, order), random.Random(order)
    for prompt in [*PROMPTS, *(line[: rng.randint(1, 4)] for line in rng.sample(CORPUS, 15))]:
        for context in (prompt, ["<s>", *prompt]):
            expected = list(probabilities(model, context).values())
            np.testing.assert_allclose(model.distribution(context), expected, rtol=1e-5)
        best = ranked(model, ["<s>", *prompt])
        assert model.predict(prompt, 1000) == best
        assert model.predict(prompt, 3) == best[:3]
        assert model.predict(prompt, 5, bos=False) == ranked(model, prompt)[:5]
        for prefix in ("w", "w1", "w5", "w59", "w6", "w599", "a", "z", "<", "\ud800"):
            assert model.predict(prompt, 4, prefix=prefix) == [pair for pair in best if pair[0].startswith(prefix)][:4]


def test_a_prefix_is_normalised_as_tokens_are():
    model = Model.train(["Élan était là", "Eve était"], lowercase=True)
    assert [token for token, _ in model.predict("eve", prefix="E\u0301")] == ["était", "élan"]


def test_a_prefix_in_capitals_finds_both_small_sigmas():
    model = Model.train(["ΟΔΟΣ ΟΔΟΣΗΜΑ ΟΔΟΥ ΟΔΟΝ"], lowercase=True)
    assert {token for token, _ in model.predict(prefix="ΟΔΟΣ")} == {"οδος", "οδοσημα"}
    assert {token for token, _ in model.predict(prefix="οδος")} == {"οδος"}
    assert model.predict(prefix=np.str_("οδος")) == model.predict(prefix="οδος")
    assert model.predict(prefix=np.str_("")) == model.predict()
    with pytest.raises(TypeError, match="prefix is the start"):
        model.predict(prefix=None)


def test_a_number_for_a_prompt_names_the_right_calls(model_c):
    with pytest.raises(TypeError, match=r"max_tokens=.*sample_batch"):
        model_c.sample(5)


METHODS = [
    {},
    {"temperature": 0.6},
    {"temperature": 0.02},
    {"temperature": 3},
    {"top_k": 7},
    {"top_p": 0.8037},
    {"top_p": 0.021},
    {"min_tokens": 1},
    {"seen_only": True},
    {"temperature": 1.5, "top_p": 0.71, "min_tokens": 1},
    {"temperature": 0.7, "top_k": 20, "top_p": 0.91},
    {"seen_only": True, "temperature": 2, "top_p": 0.91, "min_tokens": 1},
]


@pytest.mark.parametrize("options", METHODS, ids=str)
@pytest.mark.parametrize("smoothing", ["modified-kneser-ney", "good-turing", "stupid-backoff", "add-k", "mle"])
def test_each_method_follows_its_distribution(smoothing, options):
    for prompt in ([], ["w0", "w1"], ["w3", "zz"], ["w40"]):
        assert_first_tokens_follow(trained(smoothing), prompt, **options)


@pytest.mark.parametrize("options", [{}, {"top_k": 2}, {"top_p": 0.8037}, {"seen_only": True}], ids=str)
@pytest.mark.parametrize("smoothing", ["modified-kneser-ney", "stupid-backoff", "laplace"])
@pytest.mark.parametrize("order", [2, 3, 4])
def test_whole_samples_follow_the_chain(order, smoothing, options):
    model, expected = Model.train(CORPUS_C, order, smoothing=smoothing), {}

    def walk(tokens, p):
        if len(tokens) == 4 or "</s>" in tokens:
            expected[" ".join(token for token in tokens if token != "</s>")] = p
            return
        for token, share in expected_draws(model, ["<s>", *tokens], min_tokens=not tokens, **options).items():
            walk([*tokens, token], p * share)

    walk([], 1)
    assert_follows(Counter(model.sample_batch(30_000, min_tokens=1, max_tokens=4, seed=1, **options)), expected)


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_greedy_takes_each_best_prediction(smoothing):
    model, tokens = trained(smoothing), ["w7"]
    while len(tokens) < 9:
        tokens.append(next(token for token, _ in model.predict(tokens, 2) if token != "</s>"))
    for options in ({"temperature": 0}, {"top_k": 1}, {"top_p": 1e-9}):
        assert model.sample("w7", min_tokens=8, max_tokens=8, **options).split() == tokens[1:]


def test_a_seed_fixes_the_text_whatever_the_threads_or_the_tables_built():
    fresh = Model.train(CORPUS)
    for options in ({}, {"top_p": 0.9, "temperature": 0.8}, {"top_k": 5}):
        batch = fresh.sample_batch(3000, seed=7, threads=4, **options)
        assert batch == trained().sample_batch(3000, seed=7, threads=1, **options)
        assert batch[:1] == [fresh.sample(seed=7, **options)]
        assert batch != fresh.sample_batch(3000, seed=8, **options)
    assert fresh.sample_batch(50) != fresh.sample_batch(50)
    assert fresh.sample_batch(0) == []


def test_threads_share_a_fresh_model_at_many_temperatures():
    def work(model, number):
        return model.predict("w0"), model.sample_batch(40, seed=number, temperature=0.5 + number % 9 / 10, threads=1)

    fresh = Model.train(CORPUS)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(work, [fresh] * 100, range(100)))
    assert results == [work(trained(), number) for number in range(100)]


def test_scoring_builds_no_index():
    model = Model.train(CORPUS_C)
    model.score("the cat"), model.evaluate(CORPUS_C)
    assert "generation" not in model._contents.cache


def test_a_loop_ends_at_max_tokens_and_a_dead_end_backs_off():
    loop = Model.train(["a b " * 50], smoothing="mle")
    assert loop.sample(temperature=0, max_tokens=5) == "a b a b a"
    assert len(loop.sample(temperature=0, max_tokens=5000).split()) == 5000
    assert loop.sample(max_tokens=0) == ""
    line = Model.train(["a b"], smoothing="mle")
    assert line.sample() == "a b"
    assert all(len(text.split()) >= 6 for text in line.sample_batch(50, min_tokens=6))
    assert Model.train(["<unk>"]).sample(min_tokens=3) == ""


@pytest.mark.parametrize("order", [1, 7, 20, 32])
def test_every_order_samples(order):
    model = Model.train(CORPUS_C, order)
    for prompt in ("", "cat", "a cat", "zebra"):
        words = " ".join(model.sample_batch(200, prompt, seed=1)).split()
        assert set(words) == {"the", "a", "cat", "dog", "sat", "ran"}


@pytest.mark.parametrize("smoothing", ["modified-kneser-ney", "laplace", "stupid-backoff"])
def test_id_models_give_only_their_own_ids(smoothing):
    model = Model.train([[0, 50, 9], [50, 50, 0]], vocab=[0, 9, 50], smoothing=smoothing)
    samples = model.sample_batch(500, temperature=50, seed=1)
    assert {token for sample in samples for token in sample} == {0, 9, 50}
    assert {token for token, _ in model.predict([9, 9], 100)} == {0, 9, 50, "</s>"}
    assert model.distribution([50]).sum() == pytest.approx(1)
    assert all(isinstance(ids, list) for ids, _ in model.beam_search(np.array([0])))
    with pytest.raises(TypeError, match="ids"):
        model.predict([0], prefix="5")


@pytest.mark.parametrize("order", [1, 4])
@pytest.mark.parametrize(
    ("name", "smoothing"),
    [
        ("compact", "modified-kneser-ney"),
        ("compact", "add-k"),
        ("compact", "stupid-backoff"),
        ("m.arpa", "good-turing"),
    ],
)
def test_other_layouts_generate_alike(tmp_path, name, smoothing, order):
    trained(smoothing, order).save(tmp_path / name, compact=name == "compact")
    model = Model.load(tmp_path / name, verify=False)
    for prompt in PROMPTS:
        context = ["<s>", *prompt]
        np.testing.assert_allclose(model.distribution(context), list(probabilities(model, context).values()), rtol=1e-5)
        best = ranked(model, context)
        assert model.predict(prompt, 1000) == best
        assert model.predict(prompt, 99, prefix="w59") == [pair for pair in best if pair[0] == "w59"]
    for options in ({}, {"top_p": 0.8037}, {"top_k": 7}):
        assert_first_tokens_follow(model, ["w0", "w1"], **options)
    text = model.sample(temperature=0, min_tokens=9, max_tokens=9)
    assert text == model.sample(top_p=1e-9, min_tokens=9, max_tokens=9)


def tampered(seed, values):
    """A model with some of its numbers replaced, as an imported file might have them."""
    model, rng = Model.train(CORPUS), np.random.default_rng(seed)
    trie = model._contents.trie()
    for column in (*map(trie.logprobs, range(3)), *map(trie.backoffs, range(2))):
        chosen = rng.random(len(column)) < 0.2
        column[chosen] = rng.choice(values, chosen.sum())
    trie.logprobs(0)[model.vocab.index("<s>")] = 0
    return model


@pytest.mark.parametrize("seed", range(4))
def test_unnormalised_models_are_followed_exactly(seed):
    model = tampered(seed, [-np.inf, -9, -2.5, 0, 0.7])
    for prompt in PROMPTS[:4]:
        expected = list(probabilities(model, ["<s>", *prompt]).values())
        np.testing.assert_allclose(model.distribution(["<s>", *prompt]), expected, rtol=1e-5)
        for options in ({}, {"temperature": 0.1}, {"top_p": 0.83}, {"top_k": 9}):
            assert_first_tokens_follow(model, prompt, **options)


@pytest.mark.parametrize("seed", range(4))
def test_absurd_numbers_neither_hang_nor_crash(seed):
    model = tampered(seed, [np.nan, np.inf, -np.inf, 3e38, -3e38])
    for options in (*METHODS, {"temperature": 1e-320}, {"temperature": 1e300}):
        assert set(" ".join(model.sample_batch(100, seed=1, **options)).split()) <= set(model.vocab[:-3])
    for prompt in PROMPTS:
        assert len(model.predict(prompt, 5)) <= 5
        assert len(model.beam_search(prompt, width=3, max_tokens=6)) <= 3


@pytest.mark.parametrize("length_penalty", [0, 1, 2.5, -1])
@pytest.mark.parametrize("smoothing", ["modified-kneser-ney", "stupid-backoff", "add-k", "mle"])
def test_a_wide_beam_is_exhaustive(smoothing, length_penalty):
    model, everything = Model.train(random_corpus(2, words=3), smoothing=smoothing), {}

    def walk(tokens, logprob):
        if len(tokens) == 4 or "</s>" in tokens:
            text = " ".join(token for token in tokens if token != "</s>")
            everything[text] = logprob, logprob / len(tokens) ** length_penalty
            return
        for token, p in probabilities(model, ["<s>", "w1", *tokens]).items():
            if p and token != "<unk>":
                walk([*tokens, token], logprob + math.log10(p))

    walk([], 0)
    found = model.beam_search("w1", width=200, max_tokens=4, length_penalty=length_penalty)
    assert dict(found) == pytest.approx({text: logprob for text, (logprob, _) in everything.items()}, abs=1e-5)
    merits = [everything[text][1] for text, _ in found]
    assert merits == pytest.approx(sorted(merits, reverse=True), abs=1e-5)


@pytest.mark.parametrize("width", [1, 2, 6])
def test_a_narrow_beam_matches_a_plain_one(width):
    model = trained()
    for prompt in PROMPTS:
        beam, finished = [(0, [])], []
        for _ in range(5):
            grown = [(s + math.log10(p), [*ts, t]) for s, ts in beam for t, p in ranked(model, ["<s>", *prompt, *ts])]
            grown.sort(key=lambda path: -path[0])
            finished += [(score, tokens[:-1]) for score, tokens in grown[:width] if tokens[-1] == "</s>"]
            beam = [path for path in grown if path[1][-1] != "</s>"][:width]
        expected = sorted((score for score, _ in finished + beam), reverse=True)[:width]
        assert [score for _, score in model.beam_search(prompt, width=width, max_tokens=5)] == pytest.approx(expected)


def test_beam_scores_are_sentence_scores(model_c):
    found = model_c.beam_search(width=4)
    assert len(found) == 4
    assert [score for _, score in found] == pytest.approx([model_c.score(text) for text, _ in found], abs=1e-5)
    assert model_c.beam_search(max_tokens=0) == [("", 0)]


@pytest.mark.parametrize("smoothing", ["modified-kneser-ney", "add-k", "mle"])
def test_accuracy_counts_what_predict_offers(smoothing):
    model, heldout = trained(smoothing), random_corpus(5, sentences=80, words=70)
    offers = [
        ([token for token, _ in model.predict(line[:i], 5)], target)
        for line in heldout
        for i, target in enumerate([*line, "</s>"])
    ]
    result = model.evaluate(heldout, top_k=5)
    assert result.accuracy == sum(tokens[:1] == [target] for tokens, target in offers) / len(offers)
    assert result.accuracy_at_k == sum(target in tokens for tokens, target in offers) / len(offers)
    assert model.evaluate(heldout).accuracy is None


@pytest.mark.parametrize(
    ("text", "tokenizer"),
    [
        ("She said, \"it's (nearly) 3.14, isn't it?\" and left...", "words"),
        ("“Yes”, he paid $5 [or 10%]; the dogs' bowls - both - were full!", "words"),
        ("He said 'no' and \"maybe\".", "words"),
        ('Stop!" he cried.', "words"),
        ("他说：“你好，世界。”然后用 Python 写了「コード」。", "words"),
        ("¿Qué? «Привет», сказал он.", "words"),
        ("„Hallo“ sagte er, „komm ‚sofort‘ her!“ und ging.", "words"),
        ("Sie sagte »ja«, er »nein«.", "words"),
        ("«Да» и «нет», «может».", "words"),
        ("It was _very_ odd and/or _comme il faut_, my_name said.", "words"),
        ("to  be, é", "chars"),
        ("a , b ( c", "whitespace"),
        ("long " + "x" * 3000 + " word", "whitespace"),
    ],
    ids=range(13),
)
def test_text_is_joined_to_suit_the_tokenizer(text, tokenizer):
    model = Model.train([text], 8, tokenizer=tokenizer, smoothing="mle")
    assert model.sample() == text
    assert model.sample_batch(2) == [text, text]
    assert model.beam_search()[0][0] == text
    assert join_tokens([score.token for score in model.token_scores(text, eos=False)], tokenizer) == text


@pytest.mark.parametrize(
    ("call", "name", "values"),
    [
        ("sample", "temperature", [-1, math.nan, math.inf, "1", None, [1], 10**400]),
        ("sample", "top_k", [0, -1, 2.5, True]),
        ("sample", "top_p", [0, 1.1, -0.1, math.nan]),
        ("sample", "max_tokens", [-1, 2.0, None, 2**40]),
        ("sample", "min_tokens", [-1, 101]),
        ("sample", "seed", [-1, 1.5, 2**64, "a"]),
        ("sample_batch", "n", [-1, "the cat", 2**40]),
        ("predict", "k", [0, -1, 1.0]),
        ("beam_search", "width", [0, 10**9]),
        ("beam_search", "max_tokens", [-1]),
        ("beam_search", "length_penalty", [math.nan, "1"]),
    ],
)
def test_bad_parameters_are_named(model_c, call, name, values):
    for value in values:
        with pytest.raises(ValueError, match=rf"^{name} "):
            getattr(model_c, call)(**{name: value})


def test_evaluate_checks_top_k(model_c):
    with pytest.raises(ValueError, match="top_k"):
        model_c.evaluate(CORPUS_C, top_k=0)


@posix_only
@pytest.mark.parametrize("call", ["sample", "sample_batch", "beam_search"])
def test_ctrl_c_stops_an_endless_job(call):
    model = Model.train(["a b " * 50])
    endless = {"max_tokens": 10**9, **({"length_penalty": 2} if call == "beam_search" else {"min_tokens": 10**9})}
    timer = threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        getattr(model, call)(*([2000] if call == "sample_batch" else []), **endless)


@posix_only
def test_a_forked_child_samples_afresh():
    program = """
        import os
        from ngramc import Model
        model = Model.train(["a b c d e f g h"], 1)
        model.sample()
        child = os.fork()
        if child:
            os.wait()
        print(model.sample(min_tokens=40), flush=True)
    """
    first, second = run_python(program).splitlines()
    assert first != second


def test_stupid_backoff_has_an_accuracy_but_no_perplexity():
    result = Model.train(["a b c"] * 3, smoothing="stupid-backoff").evaluate(["a b c", "a c"], top_k=2)
    assert result.accuracy == 6 / 7
    assert math.isnan(result.perplexity)


@pytest.mark.parametrize("prompts", [["a b", "b c"], [["a"], ["b"]]])
@pytest.mark.parametrize("call", ["predict", "sample", "sample_batch", "beam_search"])
def test_a_list_of_prompts_gets_its_own_remedy(call, prompts):
    with pytest.raises(TypeError, match=r"one token.*call it once for each$"):
        getattr(Model.train(["a b c"]), call)(*([2000] if call == "sample_batch" else []), prompts)
