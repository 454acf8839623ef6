"""Dialogues and arguments as a Python caller may give them."""

import json

import numpy as np
import pandas as pd
import pytest

import maskestra
from maskestra import Dialogue, InputError


def test_numpy_values_become_plain_ones():
    said = {"text": np.str_("hi"), np.str_("label"): np.array(["a"]), "start": np.float32(0.5)}
    raw = {
        "id": np.int64(7),
        "utterances": np.array([said, {"text": "so", "label": pd.NA, "event": np.True_}]),
        "links": [{"source": np.int32(0), "target": np.float64(1)}],
        "links_annotated": np.array([1]),
    }
    assert repr(Dialogue.parse(raw, "here")) == repr(
        {
            "id": 7,
            "utterances": [
                {"text": "hi", "label": ["a"], "start": 0.5},
                {"text": "so", "label": None, "event": True},
            ],
            "links": [{"source": 0, "target": 1}],
            "links_annotated": [1],
        }
    )
    assert type(said["text"]) is np.str_


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.xlsx"])
def test_numpy_values_that_are_put_into_a_dialogue_later_are_written(tmp_path, name):
    dialogue = Dialogue.parse({"utterances": [{"text": "hi"}]}, "here")
    dialogue.utterances[0]["label"] = np.array(["a", "b"])
    maskestra.write([dialogue], tmp_path / name)
    assert next(maskestra.read(tmp_path / name)).utterances[0]["label"] == ["a", "b"]


@pytest.mark.parametrize(
    "said", [{"text": "\ud83d"}, {"text": "", "label": ["\ud83d"]}, {"text": "", "\ud83d": 1}]
)
def test_half_of_a_character_is_refused_with_its_place(said):
    with pytest.raises(InputError, match=r"here, utterance 2: .*surrogate") as caught:
        Dialogue.parse({"utterances": [{"text": "a"}, said]}, "here")
    assert str(caught.value).isascii()


def test_a_value_that_holds_itself_is_refused():
    said = {"text": "a"}
    said["loop"] = said
    with pytest.raises(InputError, match="nested deeper"):
        Dialogue.parse({"utterances": [said]}, "here")


def chat(**keys):
    return Dialogue.parse({"utterances": [{"text": "a"}] * 3, **keys}, "here")


def test_a_listed_utterance_without_a_link_starts_a_thread():
    dialogue = chat(links_annotated=[2, 1.0, 2])
    assert (dialogue.links, dialogue.links_annotated) == ([], [1, 2])


@pytest.mark.parametrize(
    ("annotated", "message"),
    [
        ([2], 'target is 1, which is not in "links_annotated"'),
        ([1, 3], "links_annotated is 3"),
        ([True], "links_annotated is True"),
        (1, "must be a list"),
    ],
)
def test_links_annotated_is_checked(annotated, message):
    with pytest.raises(InputError, match=message):
        chat(links=[{"source": 0, "target": 1}], links_annotated=annotated)


WRONG = [object(), b"a.csv", [["a"]], {"text": ["a"]}, "\ud83d", np.zeros((2, 2))]


@pytest.mark.parametrize("wrong", WRONG, ids=range(len(WRONG)))
@pytest.mark.parametrize(
    "argument", ["path", "columns", "missing", "encoding", "roles", "unit", "drop_event_only"]
)
def test_a_wrong_argument_of_read_is_an_input_error(tmp_path, argument, wrong):
    (tmp_path / "a.jsonl").write_text(json.dumps(chat()))
    with pytest.raises(InputError):
        list(maskestra.read(**{"path": tmp_path / "a.jsonl", argument: wrong}))


@pytest.mark.parametrize("wrong", [*WRONG, None, 3, "a\0.csv"], ids=range(len(WRONG) + 3))
@pytest.mark.parametrize("argument", ["dialogues", "path", "overwrite"])
def test_a_wrong_argument_of_write_is_an_input_error(tmp_path, argument, wrong):
    with pytest.raises(InputError):
        maskestra.write(**{"dialogues": [chat()], "path": tmp_path / "a.csv", argument: wrong})
    assert not list(tmp_path.iterdir())
