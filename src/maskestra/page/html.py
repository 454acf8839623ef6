"""Dialogues as one self-contained page."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import chain, repeat
from pathlib import Path
from typing import Any, BinaryIO

from maskestra.dialogue import Dialogue, Label, Link, Utterance, label_key, labels_in
from maskestra.errors import InputError
from maskestra.formats.tables import cells

TEMPLATES = Path(__file__).with_name("templates")


@dataclass(frozen=True)
class Tag:
    field: str
    labels: list[tuple[Label, float | None]]  # with their probabilities
    predicted: bool
    gold: list[Label] | None = None  # only where it differs


def tag_of(field: str, prediction: Any, value: Any) -> Tag:
    gold = labels_in(value)
    if field == "references" and isinstance(prediction, list):
        prediction = cells.as_tag(prediction)
    if not isinstance(prediction, dict):
        return Tag(field, [(label, None) for label in gold or ()], predicted=False)
    guess, chances = (labels_in(prediction.get(key)) or [] for key in ("value", "probability"))
    sure = chain((x if isinstance(x, int | float) else None for x in chances), repeat(None))
    differs = gold is not None and set(map(label_key, gold)) != set(map(label_key, guess))
    return Tag(field, list(zip(guess, sure, strict=False)), True, gold if differs else None)


def dialogue_tags(dialogue: Dialogue) -> list[Tag]:
    return [
        tag_of(field, prediction, dialogue.value(field))
        for field, prediction in dialogue.predicted.items()
        if field == "references" or (isinstance(prediction, dict) and "value" in prediction)
    ]


def parents_of(dialogue: Dialogue) -> dict[int, list[tuple[Link, str]]]:
    """Each utterance's links, with whether each is gold, predicted, right, wrong or missed.

    A predicted link is right or wrong only if its utterance is annotated.
    """
    predicted_links = dialogue.predicted_links()
    gold = {(link.source, link.target): link for link in dialogue.links or ()}
    predicted = {(link.source, link.target): link for link in predicted_links or ()}
    annotated = set(dialogue.links_annotated)
    parents: dict[int, list[tuple[Link, str]]] = {}
    for ends, link in sorted((gold | predicted).items()):
        if predicted_links is None:
            kind = "gold"
        elif link.target not in annotated:
            kind = "predicted"
        elif ends not in predicted:
            kind = "missed"
        else:
            kind = "right" if ends in gold else "wrong"
        parents.setdefault(link.target, []).append((link, kind))
    return parents


def write(dialogues: Iterable[Dialogue], file: BinaryIO) -> None:
    from jinja2 import Environment, FileSystemLoader

    hues: dict[str, int] = {}

    def hue(label: Label) -> int:
        """Each new label a golden angle on, so that the first few lie far apart."""
        return hues.setdefault(label_key(label), round(215 + 137.5 * len(hues)) % 360)

    environment = Environment(
        loader=FileSystemLoader(TEMPLATES), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(hue=hue, key=label_key)
    style, script = ((TEMPLATES / f"page.{end}").read_text("utf-8") for end in ("css", "js"))
    page = environment.get_template("page.html").stream(
        dialogues=_shown(dialogues),
        style=style,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    page.enable_buffering(1000)
    page.dump(file, "utf-8", "replace")


def _shown(dialogues: Iterable[Dialogue]) -> Iterator[dict[str, Any]]:
    for dialogue in map(Dialogue.with_plain_values, dialogues):
        parents = parents_of(dialogue)
        fields = dict.fromkeys(f for utterance in dialogue.utterances for f in utterance.predicted)
        try:
            rows = [
                _row(utterance, fields or ("label", "act"), parents.get(number, []))
                for number, utterance in enumerate(dialogue.utterances)
            ]
            summaries = dialogue.predicted.get("summary"), dialogue.value("summary")
            tags = dialogue_tags(dialogue)
        except InputError as error:
            raise InputError(f"{dialogue.origin}: {error}.") from None
        yield {
            "id": dialogue.id,
            "rows": rows,
            "tags": tags,
            "summaries": summaries,
            "linked": bool(parents),
        }


def _row(
    utterance: Utterance, fields: Iterable[str], parents: list[tuple[Link, str]]
) -> dict[str, Any]:
    tags = [tag_of(f, utterance.predicted.get(f), utterance.get(f)) for f in fields]
    chances = [chance for tag in tags for _, chance in tag.labels if chance is not None]
    made = [link for link, kind in parents if kind not in ("gold", "missed")]
    likeliest = max((link["probability"] for link in made if "probability" in link), default=None)
    mistaken = any(kind in ("wrong", "missed") for _, kind in parents)
    return {
        "utterance": utterance,
        "time": _clock(utterance.get("start")),
        "tags": [tag for tag in tags if tag.labels or tag.predicted],
        "parents": parents,
        "confidence": min(chances, default=likeliest),
        "disagrees": mistaken or any(tag.gold is not None for tag in tags),
    }


def _clock(start: Any) -> str:
    seconds = cells.number(start)
    return "" if seconds is None or seconds < 0 else f"{seconds // 60:.0f}:{int(seconds % 60):02}"
