"""Which processes a run has, and who starts them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)

from maskestra.errors import InputError

WORKER = "MASKESTRA_WORKER"  # is set in the processes that `fit` starts itself


class _SlurmTasks(SLURMEnvironment):
    """The tasks that srun has started. A requeued job goes on by `--ckpt_path`."""

    def __init__(self) -> None:
        super().__init__(auto_requeue=False)

    @staticmethod
    def _validate_srun_variables() -> None:
        """Lightning refuses a plain `--ntasks`, but the tasks on each node follow from it."""


@dataclass(frozen=True)
class Cluster:
    """The processes of one run, as this one sees them."""

    device: str  # "cpu" or "cuda"
    devices: Any  # as the Trainer takes them, on each node
    processes: int  # on each node
    nodes: int
    rank: int
    started: bool  # whether all the processes exist already
    environment: type[ClusterEnvironment] = LightningEnvironment

    @property
    def ranks(self) -> int:
        """The processes of all nodes."""
        return self.processes * self.nodes

    @classmethod
    def find(cls, trainer: Mapping[str, Any]) -> "Cluster":
        """From the Trainer's settings, unless torchrun or srun has started the processes."""
        cuda = trainer["accelerator"] in ("auto", "gpu", "cuda") and torch.cuda.is_available()
        device, env = "cuda" if cuda else "cpu", os.environ
        if WORKER not in env and TorchElasticEnvironment.detect():
            here = int(env["LOCAL_WORLD_SIZE"])
            nodes = int(env["WORLD_SIZE"]) // here
            return cls(device, here, here, nodes, int(env["RANK"]), True, TorchElasticEnvironment)

        devices, nodes = trainer["devices"], trainer["num_nodes"]
        here = _count_devices(device, devices)
        if WORKER in env:
            return cls(device, devices, here, nodes, int(env["RANK"]), started=True)
        if _slurm_has_started(here * nodes):
            return _of_slurm(device)
        first_rank = here * int(env.get("NODE_RANK", 0)) if nodes > 1 else 0
        return cls(device, devices, here, nodes, first_rank, started=here * nodes == 1)

    def alone(self) -> "Cluster":
        """This process on one device, unless it is one of several already."""
        return self if self.started else self.single()

    def single(self) -> "Cluster":
        """This process on one device, whatever others there are."""
        first = self.devices[:1] if isinstance(self.devices, list) else 1
        return Cluster(self.device, first, 1, 1, 0, started=True)

    def trainer_settings(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """What the Trainer must be told of it."""
        settings = {"devices": self.devices, "num_nodes": self.nodes}
        if given["accelerator"] == "auto":
            settings["accelerator"] = self.device  # Lightning would take Apple's GPU, untried here
        if given["strategy"] == "ddp" or (given["strategy"] == "auto" and self.ranks > 1):
            # A head can lack targets on one rank, which plain DDP would take for a fault.
            settings["strategy"] = "ddp_find_unused_parameters_true"
        plugins = given["plugins"] or []
        plugins = plugins if isinstance(plugins, list) else [plugins]
        if not any(isinstance(plugin, ClusterEnvironment) for plugin in plugins):
            plugins = [*plugins, self.environment()]
        return settings | {"plugins": plugins}


def _count_devices(device: str, devices: Any) -> int:
    plain = LightningEnvironment()  # SLURM's would refuse some numbers
    try:
        return Trainer(accelerator=device, devices=devices, logger=False, plugins=plain).num_devices
    except (TypeError, ValueError) as error:
        raise InputError(f"trainer.devices cannot be {devices}: {error}") from None


def _slurm_has_started(wanted: int) -> bool:
    """Whether this process is one of several SLURM tasks that make one run.

    A batch script's own shell also has SLURM's variables, but it is no step of the job.
    """
    env = os.environ
    tasks = int(env.get("SLURM_STEP_NUM_TASKS") or env.get("SLURM_NTASKS") or 1)
    if tasks == 1 or env.get("SLURM_JOB_NAME") in ("bash", "interactive"):
        return False
    if "SLURM_STEP_ID" in env or "SLURM_STEP_NUM_TASKS" in env:
        return True
    if tasks != wanted and int(env.get("SLURM_PROCID", 0)) > 0:
        raise InputError(
            f"This is one of {tasks} SLURM tasks, but trainer.devices and trainer.num_nodes make "
            f"{wanted}. Set them to match, or ask SLURM for one task."
        )
    return tasks == wanted


def _of_slurm(device: str) -> Cluster:
    env = os.environ
    tasks = int(env["SLURM_NTASKS"])
    nodes = int(env.get("SLURM_STEP_NUM_NODES") or env.get("SLURM_NNODES") or 1)
    if tasks % nodes:
        raise InputError(f"SLURM's {tasks} tasks cannot be shared equally over {nodes} nodes.")
    here, rank = tasks // nodes, int(env["SLURM_PROCID"])
    return Cluster(device, here, here, nodes, rank, True, _SlurmTasks)
