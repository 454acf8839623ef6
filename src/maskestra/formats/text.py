"""A text file's lines."""

from collections.abc import Iterator
from pathlib import Path

from maskestra.errors import InputError


def lines(path: Path, encoding: str) -> Iterator[str]:
    """Each line with its ending, without a byte-order mark."""
    number = 0
    try:
        with path.open(encoding=encoding, newline="") as file:
            for line in file:
                number += 1
                yield line.removeprefix("\ufeff")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            number += error.object[: error.start].count(b"\n")
        raise InputError(
            f"{path}, line {number + 1}: this is not {encoding} text. Save it as UTF-8, or name "
            "its encoding with --encoding (data.encoding in fit), such as cp1252 or utf-16."
        ) from None
    except LookupError:
        raise InputError(f"--encoding: {encoding} is not a text encoding.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
