"""Every form of corpus, and text as people really save it, gives the clean corpus's model."""

import bz2
import gzip
import io
import lzma
import sys
import unicodedata

import numpy as np
import pytest
from conftest import CORPUS_C, assert_same_model, write_lines

from ngramc import Model
from ngramc._text.decompressing import unpacked

LINES = ["the café is open", "привет мир", "the 猫 is open 🙂"]
TEXT = "".join(f"{line}\n" for line in LINES)
MIB = 1 << 20


def compress_zstd(data):
    name = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    return pytest.importorskip(name).compress(data)


COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": compress_zstd}


@pytest.fixture(scope="module")
def clean():
    return Model.train(LINES)


@pytest.fixture
def path(tmp_path):
    return write_lines(tmp_path / "corpus.txt", LINES)


def assert_reads_as(clean, make_corpus, **options):
    """Training and evaluation both see the sentences of LINES."""
    assert_same_model(Model.train(make_corpus(), **options), clean)
    evaluation = clean.evaluate(make_corpus(), **options)
    assert evaluation.sentences == len(LINES)
    assert evaluation.logprob == pytest.approx(sum(map(clean.score, LINES)))


FORMS = {
    "Path": lambda path: path,
    "str path": str,
    "list of Paths": lambda path: [path],
    "glob": lambda path: path.parent.glob("*.txt"),
    "StringIO": lambda _: io.StringIO(TEXT),
    "StringIO with a BOM": lambda _: io.StringIO("\ufeff" + TEXT),
    "BytesIO": lambda _: io.BytesIO(TEXT.encode()),
    "tuple": lambda _: tuple(LINES),
    "generator": lambda _: (line for line in LINES),
    "lines with their ends": lambda _: [f"{line}\r\n" for line in LINES],
    "blank sentences": lambda _: ["", *LINES, " \t", "\n"],
    "token lists": lambda _: [line.split() for line in LINES],
    "empty token lists": lambda _: [[], *(line.split() for line in LINES), []],
    "token tuples": lambda _: (tuple(line.split()) for line in LINES),
    "decomposed tokens": lambda _: [unicodedata.normalize("NFD", line).split() for line in LINES],
    "text and tokens": lambda _: [LINES[0], LINES[1].split(), LINES[2]],
    "array of lines": lambda _: np.array(LINES),
    "arrays of tokens": lambda _: [np.array(line.split()) for line in LINES],
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_corpus(form, path, clean):
    assert_reads_as(clean, lambda: FORMS[form](path))


@pytest.mark.parametrize("options", [{"mode": "rb"}, {"encoding": "utf-8"}], ids=str)
def test_open_file_is_read_from_its_position_and_left_open(options, tmp_path, clean):
    with write_lines(tmp_path / "corpus.txt", ["a header", *LINES]).open(**options) as file:
        file.readline()
        assert_same_model(Model.train(file), clean)
        assert not file.closed


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_file(suffix, tmp_path, clean):
    path = tmp_path / f"corpus.txt.{suffix}"
    path.write_bytes(b"".join(COMPRESSORS[suffix](f"{line}\n".encode()) for line in LINES))
    assert_reads_as(clean, lambda: path)


def pipe_of(writes):
    """Each read gives one write, and takes it off the list."""

    class Pipe(io.RawIOBase):
        def readable(self):
            return True

        def readinto(self, buffer):
            data = writes.pop(0) if writes else b""
            buffer[: len(data)] = data
            return len(data)

    return io.BufferedReader(Pipe())


@pytest.mark.parametrize("suffix", COMPRESSORS)
@pytest.mark.parametrize("size", [1, 2, 3, 5, 9])
def test_compressed_pipe_however_its_writes_are_split(suffix, size):
    data = COMPRESSORS[suffix](TEXT.encode())
    with unpacked(pipe_of([data[start : start + size] for start in range(0, len(data), size)])) as content:
        assert content.read() == TEXT.encode()


@pytest.mark.parametrize("first", [[b"B\n"], [b"B", b"Z", b"h\n"]])
def test_line_that_starts_like_a_signature_does_not_wait_for_the_next(first):
    writes = [*first, b"BZ"]
    with unpacked(pipe_of(writes)) as content:
        assert (content.read1(), writes) == (b"".join(first), [b"BZ"])
        assert content.read() == b"BZ"


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_truncated_compressed_file_is_an_error(suffix, tmp_path):
    path = tmp_path / f"corpus.txt.{suffix}"
    path.write_bytes(COMPRESSORS[suffix](" ".join(map(str, range(5000))).encode())[:-20])
    with pytest.raises(ValueError, match=path.name):
        Model.train(path)


def test_files_do_not_run_into_each_other(tmp_path, clean):
    paths = [tmp_path / f"{number}.txt" for number in range(len(LINES))]
    for path, line in zip(paths, LINES, strict=True):
        path.write_text(line, encoding="utf-8-sig")
    paths.insert(1, write_lines(tmp_path / "empty.txt", []))
    assert_reads_as(clean, lambda: paths)


SAVED_AS = {
    "BOM": "\ufeff" + TEXT,
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "no final newline": TEXT.rstrip(),
    "blank lines": "\n\n" + TEXT.replace("\n", "\n \t\n\u3000\n"),
    "spaces around lines": "  " + TEXT.replace("\n", " \t\n  "),
    "tabs": TEXT.replace(" ", "\t"),
    "no-break spaces": TEXT.replace(" ", "\xa0"),
    "separators that end no line": TEXT.replace(" ", "\x0b\x0c\x1c\x85\u2028"),
    "decomposed accents": unicodedata.normalize("NFD", TEXT),
    "sentence markers": "".join(f"<s> {line} </s>\n" for line in LINES),
}


@pytest.mark.parametrize("variant", SAVED_AS)
def test_file_as_people_save_it(variant, path, clean):
    path.write_bytes(SAVED_AS[variant].encode())
    assert_reads_as(clean, lambda: path)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "gb18030", "UTF8"])
