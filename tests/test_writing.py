"""A Writer's sentences are whole, well formed and new."""

import json
import pickle
import random
import re
from itertools import product

import pytest
from commands import shell_fixture  # noqa: F401
from conftest import write_lines

from ngramc import prose
from ngramc.tasks import Writer
from ngramc.tasks._copying import CopyFinder
from ngramc.tasks._pairing import lacks_opening_dash, left_open


def story(names=("Anna", "Boris", "Pierre"), seed=0):
    """Sentences whose parts can be swapped, with quotations that span two of them, and a heading."""
    rng = random.Random(seed)
    places = [f"the {a} {b}" for a, b in product(["old", "dark", "long"], ["house", "road", "garden", "bridge"])]
    forms = [
        "{} went to {} and looked at {} for an hour.",
        '"Go to {1} and then to {2}," said {0} in a whisper.',
        '"I have been to {1} and to {2}.',
        'Now {} is at {} or at {}."',
        "{} waited (not far from {}) and went to {}.",
    ]
    return ["CHAPTER ONE", *(rng.choice(forms).format(rng.choice(names), *rng.sample(places, 2)) for _ in range(120))]


STORY = story()


@pytest.fixture(scope="module")
def writer():
    return Writer.train(STORY)


def copies(words, source):
    """markovify's rule, plainly."""
    run = min(15, round(0.7 * len(words))) + 1
    return any(" ".join(words[i : i + run]) in source for i in range(max(len(words) - run + 1, 1)))


def assert_well_formed(sentence):
    assert re.search(r'[.!?]["”’)]*$', sentence)
    assert sentence.count('"') % 2 == 0
    assert not re.search(r"[()“”]", re.sub(r"\([^()]*\)|“[^“”]*”", "", sentence)), sentence


def test_sentences_are_whole_new_and_short_enough(writer):
    sentences = writer.sentences(300, max_chars=80, seed=1)
    assert len(set(sentences)) == 300
    assert any('"' in each for each in sentences)
    for sentence in sentences:
        assert_well_formed(sentence)
        assert len(sentence) <= 80
        assert not copies(sentence.split(), " ".join(STORY))


@pytest.mark.parametrize("order", [3, 4])
def test_on_a_novel(order, shared_data):
    path = shared_data / "text" / "warandpeace.txt"
    source = " ".join(prose(path))
    sentences = Writer.train(path, order).sentences(300, max_chars=140, seed=1)
    for sentence in sentences:
        assert sentence.count("“") == sentence.count("”") and sentence.count("(") == sentence.count(")")
        assert re.search(r"[.!?][”’)*]*$", sentence) and len(sentence) <= 140
    assert not any(copies(sentence.split(), source) for sentence in sentences[:50])


@pytest.mark.parametrize(
    ("prompt", "start"),
    [
        ('"Go', '"Go to the '),
        ("“Go", "“Go to the "),
        ("(Anna went", "(Anna went to "),
        ("anna went ", "anna went to "),
        ('Boris said, "', 'Boris said, "'),
        ("Zebedee", "Zebedee "),
        ("It is late.", "It is late. "),
        (STORY[1] + " " + STORY[2][:9], STORY[1] + " "),
    ],
)
def test_the_prompt_is_continued_and_closed(writer, prompt, start):
    for sentence in writer.sentences(10, prompt, seed=1):
        assert sentence.startswith(start) and len(sentence) > len(prompt) + 5 and "  " not in sentence
        if not prompt.startswith(STORY[1]):
            assert_well_formed(sentence)


def test_chinese_gains_and_loses_no_spaces():
    rng = random.Random(0)
    people, things = ["宝玉", "黛玉", "凤姐", "贾母"], ["一本新书", "那个 Python 程序", "两盆白花", "许多点心"]
    lines = [
        "{}笑道：“我今天给{}带来了{}和{}。”".format(*rng.sample(people, 2), *rng.sample(things, 2)) for _ in range(20)
    ]
    form = "({0})笑道：“我今天给({0})带来了({1})(和({1}))*。”".format("|".join(people), "|".join(things))
    for prompt in ("", "宝玉", "宝玉笑道：“"):
        for sentence in Writer.train(lines).sentences(3, prompt, seed=1):
            assert re.fullmatch(form, sentence) and sentence.startswith(prompt) and sentence not in lines


