"""Metrics from tallies: counters that add up over batches, ranks and files."""

from collections import Counter
from typing import Any

Tally = Counter[Any]


def share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
