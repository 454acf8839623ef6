"""Data sets as they are published: a dialogue in a cell, lists of messages, multi-hot labels."""

import json
from random import Random

import pandas as pd
import pytest
from chat_exports import NAMES, PIECES
from samples import json_lines, save_workbook

import maskestra
from maskestra import InputError

WAYS = ["csv", "xlsx", "parquet", "jsonl", "frame"]


def read_as(way, records, folder, **settings):
    frame, path = pd.DataFrame(records), folder / f"a.{way}"
    if way == "jsonl":
        path.write_text(json_lines(records))
    elif way != "frame":
        {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}[way](path)
    return list(maskestra.read(frame if way == "frame" else path, **settings))


def said(dialogues):
    return [[(u.speaker, u.text) for u in dialogue.utterances] for dialogue in dialogues]


def random_talk(seed, names):
    rng = Random(seed)
    return [
        [(names[turn % len(names)], " ".join(rng.choices(PIECES, k=3))) for turn in range(size)]
        for size in (2, 9, 1, 4)
    ]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("key", "speaker", "text", "columns"),
    [
        ("messages", "role", "content", None),
        ("conversations", "from", "value", None),
        ("dialogue", "who", "said", {"speaker": "who", "text": "said"}),
    ],
)
def test_random_lists_of_messages_come_back(tmp_path, way, key, speaker, text, columns):
    talk = random_talk(way, NAMES)
    records = [
        {"id": f"d{n}", key: [{speaker: s, text: t} for s, t in turns], "source": "web"}
        for n, turns in enumerate(talk)
    ]
    dialogues = read_as(way, records, tmp_path, columns=columns)
    assert said(dialogues) == talk
    assert dialogues[1].keys() == {"id", "source", "utterances"} and dialogues[1].id == "d1"


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("key", ["transcript", "dialogue"])
def test_random_transcripts_in_cells_come_back(tmp_path, way, key):
    talk = random_talk(way, ["#Person1#", "Zoë d'Arc"])
    records = [
        {"id": f"d{n}", key: "\n".join(f"{s}: {t}" for s, t in turns), "summary": "Short."}
        for n, turns in enumerate(talk)
    ]
    dialogues = read_as(way, records, tmp_path)
    assert said(dialogues) == talk
    assert [(d.id, d.summary) for d in dialogues] == [(f"d{n}", "Short.") for n in range(4)]


def test_a_cell_without_speakers_among_transcripts_is_refused(tmp_path):
    records = [{"text": text} for text in ("Al: a\nBo: b", "Al: c\nBo: d", "No answer")]
    with pytest.raises(InputError, match="cell B4: the other rows hold whole dialogues"):
        read_as("xlsx", records, tmp_path)


def test_an_utterance_that_quotes_a_dialogue_stays_one(tmp_path):
    texts = ["Al: a\nBo: b", "What a story.", "Yes."]
    assert said(read_as("csv", [{"text": x} for x in texts], tmp_path)) == [
        [(None, text) for text in texts]
    ]


def test_a_sheet_that_only_names_dialogues_is_passed_over(tmp_path):
    save_workbook(tmp_path / "a.xlsx", n=[["dialogue", "rows"], ["c1", 1]], t=[["text"], ["hi"]])
    assert said(maskestra.read(tmp_path / "a.xlsx")) == [[(None, "hi")]]


@pytest.mark.parametrize("way", ["parquet", "jsonl"])
def test_a_message_may_be_only_a_tool_call(tmp_path, way):
    call = {"name": "weather", "arguments": "{}"}
    messages = [{"role": "user", "content": "Rain?"}, {"role": "assistant", "function_call": call}]
    (dialogue,) = read_as(way, [{"messages": messages}], tmp_path)
    assert dialogue.utterances == [
        {"speaker": "user", "role": "user", "text": "Rain?"},
        {"speaker": "assistant", "role": "assistant", "text": "", "function_call": call},
    ]


@pytest.mark.parametrize("columns", [None, {"speaker": "nick"}])
def test_messages_whose_speakers_are_not_found_are_refused(tmp_path, columns):
    records = [{"messages": [{"user_name": "Al", "text": "Hi"}]}]
    with pytest.raises(InputError, match=r"among user_name, text.*--columns\.speaker"):
        read_as("jsonl", records, tmp_path, columns=columns)


@pytest.mark.parametrize("way", ["csv", "parquet", "jsonl"])
def test_lists_that_always_run_beside_the_texts_are_their_labels(tmp_path, way):
    records = [
        {"dialog": ["Hi.", "Hello."], "act": [1, 2], "topics": ["a", "b"]},
        {"dialog": ["Bye."], "act": [3], "topics": ["a", "c"]},
    ]
    first, _ = read_as(way, records, tmp_path)
    utterances = [{"text": "Hi.", "act": 1}, {"text": "Hello.", "act": 2}]
    assert first == {"topics": ["a", "b"], "utterances": utterances}


@pytest.mark.parametrize("way", ["csv", "parquet", "jsonl", "frame"])
@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ([[1, 0, 1], [0, 0, 0], [0, 1, 0]], [[0, 2], [], [1]]),
        ([[0, 1], [1, 0], [1, 1]], [[1], [0], [0, 1]]),
        ([[0, 1], [1, 0]], [[1], [0]]),
        ([[0, 1], [1, 0], [1]], None),
        ([[0, 1, 2], [0, 1]], None),
    ],
    ids=range(5),
)
def test_multi_hot_labels_are_told_from_lists_of_classes(tmp_path, way, given, meant):
    records = [{"call": n, "text": "a", "label": label} for n, label in enumerate(given)]
    labels = [d.utterances[0]["label"] for d in read_as(way, records, tmp_path)]
    assert labels == (meant or given)


def test_joined_turns_of_a_binary_label_are_not_multi_hot(read):
    utterances = [{"text": "a", "label": label} for label in ([1, 0], 1, [0, 1])]
    text = json.dumps({"utterances": utterances})
    assert read("a.jsonl", text, ("label",)) == [([1, 0],), (1,), ([0, 1],)]


def test_labels_that_stop_being_multi_hot_are_refused(tmp_path):
    records = [{"call": n, "text": "a", "label": x} for n, x in enumerate([[1, 0, 0], [2]])]
    with pytest.raises(InputError, match=r"line 2.*the earlier ones are multi-hot"):
        read_as("jsonl", records, tmp_path)
