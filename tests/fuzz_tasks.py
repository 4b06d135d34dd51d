"""The fuzzer's cases for the files that Classifier, Writer and Completer save."""

import contextlib
import gzip
import io
import json
import zipfile
from unittest import mock

from arpa_files import MODEL_A
from fuzz_damage import damage_json, damaged_bytes, damaged_native, damaged_text, few
from fuzz_models import FOREIGN_LINES, LINES, saved

from ngramc import Model
from ngramc.tasks import Classifier, Completer, Writer

SENTENCES = [f"{line.capitalize()}." for line in LINES[:8]] + ['He said: "你好。"']
TEXTS = ["", "w0 w", "W1 w0 ", "He said x", 'Zz, "', "Élan 你好 мир", "한국어"]


def members_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, compression)
    return file.getvalue()


def task_files(folder):
    corpora = {"w": LINES[:4], 2: FOREIGN_LINES}
    kinds = [{}, {"order": 1}, {"order": 2, "tokenizer": "words"}, {"smoothing": "stupid-backoff"}]
    files = [saved(Classifier.train(corpora, **kind), folder) for kind in kinds]
    # A model that comes from elsewhere, which damage may put in the place of a label's.
    strangers = [saved(Model.train(["ab"], order, tokenizer="chars", lowercase=True), folder) for order in (1, 6)]
    strangers += [saved(Model.train(["ab"], tokenizer="chars", lowercase=True), folder, compact=True)]
    spare = {f"spare {number}": data for number, data in enumerate([*strangers, MODEL_A.encode()])}
    writer, completer = Writer.train(SENTENCES), Completer(Model.train(SENTENCES))
    completer.learn("W0 w1 w0. He said élan, don't. Zz w0")
    others = [saved(each, folder) for each in (writer, Writer.mix([writer, Writer.train(FOREIGN_LINES, 2)]), completer)]
    return [zipped(members_of(data) | spare) for data in files] + others + others[-1:]


def damaged_json(data, rng):
    node = json.loads(data)
    for _ in few(rng):
        damage_json(node, rng)
    return json.dumps(node).encode()


def damaged_task(data, rng):
    if data.startswith(b"{"):
        return damaged_text(data, rng) if rng.random() < 0.3 else damaged_json(data, rng)
    members, name = members_of(data), f"{rng.randrange(2)}.ngc.gz"
    match rng.randrange(8):
        case 0:
            return damaged_bytes(zipped(members, rng.choice([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])), rng)
        case 1:
            members["classifier.json"] = damaged_json(members["classifier.json"], rng)
        case 2:
            members[name] = members[f"spare {rng.randrange(4)}"]
        case _:
            members[name] = gzip.compress(damaged_native(gzip.decompress(members[name]), rng), 1, mtime=0)
    return zipped(members)


def use_classifier(path):
    classifier = Classifier.load(path)
    return classifier, lambda text: (classifier.probabilities(text), classifier.predict_batch([text, "a"], min_fit=0))


def use_writer(path):
    writer = Writer.load(path)
    return writer, lambda text: writer.sentence(text, max_chars=200, seed=0)


def use_completer(path):
    completer = Completer.load(path, Model.train(SENTENCES))
    return completer, lambda text: (completer.complete(text, 9), completer.learn(text))


def read_task(path, rng):
    start = path.read_bytes()[:40]
    use = use_classifier if start.startswith(b"PK") else use_writer if b"writer" in start else use_completer

    def load_and_use():
        task, answer = use(path)
        with mock.patch("ngramc.tasks._writing._MOST_FAILURES", 120):
            for text in rng.sample(TEXTS, 4):
                with contextlib.suppress(ValueError):
                    answer(text)
        task.save(path.parent / "again")

    yield load_and_use
