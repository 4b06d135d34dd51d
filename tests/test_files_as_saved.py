"""Every kind of text file, in every way that people save it, gives the clean file's result or names the cause."""

import json
import os
import sys
import unicodedata
from collections import Counter

import pytest
from commands import shell_fixture  # noqa: F401
from conftest import run_python

import ngramc
from ngramc import Model

LINES = ["the café is open", "привет мир", "the 猫 is open 🙂", "the café"]
KINDS = ["corpus", "counts", "arpa", "jsonl"]


def text_of(kind, lines, folder):
    if kind == "arpa":
        Model.train(lines).save(folder / "written.arpa")
        return (folder / "written.arpa").read_text("utf-8")
    if kind == "counts":
        counts = Counter(ngram for line in lines for ngram in ngramc.ngrams(line.split(), 2, pad=True))
        lines = [f"{' '.join(ngram)}\t{count}" for ngram, count in counts.items()]
    if kind == "jsonl":
        lines = [json.dumps({"text": line}, ensure_ascii=False) for line in lines]
    return "".join(f"{line}\n" for line in lines)


@pytest.fixture
def read(shell, tmp_path):
    """The scores that come of a file."""
    Model.train(LINES).save(tmp_path / "judge.ngc")

    def read(kind, data, name="file", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(data)
        if kind == "jsonl":
            result = shell.run(f"filter judge.ngc --scores --field text --encoding {encoding}", path)
            if result.status:
                raise ValueError(result.err)
            return [line for line in result.lines if line != "nan"]
        make = {"corpus": Model.train, "counts": Model.from_counts, "arpa": Model.load}[kind]
        options = {"tokenizer": "whitespace", "encoding": encoding}
        return make(path, **options).score_batch(LINES).tolist()

    return read


SAVED_AS = {
    "BOM": lambda text: "\ufeff" + text,
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "CR CR LF": lambda text: text.replace("\n", "\r\r\n"),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 2),
    "no last line end": str.rstrip,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n \t\n"),
    "spaces at line ends": lambda text: text.replace("\n", " \n"),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
}


@pytest.mark.parametrize("kind", KINDS)
def test_ways_of_saving(kind, read, tmp_path):
    text = text_of(kind, LINES, tmp_path)
    clean = read(kind, text.encode())
    assert {name: read(kind, save(text).encode()) for name, save in SAVED_AS.items()} == dict.fromkeys(SAVED_AS, clean)


@pytest.mark.parametrize("kind", KINDS)
def test_odd_names(kind, read, tmp_path):
    names = ["two words.txt", "-dash", "données 猫 🙂.TXT", "100% [a]{b}#&;'$HOME", "x" * 100]
    if sys.platform == "linux":
        names += [os.fsdecode(b"caf\xe9"), 'a\nb "c" *?\\']
    data = text_of(kind, LINES, tmp_path).encode()
    assert [read(kind, data, name) for name in names] == [read(kind, data)] * len(names)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("kind", KINDS)
def test_other_encodings_are_never_misread_in_silence(kind, encoding, read, tmp_path):
    text = text_of(kind, ["the café is open", "it’s open"], tmp_path)
    assert read(kind, text.encode(encoding), encoding=encoding) == read(kind, text.encode())
    if (kind, encoding) == ("arpa", "cp1252"):  # a model's bytes are kept as they are, as in KenLM
        with pytest.warns(UserWarning, match="encoding"):
            read(kind, text.encode(encoding))
    else:
        with pytest.raises(ValueError, match="encoding"):
            read(kind, text.encode(encoding))


def test_ascii_locale(tmp_path, monkeypatch):
    for kind in KINDS[:3]:
        (tmp_path / kind).write_text(text_of(kind, LINES, tmp_path), "utf-8")
    program = f"""
        import os, sys
        from ngramc import Model

        os.chdir(sys.argv[1])
        for model in Model.train("corpus"), Model.from_counts("counts"), Model.load("arpa"):
            for name in "again.ngc", "again.arpa":
                model.save(name)
                print(all(word in Model.load(name) for word in {" ".join(LINES).split()!a}))
    """
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    assert run_python(program, tmp_path).split() == ["True"] * 6
