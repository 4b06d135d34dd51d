"""Columns of tables, and fields of JSON Lines and Parquet, as text to train on and to score."""

import gzip
import json
import math

import numpy as np
import pytest
from conftest import as_lines, random_corpus

from ngramc import Model
from ngramc.interpolation import Interpolation
from ngramc.tasks import cross_entropy_differences, document_perplexities

LINES = as_lines(random_corpus(0, 60))
VALUES = [None, *LINES[:20], None, None, *LINES[20:], None]
MODEL = Model.train(LINES)
KINDS = ["arrow", "arrow chunked", "arrow dictionary", "polars", "pandas", "pandas object", "pandas string[pyarrow]"]
KINDS += ["pandas category", "datasets", "datasets streamed"]


def column_of(kind, values):
    name, _, variant = kind.partition(" ")
    library = pytest.importorskip("pyarrow" if name == "arrow" else name)
    if name == "arrow":
        array = library.chunked_array([values[:9], values[9:]]) if variant == "chunked" else library.array(values)
        return array.dictionary_encode() if variant == "dictionary" else array
    if name == "pandas":
        return library.Series(values, index=range(len(values), 0, -1), dtype=variant or None)
    if name == "polars":
        return library.Series(values)
    dataset = library.Dataset.from_dict({"text": values})
    return (dataset.to_iterable_dataset() if variant else dataset)["text"]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_a_null_scores_nan_or_is_skipped(kind, monkeypatch):
    monkeypatch.setattr("ngramc._text.columns._SLICE", 11)
    column = column_of(kind, VALUES)

    def expected(measure):
        return pytest.approx([math.nan if value is None else measure(value) for value in VALUES], nan_ok=True, rel=1e-5)

    for model in MODEL, Interpolation([MODEL, MODEL]):
        assert model.score_batch(column).tolist() == expected(MODEL.score)
        assert model.perplexity_batch(column).tolist() == expected(MODEL.perplexity)
        lengths = np.diff(model.token_scores_batch(column).offsets)
        assert lengths.tolist() == [0 if value is None else len(value.split()) + 1 for value in VALUES]
        assert model.evaluate(column) == model.evaluate(LINES)
    assert document_perplexities(MODEL, column).tolist() == expected(MODEL.perplexity)
    assert cross_entropy_differences(MODEL, MODEL, column).tolist() == expected(lambda _: 0)
    assert list(Model.train(column).entries(3)) == list(MODEL.entries(3))


@pytest.mark.parametrize("kind", ["arrow", "polars", "pandas", "datasets"])
def test_columns_of_ids_and_of_nulls_alone(kind):
    ids = [[1, 2, 3], None, [2, 3]]
    model = Model.train(column_of(kind, ids))
    assert model.score_batch(column_of(kind, ids))[::2].tolist() == [model.score(ids[0]), model.score(ids[2])]
    assert np.isnan(MODEL.score_batch(column_of(kind, [None, None]))).tolist() == [True, True]


def test_a_whole_table_is_refused():
    dataset = pytest.importorskip("datasets").Dataset.from_dict({"text": LINES})
    for call in Model.train, MODEL.score_batch, lambda table: Model.train(table, field="text"):
        with pytest.raises(TypeError, match="column"):
            call(dataset)


@pytest.mark.parametrize("name", ["docs.jsonl.gz", "docs.parquet"])
@pytest.mark.parametrize("field", ["text", "doc.body"])
def test_a_field_holds_documents_whose_lines_are_sentences(tmp_path, name, field):
    texts = [*("\n".join(LINES[start : start + 4]) for start in range(0, len(LINES), 4)), None]
    records = [{"text": text, "doc": text and {"body": text}, "n": 1} for text in texts]
    path = tmp_path / name
    if name.endswith("parquet"):
        table = pytest.importorskip("pyarrow").Table.from_pylist(records)
        pytest.importorskip("pyarrow.parquet").write_table(table, path, row_group_size=4)
    else:
        path.write_bytes(gzip.compress("".join(json.dumps(record) + "\n\n" for record in records).encode()))
    assert list(Model.train(str(path), field=field).entries(3)) == list(MODEL.entries(3))
    assert MODEL.evaluate([path, path], field=field) == MODEL.evaluate(LINES * 2)
    with pytest.raises(ValueError, match=r"no (column|field) 'body'; there are text, doc, n"):
        Model.train(path, field="body")
    with pytest.raises(ValueError, match=r"(line|row) 1: the field 'n' holds 1, not text"):
        Model.train(path, field="n")
    before = path.read_bytes()
    with pytest.raises((ValueError, OSError)):
        Model.train(iter([path]), field=field, output=path)
    assert path.read_bytes() == before


def test_dask_reads_parquet_files(tmp_path):
    pytest.importorskip("dask.dataframe")
    on_dask, pandas = pytest.importorskip("ngramc.distributed"), pytest.importorskip("pandas")
    table = pandas.DataFrame({"text": VALUES, "id": range(len(VALUES))})
    table[:30].to_parquet(tmp_path / "a.parquet")
    table[30:].to_parquet(tmp_path / "b.parquet")
    files, figures = tmp_path / "*.parquet", document_perplexities(MODEL, VALUES)
    kept = on_dask.filter(MODEL, files, field="text", max_perplexity=np.nanmedian(figures))
    assert kept.compute(scheduler="sync")["id"].tolist() == np.flatnonzero(figures <= np.nanmedian(figures)).tolist()
    scores = on_dask.score(MODEL, files, field="text").compute(scheduler="sync")
    np.testing.assert_array_equal(scores, MODEL.score_batch(table["text"]))
    with pytest.raises(ValueError, match="column"):
        on_dask.score(MODEL, files)
