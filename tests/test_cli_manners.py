"""How the command treats mistakes, pipes, terminals and its inputs."""

import os
import select
import signal
from pathlib import Path

import pytest
from commands import on_a_terminal, shell_fixture, start  # noqa: F401
from conftest import linux_only, posix_only, run_python

from ngramc import Model


@pytest.mark.parametrize(
    ("command", "stdin", "expected"),
    [
        ("trian", b"", "invalid choice: 'trian'"),
        ("score", b"", "required: MODEL"),
        ("score absent.ngc", b"", "absent.ngc: No such file" if os.name == "posix" else "absent.ngc: "),
        ("score corpus.txt heldout.txt", b"", "use `ngramc train`"),
        ("score model.ngc", b"a\ncaf\xe9\n", "standard input, line 2: bytes that are not utf-8"),
        ("train", b"caf\xe9\n", "such as --encoding cp1252 or --encoding utf-16"),
        ("evaluate model.ngc", "a b\n".encode("utf-16-le"), "pass --encoding utf-16-le"),
        ("filter model.ngc --max-perplexity 9 --encoding klingon", b"a", "unknown encoding"),
        ("train", b"\n", "no sentences; it is empty or blank\n"),
        ("train -o out.ngc corpus.txt", b"", "--output names"),
        ("train -o 33 corpus.txt", b"", "--order must be"),
        ("train corpus.txt --prune 2 1", b"", "--prune takes"),
        ("train corpus.txt --prune 0,1", b"", "expected a number, or several with spaces"),
        ("train corpus.txt --prune 0 1 absent.txt", b"", "'absent.txt'"),
        ("train corpus.txt --output m --arpa ./m", b"", "name the same file"),
        ("train corpus.txt --output - --arpa /dev/stdout", b"", "name the same file"),
        ("train corpus.txt model.ngc", b"", "model.ngc is a model, not text"),
        ("score corpus.txt c.ngc", b"", "c.ngc is a model, not text"),
        ("score -", b"", "standard input can be read only once"),
        ("train --vocab -", b"a b", "standard input can be read only once"),
        ("compare - -", b"a b", "standard input can be read only once"),
        ("compare corpus.txt heldout.txt --smoothing mle nay", b"", "unknown estimator 'nay'"),
        pytest.param("compare corpus.txt heldout.txt --smoothing k*", b"", "unknown estimator 'k*'", marks=posix_only),
        ("train corpus.txt -S lots", b"", "such as 500M"),
        ("train corpus.txt -T absent/lm", b"", "no folder absent"),
        ("train corpus.txt --output absent/m.ngc", b"", "no folder absent"),
        ("train corpus.txt --compact", b"", "--compact is for native files"),
        ("train corpus.txt --smoothing add-k:j=1", b"", "no parameter 'j'"),
        ("train --smoothing mle --discount_fallback 0.2", b"a b", "for its own estimator"),
        ("info model.ngc --tokenizer chars", b"", "leave --tokenizer out"),
        ("sample model.ngc --min-tokens 9 --max-tokens 2", b"", "--min-tokens is 9, but --max-tokens"),
        ("sample model.ngc --top-p 2", b"", "--top-p must be"),
        ("filter model.ngc", b"", "give --max-perplexity"),
        ("filter model.ngc --max-perplexity nan", b"", "invalid number"),
        ("filter model.ngc --max-perplexity 9", b'{"text": "a"}', "--field"),
        ("filter model.ngc --scores --field text", b'{"text": "a"}\n{"text', "line 2: not JSON"),
        ("filter model.ngc --scores --field text", b'{"body": "a"}', "no field 'text'; there are body"),
        ("filter model.ngc --scores --field text", b'{"text": true}', "holds true"),
        ("prune model.ngc --max-ngrams 2 --output out.ngc", b"", "--max-ngrams is 2"),
        ("prune model.ngc --max-ngrams 2 --output out.ngc", b"", "train with --max-vocab"),
        ("mix model.ngc c.ngc --weights 1 --output out.ngc", b"", "--weights must be 2 numbers"),
        ("compare corpus.txt heldout.txt --smoothing stupid-backoff", b"", "no perplexity"),
        ("demo -", b"one line", "too little text"),
    ],
)
def test_a_mistake_is_one_line_that_names_the_remedy(shell, command, stdin, expected):
    assert expected in shell.error(command, stdin=stdin)


@pytest.mark.parametrize(
    ("early", "late"),
    [
        ("train --prune 0 1 corpus.txt", "train corpus.txt --prune 0 1"),
        ("train --discount_fallback corpus.txt", "train corpus.txt --discount_fallback"),
        ("mix --weights .9 .1 c.ngc -q model.ngc", "mix c.ngc model.ngc --weights .9 .1"),
        ("compare -o 2 corpus.txt heldout.txt", "compare corpus.txt heldout.txt -o 2"),
        ("compare -o 1 2 --smoothing mle corpus.txt -", "compare corpus.txt - --smoothing mle -o 1 2"),
    ],
)
def test_files_may_follow_a_list_of_values(shell, early, late):
    assert shell(early, stdin=b"w1").out == shell(late, stdin=b"w1").out


def test_a_files_name_is_not_taken_for_a_keyword(shell):
    Path("order=3.txt").write_bytes(b"\xff")
    assert "error: order=3.txt, line 1" in shell.error("train order=3.txt")


def test_a_model_of_ids_is_described_but_not_queried(shell):
    Model.train([[0, 1, 2]]).save("ids.ngc")
    assert b"integer ids" in shell("info ids.ngc").out
    assert "integer ids" in shell.error("score ids.ngc", stdin=b"0 1")