def test_lines_without_stops_need_none():
    lines = [line.rstrip('."') for line in STORY if '"' not in line]
    assert Writer.train(lines).sentence(seed=1)[-1].isalpha()


def test_a_file_may_have_any_layout(writer, tmp_path):
    sentences = [line for line in STORY[1:] if '"' not in line]
    expected = Writer.train(sentences).sentences(5, seed=1)
    paragraphs = [" ".join(sentences[i : i + 6]) for i in range(0, len(sentences), 6)]
    wrapped = [re.sub(r"(.{50,}?) ", "\\1\n", paragraph) + "\n" for paragraph in paragraphs]
    for lines in (sentences, paragraphs, wrapped):
        path = write_lines(tmp_path / "book.txt", lines)
        assert Writer.train(path).sentences(5, seed=1) == Writer.train([path]).sentences(5, seed=1) == expected


def test_authors_blend_by_weight(writer):
    other = Writer.train(story(["Zoe"], seed=1))

    def share(weights):
        openings = [each.split()[0] for each in Writer.mix([writer, other], weights).sentences(600, seed=1)]
        return openings.count("Zoe") / sum(each in ("Anna", "Boris", "Pierre", "Zoe") for each in openings)

    assert share([1, 0]) == 0
    assert [share([4, 1]), share(None), share([1, 4])] == pytest.approx([0.2, 0.5, 0.8], abs=0.12)
    source = " ".join(STORY + story(["Zoe"], seed=1))
    assert not any(copies(each.split(), source) for each in Writer.mix([writer, other]).sentences(100, seed=1))


def test_it_saves_and_pickles(writer, tmp_path):
    blend = Writer.mix([writer, Writer.train(story(["Zoë\udc80"]), 2)], [1, 3])
    blend.save(tmp_path / "writer.json")
    for copy in (Writer.load(tmp_path / "writer.json"), pickle.loads(pickle.dumps(blend))):
        assert copy.sentences(20, seed=1) == blend.sentences(20, seed=1)
    assert blend.sentence(seed=1) == blend.sentences(2, seed=1)[0] != blend.sentence(seed=2)


def test_a_file_of_another_format_is_named(tmp_path):
    (tmp_path / "user.json").write_text('{"format": "ngramc completer", "version": 1}')
    with pytest.raises(ValueError, match=r"not written by Writer\.save: it is of the format 'ngramc completer'"):
        Writer.load(tmp_path / "user.json")


def test_version_1_of_the_file_opens(writer, tmp_path):
    saved = {"format": "ngramc writer", "version": 1, "authors": [{"sentences": STORY, "order": 3, "weight": 1.0}]}
    (tmp_path / "writer.json").write_text(json.dumps(saved))
    assert Writer.load(tmp_path / "writer.json").sentence(seed=1) == writer.sentence(seed=1)


@pytest.mark.parametrize("text", ["", "[]", '{"version": 2}', '{"version": 1, "authors": [{"order": 3}]}', "a book"])
def test_other_files_are_refused(text, tmp_path):
    (tmp_path / "other").write_text(text)
    with pytest.raises(ValueError, match=r"not written by Writer\.save"):
        Writer.load(tmp_path / "other")


def test_it_says_why_there_is_no_sentence(writer):
    with pytest.raises(ValueError, match="too small: it gives no new sentence"):
        Writer.train(["The cat sat on the mat.", "A dog barked."]).sentence()
    with pytest.raises(ValueError, match="only 2 new sentences"):
        Writer.train(
            ["One big cat sat on the red mat today.", "Two small dogs slept on the old sofa again."]
        ).sentences(3)
    with pytest.raises(ValueError, match="within 9 characters; raise max_chars"):
        writer.sentence(max_chars=9)
    with pytest.raises(ValueError, match="no sentences"):
        Writer.train(["", " "])
    for call in (lambda: writer.sentence(5), lambda: Writer.train([[1, 2]]), lambda: Writer("book.txt")):
        with pytest.raises(TypeError):
            call()


