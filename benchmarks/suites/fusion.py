"""A step of shallow fusion: 160 beams over 50,000 tokens.

The model is a 4-gram of the corpus's commonest words, as ids, and the beams are its own samples. Adding a
number to the scores is the least that any logits processor does.
"""

from collections import Counter
from functools import partial

import numpy as np

from benchmarks import peers
from benchmarks.measure import in_process, interleaved
from benchmarks.table import Table, duration
from benchmarks.workload import Workload, read_sentences
from ngramc import Model
from ngramc.decoding import LogitsProcessor

BEAMS, TOKENS, SENTENCES, STEPS = 160, 50_000, 400_000, 10


def run(workload: Workload) -> None:
    if not peers.installed("torch"):
        return
    import torch

    sentences = [sentence.split() for sentence in read_sentences(workload.train)[:SENTENCES]]
    commonest = Counter(word for sentence in sentences for word in sentence).most_common(TOKENS - 1)
    ids = {word: number for number, (word, _) in enumerate(commonest, 1)}
    model = Model.train([[ids[word] for word in sentence if word in ids] for sentence in sentences], 4)
    beams = np.array(model.sample_batch(BEAMS, min_tokens=STEPS, max_tokens=STEPS, seed=0))
    scores = torch.randn(BEAMS, TOKENS)

    def each_step(work, contexts):
        for length in range(1, STEPS + 1):
            work(contexts[:, :length])

    def fusion(threads):
        processor = LogitsProcessor(model, 0.3, eos_token_id=0, threads=threads)
        return partial(each_step, partial(processor, scores=scores), torch.from_numpy(beams))

    rows = {
        "`LogitsProcessor`, one thread": fusion(1),
        "`LogitsProcessor`, two threads": fusion(2),
        "`distribution_batch`, one thread": partial(each_step, partial(model.distribution_batch, threads=1), beams),
        "`distribution_batch`, two threads": partial(each_step, partial(model.distribution_batch, threads=2), beams),
        "`distribution` for each": partial(each_step, lambda part: np.stack([*map(model.distribution, part)]), beams),
        "Adding 1 to the scores, in NumPy": partial(each_step, lambda _: scores.numpy() + 1, beams),
    }
    results = interleaved(*map(in_process, rows.values()), repeat=workload.repeat)
    with Table("A step", ["Work", "Time"]) as table:
        for work, result in zip(rows, results, strict=True):
            table.add(work, duration(result.seconds / STEPS))
