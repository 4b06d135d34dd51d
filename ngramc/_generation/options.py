"""Checks on the parameters of generation."""

import os
import threading
from typing import NamedTuple

from .._runtime.checks import finite_number, whole_number
from .._runtime.errors import Message, Option

MAX_TOKENS = 100  # the default
LARGEST_COUNT = 2**31 - 1
_SEED_BITS = 64


class SamplingOptions(NamedTuple):
    """Applied in Hugging Face's order: bans, `temperature`, `top_k`, then `top_p`."""

    max_tokens: int
    min_tokens: int
    temperature: float
    top_k: int | None
    top_p: float

    @classmethod
    def checked(
        cls, max_tokens: int, min_tokens: int, temperature: float, top_k: int | None, top_p: float | None
    ) -> "SamplingOptions":
        max_tokens = whole_number("max_tokens", max_tokens, 0, LARGEST_COUNT)
        min_tokens = whole_number("min_tokens", min_tokens, 0)
        if min_tokens > max_tokens:
            least, most = Option("min_tokens"), Option("max_tokens")
            raise ValueError(Message(least, f" is {min_tokens}, but ", most, f" is only {max_tokens}; raise ", most))
        if finite_number("temperature", temperature) < 0:
            raise ValueError(Message(Option("temperature"), f" must be 0 (greedy) or more, not {temperature!r}"))
        if top_p is not None and not 0 < finite_number("top_p", top_p) <= 1:
            raise ValueError(Message(Option("top_p"), f" must be above 0 and at most 1, not {top_p!r}"))
        top_k = None if top_k is None else whole_number("top_k", top_k, 1)
        return cls(max_tokens, min_tokens, float(temperature), top_k, 1.0 if top_p is None else float(top_p))


_this_thread = threading.local()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: vars(_this_thread).clear())


def _fresh_seed() -> int:
    """From a generator for each thread. Asking the system each time would cost as much as several tokens."""
    try:
        random_bits = _this_thread.random_bits
    except AttributeError:
        from random import Random

        random_bits = _this_thread.random_bits = Random().getrandbits
    return int(random_bits(_SEED_BITS))


def checked_seed(seed: int | None) -> int:
    """The seed as 64 bits, which are fresh if it is None."""
    if seed is None:
        return _fresh_seed()
    most = 2**_SEED_BITS - 1
    return seed if type(seed) is int and 0 <= seed <= most else whole_number("seed", seed, 0, most)
