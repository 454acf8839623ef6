"""The Trainer, with the settings that follow from the run and the machine."""

from collections.abc import Sequence
from math import ceil
from typing import Any

from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import ProgressBar
from pytorch_lightning.loggers import TensorBoardLogger

from maskestra.errors import InputError
from maskestra.kernels.hardware import has_bf16
from maskestra.training.callbacks.progress import TimeLeft
from maskestra.training.cluster import Cluster
from maskestra.training.config import Config
from maskestra.training.folder import RunFolder
from maskestra.training.parsing import trainer_arguments

MOST_UNVALIDATED = 5000  # batches


def make_trainer(
    config: Config,
    cluster: Cluster,
    run: RunFolder | None = None,
    before: Sequence[Callback] = (),
    after: Sequence[Callback] = (),
) -> Trainer:
    """The user's settings win. Without a `run`, it writes nothing.

    `before` and `after` are the callbacks that go on either side of the user's own.
    """
    given = trainer_arguments(config.trainer)
    _check(given)
    own = given["callbacks"] if isinstance(given["callbacks"], list) else [given["callbacks"]]
    callbacks = [*before, *filter(None, own)]
    has_bar = any(isinstance(callback, ProgressBar) for callback in callbacks)
    if given["enable_progress_bar"] is not False and not has_bar:
        callbacks.append(TimeLeft())

    settings = given | cluster.trainer_settings(given)
    settings |= {"callbacks": [*callbacks, *after], "max_time": None}  # `Deadline` keeps the time
    if given["precision"] is None and has_bf16(cluster.device):
        settings["precision"] = "bf16-mixed"
    if run is not None:
        settings["default_root_dir"] = run.path
    if given["logger"] in (None, True):
        settings["logger"] = run is not None and _tensorboard(run)
    try:
        return Trainer(**settings)
    except (MisconfigurationException, ValueError) as error:
        raise InputError(f"trainer: {error}") from None


def _check(given: dict[str, Any]) -> None:
    if given["use_distributed_sampler"]:
        raise InputError(
            "trainer.use_distributed_sampler must be false: the batches are shared out already."
        )
    strategy = given["strategy"]
    if isinstance(strategy, str) and any(x in strategy for x in ("spawn", "fork", "notebook")):
        raise InputError(f"trainer.strategy cannot be {strategy}. Leave it out, in a notebook too.")


def _tensorboard(run: RunFolder) -> TensorBoardLogger:
    return TensorBoardLogger(run.path, name="", version="", default_hp_metric=False)


def validate_within_long_epochs(trainer: Trainer, steps: int) -> None:
    """Without this, a large corpus would train for hours before it first saved a model."""
    whole = isinstance(trainer.limit_train_batches, float) and trainer.limit_train_batches == 1
    if steps > MOST_UNVALIDATED and whole:
        trainer.val_check_interval = steps // ceil(steps / MOST_UNVALIDATED)
