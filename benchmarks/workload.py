"""The inputs that suites share: a corpus, and the models that each side builds from it."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmarks import peers
from benchmarks.measure import Measurement, program
from ngramc import Model

LARGE_BYTES = 50_000_000


def fingerprint(*files: Path) -> str:
    digests = b"".join(hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(digests).hexdigest()[:16]


def read_sentences(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig") as file:
        return [line.rstrip("\n") for line in file if not line.isspace()]


@dataclass
class Workload:
    """Peers' files are kept in `cache` between runs; ngramc's are made anew, in `scratch`."""

    size: str
    train: Path
    test: Path
    cache: Path
    scratch: Path
    repeat: int
    rows: str = ""
    order: int = 5

    def __post_init__(self) -> None:
        corpus = fingerprint(self.train, self.test)
        owner = self.cached("corpus", lambda path: path.write_text(corpus))
        if owner.read_text() != corpus:
            raise SystemExit(f"{self.cache} holds another corpus's files: name another --cache.")

    def wants(self, *rows: str) -> bool:
        """Whether `--rows` asks for any of these rows."""
        return any(re.search(self.rows, row.replace("`", ""), re.IGNORECASE) for row in rows)

    @property
    def large(self) -> bool:
        """Whether the large model's targets apply: they are for one far beyond the CPU's caches."""
        return self.train.stat().st_size >= LARGE_BYTES

    def target(self, *, large: float, small: float, non_latin: float = 0.75) -> float:
        """The ratio wanted at this size; a share of it for text in a non-Latin script."""
        return (large if self.large else small) * (1 if self._mostly_ascii else non_latin)

    @cached_property
    def _mostly_ascii(self) -> bool:
        text = self.test.read_bytes()
        return len(text.decode("ascii", "ignore")) > len(text) / 2

    def sentences(self) -> list[str]:
        """The test sentences as new objects, so that no cached hash or UTF-8 helps a side."""
        return read_sentences(self.test)

    @cached_property
    def tokens(self) -> int:
        """The tokens scored in the test text, sentence ends included."""
        return sum(len(sentence.split()) + 1 for sentence in self.sentences())

    def rebuild(self, suffix: str, build: Callable[[Path], Any]) -> Any:
        """Call `build(path)` and move its file into the cache, which never holds half a file."""
        path = self.scratch / f"unfinished.{suffix}"
        result = build(path)
        path.replace(self.cache / f"{self.size}.{suffix}")
        return result

    def cached(self, suffix: str, build: Callable[[Path], Any]) -> Path:
        """The cache's file SIZE.SUFFIX, written by `build(path)` if it is not there."""
        path = self.cache / f"{self.size}.{suffix}"
        if not path.exists():
            self.rebuild(suffix, build)
        return path

    def remembered(self, name: str, compute: Callable[[], Any]) -> Any:
        """A peer's answer, kept in the cache as JSON. Not for times, which hold for one run."""
        path = self.cached(f"{name}.json", lambda path: path.write_text(json.dumps(compute())))
        return json.loads(path.read_text())

    def lmplz(self, output: Path) -> Measurement:
        return peers.lmplz(self.train, output, self.order)()

    def build_binary(self, output: Path, *options: object) -> Measurement:
        return program("build_binary", *options, self.kenlm_arpa, output)()

    @property
    def kenlm_arpa(self) -> Path:
        return self.cached("arpa", self.lmplz)

    @property
    def kenlm_probing(self) -> Path:
        return self.cached("probing", self.build_binary)

    def kenlm_trie(self, suffix: str = "trie", *options: object) -> Path:
        return self.cached(
            suffix, lambda path: self.build_binary(path, "-T", self.scratch, "-S", "2G", *options, "trie")
        )

    @cached_property
    def kenlm(self) -> Any:
        """KenLM's probing model, read from ngramc's ARPA file where its programs are absent."""
        has_programs = peers.installed("lmplz", "build_binary")
        return peers.open_kenlm(self.kenlm_probing if has_programs else self.model_arpa)

    @cached_property
    def model(self) -> Model:
        """The default model, as training left it."""
        return Model.train(self.train, order=self.order)

    @cached_property
    def model_file(self) -> Path:
        return self._saved("ngc")

    @cached_property
    def model_arpa(self) -> Path:
        return self._saved("arpa")

    def _saved(self, suffix: str) -> Path:
        path = self.scratch / f"{self.size}.{suffix}"
        self.model.save(path)
        return path
