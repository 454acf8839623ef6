from argparse import ArgumentParser

from maskestra.cli import streams


def run(parser: ArgumentParser, args: list[str]) -> None:
    streams.add_input(parser)
    streams.add_output(parser)
    options = parser.parse_intermixed_args(args)
    streams.put(streams.dialogues_in(options), options)
