"""`maskestra show`: print dialogues with their predictions."""

from argparse import ArgumentParser
from itertools import islice

from rich.table import Table

from maskestra import terminal
from maskestra.cli import streams
from maskestra.dialogue import Dialogue, Link
from maskestra.errors import printable
from maskestra.page.comparison import Tag, dialogue_tags, parents_of, predicted_fields, tag_of


def run(parser: ArgumentParser, args: list[str]) -> None:
    """Print the first dialogues, each as a table of its utterances."""
    streams.add_input(parser)
    parser.add_argument("--first", type=int, default=1, metavar="N", help="dialogues (default: 1)")
    options = parser.parse_intermixed_args(args)
    out = terminal.console(stderr=False)
    for dialogue in islice(streams.dialogues_in(options), max(options.first, 0)):
        out.print(_table(dialogue), "")
        for tag in dialogue_tags(dialogue):
            out.print(printable(f"{tag.field}: {_describe_tag(tag)}"))
        if "summary" in dialogue.predicted:
            out.print(printable(f"summary: {dialogue.predicted['summary']}"))
            gold = dialogue.value("summary")
            if gold:
                out.print(printable(f"(gold: {gold})"))


def _table(dialogue: Dialogue) -> Table:
    fields = predicted_fields(dialogue)
    parents = parents_of(dialogue) if "links" in dialogue.predicted else {}
    columns = [str(dialogue.id or ""), "text", *fields]
    if parents:
        columns.append("parent")
    rows = []
    for number, utterance in enumerate(dialogue.utterances):
        who = utterance.role or utterance.speaker or ""
        row = [f"{number} {who}" if parents else str(who), utterance.text]
        for field in fields:
            tag = tag_of(field, utterance.predicted.get(field), utterance.get(field))
            row.append(_describe_tag(tag))
        if parents:
            row.append("\n".join(_describe_link(*parent) for parent in parents.get(number, ())))
        rows.append(row)
    return terminal.table(columns, rows)


def _describe_tag(tag: Tag) -> str:
    """The predicted labels with their probabilities, and the gold ones where they differ."""
    if not tag.predicted:
        return ""
    labels = [
        str(label) if probability is None else f"{label} {probability:.2f}"
        for label, probability in tag.labels
    ]
    description = ", ".join(labels) or "none"
    if tag.gold is not None:
        gold = ", ".join(map(str, tag.gold)) or "none"
        description += f" (gold: {gold})"
    return description


def _describe_link(link: Link, verdict: str) -> str:
    description = f"{link.source} {link.relation or ''}"
    if verdict in ("wrong", "missed"):
        description += f" ({verdict})"
    return description
