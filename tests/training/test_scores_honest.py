"""No figure includes a label that the model was trained on."""

import shutil
from copy import deepcopy
from pathlib import Path

import pandas
import pytest
from planted import echo_dialogues, hearings, prepared
from talk import calls, marks, printed_metrics, saved, support, tag

import maskestra
from maskestra import InputError, cli
from maskestra.dialogue import Dialogue
from maskestra.formats.units import recut
from maskestra.weak.attacher import Attacher

LABELLED, FRESH = calls(30, seed=0), calls(10, seed=1)
MEMORISE = {"model__learning_rate": 0.02, "trainer__max_epochs": 12, "grace_steps": 10_000}
MEMORISE |= {"model__heads__tag__dropout": 0, "model__encoder__hidden": 32}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("honest")
    saved(LABELLED, folder / "labelled.csv")
    saved(FRESH, folder / "fresh.csv")
    return folder


@pytest.fixture(scope="module")
def run(folder, private_cache):
    """It has learnt its random labels by heart."""
    return tag(folder / "run", folder / "labelled.csv", **MEMORISE)


def trained_on(run):
    return [own[0] == "label" for own in marks(run.model.predict(LABELLED))]


def command(capsys, *words):
    capsys.readouterr()
    cli.run([*map(str, words)])
    return printed_metrics(capsys.readouterr().out)


def sides_texts(data):
    return [
        {
            " ".join(u.text for u in dialogue.utterances)
            for subset in data.split.used[side]
            for dialogue, chosen in zip(subset.files.dialogues(), subset.dialogues, strict=True)
            if chosen
        }
        for side in ("train", "val")
    ]


def test_a_sheet_of_dialogues_without_ids_or_with_clashing_ones_makes_no_second_copy(run, tmp_path):
    nameless = [{"utterances": dialogue["utterances"]} for dialogue in calls(20, seed=2)]
    files = [saved(nameless, tmp_path / "a.jsonl"), saved(calls(20, seed=3), tmp_path / "b.csv")]
    files.append(saved(calls(20, seed=4), tmp_path / "also-from-1.csv"))
    sheet = saved(run.model.predict(maskestra.read(files)), tmp_path / "sheet.csv")
    _, data = prepared([*map(str, files), str(sheet)])
    train, val = sides_texts(data)
    assert not train & val and len(train | val) == 60
    assert sum(x.dialogues.sum() for own in data.split.used.values() for x in own) == 60


def test_the_split_is_the_same_under_other_ids_and_in_another_order(tmp_path):
    renumbered = [d | {"id": f"x{n}"} for n, d in enumerate(reversed(LABELLED))]
    files = saved(LABELLED, tmp_path / "a.jsonl"), saved(renumbered, tmp_path / "b.xlsx")
    first, second = (sides_texts(prepared(str(file))[1]) for file in files)
    assert first == second


@pytest.mark.parametrize("seed", range(10))
def test_enough_is_held_out_of_thirty_dialogues(tmp_path, seed):
    path = str(saved(calls(30, seed), tmp_path / "a.jsonl"))
    assert len(sides_texts(prepared(path)[1])[1]) == 8
    assert 3 <= len(sides_texts(prepared(path, holdout=0.1)[1])[1]) <= 6


@pytest.mark.parametrize("name", ["result.jsonl", "result.csv", "result.xlsx"])
def test_score_leaves_out_and_counts_the_labels_that_were_trained_on(
    run, folder, tmp_path, capsys, caplog, name
):
    results = list(run.model.predict(LABELLED))
    right = [u.predicted["label"]["value"] == u["label"] for d in results for u in d.utterances]
    assert sum(right) / len(right) > 0.55  # which would be the score, if nothing were left out

    command(
        capsys, "predict", run.folder / "model", folder / "labelled.csv", "--out", tmp_path / name
    )
    scores = command(capsys, "score", tmp_path / name, "--json")
    assert scores["label/accuracy"] == run.metrics["val/tag/accuracy"] < 0.4
    assert f'{22 * 12} of 360 labels in "label" are left out' in caplog.text


def test_the_marks_survive_a_sheet_that_is_sorted_and_filtered(run, tmp_path):
    frame = maskestra.to_frame(run.model.predict(LABELLED))
    kept = frame.sort_values("predicted_label_probability").head(200)
    kept.to_excel(tmp_path / "kept.xlsx", index=False)
    unseen = kept[kept["predicted_label_seen"] != "label"]
    expected = (unseen["label"] == unseen["predicted_label"]).mean()
    assert maskestra.score(pandas.read_excel(tmp_path / "kept.xlsx"))["label/accuracy"] == expected


@pytest.mark.parametrize("unit", ["sentence", "turn"])
def test_a_trained_label_is_known_in_another_unit_with_a_typo_and_without_its_id(run, unit):
    changed = []
    for raw in deepcopy(LABELLED):
        raw["utterances"][4]["text"] = "x" + raw["utterances"][4]["text"]
        changed.append(recut(Dialogue.parse({"utterances": raw["utterances"]}, ""), unit))
    found = [set(own) for own in marks(run.model.predict(changed))]
    assert found == [{"label" if trained else "validation"} for trained in trained_on(run)]


