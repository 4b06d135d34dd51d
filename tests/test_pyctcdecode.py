"""pyctcdecode decodes with ngramc.kenlm as it does with KenLM.

It needs NumPy 1.26, so it gets an environment of its own, without kenlm. The expected beams were recorded
with pyctcdecode 0.5.0 and kenlm 0.3.0, by running this file as a script.
"""

import importlib.util
import json
import multiprocessing
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from arpa_files import QUERIES, random_arpa
from conftest import posix_only, run_python

EXPECTED = Path(__file__).with_name("pyctcdecode_beams.json")
LABELS = ["", " ", "w", *"0123456789"]


def noisy_logits(text, rng):
    """Frames that favour the text's characters, with a blank after each, but not by much."""
    logits = np.array([[3 * rng.random() for _ in LABELS] for _ in range(2 * len(text))])
    logits[0::2][range(len(text)), [LABELS.index(character) for character in text]] += 3
    logits[1::2, 0] += 6
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def decode(folder):
    """The results of each of pyctcdecode's calls, with whichever module `import kenlm` finds."""
    from pyctcdecode import BeamSearchDecoderCTC, build_ctcdecoder

    arpa, saved = Path(folder, "model.arpa"), Path(folder, "saved")
    arpa.write_text(random_arpa(0, 4))
    rng = random.Random(0)
    utterances = [noisy_logits(line, rng) for line in QUERIES[1:9]]
    decoder = build_ctcdecoder(LABELS, str(arpa), alpha=0.7)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        batch = decoder.decode_batch(pool, utterances, beam_width=12)
    saved.mkdir()
    decoder.save_to_dir(str(saved))
    reloaded = BeamSearchDecoderCTC.load_from_dir(str(saved))
    return {
        "decode": [decoder.decode(each, beam_width=12) for each in utterances],
        "decode_batch": batch,
        "reloaded": [reloaded.decode(each, beam_width=12) for each in utterances],
        "no model": [build_ctcdecoder(LABELS).decode(each, beam_width=12) for each in utterances],
        "beams": {
            f"{i}: {beam[0]}": round(beam[-1], 6)
            for i, each in enumerate(utterances)
            for beam in decoder.decode_beams(each, beam_width=12)[:3]
        },
    }


@posix_only
@pytest.mark.skipif(not importlib.util.find_spec("pyctcdecode"), reason="pyctcdecode is not installed")
def test_transcripts_and_beam_scores_are_kenlms(tmp_path):
    program = """
        import json, sys
        import ngramc.kenlm
        ngramc.kenlm.install()
        sys.path.append(sys.argv[1])
        from test_pyctcdecode import decode
        print(json.dumps(decode(sys.argv[2])))
    """
    results = json.loads(run_python(program, Path(__file__).parent, tmp_path))
    expected = json.loads(EXPECTED.read_text())
    assert results.pop("beams") == pytest.approx(expected.pop("beams"), abs=1e-4)
    assert results == expected
    assert results["decode"] == results["decode_batch"] != results["no model"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        json.dump(decode(scratch), sys.stdout, indent=1)
        print()
