"""Start a process for each device. They read the run's `config.yaml`, not the caller's script."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from time import sleep
from typing import Any

import torch
from pytorch_lightning.plugins.environments import LightningEnvironment

from maskestra.errors import InputError
from maskestra.layers.component import Component
from maskestra.training.cluster import WORKER, Cluster

MODULE = "maskestra.training.worker"
STOPPED = (128 + signal.SIGINT, 128 + signal.SIGTERM)  # how a worker exits once it has saved


def modules_of(components: Sequence[Component]) -> list[str]:
    """The modules that a worker must import to know the encoder and the heads."""
    for component in components:
        if type(component).__module__ == "__main__":
            raise InputError(
                f"{type(component).__name__} is defined in the running script, which other "
                "devices cannot import. Move it to a file of its own, or use one device."
            )
    return sorted({type(component).__module__ for component in components})


def run_workers(
    cluster: Cluster, flags: Sequence[str], modules: Sequence[str], spent: float
) -> None:
    """Run `fit` with these flags on each device of this node, and wait for it to end.

    `spent` is the time in seconds that already counts towards `trainer.max_time`.
    """
    with ExitStack() as stack:
        error_file = Path(stack.enter_context(TemporaryDirectory()), "error")
        command = [sys.executable, "-m", MODULE, str(error_file), str(spent), ",".join(modules)]
        shared = _environment(cluster)
        workers = []
        for local_rank in range(cluster.processes):
            ranks = {"LOCAL_RANK": str(local_rank), "RANK": str(cluster.rank + local_rank)}
            # In a session of its own, Ctrl-C reaches it only once: through this process.
            worker = subprocess.Popen(
                [*command, *flags],
                env=shared | ranks,
                stdin=subprocess.PIPE,
                start_new_session=True,
            )
            stack.enter_context(worker)
            stack.callback(worker.kill)
            workers.append(worker)
        _pass_signals_on(workers)

        status = _first_failure(workers)
        if status in STOPPED:
            raise SystemExit(status)
        if error_file.exists():
            raise InputError(error_file.read_text("utf-8"))
        if status:
            raise InputError(f"A training process ended with status {status}.")


def _environment(cluster: Cluster) -> dict[str, str]:
    meeting = LightningEnvironment()  # it reads MASTER_ADDR and MASTER_PORT, or finds a free port
    threads = max(torch.get_num_threads() // cluster.processes, 1)
    return {"OMP_NUM_THREADS": str(threads), **os.environ} | {
        WORKER: "1",
        "MASTER_ADDR": meeting.main_address,
        "MASTER_PORT": str(meeting.main_port),
        "NODE_RANK": str(cluster.rank // cluster.processes),
        "WORLD_SIZE": str(cluster.ranks),
        "PYTHONPATH": os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path),
    }


def _pass_signals_on(workers: Sequence["subprocess.Popen[bytes]"]) -> None:
    def pass_on(number: int, _: Any) -> None:
        for worker in workers:
            worker.send_signal(number)

    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, pass_on)


def _first_failure(workers: Sequence["subprocess.Popen[bytes]"]) -> int:
    """The status once all have ended, or once one has failed and the others would wait for it."""
    while True:
        statuses = [worker.poll() for worker in workers]
        ended = [128 - x if x < 0 else x for x in statuses if x is not None]
        failed = [status for status in ended if status and status not in STOPPED]
        if failed or len(ended) == len(workers):
            return max(failed or ended)
        sleep(0.05)
