"""Download a corpus, check it and convert it, once."""

import logging
import os
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from maskestra.corpora.archive import checksum, unpack
from maskestra.corpora.catalogue import CATALOGUE, Entry
from maskestra.corpora.splits import SPLITS
from maskestra.errors import InputError, listed
from maskestra.files import cached
from maskestra.formats import jsonl
from maskestra.formats.references import write_references

log = logging.getLogger(__name__)

ARCHIVE_URL = "https://github.com/{repository}/archive/{commit}.tar.gz"
TIMEOUT = 30.0  # seconds of silence
PAUSES = (1, 3, 9)  # seconds before each new try
LOGGED_BYTES = 50_000_000  # between two lines of progress, where no bar can be drawn
VERSION = 2  # of the converters' output: raise it when that changes


def edition_of(name: str) -> str:
    """Return a name for the corpus that changes whenever its converted files do."""
    return f"{name}-{CATALOGUE[name].commit[:12]}-{VERSION}"


def fetch(name: str) -> Path:
    """Return the folder that holds a corpus's splits as dialogue files."""
    if name not in CATALOGUE:
        raise InputError(f"No corpus is called {name}. The catalogue has {listed(CATALOGUE)}.")
    return cached("corpora", edition_of(name), lambda folder: _fill(name, folder))


def _fill(name: str, folder: Path) -> None:
    entry = CATALOGUE[name]
    log.info(f"Fetching {name}. Makers: {entry.makers}. Terms: {entry.terms}.")
    mirror = os.environ.get("MASKESTRA_MIRROR")
    with TemporaryDirectory(dir=folder) as scratch:
        archive = _mirrored(name, mirror) if mirror else _downloaded(name, Path(scratch))
        files = Path(scratch, "files")
        unpack(archive, entry.folder, entry.files, files)
        if checksum(files) != entry.checksum:
            pinned = f"{entry.repository} at commit {entry.commit[:12]}"
            if not mirror:
                raise InputError(
                    f"The download of {name} does not hold the files of {pinned}, so it is not "
                    f"used. Try again, or set MASKESTRA_MIRROR to a folder with {name}.tar.xz."
                )
            # A mirror is the user's own choice, and may be trimmed on purpose.
            log.warning(f"{archive} is not an exact copy of {pinned}, so results may differ.")
        try:
            _convert(entry, files, folder)
        except FileNotFoundError:
            raise InputError(f"{archive}: this archive does not hold all of {name}.") from None


def _mirrored(name: str, mirror: str) -> Path:
    archive = Path(mirror, f"{name}.tar.xz")
    if not archive.is_file():
        raise InputError(f"{archive}: no such file. Check MASKESTRA_MIRROR, or unset it.")
    return archive


def _downloaded(name: str, folder: Path) -> Path:
    """Download the corpus's repository, and try again after a fault that may pass."""
    from requests import RequestException

    entry = CATALOGUE[name]
    url = ARCHIVE_URL.format(repository=entry.repository, commit=entry.commit)
    archive = folder / f"{name}.tar.gz"
    pauses = list(PAUSES)
    while True:
        try:
            _download(url, archive, entry.megabytes)
            return archive
        except RequestException as error:
            status = getattr(error.response, "status_code", None)
            reason = status or type(error).__name__
            may_pass = status is None or status >= 500 or status in (408, 429)
            if not (may_pass and pauses):
                raise InputError(
                    f"Could not download {url} ({reason}). Check the connection, or set "
                    f"MASKESTRA_MIRROR to a folder that holds {name}.tar.xz."
                ) from None
            log.warning(f"The download failed ({reason}). Trying again.")
            time.sleep(pauses.pop(0))


def _download(url: str, archive: Path, megabytes: float | None) -> None:
    import requests
    from rich.progress import BarColumn, DownloadColumn, Progress, TransferSpeedColumn

    from maskestra import terminal

    console = terminal.console(stderr=True)
    draws_bar = console.is_terminal or console.is_jupyter
    columns = BarColumn(), DownloadColumn(), TransferSpeedColumn()
    with requests.get(url, stream=True, timeout=TIMEOUT) as response:
        response.raise_for_status()
        length = response.headers.get("Content-Length", "")  # GitHub often leaves it out
        if length.isdecimal():
            megabytes = int(length) / 1e6
        size = "size unknown" if megabytes is None else f"about {max(megabytes, 1):,.0f} MB"
        log.info(f"Downloading {url} ({size}).")

        progress = Progress(*columns, console=console, transient=True, disable=not draws_bar)
        with progress, archive.open("wb") as file:
            task = progress.add_task("", total=megabytes and megabytes * 1e6)
            logged = 0
            for chunk in response.iter_content(2**16):
                file.write(chunk)
                progress.advance(task, len(chunk))
                if not draws_bar and file.tell() - logged >= LOGGED_BYTES:
                    logged = file.tell()
                    log.info(f"{logged / 1e6:,.0f} MB so far.")


def _convert(entry: Entry, source: Path, folder: Path) -> None:
    if entry.references:
        write_references(entry.references(source), folder / "references.jsonl")
    if entry.dialogues:
        with ExitStack() as stack:
            files = {
                split: stack.enter_context((folder / f"{split}.jsonl").open("wb"))
                for split in SPLITS
            }
            for split, dialogue in entry.dialogues(source):
                jsonl.write([dialogue], files[split])
            if any(file.tell() == 0 for file in files.values()):
                raise FileNotFoundError(source)
