from argparse import ArgumentParser

from maskestra.training.launch import launch


def run(parser: ArgumentParser, args: list[str]) -> None:
    launch([parser.prog.split()[-1], *args])
