from argparse import ArgumentParser
from itertools import islice
from typing import Any

from maskestra import terminal
from maskestra.cli import streams
from maskestra.dialogue import Dialogue, Utterance, label_key, labels_in


def run(parser: ArgumentParser, args: list[str]) -> None:
    streams.add_input(parser)
    parser.add_argument("--first", type=int, default=1, metavar="N", help="dialogues (default: 1)")
    options = parser.parse_intermixed_args(args)
    out = terminal.console(stderr=False)
    for dialogue in islice(streams.dialogues_in(options), max(options.first, 0)):
        out.print(_table(dialogue), "")


def _table(dialogue: Dialogue) -> Any:
    fields = list(
        dict.fromkeys(f for utterance in dialogue.utterances for f in utterance.predicted)
    )
    rows = (
        [u.role or u.speaker or "", u.text, *(_tag(u, field) for field in fields)]
        for u in dialogue.utterances
    )
    return terminal.table([str(dialogue.id or ""), "text", *fields], rows)


def _tag(utterance: Utterance, field: str) -> str:
    """The predicted labels with their probabilities, and the gold ones where they differ."""
    prediction = utterance.predicted.get(field)
    if not isinstance(prediction, dict):
        return ""
    guess, chances = (labels_in(prediction.get(key)) or [] for key in ("value", "probability"))
    shown = ", ".join(f"{x} {float(p):.2f}" for x, p in zip(guess, chances, strict=False)) or "none"
    gold = labels_in(utterance.get(field))
    if gold is not None and set(map(label_key, gold)) != set(map(label_key, guess)):
        shown += f" (gold: {', '.join(map(str, gold)) or 'none'})"
    return shown
