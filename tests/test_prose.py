"""Running text becomes one sentence at a time."""

import pytest

import ngramc
from ngramc import Model

TEXT = """CHAPTER I

Mr. Smith went to
  Washington. It cost
$3.50 a day! Did he
mind?


He did not
"""
SENTENCES = [
    "CHAPTER I",
    "Mr. Smith went to Washington.",
    "It cost $3.50 a day!",
    "Did he mind?",
    "He did not",
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "book.txt"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", " \n"])
def test_wrapped_lines_are_joined_and_split_into_sentences(line_end, encoding, path):
    path.write_bytes(TEXT.replace("\n", line_end).encode(encoding))
    assert list(ngramc.prose(path, encoding=encoding)) == SENTENCES


def test_wrapped_chinese_gains_no_spaces(path):
    path.write_bytes("今天天\n气很好。我们去\n公园。\n".encode())
    assert list(ngramc.prose(path)) == ["今天天气很好。", "我们去公园。"]


def test_gutenberg_header_and_licence_are_left_out(path):
    fence = "*** {} OF THE PROJECT GUTENBERG EBOOK SMITH ***\n"
    path.write_text(f"Title: Smith\n\n{fence.format('START')}{TEXT}{fence.format('END')}\nThe licence.\n")
    assert list(ngramc.prose(path)) == SENTENCES


def test_text_of_many_blocks_loses_nothing(path):
    path.write_text(f"{TEXT}\n" * 4000)
    assert list(ngramc.prose(path)) == SENTENCES * 4000


def test_a_novel_trains_in_one_line(shared_data):
    model = Model.train(ngramc.prose(shared_data / "text" / "warandpeace.txt"), tokenizer="words")
    assert 20_000 < model.count(["<s>"]) < 40_000
    assert model.count("Prince Andrew") > 900
    assert "Gutenberg-tm" not in model
