"""Time our way beside its peers. Each has a process of its own, and they take turns."""

import resource
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing import get_context
from statistics import median
from time import perf_counter

import numpy as np

from maskestra.model.hardware import keep_freed_memory

Job = Callable[[int], object]  # does the work of a round, and returns what it came to
Maker = Callable[[int], Job]  # from a size
ROUNDS = 3


@dataclass(frozen=True)
class Race:
    work: str
    beside: str
    sizes: Sequence[int]
    ours: Maker
    peers: Sequence[Maker]
    agree: Callable[[object, object], bool] = np.array_equal  # is asked of the first peer
    warm_rounds: int = 1


_jobs: list[Job] = []


def _prepare(maker: Maker, size: int, warm_rounds: int) -> None:
    keep_freed_memory()  # for the peers too
    _jobs.append(maker(size))
    for number in range(warm_rounds):
        _jobs[0](ROUNDS + number)


def _round(number: int) -> tuple[float, object, float]:
    began = perf_counter()
    result = _jobs[0](number)
    seconds = perf_counter() - began
    return seconds, result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def run(race: Race, size: int) -> list[str]:
    """Our seconds a round, the ratio to the fastest peer with its range, and both peak memories."""
    with ExitStack() as stack:
        processes = []
        for maker in (race.ours, *race.peers):
            processes.append(stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))))
            processes[-1].submit(_prepare, maker, size, race.warm_rounds).result()
        rounds = [[p.submit(_round, n).result() for p in processes] for n in range(ROUNDS)]
    ours, *peers = zip(*rounds, strict=True)
    if not race.agree(ours[0][1], peers[0][0][1]):
        raise SystemExit(f"{race.work}: ours and its peer compute different things.")
    fastest = min(peers, key=lambda own: median(seconds for seconds, _, _ in own))
    ratios = [theirs[0] / mine[0] for mine, theirs in zip(ours, fastest, strict=True)]
    return [
        f"{median(seconds for seconds, _, _ in ours):.3g}",
        f"{median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})",
        f"{ours[-1][2]:,.0f}, {fastest[-1][2]:,.0f}",
    ]