def test_only_labels_count_as_seen_one_utterance_at_a_time(tmp_path):
    partly = deepcopy(LABELLED)
    for dialogue in partly:
        for utterance in dialogue["utterances"][1::2]:
            del utterance["label"]
    run = tag(tmp_path, partly, val=FRESH, test=LABELLED)
    assert marks(run.model.predict(LABELLED)) == [["label", "text"] * 6] * 30
    assert (support(run, "test"), run.metrics["left_out"]) == (180, {"test/label": 180})
    assert {x for own in marks(run.model.predict(calls(5, seed=9))) for x in own} == {"no"}


def test_text_that_was_only_pretrained_on_is_reported_and_scored(tmp_path, caplog):
    base = tag(tmp_path / "base", FRESH, "pretrain", val=calls(2, seed=7), trainer__max_steps=1)
    run = tag(tmp_path / "run", LABELLED, test=FRESH, model__init_from=base.folder / "model")
    assert support(run, "test") == 120
    assert '120 of 120 labels in "label" are on text that the model has read' in caplog.text


def test_a_model_passes_on_what_it_has_seen(run, tmp_path):
    start = {"model__init_from": run.folder / "model", "model__encoder__hidden": 32}
    child = tag(tmp_path / "child", FRESH, **start)
    assert trained_on(child) == trained_on(run)
    again = tag(tmp_path / "again", LABELLED + calls(20, seed=5), data__holdout=0.3, **start)
    held_out = [own[0] == "validation" for own in marks(again.model.predict(LABELLED))]
    assert not any(held and seen for held, seen in zip(held_out, trained_on(run), strict=True))


def test_a_test_file_loses_what_training_has_and_is_refused_if_that_is_all(folder, tmp_path):
    files = [folder / "labelled.csv", folder / "fresh.csv"]
    run = tag(tmp_path / "run", files[0], val=calls(3, seed=6), test=files)
    assert (support(run, "test"), run.metrics["left_out"]) == (120, {"test/label": 360})
    with pytest.raises(InputError, match="trained on all its 360 labels"):
        tag(tmp_path / "other", files[0], val=calls(3, seed=6), test=files[0])


def test_given_validation_data_is_never_trained_on(tmp_path, caplog):
    renamed = [dialogue | {"id": f"v{dialogue['id']}"} for dialogue in LABELLED[:5]]
    run = tag(tmp_path / "some", LABELLED, val=renamed + FRESH)
    assert (run.metrics["dialogues"], support(run)) == ({"train": 25, "val": 15}, 180)
    assert "5 dialogues are also in data.val" in caplog.text
    assert tag(tmp_path / "all", LABELLED, val=LABELLED).metrics["dialogues"] == {
        "train": 22,
        "val": 8,
    }


@pytest.mark.parametrize("model", ["--out={}", "--ckpt_path={}/checkpoints/last.ckpt"])
def test_validate_and_test_use_the_runs_own_split_though_the_file_has_grown(
    tmp_path, capsys, model
):
    path = saved(LABELLED, tmp_path / "labelled.csv")
    run = tag(tmp_path / "run", path, data__test_holdout=0.2)
    saved([d | {"id": f"n{n}"} for n, d in enumerate(FRESH + LABELLED)], path)
    for name, side in [("validate", "val"), ("test", "test")]:
        found = command(capsys, name, model.format(run.folder), "--trainer.precision=32")
        assert found[f"{side}/loss"] == pytest.approx(run.metrics[f"{side}/loss"], abs=1e-4)


def test_another_split_than_the_runs_is_refused(run, folder):
    flags = [f"--out={run.folder}", f"--data.train={folder}/labelled.csv"]
    with pytest.raises(InputError, match=r"data\.test_holdout is 0\.2, but the run had 0\.0"):
        cli.run(["test", *flags, "--data.test_holdout=0.2"])
    with pytest.raises(InputError, match="held no dialogues out"):
        cli.run(["test", *flags])


@pytest.mark.parametrize("setting", [{"data__missing": ["-"]}, {"data__unit": "sentence"}])
def test_the_runs_reading_settings_hold_for_test_predict_and_score(tmp_path, capsys, setting):
    train, test = (saved(calls(20, n, labels="ab-"), tmp_path / f"{n}.csv") for n in (1, 2))
    run = tag(tmp_path / "run", train, test=test, **setting)
    moved = shutil.copytree(run.folder / "model", tmp_path / "moved")
    expected = pytest.approx(run.metrics["test/tag/accuracy"], abs=1e-4)
    for model in (f"--out={run.folder}", f"--model.init_from={moved}"):
        assert (
            command(capsys, "test", model, f"--data.test={test}")["test/tag/accuracy"] == expected
        )
    command(capsys, "predict", moved, test, "--out", tmp_path / "result.csv")
    assert command(capsys, "score", tmp_path / "result.csv")["label/accuracy"] == expected
    plain = ["--data.missing=[]", "--data.unit=none", f"--data.test={test}"]
    assert command(capsys, "test", f"--out={run.folder}", *plain)["test/tag/accuracy"] != expected


