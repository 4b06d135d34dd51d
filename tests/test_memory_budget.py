"""Training within a budget: the same model, little anonymous memory, and nothing left behind."""

import errno
import gc
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import CORPUS_C, assert_same_model, limits_memory, linux_only, random_corpus, run_python, unsanitized_only

from ngramc import Model
from ngramc._estimating import training
from ngramc._runtime import memory as budgets
from ngramc._runtime import spilling, temporary

CORPUS = random_corpus(0, sentences=12_000, words=3000, max_length=20)


@pytest.fixture
def spilled(monkeypatch):
    """The sizes of the arrays that go to files. Even a small job then needs a budget."""
    sizes, write = [], spilling.Stored.write
    monkeypatch.setattr("ngramc._runtime.workspace._ALWAYS_FITS", 0)
    monkeypatch.setattr(spilling.Stored, "write", lambda self, array: sizes.append(array.nbytes) or write(self, array))
    return sizes


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    """Two million tokens of 100,000 words, whose 5-gram takes over 100 MB."""
    words = np.random.default_rng(0).zipf(1.1, (20_000, 100)) % 100_000
    path = tmp_path_factory.mktemp("budget") / "text.txt"
    path.write_text("".join(" ".join(map(str, line)) + "\n" for line in words.tolist()))
    return path


@pytest.mark.parametrize(("memory", "attempts", "partitioned"), [("50M", 0, 1), ("140M", 1, 1), ("400M", 1, 0)])
def test_job_is_tried_in_memory_if_it_might_fit(memory, attempts, partitioned, text, monkeypatch):
    expected, calls = Model.train(text, 5).score("1 2 3"), []

    def counted(name, original):
        monkeypatch.setattr(training, name, lambda *given, **options: calls.append(name) or original(*given, **options))

    counted("_in_memory", training._in_memory)
    counted("estimate_in_partitions", training.estimate_in_partitions)
    assert Model.train(text, 5, memory=memory, threads=2).score("1 2 3") == expected
    assert (calls.count("_in_memory"), calls.count("estimate_in_partitions")) == (attempts, partitioned)


def test_merge_obeys_the_budget_too(spilled):
    parts = [Model.train(CORPUS[:5000]), Model.train(CORPUS[5000:])]
    assert pickle.dumps(Model.merge(parts, memory=1)) == pickle.dumps(Model.train(CORPUS))
    assert spilled


WATCH_MEMORY = """
    import resource, sys, threading, time
    from ngramc import Model

    def status(field):
        with open("/proc/self/status") as lines:
            return next(int(line.split()[1]) >> 10 for line in lines if line.startswith(field))
"""


@linux_only
@limits_memory
@unsanitized_only
def test_anonymous_memory_stays_within_the_budget(text):
    program = f"""{WATCH_MEMORY}
    samples = []
    def watch():
        while True:
            samples.append(status("RssAnon"))
            time.sleep(0.001)
    threading.Thread(target=watch, daemon=True).start()
    for memory in ("100M", None):
        samples.clear()
        Model.train(sys.argv[1], 5, memory=memory, threads=2)
        print(max(samples))
    """
    within, without = map(int, run_python(program, text).split())
    assert within <= 100 < 150 < without


@linux_only
@limits_memory
@unsanitized_only
def test_with_no_budget_it_goes_to_disk_before_a_limit_and_needs_few_descriptors(text):
    program = f"""{WATCH_MEMORY}
    resource.setrlimit(resource.RLIMIT_DATA, ((status("VmData") + 110) << 20, resource.RLIM_INFINITY))
    resource.setrlimit(resource.RLIMIT_NOFILE, (25, 25))
    print(Model.train(sys.argv[1], 5, threads=2).ngram_counts)
    """
    assert run_python(program, text) == str(Model.train(text, 5).ngram_counts)


@linux_only
@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": 900, "a/memory.current": 700}),
        ("0::/hidden/by/the/container", {"memory.high": 900, "memory.current": 700}),
        ("5:cpu:/\n4:memory:/a", {"memory/a/memory.limit_in_bytes": 900, "memory/a/memory.usage_in_bytes": 700}),
    ],
)
def test_container_limit_counts_and_its_page_cache_does_not(groups, files, spilled, monkeypatch, tmp_path):
    statistics = os.path.join(os.path.dirname(list(files)[-1]), "memory.stat")
    files = {**files, "self/cgroup": groups, "meminfo": "MemTotal:  99 kB\nMemAvailable:  50 kB"}
    files[statistics] = "anon 600\ninactive_file 100\ntotal_inactive_file 100"
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(budgets, "_PROC", tmp_path)
    monkeypatch.setattr(budgets, "_CGROUPS", tmp_path)
    assert (budgets.available_memory(), budgets.parse_budget("50%")) == (300, 450)
    Model.train(CORPUS)
    assert spilled


@pytest.mark.parametrize(
    ("given", "size"),
    [(123, 123), (2e9, 2 * 10**9), ("500M", 500 << 20), ("1.5g", 3 << 29), ("2 GiB", 2 << 30), ("7b", 7), ("4", 4096)],
)
def test_budget_takes_bytes_and_the_forms_of_lmplz(given, size):
    assert budgets.parse_budget(given) == size


