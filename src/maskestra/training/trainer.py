"""The Trainer's settings that follow from the run and the machine, unless the user sets them."""

import os
from math import ceil
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import ProgressBar
from pytorch_lightning.loggers import TensorBoardLogger

from maskestra.kernels.hardware import has_bf16
from maskestra.training.divergence import Divergence
from maskestra.training.progress import Curves, TimeLeft
from maskestra.training.run import RunFolder
from maskestra.training.saving import Checkpoints

MOST_UNVALIDATED = 5000  # batches
DEFAULTS = {
    "max_epochs": 20,
    "devices": 1,
    "gradient_clip_val": 1.0,
    "log_every_n_steps": 20,
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
    "use_distributed_sampler": False,  # the data shares its own batches out over ranks
}


def validate_within_long_epochs(trainer: Trainer, steps: int) -> None:
    """Or a large corpus would train for hours before it first saved a model, and days past the
    best one."""
    whole = isinstance(trainer.limit_train_batches, float) and trainer.limit_train_batches == 1
    if steps > MOST_UNVALIDATED and whole:
        trainer.val_check_interval = steps // ceil(steps / MOST_UNVALIDATED)


def for_machine(given: Any) -> dict[str, Any]:
    cuda = given.accelerator in ("auto", "gpu", "cuda") and torch.cuda.is_available()
    device = "cuda" if cuda else "cpu"
    settings: dict[str, Any] = {}
    if given.accelerator == "auto":
        settings["accelerator"] = device  # Lightning would take Apple's GPU, which is untried
    if given.precision is None and has_bf16(device):
        settings["precision"] = "bf16-mixed"
    if torch.distributed.is_available() and torch.distributed.is_torchelastic_launched():
        here, processes = (int(os.environ[name]) for name in ("LOCAL_WORLD_SIZE", "WORLD_SIZE"))
        settings |= {"devices": here, "num_nodes": processes // here}
    else:
        here = Trainer(accelerator=device, devices=given.devices, logger=False).num_devices
        processes = here * given.num_nodes
    if given.strategy == "ddp" or (given.strategy == "auto" and processes > 1):
        # A head can lack targets on one rank, which plain DDP would take for a fault.
        settings["strategy"] = "ddp_find_unused_parameters_true"
    return settings


def for_run(
    given: Any, run: RunFolder, first: list[Callback], minutes: float, writes: bool
) -> dict[str, Any]:
    own = given.callbacks if isinstance(given.callbacks, list) else [given.callbacks]
    callbacks = [*first, Curves(), *filter(None, own)]
    has_bar = any(isinstance(callback, ProgressBar) for callback in callbacks)
    if given.enable_progress_bar is not False and not has_bar:
        callbacks.append(TimeLeft())
    if writes:
        callbacks.append(Divergence(run))
    if writes and given.enable_checkpointing is not False:
        callbacks.append(Checkpoints(run, minutes))
    settings: dict[str, Any] = {"callbacks": callbacks, "default_root_dir": run.path}
    if given.logger in (None, True):
        settings["logger"] = writes and TensorBoardLogger(run.path, "", "", default_hp_metric=False)
    return settings
