"""The peers that run in a process and an environment of their own: SetFit and release 0.1.0."""

import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from few_labels.draws import keeping_labels

import maskestra


def setfit(python, checkpoint, training, test):
    def work(folder):
        script = Path(__file__).with_name("setfit_peer.py")
        files = ["train.jsonl", "test.jsonl", "out.jsonl"]
        output = _run([python, script, checkpoint, *files], folder)
        return json.loads(output.splitlines()[-1])["seconds"]

    return _through_files(work, training, test)


def release(command, training, test):
    def work(folder):
        began = perf_counter()
        _run([command, "fit", "--config=tag", "--data.train=train.jsonl", "--out=run"], folder)
        seconds = perf_counter() - began
        _run([command, "predict", "run/model", "test.jsonl", "--out=out.jsonl"], folder)
        return seconds

    return _through_files(work, training, test)


def _through_files(work, training, test):
    """The test dialogues with the peer's predictions, and the seconds that it trained for."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        maskestra.write(training, folder / "train.jsonl")
        maskestra.write([keeping_labels(dialogue) for dialogue in test], folder / "test.jsonl")
        seconds = work(folder)
        return list(maskestra.read(folder / "out.jsonl")), seconds


def _run(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command[0]} failed:\n{done.stderr[-2000:]}")
    return done.stdout
