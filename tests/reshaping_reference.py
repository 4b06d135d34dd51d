"""Pruning and mixing written from their definitions, over a dict of n-grams."""

import math


class Backoff:
    """A backoff model as {n-gram: probability}, with the weights that make each context sum to 1."""

    def __init__(self, probabilities):
        self.probabilities = probabilities
        self.words = [ngram[0] for ngram in probabilities if len(ngram) == 1 and ngram != ("<s>",)]
        self.weights = {}
        for context in sorted({ngram[:-1] for ngram in probabilities if len(ngram) > 1}, key=len):
            unseen = [word for word in self.words if (*context, word) not in probabilities]
            seen = math.fsum(probabilities.get((*context, word), 0) for word in self.words)
            self.weights[context] = (1 - seen) / math.fsum(self.prob(word, context[1:]) for word in unseen)

    def prob(self, word, context):
        if (*context, word) in self.probabilities:
            return self.probabilities[(*context, word)]
        return self.weights.get(context, 1) * self.prob(word, context[1:])


def stored(model):
    return {ngram: 10**logprob for n in range(1, model.order + 1) for ngram, logprob, _ in model.entries(n)}


def chain_rule(reference, history):
    first = "</s>" if history[0] == "<s>" else history[0]
    return reference.prob(first, ()) * math.prod(
        reference.prob(history[i], history[:i]) for i in range(1, len(history))
    )


def frequency(sentences, history):
    padded = [("<s>", *sentence, "</s>") for sentence in sentences]
    count = sum(tokens[i : i + len(history)] == history for tokens in padded for i in range(len(tokens)))
    return count / sum(len(tokens) - 1 for tokens in padded)


def perplexity_rises(reference, history_probability):
    """For each n-gram, the relative rise from dropping it alone, by summing the divergence over every word."""
    rises = {}
    for context in reference.weights:
        before = {word: reference.prob(word, context) for word in reference.words}
        lower = {word: reference.prob(word, context[1:]) for word in reference.words}
        seen = {word for word in reference.words if (*context, word) in reference.probabilities}
        share = history_probability(context)
        for dropped in seen:
            backing_off = [word for word in reference.words if word == dropped or word not in seen]
            weight = math.fsum(map(before.get, backing_off)) / math.fsum(map(lower.get, backing_off))
            divergence = math.fsum(
                before[word] * math.log(before[word] / (weight * lower[word])) for word in backing_off
            )
            rises[(*context, dropped)] = math.expm1(share * divergence)
    return rises


def pruned(reference, rises, threshold):
    kept = {ngram for ngram in reference.probabilities if len(ngram) == 1 or rises[ngram] >= threshold}
    closed = {ngram[i:j] for ngram in kept for i in range(len(ngram)) for j in range(i + 1, len(ngram) + 1)}
    return Backoff({ngram: reference.probabilities[ngram] for ngram in closed})


def mixture_prob(models, weights, word, context):
    return sum(
        weight * model.prob(word, context) for model, weight in zip(models, weights, strict=True) if word in model.vocab
    )


def mixed(models, weights):
    ngrams = set().union(*map(stored, models))
    return Backoff({ngram: mixture_prob(models, weights, ngram[-1], ngram[:-1]) for ngram in ngrams})
