"""No write replaces a file that holds labels or text which the new file would lack."""

import json
from argparse import ArgumentParser
from copy import deepcopy

import pandas as pd
import pytest
from openpyxl import load_workbook
from openpyxl.chart import BarChart
from openpyxl.comments import Comment

import maskestra
from maskestra import InputError, cli
from maskestra.cli import streams

NAMES = ["a.jsonl", "a.jsonl.gz", "a.csv", "a.tsv", "a.xlsx"]


@pytest.fixture(autouse=True)
def forget_outputs(tmp_path_factory, monkeypatch):
    """Starts a new cache, after which every file counts as a user's own."""

    def forget():
        monkeypatch.setenv("MASKESTRA_CACHE", str(tmp_path_factory.mktemp("cache")))

    forget()
    return forget


def call(id="c", labels=(None, None, None), guess="ask", **keys):
    utterances = []
    for text, label in zip(["Okay.", "Why?", "Okay."], labels, strict=True):
        said = {"speaker": "Ana", "text": text, "label": label}
        utterances.append(said | {"predicted": {"label": {"value": guess, "probability": 0.5}}})
    return {"id": id, "utterances": utterances, **keys}


def assert_refused(dialogues, path, message):
    before = {file.name: file.read_bytes() for file in path.parent.iterdir()}
    with pytest.raises(InputError, match=f"{message}.*--overwrite .overwrite=True"):
        maskestra.write(dialogues, path)
    assert {file.name: file.read_bytes() for file in path.parent.iterdir()} == before


def labels_of(path):
    return [u.get("label") for dialogue in maskestra.read(path) for u in dialogue.utterances]


@pytest.mark.parametrize("name", [*NAMES, "a.html"])
def test_an_empty_file_and_an_untouched_output_are_replaced(tmp_path, name):
    (tmp_path / name).touch()
    maskestra.write([call(labels="xyz")], tmp_path / name)
    first = (tmp_path / name).read_bytes()
    maskestra.write([call("another")], tmp_path / name)
    assert (tmp_path / name).read_bytes() != first


LINK = {"source": 0, "target": 1, "relation": "answer"}
LOSSES = {
    "labels": ([call(labels=["x", None, "y"])], [call()], r"2 labels \(label: 2\)"),
    "a changed label": ([call(labels="xyz")], [call(labels="xyy")], "1 label "),
    "a moved label": (
        [call(labels=["x", None, None])],
        [call(labels=[None, None, "x"])],
        "1 label",
    ),
    "the label none": ([call(labels=[[], None, None])], [call()], "1 label "),
    "one of several": ([call(labels=[["a", "b"]] * 3)], [call(labels=[["a"]] * 3)], "3 labels"),
    "a dialogue": ([call(), call("d")], [call()], "the text of 3 utterances"),
    "a twin": ([call(None), call(None)], [call(None)], "the text of 3 utterances"),
    "everything": ([call()], [], "the text of 3 utterances"),
    "a summary": ([call(summary="Short.")], [call()], "summary: 1"),
    "a link": ([call(links=[LINK])], [call(links=[])], "links: 1"),
    "a relation": ([call(links=[LINK])], [call(links=[LINK | {"relation": "x"}])], "links: 1"),
    "a thread's start": ([call(links_annotated=[2])], [call()], "links: 1"),
}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("loss", LOSSES)
def test_a_file_that_holds_more_is_kept(tmp_path, forget_outputs, name, loss):
    old, new, message = LOSSES[loss]
    maskestra.write(old, tmp_path / name)
    forget_outputs()
    assert_refused(new, tmp_path / name, message)


@pytest.mark.parametrize("name", NAMES)
def test_a_file_is_replaced_by_one_that_holds_all_but_its_predictions(
    tmp_path, forget_outputs, name
):
    old = [call(labels=["x", None, None], links=[LINK], links_annotated=[1]), call("d")]
    maskestra.write(old, tmp_path / name)
    forget_outputs()
    new = [call("d"), call(labels="xyz", guess="tell", links=[LINK]), call("e")]
    maskestra.write(new, tmp_path / name)
    assert labels_of(tmp_path / name) == [None] * 3 + [*"xyz"] + [None] * 3


def test_a_filtered_sheet_that_pandas_saved_is_compared_by_turn(tmp_path):
    frame = maskestra.to_frame([call(labels=[None, None, 1.0])])
    frame[2:].to_csv(tmp_path / "a.csv")
    assert_refused([call(labels=["01", None, None])], tmp_path / "a.csv", "1 label ")
    maskestra.write([call(labels=[None, None, "01"])], tmp_path / "a.csv")
    assert labels_of(tmp_path / "a.csv") == [None, None, "01"]


def test_a_text_that_pandas_emptied_is_not_counted_as_lost(tmp_path):
    dialogue = {"id": "c", "utterances": [{"text": "None", "label": "answer"}]}
    maskestra.write([dialogue], tmp_path / "a.csv")
    pd.read_csv(tmp_path / "a.csv").to_csv(tmp_path / "a.csv")
    maskestra.write([dialogue], tmp_path / "a.csv")
    assert next(maskestra.read(tmp_path / "a.csv")).utterances[0].text == "None"


def test_a_corrected_text_and_a_column_of_notes_are_kept(tmp_path):
    frame = maskestra.to_frame([call()])
    frame.assign(notes=["ask Bo", None, None]).to_csv(tmp_path / "a.csv")
    assert_refused([call()], tmp_path / "a.csv", "notes: 1")
    frame.replace("Why?", "Why not?").to_csv(tmp_path / "a.csv")
    assert_refused([call()], tmp_path / "a.csv", "the text of 1 utterance")


