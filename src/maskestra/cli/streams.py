"""The input and output options that commands share."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from maskestra.corpora import locate, read
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats import files_in, jsonl, write
from maskestra.formats.settings import Columns, Reading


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


def _markers(text: str) -> list[str]:
    return [marker.strip("'\" ") for marker in text.strip("[]").split(",")]


def add_output(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, help="a .jsonl file (default: standard output)")


def dialogues_in(options: Namespace) -> Iterator[Dialogue]:
    columns = {name: vars(options)[f"columns.{name}"] for name in vars(Columns())}
    readers = [
        read(file, columns=columns, missing=options.missing, encoding=options.encoding)
        for file in options.files
    ]
    return chain.from_iterable(readers)


def put(dialogues: Iterable[Dialogue], options: Namespace) -> None:
    out = options.out
    if out is None:
        jsonl.write(dialogues, sys.stdout.buffer)
        return
    inputs = (file for source in options.files for file in files_in(locate(source)))
    if out.exists() and any(out.samefile(file) for file in inputs):
        raise InputError(f"--out: {out} is also an input. Choose another name.")
    write(dialogues, out)
