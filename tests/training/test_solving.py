"""Few labels: the default tagger is solved and cross-validated, and its figures are honest."""

import shutil
from random import Random

import numpy as np
import pytest
from planted import COLOURS, echo_dialogues
from sklearn.metrics import cohen_kappa_score
from talk import calls, printed_metrics, saved, sentence, support

import maskestra
from maskestra import InputError, cli
from maskestra.layers.features.states import CheckpointStates
from maskestra.training.solving import validation

QUIET = {
    "trainer.enable_progress_bar": False,
    "trainer.accelerator": "cpu",
    "trainer.precision": 32,
}


def solve(out, train, val=None, test=None, **overrides):
    """Without a checkpoint, unless one is named. A double underscore stands for a dot."""
    settings = QUIET | {"model.encoder.checkpoint": None}
    settings |= {name.replace("__", "."): value for name, value in overrides.items()}
    return maskestra.fit("tag", train=train, val=val, test=test, out=out, overrides=settings)


def coloured(count, seed, size=12, labelled=1.0):
    """An utterance's label is the colour that it names. Only agents have one."""
    rng = Random(seed)
    dialogues = calls(count, seed, size, labels=None)
    for utterance in (u for dialogue in dialogues for u in dialogue["utterances"]):
        colour = rng.choice(COLOURS)
        utterance["text"] = f"{sentence(rng)} It is {colour}, quite {colour}."
        if utterance["role"] == "agent" and rng.random() < labelled:
            utterance["label"] = colour
    return dialogues


def out_of_fold(run):
    dialogues = maskestra.read(run.folder / "out_of_fold.jsonl")
    return [u for dialogue in dialogues for u in dialogue.utterances if u.predicted]


def test_it_trains_on_every_label_and_scores_each_once_out_of_fold(tmp_path, capsys):
    train = coloured(30, 0, labelled=0.5)
    count = sum("label" in u for dialogue in train for u in dialogue["utterances"])
    run = solve(tmp_path, train, test=coloured(10, 1))
    assert run.metrics["dialogues"] == {"train": 30, "test": 10}
    assert support(run) == len(out_of_fold(run)) == count
    assert run.metrics["val/tag/kappa"] > 0.9 and run.metrics["test/tag/kappa"] > 0.9
    for utterance in next(run.model.predict(train)).utterances:
        assert bool(utterance.predicted) == (utterance.role == "agent")
        assert "label" not in utterance or utterance.predicted["label"]["seen"] == "label"

    cli.run(["validate", f"--out={tmp_path}"])
    printed = printed_metrics(capsys.readouterr().out)
    assert printed["val/tag/kappa_low"] == pytest.approx(run.metrics["val/tag/kappa_low"], abs=1e-4)
    run.report()
    report = " ".join(capsys.readouterr().err.split())
    assert all(words in report for words in ("95% interval", "precision", "5-fold", "half the"))


@pytest.mark.parametrize(("count", "size"), [(40, 10), (1, 400)])
def test_random_labels_score_at_chance_with_unsure_probabilities(tmp_path, count, size):
    runs = [solve(tmp_path / str(seed), calls(count, seed, size)) for seed in range(4)]
    assert abs(np.mean([run.metrics["val/tag/kappa"] for run in runs])) < 0.05  # 3 standard errors
    run = runs[0]
    found = out_of_fold(run)
    gold, predicted = zip(
        *((u["label"], u.predicted["label"]["value"]) for u in found), strict=True
    )
    assert run.metrics["val/tag/kappa"] == pytest.approx(cohen_kappa_score(gold, predicted))
    assert maskestra.score(run.folder / "out_of_fold.jsonl")["label/kappa"] == pytest.approx(
        run.metrics["val/tag/kappa"]
    )
    assert np.mean([u.predicted["label"]["probability"] for u in found]) < 0.33


@pytest.mark.parametrize("group_by", [None, "clinic"])
def test_a_label_that_only_names_its_dialogue_or_group_is_not_rewarded(tmp_path, group_by):
    rng, dialogues = Random(0), calls(40, 4, 6)
    for number, dialogue in enumerate(dialogues):
        if not group_by or number % 2 == 0:
            name, label = sentence(rng), rng.choice("ab")
        dialogue["clinic"] = name
        for utterance in dialogue["utterances"]:
            utterance.update(text=f"{name} {utterance['text']}", label=label)
    run = solve(tmp_path, dialogues, data__group_by=group_by)
    assert run.metrics["val/tag/kappa"] < 0.4


