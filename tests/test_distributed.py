"""ngramc.distributed, on a real cluster of processes on loopback."""

import gzip
import itertools
import json
import math
import os
import pickle
import random
import shutil
import signal
import subprocess
import sys

import pytest
from conftest import as_lines, linux_only, posix_only, random_corpus, write_lines

from ngramc import Model
from ngramc.tasks import document_perplexities

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
bag = pytest.importorskip("dask.bag")
on_cluster = pytest.importorskip("ngramc.distributed")

LINES = as_lines(random_corpus(0, sentences=3000, words=900))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    options["local_directory"] = str(tmp_path_factory.mktemp("dask"))
    with (
        # By default the cluster gives up on a killed worker after 15 s, and a busy machine restarts it later.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "10m"}),
        distributed.LocalCluster(n_workers=2, threads_per_worker=2, processes=True, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def files(tmp_path):
    """LINES, as a file that is cut among workers, a compressed one, an empty one and a small one."""
    folder = tmp_path / "text"
    folder.mkdir()
    (folder / "b.gz").write_bytes(gzip.compress("\r\n".join(LINES[2000:2900]).encode()))
    return [
        write_lines(folder / "a.txt", LINES[:2000]),
        folder / "b.gz",
        write_lines(folder / "c.txt", []),
        write_lines(folder / "d.txt", LINES[2900:]),
    ]


@pytest.fixture
def model(tmp_path):
    return Model.train(LINES[:1000], output=tmp_path / "model.ngc")


@pytest.mark.parametrize("seed", range(20))
def test_shards_hold_each_line_once(seed, tmp_path):
    rng = random.Random(seed)
    texts = ["".join(rng.choices(["é", "ab ", "\n", "\r\n", "\r"], k=rng.randint(0, 40))) for _ in range(3)]
    paths = [tmp_path / f"{index}.txt" for index in range(3)]
    encoding = "utf-8" if seed % 4 else "utf-16"
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text.encode(encoding))
    shards = on_cluster._shards.shards_of(on_cluster._shards.file_sizes(paths), rng.randint(1, 30), encoding)
    lines = [line for shard in shards for line in on_cluster._shards.lines(shard, encoding)]
    assert lines == [line for text in texts for line in text.splitlines()]


@pytest.mark.parametrize(
    "options",
    [
        {"order": 5},
        {"order": 1, "smoothing": "witten-bell", "tokenizer": "chars", "lowercase": True},
        {"min_count": 3, "memory": "1M"},
        {"smoothing": "jelinek-mercer", "prune": 1},
        {"max_vocab": 100, "prune": (0, 1)},
        {"vocab": ["w1", "w2", "w500", "never"]},
        {"vocab": ["w1", "w2", "w500", "never"], "min_count": 50},
    ],
    ids=str,
)
def test_cluster_trains_the_model_of_one_machine(options, client, files, tmp_path, monkeypatch):
    monkeypatch.setattr("ngramc._runtime.executors._FEWEST_ROWS", 4000)
    trained = on_cluster.train(files, client=client, output=tmp_path / "cluster.ngc", **options)
    expected = Model.train(LINES, output=tmp_path / "local.ngc", **options)
    assert (tmp_path / "cluster.ngc").read_bytes() == (tmp_path / "local.ngc").read_bytes()
    assert trained.score(LINES[0]) == expected.score(LINES[0])
    assert sorted(os.listdir(tmp_path)) == ["cluster.ngc", "local.ngc", "text"]


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.parquet"])
def test_cluster_trains_on_a_field(name, client, tmp_path):
    texts = ["\n".join(LINES[start : start + 3]) for start in range(0, 900, 3)] + [None]
    records, path = [{"id": 1, "meta": {"text": text}} for text in texts], tmp_path / name
    if name.endswith("parquet"):
        pytest.importorskip("pyarrow.parquet").write_table(sys.modules["pyarrow"].Table.from_pylist(records), path)
        with pytest.raises(ValueError, match="Parquet at a URL"):
            on_cluster.train(path.as_uri(), client=client, field="meta.text")
    else:
        data = "\r\n".join(map(json.dumps, records)).encode()
        path.write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    trained = on_cluster.train([path, path], client=client, field="meta.text")
    assert pickle.dumps(trained) == pickle.dumps(Model.train(LINES[:900] * 2))
    with pytest.raises(ValueError, match="field="):
        on_cluster.train(path, client=client)


def test_a_share_may_start_with_a_line_that_looks_like_json(client, tmp_path):
    path = write_lines(tmp_path / "a.txt", ["An example:", *['{"a": 1}'] * 100])
    assert pickle.dumps(on_cluster.train(path, client=client)) == pickle.dumps(Model.train(path))


def test_one_file_is_shared_among_the_workers(client, files, tmp_path):
    with distributed.get_task_stream(client) as tasks:
        trained = on_cluster.train(str(files[0]), temp_dir=tmp_path)
    assert len({task["worker"] for task in tasks.data}) == 2
    assert pickle.dumps(trained) == pickle.dumps(Model.train(files[0]))
    assert os.listdir(tmp_path) == ["text"]


def test_workers_with_no_memory_limit_share_their_machine(client, files, monkeypatch):
    monkeypatch.setattr(client, "run", lambda function: dict.fromkeys(client.nthreads(), (None, 800 << 20)))
    assert on_cluster._executor._room_on_workers(client) == 100 << 20
    assert pickle.dumps(on_cluster.train(files, client=client)) == pickle.dumps(Model.train(LINES))


@pytest.mark.parametrize("form", ["{}/*", "file://{}/*", "zip://*::{}.zip"])
def test_corpus_may_be_a_pattern_or_a_url(form, client, files, model):
    shutil.make_archive(files[0].parent, "zip", files[0].parent)
    corpus = form.format(files[0].parent.as_posix())
    assert pickle.dumps(on_cluster.train(corpus, client=client)) == pickle.dumps(Model.train(LINES))
    assert on_cluster.score(model, corpus).compute() == model.score_batch(LINES).tolist()
    with pytest.raises(FileNotFoundError, match=r"\*\.absent"):
        on_cluster.train(corpus.replace("*", "*.absent"), client=client)


@posix_only
def test_killed_caller_leaves_no_files(client, files, tmp_path):
    program = """if True:
    import os, sys, distributed
    from ngramc.distributed import _training, train
    _training.delivered = lambda *_: os.kill(os.getpid(), 9)
    train(sys.argv[1], client=distributed.Client(sys.argv[2]), output=sys.argv[3])
    """
    command = [sys.executable, "-c", program, files[0], client.scheduler.address, tmp_path / "model.ngc"]
    # The output ends only when the process that removes the files does.
    assert subprocess.run(command, capture_output=True, check=False).returncode == -9
    assert os.listdir(tmp_path) == ["text"]


def test_bad_input_is_named_and_leaves_nothing(client, files, tmp_path):
    files[3].write_bytes(b"fine\ncaf\xe9\n")
    with pytest.raises(ValueError, match=r"d\.txt, line 2.*encoding"):
        on_cluster.train(files, client=client, output=tmp_path / "model.ngc")
    with pytest.raises(ValueError, match="no sentences"):
        on_cluster.train(files[2], client=client, output=tmp_path / "model.ngc")
    with pytest.raises(FileNotFoundError, match="the cat sat"):
        on_cluster.train(["the cat sat"], client=client)
    assert os.listdir(tmp_path) == ["text"]


@pytest.mark.parametrize("form", ["path", "mapped", "in memory"])
def test_scores_of_files_are_those_of_their_lines(form, client, files, model, tmp_path, monkeypatch):
    monkeypatch.setattr(on_cluster._scoring, "_SCORED_SHARD", 5000)
    given = {"path": tmp_path / "model.ngc", "mapped": model, "in memory": Model.train(LINES[:1000])}[form]
    scores = on_cluster.score(given, files, eos=False)
    assert scores.npartitions > 4
    assert scores.compute() == model.score_batch(LINES, eos=False).tolist()


def test_filter_keeps_documents_whole_and_in_order(client, model, tmp_path):
    records = [{"id": start, "text": "\n".join(LINES[start : start + 3])} for start in range(0, 3000, 3)]
    perplexities = document_perplexities(model, [record["text"] for record in records])
    kept = [record for record, perplexity in zip(records, perplexities, strict=True) if 30 <= perplexity <= 80]
    assert 50 < len(kept) < 950
    bounds = {"min_perplexity": 30, "max_perplexity": 80}
    collection = bag.from_sequence(records, npartitions=5)
    assert on_cluster.filter(model, collection, field="text", **bounds).compute() == kept
    assert on_cluster.filter(model, collection.pluck("text"), **bounds).count().compute() == len(kept)

    crawl = write_lines(tmp_path / "crawl.jsonl", [*map(json.dumps, records), ""])
    assert on_cluster.filter(model, crawl, field="text", **bounds).compute() == list(map(json.dumps, kept))
    with pytest.raises(ValueError, match="field="):
        on_cluster.filter(model, crawl, **bounds)
    with pytest.raises(ValueError, match="'body'"):
        on_cluster.filter(model, crawl, field="body", **bounds).compute()
    with pytest.raises(TypeError, match="max_perplexity"):
        on_cluster.filter(model, collection)


def test_data_frames_and_series_keep_their_index(client, model):
    pandas, frames = pytest.importorskip("pandas"), pytest.importorskip("dask.dataframe")
    table = pandas.DataFrame({"text": LINES, "number": range(3000)}, index=range(5, 3005))
    frame = frames.from_pandas(table, npartitions=4)
    expected = dict(zip(table.index, model.score_batch(LINES), strict=True))
    assert on_cluster.score(model, frame, field="text").compute().to_dict() == expected
    assert on_cluster.score(model, frame["text"]).compute().to_dict() == expected
    kept = table["number"][model.perplexity_batch(LINES) <= 60].to_dict()
    assert on_cluster.filter(model, frame, field="text", max_perplexity=60)["number"].compute().to_dict() == kept
    assert on_cluster.filter(model, frame["text"], max_perplexity=60).compute().index.tolist() == list(kept)
    with pytest.raises(ValueError, match="column"):
        on_cluster.score(model, frame)


@linux_only
@pytest.mark.parametrize("as_path", [False, True])
def test_each_worker_maps_the_model_once(as_path, client, model, tmp_path, monkeypatch):
    monkeypatch.setattr(on_cluster._scoring, "SMALL_FILE", 0)

    def count_mappings():
        from ngramc._formats import loading

        def counted(path):
            counted.calls += 1
            return counted.original(path)

        counted.calls, counted.original, loading.map_file = 0, loading.map_file, counted

    def mappings():
        from ngramc._formats import loading

        counted, loading.map_file = loading.map_file, loading.map_file.original
        return counted.calls

    client.run(count_mappings)
    given = tmp_path / "model.ngc" if as_path else model
    scores = on_cluster.score(given, bag.from_sequence(LINES, npartitions=30)).compute()
    assert max(client.run(mappings).values()) == 1
    assert scores == model.score_batch(LINES).tolist()


@posix_only
@pytest.mark.parametrize("writes", [0, 40])
def test_worker_killed_midway_changes_nothing(writes, client, files, tmp_path):
    def die_while_writing_once(marker):
        from ngramc._runtime.spilling import Stored

        def write(stored, array):
            if next(done) == writes and not marker.exists():
                marker.touch()
                original(stored, array[: len(array) // 2])
                os.kill(os.getpid(), signal.SIGKILL)
            original(stored, array)

        done, original, Stored.write = itertools.count(), Stored.write, write

    victim = min(client.nthreads())
    client.run(die_while_writing_once, tmp_path / "killed", workers=[victim])
    on_cluster.train(files, 4, client=client, output=tmp_path / "cluster.ngc")
    assert victim not in client.nthreads()
    client.wait_for_workers(2, timeout=60)
    assert sorted(os.listdir(tmp_path)) == ["cluster.ngc", "killed", "text"]
    Model.train(LINES, 4).save(tmp_path / "local.ngc")
    assert (tmp_path / "cluster.ngc").read_bytes() == (tmp_path / "local.ngc").read_bytes()


def test_a_format_that_cannot_hold_the_model_is_refused_before_any_work(tmp_path):
    with pytest.raises(ValueError, match="lowercased"):
        on_cluster.train(tmp_path / "absent.txt", lowercase=True, output=tmp_path / "model.klm")


def test_output_never_replaces_a_file_of_the_corpus(client, files):
    with pytest.raises(ValueError, match="another name"):
        on_cluster.train(files, client=client, output=files[-1])


def test_json_lines_are_read_as_the_command_reads_them(client, model, tmp_path):
    crawl = tmp_path / "c4.json.gz"
    crawl.write_bytes(gzip.compress(json.dumps({"page": {"text": LINES[0]}, "title": None}).encode()))
    assert on_cluster.score(model, crawl, field="page.text").compute() == [model.score(LINES[0])]
    with pytest.raises(ValueError, match="field="):
        on_cluster.score(model, crawl)
    assert list(map(math.isnan, on_cluster.score(model, crawl, field="title").compute())) == [True]
