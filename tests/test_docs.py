"""Run every example in the manual: each page's Python in one namespace, and its `ngramc` commands."""

import os
import re
import subprocess
import sys
from pathlib import Path
from pydoc_data.topics import topics

import pytest
from conftest import write_lines

import ngramc

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GENERAL_PAGES = [page for page in PAGES if page.name != "speech.md"]  # which test_speech_manual.py runs
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)")
EXTRAS = {"torch", "sentencepiece", "datasets", "matplotlib", "dask", "distributed", "rapidfuzz"}


@pytest.fixture
def example_files(tmp_path, monkeypatch):
    text = " ".join(topics.values()).lower()
    sentences = [" ".join(re.findall(r"[a-z]+", sentence)) for sentence in re.split(r"\.\s", text)]
    sentences = list(dict.fromkeys(sentence for sentence in sentences if 3 <= len(sentence.split()) <= 60))
    write_lines(tmp_path / "heldout.txt", sentences[::10])
    write_lines(tmp_path / "corpus.txt", [sentence for index, sentence in enumerate(sentences) if index % 10])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setenv("PYTHONPATH", str(Path(ngramc.__file__).parent.parent))
    ngramc.Model.train("corpus.txt").save("model.ngc")


def run_commands(block):
    for line in block.replace("\\\n", " ").splitlines():
        if line.startswith("ngramc"):
            command = ["bash", "-c", f'ngramc() {{ "$0" -m ngramc "$@"; }}; {line}', sys.executable]
            result = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
            if b"pip install" in result.stderr:  # an extra is missing
                pytest.skip(result.stderr.decode())
            assert result.returncode == 0, f"{line}\n{result.stderr.decode()}"


@pytest.mark.parametrize(
    "page", [page for page in GENERAL_PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_run(page, example_files):
    # A script of its own, as a reader would run it: examples may start processes or alias modules.
    blocks = BLOCK.findall(page.read_text("utf-8"))
    script = Path("example.py")
    script.write_text("\n".join(code for language, code in blocks if language == "python"), "utf-8")
    result = subprocess.run([sys.executable, "-X", "utf8", script], capture_output=True, check=False)
    errors = result.stderr.decode()
    if result.returncode and (missing := re.search(r"No module named '(\w+)", errors)) and missing[1] in EXTRAS:
        pytest.skip(f"{missing[1]} is not installed")
    assert result.returncode == 0, errors
    if os.name == "posix":
        for language, code in blocks:
            if language == "sh":
                run_commands(code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in LINK.findall(re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
