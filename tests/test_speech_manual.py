"""Run the examples in docs/speech.md. NGRAMC_SPEECH_MODELS=1 downloads and runs the neural models too."""

import os
import shutil
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from test_docs import BLOCK, ROOT

FILES = Path(__file__).parent / "speech"


def test_the_manual_corrects_a_transcript(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("text.txt").write_text("\n\n".join(topics.values()), "utf-8")
    shutil.copy(FILES / "speech.wav", ".")
    blocks = [code for _, code in BLOCK.findall((ROOT / "docs" / "speech.md").read_text("utf-8"))]
    has_models, names = os.environ.get("NGRAMC_SPEECH_MODELS") == "1", {}
    if not has_models:
        blocks = [code for code in blocks if "from_pretrained" not in code]
        with np.load(FILES / "emissions.npz") as stored:
            names = {"logits": stored["logits"], "labels": stored["labels"].tolist()}
    exec("\n".join(blocks), names)
    lines = capsys.readouterr().out.splitlines()
    assert lines[has_models] == "A METHOD RETURNS A TUPLE OF INTAGES"
    if has_models:
        assert ["a tuple of" in line for line in lines[-2:]] == [False, True]
