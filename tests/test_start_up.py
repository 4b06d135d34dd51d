"""Importing is most of a short run, so scoring must not import what it does not use."""

import argparse
import re

import pytest
from conftest import run_python

from ngramc.cli.running import COMMANDS, command_modules

# A module that scoring loads should import these inside the function that needs them.
NOT_FOR_SCORING = re.compile(
    r"ngramc\.(_counting|_estimating|_dense|tasks|decoding|distributed|neural|plot|kenlm|text|explanation)\b"
    r"|ngramc\._formats\.(arpa_|kenlm_|assembling|compacting|codebooks)"
    r"|ngramc\._generation\.(?!queries|single_calls|options|joining|prefixes)"
    r"|ngramc\._runtime\.(spilling|temporary)"
    r"|ngramc\.cli\.(training|generating|comparing|demo|models|kenlm_programs)"
    r"|(xopen|tempfile|secrets|subprocess|multiprocessing|concurrent|tqdm|logging)\b"
    r"|(shutil|bz2|lzma|random|string|signal|queue|importlib\.metadata)\b"
)
COMMAND = "from ngramc.cli import main; assert main() == 0"
LIBRARY = "from ngramc import Model; Model.load(sys.argv[1]).evaluate(sys.argv[2])"


def loaded_by(work, *arguments):
    program = f"import sys, numpy; old = {{*sys.modules}}; {work}; print(*sys.modules.keys() - old)"
    return set(run_python(program, *arguments).splitlines()[-1].split())


@pytest.mark.parametrize("command", [[], ["score"], ["evaluate"], ["filter", "--max-perplexity=9", "--lines"]])
@pytest.mark.parametrize("compact", [False, True])
def test_the_modules_that_scoring_loads(model_c, tmp_path, command, compact):
    model_c.save(tmp_path / "model.ngc", compact=compact)
    (tmp_path / "text.txt").write_text("the cat sat\n")
    work = COMMAND if command else LIBRARY
    loaded = loaded_by(work, *command, tmp_path / "model.ngc", tmp_path / "text.txt")
    assert "ngramc._scoring.scorer" in loaded
    assert sorted(filter(NOT_FOR_SCORING.match, loaded)) == []
    if command in ([], ["score"]):
        assert not loaded & {"pathlib", "ngramc._text.records", "ngramc._text.parquet", "ngramc.cli.records"}


def test_the_package_alone_loads_nothing():
    assert {name for name in loaded_by("import ngramc") if not name.startswith("importlib")} == {"ngramc"}


def test_the_stand_in_for_kenlm_loads_no_more_than_scoring():
    assert set(filter(NOT_FOR_SCORING.match, loaded_by("import ngramc.kenlm"))) == {"ngramc.kenlm"}


def test_each_command_is_listed_with_its_module():
    listed = []
    for module in command_modules([]):
        commands = argparse.ArgumentParser().add_subparsers()
        module.add_commands(commands)
        listed += [(name, module.__name__.removeprefix("ngramc.cli.")) for name in commands.choices]
    assert listed == list(COMMANDS.items())


@pytest.mark.parametrize("words", [["--help"], ["score", "--help"], ["score", "-qh"]])
def test_help_has_its_usage_and_fits_the_terminal(words, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    wide = run_python(COMMAND, *words)
    monkeypatch.setenv("COLUMNS", "60")
    assert wide.startswith("usage: ngramc")
    assert wide.count("\n") < run_python(COMMAND, *words).count("\n")
