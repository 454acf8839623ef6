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
    def owner(self) -> Tensor: ...

    @property
    def starts(self) -> Tensor: ...

    @property
    def steps(self) -> list[int]: ...

    @property
    def by_time(self) -> tuple[Tensor, Tensor]: ...

    def select(self, sequences: NDArray[Any]) -> tuple[Tensor, Self]: ...

    def distinct(self, values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]: ...
