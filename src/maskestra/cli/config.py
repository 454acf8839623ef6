from argparse import ArgumentParser

from maskestra import configs


def run(parser: ArgumentParser, args: list[str]) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="each shipped config and what it does")
    actions.add_parser("show", help="print one, to copy and change").add_argument("name")
    options = parser.parse_args(args)
    if options.action == "show":
        print(configs.find(options.name).read_text("utf-8"), end="")
        return
    shipped = configs.shipped()
    for name, path in shipped.items():
        about = path.read_text("utf-8").partition("\n")[0].removeprefix("# ")
        print(f"{name:{max(map(len, shipped))}}  {about}")
