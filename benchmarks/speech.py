"""CTC decoding: word error rate against time, beside pyctcdecode, ctc-beam-decoder and flashlight-text.

All use one 4-gram; the peers get it as KenLM's probing file, with its words. Tuning tries each decoder's weights and
then its pruning on the `dev` utterances, and takes the fewest errors, then the least time. Figures are for the `test`
utterances. pyctcdecode, which needs NumPy 1, takes the settings of ctc-beam-decoder, which is the same search.
"""

import argparse
import itertools
import json
import logging
import math
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import peers
from benchmarks.measure import in_process, interleaved
from benchmarks.table import Table, duration
from ngramc import Model
from ngramc.decoding import CTCDecoder
from ngramc.decoding._tuning import word_errors, words_of

BEAMS = (8, 25, 100)
DEFAULTS = {"alpha": 0.5, "beta": 1.5, "token_min_logp": -5.0, "beam_prune_logp": -10.0}
WEIGHTS = {"alpha": (0.3, 0.5, 0.7, 1.0, 1.4), "beta": (-1.5, 0.0, 1.5, 3.0, 4.5)}
PRUNING = {"token_min_logp": (-3.0, -5.0, -7.0, -10.0), "beam_prune_logp": (-6.0, -10.0, -15.0, -25.0)}
LABELS_KEPT = {-3.0: 3, -5.0: 5, -7.0: 10, -10.0: 20}  # flashlight-text limits a frame's labels by number
HOUR = 180_000  # frames

Decode = Callable[[list[np.ndarray]], list[str]]


class Decoders:
    """Each method takes a beam width and settings like DEFAULTS, and gives a function from emissions to texts."""

    def __init__(self, model: Model, labels: list[str], scratch: Path) -> None:
        self.model, self.labels, self.path = model, labels, str(scratch / "model.bin")
        self.words = list(model.vocab)[:-3]
        self.built: dict[Any, Any] = {}
        model.save(self.path, format="kenlm")

    def ngramc(self, width: int, settings: dict[str, float], threads: int = 1) -> Decode:
        decoder = CTCDecoder(self.model, self.labels, **settings)
        return partial(decoder.decode_batch, beam_width=width, threads=threads)

    def like_pyctcdecode(self, module: str, width: int, settings: dict[str, float]) -> Decode:
        weights, pruning = ({name: settings[name] for name in names} for names in (WEIGHTS, PRUNING))
        decoder = import_module(module).build_ctcdecoder(self.labels, self.path, self.words, **weights)
        return lambda batch: [decoder.decode(each, beam_width=width, **pruning) for each in batch]

    def flashlight(self, width: int, settings: dict[str, float]) -> Decode:
        from flashlight.lib.text import decoder as library
        from flashlight.lib.text.decoder.kenlm import KenLM
        from flashlight.lib.text.dictionary import Dictionary

        column, size = self.labels.index, len(self.labels)
        if not self.built:
            model, trie = KenLM(self.path, Dictionary([*self.words, "<unk>"])), library.Trie(size, column("|"))
            for index, word in enumerate(self.words):
                if set(word) <= set(self.labels):
                    trie.insert([*map(column, word + "|")], index, model.score(model.start(True), index)[1])
            trie.smear(library.SmearingMode.MAX)
            self.built.update(model=model, trie=trie)
        options = library.LexiconDecoderOptions(
            beam_size=width,
            beam_size_token=LABELS_KEPT[settings["token_min_logp"]],
            beam_threshold=-settings["beam_prune_logp"],
            lm_weight=settings["alpha"] * math.log(10),
            word_score=settings["beta"],
            unk_score=-math.inf,
            sil_score=0,
            log_add=True,
            criterion_type=library.CriterionType.CTC,
        )
        trie, model = self.built["trie"], self.built["model"]
        decoder = library.LexiconDecoder(options, trie, model, column("|"), 0, len(self.words), [], False)

        def decode(frames: np.ndarray) -> str:
            best = decoder.decode(frames.ctypes.data, *frames.shape)[:1]
            return " ".join(self.words[index] for each in best for index in each.words if index >= 0)

        return lambda batch: [*map(decode, batch)]


