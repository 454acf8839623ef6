"""`maskestra agree`: measure how far coders agree, and list where they do not."""

import json
import logging
from argparse import ArgumentParser
from dataclasses import asdict

from maskestra import output, terminal
from maskestra.agreement.codings import codings_of
from maskestra.agreement.disagreements import disagreements
from maskestra.agreement.figures import Agreement, agreement_of
from maskestra.agreement.sources import read_coded
from maskestra.cli import streams
from maskestra.errors import counted, listed, printable

log = logging.getLogger(__name__)


def run(parser: ArgumentParser, args: list[str]) -> None:
    """Print the figures, and write the disagreements if a sheet is named."""
    streams.add_input(parser)
    add = parser.add_argument
    add(
        "--fields",
        nargs="+",
        default=[],
        metavar="NAME",
        help="the field to compare across the files, or a field for each coder",
    )
    add("--json", action="store_true", help="print the figures as one JSON object")
    streams.add_output(parser, "a .csv or .xlsx sheet for the disagreements")
    options = parser.parse_intermixed_args(args)
    streams.check_free("--out", options.out, options.files, [options.roles])

    sources = read_coded(options.files, streams.reading_in(options), options.missing is not None)
    codings = codings_of(sources, options.fields)
    found = agreement_of(codings)
    if options.out is not None:
        output.write(disagreements(codings), options.out, options.overwrite)
        disputed = sum(item.is_disputed for item in codings.items)
        log.info(f"Wrote {counted(disputed, 'disagreement')} to {options.out}.")
    if options.json:
        print(json.dumps(asdict(found), indent=2))
    else:
        _print(found)


def _print(found: Agreement) -> None:
    rows = []
    for pair in found.pairs:
        interval = None if pair.kappa is None else f"{pair.kappa_low:.2f} to {pair.kappa_high:.2f}"
        figures = [pair.items, _shown(pair.agreement), _shown(pair.kappa), interval]
        rows.append([" and ".join(pair.coders), *figures])
    columns = ["coders", f"{found.level}s", "agreement", "Cohen's κ", "95% interval"]
    out = terminal.console(stderr=False)
    out.print(terminal.table(columns, rows), "")
    sentences = (
        f"Compared {listed(found.fields)} on {counted(found.items, found.level)}. "
        f"The coders agree on {found.agreement:.1%}, and Krippendorff's α is {_shown(found.alpha)}."
    )
    out.print(printable(sentences))


def _shown(figure: float | None) -> str:
    return "undefined" if figure is None else f"{figure:.2f}"
