import csv
from random import Random

import pytest

import maskestra
from maskestra import InputError

CLEAN = 'dialogue_id,speaker,text,label\na,Ana,"Yes, 007",None\na,Bo,NA,\nb,Bo,"say ""hi""",greet\n'
EXPECTED = [
    {
        "id": "a",
        "utterances": [
            {"speaker": "Ana", "text": "Yes, 007", "label": "None"},
            {"speaker": "Bo", "text": "NA"},
        ],
    },
    {"id": "b", "utterances": [{"speaker": "Bo", "text": 'say "hi"', "label": "greet"}]},
]


@pytest.fixture
def read(tmp_path):
    def read(text, **settings):
        (tmp_path / "calls.csv").write_bytes(text.encode())
        return list(maskestra.read(tmp_path / "calls.csv", **settings))

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("Yes;", "Yes,"),
        CLEAN.replace(",", "\t").replace("Yes\t", "Yes,"),
        "Transcript,,,\n,,,\n" + CLEAN.replace("\nb", "\n,,,\n\nb"),
        CLEAN.replace("dialogue_id,speaker,text,label", "Conversation ID, SPEAKER ,Text,Label"),
        CLEAN.replace("NA,", "NA,N/A"),
        CLEAN.replace("NA,", "NA"),
        CLEAN.replace("a,Bo", "ａ,Bo"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\nb", "\ndialogue_id,speaker,text,label\nb"),
    ],
    ids=range(12),
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(read, text):
    assert read(text) == EXPECTED


def test_any_cells_survive_what_the_csv_module_writes(tmp_path):
    rng = Random(0)
    texts = ["x" + "".join(rng.choices('a,;"\n\r\t| é字', k=8)) + "x" for _ in range(200)]
    with (tmp_path / "a.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["call", "text"], *(["c", text] for text in texts)])
    (dialogue,) = maskestra.read(tmp_path / "a.csv")
    assert [utterance.text for utterance in dialogue.utterances] == texts


def test_rows_are_gathered_by_dialogue_and_ordered_by_turn(read):
    dialogues = read("call,turn,text\na,10,last\nb,1,other\na,9,first\n")
    assert [[u.text for u in d.utterances] for d in dialogues] == [["first", "last"], ["other"]]


def test_named_columns_and_markers_win_and_no_column_is_lost(read):
    settings = {"columns": {"text": "said", "dialogue": "case"}, "missing": ["-"]}
    (dialogue,) = read("case,said,text,act,mood\n1,hello,raw,n/a,-\n", **settings)
    assert dialogue == {"id": "1", "utterances": [{"text": "hello", "text_": "raw", "act": "n/a"}]}


def test_a_table_without_a_dialogue_column_is_one_dialogue_and_says_so(read, caplog):
    assert read("text\na\nb\n") == [{"id": "calls", "utterances": [{"text": "a"}, {"text": "b"}]}]
    assert "--columns.dialogue" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,who,said\n1,a,b\n", "line 1: no text column among id, who, said.*--columns.text"),
        ("call,text\na,one\na,two, three\n", "line 3: the row has 3 cells"),
        ('call,text\na,"two\nlines"\na,"open\na,next\n', "line 4: unexpected end"),
        ("call,text\na,one\n,two\n", "line 3: the row names no dialogue"),
        ("call,turn,text\na,x,one\n", 'line 2: the turn "x" is not a number'),
        ("turn,text\n1,a\n2,b\n1,c\n", "line 4: turn 1 is also on line 2"),
        ("call,text,text\na,b,c\n", "line 1: two columns"),
        ("call,text\n", "no dialogues"),
        ("call,text,label\na,one,x\na,two, three,\n", "line 3: the row has 4 cells"),
        ("call,text,label\na,one, two,\na,three,x\n", "line 2: the row has 4 cells"),
        ("call,text\na,one\nA,two\n", "line 3: .* letter case from .a."),
    ],
    ids=range(11),
)
def test_a_bad_table_gets_one_message_with_its_line(read, text, message):
    with pytest.raises(InputError, match=f"calls.csv.*{message}"):
        read(text)
