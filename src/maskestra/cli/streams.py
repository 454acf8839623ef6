"""The input and output options that commands share."""

import csv
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

from maskestra.corpora import locate, read_sources
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.files import path_of
from maskestra.formats import jsonl
from maskestra.formats.folders import visible_files
from maskestra.formats.own_outputs import remember_output
from maskestra.formats.roles import roles_in
from maskestra.formats.settings import Columns, Reading, Unit
from maskestra.output import store


def add_input(parser: ArgumentParser) -> None:
    """Add the FILE arguments and the options that say how to read them.

    `--missing` and `--unit` are None unless they are given.
    """
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a file, a folder, or a split such as swda:val")
    add("--format", metavar="NAME", help="the files' format (default: each file's content tells)")
    add(
        "--speakers",
        type=_listed,
        default=[],
        metavar="[A,B]",
        help="all the speakers of a typed transcript or captions, if the file leaves doubt",
    )
    for name in vars(Columns()):
        add(f"--columns.{name}", metavar="NAME", help=f"a table's {name} column")
    add(
        "--missing",
        type=_listed,
        metavar="[A,B]",
        help="cells that mean unlabelled, besides the empty one (default: n/a)",
    )
    add("--encoding", default=Reading.encoding, help="the files' text encoding (default: utf-8)")
    add("--roles", metavar="FILE", help="each speaker's role, as a CSV, JSON or YAML file")
    add(
        "--unit",
        choices=get_args(Unit),
        help="cut the dialogues anew; none leaves them as they are",
    )
    add("--drop-event-only", action="store_true", help="leave out dialogues without speech")


def _listed(text: str) -> list[str]:
    """The items of `[a, b]`. One that has a comma stands in double quotes."""
    (items,) = csv.reader([text.strip("[]").replace("\n", " ")], skipinitialspace=True)
    stripped = (item.strip("'\" ") for item in items)
    return [item for item in stripped if item]


def add_output(
    parser: ArgumentParser,
    help: str = "a .jsonl, .csv, .xlsx or .html file (default: JSON Lines on standard output)",
) -> None:
    """Add `--out` for dialogues, and `--overwrite`."""
    parser.add_argument("--out", type=_path, help=help)
    add_overwrite(parser)


def _path(text: str) -> Path:
    return path_of(text, "--out")


def add_overwrite(parser: ArgumentParser) -> None:
    """Add `--overwrite`, for a command that writes a file which the user names."""
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="replace an existing file even if labels or other work in it would be lost",
    )


def reading_in(options: Namespace) -> Reading:
    """The reading settings that the command was given."""
    columns = {name: vars(options)[f"columns.{name}"] for name in vars(Columns())}
    return Reading(
        columns=Columns(**columns),
        missing=Reading.missing if options.missing is None else tuple(options.missing),
        encoding=options.encoding,
        drop_event_only=options.drop_event_only,
        unit=options.unit,
        roles=roles_in(options.roles, options.encoding),
        format=options.format,
        speakers=tuple(options.speakers),
    )


def dialogues_in(options: Namespace, files: Sequence[str] = ()) -> Iterator[Dialogue]:
    """The dialogues of `files`, or else of the command's FILE arguments."""
    return read_sources(files or options.files, reading_in(options))


def put(dialogues: Iterable[Dialogue], options: Namespace) -> None:
    """Write the dialogues to `--out`, or else to standard output."""
    if options.out is None:
        jsonl.write(dialogues, sys.stdout.buffer)
        return
    check_free("--out", options.out, options.files, [options.roles])
    store(dialogues, options.out, options.overwrite, reading_in(options))
    for source in options.files:
        remember_output(locate(source), options.out)


def check_free(
    option: str, out: Path | None, sources: Iterable[str], others: Iterable[Any] = ()
) -> None:
    """Refuse to write over a file of the sources, or over any of the other paths."""
    if out is None:
        return
    out = path_of(out, option)
    inputs = [path_of(other, option) for other in others if other]
    if out.exists():
        for source in sources:
            path = locate(source)
            inputs += visible_files(path) if path.is_dir() else [path]
    if any(_is_same_file(out, path) for path in inputs):
        raise InputError(f"{option}: {out} is also an input. Choose another name.")


def _is_same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()
