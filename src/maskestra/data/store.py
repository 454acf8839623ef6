"""Named arrays, made a chunk at a time and kept in memory or memory-mapped in the cache."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import msgspec
import numpy as np

from maskestra.data.ragged import Array
from maskestra.files import cached, digest

VERSION = 4  # of the arrays' layout and meaning: raise it when either changes
Arrays = dict[str, Array]
T = TypeVar("T")


def chunked(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def as_array(value: Any) -> Array:
    """Plain values as bytes, to be kept beside the arrays."""
    return np.frombuffer(msgspec.json.encode(value), np.uint8)


def from_array(array: Array) -> Any:
    return msgspec.json.decode(array.tobytes())


def in_memory(chunks: Iterable[Arrays]) -> Arrays:
    parts: dict[str, list[Array]] = {}
    for chunk in chunks:
        for name, array in chunk.items():
            parts.setdefault(name, []).append(array)
    return {name: np.concatenate(arrays) for name, arrays in parts.items()}


class Stored(Arrays):
    """Arrays mapped from a folder of files called NAME.DTYPE. A worker maps them again."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        for file in folder.glob("[!.]*"):
            dtype = np.dtype(file.suffix[1:])
            mapped = np.memmap(file, dtype, "r") if file.stat().st_size else np.empty(0, dtype)
            self[file.stem] = np.asarray(mapped)

    def __reduce__(self) -> tuple[Any, ...]:
        return Stored, (self.folder,)


def stored(key: object, make: Callable[[], Iterable[Arrays]]) -> Stored:
    """The arrays for `key`, which must hold everything that `make` depends on."""

    def fill(folder: Path) -> None:
        with ExitStack() as stack:
            files: dict[str, BinaryIO] = {}
            for chunk in make():
                for name, array in chunk.items():
                    if name not in files:
                        path = folder / f"{name}.{array.dtype.name}"
                        files[name] = stack.enter_context(path.open("wb"))
                    files[name].write(array.tobytes())

    return Stored(cached("stores", digest(VERSION, key), fill))
