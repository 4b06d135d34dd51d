"""Tables of counts in the forms in which they are published."""

import io
import warnings
from collections import Counter

import pytest
from conftest import assert_same_model, random_corpus
from reference import count_ngrams

from ngramc import Model

pytestmark = pytest.mark.filterwarnings("ignore:the counts have no sentence markers")
CORPUS = [*random_corpus(0, sentences=200), ["w0"], ["w1", "w0"]]


def read(text, **options):
    return Model.from_counts(io.StringIO(text), **options)


def listed(model):
    return {" ".join(ngram): count for ngram, count in model.ngrams(model.order) if count}


LAYOUTS = [
    "owl hoots 12\nowl 1984 3\n",
    "word count\nowl hoots 12\nowl 1984 3\n",
    "12\towl hoots\n3\towl 1984\n",
    "     12 owl hoots\n      3 owl 1984\n",
    "ngram,count\nowl hoots,12\nowl 1984,3\n,\n",
    "owl hoots,12\nowl 1984,3",
    "bigram,total,\nowl hoots,12,\nowl 1984,3,\n",
    '"ngram";"freq"\r\n"owl hoots";"12"\r\n"owl 1984";"3"\r\n',
    ",ngram,count\n0,owl hoots,12\n1,owl 1984,3\n",
    ",0\nowl hoots,12\nowl 1984,3\n",
    "rank\tphrase\tFrequency\n1\towl hoots\t12\n2\towl 1984\t3\n",
    "word1,word2,n\nowl,hoots,11\nowl,hoots,1\nowl,1984,3\n",
    '"owl hoots"\t12\n"owl 1984"\t3\n',
    "owl hoots\t1990\t5\t2\nowl hoots\t1991\t7\t3\nowl_NOUN hoots\t1991\t7\t3\nowl 1984\t1991\t3\t1\n",
    "owl hoots\t1990\t12\t4\t2\nowl 1984\t1991\t3\t2\t1\n",
    "owl hoots\t1990,5,2\t1991,7,3\nowl _VERB_\t1990,5,2\nowl 1984\t1991,3,1\n",
    "2\nowl hoots\t12\nowl 1984\t3\n",
    "owl hoots\t12.0\nowl 1984\t3.00\nowl sleeps\t0.0\n",
    "owl hoots\t1.2e+01\nowl 1984\t3\n",
]


@pytest.mark.parametrize("text", LAYOUTS)
def test_layouts(text):
    assert listed(read(text)) == {"owl hoots": 12, "owl 1984": 3}


@pytest.mark.parametrize("text", ["owl 12", "12\towl", "word,count\nowl,12", "1\nowl\t12", "owl\t1990\t12\t2"])
def test_table_of_one_row(text):
    assert listed(read(text)) == {"owl": 12}


def test_quotation_marks_and_commas_are_tokens():
    expected = {'" a': 1, 'a "': 2, '" "': 3, ", a": 4}
    assert listed(read('" a\t1\na "\t2\n" "\t3\n, a\t4\n')) == expected
    assert listed(read('ngram,count\n""" a",1\n"a """,2\n""" """,3\n", a",4\n')) == expected
    assert listed(read('" a 1\na " 2\n" " 3\n, a 4\n')) == expected


@pytest.mark.parametrize(
    ("text", "columns", "expected"),
    [
        ("1\towl\t12\n2\tcat\t3\n", (1, 2), {"owl": 12, "cat": 3}),
        ("12\towl\thoots\n", (1, 2, 0), {"owl hoots": 12}),
        ("word,pos,count\nowl,NOUN,5\nowl,VERB,7\n", ("word", "count"), {"owl": 12}),
        ("word,spoken,written\nowl,5,12\n", ["word", -1], {"owl": 12}),
        ("Wort;Anzahl\nEule;12\n", ("Wort", "Anzahl"), {"Eule": 12}),
        ("12 1984\n", (1, 0), {"1984": 12}),
        ("12 1984\n", (0, 1), {"12": 1984}),
    ],
)
def test_ambiguous_columns_need_the_option(text, columns, expected):
    with pytest.raises(ValueError, match="columns="):
        read(text)
    assert listed(read(text, columns=columns)) == expected


@pytest.mark.parametrize("columns", [(0, 5), ("word", "total"), (1, 1), (1,), "count", 1])
def test_wrong_columns_are_refused(columns):
    with pytest.raises(ValueError, match="columns="):
        read("word,count\nowl,12\n", columns=columns)


