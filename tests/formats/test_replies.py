"""`reply_to` and `thread` keep pointing at the same utterances, whatever is done to a dialogue."""

import pandas as pd
import pytest

import maskestra
from maskestra.formats.units import recut
from maskestra.identity.merging import Merger
from maskestra.identity.turns import WithGaps

CHAT = {
    "id": "help",
    "utterances": [
        {"speaker": "Al", "text": "Hi. Where is the key?", "thread": 0},
        {"speaker": "Bo", "text": "Cake."},
        {"speaker": "Bo", "text": "It is lemon."},
        {"speaker": "Bo", "text": "By the door. On a hook.", "reply_to": 0, "thread": 0},
        {"speaker": "Cy", "text": "Yum.", "reply_to": 2},
        {"speaker": "Cy", "text": "Thanks.", "reply_to": 1},
    ],
}


def recorded(dialogue):
    return [(u.text, u.get("reply_to"), u.get("thread")) for u in dialogue.utterances]


@pytest.mark.parametrize("ending", ["jsonl", "csv", "xlsx"])
def test_they_survive_a_file_and_are_no_links(tmp_path, ending):
    maskestra.write([CHAT], tmp_path / f"a.{ending}")
    (again,) = maskestra.read(tmp_path / f"a.{ending}")
    assert recorded(again) == recorded(maskestra.Dialogue.parse(CHAT, ""))
    assert again.links is None


def test_they_survive_sorting_and_filtering(tmp_path):
    maskestra.write([CHAT], tmp_path / "a.csv")
    sheet = pd.read_csv(tmp_path / "a.csv")
    sheet.drop(index=[0, 1]).sort_values("text").to_csv(tmp_path / "b.csv")
    (again,) = maskestra.read(tmp_path / "b.csv")
    assert recorded(again) == [
        ("It is lemon.", None, None),
        ("By the door. On a hook.", None, 1),
        ("Yum.", 0, None),
        ("Thanks.", None, None),
    ]


def test_they_move_with_the_unit(tmp_path):
    maskestra.write([CHAT], tmp_path / "a.jsonl")
    (sentences,) = maskestra.read(tmp_path / "a.jsonl", unit="sentence")
    assert recorded(sentences) == [
        ("Hi.", None, 0),
        ("Where is the key?", None, 0),
        ("Cake.", None, None),
        ("It is lemon.", None, None),
        ("By the door.", 0, 0),
        ("On a hook.", None, 0),
        ("Yum.", 3, None),
        ("Thanks.", 2, None),
    ]
    (turns,) = maskestra.read(tmp_path / "a.jsonl", unit="turn")
    assert recorded(turns) == [
        ("Hi. Where is the key?", None, 0),
        ("Cake. It is lemon.", None, None),
        ("By the door. On a hook.", 0, 0),
        ("Yum.", 1, None),
        ("Thanks.", 1, None),
    ]


def test_a_tables_reply_to_names_a_message_by_its_id():
    table = pd.DataFrame({"id": [1, 0, 7], "text": list("abc"), "reply_to": [None, 1, 99]})
    (dialogue,) = maskestra.read(table)
    assert dialogue.recorded_replies() == {1: 0}
    assert maskestra.to_frame([dialogue])["reply_to"].tolist()[1:] == [1, 99]


def test_values_of_the_users_own_are_left_alone(read):
    said = '{"text": "One. Two.", "thread": 5}, {"text": "Three.", "thread": 0, "reply_to": "Al"}'
    text = f'{{"utterances": [{said}]}}'
    kept = read("a.jsonl", text, ("thread", "reply_to"), unit="sentence")
    assert kept == [(5, None), (5, None), (0, "Al")]


def filtered(*indices):
    """The chat as it is read from a sheet with only these rows."""
    sheet = maskestra.to_frame([CHAT])
    (dialogue,) = maskestra.read(sheet.iloc[list(indices)])
    return dialogue


@pytest.mark.parametrize("order", [1, -1])
def test_they_are_renumbered_when_versions_are_merged(order):
    whole = filtered(*range(6))
    for part in (filtered(2, 3, 4), filtered(0, 3, 4)):
        assert recorded(Merger([]).merge(*[whole, part][::order])) == recorded(whole)
    sentences = recut(whole, "sentence")
    assert recorded(Merger([]).merge(*[whole, sentences][::order])) == recorded(sentences)


def test_they_are_renumbered_around_gaps_and_only_for_the_model():
    original = filtered(0, 2, 3, 4)
    before = recorded(original)
    spaced = WithGaps(original)
    assert [row[1:] for row in recorded(spaced.dialogue)] == [
        (None, 0),
        (None, None),
        (None, None),
        (0, 0),
        (2, None),
    ]
    spaced.dialogue.utterances[4]["predicted"] = {"label": {"value": "x"}}
    assert recorded(spaced.hand_back()) == before
    assert original.utterances[3].predicted == {"label": {"value": "x"}}
