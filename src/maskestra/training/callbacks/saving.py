"""Checkpoints: at each epoch's end, by the clock, and when the run is told to stop.

They are only taken where a resumed run can go on exactly: between two optimiser steps, with no
validation waiting.
"""

import io
import logging
import signal
import threading
from pathlib import Path
from time import monotonic
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins import TorchCheckpointIO

from maskestra.errors import InputError
from maskestra.files import replacing
from maskestra.training.callbacks.divergence import is_time_to_look
from maskestra.training.checkpoint import KEY, RunState, describe
from maskestra.training.folder import RunFolder

log = logging.getLogger(__name__)


class _Whole(TorchCheckpointIO):
    """Lightning's own writes to another folder first, and so may have to copy the file in."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        buffer = io.BytesIO()
        torch.save(checkpoint, buffer)  # which cannot run out of disk
        with replacing(Path(path)) as draft:
            draft.write_bytes(buffer.getbuffer())


class Checkpoints(Checkpoint):
    """Keeps the run's `last.ckpt` up to date."""

    def __init__(self, run: RunFolder, minutes: float, state: RunState) -> None:
        self.run, self.seconds, self.state = run, 60 * minutes, state
        self.place: dict[str, int] = {}  # within an epoch
        self.signal, self.cut_short = 0, False

    def setup(self, trainer: Trainer, module: Any, stage: str) -> None:
        trainer.strategy.checkpoint_io = _Whole()

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        if self.place and self.place["steps"] != trainer.num_training_batches:
            raise InputError(
                "This checkpoint is from the middle of an epoch, so it needs the same devices and "
                "data.batch_tokens. To change those, use --model.init_from."
            )
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):  # Lightning puts the old ones back
                signal.signal(number, self._note)
        self.since = monotonic()
        if trainer.ckpt_path is None:
            self._save(trainer, module, self.run.last)

    def _note(self, number: int, _: Any) -> None:
        if self.signal == number == signal.SIGINT:
            raise KeyboardInterrupt  # the second time, at once
        self.signal = number

    def on_train_batch_end(
        self, trainer: Trainer, module: Any, _: Any, batch: Any, index: int
    ) -> None:
        done, interval = index + 1, trainer.val_check_batch
        if trainer.is_last_batch or done % trainer.accumulate_grad_batches:
            return
        self.place = {
            "epoch": trainer.current_epoch,
            "done": done,
            "steps": int(trainer.num_training_batches),
        }
        if trainer.should_stop:  # by steps or time. It counts once the model has been validated
            self.cut_short = True
            self._save(trainer, module, self._pending)
            return
        validation_waits = interval and done % interval == 0
        step = done // trainer.accumulate_grad_batches
        if not validation_waits and is_time_to_look(trainer, module, step):
            self._save_if_due(trainer, module, monotonic() - self.since >= self.seconds)

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        self.place = {}
        if not self.cut_short:
            self._save_if_due(trainer, module, due=True)
        elif trainer.is_global_zero:
            self._pending.replace(self.run.last)

    def on_train_end(self, *_: Any) -> None:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, signal.default_int_handler)

    @property
    def _pending(self) -> Path:
        return self.run.checkpoints / ".pending"

    def _save_if_due(self, trainer: Trainer, module: Any, due: bool) -> None:
        """If it is on any rank."""
        own = torch.tensor([self.signal, due], device=module.device)
        number, due = trainer.strategy.reduce(own, reduce_op="max").tolist()
        if number or due:
            self._save(trainer, module, self.run.last)
        if number:
            resume = f"--config={self.run.config} --ckpt_path={self.run.last}"
            log.info(f"Stopped. To go on: maskestra fit {resume}")
            raise SystemExit(128 + number)

    def _save(self, trainer: Trainer, module: Any, path: Path) -> None:
        if not all(weight.isfinite().all() for weight in module.parameters()):
            raise self.run.diverged(f"the weights, after a step of {', '.join(module.losses)}")
        trainer.save_checkpoint(path, weights_only=False)  # with the optimiser's state
        self.since = monotonic()

    def state_dict(self) -> dict[str, Any]:
        return {"place": self.place}

    def on_save_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint[KEY] = describe(module.network, self.state)

    def on_load_checkpoint(self, trainer: Any, module: Any, checkpoint: dict[str, Any]) -> None:
        if trainer.state.fn == "fit":
            self.place = checkpoint["callbacks"].get(self.state_key, {}).get("place", {})
            if self.place:
                trainer.datamodule.done = {self.place["epoch"]: self.place["done"]}
