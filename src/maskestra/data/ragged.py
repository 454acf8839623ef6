"""Sequences of unequal length, laid end to end with no padding."""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

Array = NDArray[Any]


def offsets(lengths: ArrayLike) -> Array:
    """Where each sequence starts, and then where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: ArrayLike, lengths: Array) -> Array:
    """`range(start, start + length)` for each pair, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts - offsets(lengths)[:-1], lengths)


def any_within(flags: Array, starts: Array, stops: Array) -> Array:
    """Whether each stretch holds a true flag, in an eighth of the memory of a running sum."""
    if not len(starts):
        return np.zeros(0, bool)
    found = np.logical_or.reduceat(np.append(flags, False), np.stack([starts, stops], 1).ravel())
    return found[::2] & (starts < stops)


def counted(values: list[Any], codes: Array, chosen: Array) -> list[tuple[Any, int]]:
    """The values that the chosen codes stand for, and how often. A negative code is none."""
    counts = np.zeros(len(values) + 1, np.int64)
    for start in range(0, len(codes), 2**20):  # so that no copy is as large as a corpus
        part = slice(start, start + 2**20)
        counts += np.bincount(codes[part][chosen[part]] + 1, minlength=len(counts))
    return [(value, n) for value, n in zip(values, counts[1:].tolist(), strict=True) if n]


def sent(tensor: Tensor, device: torch.device | str) -> Tensor:
    """Through pinned memory, a copy to a GPU does not wait for the work that is queued there."""
    if tensor.is_cpu and torch.device(device).type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


class Ragged:
    """Says how the rows of a flat tensor divide into sequences.

    The lengths stay on the host, so that no index needs an answer from the device.
    """

    def __init__(self, lengths: ArrayLike, device: torch.device | str = "cpu") -> None:
        self.lengths = np.asarray(lengths, dtype=np.int64)
        self.offsets = offsets(self.lengths)
        self.longest = int(self.lengths.max(initial=0))
        self.device = torch.device(device)

    def __len__(self) -> int:
        return len(self.lengths)

    def to(self, device: torch.device | str) -> Ragged:
        return Ragged(self.lengths, device)

    def tensor(self, array: Array) -> Tensor:
        return sent(torch.from_numpy(array), self.device)

    def select(self, sequences: Array) -> tuple[Tensor, Ragged]:
        """The rows of some sequences, and how those rows divide."""
        lengths = self.lengths[sequences]
        return self.tensor(ranges(self.offsets[sequences], lengths)), Ragged(lengths, self.device)

    def ends(self, rows: Tensor) -> tuple[Tensor, ...]:
        """Each sequence's first row, and its last."""
        places = np.concatenate([self.offsets[:-1], self.offsets[1:] - 1])
        return rows.index_select(0, self.tensor(places)).chunk(2)

    def distinct(self, values: Array) -> tuple[Array, Array]:
        """The first sequence with each run of values, and every sequence's index among those."""
        data, bounds = values.tobytes(), (self.offsets * values.itemsize).tolist()
        first: dict[bytes, int] = {}
        firsts = [first.setdefault(data[a:b], n) for n, (a, b) in enumerate(pairwise(bounds))]
        return np.unique(firsts, return_inverse=True)

    @cached_property
    def owner(self) -> Tensor:
        """(rows,): the sequence that each row belongs to."""
        return self.tensor(np.repeat(np.arange(len(self)), self.lengths))

    @cached_property
    def mask(self) -> Tensor:
        """(sequences, longest): which places of the padded form are real."""
        return self.tensor(np.arange(self.longest) < self.lengths[:, None])

    @cached_property
    def _places(self) -> Tensor:
        return self.tensor(ranges(np.arange(len(self)) * self.longest, self.lengths))

    def pad(self, rows: Tensor, value: float = 0.0) -> Tensor:
        """(rows, ...) -> (sequences, longest, ...)."""
        padded = rows.new_full((len(self) * self.longest, *rows.shape[1:]), value)
        padded.index_copy_(0, self._places, rows)
        return padded.view(len(self), self.longest, *rows.shape[1:])

    def unpad(self, padded: Tensor) -> Tensor:
        """(sequences, longest, ...) -> (rows, ...)."""
        return padded.flatten(0, 1).index_select(0, self._places)

    @cached_property
    def steps(self) -> list[int]:
        """How many sequences are still running at each time step."""
        ended = np.cumsum(np.bincount(self.lengths, minlength=1))[:-1]
        return [int(running) for running in len(self) - ended]

    @cached_property
    def by_time(self) -> tuple[Tensor, Tensor]:
        """The rows in order of time step, longest sequence first, and the order's inverse.

        Both are (2, rows): reading each sequence forwards, then each backwards.
        """
        longest_first = np.argsort(-self.lengths, kind="stable")
        steps = np.array(self.steps, dtype=np.int64)
        sequence = longest_first[ranges(0, steps)]
        time = np.repeat(np.arange(len(steps)), steps)
        order = np.stack([self.offsets[sequence] + time, self.offsets[sequence + 1] - 1 - time])
        inverse = np.empty_like(order)
        np.put_along_axis(inverse, order, np.arange(order.shape[1])[None], axis=1)
        return self.tensor(order), self.tensor(inverse)
