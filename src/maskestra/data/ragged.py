"""Sequences of unequal length, laid end to end with no padding."""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from maskestra.kernels.copies import sent

Array = NDArray[Any]
_COUNTED_AT_ONCE = 2**20  # so that no copy is as large as a corpus


def offsets(lengths: ArrayLike) -> Array:
    """Where each sequence starts, and then where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: ArrayLike, lengths: Array) -> Array:
    """`range(start, start + length)` for each pair, end to end."""
    shifts = starts - offsets(lengths)[:-1]
    return np.arange(lengths.sum()) + np.repeat(shifts, lengths)


def any_within(flags: Array, starts: Array, stops: Array) -> Array:
    """Whether each `flags[start:stop]` holds a true one.

    This takes an eighth of the memory that a running sum would.
    """
    if not len(starts):
        return np.zeros(0, bool)
    bounds = np.stack([starts, stops], 1).ravel()
    found = np.logical_or.reduceat(np.append(flags, False), bounds)
    # Every second result is of the gap between two stretches. An empty stretch gives a stray flag.
    return found[::2] & (starts < stops)


def counted(values: list[Any], codes: Array, chosen: Array) -> list[tuple[Any, int]]:
    """The values that the chosen codes stand for, and how often. A negative code is none."""
    counts = np.zeros(len(values) + 1, np.int64)
    for start in range(0, len(codes), _COUNTED_AT_ONCE):
        part = slice(start, start + _COUNTED_AT_ONCE)
        chosen_codes = codes[part][chosen[part]]
        counts += np.bincount(chosen_codes + 1, minlength=len(counts))
    value_counts = zip(values, counts[1:].tolist(), strict=True)
    return [(value, count) for value, count in value_counts if count]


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
        """The same sequences, for tensors on another device."""
        return Ragged(self.lengths, device)

    def tensor(self, array: Array) -> Tensor:
        """The array as a tensor on these sequences' device."""
        return sent(torch.from_numpy(array), self.device)

    def select(self, sequences: Array) -> tuple[Tensor, Ragged]:
        """The rows of some sequences, and how those rows divide."""
        lengths = self.lengths[sequences]
        rows = ranges(self.offsets[sequences], lengths)
        return self.tensor(rows), Ragged(lengths, self.device)

    def ends(self, rows: Tensor) -> tuple[Tensor, ...]:
        """Each sequence's first row, and its last."""
        places = np.concatenate([self.offsets[:-1], self.offsets[1:] - 1])
        return rows.index_select(0, self.tensor(places)).chunk(2)

    def distinct(self, values: Array) -> tuple[Array, Array]:
        """Find the sequences that repeat an earlier one, given a value for each row.

        Returns the numbers of the originals, and each sequence's original as an index into those.
        """
        data = values.tobytes()
        bounds = (self.offsets * values.itemsize).tolist()
        first_with: dict[bytes, int] = {}
        originals = [
            first_with.setdefault(data[start:stop], number)
            for number, (start, stop) in enumerate(pairwise(bounds))
        ]
        return np.unique(originals, return_inverse=True)

    @property
    def starts(self) -> Tensor:
        """(sequences,): each sequence's first row."""
        return self.tensor(self.offsets[:-1])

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
        """(rows,): where each row is in the padded form, once that is flattened."""
        padded_starts = np.arange(len(self)) * self.longest
        return self.tensor(ranges(padded_starts, self.lengths))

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
        forwards = self.offsets[sequence] + time
        backwards = self.offsets[sequence + 1] - 1 - time
        order = np.stack([forwards, backwards])
        inverse = np.empty_like(order)
        np.put_along_axis(inverse, order, np.arange(order.shape[1])[None], axis=1)
        return self.tensor(order), self.tensor(inverse)
