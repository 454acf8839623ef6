"""Write files whole or not at all, without losing anyone's work, and keep the cache."""

import hashlib
import logging
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import msgspec

from maskestra.errors import InputError

log = logging.getLogger(__name__)

PARTIAL = ".partial-"  # how the name of a scratch folder starts
MANIFEST = ".manifest"  # in each entry of the cache, the digests of its files


@contextmanager
def replacing(path: Path, check: Callable[[Path], object] | None = None) -> Iterator[Path]:
    """Yield a scratch path. The file or folder made there becomes `path` if nothing fails.

    `check` is given the finished draft just before the rename, and may raise to stop it.
    """
    ending = "".join(path.suffixes[-2:])  # so that the draft can be read like the real file
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(_scratch_prefix(path) + uuid.uuid4().hex)
    draft = scratch / f"new{ending}"
    old = scratch / "old"
    try:
        scratch.mkdir()
        yield draft
        _flush_to_disk(draft)
        if check is not None:
            check(draft)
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


def _scratch_prefix(path: Path) -> str:
    name = path.name.encode(errors="replace").decode()  # a file's name need not be valid text
    return f"{PARTIAL}{digest(name)[:8]}-"


def _flush_to_disk(draft: Path) -> None:
    """A full disk may show only now."""
    for file in filter(Path.is_file, [draft, *draft.rglob("*")]):
        with file.open("rb+") as written:
            os.fsync(written.fileno())


def sweep(path: Path) -> None:
    """Remove what killed processes left while writing `path`. None may be writing it now."""
    for scratch in path.parent.glob(f"{_scratch_prefix(path)}*"):
        shutil.rmtree(scratch)


@contextmanager
def replacing_output(
    path: Path, overwrite: bool, loss: Callable[[Path], str | None] | None = None
) -> Iterator[Path]:
    """Like `replacing`, for a file that a user named, where their own work may already stand.

    An empty file, or an untouched output of ours, is replaced. Any other is refused, unless
    `overwrite` is given or `loss` finds nothing. `loss` is given the finished draft, and says
    what the old file holds that the draft lacks.
    """
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Name a file.")

    def check(draft: Path) -> None:
        if loss is None:
            check_replaceable(path, overwrite)
        elif not overwrite:
            _check_nothing_is_lost(path, lambda: loss(draft))

    with replacing(path, check) as draft:
        yield draft
        content = file_digest(draft)
    _remember_output(content)


def check_replaceable(path: Path, overwrite: bool) -> None:
    """Refuse a file that `replacing_output` would refuse, before any long work is done."""
    if not overwrite:
        _check_nothing_is_lost(path, lambda: "it is not an untouched output of Maskestra's")


def _check_nothing_is_lost(path: Path, loss: Callable[[], str | None]) -> None:
    if not path.is_file() or path.stat().st_size == 0:
        return
    content = file_digest(path)
    if _is_our_output(content):
        return
    reason = loss()
    if reason is None and file_digest(path) != content:
        reason = "it was saved again just now"
    if reason is not None:
        raise InputError(
            f"{path} is not replaced: {reason}. Choose another name, or give --overwrite "
            "(overwrite=True in Python) to replace it all the same."
        )


def _remember_output(content: str) -> None:
    """Without a writable cache the output is forgotten, and then guarded like a user's file."""
    with suppress(OSError):
        (cache_folder("outputs") / content).touch()


def _is_our_output(content: str) -> bool:
    try:
        return (cache_root() / "outputs" / content).exists()
    except OSError:
        return False


def path_of(name: object, argument: str) -> Path:
    """The path that a caller gave as `argument`, with `~` expanded."""
    try:
        path = Path(name).expanduser()  # type: ignore[arg-type]
        valid = b"\0" not in os.fsencode(path)
    except (TypeError, UnicodeError, RuntimeError):
        valid = False
    if not valid:
        raise InputError(f"{argument}: expected the name of a file, found {name!a:.60}.")
    return path


def check_exists(path: Path) -> None:
    """Refuse a path at which there is nothing."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")


def is_taken(path: Path) -> bool:
    """Whether it is a file, or a folder with more than hidden ones in it."""
    return path.exists() and (not path.is_dir() or any(path.glob("[!.]*")))


def cache_root() -> Path:
    """The cache's folder: `MASKESTRA_CACHE`, or else the platform's. It may not exist yet."""
    chosen = os.environ.get("MASKESTRA_CACHE")
    if chosen:
        return Path(chosen)
    from platformdirs import user_cache_path

    return user_cache_path("maskestra")


def cache_folder(kind: str) -> Path:
    """The folder for one kind of entry in the cache. It is made if need be."""
    root = cache_root()
    root.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds users' words
    (root / kind).mkdir(exist_ok=True)
    return root / kind


def cached(kind: str, key: str, fill: Callable[[Path], object]) -> Path:
    """The cache's folder for `key`. `fill` makes its files, if they are absent or damaged."""
    from filelock import FileLock

    folder = cache_root() / kind / key
    if _is_intact(folder):
        return folder
    if _lacks_manifest(folder) and not os.access(folder.parent, os.W_OK):
        return folder
    with FileLock(cache_folder(kind) / f"{key}.lock"):
        if _lacks_manifest(folder):
            with replacing(folder / MANIFEST) as draft:
                draft.write_bytes(_manifest_of(folder))
        elif not _is_intact(folder):  # another process may have filled it meanwhile
            if folder.exists():
                log.warning(f"{folder} is damaged, so it is made again.")
            sweep(folder)
            with replacing(folder) as draft:
                draft.mkdir()
                fill(draft)
                (draft / MANIFEST).write_bytes(_manifest_of(draft))
    return folder


def _lacks_manifest(folder: Path) -> bool:
    """Version 0.1 wrote no manifests. Its entries are taken as they are."""
    return is_taken(folder) and not (folder / MANIFEST).exists()


def _manifest_of(folder: Path) -> bytes:
    digests = {
        file.relative_to(folder).as_posix(): _remembered_digest(file)
        for file in folder.rglob("[!.]*")
        if file.is_file()
    }
    return msgspec.json.encode(digests)


def _is_intact(folder: Path) -> bool:
    """Whether the entry has a manifest, and each file in that is as it was written."""
    try:
        digests = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=dict[str, str])
        return all(_remembered_digest(folder / name) == digests[name] for name in digests)
    except (OSError, ValueError):
        return False


def _remembered_digest(file: Path) -> str:
    """A file is read once in a process, unless its size or date changes."""
    status = file.stat()
    return _digest_of_version(file, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=4096)
def _digest_of_version(file: Path, size: int, date: int) -> str:
    return file_digest(file)


def digest(*parts: object) -> str:
    """A short fingerprint of plain values and dataclasses."""
    return hashlib.sha256(msgspec.json.encode(parts, order="deterministic")).hexdigest()[:32]


def file_digest(path: Path) -> str:
    """A fingerprint of a file's content, since its size and date can outlive a change."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def draw(key: str) -> float:
    """A number in [0, 1) that depends on `key` alone, so that a split survives added data."""
    hashed = hashlib.sha256(key.encode()).digest()
    bits = int.from_bytes(hashed[:8]) >> 11  # the 53 that a float holds
    return bits / 2**53
