"""The figure by which `filter` judges each record."""

import argparse
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._runtime.errors import Message
from .._runtime.types import Floats
from .._scoring.batches import framing
from .._text.documents import follows_a_pipeline
from .._text.files import LONG_LINE
from .._text.json_lines import is_json_object
from .._text.long_lines import pieces_of
from ..results import perplexity_of
from .chunks import Chunk
from .documents import Records, documents_in
from .inputs import load_text_model
from .lines import line_totals
from .long_lines import long_line_totals
from .unknowns import UnknownSample

_SAMPLED = 16  # documents of each batch; threads wait for each other while they sample


class Measured(NamedTuple):
    records: Records
    figures: Floats  # NaN for a record with no text
    is_bad: NDArray[np.bool_]
    first_fault: Message | None = None


class Measure:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._model = load_text_model(arguments.model, arguments)
        self._other = load_text_model(arguments.against, arguments) if arguments.against else None
        self._field, self._trusts_lines, self._skips_bad = arguments.field, arguments.lines, arguments.skip_bad
        self._model.perplexity("")  # refuses a model whose scores are not probabilities
        self.name = "perplexity" if self._other is None else "difference"
        self.unknowns = UnknownSample(self._model)

    def __call__(self, records: Records) -> Measured:
        if self._field is None:
            assert isinstance(records, Chunk)
            figures = self._of_lines(records)
            return Measured(records, figures, np.zeros(len(figures), np.bool_))
        documents = documents_in(records, self._field, skips_bad=True)
        first_fault = next(iter(documents.faults.values()), None)
        if first_fault and not self._skips_bad:
            raise ValueError(Message(first_fault, "; --skip-bad skips such records" if documents.texts else ""))
        if self.unknowns.is_open:
            self.unknowns.add("\n".join(documents.texts[:_SAMPLED]))
        figures, is_bad = np.full(documents.records, math.nan), np.zeros(documents.records, np.bool_)
        figures[documents.indices] = self._of_documents(documents.texts)
        is_bad[list(documents.faults)] = True
        return Measured(records, figures, is_bad, first_fault)

    def _of_lines(self, chunk: Chunk) -> Floats:
        if chunk.first_line == 1 and not self._trusts_lines and is_json_object(chunk.text.partition("\n")[0]):
            raise ValueError(f"{chunk.name} looks like JSON Lines; name the text's field with --field, or pass --lines")
        text, markers = chunk.text, framing(bos=True, eos=True)
        if self._other is not None or follows_a_pipeline(self._model._rules):
            self.unknowns.add(text)
            return self._of_documents(chunk.lines())
        if len(text) > LONG_LINE and text.find("\n", 0, -1) < 0:
            logprobs, tokens, _ = long_line_totals(self._model, pieces_of(text), markers, self.unknowns)
        else:
            self.unknowns.add(text)
            logprobs, tokens, _ = line_totals(self._model, text, markers)
        return perplexity_of(logprobs, tokens)

    def _of_documents(self, documents: list[str]) -> Floats:
        from .. import tasks  # the other commands start faster without it

        if self._other is None:
            return tasks.document_perplexities(self._model, documents, threads=1)
        return tasks.cross_entropy_differences(self._model, self._other, documents, threads=1)