@pytest.mark.parametrize("seed", range(3))
def test_copies_are_found_as_a_plain_search_finds_them(seed):
    rng = random.Random(seed)
    vocabulary = ["ab", "Ab,", "bab", "я", "ЯЯ", "猫1", "–"]
    source = rng.choices(vocabulary, k=300)
    finder, letters = CopyFinder(" ".join(source)), lambda words: re.sub(r"\W", "", "".join(words).lower())
    for _ in range(500):
        words = source[(start := rng.randrange(300)) : start + rng.randint(1, 30)]
        words[rng.randrange(len(words))] = rng.choice(vocabulary)
        run = min(15, round(0.7 * len(words))) + 1
        runs = [letters(words[i : i + run]) for i in range(max(len(words) - run + 1, 1))]
        assert finder.is_copy(" ".join(words)) == any(len(each) < 6 or each in letters(source) for each in runs)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, "") for text in ["\"It's the boys' (old) 'toy',\" he said.", "„Ja“, »nein«, « oui ».", "¿Qué? _Sí_."]),
        *((text, "") for text in ['他说："好。"', "“他说‘好’。”", "'Tis a_name of '99.", '"...and so--"']),
        ('(He said, "go', '("'),
        *((text, None) for text in ['Go," he said, "now.', "a) b (c", '"Go "now."', "(a [b) c]", "Go.”"]),
    ],
)
def test_marks_are_paired(text, expected):
    assert left_open(text) == expected


def test_dialogue_needs_its_opening_dash():
    assert lacks_opening_dash("Кто там? – спросил он.")
    assert not any(map(lacks_opening_dash, ["– Кто там? – спросил он.", "«Кто?», – спросил он.", "Он – врач."]))


def test_the_command_writes_from_a_text_or_a_saved_writer(shell, writer, tmp_path):
    write_lines(tmp_path / "story.txt", STORY)
    writer.save(tmp_path / "writer.json")
    for name in ("story.txt", "writer.json"):
        lines = shell("sample --writer -n 3 --seed 1 --max-chars 70", str(tmp_path / name), "Anna").lines
        assert lines == writer.sentences(3, "Anna", max_chars=70, seed=1)


def test_an_unknown_word_is_continued_as_a_noun_would_be():
    rng, nouns = random.Random(0), ["dog", "cat", "horse", "fox"]
    forms = ["The very old {} ran to the {}.", "The {} slept all day beside the {}.", "We fed the {}, and then the {}."]
    writer = Writer.train([form.format(*rng.sample(nouns, 2)) for form in forms * 8])
    assert all(each.split()[2] in ("ran", "slept") for each in writer.sentences(4, "The okapi", seed=1))
    assert writer.sentence("Anna gave some hay to the okapi,", seed=1).split()[7:9] == ["and", "then"]


def test_verse_is_read_as_sentences_that_span_lines(tmp_path):
    lines = [line for each in STORY for line in each.replace(" and ", ",\nand ").split("\n")]
    writer = Writer.train(write_lines(tmp_path / "poem.txt", lines))
    assert any(", and " in each for each in writer.sentences(20, seed=1))


def test_a_whole_text_in_a_list_is_read_as_its_file_would_be(tmp_path):
    path = write_lines(tmp_path / "book.txt", [" ".join(STORY[start : start + 6]) for start in range(1, 120, 6)])
    assert Writer.train([path.read_text("utf-8")]).sentences(5, seed=1) == Writer.train(path).sentences(5, seed=1)


@pytest.mark.parametrize("lines", [['{"text": "It is late."}'] * 3, ["\\data\\", "ngram 1=3"]])
def test_a_file_that_is_not_plain_text_is_refused(tmp_path, lines):
    with pytest.raises(ValueError, match=r"data\.txt holds JSON or an ARPA model"):
        Writer.train(write_lines(tmp_path / "data.txt", lines))