@pytest.mark.parametrize("memory", [0, -1, True, "", "lots", "0G", "2X", "150%", float("nan"), float("inf"), [1]])
def test_bad_budget_is_refused(memory):
    with pytest.raises(ValueError, match=r'memory.*"500M"'):
        Model.train(CORPUS_C, memory=memory)


@pytest.mark.parametrize("name", ["model.ngc", "model.ngc.gz", "model.arpa"])
def test_output_is_what_save_writes(name, tmp_path):
    model, expected = Model.train(CORPUS_C, output=tmp_path / name), Model.train(CORPUS_C)
    expected.save(tmp_path / f"saved-{name}")
    assert_same_model(model, expected)
    assert_same_model(Model.load(tmp_path / name), Model.load(tmp_path / f"saved-{name}"))
    assert model.count("the cat") == 2
    assert name.encode() not in pickle.dumps(model)


@pytest.mark.parametrize("given", [str, lambda path: [path], lambda path: path.parent.glob("*.txt"), open])
def test_output_never_replaces_the_corpus(given, tmp_path):
    path = tmp_path / "corpus.txt"
    path.write_text("a b\n")
    corpus = given(path)
    with pytest.raises(ValueError, match="another name"):
        Model.train(corpus, output=path)
    getattr(corpus, "close", str)()
    assert path.read_text() == "a b\n"


@pytest.mark.parametrize("given", [list, iter, lambda lines: (line for line in lines)])
def test_looking_for_the_corpus_files_loses_no_sentence(given, tmp_path):
    assert_same_model(Model.train(given(CORPUS_C), output=tmp_path / "model.ngc"), Model.train(CORPUS_C))


def test_bad_folders_are_refused_before_the_corpus_is_read(tmp_path):
    corpus = iter(CORPUS_C)
    with pytest.raises(FileNotFoundError, match=r"temp_dir.*absent"):
        Model.train(corpus, temp_dir=tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match=r"output.*absent"):
        Model.train(corpus, output=tmp_path / "absent" / "model.ngc")
    with pytest.raises(IsADirectoryError, match="output"):
        Model.train(corpus, output=tmp_path)
    assert list(corpus) == CORPUS_C


def mapped_files(folder):
    gc.collect()
    with open("/proc/self/maps") as maps:
        return [line for line in maps if str(folder) in line]


def old_model(folder):
    Model.train(["old"], output=folder / "model.ngc")
    return (folder / "model.ngc").read_bytes()


def open_files(folder):
    return [each for each in Path("/proc/self/fd").iterdir() if str(folder) in os.path.realpath(each)]


@linux_only
@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.99])
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()], ids=repr)
def test_full_disk_or_ctrl_c_leaves_the_old_model_and_nothing_else(error, share, spilled, monkeypatch, tmp_path):
    Model.train(CORPUS, memory=1)
    allowed = share * len(spilled)
    spilled.clear()

    def pwrite(*arguments, original=os.pwrite):
        if len(spilled) > allowed:
            raise type(error)(*error.args)
        return original(*arguments)

    monkeypatch.setattr(os, "pwrite", pwrite)
    old = old_model(tmp_path)
    with pytest.raises(type(error), match=r"No space left.*temp_dir" if error.args else None):
        Model.train(CORPUS, memory=1, temp_dir=tmp_path, output=tmp_path / "model.ngc")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [old]
    assert not open_files(tmp_path)


@linux_only
@pytest.mark.parametrize("stage", ["partitioning", "estimating 2-grams", "writing 3-grams"])
def test_kill_leaves_the_old_model_and_nothing_else(stage, text, tmp_path):
    old = old_model(tmp_path)
    program = f"""if True:
    import os, sys, tqdm
    from ngramc import Model
    tqdm.tqdm = lambda items, stage, *_, **__: os.kill(os.getpid(), 9) if stage == {stage!r} else items
    Model.train(sys.argv[1], memory="1M", temp_dir=sys.argv[2], output=sys.argv[2] + "/model.ngc", progress=True)
    """
    assert subprocess.run([sys.executable, "-c", program, text, tmp_path], check=False).returncode == -9
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [old]


@linux_only
def test_file_size_limit_is_an_error_and_not_a_signal(text, tmp_path):
    program = f"""{WATCH_MEMORY}
    resource.setrlimit(resource.RLIMIT_FSIZE, (5 << 20, 5 << 20))
    try:
        Model.train(sys.argv[1], memory="1M", temp_dir=sys.argv[2], output=sys.argv[2] + "/model.ngc")
    except OSError as error:
        print(error)
    """
    assert "temp_dir" in run_python(program, text, tmp_path)
    assert not os.listdir(tmp_path)


@linux_only
def test_temporary_model_gives_its_disk_back(spilled, tmp_path):
    model = Model.train(CORPUS, memory=1, temp_dir=tmp_path)
    assert mapped_files(tmp_path)
    del model
    assert not mapped_files(tmp_path)


@pytest.mark.skipif(sys.platform != "linux" or not os.path.isdir("/dev/shm"), reason="needs a tmpfs")
def test_temporary_folder_in_memory_is_passed_over(monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", "/dev/shm")
    assert temporary.default_folder() == "/var/tmp"
