"""Metrics from tallies: counters that add up over batches, ranks and files."""

from collections import Counter
from typing import Any

Tally = Counter[Any]


def share(part: float, whole: float) -> float:
    """`part` as a fraction of `whole`, or 0 if there is nothing to count."""
    return part / whole if whole else 0.0


def is_loss(metric: str) -> bool:
    """A loss is lower for better. Every other metric is at most 1, and higher for better."""
    return metric.endswith("loss")
