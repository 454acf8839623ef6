"""The input and output options that commands share."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from maskestra.corpora import locate, read
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats import files_in, jsonl
from maskestra.formats.settings import Columns, Reading
from maskestra.output import write


def add_input(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a file, a folder, or a split such as swda:val")
    for name in vars(Columns()):
        add(f"--columns.{name}", metavar="NAME", help=f"a table's {name} column")
    add(
        "--missing",
        type=_markers,
        default=Reading.missing,
        metavar="[A,B]",
        help="cells that mean unlabelled, besides the empty one (default: n/a)",
    )
    add("--encoding", default=Reading.encoding, help="the files' text encoding (default: utf-8)")
    add("--roles", metavar="FILE", help="each speaker's role, as a CSV, JSON or YAML file")
    add("--unit", choices=["sentence", "turn"], help="cut the dialogues anew")
    add("--drop-event-only", action="store_true", help="leave out dialogues without speech")


def _markers(text: str) -> list[str]:
    return [marker.strip("'\" ") for marker in text.strip("[]").split(",")]


def add_output(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        help="a .jsonl, .csv, .xlsx or .html file (default: JSON Lines on standard output)",
    )


def dialogues_in(options: Namespace, files: Sequence[str] = ()) -> Iterator[Dialogue]:
    """The dialogues of `files`, or else of the command's FILE arguments."""
    columns = {name: vars(options)[f"columns.{name}"] for name in vars(Columns())}
    settings = {name: vars(options)[name] for name in vars(Reading()) if name != "columns"}
    readers = [read(file, columns=columns, **settings) for file in files or options.files]
    return chain.from_iterable(readers)


def put(dialogues: Iterable[Dialogue], options: Namespace) -> None:
    out = options.out
    if out is None:
        jsonl.write(dialogues, sys.stdout.buffer)
        return
    check_free("--out", out, options.files, [options.roles])
    write(dialogues, out)


def check_free(
    option: str, out: Path | None, sources: Iterable[str], others: Iterable[Any] = ()
) -> None:
    """Refuse to write over a file of the sources, or over any of the other paths."""
    if out is None:
        return
    files = (file for source in sources for file in files_in(locate(source), report=False))
    for path in chain(files if out.exists() else (), map(Path, filter(None, others))):
        if out.resolve() == path.resolve() or (
            out.exists() and path.exists() and out.samefile(path)
        ):
            raise InputError(f"{option}: {out} is also an input. Choose another name.")