@pytest.mark.parametrize("text", ["2\n\nowl\t1\nowl\t1,234\n", "word,count\n\nowl,1\nowl,1.5\n", "a 1\nb 1\nc 1\nd\n"])
def test_bad_row_is_located(text):
    with pytest.raises(ValueError, match="line 4"):
        read(text)


@pytest.mark.parametrize("count", ["NaN", "n/a", "", "15.000"])
def test_bad_first_row_is_no_header(count):
    with pytest.raises(ValueError, match="line 1"):
        read(f"owl\t{count}\ncat\t1\ndog\t2\n")


def test_several_files_each_with_its_own_layout(tmp_path):
    (tmp_path / "1.csv").write_text("word,count\nowl,1000\nhoots,500\n")
    (tmp_path / "2.txt").write_text("50\towl hoots")
    model = Model.from_counts([tmp_path / "1.csv", str(tmp_path / "2.txt")], smoothing="mle")
    assert model.prob("hoots", "owl") == pytest.approx(0.05)


@pytest.mark.parametrize("tokenizer", ["whitespace", "words"])
def test_rows_keep_their_own_tokens(tokenizer):
    rows = {"U.S. Army": 3, "10\xa0000 euros": 2, "Cafe\u0301 !?": 1}
    for given in (rows, io.StringIO("".join(f"{ngram}\t{count}\n" for ngram, count in rows.items()))):
        model = Model.from_counts(given, tokenizer=tokenizer, lowercase=True)
        assert (model.order, model.tokenizer) == (2, tokenizer)
        assert listed(model) == {"u.s. army": 3, "10\xa0000 euros": 2, "café !?": 1}


def test_characters_include_spaces_and_tabs():
    model = read("a \t3\n \t\t2\n12\t1\n", tokenizer="chars")
    assert dict(model.ngrams(2)) == {("a", " "): 3, (" ", "\t"): 2, ("1", "2"): 1}


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize(("bos", "eos"), [("<S>", "</S>"), ("!ENTER", "!EXIT"), ("_START_", "_END_")])
def test_other_spellings_of_the_markers(bos, eos, lowercase):
    text = "".join(f"{' '.join(ngram)}\t{count}\n" for ngram, count in count_ngrams(CORPUS, 3).items())
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = read(text.replace("<s>", bos).replace("</s>", eos), lowercase=lowercase)
    assert_same_model(model, Model.train(CORPUS, 3, lowercase=lowercase))


def test_other_spellings_are_words_beside_the_usual_ones():
    corpus = [["a", "<S>", "b", "!EXIT"]]
    assert_same_model(Model.from_counts(count_ngrams(corpus, 2)), Model.train(corpus, 2))


def test_file_without_markers_warns():
    with pytest.warns(UserWarning, match="eos=False"):
        read("owl hoots\t12\n")


@pytest.mark.parametrize("lengths", [(3,), (1, 2, 3), (5,), (1, 2, 3, 4, 5), (2, 4)], ids=str)
def test_padding_with_many_markers(lengths):
    order = max(lengths)
    padded = [["<s>"] * (order - 1) + list(tokens) + ["</s>"] * (order - 1) for tokens in CORPUS]
    counts = Counter(tuple(each[i : i + n]) for each in padded for n in lengths for i in range(len(each) - n + 1))
    assert_same_model(Model.from_counts(counts), Model.train(CORPUS, order))


def test_ngrams_across_sentences_are_dropped():
    stream = [token for tokens in CORPUS for token in ("<s>", *tokens, "</s>")]
    counts = Counter(tuple(stream[i : i + n]) for n in (1, 2, 3) for i in range(len(stream) - n + 1))
    assert_same_model(Model.from_counts(counts), Model.train(CORPUS, 3))


def test_marker_within_an_ngram_is_refused():
    with pytest.raises(ValueError, match="<s> is not first"):
        Model.from_counts({"a <s> b": 1})


@pytest.mark.parametrize("unk", ["<UNK>", "<unk>"])
@pytest.mark.parametrize("lowercase", [False, True])
def test_unknown_word(unk, lowercase):
    model = read(f"<S> {unk}\t2\n{unk} </S>\t2\n", lowercase=lowercase)
    assert listed(model) == {"<s> <unk>": 2, "<unk> </s>": 2}
