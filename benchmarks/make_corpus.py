"""Build a benchmark corpus from Debian's packages (needs dpkg, and `apt-get update` run first).

Writes train.txt, test.txt (one line in sixteen) and small.txt (the first 40,000 training
lines): lower-cased, punctuation split off, duplicate lines removed, shuffled with a fixed seed.
English has about 20 million tokens. In Chinese, each character is a token.
"""

import argparse
import gzip
import html
import random
import re
import subprocess
import tempfile
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

BLANK_LINE = re.compile(r"\n\s*\n")
BLANK_LINE_OR_HEADWORD = re.compile(r"\n\s*\n|\n(?=\S)")
HTML_BLOCK = re.compile(r"</?(?:p|div|li|td|th|dt|dd|pre|title|h\d)\b[^>]*>")
HTML_TAG = re.compile(r"<[^>]*>")
ROFF_REQUEST = re.compile(r"^[.'](?![BI]R? ).*", re.MULTILINE)
ROFF_MARKUP = re.compile(r"^\.[BI]R? |\\f\[\w*\]|\\f\w|\\[*f]?\(..|\\\[\w*\]|\\.", re.MULTILINE)
TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")
HAN = "\u3400-\u9fff"
CHINESE_STOPS = "\u3002\uff01\uff1f"
CHINESE_PAUSES = "\u3001\uff0c\uff1b\uff1a\uff08\uff09"
CYRILLIC_LOWER = "\u0430-\u044f\u0451"
CYRILLIC_UPPER = "\u0410-\u042f\u0401"


def plain(path: Path) -> list[str]:
    return BLANK_LINE.split(path.read_text("utf-8", errors="replace"))


def untranslated(path: Path) -> list[str]:
    return [] if "translations" in path.parts else plain(path)


def gunzip(path: Path) -> str:
    return gzip.decompress(path.read_bytes()).decode(errors="replace")


def dictionary(path: Path) -> list[str]:
    return BLANK_LINE_OR_HEADWORD.split(gunzip(path))


def web_page(path: Path) -> list[str]:
    blocks = HTML_BLOCK.split(path.read_text("utf-8", errors="replace"))
    return [html.unescape(HTML_TAG.sub("", block)) for block in blocks]


def manual_page(path: Path) -> list[str]:
    return BLANK_LINE.split(ROFF_MARKUP.sub("", ROFF_REQUEST.sub("", gunzip(path))))


def fortunes(path: Path) -> list[str]:
    if path.suffix == ".dat":
        return []
    return TERMINAL_COLOUR.sub("", path.read_text("utf-8", errors="replace")).split("\n%\n")


@dataclass(frozen=True)
class Source:
    package: str
    files: str
    paragraphs: Callable[[Path], list[str]]


@dataclass(frozen=True)
class Language:
    sources: tuple[Source, ...]
    sentence_end: str
    token: str
    script: str = "."  # translated manuals hold English too, so half a line's tokens must match


LANGUAGES = {
    "en": Language(
        sources=(
            Source("dict-foldoc", "*.dict.dz", dictionary),
            Source("dict-gcide", "*.dict.dz", dictionary),
            Source("dict-wn", "*.dict.dz", dictionary),
            Source("linux-doc", "*.rst.txt", untranslated),
            Source("python3-doc", "*.rst.txt", untranslated),
            Source("perl-doc", "*.pod", untranslated),
        ),
        sentence_end=r"(?<=[a-z]{2}[.!?])\s+(?=[A-Z])",
        token=r"[^\W_]+(?:'[a-z]+)?|[.,;:!?()]",
    ),
    "ru": Language(
        sources=(
            Source("fortunes-ru", "fortunes/ru/*", fortunes),
            Source("manpages-ru", "man?/*.gz", manual_page),
            Source("manpages-ru-dev", "man?/*.gz", manual_page),
            Source("libreoffice-help-ru", "*.html", web_page),
            Source("gimp-help-ru", "*.html", web_page),
            Source("debian-handbook", "ru-RU/*.html", web_page),
            Source("developers-reference-ru", "*.html", web_page),
            Source("aptitude-doc-ru", "*.html", web_page),
            Source("mueller7-dict", "*.dict.dz", dictionary),
        ),
        sentence_end=rf"(?<=[{CYRILLIC_LOWER}]{{2}}[.!?])\s+(?=[{CYRILLIC_UPPER}])",
        token=r"[^\W_]+|[.,;:!?()]",
        script=f"[{CYRILLIC_LOWER}]",
    ),
    "zh": Language(
        sources=(
            Source("fortunes-zh", "fortunes/*", fortunes),
            Source("manpages-zh", "zh_CN/man?/*.gz", manual_page),
            Source("libreoffice-help-zh-cn", "*.html", web_page),
            Source("debian-handbook", "zh-CN/*.html", web_page),
            Source("debian-reference-zh-cn", "*.html", web_page),
            Source("linux-doc", "zh_CN/**/*.rst.txt", plain),
        ),
        sentence_end=f"(?<=[{CHINESE_STOPS}])",
        token=rf"[{HAN}{CHINESE_STOPS}{CHINESE_PAUSES}.,;:!?()]|[^\W_{HAN}]+",
        script=f"[{HAN}]",
    ),
}
METAPACKAGES = ("linux-doc", "python3-doc")


def versioned(metapackage: str) -> str:
    """Name the package that holds a metapackage's files on this Debian release."""
    depends = subprocess.check_output(["apt-cache", "depends", metapackage], text=True)
    return depends.split("Depends:")[1].split()[0]


def paragraphs(source: Source) -> Iterator[str]:
    package = versioned(source.package) if source.package in METAPACKAGES else source.package
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["apt-get", "-qq", "download", package], cwd=folder, check=True)
        subprocess.run(["dpkg", "-x", next(folder.glob("*.deb")), folder / package], check=True)
        for path in sorted((folder / package).rglob(source.files), key=str):
            if path.is_file():
                yield from source.paragraphs(path)


def lines_of(language: Language) -> Iterator[str]:
    sentence_end, token = re.compile(language.sentence_end), re.compile(language.token)
    script = re.compile(language.script)
    for source in language.sources:
        for paragraph in paragraphs(source):
            for sentence in sentence_end.split(paragraph):
                tokens = token.findall(sentence.lower())
                in_script = sum(map(bool, map(script.match, tokens)))
                if 3 <= len(tokens) <= min(200, 2 * in_script):
                    # ngramc merges a word's Unicode spellings, which KenLM would count apart.
                    yield unicodedata.normalize("NFC", " ".join(tokens)) + "\n"


def make_corpus(folder: Path, language: str = "en") -> None:
    lines = list(dict.fromkeys(lines_of(LANGUAGES[language])))
    random.Random(0).shuffle(lines)
    cut = len(lines) // 16
    parts = {"test": lines[:cut], "small": lines[cut : cut + 40_000], "train": lines[cut:]}
    folder.mkdir(parents=True, exist_ok=True)
    for name, part in parts.items():
        (folder / f"{name}.txt").write_text("".join(part), "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--language", choices=LANGUAGES, default="en")
    make_corpus(**vars(parser.parse_args()))