def add_hidden_table(book):
    book.copy_worksheet(book.active).sheet_state = "hidden"


def add_title(book):
    book.active.insert_rows(1)
    book.active["A1"] = "Second round of coding"


WORKBOOK_CHANGES = {
    'its sheet "codebook"': lambda book: book.create_sheet("codebook").append(
        ["ask", "A question"]
    ),
    "its hidden sheet": add_hidden_table,
    "rows above the header": add_title,
    "comments": lambda book: setattr(book.active["A2"], "comment", Comment("Unsure", "Bo")),
    "charts": lambda book: book.active.add_chart(BarChart(), "K1"),
    "formulas": lambda book: book.active.cell(2, 7, "=1/2"),
}


@pytest.mark.parametrize("part", WORKBOOK_CHANGES)
def test_a_workbook_that_cannot_be_read_whole_is_kept(tmp_path, part):
    maskestra.write([call()], tmp_path / "a.xlsx")
    book = load_workbook(tmp_path / "a.xlsx")
    WORKBOOK_CHANGES[part](book)
    book.save(tmp_path / "a.xlsx")
    assert_refused([call()], tmp_path / "a.xlsx", part)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "Round two\ncall,text\nc,Okay.\n", "lines above its header"),
        ("a.csv", "item,price\ntea,3\n", "cannot be read"),
        ("a.xlsx", "not a workbook", "cannot be read"),
        ("a.jsonl", "{broken", "cannot be read"),
        ("a.jsonl", '{"id": "c", "segments": [{"text": "Okay.", "words": []}]}', "whisper"),
        ("a.html", "<p>My page</p>", "not an untouched page"),
    ],
)
def test_any_other_file_that_cannot_be_read_whole_is_kept(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    assert_refused([call()], tmp_path / name, message)
    maskestra.write([call()], tmp_path / name, overwrite=True)
    assert (tmp_path / name).read_bytes() != content.encode()


def test_a_sheet_that_is_saved_while_predictions_are_made_is_kept(tmp_path):
    def slowly():
        yield call()
        maskestra.to_frame([call(labels="xyz")]).to_csv(tmp_path / "a.csv")

    maskestra.write([call()], tmp_path / "a.csv")
    with pytest.raises(InputError, match="3 labels"):
        maskestra.write(slowly(), tmp_path / "a.csv")
    assert labels_of(tmp_path / "a.csv") == [*"xyz"]


@pytest.mark.parametrize("table", ["case,said\n1,hi\n2,so\n", "said\nhi\nso\n"])
def test_a_table_with_unusual_columns_can_be_written_back_with_more_in_it(tmp_path, table):
    (tmp_path / "a.csv").write_text(table)
    columns = {"text": "said", "dialogue": "case" if "case" in table else None}
    dialogues = deepcopy(list(maskestra.read(tmp_path / "a.csv", columns=columns)))
    dialogues[0].utterances[0]["label"] = "greet"
    maskestra.write(dialogues, tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv")["label"][0] == "greet"


def convert(*args):
    cli.run(["convert", *map(str, args)])


def test_a_command_compares_with_its_reading_settings(tmp_path):
    (tmp_path / "in.csv").write_text("call,said,label\nc,café,\n", "cp1252")
    command = [tmp_path / "in.csv", "--columns.text=said", "--encoding=cp1252"]
    command += ["--out", tmp_path / "out.csv"]
    (tmp_path / "out.csv").write_text("call,said,label\nc,café,-\n", "cp1252")
    with pytest.raises(InputError, match="1 label "):
        convert(*command)
    convert(*command, "--missing=[-]")
    assert "turn" in pd.read_csv(tmp_path / "out.csv")


def test_no_reading_setting_hides_what_a_file_holds(tmp_path):
    (tmp_path / "in.csv").write_text("call,speaker,text\nc,Ana,hi\n")
    (tmp_path / "roles.yaml").write_text("Ana: agent")
    (tmp_path / "out.csv").write_text("call,speaker,role,text\nc,Ana,caller,hi\n")
    with pytest.raises(InputError, match="values of role"):
        convert(
            tmp_path / "in.csv", "--roles", tmp_path / "roles.yaml", "--out", tmp_path / "out.csv"
        )


def test_overwrite_replaces_a_users_file_but_never_an_input(tmp_path):
    (tmp_path / "in.jsonl").write_text(json.dumps(call()))
    (tmp_path / "out.jsonl").write_text(json.dumps(call(labels="xyz")))
    convert(tmp_path / "in.jsonl", "--out", tmp_path / "out.jsonl", "--overwrite")
    assert labels_of(tmp_path / "out.jsonl") == [None] * 3
    with pytest.raises(InputError, match="also an input"):
        convert(tmp_path / "in.jsonl", "--out", tmp_path / "in.jsonl", "--overwrite")


def test_a_command_can_tell_whether_missing_and_unit_were_given():
    parser = ArgumentParser()
    streams.add_input(parser)
    unset = parser.parse_args(["a.csv"])
    given = parser.parse_args(["a.csv", "--missing=[]", "--unit=none"])
    assert (unset.missing, unset.unit, streams.reading_in(unset).missing) == (None, None, ("n/a",))
    assert (given.missing, given.unit, streams.reading_in(given).missing) == ([], "none", ())
