"""The keystrokes that `Completer` saves someone who types the held-out text, and the time that each takes.

Three words are offered before each letter. The typist takes the right one as soon as it appears, with one keystroke,
which also gives the space after it. All else costs a keystroke a character. With learning, each line is learned once
it has been typed. The text is the first 500 lines; with --train and --test, it can be one person's writing.
"""

import time
from typing import NamedTuple

import numpy as np

from benchmarks.table import Table, duration
from benchmarks.workload import Workload
from ngramc.tasks import Completer
from ngramc.tasks._words import keyboard_word_pattern

LINES = 500


class Typing(NamedTuple):
    saved: float  # the share of keystrokes
    completing: list[float]  # seconds, for each call
    learning: list[float]


def type_out(completer: Completer, lines: list[str], learns: bool) -> Typing:
    saved, completing, learning = 0, [], []
    for line in lines:
        for word in keyboard_word_pattern().finditer(line):
            for place in range(*word.span()):
                start = time.perf_counter()
                offers = completer.complete(line[:place])
                completing.append(time.perf_counter() - start)
                if word[0] in dict(offers):
                    saved += word.end() - place - 1 + line.startswith(" ", word.end())
                    break
        if learns:
            start = time.perf_counter()
            completer.learn(line)
            learning.append(time.perf_counter() - start)
    return Typing(saved / sum(map(len, lines)), completing, learning)


def times(seconds: list[float]) -> list[str]:
    return [duration(np.mean(seconds)), duration(np.percentile(seconds, 99))] if seconds else []


def run(workload: Workload) -> None:
    columns = ["Completer", "Keystrokes saved", "A keystroke", "99th percentile", "Learning a line", "99th percentile"]
    with Table("Typing", columns) as table:
        for name, learns in (("Without learning", False), ("With learning", True)):
            typing = type_out(Completer(workload.model), workload.sentences()[:LINES], learns)
            table.add(name, f"{typing.saved:.1%}", *times(typing.completing), *times(typing.learning))
