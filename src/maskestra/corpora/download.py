"""Download a corpus and convert it, once."""

import logging
import lzma
import os
import tarfile
import time
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from maskestra.corpora.catalogue import CATALOGUE, Entry
from maskestra.corpora.splits import SPLITS
from maskestra.errors import InputError, listed
from maskestra.files import cached
from maskestra.formats import jsonl
from maskestra.formats.references import write_references

log = logging.getLogger(__name__)

ARCHIVE_URL = "https://github.com/{repository}/archive/{commit}.tar.gz"
TIMEOUT, PAUSES = 30.0, (1, 3, 9)  # seconds: of silence, and before each new try
VERSION = 1  # of the converters' output: raise it when that changes


def fetch(name: str) -> Path:
    """The folder that holds a corpus's splits as dialogue files."""
    if name not in CATALOGUE:
        raise InputError(f"No corpus is called {name}. The catalogue has {listed(CATALOGUE)}.")
    entry = CATALOGUE[name]

    def fill(folder: Path) -> None:
        log.info(f"Fetching {name}. Makers: {entry.makers}. Terms: {entry.terms}.")
        with TemporaryDirectory(dir=folder) as scratch:
            archive = _archive(name, entry, Path(scratch))
            _unpack(archive, entry.folder, Path(scratch, "files"))
            try:
                _convert(entry, Path(scratch, "files", entry.folder), folder)
            except FileNotFoundError:
                raise InputError(f"{archive}: this archive does not hold all of {name}.") from None

    return cached("corpora", f"{name}-{entry.commit[:12]}-{VERSION}", fill)


def _archive(name: str, entry: Entry, scratch: Path) -> Path:
    if mirror := os.environ.get("MASKESTRA_MIRROR"):
        archive = Path(mirror, f"{name}.tar.xz")
        if not archive.is_file():
            raise InputError(f"{archive}: no such file. Check MASKESTRA_MIRROR, or unset it.")
        return archive

    archive = scratch / f"{name}.tar.gz"
    _download(ARCHIVE_URL.format(repository=entry.repository, commit=entry.commit), archive, name)
    return archive


def _download(url: str, file: Path, name: str) -> None:
    import pooch
    from requests import RequestException

    for pause in (*PAUSES, None):
        try:
            pooch.HTTPDownloader(timeout=TIMEOUT)(url, str(file), None)
            return
        except RequestException as error:
            status = getattr(error.response, "status_code", None)
            if pause is None or (status and status < 500 and status not in (408, 429)):
                raise InputError(
                    f"Could not download {url} ({status or type(error).__name__}). Check the "
                    f"connection, or set MASKESTRA_MIRROR to a folder that holds {name}.tar.xz."
                ) from None
            log.warning(f"The download failed ({status or type(error).__name__}). Trying again.")
            time.sleep(pause)


def _unpack(archive: Path, wanted: str, into: Path) -> None:
    """Unpack the files below `wanted`, without the archive's top folder."""

    def choose(member: tarfile.TarInfo, destination: str) -> tarfile.TarInfo | None:
        path = PurePosixPath(*PurePosixPath(member.name).parts[1:])
        if not member.isfile() or not path.is_relative_to(wanted):
            return None
        return tarfile.data_filter(member.replace(name=str(path)), destination)

    try:
        with tarfile.open(archive, "r|*") as tar:
            tar.extractall(into, filter=choose)
    except (tarfile.TarError, lzma.LZMAError, EOFError) as error:
        raise InputError(f"{archive}: cannot be unpacked: {error}.") from None


def _convert(entry: Entry, source: Path, folder: Path) -> None:
    if entry.references:
        write_references(entry.references(source), folder / "references.jsonl")
    if entry.dialogues:
        with ExitStack() as stack:
            files = {s: stack.enter_context((folder / f"{s}.jsonl").open("wb")) for s in SPLITS}
            for split, dialogue in entry.dialogues(source):
                jsonl.write([dialogue], files[split])
            if not all(file.tell() for file in files.values()):
                raise FileNotFoundError(source)