@pytest.mark.parametrize(
    "command",
    [
        "train corpus.txt --output ./corpus.txt",
        "train --text corpus.txt --arpa link.txt",
        "train heldout.txt --vocab corpus.txt --output corpus.txt",
        "filter model.ngc corpus.txt --max-perplexity 9 --output corpus.txt",
        "filter c.ngc corpus.txt --against model.ngc --output model.ngc",
        "convert model.ngc model.ngc --compact",
        "prune model.ngc --threshold 1 --output model.ngc",
        "mix model.ngc c.ngc --heldout corpus.txt --output corpus.txt",
        "compare corpus.txt heldout.txt --plot corpus.txt",
    ],
)
def test_an_output_never_replaces_an_input(shell, command):
    os.link("corpus.txt", "link.txt")
    before = [Path(name).read_bytes() for name in ("corpus.txt", "model.ngc")]
    assert "same file" in shell.error(command)
    assert [Path(name).read_bytes() for name in ("corpus.txt", "model.ngc")] == before


def test_redirections_count_as_inputs_and_outputs(shell):
    before = Path("corpus.txt").read_bytes()
    with open("corpus.txt") as source, open("corpus.txt", "a") as end:
        for process in (start("train --output corpus.txt", stdin=source), start("score c.ngc corpus.txt", stdout=end)):
            assert b"same file" in process.communicate()[1]
    assert Path("corpus.txt").read_bytes() == before


def test_a_failed_filter_leaves_the_old_output(shell):
    Path("kept.txt").write_text("old")
    shell.error("filter model.ngc corpus.txt - --max-perplexity inf --output kept.txt", stdin=b"\xff")
    assert Path("kept.txt").read_text() == "old"


@posix_only
@pytest.mark.parametrize("command", ["score c.ngc", "filter c.ngc --max-perplexity 99", "predict c.ngc"])
def test_a_pipe_is_answered_line_by_line_until_ctrl_c(shell, command):
    with start(command, bufsize=0) as process:
        for line in (b"a\n", b"the cat\n"):
            process.stdin.write(line)
            assert select.select([process.stdout], [], [], 30)[0]
            assert process.stdout.readline() == shell(command, stdin=line).out
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT
        assert process.stderr.read() == b""


def test_an_error_does_not_wait_for_the_end_of_a_pipe(shell):
    with start("filter c.ngc --field text --scores", bufsize=0) as process:
        process.stdin.write(b"nonsense\n")
        assert process.wait(30) == 1
        assert process.stderr.read().count(b"\n") == 1


@pytest.mark.parametrize("command", ["score model.ngc corpus.txt", "train corpus.txt", "info model.ngc"])
def test_a_closed_pipe_is_quiet(shell, command):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(command, stdout=writer)
    os.close(writer)
    assert process.communicate()[1] == b""
    assert process.returncode == 141


@linux_only
def test_a_full_disk_is_one_line(shell):
    with open("/dev/full", "w") as full:
        process = start("info model.ngc", stdout=full)
    assert process.communicate()[1] == b"ngramc info: error: No space left on device\n"
    assert process.returncode == 1


@posix_only
def test_an_ascii_locale_changes_nothing(shell):
    Model.train(["café crème"]).save("french.ngc")
    locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    out, err = start("sample french.ngc --seen-only", "café".encode(), env=locale).communicate()
    assert (out.decode(), err) == ("crème\n", b"")


@posix_only
@pytest.mark.parametrize(
    "command",
    [
        "sample odd.ngc --seen-only",
        "filter odd.ngc odd.txt --max-perplexity inf",
        "demo odd.txt",
        "score odd.ngc odd.txt --tokens",
    ],
)
def test_a_terminal_is_never_sent_control_characters(shell, command):
    Path("odd.txt").write_bytes("\x1b[2J\x9b a\n\x1b[2J\x9b b\n".encode())
    Model.train("odd.txt").save("odd.ngc")
    shown = on_a_terminal(command)
    assert "\\x1b[2J\\x9b" in shown
    assert not {"\x1b", "\x9b"} & set(shown)


@posix_only
@pytest.mark.parametrize("command", ["count odd.txt -o 1", "score model.ngc odd.txt --tokens"])
def test_a_terminal_gets_its_own_encoding(shell, monkeypatch, command):
    Path("odd.txt").write_bytes("Л\n".encode())
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "\\u041b" in on_a_terminal(command)


@posix_only
def test_count_shows_control_characters_as_escapes(shell):
    Path("odd.txt").write_bytes("\x9b2J \u202eé\n".encode())
    assert "\\x9b2J \\u202e" in on_a_terminal("count odd.txt -o 2")
    assert "\x9b2J \u202eé\t1" in shell("count odd.txt -o 2").out.decode()


@posix_only
def test_arpa_is_not_poured_onto_a_terminal(shell):
    assert "--output" in on_a_terminal("train corpus.txt")
    assert "n-grams up to order 3 to out.ngc" in on_a_terminal("train corpus.txt --output out.ngc")


def test_every_command_has_help(shell):
    listed = shell("--help").out.decode().partition("  COMMAND\n")[2].partition("\n\n")[0]
    names = [line.split()[0] for line in listed.splitlines() if line[4] != " "]
    assert len(names) == 19
    for name in names:
        assert shell(f"{name} --help").out.startswith(f"usage: ngramc {name}".encode())


def test_starting_loads_nothing_heavy():
    program = """
        import sys, ngramc.cli.running
        print({"matplotlib", "torch", "dask", "tqdm", "rapidfuzz", "sentencex", "pydoc_data"} & set(sys.modules))
    """
    assert run_python(program) == "set()"
