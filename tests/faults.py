"""Things that go wrong in the middle of a run."""

import os
import signal
from pathlib import Path

import torch
from pytorch_lightning import Callback


class Killed(BaseException):
    pass


class Fault(Callback):
    """At the `count`th call of a hook: a signal to this process, NaN in a weight, or the end."""

    def __init__(self, hook: str, count: int, what: str = "kill"):
        self.left, self.what = count, what
        setattr(self, hook, self.strike)

    def strike(self, trainer, module, *_):
        self.left -= 1
        if self.left:
            return
        if self.what == "kill":
            raise Killed
        if self.what.startswith("SIG"):
            if trainer.global_rank == trainer.world_size - 1:
                os.kill(os.getpid(), getattr(signal, self.what))
        else:
            next(module.network.heads[self.what].parameters()).data.fill_(torch.nan)


def fault(hook, count, what="kill"):
    settings = f"{{hook: {hook}, count: {count}, what: {what}}}"
    return f"--trainer.callbacks=[{{class_path: faults.Fault, init_args: {settings}}}]"


class Ranks(Callback):
    """Each process that trains leaves a file that says which it is."""

    def __init__(self, folder: str):
        self.folder = Path(folder)

    def on_train_start(self, trainer, _):
        (self.folder / f"rank {trainer.global_rank} of {trainer.world_size}").touch()
