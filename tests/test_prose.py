"""Running text becomes one sentence at a time."""

import io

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


def sentences_of(text, **options):
    return list(ngramc.prose(io.StringIO(text), **options))


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("en", '"It is late.|Go home."|He went.'),
        ("en", '"Who is there?" he asked.|"Is it you?" Prince Andrew asked.|"Yes!"|Anna came in.'),
        ("en", "'It is late.|Go home.'|_Why?_|Nobody knew...|They sat... and sat."),
        ("en", "J. R. Smith met Dr. Jones at No. 5, St. Paul's.|He said no.|So did I.|Anna left."),
        ("en", "The U.S. Army, e.g. Gen. Grant, left the U.S.|They took pens, ink, etc. and paper."),
        ("en", "He left (why? Nobody knows) and ran.|(It rained.|It poured.)|See a.com/x?y=1.|Go."),
        ("en", "1. Take two.[3]|Stir until 1812.|Wait . . . and wait."),
        ("en", "it is late.|go home!|ok"),
        ("ru", "– Кто там? – спросил он.|– Я.|– Ты?! – крикнул А. С. Пушкин, т. е. поэт.|«Да!..»|Это г. Москва."),
        ("de", "Am 3. Mai kam z. B. Hr. Meier bzw. Frl. Roth.|„Wer da?“ fragte er.|„Ich.“|»Komm!«|Es war 1990.|Gut."),
        ("fr", "« Qui est là ? » dit M. Roux.|« Moi ! »|Il entra."),
        ("es", "¿Quién es?|¡La Sra. Gómez!|—¿Sí? —dijo él."),
        ("el", "Ποιος είναι;|Εγώ."),
        ("hi", "डॉ. राम आए।|वह गया।"),
        ("sw", "Habari gani?|Nzuri."),
    ],
)
def test_where_sentences_end(language, marked):
    assert sentences_of(marked.replace("|", " "), language=language) == marked.split("|")


@pytest.mark.parametrize(
    "marked", ["他说：“天晚了。|回家吧！”|“好？”她问。|走了!|是。", "「行くよ。」と言った。|そうか。"]
)
def test_where_sentences_without_spaces_end(marked):
    assert sentences_of(marked.replace("|", "")) == marked.split("|")


def test_lines_wrapped_beside_punctuation_gain_no_spaces():
    assert sentences_of("好，\n他说：\n“走。”\n\nHe left--\nand ran --\nfar.") == [
        "好，他说：“走。”",
        "He left--and ran -- far.",
    ]


def test_inch_marks_are_not_a_quotation():
    lines = ['The disk is 5" wide.', *["It is round."] * 1000, 'The tape is 2" wide.']
    assert sentences_of("\n".join(lines)) == lines


@pytest.mark.parametrize("language", ["de", "de-DE", "de_AT", "DE", "deu", "german", "German"])
def test_a_language_has_many_names(language):
    assert len(sentences_of("Am 3. Mai kam er bzw. Anna.", language=language)) == 1


@pytest.mark.parametrize("language", ["deutsch", "", None])
def test_an_unknown_language_is_refused_at_once(language):
    with pytest.raises(ValueError, match='language="de"'):
        ngramc.prose("unread.txt", language=language)


def gutenberg_book(text):
    return (
        "\ufeffThe Project Gutenberg eBook of Smith\n\nTitle: Smith\n\n"
        f"*** START OF THE PROJECT GUTENBERG EBOOK SMITH ***\n{text}\nEnd of Project Gutenberg's Smith, by\nJones\n\n"
        "*** END OF THE PROJECT GUTENBERG EBOOK SMITH ***\n\nProject Gutenberg's terms.\n"
        + "More terms.\n" * 350
        + "subscribe to our email newsletter to hear about new eBooks.\n"
    )


@pytest.mark.parametrize("length", [1, 100])
@pytest.mark.parametrize("kinds", ["GG", "GGG", "GP", "PG", "GPG"])
def test_joined_books_are_all_read(kinds, length):
    text = f"{TEXT}\n" * length
    joined = "".join(gutenberg_book(text) if kind == "G" else text for kind in kinds)
    assert sentences_of(joined) == SENTENCES * length * len(kinds)


@pytest.mark.parametrize("piece", ["今天天气很好。\n", "a. ", ".", ". ", "a (", '!"', "? -", "A. "])
def test_a_huge_paragraph_loses_nothing(piece):
    text = piece * 100_000  # minutes, if the time were quadratic
    assert "".join(sentences_of(text)).replace(" ", "") == "".join(text.split())
