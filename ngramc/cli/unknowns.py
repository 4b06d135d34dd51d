"""Warn once if most of a command's text is unknown to the model."""

import threading

from .. import Model
from .._text.mistakes import warn_if_mostly_unknown
from .lines import line_totals

_SAMPLE_TOKENS = 50_000


class UnknownSample:
    """Judges by the start of the input, so that a long job says so early and is no slower."""

    def __init__(self, model: Model) -> None:
        self._model, self._lock = model, threading.Lock()
        self._unknown = self._tokens = 0
        self.is_open = True

    def add(self, text: str) -> None:
        with self._lock:
            if self.is_open:
                _, tokens, unknown = line_totals(self._model, text[:_SAMPLE_TOKENS], 0)
                self._unknown, self._tokens = self._unknown + int(unknown.sum()), self._tokens + int(tokens.sum())
                if self._tokens >= _SAMPLE_TOKENS:
                    self.close()

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            warn_if_mostly_unknown(self._unknown, self._tokens)
