"""What the kernels need to know about sequences of unequal length."""

from typing import Any, Protocol, Self

from numpy.typing import NDArray
from torch import Tensor


class Sequences(Protocol):
    """How the rows of a flat tensor divide into sequences.

    `maskestra.data.ragged.Ragged` is the implementation, and it documents each member.
    """

    def __len__(self) -> int: ...

    @property
    def owner(self) -> Tensor:
        """(rows,): the sequence that each row belongs to."""

    @property
    def starts(self) -> Tensor:
        """(sequences,): each sequence's first row."""

    @property
    def steps(self) -> list[int]:
        """How many sequences are still running at each time step."""

    @property
    def by_time(self) -> tuple[Tensor, Tensor]:
        """The rows in order of time step, in each direction, and the order's inverse."""

    def select(self, sequences: NDArray[Any]) -> tuple[Tensor, Self]:
        """The rows of some sequences, and how those rows divide."""

    def distinct(self, values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The sequences that repeat no earlier one, and each sequence's index into those."""
