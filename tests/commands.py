"""Run the `ngramc` command: in this process where that will do, and else in a new one."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from conftest import CORPUS_C, as_lines, random_corpus, write_lines

import ngramc
from ngramc import Model
from ngramc.cli.running import run

COMMAND = [sys.executable, "-m", "ngramc"]
LINES = as_lines(random_corpus(1, 400, 60))
HELDOUT = as_lines(random_corpus(2, 60, 70))


class Result(NamedTuple):
    status: int
    out: bytes
    err: str

    @property
    def lines(self):
        return self.out.decode().splitlines()


class Shell:
    """Commands are split at spaces; further arguments are passed whole."""

    def __init__(self, capture, monkeypatch):
        self.capture, self.monkeypatch = capture, monkeypatch

    def run(self, command, *more, stdin=b""):
        Path("stdin.bin").write_bytes(stdin)
        with open("stdin.bin") as source, self.monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", source)
            try:
                status = run([*command.split(), *map(str, more)])
            except SystemExit as stop:
                status = stop.code
        out, err = self.capture.readouterr()
        return Result(status, out, err.decode())

    def __call__(self, command, *more, stdin=b""):
        result = self.run(command, *more, stdin=stdin)
        assert result.status == 0, result.err
        return result

    def error(self, command, *more, stdin=b""):
        result = self.run(command, *more, stdin=stdin)
        assert result.status in (1, 2)
        assert result.err.count("\n") == 1, result.err
        return result.err


@pytest.fixture(name="shell")
def shell_fixture(tmp_path, monkeypatch, capfdbinary):
    """In a folder with corpus.txt, heldout.txt, their trigram model.ngc, and c.ngc of corpus C."""
    monkeypatch.setenv("PYTHONPATH", str(Path(ngramc.__file__).parent.parent))
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "corpus.txt", LINES)
    write_lines(tmp_path / "heldout.txt", HELDOUT)
    Model.train(LINES).save("model.ngc")
    Model.train(CORPUS_C).save("c.ngc")
    return Shell(capfdbinary, monkeypatch)


def start(command, *more, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*COMMAND, *command.split(), *more], **pipes | options)


def on_a_terminal(command, *more):
    """What a terminal that is both standard output and standard error receives."""
    screen, terminal = os.openpty()
    with start(command, *more, stdout=terminal, stderr=terminal):
        os.close(terminal)
        shown = b""
        try:
            while piece := os.read(screen, 4096):
                shown += piece
        except OSError:  # Linux's way to say that the other side has closed
            pass
    os.close(screen)
    return shown.decode()
