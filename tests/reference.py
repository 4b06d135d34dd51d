"""Every estimator written from its formula over dicts: slow, and sharing no code with ngramc.

    Reference([["a", "b"], ["b"]], order=2, smoothing="add-k", k=0.5).prob("b", ["a"])

Formulas follow Chen and Goodman (1998), with lmplz's conventions for Kneser-Ney and for pruning,
and SRILM's for the degenerate cases of Katz backoff.
"""

import math
from collections import Counter, defaultdict

UNK, BOS, EOS = "<unk>", "<s>", "</s>"
MARKERS = (UNK, BOS, EOS)

INTERPOLATED = ("modified-kneser-ney", "kneser-ney", "witten-bell", "absolute", "jelinek-mercer")
NORMALISED = (*INTERPOLATED, "good-turing", "add-k", "laplace", "mle")
ESTIMATORS = (*NORMALISED, "stupid-backoff")

KATZ_EPSILON = 3e-6
SMALLEST_DISCOUNT = 1e-6


def count_ngrams(sentences, order):
    """Raw counts of all n-grams up to `order`, each sentence between one <s> and one </s>."""
    counts = Counter()
    for sentence in sentences:
        tokens = (BOS, *sentence, EOS)
        for n in range(1, order + 1):
            counts.update(tokens[start : start + n] for start in range(len(tokens) - n + 1))
    return counts


def adjust_counts(counts, order):
    """Kneser-Ney's counts: distinct preceding words, wherever there can be one."""
    predecessors = Counter(ngram[1:] for ngram in counts)
    return {
        ngram: count if len(ngram) == order or ngram[0] == BOS else predecessors[ngram]
        for ngram, count in counts.items()
    }


def single_discount(t):
    """Ney's estimate, where t[k] n-grams have the count k."""
    discount = t[1] / (t[1] + 2 * t[2]) if t[1] else 0
    return discount if discount > SMALLEST_DISCOUNT else 0.75


def three_discounts(t):
    if t[1] and t[2] and t[3]:
        y = t[1] / (t[1] + 2 * t[2])
        discounts = tuple(k - (k + 1) * y * t[k + 1] / t[k] for k in (1, 2, 3))
        if all(SMALLEST_DISCOUNT < d <= k for k, d in enumerate(discounts, 1)):
            return discounts
    return (0.5, 1.0, 1.5)


def katz_ratios(t, max_count):
    """The share d_r of a count r that is kept, for those counts that are discounted."""
    k = max_count
    while k > 0 and not t[k + 1]:
        k -= 1
    if not t[1] or (k + 1) * t[k + 1] == t[1]:
        return {}
    common = (k + 1) * t[k + 1] / t[1]
    turing = {r: (r + 1) * t[r + 1] / (r * t[r]) for r in range(1, k + 1) if t[r]}
    ratios = {r: (q - common) / (1 - common) for r, q in turing.items() if q <= 1}
    return {r: d for r, d in ratios.items() if KATZ_EPSILON < d <= 1}


