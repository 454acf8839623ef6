"""`maskestra attach`: link utterances by rules, and print how each rule did."""

import logging
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from maskestra import terminal
from maskestra.cli import streams
from maskestra.dialogue import Dialogue
from maskestra.files import check_replaceable
from maskestra.page.html import parents_of
from maskestra.scoring.results import score

log = logging.getLogger(__name__)


def run(parser: ArgumentParser, args: list[str]) -> None:
    """Parse the command's arguments and carry it out."""
    streams.add_input(parser)
    streams.add_output(parser)
    add = parser.add_argument
    add(
        "--rules",
        action="append",
        metavar="SET",
        help="chat (the default), catan, or your own .py file; can be repeated",
    )
    add(
        "--label-model",
        default="rivals",
        metavar="NAME",
        help="rivals (the default), snorkel, paper, or the .json file of a saved one",
    )
    add("--dev", action="append", metavar="FILE", help="dialogues with gold links, to tune on")
    add("--save", type=Path, metavar="FILE", help="store the fitted label model as JSON")
    add("--distance", type=int, metavar="N", help="how far back a parent may lie (default: 10)")
    add(
        "--decoding",
        choices=["parents", "pairs"],
        help="parents (the default) gives each unit its likeliest; pairs only uses the threshold",
    )
    add("--threshold", type=float, help="the probability above which any candidate is a link")
    add("--acts", default="act", metavar="FIELD", help="the field of acts (default: act)")
    add("--explain", action="store_true", help="show the rules behind each link and each miss")
    options = parser.parse_intermixed_args(args)
    dialogues = streams.dialogues_in(options)
    inputs = [*options.files, *(options.dev or ())]
    settings = [options.roles, *(options.rules or ())]
    streams.check_free("--out", options.out, inputs, [*settings, options.label_model, options.save])
    streams.check_free("--save", options.save, inputs, settings)
    if options.save:  # before the work, and before --out is written
        check_replaceable(options.save.expanduser(), options.overwrite)

    from maskestra.weak.attacher import Attacher  # numpy, which --help does not need

    attacher = Attacher(
        options.rules,
        options.label_model,
        dev=options.dev and streams.dialogues_in(options, options.dev),
        distance=options.distance,
        decoding=options.decoding,
        threshold=options.threshold,
        acts=options.acts,
    )
    attached = attacher.attach(dialogues, options.explain)
    if options.explain:
        attached = _explained(attached)
    streams.put(attached, options)
    if attacher.model is None:  # every dialogue was dropped
        return
    if options.save:
        attacher.save(options.save, options.overwrite)
    dev = attacher.attach_dev(options.explain)
    if options.explain:
        dev = list(_explained(dev))
    out = terminal.console(stderr=True)
    rows = attacher.table()
    table = terminal.table(list(rows[0]), [list(row.values()) for row in rows])
    terminal.print_whole(out, table)
    if dev:
        log.info(f"\nOn --dev, at the threshold {attacher.model.threshold:.4g}:")
        terminal.print_scores(out, score(dev, "--dev").metrics, {})


def _explained(dialogues: Iterable[Dialogue]) -> Iterator[Dialogue]:
    """Print each dialogue with the rules behind its links, as it passes."""
    out = terminal.console(stderr=True)
    for dialogue in dialogues:
        columns = [str(dialogue.id or ""), "text", "parent", "link", "for", "against"]
        out.print(terminal.table(columns, _rows(dialogue)), "")
        yield dialogue


def _rows(dialogue: Dialogue) -> Iterator[list[Any]]:
    """Each utterance with its predicted links, and the gold ones that were missed."""
    pairs = {(pair["source"], pair["target"]): pair for pair in dialogue.predicted["candidates"]}
    parents = parents_of(dialogue)
    for number, utterance in enumerate(dialogue.utterances):
        links = []
        for link, kind in parents.get(number, ()):
            pair = pairs.get((link.source, number), {})
            verdict = "" if dialogue.links is None else kind
            chance = f"{pair['probability']:.2f}" if pair else "(no candidate)"
            voters = (", ".join(pair.get(key, ())) for key in ("for", "against"))
            links.append([link.source, f"{verdict} {chance}".strip(), *voters])
        first, *others = links or [["", "", "", ""]]
        yield [f"{number} {utterance.speaker or ''}", utterance.text, *first]
        yield from (["", "", *other] for other in others)