def test_named_encoding(encoding, path, clean):
    bom = "" if encoding in ("utf-16", "utf-32") else "\ufeff"  # those two write their own
    path.write_bytes((bom + TEXT.replace("\n", "\r\n")).encode(encoding))
    assert_reads_as(clean, lambda: path, encoding=encoding)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("line", [3, 700_001])
def test_undecodable_byte_is_reported_with_file_line_and_remedy(line, line_end, path, model_c):
    path.write_bytes((b"a b c" + line_end) * (line - 1) + b"caf\xe9 noir" + line_end)
    for read in (Model.train, model_c.evaluate):
        with pytest.raises(ValueError, match="encoding=") as error:
            read(path)
        assert str(path) in str(error.value)
        assert str(line) in str(error.value).replace(str(path), "").replace(",", "")


@pytest.mark.parametrize(
    "data",
    [b"\x80", b"\xc0\xaf", b"\xe0\x80\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe2\x82"],
)
def test_every_kind_of_malformed_utf8_is_refused(data, path):
    path.write_bytes(b"a " + data)
    with pytest.raises(ValueError, match="encoding="):
        Model.train(path)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-16"])
def test_utf16_without_encoding_suggests_it(encoding, path):
    path.write_bytes("\n".join(CORPUS_C).encode(encoding))
    with pytest.raises(ValueError, match="encoding="):
        Model.train(path)


@pytest.mark.parametrize("shift", range(3))
def test_characters_and_line_ends_may_straddle_blocks(shift, path):
    path.write_bytes(b" " * shift + "猫猫 é\r\n".encode() * 500_000)
    model = Model.train(path, order=2)
    assert model.ngram_counts == (5, 3)
    assert model.count("猫猫 é") == 500_000


def test_line_of_many_megabytes(path):
    path.write_bytes(b"abcdefg hijklmn " * 600_000)
    model = Model.train(path, order=2)
    assert model.count("hijklmn abcdefg") == 599_999
    assert model.evaluate(path).tokens == 1_200_001


def test_token_of_one_mebibyte_is_the_limit(path):
    longest = "x" * MIB
    assert longest in Model.train(write_lines(path, [f"a {longest} b"]))
    for corpus in (write_lines(path, [f"a {longest}x b"]), [["a", longest + "x"]]):
        with pytest.raises(ValueError, match="MiB"):
            Model.train(corpus)


@pytest.mark.parametrize("corpus", [[], iter(()), ["", " "], [[]], io.StringIO("\n\n")])
def test_empty_corpus_is_refused(corpus):
    with pytest.raises(ValueError, match=r"empty|no sentence"):
        Model.train(corpus)


def test_missing_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.txt"):
        Model.train(str(tmp_path / "absent.txt"))


def test_file_names_as_strings_are_not_taken_for_sentences(path, clean):
    for read in (Model.train, clean.evaluate):
        with pytest.raises(TypeError, match="Path"):
            read([str(path), str(path)])


def test_sentences_that_only_resemble_file_names_are_text(path):
    assert Model.train([str(path), "a b", "x" * 5000, "nul\0byte"]).count("a b") == 1
    assert Model.train([".", "."]).count(".") == 2


@pytest.mark.parametrize("corpus", [None, 3, [None], [1.5], [b"a b"], [["a", None]], [["a", 1]], [[["a"]]]], ids=repr)
def test_corpus_of_the_wrong_shape_is_refused(corpus):
    with pytest.raises(TypeError):
        Model.train(corpus)


def test_error_in_the_callers_generator_reaches_the_caller():
    def failing():
        yield from CORPUS_C * 10_000
        raise ConnectionError

    with pytest.raises(ConnectionError):
        Model.train(failing())


def test_generator_may_reuse_its_token_list(clean):
    def reusing():
        tokens = []
        for line in LINES:
            tokens[:] = line.split()
            yield tokens

    assert_reads_as(clean, reusing)


def test_unknown_word_marker_is_counted():
    model = Model.train(["a <unk> b"])
    assert model.count("a <unk> b") == model.count("<unk>") == 1
    assert list(model.vocab) == ["a", "b", "<unk>", "<s>", "</s>"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("<s> a b </s>", "a b"),
        ("<s> a b", "a b"),
        ("a b </s>", "a b"),
        ("a <s> b </s> c", "a <unk> b <unk> c"),
        ("</s> a <s>", "<unk> a <unk>"),
        ("<s> <s> a </s> </s>", "<unk> a <unk>"),
    ],
)
def test_sentence_markers_in_training_text(written, meant):
    assert_same_model(Model.train([written]), Model.train([meant]))
    assert_same_model(Model.train([written.split()]), Model.train([meant]))


@pytest.mark.parametrize("encoding", ["klingon", "hex", "rot13"])
@pytest.mark.parametrize("read", [Model.train, Model.from_counts, Model.load])
def test_only_text_encodings_are_known(read, encoding, tmp_path):
    (tmp_path / "text").write_text("6162")
    with pytest.raises(ValueError, match=f"unknown encoding '{encoding}'"):
        read(tmp_path / "text", encoding=encoding)
