from argparse import ArgumentParser

from maskestra.corpora.catalogue import CATALOGUE
from maskestra.corpora.download import fetch


def run(parser: ArgumentParser, args: list[str]) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="each corpus with its makers and terms")
    actions.add_parser("get", help="fetch and convert one, and print its folder").add_argument(
        "name"
    )
    options = parser.parse_args(args)
    if options.action == "get":
        print(fetch(options.name))
        return
    for name, entry in CATALOGUE.items():
        print(f"{name}: {entry.about}\n  Makers: {entry.makers}\n  Terms:  {entry.terms}")
        print(f"  Source: https://github.com/{entry.repository} at {entry.commit[:12]}")
