"""A file's bytes and lines, gzipped or not."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from maskestra import limits
from maskestra.errors import InputError

CHUNK = 2**20

_COLOURS = re.compile(r"\x1b\[[\d;]*m")


def plain(path: Path) -> Path:
    """The path without a final .gz."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def suffix(path: Path) -> str:
    """The ending that tells a file's type, in lower case and without a final .gz."""
    return plain(path).suffix.lower()


def check_unpacked(path: Path, size: int) -> None:
    """Refuse a packed file if `size`, to which it unpacks, is beyond the limit."""
    if size > max(limits.UNPACKED_BYTES, limits.UNPACKED_RATIO * path.stat().st_size):
        raise InputError(
            f"{path}: it unpacks to over {limits.UNPACKED_BYTES >> 30} GiB and "
            f"{limits.UNPACKED_RATIO} times its size, which is the limit. Split it."
        )


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Open a file for reading its unpacked bytes."""
    try:
        if path == plain(path):
            with path.open("rb") as file:
                yield file
            return
        with gzip.open(path) as packed:
            while packed.read(CHUNK):  # far quicker than parsing up to the limit
                check_unpacked(path, packed.tell())
            packed.seek(0)
            yield packed
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be unpacked: {error}.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from None


def seekable(path: Path) -> Path | io.BytesIO:
    """The file itself, or its unpacked bytes, for a format that is read out of order."""
    with opened(path) as file:
        return path if path == plain(path) else io.BytesIO(file.read())


class _TooLong(Exception):
    """A line is longer than the limit."""


class _Bounded(io.RawIOBase):
    """Stops at an overlong line, before it is held whole."""

    def __init__(self, file: Any, whole: bool) -> None:
        self._file = file
        self._whole = whole  # whether the whole file counts as one line
        self._line_length = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        last_break = -1 if self._whole else max(data.rfind(b"\n"), data.rfind(b"\r"))
        if last_break < 0:
            self._line_length += len(data)
        else:
            self._line_length = len(data) - last_break - 1
        if self._line_length > limits.LINE_BYTES:
            raise _TooLong
        buffer[: len(data)] = data
        return len(data)


def lines(path: Path, encoding: str, whole: bool = False) -> Iterator[str]:
    """Each line with its ending, without a byte-order mark; or the `whole` file as one."""
    number = 0
    try:
        with opened(path) as file:
            source = io.BufferedReader(_Bounded(file, whole), CHUNK)
            text = io.TextIOWrapper(source, encoding, newline="")
            for line in [text.read()] if whole else text:
                if not number and "\0" in line[:4]:  # as UTF-16 without its mark reads
                    raise UnicodeError
                number += 1
                yield line.removeprefix("\ufeff")
    except _TooLong:
        what = "a JSON file. Use JSON Lines" if whole else "a line"
        limit = f"{limits.LINE_BYTES >> 20} MiB is the limit"
        raise InputError(f"{path}, line {number + 1}: {limit} for {what}.") from None
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            number += error.object[: error.start].count(b"\n")
        raise InputError(
            f"{path}, line {number + 1}: this is not {encoding} text. Save it as UTF-8, or name "
            "its encoding with --encoding (data.encoding in fit), such as cp1252 or utf-16."
        ) from None
    except LookupError:
        raise InputError(f"--encoding: {encoding} is not a text encoding.") from None


def without_colours(line: str) -> str:
    """The line without the codes that colour it in a log of a terminal."""
    return _COLOURS.sub("", line) if "\x1b" in line else line
