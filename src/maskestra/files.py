"""Writing whole or not at all, and the cache."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from maskestra.errors import InputError

PARTIAL = ".partial-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path; the file or folder made there becomes `path` if nothing fails."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{PARTIAL}{digest(path.name)[:8]}-{uuid.uuid4().hex}")
    draft, old = scratch / "new", scratch / "old"
    try:
        scratch.mkdir()
        yield draft
        for file in filter(Path.is_file, [draft, *draft.rglob("*")]):
            with file.open("rb+") as written:  # a full disk may show only now
                os.fsync(written.fileno())
        if path.exists():
            shutil.copymode(path, draft)
            if draft.is_dir():  # a folder cannot be renamed over another
                path.rename(old)
        draft.replace(path)
    except OSError as error:
        if error.errno and (error.filename is None or PARTIAL in str(error.filename)):
            error.filename = str(path)  # not a scratch name, which means nothing to a user
        raise
    finally:
        if old.exists() and not path.exists():
            old.rename(path)
        shutil.rmtree(scratch, ignore_errors=True)


def check_exists(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")


def is_taken(path: Path) -> bool:
    """Whether it is a file, or a folder with more than hidden ones in it."""
    return path.exists() and (not path.is_dir() or any(path.glob("[!.]*")))


def sweep(path: Path) -> None:
    """Remove what killed processes left while writing `path`. None may be writing it now."""
    for scratch in path.parent.glob(f"{PARTIAL}{digest(path.name)[:8]}-*"):
        shutil.rmtree(scratch)


def cached(kind: str, key: str, fill: Callable[[Path], object]) -> Path:
    """The cache's folder for `key`. The first process to ask for it calls `fill`."""
    from filelock import FileLock
    from platformdirs import user_cache_path

    root = Path(os.environ.get("MASKESTRA_CACHE") or user_cache_path("maskestra"))
    folder = root / kind / key
    if not folder.exists():
        root.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds users' words
        folder.parent.mkdir(exist_ok=True)
        with FileLock(folder.with_name(f"{key}.lock")):
            if not folder.exists():
                sweep(folder)
                with replacing(folder) as draft:
                    draft.mkdir()
                    fill(draft)
    return folder


def digest(*parts: object) -> str:
    """A short fingerprint of plain values and dataclasses."""
    return hashlib.sha256(msgspec.json.encode(parts, order="deterministic")).hexdigest()[:32]


def file_digest(path: Path) -> str:
    """A fingerprint of a file's content, since its size and date can outlive a change."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def draw(key: str) -> float:
    """A number in [0, 1) that depends on `key` alone, so that a split survives added data."""
    return (int.from_bytes(hashlib.sha256(key.encode()).digest()[:8]) >> 11) / 2**53
