"""An error reads with keywords in Python and with flags in the command, and never rewords a user's text."""

import pickle
from pathlib import Path

import pytest
from commands import shell_fixture  # noqa: F401

from ngramc import Model
from ngramc._runtime.errors import Message, Option, Remedy, Wording, cause_of
from ngramc.cli.arguments import Parser
from ngramc.cli.errors import explain


@pytest.mark.parametrize("name", ["min_count", "use Model.train", "my encoding=x"])
def test_a_files_name_is_shown_as_it_is(shell, name):
    Path(name).write_bytes(b"\xff")
    message = shell.error("train", name)
    assert f"error: {name}, line 1" in message
    assert "--encoding cp1252" in message
    assert f"error: {name} is not a model" in shell.error("info", name)


def test_a_warning_about_a_model_names_the_models_flag(shell):
    Model.train(["café au lait"], order=1).save("latin.arpa")
    Path("latin.arpa").write_bytes(Path("latin.arpa").read_text("utf-8").encode("cp1252"))
    assert "--model-encoding cp1252" in shell("score latin.arpa", stdin=b"au").err


@pytest.mark.parametrize("kind", [ValueError, TypeError, UserWarning, FileNotFoundError])
def test_a_quoted_and_pickled_error_keeps_its_parts(kind):
    inner = ValueError(Message(Option("top_p"), " is odd", Remedy("; pass ", Option("top_p", 1), Wording(" to f()"))))
    error = pickle.loads(pickle.dumps(kind(Message("top_p; a: ", inner))))
    parser = Parser()
    parser.add_argument("--top-p")
    assert type(error) is kind
    assert str(error) == "top_p; a: top_p is odd; pass top_p=1 to f()"
    assert explain(error, parser) == "top_p; a: --top-p is odd; pass --top-p 1"
    assert explain(error, Parser()) == "top_p; a: top_p is odd; pass top_p=1"
    assert cause_of(error) == "top_p; a: top_p is odd"


def test_an_os_error_keeps_its_parts():
    error = pickle.loads(pickle.dumps(OSError(28, Message("full; change ", Option("temp_dir")), "temp_dir")))
    parser = Parser()
    parser.add_argument("--temp-dir")
    assert explain(error, parser) == "temp_dir: full; change --temp-dir"


@pytest.mark.parametrize("prompt", [[["a"], ["b"]], ["a b", "b a"]])
def test_a_call_that_takes_one_prompt_gives_its_own_remedy(prompt):
    with pytest.raises(TypeError, match=r"^[^;]+; this call takes one prompt"):
        Model.train(["a b"], order=2).predict(prompt)
