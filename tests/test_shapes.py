"""Input of the wrong shape is refused, where it could pass for something else."""

import io
import pickle

import pytest
from conftest import CORPUS_C, assert_same_model, write_lines

from ngramc import Model, prose


@pytest.mark.parametrize("collect", [list, set, iter])
def test_file_names_are_not_sentences(tmp_path, collect):
    names = [str(write_lines(tmp_path / name, CORPUS_C)) for name in ("a.txt", "b.txt")]
    with pytest.raises(TypeError, match="Paths"):
        Model.train(collect(names))


def test_a_sentence_may_name_a_file(tmp_path):
    name = str(write_lines(tmp_path / "a.txt", CORPUS_C))
    assert Model.train(iter([name, *CORPUS_C])).count("the cat") == 2


def test_a_table_is_not_a_batch(model_c):
    class Frame:
        columns = ("text",)

        def __iter__(self):
            return iter(self.columns)

    for call in (Model.train, model_c.score_batch, model_c.evaluate):
        with pytest.raises(TypeError, match="column"):
            call(Frame())


def test_lines_of_a_file_are_not_tokens():
    with pytest.raises(TypeError, match="line ends"):
        Model.train(CORPUS_C, vocab=io.StringIO("the\ncat\n"))


@pytest.mark.parametrize("space", [" ", "\t", "\n", "\xa0", "\u3000"])
def test_sentences_are_not_tokens(model_c, space):
    with pytest.raises(TypeError, match="score_batch"):
        model_c.score([f"the{space}cat", f"a{space}dog"])


def test_a_bom_may_open_any_line(tmp_path, model_c):
    marked = [f"\ufeff{line}" for line in CORPUS_C]
    assert_same_model(Model.train(write_lines(tmp_path / "joined.txt", marked)), model_c)
    assert model_c.score_batch(marked).tolist() == model_c.score_batch(CORPUS_C).tolist()


@pytest.mark.parametrize("line", ["the cat\t1999\t12\t3", " \t2"])
def test_a_count_line_has_two_fields(line):
    with pytest.raises(ValueError, match="line 2"):
        Model.from_counts(io.StringIO(f"the\t1\n{line}\n"))


def test_escaping_leaves_a_percent_sign_to_other_tools(tmp_path, kenlm):
    model = Model.train(["up 5 % <UNK> today", "up 5 %"])
    model.save(tmp_path / "model.arpa")
    assert kenlm.Model(str(tmp_path / "model.arpa")).score("up 5 %") == pytest.approx(model.score("up 5 %"), abs=1e-5)


@pytest.mark.parametrize("emoji", ["👩\u200d🔧", "🇫🇷", "👍🏽", "❤\ufe0f"])
def test_an_emoji_is_one_word(emoji):
    assert list(Model.train([f"yes {emoji}!"], tokenizer="words").vocab[:-3]) == ["!", "yes", emoji]


def test_prose_keeps_a_hyphenated_word_whole():
    assert list(prose(io.StringIO("A well-\nknown fact.\n"))) == ["A well-known fact."]


def test_a_vocabulary_pickles_as_its_tokens(model_c):
    assert model_c.vocab == pickle.loads(pickle.dumps(model_c.vocab))


@pytest.mark.parametrize("length", [1, 2, 3, 7, 8, 9, 11, 12, 31, 32, 33])
@pytest.mark.parametrize("letter", ["a", "é", "я", "語", "😀"])
def test_one_token_is_found_as_in_a_sentence(letter, length):
    word = letter * length
    model = Model.train([f"{word} {word}x {word}"], order=1)
    assert model.logprob(word) == model.score(word, eos=False) > model.logprob(word + "x")
    assert word + "y" not in model


def test_a_mapping_of_weights_is_not_a_list_of_models(model_c):
    with pytest.raises(TypeError, match="list of Models"):
        Model.mix({model_c: 0.3, model_c.smoothed("witten-bell"): 0.7})
