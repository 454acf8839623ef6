"""Outputs that were written into the folder that they were made from.

Reading them with the folder would give each dialogue twice. A hidden file in the folder lists them.
"""

from contextlib import suppress
from pathlib import Path

import msgspec

from maskestra.files import file_digest, replacing

LIST = ".maskestra-outputs"


def remember_output(folder: Path, output: Path) -> None:
    """List the output, if it lies in the folder."""
    folder, output = folder.resolve(), output.resolve()
    if not folder.is_dir() or not output.is_relative_to(folder):
        return
    digests = _digests(folder) | {output.relative_to(folder).as_posix(): file_digest(output)}
    with replacing(folder / LIST) as draft:
        draft.write_bytes(msgspec.json.encode(digests))


def own_outputs(folder: Path, files: set[Path]) -> set[Path]:
    """Those of the files that the folder lists. One that has been edited is a person's work."""
    listed = {folder / name: digest for name, digest in _digests(folder).items()}
    return {file for file in files & listed.keys() if file_digest(file) == listed[file]}


def is_run(folder: Path) -> bool:
    """Whether `fit` wrote this folder."""
    results = ("model", "checkpoints", "metrics.json")
    return (folder / "config.yaml").is_file() and any((folder / x).exists() for x in results)


def _digests(folder: Path) -> dict[str, str]:
    with suppress(OSError, ValueError):
        return msgspec.json.decode((folder / LIST).read_bytes(), type=dict[str, str])
    return {}