def tuned(make: Callable[[dict[str, float]], Decode], batch: list[np.ndarray], references: list[str]) -> dict:
    def cost(settings: dict[str, float]) -> tuple[int, float]:
        decode, start = make(settings), time.process_time()
        return word_errors(decode(batch), references), time.process_time() - start

    best = DEFAULTS
    for grid in (PRUNING, WEIGHTS, PRUNING):
        points = (dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values()))
        best = min([best | point for point in points], key=cost)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speech", description=__doc__)
    parser.add_argument("folder", type=Path, help="from make_speech.py")
    parser.add_argument("--text", type=Path, help="to train on (default: the folder's text.txt)")
    parser.add_argument("--settings", type=Path, metavar="FILE", help="keeps the tuned settings for the next run")
    arguments = parser.parse_args()
    folder = arguments.folder
    labels, texts = (json.loads((folder / name).read_text()) for name in ("labels.json", "references.json"))
    with np.load(folder / "emissions.npz") as arrays:
        dev, (batch, references) = (
            ([arrays[name] for name in names], [texts[name] for name in names])
            for names in ([name for name in texts if name.startswith(part)] for part in ("dev", "test"))
        )

    def error_rate(transcripts: list[str]) -> str:
        return f"{100 * word_errors(transcripts, references) / len(words_of(' '.join(references))):.1f} %"

    def measure(*decodes: Decode) -> list[Any]:
        return interleaved(
            *(in_process(partial(each, batch), answer=error_rate) for each in decodes), repeat=5, patience=1
        )

    logging.getLogger("pyctcdecode").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        decoders = Decoders(Model.train(arguments.text or folder / "text.txt", 4), labels, Path(scratch))
        makers: dict[str, Callable[..., Decode]] = {"ngramc": decoders.ngramc}
        for name, make in (
            ("ctc_beam_decoder", partial(decoders.like_pyctcdecode, "ctc_beam_decoder")),
            ("pyctcdecode", partial(decoders.like_pyctcdecode, "pyctcdecode")),
            ("flashlight", decoders.flashlight),
        ):
            if peers.installed(name):
                makers[name] = make

        kept = arguments.settings
        settings = json.loads(kept.read_text()) if kept and kept.exists() else {}
        for (name, make), width in itertools.product(makers.items(), BEAMS):
            if (key := f"{name} {width}") not in settings:
                shared = settings.get(f"ctc_beam_decoder {width}") if name == "pyctcdecode" else None
                settings[key] = shared or tuned(partial(make, width), *dev)
        if kept:
            kept.write_text(json.dumps(settings, indent=1))

        paths = ([labels[label] for label, _ in itertools.groupby(each.argmax(1)) if label] for each in batch)
        greedy = error_rate(["".join(path).replace("|", " ") for path in paths])
        print(f"{len(batch)} utterances, {sum(map(len, batch)):,} frames. Greedy decoding: {greedy}.\n")
        columns = ["Decoder", "Beam", "Word error rate", "Time", "Over ngramc's", ", ".join(DEFAULTS)]
        for title, chosen in (("pyctcdecode's default settings", {}), ("Each tuned on dev", settings)):
            with Table(title, columns) as table:
                for width in BEAMS:
                    rows = {name: chosen.get(f"{name} {width}", DEFAULTS) for name in makers}
                    decodes = [makers[name](width, each) for name, each in rows.items()]
                    rows["ngramc, two threads"] = rows["ngramc"]
                    results = measure(*decodes, decoders.ngramc(width, rows["ngramc"], threads=2))
                    for (name, each), result in zip(rows.items(), results, strict=True):
                        ratio, values = result.seconds / results[0].seconds, ", ".join(f"{v:g}" for v in each.values())
                        table.add(name, width, result.answer, duration(result.seconds), f"{ratio:.2f}x", values)

        decode, frames = decoders.ngramc(100, DEFAULTS), np.resize(np.concatenate(batch), (HOUR, len(labels)))
        with Table("One long call", ["Minutes", "Time"]) as table:
            for minutes in (1, 10, 60):
                (result,) = interleaved(in_process(partial(decode, [frames[: HOUR * minutes // 60]])), repeat=3)
                table.add(minutes, duration(result.seconds))


if __name__ == "__main__":
    main()
