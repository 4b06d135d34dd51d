"""The command `classify`."""

import json
from pathlib import Path

from commands import shell_fixture  # noqa: F401
from conftest import write_lines

from ngramc.tasks import Classifier

CORPORA = {
    "en": ["the cat sat on the mat", "where is the station"],
    "fr": ["le chat est sur le tapis", "où est la gare"],
}
TEXT = "the mat\nla gare\nمرحبا".encode()


def test_train_and_classify(shell):
    write_lines(Path("en.1.txt"), CORPORA["en"][:1])
    write_lines(Path("en.2.txt"), CORPORA["en"][1:])
    write_lines(Path("fr.txt"), CORPORA["fr"])
    shell("classify --train c.zip en.1.txt fr.txt")
    shell("classify --train c.zip en.1.txt en.2.txt fr.txt -o 3")
    assert shell("classify c.zip --min-fit 0", stdin=TEXT).lines == ["en", "fr", ""]
    answers = list(map(json.loads, shell("classify c.zip --json", stdin=TEXT).lines))
    assert answers[1] == {"label": "fr", "probabilities": Classifier.train(CORPORA, 3).probabilities("la gare")}


def test_a_blank_line_has_no_label(shell):
    Classifier.train(CORPORA).save("c.zip")
    text = b"\nla gare\n \t\n"
    assert shell("classify c.zip", stdin=text).lines == ["", "fr", ""]
    assert [json.loads(line)["label"] for line in shell("classify c.zip --json", stdin=text).lines] == [
        None,
        "fr",
        None,
    ]


def test_mistakes(shell):
    before = Path("corpus.txt").read_bytes()
    assert "not a classifier" in shell.error("classify --train corpus.txt heldout.txt stdin.bin")
    assert Path("corpus.txt").read_bytes() == before
    assert "a file for each label" in shell.error("classify --train c.zip corpus.txt")
    assert "Classifier.save" in shell.error("classify model.ngc corpus.txt")
    assert "--train" in shell.error("classify c.zip corpus.txt -o 2")
