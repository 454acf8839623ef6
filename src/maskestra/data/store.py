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

VERSION = 9  # of the arrays' layout and meaning: raise it when either changes
Arrays = dict[str, Array]
T = TypeVar("T")


def chunked(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """The items in lists of `size`. The last list may be shorter."""
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def as_array(value: Any) -> Array:
    """Plain values as bytes, to be kept beside the arrays."""
    return np.frombuffer(msgspec.json.encode(value), np.uint8)


def from_array(array: Array) -> Any:
    """The plain values that `as_array` was given."""
    return msgspec.json.decode(array.tobytes())


def in_memory(chunks: Iterable[Arrays]) -> Arrays:
    """Join the chunks' arrays by name, without writing them to the cache."""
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
            if file.stat().st_size:
                self[file.stem] = np.asarray(np.memmap(file, dtype, "r"))
            else:  # an empty file cannot be mapped
                self[file.stem] = np.empty(0, dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return Stored, (self.folder,)


def stored(key: object, make: Callable[[], Iterable[Arrays]]) -> Stored:
    """The cached arrays for `key`, which are made first if the cache lacks them.

    The key must hold everything that `make` depends on.
    """
    folder = cached("stores", digest(VERSION, key), lambda folder: _write(make(), folder))
    return Stored(folder)


def _write(chunks: Iterable[Arrays], folder: Path) -> None:
    """Append each chunk's arrays to their files, so that only one chunk is in memory at a time."""
    with ExitStack() as stack:
        files: dict[str, BinaryIO] = {}
        for chunk in chunks:
            for name, array in chunk.items():
                if name not in files:
                    path = folder / f"{name}.{array.dtype.name}"
                    files[name] = stack.enter_context(path.open("wb"))
                files[name].write(array.tobytes())
