"""A loaded model never changes. One that maps its file raises an error once the file has been written to."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import (
    as_lines,
    assert_same_model,
    forks_among_threads,
    linux_only,
    posix_only,
    random_corpus,
    run_python,
    unsanitized_only,
)
from every_call import every_call
from kenlm_output import kenlm_output

from ngramc import Model, kenlm
from ngramc._formats import atomic, mapping, output
from ngramc.tasks import Classifier

CORPUS = random_corpus(0, sentences=2000, words=200)
LINES = as_lines(CORPUS[:50])
CHANGED = "was changed.*load the model again"


@pytest.fixture(scope="module")
def model():
    return Model.train(CORPUS)


@pytest.fixture(scope="module")
def other():
    return Model.train(random_corpus(1, sentences=3000, words=300))


@pytest.fixture
def path(tmp_path, model):
    model.save(tmp_path / "live.ngc")
    os.utime(tmp_path / "live.ngc", (1, 1))  # on a coarse clock, the next write might get the same time
    return tmp_path / "live.ngc"


@pytest.fixture
def no_file_is_small(monkeypatch):
    for module in (mapping, output, kenlm):
        monkeypatch.setattr(module, "SMALL_FILE", 0)


def copy_over(path, other):
    other.save(path.with_name("new.ngc"))
    shutil.copyfile(path.with_name("new.ngc"), path)


def write_into(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


CHANGES = {
    "copied over": copy_over,
    "emptied": lambda path, _: os.truncate(path, 0),
    "halved": lambda path, _: os.truncate(path, path.stat().st_size // 2),
    "cut by a byte": lambda path, _: os.truncate(path, path.stat().st_size - 1),
    "patched": lambda path, _: write_into(path, path.stat().st_size // 2, b"\xff" * 5000),
}


@pytest.mark.parametrize("change", CHANGES)
def test_loaded_model_gives_the_same_answers_whatever_becomes_of_its_file(change, path, model, other, no_file_is_small):
    loaded = Model.load(path)
    pickled = pickle.dumps(loaded)
    CHANGES[change](path, other)
    assert loaded.score_batch(LINES).tolist() == model.score_batch(LINES).tolist()
    assert_same_model(loaded, model)
    assert_same_model(pickle.loads(pickled), model)


def test_model_from_training_with_an_output_owns_its_memory(path, model, other, no_file_is_small):
    trained = Model.train(CORPUS, output=path)
    copy_over(path, other)
    assert_same_model(trained, model)


def test_loaded_classifier_outlives_its_file(tmp_path):
    Classifier.train({"en": ["the cat"], "fr": ["le chat"]}).save(tmp_path / "languages.zip")
    loaded = Classifier.load(tmp_path / "languages.zip")
    pickled = pickle.dumps(loaded)
    os.truncate(tmp_path / "languages.zip", 0)
    assert loaded.predict("le chat") == pickle.loads(pickled).predict("le chat") == "fr"


def test_file_that_changes_while_it_is_read_is_refused(path, monkeypatch):
    def read_and_change(*arguments, read=mapping._read_at):
        write_into(path, 5000, b"\xff")
        return read(*arguments)

    monkeypatch.setattr(mapping, "_read_at", read_and_change)
    with pytest.raises(OSError, match="changed while it was being read"):
        Model.load(path, verify=False)


def test_file_is_read_in_pieces_on_a_system_without_preadv(path, model, monkeypatch):
    monkeypatch.delattr(os, "preadv", raising=False)
    monkeypatch.setattr(mapping, "_READ_SIZE", 1000)
    assert_same_model(Model.load(path), model)


# Mapped models


@pytest.mark.parametrize("compact", [False, True])
def test_mapped_model_does_all_that_a_loaded_one_does(compact, path, model, tmp_path):
    def outcomes(model):
        for name, call in every_call(model, tmp_path).items():
            try:
                result = call()
            except ValueError as error:  # a compact model has no counts
                result = str(error)
            yield name, result.score_batch(LINES).tolist() if isinstance(result, Model) else repr(result)

    model.save(path, compact=compact)
    assert dict(outcomes(Model.load(path, mmap=True))) == dict(outcomes(Model.load(path)))


@posix_only
@pytest.mark.parametrize("format", ["native", "kenlm", "kenlm-trie"])
@pytest.mark.parametrize("change", CHANGES)
def test_every_call_says_that_the_mapped_file_has_changed(change, format, path, model, other, tmp_path):
    model.save(path, format=format)
    os.utime(path, (1, 1))
    names = every_call(model, tmp_path).keys() - {"repr"}
    # Each is a model's first call, so it has yet to check the structure.
    calls = [every_call(Model.load(path, mmap=True, verify=False), tmp_path)[name] for name in names]
    CHANGES[change](path, other)
    for call in calls:
        with pytest.raises(OSError, match=f"live.ngc {CHANGED}"):
            call()
    assert {each.name for each in tmp_path.iterdir()} <= {"live.ngc", "new.ngc"}


@posix_only
@pytest.mark.parametrize("change", CHANGES)
def test_change_is_noticed_in_a_tight_loop(change, path, other):
    mapped = Model.load(path, mmap=True)
    state = mapped.start()
    for _ in range(5000):
        mapped.advance(state, "w0")
    CHANGES[change](path, other)
    if change == "patched":
        time.sleep(0.05)  # both ends of the file are as they were, so the clock must tick first
    with pytest.raises(OSError, match=CHANGED):
        mapped.advance(state, "w0")


@posix_only
@pytest.mark.parametrize("fate", ["touched", "renamed", "replaced", "deleted", "made read-only"])
def test_mapped_model_goes_on_while_its_bytes_are_the_same(fate, path, model, other):
    mapped = Model.load(path, mmap=True)
    {
        "touched": path.touch,
        "renamed": lambda: path.rename(path.with_name("old.ngc")),
        "replaced": lambda: other.save(path),
        "deleted": path.unlink,
        "made read-only": lambda: path.chmod(0o444),
    }[fate]()
    assert mapped.score_batch(LINES).tolist() == model.score_batch(LINES).tolist()
    assert_same_model(pickle.loads(pickle.dumps(mapped)), model)


def test_pickled_path_opens_a_touched_or_copied_file_but_not_a_damaged_one(path, model):
    pickled = pickle.dumps(Model.load(path, mmap=True))
    path.touch()
    assert_same_model(pickle.loads(pickled), model)
    write_into(path, 5000, b"\xff" * 8)
    with pytest.raises(ValueError, match="damaged"):
        pickle.loads(pickled)


def is_mapped(path):
    return str(path) in Path("/proc/self/maps").read_text()


@linux_only
@pytest.mark.parametrize(("free", "expected"), [(1.9, True), (2.1, False)])
def test_model_of_over_half_the_free_memory_is_mapped(free, expected, path, monkeypatch, no_file_is_small):
    monkeypatch.setattr(mapping, "available_memory", lambda: int(free * path.stat().st_size))
    loaded = Model.load(path)
    assert is_mapped(path) == (len(pickle.dumps(loaded)) < 1000) == expected


@linux_only
def test_output_of_over_half_the_budget_is_mapped(path, model, no_file_is_small):
    trained = Model.train(CORPUS, memory=path.stat().st_size, output=path)
    assert is_mapped(path)
    assert_same_model(trained, model)


@linux_only
@pytest.mark.parametrize("method", kenlm.LoadMethod)
def test_kenlm_module_maps_unless_told_to_read(method, tmp_path, no_file_is_small):
    path = kenlm_output("random-3", "probing", tmp_path)
    loaded = pickle.loads(pickle.dumps(kenlm.Model(path, kenlm.Config(load_method=method))))
    expected, state = loaded.score("w0 w1"), kenlm.State()
    assert is_mapped(path) == ("READ" not in method.name or method.name == "POPULATE_OR_READ")
    os.truncate(path, 0)
    if not is_mapped(path):
        assert loaded.score("w0 w1") == expected
        return
    for call in (
        lambda: loaded.BaseScore(state, "w0", kenlm.State()),
        lambda: loaded.BeginSentenceWrite(state),
        lambda: loaded.score("w0 w1"),
        lambda: loaded.full_scores("w0 w1"),
        lambda: "w0" in loaded,
    ):
        with pytest.raises(OSError, match=CHANGED):
            call()


@pytest.mark.parametrize("name", ["m.arpa", "m.klm"])
def test_kenlm_modules_pickle_opens_a_copy_of_its_file_but_not_another_model(name, model, tmp_path):
    model.save(tmp_path / name)
    pickled = pickle.dumps(kenlm.Model(tmp_path / name))
    model.save(tmp_path / name)
    assert pickle.loads(pickled).score("w0 w1") == model.score("w0 w1")
    model.smoothed("witten-bell").save(tmp_path / name)
    with pytest.raises(OSError, match="now holds another"):
        pickle.loads(pickled)


@posix_only
@forks_among_threads
@pytest.mark.parametrize("compact", [False, True])
def test_threads_and_forks_at_work_while_the_file_is_copied_over_get_right_answers_or_the_error(compact, tmp_path):
    for name, seed in (("old", 0), ("new", 1)):
        Model.train(random_corpus(seed, 3000 + seed * 500, 500, 20), 4).save(tmp_path / name, compact=compact)
    program = """
        import os, shutil, sys, time
        from concurrent.futures import ThreadPoolExecutor
        from ngramc import Model

        os.chdir(sys.argv[1])
        lines = [" ".join(f"w{a * b % 300}" for a in range(30)) for b in range(1000)]
        calls = [
            lambda model: model.score_batch(lines, threads=1).tolist(),
            lambda model: model.sample_batch(500, seed=1, top_p=0.9, threads=1),
            lambda model: model.beam_search(width=200, max_tokens=10),
        ]
        answers = [call(Model.load("old")) for call in calls]

        def work(call, answer):
            try:
                while call(model) == answer:
                    pass
            except OSError as error:
                return "was changed" in str(error)

        for round in range(6):
            shutil.copyfile("old", "live")
            model = Model.load("live", mmap=True)
            child = os.fork()
            with ThreadPoolExecutor(3) as pool:
                outcomes = pool.map(work, calls, answers)
                if child:
                    time.sleep(0.03)
                    with open("live", "wb" if round % 2 else "r+b") as live, open("new", "rb") as new:
                        live.write(new.read())
                assert all(outcomes)
            if not child:
                os._exit(0)
            assert os.wait()[1] == 0
        print("survived")
    """
    assert run_python(program, tmp_path) == "survived"


@posix_only
@pytest.mark.parametrize("faulthandler", ["never", "before", "after"])
@unsanitized_only
def test_other_bus_errors_still_end_the_process(faulthandler, path):
    program = f"""if True:
        import faulthandler, mmap, os, resource, sys
        from ngramc import Model

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        {faulthandler == "before"} and faulthandler.enable()
        model = Model.load(sys.argv[1], mmap=True)
        {faulthandler == "after"} and faulthandler.enable()
        file = open(sys.argv[1], "r+b")
        theirs = mmap.mmap(file.fileno(), 0)
        file.truncate(0)
        try:
            model.score("w0")
        except OSError:
            print("refused", flush=True)
        theirs[5000]
    """
    result = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True, timeout=60)
    assert (result.stdout, result.returncode) == ("refused\n", -signal.SIGBUS)
    assert ("Fatal Python error: Bus error" in result.stderr) == (faulthandler != "never")


@posix_only
@pytest.mark.parametrize("query", ["model.advance(state, 'w1')", "model.logprob('w1', 'w0')", "'w1' in model"])
def test_faulthandler_enabled_since_the_last_query_does_not_end_the_process(query, path):
    program = f"""if True:
        import faulthandler, os, sys
        from ngramc import Model

        model = Model.load(sys.argv[1], mmap=True)
        state = model.start()
        faulthandler.enable()
        os.truncate(sys.argv[1], 0)
        try:
            {query}
        except OSError:
            print("refused")
    """
    result = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True, timeout=60)
    assert (result.stdout, result.returncode) == ("refused\n", 0)


# Windows' rules, simulated: a mapped file can be renamed, but neither replaced nor deleted


@pytest.fixture
def windows(monkeypatch):
    def refusing(call, position):
        def checked(*paths, **options):
            if is_mapped(paths[position]):
                raise PermissionError(13, "Access is denied")
            return call(*paths, **options)

        return checked

    monkeypatch.setattr(atomic, "_LOCKS_OPEN_FILES", True)
    monkeypatch.setattr(os, "replace", refusing(os.replace, 1))
    monkeypatch.setattr(Path, "unlink", refusing(Path.unlink, 0))


@linux_only
@pytest.mark.parametrize("memory", [None, 1], ids=["owned", "mapped"])
def test_training_twice_to_one_output_replaces_it_on_windows(memory, path, model, windows, no_file_is_small):
    first = Model.train(CORPUS, memory=memory, output=path)
    second = Model.train(["a b"], output=path)
    assert_same_model(Model.load(path), second)
    assert_same_model(first, model)
    del first
    mapped = Model.load(path, mmap=True)
    model.save(path)
    assert_same_model(mapped, second)
    assert len(list(path.parent.iterdir())) == 2  # the file, and the one that is still mapped


@linux_only
def test_result_is_kept_if_another_program_holds_the_output_on_windows(path, model, other, windows, monkeypatch):
    def rename(source, target, rename=os.rename):
        if Path(source) == path:
            raise PermissionError(13, "The process cannot access the file")
        rename(source, target)

    monkeypatch.setattr(os, "rename", rename)
    holder = Model.load(path, mmap=True)
    with pytest.raises(PermissionError, match=r"another program has it open, so the result is in .*-live\.ngc"):
        other.save(path)
    assert_same_model(Model.load(next(path.parent.glob("new-*"))), other)
    assert_same_model(holder, model)
