"""`maskestra corpus`: list the public corpora, or fetch one."""

from argparse import ArgumentParser

from maskestra.corpora.catalogue import CATALOGUE
from maskestra.corpora.download import fetch


def run(parser: ArgumentParser, args: list[str]) -> None:
    """Parse the command's arguments and carry it out."""
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="each corpus with its makers and terms")
    get = actions.add_parser("get", help="fetch and convert one, and print its folder")
    get.add_argument("name")
    options = parser.parse_args(args)
    if options.action == "get":
        print(fetch(options.name))
        return
    for name, entry in CATALOGUE.items():
        print(f"{name}: {entry.about}\n  Makers: {entry.makers}\n  Terms:  {entry.terms}")
        print(f"  Source: https://github.com/{entry.repository} at {entry.commit[:12]}")
        if entry.megabytes:
            print(f"  Size:   about {entry.megabytes} MB to download")
