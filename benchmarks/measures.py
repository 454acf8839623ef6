"""What the benchmarks share. It does not load torch."""

import platform
import resource
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import maskestra
from maskestra import terminal


def dialogues_of(source: str, utterances: int) -> list[maskestra.Dialogue]:
    """Exactly so many utterances. The corpus is repeated if it has fewer."""
    found = []
    for dialogue in cycle(maskestra.read(source)):
        if len(dialogue.utterances) >= utterances:
            last = {"utterances": dialogue.utterances[:utterances]}
            return [*found, maskestra.Dialogue.parse(last, source)]
        found.append(dialogue)
        utterances -= len(dialogue.utterances)


def process(*start) -> ProcessPoolExecutor:
    """A new process, which has the script's imports and nothing of its state."""
    return ProcessPoolExecutor(1, get_context("forkserver"), *start)


def peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def spread(figures: Iterable[float], digits: int = 1) -> str:
    """The median, and the range."""
    low, *_, high = figures = sorted(figures)
    return f"{median(figures):.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def times_faster(ours: Sequence[float], peers: Sequence[Sequence[float]]) -> str:
    """Than the fastest peer, round by round, from seconds."""
    fastest = min(peers, key=median)
    return spread(theirs / mine for mine, theirs in zip(ours, fastest, strict=True))


def report(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    print(f"\n{title} ({next(names, platform.machine())})", flush=True)
    terminal.print_whole(terminal.console(stderr=False), terminal.table(columns, rows))