@pytest.mark.parametrize("viterbi", [False, True])
def test_validation_decodes_a_chain_over_the_whole_dialogue_as_predict_does(tmp_path, viterbi):
    """Labels alternate and the text says nothing, so a window alone cannot know the phase."""

    def alternating(count, seed):
        for dialogue in echo_dialogues(count, seed, length=61):
            for number, utterance in enumerate(dialogue["utterances"]):
                utterance["label"] = "xy"[number % 2]
            yield dialogue

    settings = {
        "data__window": 8,
        "model__heads__tag__viterbi": viterbi,
        "model__learning_rate": 0.03,
    }
    run = tag(tmp_path, list(alternating(30, 0)), val=list(alternating(9, 1)), **settings)
    scores = maskestra.score(run.model.predict(alternating(9, 1)))
    names = ("accuracy", "micro_f1", "macro_f1", "kappa", "kappa_low", "kappa_high")
    assert scores == {f"label/{m}": run.metrics[f"val/tag/{m}"] for m in names}


def test_a_comparison_leaves_out_what_either_model_has_seen(run, tmp_path, capsys, caplog):
    other = tag(tmp_path / "other", FRESH)
    new = calls(8, seed=8)
    files = [
        saved(x.model.predict(LABELLED + FRESH + new), tmp_path / f"{n}.csv")
        for n, x in enumerate((run, other))
    ]
    found = command(capsys, "score", files[0], "--compare", files[1], "--json")["label/accuracy"]
    unseen = [
        dialogue
        for dialogue in LABELLED + FRESH + new
        if all(marks(x.model.predict([dialogue]))[0][0] != "label" for x in (run, other))
    ]
    expected = [maskestra.score(x.model.predict(unseen))["label/accuracy"] for x in (run, other)]
    assert [found["first"], found["second"]] == pytest.approx(expected)
    assert f"{(48 - len(unseen)) * 12} of 576 labels" in caplog.text


@pytest.mark.parametrize("name", ["result.jsonl", "result.csv"])
def test_summaries_references_and_links_are_left_out_too(tmp_path, caplog, name):
    heads = {"summary": {"class_path": "SummaryHead", "init_args": {"most_tokens": 4}}}
    heads |= {"reference": "ReferenceHead", "link": "LinkHead"}
    settings = {"model__heads": heads, "monitor": "val/loss", "trainer__max_steps": 1}
    dialogues = hearings(12)
    run = tag(tmp_path / "run", dialogues[:8], val=dialogues[8:], **settings)
    scores = maskestra.score(saved(run.model.predict(dialogues), tmp_path / name))
    for metric in ("summary/rouge1", "reference/f1", "link/f1", "link/f1_with_root"):
        assert scores[metric] == pytest.approx(run.metrics[f"val/{metric}"])
    links = sum(len(dialogue.utterances) for dialogue in dialogues[:8])
    for count, field in [(8, "summary"), (8, "references"), (links, "links")]:
        assert (
            f"{count} of " in caplog.text.partition(f'"{field}" are left out')[0].splitlines()[-1]
        )


def test_links_that_tuned_a_label_model_are_left_out_after_saving_too(tmp_path):
    dialogues = hearings(12)
    tuned = Attacher(dev=dialogues[:6])
    list(tuned.attach(dialogues))
    tuned.save(tmp_path / "labels.json")
    results = list(maskestra.attach(dialogues, label_model=tmp_path / "labels.json"))
    assert maskestra.score(results) == maskestra.score(results[6:])
    assert [set(d.predicted["links_seen"]) for d in results] == [{"label"}] * 6 + [{"no"}] * 6


def test_a_model_of_rules_is_tested_on_gold_links_and_not_on_the_rules(tmp_path):
    dialogues = list(maskestra.attach(hearings(16), distance=1))
    settings = {
        "model__heads": {"link": {"class_path": "LinkHead", "init_args": {"targets": "soft"}}}
    }
    run = tag(tmp_path, dialogues[:10], "badene/soft", test=hearings(16)[10:], **settings)
    scores = maskestra.score(run.model.predict(hearings(16)[10:]))
    assert run.metrics["test/link/f1"] == pytest.approx(scores["link/f1"])


def test_score_says_that_a_model_of_format_1_has_no_digests(caplog):
    stored = Path(__file__).parents[1] / "format1"
    results = maskestra.load(stored / "model").predict(maskestra.read(stored / "dialogues.jsonl"))
    assert maskestra.score(results)["label/accuracy"] > 0
    assert "cannot be checked" in caplog.text and "keeps no digests" in caplog.text


def test_a_run_holds_digests_and_no_text(run):
    stored = b"".join(file.read_bytes() for file in run.folder.rglob("*") if file.is_file())
    said = [u["text"] for d in LABELLED for u in d["utterances"] if len(u["text"]) > 20]
    assert said and not any(text.encode() in stored for text in said)
