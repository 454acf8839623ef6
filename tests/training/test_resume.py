import errno
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from faults import Killed, fault
from planted import TINY_FLAGS, metrics_of

import maskestra
from maskestra import InputError, cli
from maskestra.model.folder import load_model

ENVIRONMENT = {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(Path(__file__).parents[1])}
SETUPS = {
    "plain": [],
    "accumulating": ["--trainer.accumulate_grad_batches=3", "--data.workers=1"],
    "validating often": ["--trainer.val_check_interval=5"],
}


@pytest.fixture(scope="module")
def flags(court):
    data = [f"--data.{split}={court}/hearings.jsonl" for split in ("train", "test")]
    brief = ["--model.without=[sentence]", "--trainer.max_epochs=2", "--data.fraction=0.6"]
    return ["fit", "--config=pretrain", *TINY_FLAGS, *data, *brief]


@pytest.fixture(scope="module")
def unbroken(flags, tmp_path_factory):
    runs = {}

    def run(setup):
        if setup not in runs:
            runs[setup] = tmp_path_factory.mktemp("unbroken")
            cli.run([*flags, *SETUPS[setup], f"--out={runs[setup]}"])
        return runs[setup]

    return run


def resume(run, *more):
    given = [f"--config={run}/config.yaml", f"--ckpt_path={run}/checkpoints/last.ckpt"]
    cli.run(["fit", *given, "--trainer.callbacks=[]", *more])


def assert_same(run, other):
    assert (run / "model/model.safetensors").read_bytes() == (
        other / "model/model.safetensors"
    ).read_bytes()
    assert metrics_of(run) == metrics_of(other)


@pytest.mark.parametrize(
    ("setup", "hook", "count"),
    [
        ("plain", "on_fit_start", 1),
        ("plain", "on_before_backward", 1),
        ("plain", "on_before_backward", 7),
        ("plain", "on_validation_batch_end", 1),
        ("plain", "on_train_epoch_end", 1),
        ("plain", "on_train_epoch_start", 2),
        ("plain", "on_before_backward", 27),
        ("plain", "on_test_start", 1),
        ("accumulating", "on_before_backward", 8),
        ("accumulating", "on_before_backward", 29),
        ("validating often", "on_validation_end", 2),
        ("validating often", "on_before_backward", 7),
    ],
)
def test_a_killed_run_resumes_to_the_same_weights(flags, unbroken, tmp_path, setup, hook, count):
    broken = [*SETUPS[setup], fault(hook, count), "--checkpoint_minutes=0", f"--out={tmp_path}"]
    with pytest.raises(Killed):
        cli.run([*flags, *broken])
    resume(tmp_path, "--checkpoint_minutes=5")
    assert_same(tmp_path, unbroken(setup))


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
def test_a_signal_saves_the_step_and_stops(flags, unbroken, tmp_path, name):
    before = signal.getsignal(getattr(signal, name))
    with pytest.raises(SystemExit) as stop:
        cli.run([*flags, fault("on_before_backward", 5, name), f"--out={tmp_path}"])
    assert stop.value.code == 128 + getattr(signal, name)
    assert signal.getsignal(getattr(signal, name)) == before
    assert torch.load(tmp_path / "checkpoints/last.ckpt")["global_step"] == 5
    with pytest.raises(InputError, match="middle of an epoch"):
        resume(tmp_path, "--data.batch_tokens=100")
    resume(tmp_path, "--data.batch_tokens=8192")
    assert_same(tmp_path, unbroken("plain"))


def test_a_run_that_was_stopped_by_its_steps_goes_on_within_the_epoch(flags, unbroken, tmp_path):
    cli.run([*flags, "--trainer.max_steps=6", f"--out={tmp_path}"])
    resume(tmp_path, "--trainer.max_steps=-1")
    assert_same(tmp_path, unbroken("plain"))


def test_a_run_that_has_stopped_early_stays_stopped(flags, tmp_path):
    cli.run(
        [
            *flags,
            "--model.learning_rate=0",
            "--patience=1",
            "--trainer.max_epochs=9",
            f"--out={tmp_path}",
        ]
    )
    resume(tmp_path)
    assert torch.load(tmp_path / "checkpoints/last.ckpt")["epoch"] == 1


def test_changed_data_is_refused_with_the_reason(flags, court, tmp_path):
    data = shutil.copy(court / "hearings.jsonl", tmp_path)
    cli.run([*flags, f"--data.train={data}", "--trainer.max_steps=1", f"--out={tmp_path}/run"])
    with pytest.raises(InputError, match="held out, sampled or weighted differently"):
        resume(tmp_path / "run", "--data.holdout=0.5")
    maskestra.write(list(maskestra.read(data))[1:], data)
    with pytest.raises(InputError, match=r"hearings\.jsonl has changed"):
        resume(tmp_path / "run")


def test_a_loss_that_is_not_finite_names_its_head_and_the_last_good_model_stays(flags, tmp_path):
    with pytest.raises(InputError, match=r"Not finite: the loss of role, .* last good model"):
        cli.run([*flags, fault("on_train_epoch_start", 2, "role"), f"--out={tmp_path}"])
    assert metrics_of(tmp_path)["epoch"] == 1
    assert all(w.isfinite().all() for w in load_model(tmp_path / "model").parameters())
    resume(tmp_path)


@pytest.mark.parametrize("writes", [0, 2, 9, 17, 19, 21, 23])
def test_a_full_disk_leaves_nothing_that_passes_for_whole(
    flags, unbroken, tmp_path, monkeypatch, writes
):
    expected, left, fsync = unbroken("plain"), iter(range(writes)), os.fsync

    def fill_up(file):
        if next(left, None) is None:
            os.ftruncate(file, 5)
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setenv("MASKESTRA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(os, "fsync", fill_up)
    command = [*flags, f"--out={tmp_path}/run", f"--ckpt_path={tmp_path}/run/checkpoints/last.ckpt"]
    with pytest.raises(OSError, match="No space left"):
        cli.run(command)
    monkeypatch.setattr(os, "fsync", fsync)
    cli.run(command)
    assert_same(tmp_path / "run", expected)
    assert not list(tmp_path.rglob(".partial*"))


def test_two_nodes_under_torchrun_stop_together_and_resume(flags, tmp_path):
    """Without dropout they also reach one process's weights. They share a cache that is empty."""
    flags = [*flags, "--model.encoder.dropout=0", "--trainer.max_epochs=1"]
    cli.run([*flags, f"--out={tmp_path}/one"])

    def nodes(*more):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        launch = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2"]
        launch += ["--master-addr=127.0.0.1", f"--master-port={port}"]
        command = ["-m", "maskestra", *flags, f"--out={tmp_path}/two", *more]
        environment = os.environ | ENVIRONMENT | {"MASKESTRA_CACHE": str(tmp_path / "cache")}
        running = [
            subprocess.Popen([*launch, f"--node-rank={n}", *command], env=environment)
            for n in (0, 1)
        ]
        try:
            return [process.wait(150) for process in running]
        finally:
            for process in running:
                process.terminate()

    assert all(nodes(fault("on_before_backward", 4, "SIGTERM")))
    assert torch.load(tmp_path / "two/checkpoints/last.ckpt")["global_step"] == 4
    assert nodes(f"--ckpt_path={tmp_path}/two/checkpoints/last.ckpt") == [0, 0]
    one, two = (load_model(tmp_path / name / "model").state_dict() for name in ("one", "two"))
    torch.testing.assert_close(two, one, rtol=0, atol=1e-5)
