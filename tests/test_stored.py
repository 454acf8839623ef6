"""What users have stored must open, and what others have stored must do no harm."""

import json
import os
import shutil
import socket
import sys
from pathlib import Path

import pytest
import torch
from planted import flat, metrics_of

import maskestra
from maskestra import InputError, cli


@pytest.fixture(autouse=True)
def format1(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("format1"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))


def assert_predicts_as_it_did(folder):
    found = list(maskestra.load(folder, "cpu").predict(maskestra.read("dialogues.jsonl")))
    expected = [*map(json.loads, Path("predictions.jsonl").read_text().splitlines())]
    assert flat(found) == pytest.approx(flat(expected), abs=1e-4)


def test_a_model_folder_and_dialogue_file_of_format_1():
    assert_predicts_as_it_did("model")


def test_a_checkpoint_of_format_1_is_scored_and_resumed(capsys):
    cli.run(["validate", "--config=config.yaml", "--model.init_from=model"])
    cli.run(["validate", "--config=config.yaml", "--ckpt_path=last.ckpt"])
    lines = [line for line in capsys.readouterr().out.splitlines() if "val/loss" in line]
    assert lines[0] == lines[1]
    resume = ["--ckpt_path=last.ckpt", "--trainer.max_epochs=3", "--out=run"]
    cli.run(["fit", "--config=config.yaml", *resume])
    assert metrics_of(Path("run"))["epoch"] == 3
    assert metrics_of(Path("run"))["val/loss"] < float(lines[0].split()[1])


@pytest.mark.parametrize(
    "name", ["config.json", "model.safetensors", "tokenizer.json", "references.jsonl"]
)
def test_a_truncated_model_folder(name):
    os.truncate(f"model/{name}", 100)
    with pytest.raises(InputError, match=r"^model (is damaged or incomplete|cannot be opened)"):
        maskestra.load("model")


def test_a_model_folder_that_has_lost_its_reference_texts():
    Path("model/references.jsonl").unlink()
    with pytest.raises(InputError, match="cannot be opened"):
        maskestra.load("model")


def test_a_truncated_checkpoint():
    os.truncate("last.ckpt", 5000)
    with pytest.raises(InputError, match=r"last\.ckpt is damaged or incomplete"):
        cli.run(["validate", "--config=config.yaml", "--ckpt_path=last.ckpt"])


class Payload:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_a_checkpoint_imports_and_calls_nothing_that_it_names(monkeypatch):
    Path("planted_module.py").write_text("open('ran', 'w')\nclass Thing: ...\n")
    monkeypatch.syspath_prepend(Path.cwd())
    named, saved = "planted_module.Thing", torch.load("last.ckpt")
    command = ["validate", "--config=config.yaml", "--ckpt_path=bad.ckpt"]
    settings = {"encoder": {"class_path": named}, "_instantiator": named, "_class_path": named}
    torch.save(
        saved | {"hyper_parameters": settings, "datamodule_hyper_parameters": settings}, "bad.ckpt"
    )
    cli.run(command)
    torch.save(saved | {"extra": Payload()}, "bad.ckpt")
    with pytest.raises(InputError, match="damaged"):
        cli.run(command)
    saved["maskestra"]["network"]["encoder"]["class"] = named
    torch.save(saved, "bad.ckpt")
    with pytest.raises(InputError, match="--plugin"):
        cli.run(command)
    assert not Path("ran").exists()
    assert "planted_module" not in sys.modules
