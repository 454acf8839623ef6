"""What `score` needs survives a sheet, whatever a user does to the sheet's rows."""

import pandas as pd
import pytest

import maskestra
from maskestra import InputError, cli

SEEN = ["no", "text", "validation", "label"]
KINDS = ["csv", "tsv", "xlsx", "frame"]


def result(id, blank="other"):
    utterances = []
    for n, seen in enumerate(SEEN):
        act = {"value": "n/a" if n == 1 else "ask", "probability": 0.9 - n / 8, "seen": seen}
        act |= {"missing": ["-", "NA"] if n else ["n/a"], "blank": blank}
        act["probabilities"] = {"ask": 0.75, "a: b[]": 0.125, "x_probability": 0.125}
        topics = {"value": ["a", "b"][:n], "probability": [0.75, 0.625][:n], "seen": seen}
        said = {"turn": str(n + 1), "text": f"line {n}"}
        utterances.append(said | {"predicted": {"act": act, "topics": topics}})
    utterances[2]["act"] = "tell"
    links = [
        {"source": 0, "target": 1, "probability": 0.5},
        {"source": 1, "target": 3, "relation": "answer", "probability": 0.625},
        {"source": 2, "target": 3, "probability": 0.875},
    ]
    predicted = {
        "mood": {"value": "calm", "probability": 0.5, "seen": "text", "missing": [], "blank": ""},
        "summary": "A call.",
        "summary_seen": "label",
        "references": [{"id": "law-1", "probability": 0.75}],
        "references_seen": "no",
        "reference_probabilities": {"law-1": 0.75, "law-2": 0.25},
        "links": links,
        "links_seen": ["no", None, "label", "text"],
    }
    return {"id": id, "utterances": utterances, "predicted": predicted}


def through(kind, dialogues, folder, change=None, **reading):
    """Write the dialogues, let pandas change and save them again if asked, and read them."""
    if kind == "frame":
        frame = maskestra.to_frame(dialogues)
        return list(maskestra.read(change(frame) if change else frame, **reading))
    path = folder / f"sheet.{kind}"
    maskestra.write(dialogues, path, overwrite=True)
    if change and kind == "xlsx":
        change(pd.read_excel(path)).to_excel(path)
    elif change:
        separator = "\t" if kind == "tsv" else ","
        change(pd.read_csv(path, sep=separator)).to_csv(path, sep=separator)
    return list(maskestra.read(path, **reading))


@pytest.mark.parametrize("kind", KINDS)
def test_no_marker_eats_a_prediction(tmp_path, kind):
    results = [result("a"), result("b")]
    markers = ["n/a", "no", "text", "label", "other", "ask", "[]", "1"]
    assert through(kind, results, tmp_path, missing=markers) == results


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("blank", ["other", "None", "NA", "01", "0", "TRUE", "-", '"x"', " a"])
def test_a_sheet_can_be_sorted_and_saved_by_pandas(tmp_path, kind, blank):
    results = [result("1", blank), result("2", blank)]
    for dialogue in results:  # pandas itself reads the label n/a as an empty cell
        dialogue["utterances"][1]["predicted"]["act"]["value"] = "ask"

    def least_sure_first(frame):
        return frame.sort_values(["predicted_act_probability", "dialogue_id"])

    assert through(kind, results, tmp_path, least_sure_first) == results


@pytest.mark.parametrize("kind", KINDS)
def test_a_filtered_sheet_drops_only_the_links_to_rows_that_are_gone(tmp_path, kind):
    whole = result("a")
    (back,) = through(kind, [whole], tmp_path, lambda frame: frame[frame.turn > 2])
    assert back.utterances == whole["utterances"][2:]
    assert back.predicted == {
        "links": [{"source": 0, "target": 1, "probability": 0.875}],
        "links_seen": ["label", "text"],
    }


@pytest.mark.parametrize("gone", ["predicted_act", "predicted_act_probability"])
def test_no_prediction_becomes_gold_when_one_of_its_columns_is_deleted(gone):
    (back,) = maskestra.read(maskestra.to_frame([result("a")]).drop(columns=gone))
    assert {key for u in back.utterances for key in u} == {"turn", "text", "act", "predicted"}


@pytest.mark.parametrize("separator", ",\t")
def test_a_row_whose_text_was_seen_is_not_taken_for_the_header(tmp_path, separator):
    frame = maskestra.to_frame([result("a")]).rename(columns={"text": "said"})
    frame.to_csv(tmp_path / "a.csv", sep=separator)
    with pytest.raises(InputError, match="line 1: no text column among dialogue_id, turn, said"):
        list(maskestra.read(tmp_path / "a.csv"))


def test_only_the_columns_that_are_needed_are_written():
    said = {"text": "a", "predicted": {"act": {"value": "ask", "probability": 0.5}}}
    columns = maskestra.to_frame([{"utterances": [said]}]).columns
    assert list(columns[3:]) == ["act", "predicted_act", "predicted_act_probability"]


