"""The fuzzer's cases for corpora, word lists, count tables, JSON Lines and Parquet."""

import codecs
import contextlib
import importlib.util
import json

from fuzz_damage import SMOOTHINGS, TEXT_PIECES, TOKENIZERS, damaged_bytes, damaged_text
from fuzz_models import FOREIGN_LINES, LINES

import ngramc
from ngramc import Model
from ngramc._text.decompressing import decompressed
from ngramc._text.files import LONG_LINE
from ngramc._text.records import documents_in_lines, read_json_lines
from ngramc.cli.arguments import open_tokenizer
from ngramc.cli.running import _parse
from ngramc.cli.text_options import _listed_tokens
from ngramc.tasks import Writer

PROSE = (
    '*** START OF THE PROJECT GUTENBERG EBOOK A ***\n\nDr. Owl said: "Hoot. Well-\nknown, 3.5!" He left.\n\n你好。世界'
)
COUNT_LAYOUTS = [
    ("", "{ngram}\t{count}"),
    ("", "{count} {ngram}"),
    ("7\n", "{ngram} {count}.0"),
    ("", "{count}\t{ngram}"),
    ("", '"{ngram}";{count}e+00'),
    ("rank,ngram,count\n", '1,"{ngram}",{count}'),
    ("", "{ngram}\t1990\t{count}\t2"),
    ("", "{ngram}\t1990,{count},2\t1991,7,3"),
    ("# ngramc counts, with tokens percent-encoded\n", "{ngram}%21\t{count}"),
]
COUNT_PIECES = [*TEXT_PIECES, *b', ; " "" _NOUN count n e+18 .0 1990,'.split()]
JSON_PIECES = [*TEXT_PIECES[:20], b"\xff", b"\xed\xa0\x80", *rb'" \ { } [ ] : , [0, {"a": - e null NaN'.split()]
JSON_PIECES += rb'\u \u00 \u0000 \ud83d \ude00 \n \" "text":"x", "text":null, "te\u0078t":"y", "p":1,'.split()


def command(folder, *arguments):
    """What a command prints. Its errors stay exceptions, so that those of the wrong kind show."""
    _, options = _parse([*map(str, arguments), "--quiet"])
    with open(folder / "printed", "w", encoding="utf-8") as file, contextlib.redirect_stdout(file):
        open_tokenizer(options)
        options.run(options)
    return (folder / "printed").read_bytes()


def content(path):
    with decompressed(path) as file:
        return file.read()


def saved_scorer(folder, rng):
    rules = {"tokenizer": rng.choice(TOKENIZERS), "lowercase": rng.random() < 0.3}
    scorer = Model.train(LINES[:3] + FOREIGN_LINES, **rules)
    scorer.save(folder / "scorer.ngc")
    return scorer, folder / "scorer.ngc", rules


def corpus_files(folder):
    word_lists = [["<eps> 0", "w0 1", "<space> 2", "é\t-3.5", "#0 4"], ["  12 w0", "   3 你"]]
    texts = LINES, FOREIGN_LINES, LINES[:5] + FOREIGN_LINES, ["a"], [PROSE], *word_lists
    return ["\n".join(lines).encode() for lines in texts]


