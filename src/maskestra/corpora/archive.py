"""Unpack the files of a corpus from its repository's archive, and fingerprint them."""

import hashlib
import lzma
import tarfile
import zlib
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from maskestra.errors import InputError


def unpack(archive: Path, folder: str, patterns: Sequence[str], into: Path) -> None:
    """Unpack those files below the repository's `folder` that match one of the patterns."""

    def choose(member: tarfile.TarInfo, destination: str) -> tarfile.TarInfo | None:
        path = PurePosixPath(*PurePosixPath(member.name).parts[1:])  # without the top folder
        if not member.isfile() or not path.is_relative_to(folder):
            return None
        name = str(path.relative_to(folder))
        checked = tarfile.data_filter(member.replace(name=name), destination)
        return checked if any(fnmatchcase(name, pattern) for pattern in patterns) else None

    try:
        with tarfile.open(archive, "r|*") as tar:
            tar.extractall(into, filter=choose)
    except (tarfile.TarError, lzma.LZMAError, zlib.error, EOFError) as error:
        raise InputError(f"{archive}: cannot be unpacked: {error}.") from None


def checksum(folder: Path) -> str:
    """Fingerprint the names and contents of a folder's files.

    GitHub may compress the same commit to other bytes, so the archive itself cannot be pinned.
    """
    files = (file for file in folder.rglob("*") if file.is_file())
    return checksum_of({file.relative_to(folder).as_posix(): _blob_id(file) for file in files})


def checksum_of(blob_ids: Mapping[str, str]) -> str:
    """Fingerprint files by their git blob ids, which `git ls-tree -r COMMIT` also lists."""
    listing = "".join(f"{blob_ids[name]} {name}\n" for name in sorted(blob_ids))
    return hashlib.sha256(listing.encode()).hexdigest()


def _blob_id(file: Path) -> str:
    content = file.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
