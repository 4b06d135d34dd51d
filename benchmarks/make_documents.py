"""Build raw documents for the filtering benchmark, from the Debian packages that make_corpus reads and a few more.

Writes crawl.jsonl (documents of about 2,500 bytes, a paragraph a line, with their case, digits and punctuation)
and clean.jsonl (one document in five, to train on). No paragraph is used twice.
"""

import argparse
import json
import random
import re
from collections.abc import Iterator
from pathlib import Path

from .make_corpus import LANGUAGES, Source, paragraphs, web_page

DOCUMENT_BYTES = 2500
MORE_PACKAGES = {
    "ru": ("kicad-doc-ru", "debian-faq-ru", "maint-guide-ru", "doublecmd-help-ru", "ubuntu-packaging-guide-html-ru"),
    "zh": ("kicad-doc-zh", "debian-faq-zh-cn", "maint-guide-zh-cn", "gimp-help-zh-cn", "debian-edu-doc-zh-cn"),
}


def documents(language: str) -> Iterator[str]:
    more = [Source(package, "*.html", web_page) for package in MORE_PACKAGES.get(language, ())]
    script = re.compile(LANGUAGES[language].script)
    seen, lines, size = set(), [], 0
    for source in (*LANGUAGES[language].sources, *more):
        for paragraph in paragraphs(source):
            line = " ".join(paragraph.split())
            if line not in seen and 3 * len(script.findall(line)) > len(line):
                seen.add(line)
                lines.append(line)
                size += len(line.encode())
            if size >= DOCUMENT_BYTES:
                yield "\n".join(lines)
                lines, size = [], 0


def make_documents(folder: Path, language: str = "en") -> None:
    texts = list(documents(language))
    random.Random(0).shuffle(texts)
    folder.mkdir(parents=True, exist_ok=True)
    cut = len(texts) // 5
    for name, part in {"clean": texts[:cut], "crawl": texts[cut:]}.items():
        records = (json.dumps({"id": str(i), "text": text}, ensure_ascii=False) + "\n" for i, text in enumerate(part))
        (folder / f"{name}.jsonl").write_text("".join(records), "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--language", choices=LANGUAGES, default="en")
    make_documents(**vars(parser.parse_args()))
