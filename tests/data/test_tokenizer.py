import pickle

import pytest
from planted import hearings

from maskestra.data.names import Names
from maskestra.data.store import in_memory
from maskestra.data.tokenizer import Tokenizer
from maskestra.data.words import Mark, Words, word_chunks

TEXTS = [utterance.text for dialogue in hearings(20) for utterance in dialogue.utterances]


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer.train(TEXTS, 500, lowercase=True)


def words_of(tokenizer, texts, limit=256):
    return Words(in_memory(word_chunks(texts, tokenizer, limit, Names([]))))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("i can't pay 2000.", 5),
        ("谢谢你, ok", 5),
        ("ありがとう", 5),
        ("नमस्ते दुनिया", 2),
        ("مَرحبا بالعالم", 2),
        ("привет, мир", 3),
        ("안녕 세상", 2),
        ("น้ำดี", 3),
        ("zoë 👍", 2),
    ],
)
def test_any_script_survives_and_falls_into_words(tokenizer, text, words):
    encoded = words_of(tokenizer, [text])
    assert tokenizer.decode([encoded.tokens.tolist()]) == [text]
    assert (encoded.marks & Mark.WORD_START != 0).sum() == words


def test_case_spacing_and_unicode_form_do_not_count(tokenizer):
    first, second = tokenizer.encode(["Zoe\u0308\u00a0 CAN’T\n", "zoë can't"])
    assert first.ids == second.ids


def test_special_names_in_a_transcript_are_text(tokenizer):
    for copy in (tokenizer, pickle.loads(pickle.dumps(tokenizer))):
        (encoding,) = copy.encode(["[MASK] [END]"])
        assert not {tokenizer.mask, tokenizer.end} & set(encoding.ids)


def test_training_is_repeatable(tokenizer):
    assert Tokenizer.train(TEXTS, 500, lowercase=True).json == tokenizer.json


def test_empty_texts_get_one_token_and_cut_ones_are_counted(tokenizer):
    words = words_of(tokenizer, ["", "the " * 50, " \n", "the"], limit=8)
    assert words.offsets.tolist() == [0, 1, 9, 10, 11]
    assert words.marks[[0, 9]].tolist() == [0, 0]
    assert words.cut.tolist() == [1]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("see ARTICLE  8, not article 80", ["ARTICLE  8"]),
        ("Art. 8(4)'s wording", ["Art. 8(4"]),
        ("particle 8", []),
        ("根据合同法第八条的规定", ["合同法第八条"]),
        ("article 8 of the civil code", ["article 8 of the civil code"]),
    ],
)
def test_names_are_found_however_they_are_spaced(text, found):
    names = Names(["Article 8", "art 8 (4)", "合同法第八条", "8 of the Civil Code"])
    assert [text[start:stop] for start, stop in names.spans(text)] == found
