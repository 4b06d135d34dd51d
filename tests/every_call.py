"""One use of each thing that a Model can do."""

import pickle

from ngramc import Model


def every_call(model, folder, smoothing="witten-bell"):
    """Functions by name. Making them asks the model for nothing that it prepares on first use."""
    if model._vocabulary.holds_ids:
        sentences = [
            [0, 2, 0, 4, 2, 0, 6],
            [],
            [1, 10**6, 2],
            [*range(60)],
            [a * b % 9 * 2 for a in range(9) for b in range(9)],
        ]
        token, prefix = 0, ""
    else:
        sentences = [
            "w0 w1 w0 w2 w1 w0 a b",
            "",
            "élan, zz 你好 </s> don't",
            " ".join(f"w{rank}" for rank in range(200)),
        ]
        sentences.append(" ".join(f"w{a * b % 9}" for a in range(9) for b in range(9)))
        token, prefix = "w" if model.tokenizer == "chars" else "w0", "w"
    sentence, orders = sentences[0], range(1, model.order + 1)

    fits_kenlm = isinstance(token, str) and model.tokenizer in ("ascii", "whitespace") and 2 <= model.order <= 6

    def advance():
        state, logprobs = model.start(), []
        for each in (token, token, "</s>", "<s>", token):
            logprob, state = model.advance(pickle.loads(pickle.dumps(state)), each)
            logprobs.append(logprob)
        return logprobs

    def own_ngrams():
        tokens = [token for ngram, *_ in model.entries(model.order) for token in ngram][:300]
        tokens = [token for token in tokens if token in model and (model.tokenizer != "chars" or len(str(token)) == 1)]
        return list(model.token_scores(tokens)), model.predict(tokens[: model.order - 1], bos=False)

    def saved(name, **options):
        model.save(folder / name, **options)
        return Model.load(folder / name)

    return {
        "repr": lambda: (repr(model), model.ngram_counts, model.smoothing, model.tokenizer, model.lowercase),
        "vocab": lambda: [
            (each in model, model.vocab.index(each)) for each in [*model.vocab][:40] if each in model.vocab
        ],
        "score": lambda: [model.score(each) for each in sentences],
        "perplexity": lambda: model.perplexity(sentence),
        "token_scores": lambda: list(model.token_scores(sentence, bos=False)),
        "tokenize": lambda: model.tokenize(sentence),
        "prob": lambda: model.prob(token, sentence),
        "logprob": lambda: model.logprob("</s>", ["<s>", token]),
        "explain": lambda: model.explain(token, sentence),
        "advance": advance,
        "advance_batch": lambda: model.advance_batch([model.start()] * 2, [token, "</s>"])[0].tolist(),
        "score_batch": lambda: model.score_batch(sentences).tolist(),
        "perplexity_batch": lambda: model.perplexity_batch(sentences).tolist(),
        "token_scores_batch": lambda: model.token_scores_batch(sentences).logprob.tolist(),
        "evaluate": lambda: (model.evaluate(sentences), model.evaluate(sentences, top_k=3)),
        "count": lambda: [model.count([token] * n) for n in orders],
        "ngrams": lambda: list(model.ngrams(min(model.order, 2))),
        "most_common": lambda: [model.most_common(n) for n in orders],
        "entries": own_ngrams,
        "distribution": lambda: [model.distribution([token] * n).tolist() for n in range(3)],
        "distribution_batch": lambda: [
            model.distribution_batch([(), [token], sentence, model.start()], log=log).tolist() for log in (False, True)
        ],
        "predict": lambda: (model.predict(), model.predict([token], 1000), model.predict(sentence, prefix=prefix)),
        "sample": lambda: [
            model.sample(seed=1, max_tokens=20, **options)
            for options in ({}, {"temperature": 0}, {"top_k": 3}, {"top_p": 0.8, "temperature": 2}, {"seen_only": True})
        ],
        "sample_batch": lambda: model.sample_batch(20, [token], seed=2, min_tokens=3, max_tokens=12, temperature=0.7),
        "beam_search": lambda: model.beam_search(width=4, max_tokens=8, length_penalty=0.5),
        "smoothed": lambda: model.smoothed(smoothing),
        "pruned": lambda: model.pruned(threshold=1e-3),
        "pruned to a size": lambda: model.pruned(max_ngrams=len(model.vocab) + 10),
        "restricted": lambda: model.restricted([token], unknown=False),
        "merge": lambda: Model.merge([model, model]),
        "mix": lambda: Model.mix([model, model], [0.3, 0.7]),
        "save": lambda: saved("model.ngc"),
        "save as compact": lambda: saved("compact.ngc", compact=True),
        "save as ARPA": lambda: saved("model.arpa"),
        "save as KenLM probing": lambda: fits_kenlm and saved("model.klm"),
        "save as a KenLM trie": lambda: fits_kenlm and saved("model.trie", compact=True),
        "pickle": lambda: pickle.loads(pickle.dumps(model)),
    }
