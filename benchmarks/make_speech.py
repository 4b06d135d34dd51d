"""Make the input of benchmarks.speech from an English book: wav2vec2's emissions for some of its sentences.

They are spoken by a piper voice, with white noise added. Needs piper-tts, scipy, torch and transformers.
"""

import argparse
import json
import random
import re
import unicodedata
from pathlib import Path

import numpy as np

import ngramc

ACOUSTIC_MODEL = "facebook/wav2vec2-base-960h"
RATE = 16_000


def as_transcript(sentence: str) -> str:
    plain = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", sentence.replace("’", "'")))
    return " ".join(re.findall(r"[A-Z]+(?:'[A-Z]+)?", plain.upper()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.make_speech", description=__doc__)
    parser.add_argument("book", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--voice", default="en/en_GB/cori/high/en_GB-cori-high", help="in rhasspy/piper-voices")
    parser.add_argument("--noise", type=float, default=10, metavar="DB", help="signal to noise (default: 10)")
    parser.add_argument("--sentences", type=int, default=60, help="a third of them are for tuning (default: 60)")
    arguments = parser.parse_args()

    import torch
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice
    from scipy.signal import resample_poly
    from transformers import AutoModelForCTC, AutoProcessor

    sentences = list(ngramc.prose(arguments.book))
    plain = [each for each in sentences if 8 <= len(each.split()) <= 16 and re.fullmatch(r"[A-Za-z ,']+[.?!]", each)]
    chosen = random.Random(0).sample(plain, arguments.sentences)
    spoken = {f"{'dev' if 3 * i < len(chosen) else 'test'}{i:03}": sentence for i, sentence in enumerate(chosen)}
    files = [hf_hub_download("rhasspy/piper-voices", arguments.voice + end) for end in (".onnx", ".onnx.json")]
    voice, rng, emissions = PiperVoice.load(*files), np.random.default_rng(0), {}
    processor, network = AutoProcessor.from_pretrained(ACOUSTIC_MODEL), AutoModelForCTC.from_pretrained(ACOUSTIC_MODEL)
    for name, sentence in spoken.items():
        audio = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(sentence)])
        audio = np.pad(resample_poly(audio, RATE, voice.config.sample_rate), RATE // 8)
        audio = audio + rng.normal(size=len(audio)) * audio.std() * 10 ** (-arguments.noise / 20)
        with torch.no_grad():
            logits = network(**processor(audio, sampling_rate=RATE, return_tensors="pt")).logits[0]
        emissions[name] = logits.log_softmax(-1).numpy()

    folder, columns = arguments.folder, processor.tokenizer.get_vocab()
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "emissions.npz", **emissions)
    references = {name: as_transcript(sentence) for name, sentence in spoken.items()}
    (folder / "references.json").write_text(json.dumps(references, indent=0))
    (folder / "labels.json").write_text(json.dumps(sorted(columns, key=columns.get)))
    held_out = {"", *references.values()}
    (folder / "text.txt").write_text(
        "".join(f"{line}\n" for line in map(as_transcript, sentences) if line not in held_out)
    )


if __name__ == "__main__":
    main()