def test_one_large_dialogue_among_small_ones_is_cut_into_stretches(tmp_path, monkeypatch):
    found, deal = [], validation.folds_of
    monkeypatch.setattr(validation, "folds_of", lambda *x: found.extend(deal(*x)) or found)
    solve(tmp_path, calls(1, 5, 200) + calls(8, 6, 2, first_id=2))
    assert sorted(np.concatenate(found)) == list(range(216))
    assert len(found) == 5 and max(map(len, found)) <= 72


def test_given_validation_data_is_scored_and_never_trained_on(tmp_path):
    val = coloured(10, 1)
    for utterance in (u for dialogue in val for u in dialogue["utterances"] if "label" in u):
        utterance["label"] = COLOURS[COLOURS.index(utterance["label"]) - 1]
    run = solve(tmp_path / "given", coloured(20, 0), val=val)
    assert run.metrics["val/tag/accuracy"] < 0.1
    held = solve(tmp_path / "held", coloured(20, 0), data__holdout=0.25)
    assert held.metrics["dialogues"]["val"] >= 5 and held.metrics["val/tag/accuracy"] > 0.9


def test_the_previous_utterance_can_decide(tmp_path):
    run = solve(tmp_path, list(echo_dialogues(25, 0)), test=list(echo_dialogues(10, 1)))
    assert run.metrics["test/tag/accuracy"] > 0.95


def test_a_label_seen_once_can_be_given_and_three_labels_are_enough_to_run(tmp_path):
    train = coloured(20, 0)
    train[0]["utterances"][0].update(text="Objection, your honour!", role="agent", label="rare")
    run = solve(tmp_path / "once", train)
    new = {"utterances": [{"role": "agent", "text": "Objection, your honour!"}]}
    assert next(run.model.predict([new])).utterances[0].predicted["label"]["value"] == "rare"
    assert run.metrics["per_label"]["val/tag"]["rare"]["recall"] == 0

    lines = zip(["Why?", "Because.", "How?"], "aba", strict=True)
    tiny = solve(tmp_path / "tiny", [{"utterances": [{"text": x, "label": y} for x, y in lines]}])
    assert tiny.metrics["val/tag/kappa_high"] - tiny.metrics["val/tag/kappa_low"] > 0.5


def test_several_labels_an_utterance(tmp_path):
    def painted(count, seed):
        rng, dialogues = Random(seed), calls(count, seed, 8, labels=None)
        for utterance in (u for dialogue in dialogues for u in dialogue["utterances"]):
            utterance["label"] = [colour for colour in COLOURS if rng.random() < 0.3]
            utterance["text"] += " " + " and ".join(utterance["label"])
        return dialogues

    run = solve(tmp_path, painted(30, 0), test=painted(10, 1))
    assert run.metrics["val/tag/kappa"] > 0.9 and run.metrics["test/tag/accuracy"] > 0.9


@pytest.mark.parametrize("limit", [4000, 0])
def test_labels_of_whole_dialogues(tmp_path, limit):
    def about(count, seed):
        rng, dialogues = Random(seed), calls(count, seed, 5, labels=None)
        for dialogue in dialogues:
            dialogue["label"] = rng.choice(COLOURS)
            for utterance in rng.sample(dialogue["utterances"], 3):
                utterance["text"] += f" It is {dialogue['label']}."
        return dialogues

    settings = {"model__heads__tag__level": "dialogue", "solve_up_to": limit}
    settings |= {
        "trainer__max_epochs": 4,
        "model__encoder__context": 8,
        "model__learning_rate": 0.01,
    }
    run = solve(tmp_path / "run", about(80, 0), test=about(30, 1), **settings)
    assert run.metrics["test/tag/accuracy"] > 0.85
    with pytest.raises(InputError):
        solve(tmp_path / "one", about(1, 0), **settings)


def test_gaps_and_old_predictions_do_not_reach_the_out_of_fold_file(tmp_path):
    train = coloured(20, 0)
    for dialogue in train:
        for turn, utterance in enumerate(dialogue["utterances"]):
            utterance.update(turn=turn, predicted={"label": {"value": "stale", "seen": "label"}})
        del dialogue["utterances"][2:4]
    found = out_of_fold(solve(tmp_path, train))
    assert np.mean([u["label"] == u.predicted["label"]["value"] for u in found]) > 0.95


