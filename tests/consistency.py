"""What any LanguageModel's answers must have in common."""

import math

import pytest


def assert_queries_agree(model, sentences):
    """Batches, single sentences, distributions, predictions and greedy samples tell one story."""
    totals = []
    for sentence in sentences:
        scores = model.token_scores(sentence)
        assert [score.token for score in scores] == [*sentence, "</s>"]
        for at, score in enumerate(scores):
            distribution = model.distribution(["<s>", *sentence[:at]])
            assert distribution.sum() == pytest.approx(1, abs=1e-5)
            assert distribution[model.vocab.index("<s>")] == 0
            place = model.vocab.index("<unk>" if score.oov else score.token)
            assert math.log10(distribution[place]) == pytest.approx(score.logprob, abs=1e-4)
        totals.append(sum(score.logprob for score in scores))
        assert model.perplexity(sentence) == pytest.approx(10 ** (-totals[-1] / len(scores)), rel=1e-4)

        offered = [pair for pair in zip(model.vocab, distribution, strict=True) if pair[0] != "<unk>" and pair[1]]
        assert model.predict(sentence, 3) == sorted(offered, key=lambda pair: -pair[1])[:3]
    assert model.score_batch(sentences).tolist() == pytest.approx(totals, abs=1e-3)
    assert model.evaluate(sentences).logprob == pytest.approx(sum(totals), abs=1e-2)

    prompt, greedy = list(sentences[0][:1]), []
    while len(greedy) < 8:
        greedy.append(next(token for token, _ in model.predict(prompt + greedy, 2) if token != "</s>"))
    sampled = model.sample(prompt, temperature=0, min_tokens=8, max_tokens=8)
    assert (sampled.split() if isinstance(sampled, str) else sampled) == greedy