class Reference:
    """A model of token lists. Parameters that vary by order are given for each, unigrams first."""

    def __init__(
        self,
        sentences,
        order=3,
        smoothing="modified-kneser-ney",
        *,
        vocab=None,
        prune=(0,),
        discount=None,
        discounts=None,
        weights=None,
        k=0.1,
        alpha=0.4,
        max_count=7,
        interpolate=True,
    ):
        self.order, self.smoothing = order, smoothing
        self.weights, self.alpha, self.interpolate = weights, alpha, interpolate
        self.k = 1 if smoothing == "laplace" else k

        if vocab is not None:
            vocab = set(vocab)
            sentences = [[t if t in vocab else UNK for t in tokens] for tokens in sentences]
        self.counts = count_ngrams(sentences, order)

        self.kept = {(token,) for token in (*MARKERS, *(vocab or ()))}
        for ngram, count in self.counts.items():
            if count > prune[min(len(ngram), len(prune)) - 1]:
                self.kept.add(ngram)
        words = {ngram[0] for ngram in self.kept} - set(MARKERS)
        self.vocab = [*sorted(words), *MARKERS]
        self.predictable = [token for token in self.vocab if token != BOS]
        sizes = Counter(map(len, self.kept))
        self.ngram_counts = tuple(sizes[n] for n in range(1, order + 1))

        counts = adjust_counts(self.counts, order) if "kneser-ney" in smoothing else self.counts
        self.followers = defaultdict(dict)
        counts_of_counts = [Counter() for _ in range(order)]
        for ngram, count in counts.items():
            if ngram != (BOS,):
                self.followers[ngram[:-1]][ngram[-1]] = count
                counts_of_counts[len(ngram) - 1][count] += 1

        # Without interpolation, a discount as large as its count would make a seen n-gram impossible.
        self.discount = discount or [single_discount(t) if interpolate or t[2] else 0.75 for t in counts_of_counts]
        self.discounts = discounts or [
            three_discounts(t) if interpolate or t[4] else (0.5, 1.0, 1.5) for t in counts_of_counts
        ]
        self.ratios = [{}, *(katz_ratios(t, max_count) for t in counts_of_counts[1:])]
        self._distributions = {}

    def distribution(self, context=()):
        """The probability of each token but <s> after `context`, taken literally."""
        context = self._history(context)
        if context not in self._distributions:
            estimate = {
                "mle": self._mle,
                "add-k": self._add_k,
                "laplace": self._add_k,
                "stupid-backoff": self._stupid_backoff,
                "good-turing": self._katz,
            }.get(self.smoothing, self._interpolated if self.interpolate else self._backed_off)
            self._distributions[context] = estimate(context, self.followers.get(context, {}))
        return self._distributions[context]

    def prob(self, token, context=()):
        return self.distribution(context).get(self._known(token), 0.0)

    def logprob(self, token, context=()):
        prob = self.prob(token, context)
        return math.log10(prob) if prob else -math.inf

    def token_scores(self, sentence, bos=True, eos=True):
        """(token, logprob, length of the longest stored n-gram, oov) for each token."""
        context = [BOS] * bos
        scores = []
        for token in [*sentence, *[EOS] * eos]:
            ngram = (*self._history(context), self._known(token))
            length = max(n for n in range(1, len(ngram) + 1) if ngram[-n:] in self.kept)
            scores.append((token, self.logprob(token, context), length, ngram[-1] == UNK))
            context.append(token)
        return scores

    def score(self, sentence, bos=True, eos=True):
        return sum(logprob for _, logprob, _, _ in self.token_scores(sentence, bos, eos))

    def perplexity(self, sentences):
        tokens = sum(len(sentence) + 1 for sentence in sentences)
        return 10 ** (-sum(map(self.score, sentences)) / tokens)

    def _known(self, token):
        return token if (token,) in self.kept else UNK

    def _history(self, context):
        return tuple(map(self._known, context[max(0, len(context) - self.order + 1) :]))

    def _lower(self, context):
        if context:
            return self.distribution(context[1:])
        return dict.fromkeys(self.predictable, 1 / len(self.predictable))

    def _unpruned(self, context, followers):
        return {token: c for token, c in followers.items() if (*context, token) in self.kept}

    def _mle(self, context, followers):
        if not followers:
            return self._lower(context)
        total = sum(followers.values())
        return {token: followers.get(token, 0) / total for token in self.predictable}

    def _add_k(self, context, followers):
        total = sum(followers.values()) + self.k * len(self.predictable)
        return {token: (followers.get(token, 0) + self.k) / total for token in self.predictable}

    def _stupid_backoff(self, context, followers):
        total = sum(followers.values())
        penalty = self.alpha if context else 1 / total
        scores = {token: penalty * score for token, score in self._lower(context).items()}
        return scores | {t: c / total for t, c in self._unpruned(context, followers).items()}

    def _own_shares(self, context, followers):
        total = sum(followers.values())
        return {
            token: self._own_share(len(context), count, total, len(followers))
            for token, count in self._unpruned(context, followers).items()
        }

    def _backed_off(self, context, followers):
        return self._with_backoff(context, self._own_shares(context, followers))

    def _interpolated(self, context, followers):
        shares = self._own_shares(context, followers)
        leftover = 1 - sum(shares.values())
        return {t: shares.get(t, 0) + leftover * p for t, p in self._lower(context).items()}

    def _own_share(self, level, count, total, distinct):
        if self.smoothing == "witten-bell":
            return count / (total + distinct)
        if self.smoothing == "jelinek-mercer":
            return self.weights[level] * count / total
        if self.smoothing == "modified-kneser-ney":
            return (count - self.discounts[level][min(count, 3) - 1]) / total
        return max(count - self.discount[level], 0) / total

    def _katz_shares(self, context, followers):
        ratios = self.ratios[len(context)]
        discounted = {token: ratios.get(count, 1) * count for token, count in followers.items()}
        total = sum(followers.values())
        if total and 1 - sum(discounted.values()) / total < KATZ_EPSILON:
            total += 1
        return {token: count / total for token, count in self._unpruned(context, discounted).items()}

    def _unigrams_with_backoff(self, shares):
        recipients = {token for token in self.predictable if token not in shares} or self.predictable
        portion = (1 - sum(shares.values())) / len(recipients)
        return {t: shares.get(t, 0) + portion * (t in recipients) for t in self.predictable}

    def _katz(self, context, followers):
        return self._with_backoff(context, self._katz_shares(context, followers))

    def _with_backoff(self, context, shares):
        if not context:
            return self._unigrams_with_backoff(shares)
        lower = self._lower(context)
        uncovered = sum(prob for token, prob in lower.items() if token not in shares)
        if uncovered < KATZ_EPSILON:
            return lower | {token: share / sum(shares.values()) for token, share in shares.items()}
        backoff = (1 - sum(shares.values())) / uncovered
        return {token: backoff * prob for token, prob in lower.items()} | shares
