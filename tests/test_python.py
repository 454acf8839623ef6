"""Training and scoring from Python."""

import logging
import os
import random
import signal
import subprocess
import sys
import warnings
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import torch
from faults import Killed
from planted import TINY_FLAGS, echo_dialogues, metrics_of
from talk import TINY, calls, printed_metrics, saved, tag

import maskestra
from maskestra import InputError, cli
from maskestra.model.folder import load_model


def weights(run):
    return (run / "model/model.safetensors").read_bytes()


def test_from_a_frame_to_a_model_a_score_and_a_frame(tmp_path):
    labelled, new = (maskestra.to_frame(echo_dialogues(n, seed)) for n, seed in [(200, 0), (20, 1)])
    settings = TINY | {"model.learning_rate": 0.01, "trainer.max_epochs": 8}
    run = maskestra.fit("tag", train=labelled, out=tmp_path, overrides=settings)
    results = list(run.model.predict(maskestra.read(new)))
    frame = maskestra.to_frame(results)
    assert run.folder == tmp_path and run.metrics["val/tag/accuracy"] > 0.95
    assert maskestra.score(results)["label/accuracy"] > 0.95
    assert list(frame["text"]) == list(new["text"])
    assert (frame["predicted_label"] == new["label"]).mean() > 0.95


def test_every_way_of_giving_the_data_trains_the_model_of_the_command_line(tmp_path, capsys):
    dialogues = calls(12, seed=0)
    path = saved(dialogues, tmp_path / "calls.csv")
    flags = [*TINY_FLAGS, "--trainer.max_epochs=1", f"--data.train={path}", f"--out={tmp_path}/cli"]
    cli.run(["fit", "--config=tag", *flags])
    ways = [path, str(path), [{"path": path}], maskestra.to_frame(dialogues), dialogues]
    for number, given in enumerate([*ways, maskestra.read(path)]):
        run = tag(tmp_path / str(number), given)
        assert weights(run.folder) == weights(tmp_path / "cli")

    results = saved(run.model.predict(calls(4, seed=1)), tmp_path / "results.jsonl")
    capsys.readouterr()
    cli.run(["score", str(results), "--json"])
    assert maskestra.score(maskestra.read(results)) == printed_metrics(capsys.readouterr().out)


def state_of_the_process():
    loggers = [logging.getLogger(name) for name in ("", "maskestra", "pytorch_lightning")]
    return {
        "random": (
            random.getstate(),
            np.random.get_state()[1].tolist(),
            torch.get_rng_state().tolist(),
        ),
        "logging": [(log.level, list(log.handlers), log.propagate) for log in loggers],
        "process": (Path.cwd(), dict(os.environ), list(sys.argv), list(warnings.filters)),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "torch": (torch.get_num_threads(), torch.is_grad_enabled()),
    }


@pytest.mark.parametrize("fails", [False, True])
def test_fit_leaves_its_arguments_and_the_process_as_they_were(tmp_path, fails):
    dialogues, frame = calls(8, seed=0), maskestra.to_frame(calls(8, seed=1))
    overrides = TINY | {"model.heads.tag.roles": ["agent"], "data.missing": ["x"]}
    overrides |= {"monitor": "val/nothing"} if fails else {}
    copies, before = deepcopy((dialogues, frame, overrides)), state_of_the_process()
    try:
        maskestra.fit("tag", train=dialogues, val=frame, out=tmp_path, overrides=overrides)
    except InputError:
        assert fails
    assert state_of_the_process() == before
    assert (dialogues, overrides) == (copies[0], copies[2]) and frame.equals(copies[1])


def test_a_finished_run_is_replaced_only_when_asked_and_other_files_stay(tmp_path):
    first = tag(tmp_path, calls(8, seed=0)).metrics
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="overwrite=True"):
        tag(tmp_path, calls(9, seed=1))
    with pytest.raises(InputError, match="no target"):
        tag(tmp_path, calls(9, seed=1, labels=""), overwrite=True)
    assert metrics_of(tmp_path) == first
    assert sum(tag(tmp_path, calls(9, seed=1), overwrite=True).metrics["dialogues"].values()) == 9
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert len(list(tmp_path.glob("events*"))) == 1


