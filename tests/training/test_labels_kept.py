"""Every typed label reaches training as it was meant, and useless data is refused."""

import csv
import subprocess
import sys
from copy import deepcopy
from random import Random

import pytest
from planted import TINY_FLAGS, batch_of, network_for, prepared
from talk import calls, saved, sentence, support, tag

import maskestra
from maskestra import InputError, cli
from maskestra.data.schema import Field
from maskestra.heads import LinkHead, TagHead
from maskestra.training.folder import RunFolder


def used_labels(data, field="label"):
    """By text, the labels of training and validation together, and how many there are."""
    dialogues = [
        dialogue
        for side in ("train", "val")
        for subset in data.split.used[side]
        for dialogue, chosen in zip(subset.files.dialogues(), subset.dialogues, strict=True)
        if chosen
    ]
    return sorted((u.text, u[field]) for d in dialogues for u in d.utterances if u.get(field))


def labels_in(dialogues):
    return sorted(
        (u["text"], u["label"]) for d in dialogues for u in d["utterances"] if "label" in u
    )


def table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return str(path)


def test_the_later_files_label_wins_and_the_changes_are_counted(tmp_path, caplog):
    first = calls(20, seed=0)
    corrected = deepcopy(first)
    for dialogue in corrected[:7]:
        dialogue["utterances"][2]["label"] = "corrected"
    later = deepcopy(corrected)
    for dialogue in later:
        del dialogue["utterances"][5]["label"]
    files = [str(saved(first, tmp_path / "a.jsonl")), str(saved(later, tmp_path / "b.xlsx"))]
    assert used_labels(prepared(files)[1]) == labels_in(corrected)
    assert "20 dialogues are versions of others" in caplog.text
    assert '7 labels in "label" changed' in caplog.text


def test_a_later_label_of_a_whole_dialogue_wins_on_whichever_row_it_stands(tmp_path):
    def file(name, row, outcome):
        rows = [
            [d["id"], u["text"], outcome(d) if number == row else ""]
            for d in calls(12, seed=0)
            for number, u in enumerate(d["utterances"])
        ]
        return table(tmp_path / name, [["call", "text", "outcome"], *rows])

    files = [file("a.csv", 0, lambda d: "old"), file("b.csv", 3, lambda d: "xy"[int(d["id"]) % 2])]
    network, _ = prepared(files, {"tag": TagHead(field="outcome", level="dialogue")})
    assert network.heads["tag"].labels.names == ("x", "y")


def test_a_filtered_sheet_joins_its_dialogues(tmp_path):
    whole, rng = calls(20, seed=1, labels=""), Random(0)
    rows = [
        [d["id"], turn, d["utterances"][turn - 1]["text"], rng.choice("ab")]
        for d in whole
        for turn in (1, 5, 6, 11, 12)
    ]
    sheet = table(tmp_path / "sheet.csv", [["call", "turn", "text", "label"], *rows])
    _, data = prepared([str(saved(whole, tmp_path / "whole.csv")), sheet])
    assert used_labels(data) == sorted((text, label) for _, _, text, label in rows)
    sizes = [
        x.metadata.sizes[x.dialogues].tolist() for own in data.split.used.values() for x in own
    ]
    assert sum(sizes, []) == [12] * 20  # noqa: RUF017


def test_rows_on_either_side_of_a_gap_are_not_read_as_neighbours(tmp_path):
    """An utterance's label is the colour before it, which is not known after a gap."""
    rng = Random(0)

    def dialogues(count):
        for _ in range(count):
            turns = sorted(rng.sample(range(1, 16), 9))
            colours = {turn: rng.choice(["red", "blue"]) for turn in turns}
            said = [
                {"turn": n, "text": colours[n], "label": colours.get(n - 1, "unknown")}
                for n in turns
            ]
            yield {"id": sentence(rng), "utterances": said}

    settings = {"model__learning_rate": 0.02, "trainer__max_epochs": 8}
    run = tag(tmp_path, list(dialogues(300)), **settings)
    new = list(dialogues(50))
    results = list(run.model.predict(new))
    assert [len(d.utterances) for d in results] == [9] * 50
    assert maskestra.score(results)["label/accuracy"] > 0.97


