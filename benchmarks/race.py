"""Time our way beside its peers. Each has a process of its own, and they take turns."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median
from time import perf_counter

import numpy as np
from measures import peak_mib, process, times_faster

from maskestra.kernels.hardware import keep_freed_memory

Job = Callable[[int], object]  # does the work of a round, and returns what it came to
Maker = Callable[[int], Job]  # from a size
ROUNDS = 3
WARM_UP = -1  # the number of the round that is not timed


@dataclass(frozen=True)
class Race:
    work: str
    sizes: Sequence[int]
    ours: Maker
    peers: Sequence[Maker]  # these get our allocator setting
    agree: Callable[[object, object], bool] = np.array_equal  # is asked of the first peer
    usual: Maker | None = None  # the baseline as it is usually run, if that is not among them


_jobs: list[Job] = []


def _prepare(maker: Maker, size: int, keeps_memory: bool) -> None:
    if keeps_memory:
        keep_freed_memory()
    _jobs.append(maker(size))
    _jobs[0](WARM_UP)


def _round(number: int) -> tuple[float, object, float]:
    began = perf_counter()
    result = _jobs[0](number)
    return perf_counter() - began, result, peak_mib()


def run(race: Race, size: int) -> list[str]:
    """Our seconds a round, the ratios to the usual way and to the fastest peer, and memories."""
    with ExitStack() as stack:
        sides = []
        for maker in filter(None, (race.ours, *race.peers, race.usual)):
            sides.append(stack.enter_context(process()))
            sides[-1].submit(_prepare, maker, size, maker is not race.usual).result()
        rounds = [[side.submit(_round, n).result() for side in sides] for n in range(ROUNDS)]
    if not race.agree(rounds[0][0][1], rounds[0][1][1]):
        raise SystemExit(f"{race.work}: ours and its peer compute different things.")
    ours, *peers = ([seconds for seconds, _, _ in own] for own in zip(*rounds, strict=True))
    fastest = 1 + peers.index(min(peers, key=median))
    return [
        f"{median(ours):.3g}",
        times_faster(ours, peers[-1:]) if race.usual else "",
        times_faster(ours, peers),
        f"{rounds[-1][0][2]:,.0f}, {rounds[-1][fastest][2]:,.0f}",
    ]
