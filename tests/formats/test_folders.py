import json
from argparse import ArgumentParser

import pytest
from producers import SHAPES

import maskestra
from maskestra import InputError
from maskestra.cli import convert

TURNS = [("Ana", "Is it far?"), ("Bo", "Two miles."), ("Ana", "We can walk.")]
TYPED = SHAPES["typed.txt"].write(TURNS)


def ids(folder):
    return [dialogue.id for dialogue in maskestra.read(folder)]


@pytest.fixture
def calls(tmp_path):
    (tmp_path / "calls").mkdir()
    (tmp_path / "calls/a.txt").write_text(TYPED)
    return tmp_path / "calls"


def test_linked_folders_are_read_once(tmp_path, calls):
    (tmp_path / "more").mkdir()
    (tmp_path / "more/b.txt").write_text(TYPED)
    (tmp_path / "beside.txt").write_text(TYPED)
    for name, target in [("more", "more"), ("again", "more"), ("loop", "calls"), ("up", ".")]:
        (calls / name).symlink_to(tmp_path / target)
    assert ids(calls) == ["a", "b"]


def test_an_output_in_the_input_folder_is_not_read_until_it_is_edited(calls):
    for _ in range(2):
        convert.run(ArgumentParser(), [str(calls), "--out", str(calls / "all.csv")])
        assert ids(calls) == ["a"]
    assert ids(calls / "all.csv") == ["a"]
    (calls / "all.csv").write_text((calls / "all.csv").read_text().replace("Two", "Ten"))
    assert ids(calls) == ["a", "a"]


def test_a_run_in_the_input_folder_is_not_read(calls):
    (calls / "run").mkdir()
    (calls / "run/config.yaml").write_text("seed: 0")
    (calls / "run/metrics.json").write_text('{"epoch": 1}')
    assert ids(calls) == ["a"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("report_81.csv", "Topic,ID\nWalk,81\n\nName (Original Name),User Email,Guest\nAna,,No\n"),
        ("roles.csv", "speaker,role\nAna,guide\n"),
        ("participants.txt", "Participants:\nAna Ruiz\nBo\n"),
    ],
)
def test_a_list_of_participants_is_passed_over_with_a_note(calls, caplog, name, content):
    (calls / name).write_text(content)
    assert ids(calls) == ["a"]
    assert f"lists of participants are not read: {name}" in caplog.text


def test_a_transcript_is_never_taken_for_a_list_of_participants(calls):
    (calls / "participants.txt").write_text(TYPED)
    assert ids(calls) == ["a", "participants"]
    (calls / "b.csv").write_text("speaker,role,said\nAna,guide,Hello\n")
    with pytest.raises(InputError, match=r"b\.csv.*--columns\.text"):
        ids(calls)


def test_a_recording_in_several_formats_is_read_from_the_richest(calls, caplog):
    for name in ["whisperx.json", "zoom.vtt", "highlighted.srt", "whisper.tsv"]:
        (calls / f"a.{name.partition('.')[2]}").write_text(SHAPES[name].write(TURNS))
    (calls / "a.txt").write_text("Is it far?\nTwo miles.\nWe can walk.\n")
    (dialogue,) = maskestra.read(calls)
    assert dialogue.origin.endswith("a.json")
    assert "other formats are not read: a.srt, a.tsv, a.txt, a.vtt." in caplog.text


def test_namesakes_with_other_words_or_with_labels_are_all_read(calls):
    (calls / "a.vtt").write_text(SHAPES["zoom.vtt"].write(TURNS[:2]))
    utterances = [{"speaker": name, "text": text, "label": "x"} for name, text in TURNS]
    (calls / "a.json").write_text(json.dumps({"id": "a", "utterances": utterances}))
    assert ids(calls) == ["a"] * 3


def test_zooms_live_captions_give_way_to_its_transcript(calls):
    (calls / "b.cc.vtt").write_text(SHAPES["zoom.vtt"].write(TURNS[:2]))
    (calls / "b.transcript.vtt").write_text(SHAPES["zoom.vtt"].write(TURNS))
    assert ids(calls) == ["a", "b.transcript"]
