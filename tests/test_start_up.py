"""Importing is most of a short run, so scoring must not import what it does not use."""

import re

import pytest
from conftest import run_python

# A module that scoring loads should import these inside the function that needs them.
NOT_FOR_SCORING = re.compile(
    r"ngramc\.(_counting|_estimating|_dense|tasks|decoding|distributed|neural|plot|kenlm|text|explanation)\b"
    r"|ngramc\._formats\.(arpa_|kenlm_(?!file)|assembling|compacting|codebooks)"
    r"|ngramc\._generation\.(?!queries|options|joining|prefixes)"
    r"|ngramc\._runtime\.spilling"
    r"|ngramc\.cli\.(training|generating|comparing|demo|models|kenlm_programs)"
    r"|(xopen|tempfile|secrets|subprocess|multiprocessing|concurrent|tqdm|logging)\b"
)
COMMAND = "from ngramc.cli import main; assert main() == 0"
LIBRARY = "from ngramc import Model; Model.load(sys.argv[1]).evaluate(sys.argv[2])"


@pytest.mark.parametrize("command", [[], ["score"], ["evaluate"], ["filter", "--max-perplexity=9", "--lines"]])
@pytest.mark.parametrize("compact", [False, True])
def test_the_modules_that_scoring_loads(model_c, tmp_path, command, compact):
    model_c.save(tmp_path / "model.ngc", compact=compact)
    (tmp_path / "text.txt").write_text("the cat sat\n")
    work = COMMAND if command else LIBRARY
    program = f"import sys, numpy; old = {{*sys.modules}}; {work}; print(*sys.modules.keys() - old)"
    loaded = run_python(program, *command, tmp_path / "model.ngc", tmp_path / "text.txt").splitlines()[-1].split()
    assert "ngramc._scoring.scorer" in loaded
    assert sorted(filter(NOT_FOR_SCORING.match, loaded)) == []
