"""`maskestra score`: compare predictions with the gold values beside them."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from maskestra import terminal
from maskestra.cli import streams
from maskestra.errors import listed
from maskestra.scoring.report import print_report
from maskestra.scoring.results import refuse_markers, score


def run(parser: ArgumentParser, args: list[str]) -> None:
    """Print the metrics, or a paired test of two results."""
    streams.add_input(parser)
    add = parser.add_argument
    add("--json", action="store_true", help="print the metrics as one JSON object")
    either = parser.add_mutually_exclusive_group().add_argument
    either("--confusion", type=Path, metavar="FILE", help="draw the matrix, as .png, .svg or .pdf")
    either(
        "--compare", metavar="FILE", help="other results on the same dialogues, for a paired test"
    )
    streams.add_overwrite(parser)
    options = parser.parse_intermixed_args(args)
    if options.compare:
        _compare(options)
        return
    scores = score(streams.dialogues_in(options), listed(options.files))
    if options.missing is None:
        refuse_markers(scores, listed(options.files))
    if options.confusion:
        from maskestra.scoring.confusion import draw  # matplotlib is slow to import

        draw(scores.confusions, options.confusion, options.overwrite)
    if options.json:
        print(json.dumps(scores.metrics, indent=2))
        return
    out = terminal.console(stderr=False)
    print_report(out, scores)
    others = {name: table for name, table in scores.per_label.items() if name not in scores.items}
    terminal.print_scores(out, scores.metrics, others)


def _compare(options: Namespace) -> None:
    from maskestra.scoring.comparison import compare  # and so is scipy

    found = compare(streams.dialogues_in(options), streams.dialogues_in(options, [options.compare]))
    if options.json:
        print(json.dumps({name: asdict(result) for name, result in found.items()}, indent=2))
        return
    rows = (
        [name, x.first, x.second, f"{x.second - x.first:+.4f}", x.p] for name, x in found.items()
    )
    columns = ["metric", listed(options.files), options.compare, "difference", "p"]
    terminal.console(stderr=False).print(terminal.table(columns, rows))