def test_the_page_show_and_inspect_take_no_detail_for_a_label(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    maskestra.write([result("a")], tmp_path / "a.csv")
    cli.run(["show", str(tmp_path / "a.csv")])
    cli.run(["inspect", str(tmp_path / "a.csv")])
    maskestra.write(maskestra.read(tmp_path / "a.csv"), tmp_path / "a.html")
    shown = capsys.readouterr().out + (tmp_path / "a.html").read_text("utf-8")
    assert "ask 0.65 (gold: tell)" in shown and "yes: field=act " in shown
    assert "seen" not in shown and "validation" not in shown


def chat(**keys):
    return {"id": "c", "utterances": [{"turn": str(n), "text": "x"} for n in range(1, 5)], **keys}


LINK = {"source": 0, "target": 2}


def last_turns_first(frame):
    return frame.sort_values(["turn", "dialogue_id"], ascending=[False, True])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("change", [None, last_turns_first])
def test_which_utterances_are_annotated_survives_a_sheet(tmp_path, kind, change):
    for dialogues in (
        [chat(links=[LINK], links_annotated=[2])],
        [chat(links=[LINK], links_annotated=[0, 2, 3]), chat(id="unannotated")],
        [chat(links=[LINK]), chat(id="roots", links=[])],
    ):
        assert through(kind, dialogues, tmp_path, change) == dialogues


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["", "", "1", ""], {"links": [LINK], "links_annotated": [2]}),
        (["", "[]", "1.0", "[]"], {"links": [LINK]}),
        (["", "n/a", "", "[]"], {"links": [], "links_annotated": [3]}),
        (["", "", "", ""], {}),
    ],
)
def test_an_empty_cell_of_parents_is_not_annotated(tmp_path, cells, expected):
    rows = [f"c,{turn},x,{cell}\n" for turn, cell in enumerate(cells, 1)]
    (tmp_path / "a.csv").write_text("call,turn,text,parents[]\n" + "".join(rows))
    assert list(maskestra.read(tmp_path / "a.csv")) == [chat(**expected)]


def test_the_first_row_of_a_filtered_sheet_is_not_taken_to_start_a_thread(tmp_path):
    (tmp_path / "a.csv").write_text("call,turn,text,parents[]\nc,5,x,\nc,6,y,5\n")
    (dialogue,) = maskestra.read(tmp_path / "a.csv")
    assert dialogue.links_annotated == [1]


def test_a_gold_parent_that_was_filtered_out_is_not_dropped_in_silence():
    frame = maskestra.to_frame([chat(links=[LINK])])
    with pytest.raises(InputError, match=r'the parent "1".*put that turn'):
        list(maskestra.read(frame[1:]))


SEVERAL = {"value": ["b", "a"], "probability": [0.75, 0.625]}


@pytest.mark.parametrize("column", ["label", "Label", "Label[]"])
@pytest.mark.parametrize("cell", ["", "n/a", "a; c"])
def test_the_gold_column_beside_a_list_of_predictions_holds_lists(tmp_path, column, cell):
    (tmp_path / "new.csv").write_text(f"call,{column},text\nc,{cell},hello\n")
    (dialogue,) = maskestra.read(tmp_path / "new.csv")
    dialogue.utterances[0].add_prediction("label", SEVERAL)
    frame = maskestra.to_frame([dialogue])
    gold = column.removesuffix("[]") + "[]"
    assert list(frame.columns[:5]) == ["turn", "call", gold, "text", "predicted_label[]"]
    assert frame[gold].tolist() == [cell or None]
    frame[gold] = frame["predicted_label[]"]
    (accepted,) = maskestra.read(frame)
    assert accepted.utterances[0]["label"] == ["b", "a"]


@pytest.mark.parametrize("cell", ["b; a", "\"['b', 'a']\""])
def test_a_plain_column_beside_a_list_of_predictions_is_read_as_lists(tmp_path, cell):
    (tmp_path / "a.csv").write_text(
        "call,text,label,predicted_label[],predicted_label_probability[]\n"
        f'c,hello,{cell},b; a,"[0.75, 0.625]"\n'
    )
    (dialogue,) = maskestra.read(tmp_path / "a.csv")
    expected = {"text": "hello", "label": ["b", "a"], "predicted": {"label": SEVERAL}}
    assert dialogue.utterances == [expected]


def test_a_sheet_whose_numbers_pandas_made_floats(tmp_path):
    (tmp_path / "a.csv").write_text(
        ",Unnamed: 0,call,turn,text,label,parents[],event\n"
        "0,5,7.0,1.0,a,99.0,,TRUE\n"
        "1,6,7.0,2.0,b,2.0,1.0,\n"
    )
    (dialogue,) = maskestra.read(tmp_path / "a.csv", missing=["99"])
    assert dialogue == {
        "id": "7",
        "utterances": [
            {"turn": "1", "text": "a", "event": "TRUE"},
            {"turn": "2", "text": "b", "label": "2.0"},
        ],
        "links": [{"source": 0, "target": 1}],
    }
    assert dialogue.utterances[0].event


def test_what_only_looks_like_the_work_of_pandas_is_kept(tmp_path):
    (tmp_path / "a.csv").write_text(",call,text\n2,1.0,a\n2,1.1,b\n")
    assert list(maskestra.read(tmp_path / "a.csv")) == [
        {"id": "1.0", "utterances": [{"text": "a", "column_1": "2"}]},
        {"id": "1.1", "utterances": [{"text": "b", "column_1": "2"}]},
    ]
