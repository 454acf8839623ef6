"""Write dialogues as one self-contained page."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any, BinaryIO

from maskestra.dialogue import Dialogue, Label, Link, Utterance, label_key
from maskestra.errors import InputError
from maskestra.formats.tables import cells
from maskestra.page.comparison import dialogue_tags, parents_of, predicted_fields, tag_of

TEMPLATES = Path(__file__).with_name("templates")
USUAL_FIELDS = ("label", "act")  # the gold fields that are shown if nothing is predicted
FIRST_HUE, GOLDEN_ANGLE = 215, 137.5  # degrees


def write(dialogues: Iterable[Dialogue], file: BinaryIO) -> None:
    """Write the page, with its style and script inside it."""
    from jinja2 import Environment, FileSystemLoader

    hues: dict[str, int] = {}

    def hue(label: Label) -> int:
        """Each new label's hue is a golden angle further on, so the first few lie far apart."""
        next_hue = round(FIRST_HUE + GOLDEN_ANGLE * len(hues)) % 360
        return hues.setdefault(label_key(label), next_hue)

    environment = Environment(
        loader=FileSystemLoader(TEMPLATES), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(hue=hue, key=label_key)
    script = (TEMPLATES / "page.js").read_text("utf-8")
    page = environment.get_template("page.html").stream(
        dialogues=_sections(dialogues),
        style=(TEMPLATES / "page.css").read_text("utf-8"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    page.enable_buffering(1000)
    page.dump(file, "utf-8", "replace")


def _sections(dialogues: Iterable[Dialogue]) -> Iterator[dict[str, Any]]:
    """What the template needs of each dialogue."""
    for dialogue in map(Dialogue.with_plain_values, dialogues):
        parents = parents_of(dialogue)
        fields = predicted_fields(dialogue) or USUAL_FIELDS
        try:
            rows = [
                _row(utterance, fields, parents.get(number, []))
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
    """An utterance's confidence is that of its least sure label, or of its likeliest parent."""
    tags = [tag_of(field, utterance.predicted.get(field), utterance.get(field)) for field in fields]
    label_probabilities = [p for tag in tags for _, p in tag.labels if p is not None]
    link_probabilities = [
        link.probability
        for link, verdict in parents
        if verdict not in ("gold", "missed") and "probability" in link
    ]
    wrong_link = any(verdict in ("wrong", "missed") for _, verdict in parents)
    wrong_label = any(tag.gold is not None for tag in tags)
    return {
        "utterance": utterance,
        "time": _minutes_and_seconds(utterance.get("start")),
        "tags": [tag for tag in tags if tag.labels or tag.predicted],
        "parents": parents,
        "confidence": min(label_probabilities, default=max(link_probabilities, default=None)),
        "disagrees": wrong_link or wrong_label,
    }


def _minutes_and_seconds(start: Any) -> str:
    time = cells.number(start)
    if time is None or time < 0:
        return ""
    minutes, seconds = divmod(int(time), 60)
    return f"{minutes}:{seconds:02}"
