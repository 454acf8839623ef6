from argparse import ArgumentParser
from itertools import chain, islice, repeat
from typing import Any

from maskestra import terminal
from maskestra.cli import streams
from maskestra.dialogue import Dialogue, label_key, labels_in
from maskestra.errors import printable

_CITED = {"value": "id", "probability": "probability"}


def run(parser: ArgumentParser, args: list[str]) -> None:
    streams.add_input(parser)
    parser.add_argument("--first", type=int, default=1, metavar="N", help="dialogues (default: 1)")
    options = parser.parse_intermixed_args(args)
    out = terminal.console(stderr=False)
    for dialogue in islice(streams.dialogues_in(options), max(options.first, 0)):
        out.print(_table(dialogue), "")
        for field, prediction in dialogue.predicted.items():
            if shown := _whole(dialogue, field, prediction):
                out.print(printable(f"{field}: {shown}"))


def _whole(dialogue: Dialogue, field: str, prediction: Any) -> str:
    """A prediction for the whole dialogue."""
    if field == "summary":
        gold = dialogue.value(field)
        return f"{prediction}" + f"\n(gold: {gold})" * bool(gold)
    if field == "references" and isinstance(prediction, list):
        cited = [entry for entry in prediction if isinstance(entry, dict)]
        prediction = {key: [entry.get(own) for entry in cited] for key, own in _CITED.items()}
    if isinstance(prediction, dict) and "value" in prediction:
        return _tag(prediction, dialogue.value(field))
    return ""


def _table(dialogue: Dialogue) -> Any:
    fields = list(
        dict.fromkeys(f for utterance in dialogue.utterances for f in utterance.predicted)
    )
    rows = (
        [
            u.role or u.speaker or "",
            u.text,
            *(_tag(u.predicted.get(field), u.get(field)) for field in fields),
        ]
        for u in dialogue.utterances
    )
    return terminal.table([str(dialogue.id or ""), "text", *fields], rows)


def _tag(prediction: Any, value: Any) -> str:
    """The predicted labels with their probabilities, and the gold ones where they differ."""
    if not isinstance(prediction, dict):
        return ""
    guess, chances = (labels_in(prediction.get(key)) or [] for key in ("value", "probability"))
    sure = [f" {chance:.2f}" if isinstance(chance, float) else "" for chance in chances]
    shown = (
        ", ".join(f"{x}{p}" for x, p in zip(guess, chain(sure, repeat("")), strict=False)) or "none"
    )
    gold = labels_in(value)
    if gold is not None and set(map(label_key, gold)) != set(map(label_key, guess)):
        shown += f" (gold: {', '.join(map(str, gold)) or 'none'})"
    return shown
