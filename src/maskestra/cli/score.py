import json
from argparse import ArgumentParser

from maskestra import terminal
from maskestra.cli import streams
from maskestra.errors import listed
from maskestra.scoring.results import score


def run(parser: ArgumentParser, args: list[str]) -> None:
    streams.add_input(parser)
    parser.add_argument("--json", action="store_true", help="print the metrics as one JSON object")
    options = parser.parse_intermixed_args(args)
    scores = score(streams.dialogues_in(options), listed(options.files))
    if options.json:
        print(json.dumps(scores.metrics, indent=2))
    else:
        terminal.print_scores(terminal.console(stderr=False), scores.metrics, scores.per_label)
