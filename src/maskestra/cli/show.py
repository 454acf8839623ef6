from argparse import ArgumentParser
from itertools import islice

from rich.table import Table

from maskestra import terminal
from maskestra.cli import streams
from maskestra.dialogue import Dialogue, Link
from maskestra.errors import printable
from maskestra.page.html import Tag, dialogue_tags, parents_of, tag_of


def run(parser: ArgumentParser, args: list[str]) -> None:
    streams.add_input(parser)
    parser.add_argument("--first", type=int, default=1, metavar="N", help="dialogues (default: 1)")
    options = parser.parse_intermixed_args(args)
    out = terminal.console(stderr=False)
    for dialogue in islice(streams.dialogues_in(options), max(options.first, 0)):
        out.print(_table(dialogue), "")
        for tag in dialogue_tags(dialogue):
            out.print(printable(f"{tag.field}: {_tag(tag)}"))
        if "summary" in dialogue.predicted:
            gold = dialogue.value("summary")
            summary = f"summary: {dialogue.predicted['summary']}" + f"\n(gold: {gold})" * bool(gold)
            out.print(printable(summary))


def _table(dialogue: Dialogue) -> Table:
    fields = list(dict.fromkeys(f for u in dialogue.utterances for f in u.predicted))
    parents = parents_of(dialogue) if "links" in dialogue.predicted else {}
    rows = (
        [f"{number} " * bool(parents) + f"{u.role or u.speaker or ''}", u.text]
        + [_tag(tag_of(field, u.predicted.get(field), u.get(field))) for field in fields]
        + ["\n".join(_parent(*parent) for parent in parents.get(number, ()))] * bool(parents)
        for number, u in enumerate(dialogue.utterances)
    )
    return terminal.table(
        [str(dialogue.id or ""), "text", *fields, *["parent"] * bool(parents)], rows
    )


def _tag(tag: Tag) -> str:
    """The predicted labels with their probabilities, and the gold ones where they differ."""
    if not tag.predicted:
        return ""
    shown = ", ".join(f"{x}" if p is None else f"{x} {p:.2f}" for x, p in tag.labels) or "none"
    if tag.gold is not None:
        shown += f" (gold: {', '.join(map(str, tag.gold)) or 'none'})"
    return shown


def _parent(link: Link, kind: str) -> str:
    return f"{link.source} {link.relation or ''}" + f" ({kind})" * (kind in ("wrong", "missed"))
