"""What differs on Windows: patterns of names, NUL, open files, permissions and Ctrl-C."""

import gc
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from commands import shell_fixture, start  # noqa: F401
from conftest import assert_same_model

from ngramc import Model

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")


def test_patterns_are_expanded_in_lists_of_files(shell):
    Path("part [1]").mkdir()
    for name in ("corpus.txt", "heldout.txt"):
        Path("part [1]", name).write_bytes(Path(name).read_bytes())
    expected = shell("train corpus.txt heldout.txt --prune 0 1").out
    assert shell("train --prune 0 1 *.txt").out == expected
    assert shell("train --prune 0 1", r"part [1]\*.tx?").out == expected
    assert shell("mix *.ngc --weights .9 .1").out == shell("mix c.ngc model.ngc --weights .9 .1").out
    assert "no file matches *.text" in shell.error("train *.text")


def test_a_prompt_is_not_a_pattern(shell):
    assert shell("predict c.ngc * what?").out == shell("predict c.ngc unknown words").out


@pytest.mark.parametrize("command", ["train corpus.txt", "train corpus.txt --output NUL"])
def test_nul_is_not_a_terminal(shell, command):
    process = start(command, stdout=subprocess.DEVNULL)
    assert process.communicate()[1] == b""
    assert process.returncode == 0


def test_a_mapped_model_can_be_saved_over_but_not_written_into(tmp_path):
    path, old, new = tmp_path / "model.ngc", Model.train(["a b"]), Model.train(["c d e"])
    old.save(path)
    mapped = Model.load(path, mmap=True)
    with pytest.raises(PermissionError):
        path.write_bytes(b"")
    new.save(path)
    assert_same_model(mapped, old)
    assert_same_model(Model.load(path), new)
    del mapped
    gc.collect()
    mapped = Model.load(path, mmap=True)
    old.save(path)
    assert_same_model(mapped, new)
    assert len(list(tmp_path.iterdir())) <= 2  # the file, and perhaps the one that is still mapped


def test_the_result_is_kept_if_the_output_is_held_open(tmp_path):
    model = Model.train(["a b"])
    with (tmp_path / "model.ngc").open("wb"), pytest.raises(PermissionError, match="the result is in"):
        model.save(tmp_path / "model.ngc")
    assert_same_model(Model.load(next(tmp_path.glob("new-*"))), model)


def test_a_forbidden_folder_is_refused_at_once(monkeypatch, tmp_path):
    attempts = []

    def refuse(path, *_):
        attempts.append(path)
        assert len(attempts) == 1
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("os.open", refuse)
    with pytest.raises(PermissionError, match="cannot write in the folder for output"):
        Model.train(["a b"], output=tmp_path / "model.ngc")


PRESS_CTRL_C = """
import ctypes, sys, threading
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)  # a parent may have turned Ctrl-C off

def press_soon():
    threading.Timer(1, ctypes.windll.kernel32.GenerateConsoleCtrlEvent, (0, 0)).start()
"""


def status_after_ctrl_c(program, stdin=b""):
    """The program has a console of its own, and a pipe for its input that stays open."""
    command = [sys.executable, "-c", PRESS_CTRL_C + textwrap.dedent(program)]
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, creationflags=subprocess.CREATE_NO_WINDOW, **pipes) as process:
        process.stdin.write(stdin)
        try:
            return process.wait(60)
        finally:
            process.kill()


@pytest.mark.parametrize("command", ["score c.ngc", "train --output new.ngc"])
def test_ctrl_c_ends_a_wait_for_a_pipe(shell, command):
    program = f"""
        from ngramc.cli.running import run

        sys.addaudithook(lambda event, details: event == "open" and details[0] == 0 and press_soon())
        sys.exit(run({command.split()}))
    """
    assert status_after_ctrl_c(program, b"the cat\n") == 130


@pytest.mark.parametrize(
    "wait", ["workers.in_background(work, [0])", "streamed(str, (n if n < 2 else work(n) for n in range(3)), 2)"]
)
def test_ctrl_c_ends_a_wait_for_a_thread(wait):
    program = f"""
        import time
        from ngramc._runtime.workers import Workers, streamed

        def work(_):
            press_soon()
            while not workers.stop_flag[0]:
                time.sleep(0.01)

        try:
            with Workers(2) as workers:
                list({wait})
        except KeyboardInterrupt:
            sys.exit(130)
    """
    assert status_after_ctrl_c(program) == 130
