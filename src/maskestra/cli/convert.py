"""`maskestra convert`: write any readable input in another format."""

from argparse import ArgumentParser

from maskestra.cli import streams


def run(parser: ArgumentParser, args: list[str]) -> None:
    """Read the files, and write their dialogues to `--out` or to standard output."""
    streams.add_input(parser)
    streams.add_output(parser)
    options = parser.parse_intermixed_args(args)
    streams.put(streams.dialogues_in(options), options)
