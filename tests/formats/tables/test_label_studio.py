import json
from contextlib import suppress

import pandas as pd
import pytest
from samples import spoilt

import maskestra
from maskestra import InputError

PARAGRAPHS = [{"author": name, "text": f"Said {n}."} for n, name in enumerate(["Al", "Bo", "Al"])]


def region(first, last, *labels, end_offset=3):
    places = {"start": str(first), "end": str(last), "startOffset": 0, "endOffset": end_offset}
    return places | {"text": "Sai", "paragraphlabels": list(labels)}


def annotation(annotator, regions=(), **choices):
    result = [{"from_name": "act", "type": "paragraphlabels", "value": x} for x in regions]
    result += [
        {"from_name": name, "type": "choices", "value": {"choices": chosen}}
        for name, chosen in choices.items()
    ]
    return {"completed_by": annotator, "result": result, "was_cancelled": False}


def read_export(folder, tasks, name="a.json"):
    if name.endswith("csv"):
        as_cells = pd.DataFrame(tasks).map(
            lambda x: json.dumps(x) if type(x) in (list, dict) else x
        )
        as_cells.to_csv(folder / name, index=False)
    else:
        (folder / name).write_text(json.dumps(tasks))
    return list(maskestra.read(folder / name))


REGIONS = [region(0, 1, "ask"), region(1, 2, "tell", end_offset=0)]
TASK = {
    "id": 4,
    "data": {"dialogue": PARAGRAPHS, "site": "north"},
    "annotations": [annotation(1, REGIONS, mood=["calm", "glad"])],
}
FLAT = TASK["data"] | {"id": 4, "act": REGIONS, "mood": {"choices": ["calm", "glad"]}}
FLAT |= {"annotator": 1, "annotation_id": 9, "lead_time": 2.5}


@pytest.mark.parametrize(("task", "name"), [(TASK, "a.json"), (FLAT, "a.json"), (FLAT, "a.csv")])
def test_each_export_labels_the_paragraphs_that_a_region_touches(tmp_path, task, name):
    utterances = [
        {"speaker": "Al", "text": "Said 0.", "act": "ask"},
        {"speaker": "Bo", "text": "Said 1.", "act": ["ask", "tell"]},
        {"speaker": "Al", "text": "Said 2."},
    ]
    expected = {"id": "4", "site": "north", "mood": ["calm", "glad"], "utterances": utterances}
    assert read_export(tmp_path, [task], name) == [expected]


def test_predictions_and_skipped_tasks_give_no_gold_label(tmp_path, caplog):
    skipped = annotation(1, REGIONS) | {"was_cancelled": True}
    task = TASK | {"annotations": [skipped], "predictions": [annotation(2, REGIONS)]}
    (dialogue,) = read_export(tmp_path, [task])
    assert len(dialogue.utterances) == 3 and "ask" not in json.dumps(dialogue)
    assert "left out 1 prediction, 1 skipped" in caplog.text


def test_annotators_who_differ_give_no_label_unless_one_is_the_ground_truth(tmp_path):
    first = annotation(1, [region(0, 1, "ask")])
    second = annotation({"id": 2}, [region(0, 0, "ask"), region(1, 1, "tell")])
    (dialogue,) = read_export(tmp_path, [TASK | {"annotations": [first, second]}])
    acts = [(u.get("act"), u.get("act_1"), u.get("act_2")) for u in dialogue.utterances]
    assert acts == [("ask", "ask", "ask"), (None, "ask", "tell"), (None, None, None)]
    settled = [first, second | {"ground_truth": True}]
    (dialogue,) = read_export(tmp_path, [TASK | {"annotations": settled}])
    assert [u.get("act") for u in dialogue.utterances] == ["ask", "tell", None]


@pytest.mark.parametrize("name", ["full.json", "min.json", "a.csv"])
def test_tasks_that_are_utterances_are_gathered_as_a_tables_rows(tmp_path, name):
    rows = [{"call": call, "text": text} for call, text in ["1a", "2b", "1c"]]
    if name == "full.json":
        answers = [annotation(1, label=["ask"]), annotation(2, label=["ask"])]
        tasks = [{"id": n, "data": row, "annotations": answers} for n, row in enumerate(rows)]
    else:
        tasks = [
            row | {"id": n, "label": "ask", "annotator": annotator, "annotation_id": 0}
            for n, row in enumerate(rows)
            for annotator in (1, 2)
        ]
    first, _ = read_export(tmp_path, tasks, name)
    assert [(u.text, u["label"]) for u in first.utterances] == [("a", "ask"), ("c", "ask")]


@pytest.mark.parametrize("task", [TASK, FLAT], ids=["full", "flat"])
def test_a_wrong_value_anywhere_is_read_or_refused(tmp_path, task):
    were_read = 0
    for value in spoilt([task]):
        with suppress(InputError):
            were_read += len(read_export(tmp_path, value))
    assert were_read > 20
