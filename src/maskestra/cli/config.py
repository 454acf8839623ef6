"""`maskestra config`: list or show the shipped configs."""

from argparse import ArgumentParser

from maskestra import configs


def run(parser: ArgumentParser, args: list[str]) -> None:
    """Print one config whole, or each config's name with the comment on its first line."""
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="each shipped config and what it does")
    show = actions.add_parser("show", help="print one, to copy and change")
    show.add_argument("name")
    options = parser.parse_args(args)
    if options.action == "show":
        print(configs.find(options.name).read_text("utf-8"), end="")
        return
    shipped = configs.shipped()
    width = max(map(len, shipped))
    for name, path in shipped.items():
        first_line = path.read_text("utf-8").partition("\n")[0]
        print(f"{name:{width}}  {first_line.removeprefix('# ')}")
