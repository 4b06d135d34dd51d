"""The fuzzer's cases for SentencePiece models and tokenizer.json. The library's own pieces are the right ones."""

import base64
import contextlib
import json
import struct

import web_reference
from fuzz_damage import FLOATS, TEXT_PIECES, damage_cell, damage_json, damaged_bytes, few, opened_native, sealed_native
from fuzz_models import FOREIGN_LINES, LINES, saved

from ngramc import Model, Subwords

WORDS = " ".join([*FOREIGN_LINES, "the value of an object is 000 xxxxx 1,5 «Й» ΣΑΣ. — … ▁ ´ ﷺ <x>"]).split()
WORDS += [piece.decode(errors="ignore") for piece in TEXT_PIECES]


def tokenizer_files(folder):
    from test_subwords import hugging_face, sentencepiece, tokenizers, train_sentencepiece

    plain = {"normalization_rule_name": "identity"}
    kinds = [{}, plain, plain | {"model_type": "bpe"}, plain | {"byte_fallback": True, "user_defined_symbols": ["<x>"]}]
    files = [train_sentencepiece(folder / "sound.model", **kind).read_bytes() for kind in kinds]
    settings = [json.loads(hugging_face(kind).to_str()) for kind in ("bytes digits", "metaspace")]
    # As converted from SentencePiece, with the smallest of its tables of rules.
    processor = sentencepiece.SentencePieceProcessor(model_proto=files[1])
    pieces = [[processor.IdToPiece(number), processor.GetScore(number)] for number in range(len(processor))]
    rules = struct.pack("<I", 1024) + bytes(1025)
    converted = {
        "model": {"type": "Unigram", "unk_id": 0, "vocab": pieces},
        "normalizer": {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(rules).decode()},
    }
    # Training WordPiece gives another result each time, so it gets the same pieces.
    ids = {f"##{piece}".removeprefix("##▁"): number for number, (piece, _) in enumerate(pieces)}
    bert = tokenizers.Tokenizer(tokenizers.models.WordPiece(ids, unk_token="##<unk>"))
    bert.normalizer, bert.decoder = tokenizers.normalizers.BertNormalizer(), tokenizers.decoders.WordPiece()
    bert.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    settings += [settings[-1] | converted, json.loads(bert.to_str())]
    return files + [json.dumps(each).encode() for each in settings]


def field(number, value):
    """One field of a protocol buffer, with a number below 128 or fewer bytes than that."""
    tag = number << 3 | 2 * isinstance(value, bytes)
    start = bytes([tag] if tag < 128 else [tag & 127 | 128, tag >> 7])
    return start + (bytes([len(value)]) + value if isinstance(value, bytes) else bytes([value]))


def damaged_tokenizer(data, rng):
    if rng.random() < 0.25:  # only the text is odd
        return data
    if data.startswith(b"{"):
        settings = json.loads(data)
        for _ in few(rng):
            part = settings.get(rng.choice(["model", "normalizer", "pre_tokenizer", "decoder", "added_tokens"]))
            if isinstance(part, dict) and part and rng.random() < 0.5:  # a setting, and not one of the many pieces
                part[rng.choice(list(part))] = rng.choice([None, True, False, 0, 10**6, "", "é", " ", "##", "first"])
            else:
                damage_json(part if isinstance(part, dict | list) else settings, rng)
        return json.dumps(settings).encode()
    if rng.random() < 0.4:
        data = bytearray(data)
        damage_cell(data, 0, rng.choice([min(len(data), 11_000), len(data)]), rng)
        return damaged_bytes(data, rng) if rng.random() < 0.2 else data
    for _ in few(rng):  # a field that is appended adds a piece, or overrides a setting
        text = b"".join(rng.choices([*TEXT_PIECES, *map(str.encode, WORDS[:30] + ["▁"] * 9)], k=rng.randrange(3)))
        piece = (
            field(1, text) + b"\x15" + struct.pack("<f", rng.choice(FLOATS)) + field(3, rng.choice([1, 1, 3, 4, 5, 6]))
        )
        trainer = rng.choice(
            [field(3, rng.randrange(6)), field(rng.choice([24, 35]), rng.randrange(2)), field(44, text)]
        )
        data += rng.choice([field(1, piece), field(1, piece), field(2, trainer), field(3, field(rng.randint(3, 5), 0))])
    return data


def library_pieces(data, texts):
    if not data.startswith(b"{"):
        from sentencepiece import SentencePieceProcessor

        return [
            b" ".join(each).split()
            for each in SentencePieceProcessor(model_proto=data).encode(texts, out_type=bytes, num_threads=1)
        ]
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_buffer(data)
    if len(set(ids := tokenizer.get_vocab().values())) < len(ids):
        raise ValueError("the library picks at random among pieces that share an id")
    if getattr(tokenizer.model, "dropout", None):
        tokenizer.model.dropout = None
    return [" ".join(tokenizer.encode(text, add_special_tokens=False).tokens).encode().split() for text in texts]


def stored_in_a_model(path, normalize):
    header, body = opened_native(saved(Model.train(LINES[:5]), path.parent))
    body += bytes(-len(body) % 64)
    header["model"] |= {"tokenizer": "subwords", "subwords": {"name": path.name, "normalize": normalize}}
    header["arrays"]["subwords"] = {"dtype": "|u1", "shape": [path.stat().st_size], "offset": len(body)}
    body += path.read_bytes()
    (path.parent / "stored.ngc").write_bytes(sealed_native(header, body + bytes(-len(body) % 64)))
    return Model.load(path.parent / "stored.ngc")


def read_tokenizer(path, rng):
    normalize = rng.choice([None, None, "ccnet", "datatrove"])

    def odd_text():
        words = rng.choices(WORDS, k=rng.choice([0, 1, 5, 40]))
        return "".join(
            word * rng.choice([1] * 50 + [3, 3, 300]) + rng.choice(["", " ", " ", " ", "  "]) for word in words
        )

    def segment():
        subwords, texts = Subwords(path, normalize=normalize), [odd_text() for _ in range(4)]
        found = [each.split() for text in (texts[:2], texts) for each in subwords._segmenter.segment(text)]
        expected = library_pieces(path.read_bytes(), [web_reference.normalised(text, normalize) for text in texts])
        assert found == expected[:2] + expected, texts
        with contextlib.suppress(ValueError):
            subwords._segmenter.library.pieces()
            model = Model.train([*texts, "a \ud800"], tokenizer=subwords)
            model.sample("the", seed=0, max_tokens=20), model.predict(prefix="▁")

    yield (lambda: stored_in_a_model(path, normalize)) if rng.random() < 0.05 else segment