@pytest.mark.parametrize("spelt", ["{}.0", "0{}", "{}"])
def test_a_numbered_code_scores_the_same_however_it_is_saved(spelt):
    said = [
        {"text": "a", "label": spelt.format(gold), "predicted": {"label": {"value": guess}}}
        for gold, guess in [(1, "1"), (2, "2"), (2, 2), (3, "1")]
    ]
    assert maskestra.score([{"utterances": said}])["label/accuracy"] == 0.75


def test_accepted_predictions_of_several_labels_score_one_and_train_the_same_labels(tmp_path):
    several = calls(12, seed=2, labels=[["a", "b"], ["b", "a"], ["b"]])
    run = tag(tmp_path / "run", several, model__learning_rate=0.02)
    rows = [[d["id"], u["text"], ""] for d in calls(6, seed=3) for u in d["utterances"]]
    new = table(tmp_path / "new.csv", [["call", "text", "label"], *rows])
    frame = maskestra.to_frame(run.model.predict(maskestra.read(new)))
    frame["label[]"] = frame["predicted_label[]"]
    assert frame["label[]"].str.contains(";").any()
    frame.to_csv(tmp_path / "accepted.csv")
    assert maskestra.score(tmp_path / "accepted.csv")["label/micro_f1"] == 1
    network, _ = prepared(str(tmp_path / "accepted.csv"))
    assert set(network.heads["tag"].labels.names) == {"a", "b"}


def test_lists_in_a_plain_column_are_refused(tmp_path):
    path = saved(calls(9, seed=0, labels=["a; b", "b; a", "c"]), tmp_path / "a.csv")
    with pytest.raises(InputError, match=r"looks like several.*label\[\]"):
        prepared(str(path))
    prepared(str(saved(calls(9, seed=0, labels=["yes; clearly", "no"]), path)))


def test_only_annotated_utterances_give_link_targets_and_scores(tmp_path):
    rows = [[1, n, f"line {n}", {3: "1", 5: "[]"}.get(n, "")] for n in range(1, 7)]
    path = table(tmp_path / "a.csv", [["call", "turn", "text", "parents[]"], *rows])
    (dialogue,) = maskestra.read(path)
    targets = batch_of(network_for([dialogue], {"link": LinkHead(distance=4)}), [dialogue]).targets
    assert targets["link"].index.tolist() == [2, 4]
    assert targets["link"].choices.probabilities.tolist() == [[0, 1, 0, 0], [0, 0, 0, 0]]

    previous = [{"source": n - 1, "target": n} for n in range(1, 6)]
    dialogue["predicted"] = {"links": [*previous, {"source": 0, "target": 2}]}
    scores = maskestra.score([dialogue])
    assert (scores["link/precision"], scores["link/recall"]) == (1 / 3, 1)


def test_a_second_fit_into_one_folder_is_refused_before_it_reads_anything(tmp_path):
    command = ["fit", "--config=tag", *TINY_FLAGS, "--data.train=absent.csv", f"--out={tmp_path}/a"]
    with RunFolder(tmp_path / "a").claimed(None, False):
        done = subprocess.run([sys.executable, "-m", "maskestra", *command], capture_output=True)
    assert done.returncode == 1 and b"still going" in done.stderr
    with pytest.raises(InputError, match="no such file"):
        cli.run(command)


def test_a_role_without_any_label_gets_no_prediction(tmp_path, caplog):
    dialogues = calls(12, seed=4)
    for utterance in (u for d in dialogues for u in d["utterances"] if u["role"] == "caller"):
        del utterance["label"]
    run = tag(tmp_path, dialogues)
    assert "they will get no prediction: caller" in caplog.text
    said = [u for d in run.model.predict(calls(3, seed=5)) for u in d.utterances]
    assert [bool(u.predicted) for u in said] == [u.role == "agent" for u in said]


