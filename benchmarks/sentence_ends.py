"""How well `prose` and `sentencex` find the ends of sentences, in a Universal Dependencies treebank.

    python -m benchmarks.sentence_ends en_gum-ud-test.conllu en

The treebank's sentences that end in a stop are joined, eight to a paragraph.
"""

import argparse
import io
import re
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path

from benchmarks import peers
from ngramc import prose


def ends(sentences: Iterable[str]) -> set[int]:
    """Positions in the text without its spaces. They include the ends of paragraphs, which every splitter finds."""
    return set(accumulate(len("".join(sentence.split())) for sentence in sentences))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank", type=Path)
    parser.add_argument("language")
    arguments = parser.parse_args()
    sentences = re.findall(r'^# text = (.*[.!?…]["”»)]*)$', arguments.treebank.read_text("utf-8"), re.MULTILINE)
    paragraphs = [" ".join(sentences[start : start + 8]) for start in range(0, len(sentences), 8)]
    found = {"ngramc": ends(prose(io.StringIO("\n\n".join(paragraphs)), language=arguments.language))}
    if peers.installed("sentencex"):
        from sentencex import segment

        found["sentencex"] = ends(each for paragraph in paragraphs for each in segment(arguments.language, paragraph))
    right = ends(sentences)
    for name, guessed in found.items():
        print(f"{name}: F1 {2 * len(guessed & right) / (len(guessed) + len(right)):.3f}")


if __name__ == "__main__":
    main()