def test_a_second_fit_reads_no_text_again_and_the_model_needs_no_checkpoint(
    tmp_path, checkpoint, monkeypatch
):
    own = shutil.copytree(checkpoint("bert"), tmp_path / "checkpoint")
    read, plain = [], CheckpointStates._read
    monkeypatch.setattr(CheckpointStates, "_read", lambda self, x: read.extend(x) or plain(self, x))
    more, fewer = coloured(20, 7), coloured(20, 7)
    for dialogue in fewer[10:]:
        dialogue["utterances"] = [{**u, "label": None} for u in dialogue["utterances"]]
    solve(tmp_path / "first", fewer, model__encoder__checkpoint=own)
    assert len(read) == 240
    run = solve(tmp_path / "second", more, model__encoder__checkpoint=own)
    assert len(read) == 240

    tested = solve(tmp_path / "third", more, test=coloured(5, 8), model__encoder__checkpoint=own)
    shutil.rmtree(own)
    scores = maskestra.score(run.model.predict(coloured(5, 8)))
    assert scores["label/kappa"] == tested.metrics["test/tag/kappa"] > 0.5


def test_a_pretrained_model_is_one_more_frozen_source(tmp_path, pretrained, court):
    base = shutil.copytree(pretrained / "model", tmp_path / "base")
    dialogues = list(maskestra.read(court / "hearings.jsonl"))[:20]
    dialogues[0].utterances[0]["role"] = "a role that it never had"
    run = solve(tmp_path / "run", dialogues[:15], test=dialogues[15:], model__init_from=base)
    saved_words = maskestra.model.folder.load_model(base).encoder.words.weight
    shutil.rmtree(base)
    network = run.model.network
    assert network.encoder.pretrained.encoder.words.weight.equal(saved_words)
    assert network.heads["tag"].linear.pretrained_in_context.any()
    scores = maskestra.score(run.model.predict(dialogues[15:]))
    assert scores["label/kappa"] == run.metrics["test/tag/kappa"] > 0.5


def test_labels_that_an_earlier_tagger_learnt_are_not_scored(tmp_path):
    old, new = calls(10, 0), calls(10, 1, first_id=11)
    first = solve(tmp_path / "first", old)
    second = solve(tmp_path / "second", old + new, model__init_from=first.folder / "model")
    assert support(second) == 120
    with pytest.raises(InputError, match="trained on every label"):
        solve(tmp_path / "third", old, model__init_from=first.folder / "model")


def test_beyond_the_limit_it_trains_on_one_split_and_resumes_exactly(tmp_path, checkpoint):
    train = saved(list(echo_dialogues(60, 0)), tmp_path / "train.jsonl")
    settings = {"solve_up_to": 500, "model__encoder__checkpoint": checkpoint("bert")}
    settings |= {"model__encoder__context": 8, "model__learning_rate": 0.01}
    whole = solve(tmp_path / "whole", train, trainer__max_epochs=2, **settings)
    assert "cross_validation" not in whole.metrics and whole.metrics["val/tag/accuracy"] > 0.9

    solve(tmp_path / "parts", train, trainer__max_epochs=1, **settings)
    last = tmp_path / "parts/checkpoints/last.ckpt"
    resumed = solve(tmp_path / "parts", train, trainer__max_epochs=2, ckpt_path=last, **settings)
    assert resumed.figures == whole.figures

    both = solve(tmp_path / "two", train, trainer__max_epochs=2, trainer__devices=2, **settings)
    assert both.metrics["val/tag/accuracy"] > 0.9


def test_a_job_script_with_devices_and_a_checkpoint_gives_the_same_model_twice(tmp_path):
    settings = {"trainer__devices": 2, "ckpt_path": tmp_path / "checkpoints/last.ckpt"}
    first = solve(tmp_path, calls(10, 0), **settings)
    weights = (tmp_path / "model/model.safetensors").read_bytes()
    assert solve(tmp_path, calls(10, 0), **settings).figures == first.figures
    assert (tmp_path / "model/model.safetensors").read_bytes() == weights


@pytest.mark.parametrize(
    ("flag", "advice"),
    [
        ("--model.encoder.hidden=16", "--model.encoder=HBLSTMCRF before it"),
        ("--model.encoder.dropout=0.3", "--model.encoder=HBLSTMCRF before it"),
        ("--model.heads.word=WordHead", "Add --model.encoder=HBLSTMCRF"),
        ("--model.encoder.checkpoint=./absent", "--model.encoder.checkpoint=null"),
    ],
)
def test_what_the_default_encoder_cannot_do_is_refused_with_advice(tmp_path, flag, advice):
    train = saved(calls(10, 0), tmp_path / "train.jsonl")
    with pytest.raises(InputError, match=advice):
        cli.run(["fit", "--config=tag", f"--data.train={train}", flag, f"--out={tmp_path}/run"])
    assert not (tmp_path / "run").exists()


def test_an_encoder_that_is_named_before_the_config_is_kept(capsys):
    with pytest.raises(SystemExit):
        cli.run(["fit", "--model.encoder=BiLSTM", "--config=tag", "--print_config"])
    assert "BiLSTM" in capsys.readouterr().out