def only_questions(count, seed):
    dialogues = calls(count, seed, labels="")
    for utterance in (u for d in dialogues for u in d["utterances"] if "?" in u["text"]):
        utterance["label"] = "question"
    return dialogues


def test_a_single_label_is_refused_with_the_way_to_mean_none(tmp_path):
    with pytest.raises(InputError, match=r"Every label .* is question.*--data\.blank=none"):
        tag(tmp_path / "run", only_questions(20, seed=0))
    assert not (tmp_path / "run").exists()


def test_blank_fills_coded_dialogues_only_and_holds_for_later_scores(tmp_path):
    coded, uncoded = only_questions(20, seed=0), calls(10, seed=1, labels="", first_id=100)
    coded[0]["utterances"][0]["label"] = "n/a"
    path = saved(coded + uncoded, tmp_path / "a.csv")
    _, data = prepared(str(path), blank="none")
    expected = [(u["text"], u.get("label", "none")) for d in coded for u in d["utterances"]]
    assert used_labels(data) == sorted(expected[1:])

    run = tag(tmp_path / "run", path, test=only_questions(8, seed=2), data__blank="none")
    assert support(run, "test") == 8 * 12
    sheet = saved(run.model.predict(only_questions(8, seed=2)), tmp_path / "result.xlsx")
    assert maskestra.score(sheet)["label/accuracy"] == run.metrics["test/tag/accuracy"]


def test_a_blank_in_a_later_file_is_no_correction(tmp_path):
    first = only_questions(20, seed=0)
    later = calls(20, seed=0, labels="")
    for dialogue in later:
        dialogue["utterances"][0]["label"] = "opening"
    files = [str(saved(x, tmp_path / f"{n}.csv")) for n, x in enumerate((first, later))]
    expected = [
        (u["text"], u.get("label", "none") if number else "opening")
        for d in first
        for number, u in enumerate(d["utterances"])
    ]
    assert used_labels(prepared(files, blank="none")[1]) == sorted(expected)


def test_blank_is_refused_where_nothing_could_obey_it(tmp_path):
    with pytest.raises(InputError, match=r"data\.blank"):
        tag(tmp_path, calls(5, seed=0), "pretrain", data__blank="none")


@pytest.mark.parametrize("marker", ["NA", "<NA>", "nan", "NULL"])
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_programs_word_for_an_empty_cell_is_refused_until_it_is_explained(tmp_path, marker, name):
    path = str(saved(calls(9, seed=0, labels=["a", "b", marker]), tmp_path / name))
    with pytest.raises(InputError, match=rf"has the label {marker} .*--data\.missing"):
        prepared(path)
    for missing, names in [([marker], {"a", "b"}), ([], {"a", "b", marker})]:
        schema = prepared(path, missing=missing)[0].recipe.schema
        assert set(schema[Field("label")].names) == names


def test_score_refuses_such_a_word_too(tmp_path, capsys):
    said = [{"text": "a", "label": x, "predicted": {"label": {"value": "a"}}} for x in ("a", "NA")]
    path = saved([{"utterances": said}], tmp_path / "a.csv")
    with pytest.raises(InputError, match="--missing"):
        cli.run(["score", str(path)])
    cli.run(["score", str(path), "--missing=[NA]", "--json"])
    assert '"label/accuracy": 1.0' in capsys.readouterr().out


def test_twelve_folders_with_a_file_of_one_name_are_twelve_dialogues(tmp_path):
    for dialogue in calls(12, seed=0):
        (tmp_path / "all" / dialogue["id"]).mkdir(parents=True)
        lines = "".join(f"{u['speaker']}: {u['text']}\n" for u in dialogue["utterances"])
        (tmp_path / "all" / dialogue["id"] / "transcript.txt").write_text(lines)
    run = tag(tmp_path / "run", tmp_path / "all", "pretrain", trainer__max_steps=1)
    assert run.metrics["dialogues"] == {"train": 9, "val": 3}
