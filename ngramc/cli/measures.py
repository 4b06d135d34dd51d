"""The figure by which `filter` judges each line, or each document of JSON Lines."""

import argparse
import math

import numpy as np

from .._runtime.errors import Message
from .._runtime.types import Floats
from .._scoring.batches import framing
from .._text.json_lines import is_json_object, text_in_line
from ..results import perplexity_of
from .inputs import Chunk, load_text_model
from .lines import line_totals
from .unknowns import UnknownSample


class Measure:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._model = load_text_model(arguments.model, arguments)
        self._other = load_text_model(arguments.against, arguments) if arguments.against else None
        self._field, self._trusts_lines = arguments.field, arguments.lines
        self._model.perplexity("")  # refuses a model whose scores are not probabilities
        self.unknowns = UnknownSample(self._model)

    def __call__(self, chunk: Chunk) -> Floats:
        """A figure for each line. A blank line among JSON Lines holds no document, and has NaN."""
        if self._field is not None:
            return self._of_json_lines(chunk, self._field)
        if chunk.first_line == 1 and not self._trusts_lines and is_json_object(chunk.text.partition("\n")[0]):
            raise ValueError(f"{chunk.name} looks like JSON Lines; name the text's field with --field, or pass --lines")
        self.unknowns.add(chunk.text)
        if self._other is not None:
            return self._of_documents(chunk.lines())
        logprobs, tokens, _ = line_totals(self._model, chunk.text, framing(bos=True, eos=True))
        return perplexity_of(logprobs, tokens)

    def _of_json_lines(self, chunk: Chunk, field: str) -> Floats:
        lines, documents = chunk.lines(), {}
        for index, line in enumerate(lines):
            if line and not line.isspace():
                try:
                    documents[index] = text_in_line(line, field)
                except (ValueError, RecursionError) as error:
                    raise ValueError(Message(f"{chunk.name}, line {chunk.first_line + index}: ", error)) from None
        if self.unknowns.is_open:
            self.unknowns.add("\n".join(documents.values()))
        values = np.full(len(lines), math.nan)
        values[list(documents)] = self._of_documents(list(documents.values()))
        return values

    def _of_documents(self, documents: list[str]) -> Floats:
        from .. import tasks  # the other commands start faster without it

        if self._other is None:
            return tasks.document_perplexities(self._model, documents, threads=1)
        return tasks.cross_entropy_differences(self._model, self._other, documents, threads=1)
