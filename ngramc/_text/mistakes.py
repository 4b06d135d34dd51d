"""Notice a corpus that is not what its caller meant, and would give a plausible model all the same."""

import os
import re
import reprlib
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from .._runtime.errors import Message, Option, Wording, warn
from .block import TextRules
from .characters import UNSPACED
from .json_lines import is_json_object

_SAMPLE_SIZE = 256
_ENOUGH_TOKENS = 20
_LONGEST_NAME = 4096
_NAME_ENDING = r"(?i)[\w*?)\]]\.(txt|text|md|csv|tsv|jsonl?|parquet|tok|raw|gz|bz2|xz|zst|zip)\Z"
_ARPA_HEADER = r"\\data\\\s+ngram\s+1\s*="
_BETWEEN_WORDS: dict[object, str] = {
    "whitespace": r"\S\s+\S",
    "ascii": r"\S\s+\S",
    "words": rf"\S\s+\S|[{UNSPACED}]{{2}}",
}
_LONG_RECORD = r'\{\s*"[^"\n]*"\s*:[^\n]*\Z'  # of which only the start has been read
_JSON_ARRAY = r'\[\s*\{\s*"[^"\n]*"\s*:'


def check_format(start: str, name: str) -> None:
    """Refuse a file whose first lines are not sentences."""
    if re.search(_ARPA_HEADER, start[:_LONGEST_NAME]):
        advice = Wording("open it with Model.load", "see --help for where a model's name goes")
        raise ValueError(Message(f"{name} is an ARPA model, not text; ", advice))
    start = start.lstrip()
    line = start.partition("\n")[0]
    if re.match(_JSON_ARRAY, start):
        raise ValueError(f"{name} looks like a JSON array; make it JSON Lines, as `jq -c '.[]'` does")
    if line.startswith("{") and (is_json_object(line) or re.match(_LONG_RECORD, start)):
        literally = Wording("its lines as a list", "--lines")
        remedy = Message("name the text's field with ", Option("field="), ", or to model the JSON itself pass ")
        raise ValueError(Message(f"{name} looks like JSON Lines; ", remedy, literally))


def checked_sentences(items: Iterator[Any], rules: TextRules) -> Iterator[Any]:
    """The same items, unless they are names of files. Warns if they are the words of a sentence."""
    sample = []
    for item in islice(items, _SAMPLE_SIZE):
        sample.append(item)
        if isinstance(item, list | tuple) and len(item) == 1 and isinstance(item[0], str) and item[0].count(" ") > 1:
            warn(f"the sentence {reprlib.repr(item)} is one token, spaces and all; pass its text as a plain str")
        if not isinstance(item, str) or len(item) > _LONGEST_NAME or (" " in item and not _is_name(item)):
            return chain(sample, items)
    if sample and 3 * sum(map(_is_name, sample)) >= len(sample) and (len(sample) > 1 or _is_name_alone(sample[0])):
        raise TypeError(
            "these str name files, but a str among many is a sentence; "
            'pass pathlib.Paths, such as sorted(Path(folder).glob("*.txt"))'
        )
    between_words = _BETWEEN_WORDS.get(rules.tokenizer)
    if len(sample) > 1 and between_words and not any(re.search(between_words, item) for item in sample):
        warn(
            "each sentence is a single word; a corpus is a list of sentences, so for one sentence "
            "pass [text] or [text.split()], and not text.split()"
        )
    return chain(sample, items)


def warn_if_mostly_unknown(unknown: int, tokens: int) -> None:
    if tokens >= _ENOUGH_TOKENS and 2 * unknown > tokens:
        warn(
            f"{unknown / tokens:.0%} of the tokens are unknown to the model, so the scores mean little; "
            "split and case the text as the model's own text was, such as into subword pieces"
        )


def _is_name(text: str) -> bool:
    if "\0" in text:
        return False
    if os.path.isfile(text) or re.search(_NAME_ENDING, text):
        return True
    folder = os.path.dirname(text)
    if folder.strip("./\\") and os.path.isdir(folder):
        return True
    if text.count("*") != 1 or len(text) < 3:
        return False
    import glob

    return any(glob.iglob(text))


def _is_name_alone(text: str) -> bool:
    """One sentence may well end in a file's name."""
    return " " not in text or os.path.exists(text) or "*" in text