def damaged_corpus(data, rng):
    data = damaged_text(data, rng)
    return data.replace(b"\n", b" ") * (2 * LONG_LINE // (len(data) + 1)) if rng.random() < 0.01 else data


def read_corpus(path, rng):
    scorer, model_file, rules = saved_scorer(path.parent, rng)
    encoding = rng.choice(["utf-8"] * 6 + ["latin-1", "cp1252", "utf-16-le"])
    limits = rng.choice([{}, {}, {"min_count": 2}, {"max_vocab": 5}, {"prune": [0, 1]}, {"vocab": ["w", "0", "a"]}])
    order, smoothing = rng.choice([1, 2, 3, 3, 5, 9]), rng.choice(SMOOTHINGS)
    lines = path.read_bytes().decode(errors="surrogateescape").split("\n")
    inputs = model_file, path, "--encoding", encoding

    def pass_through():
        kept = command(path.parent, "filter", *inputs, "--min-perplexity", 0)
        assert kept == content(path) or not content(path).decode(encoding).removeprefix("\ufeff")

    for call in (
        lambda: scorer.evaluate(path, encoding=encoding),
        lambda: scorer.token_scores_batch(lines),
        lambda: [scorer.token_scores(line[:5000]) for line in lines[:20]],
        lambda: list(ngramc.prose(path, encoding=encoding)),
        lambda: Writer.train(path, encoding=encoding),
        lambda: _listed_tokens(str(path), encoding, *rules.values()),
        lambda: command(path.parent, "score", *inputs, *rng.sample(["--json", "--no-eos", "--no-bos", "--lines"], 2)),
        pass_through,
    ):
        with contextlib.suppress(ValueError):
            call()
    yield lambda: Model.train(path, order, smoothing=smoothing, encoding=encoding, **rules, **limits)


def count_files(folder):
    models = Model.train(LINES[:10], 4), Model.train(FOREIGN_LINES, 3)
    tables = [
        [(" ".join(ngram), count) for n in lengths for ngram, count in model.ngrams(n)]
        for model in models
        for lengths in ([1], [3], [1, 2, 3])
    ]
    return [
        (header + "".join(row.format(ngram=ngram, count=count) + "\n" for ngram, count in table)).encode()
        for header, row in COUNT_LAYOUTS
        for table in tables
    ]


def damaged_counts(data, rng):
    return damaged_text(data, rng, COUNT_PIECES)


def read_counts(path, rng):
    rules = {"tokenizer": rng.choice(["whitespace", *TOKENIZERS]), "lowercase": rng.random() < 0.3}
    columns = rng.choice([*[None] * 8, (0, 1), (1, 0), (0, 1, -1), ("ngram", "count")])
    yield lambda: Model.from_counts(path, smoothing=rng.choice(SMOOTHINGS), columns=columns, **rules)


def record_files(folder):
    texts = [*FOREIGN_LINES, 'w0 "w1"\\\n\nw2\r\n', "", None]
    records = [{"id": [-1.5e-9, True], "text": text, "a": {"text": text, "p": 0}} for text in texts]
    files = [
        "".join(json.dumps(extra | each, ensure_ascii=escapes) + end for each in records).encode()
        for extra, end in (({}, "\n"), ({"p": 10}, "\r\n"))
        for escapes in (True, False)
    ]
    if importlib.util.find_spec("pyarrow"):
        import pyarrow.parquet

        table = pyarrow.Table.from_pylist([each | {"id": 1} for each in records])
        pyarrow.parquet.write_table(table, folder / "sound.parquet", compression="none", store_schema=False)
        files.append((folder / "sound.parquet").read_bytes())
    return files


def damaged_records(data, rng):
    return damaged_bytes(data, rng) if data.startswith(b"PAR1") else damaged_text(data, rng, JSON_PIECES)


def parsed(line, errors="strict", **options):
    try:
        return json.loads(line.removeprefix(codecs.BOM_UTF8).decode(errors=errors), **options)
    except (ValueError, RecursionError):
        return None


def leniently_parsed(line):
    """Bad bytes and endless numbers do no harm outside the text."""
    return parsed(line, errors="replace", parse_int=lambda digits: [digits], parse_constant=lambda name: [name])


def check_documents(path):
    """The texts are those that the standard library finds."""
    for part in read_json_lines(path, "utf-8"):
        documents = documents_in_lines(part, "text", skips_bad=True)
        found = dict(zip(documents.indices, documents.texts, strict=True))
        for index, line in enumerate(part.lines):
            if index in found:
                assert found[index] == leniently_parsed(line)["text"], line
            else:
                assert not (isinstance(record := parsed(line), dict) and isinstance(record.get("text"), str)), line


def read_records(path, rng):
    scorer, model_file, _ = saved_scorer(path.parent, rng)
    field, encoding = rng.choice(["text", "text", "a.text"]), rng.choice(["utf-8"] * 5 + ["cp1252"])
    inputs = model_file, path, "--field", field, "--encoding", encoding
    is_parquet = path.read_bytes().startswith(b"PAR1")
    filtering = "filter", *inputs, "--skip-bad", *("--output", path.parent / "kept.parquet") * is_parquet

    def check_scored():
        """Each record is written as it came, but for its score."""
        written = command(path.parent, *filtering, "--score-field", "p").splitlines()
        if encoding == "utf-8" and not is_parquet:
            records = map(leniently_parsed, content(path).splitlines())
            remaining = (record | {"p": 0} for record in records if isinstance(record, dict))
            assert all(
                isinstance(each, dict) and each | {"p": 0} in remaining for each in map(leniently_parsed, written)
            )

    for call in (
        lambda: check_documents(path),
        check_scored,
        lambda: command(path.parent, *filtering, "--keep", "50%"),
        lambda: command(path.parent, "score", *inputs, "--json"),
    ):
        with contextlib.suppress(ValueError):
            call()
    yield lambda: scorer.evaluate(path, field=field, encoding=encoding)