def test_a_run_on_a_frame_resumes_and_validates_without_the_frame(tmp_path, capsys):
    frame, run = maskestra.to_frame(calls(20, seed=0)), tmp_path / "run"
    unbroken = tag(tmp_path / "unbroken", frame, trainer__max_epochs=2)
    kill = {"class_path": "faults.Fault", "init_args": {"hook": "on_train_epoch_start", "count": 2}}
    with pytest.raises(Killed):
        tag(run, frame, trainer__max_epochs=2, trainer__callbacks=[kill])
    given = [f"--config={run}/config.yaml", f"--ckpt_path={run}/checkpoints/last.ckpt"]
    cli.run(["fit", *given, "--trainer.callbacks=[]"])
    assert weights(run) == weights(unbroken.folder)
    capsys.readouterr()
    cli.run(["validate", f"--out={run}"])
    expected = pytest.approx(unbroken.metrics["val/loss"], abs=1e-4)
    assert printed_metrics(capsys.readouterr().out)["val/loss"] == expected


SCRIPT = """
import maskestra, talk
open("ran", "a").write("once")
frame = maskestra.to_frame(talk.calls(30, seed=0))
exact = {"model__encoder__dropout": 0, "model__heads__tag__dropout": 0}
exact["test"] = talk.calls(9, seed=1)
one = talk.tag("one", frame, **exact)
two = talk.tag("two", frame, trainer__devices=2, **exact)
assert two.figures.keys() == one.figures.keys()
assert all(abs(x - one.figures[name]) < 1e-4 for name, x in two.figures.items())
"""


def test_several_devices_do_not_run_the_callers_script_again(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    paths = {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, env=os.environ | paths, check=True)
    assert (tmp_path / "ran").read_text() == "once"
    one, two = (load_model(tmp_path / name / "model").state_dict() for name in ("one", "two"))
    torch.testing.assert_close(two, one, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"config": "nothing"}, "neither a file nor a shipped config"),
        ({"config": 3}, "name or the path of a config"),
        ({"train": 3}, "train: expected"),
        ({"train": []}, "train is empty"),
        ({"train": [{"text": "no utterances"}]}, '"utterances"'),
        ({"train": None}, "There is no data"),
        ({"out": 3}, "out: expected"),
        ({"overrides": ["a"]}, "overrides: expected"),
        ({"overrides": {"model.heads.tag.feild": "act"}}, "feild"),
        ({"overrides": {"trainer.max_epochs": "many"}}, "max_epochs"),
        ({"overrides": {"trainer.callbacks": [object()]}}, "plain values"),
        ({"overrides": {"trainer.strategy": "ddp_notebook"}}, "Leave it out"),
        ({"overrides": {"trainer.devices": "some"}}, "devices"),
        ({"overrides": {"trainer.max_time": "soon"}}, "not a valid duration"),
    ],
)
def test_a_wrong_argument_is_an_input_error_and_leaves_no_folder(tmp_path, arguments, message):
    given = {"config": "tag", "train": calls(6, seed=0), "out": tmp_path / "runs/a"} | arguments
    if given["config"] == "tag" and isinstance(given.setdefault("overrides", {}), dict):
        given["overrides"] = given["overrides"] | {"model.encoder.checkpoint": None}  # offline
    with pytest.raises(InputError, match=message):
        maskestra.fit(given.pop("config"), **given)
    assert not list(tmp_path.iterdir())


def test_a_notebook_gets_a_bar_of_plain_text_and_a_line_an_epoch(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    tag(tmp_path, calls(8, seed=0), trainer__enable_progress_bar=True, trainer__max_epochs=2)
    shown = capsys.readouterr().err
    assert "\repoch 2" in shown and shown.count("val/tag/accuracy") == 3  # and the report
