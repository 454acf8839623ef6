"""Cut a dialogue anew, into sentences or into turns."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any

from maskestra.dialogue import Dialogue, Link, Utterance, label_key

_ABBREVIATION = re.compile(
    r"(?:\b(?i:mr|mrs|ms|dr|prof|st|vs?|e\.g|i\.e|cf|art|sec|inc|ltd|jr|sr)|(?<![\w'’])[A-HJ-Z])\.$"
)
_CLOSERS = "\"'”’)\\]»」』"
_END = re.compile(
    rf"(?:[.!?…؟।](?![.!?])[{_CLOSERS}]*(?=\s|$)|[。！？](?![。！？])[{_CLOSERS}]*)\s*"
)
# Chinese and Japanese with their punctuation: no space goes between two of these.
_FULL_WIDTH = re.compile(r"[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")


def _ends(text: str) -> Iterator[int]:
    for match in _END.finditer(text):
        before, after = (
            text[max(match.start() - 6, 0) : match.start() + 1],
            text[match.end() : match.end() + 1],
        )
        trails_off = before.endswith(("..", "…")) and after.islower()
        numbered = before.endswith("No.") and after.isdigit()
        if not (_ABBREVIATION.search(before) or trails_off or numbered):
            yield match.end()


def ends_sentence(text: str) -> bool:
    """A whole remark in brackets, such as [laughter], counts too."""
    tail = text[-30:]
    return len(tail) in _ends(tail) or (text[:1], text[-1:]) in (("[", "]"), ("(", ")"))


def sentences_of(utterance: dict[str, Any], most: int = 0) -> list[dict[str, Any]]:
    """Runs of whole sentences, of at most so many characters. Each keeps the utterance's fields,
    and takes its share of the time."""
    text, cuts, last = utterance["text"] or "", [0], 0
    for place in [*_ends(text), len(text)]:
        if place - cuts[-1] > most and cuts[-1] < last < len(text):
            cuts.append(last)
        last = place
    start, end = utterance.get("start"), utterance.get("end")
    parts = []
    for first, stop in pairwise([*cuts, len(text)]) if cuts[1:] else ():
        parts.append(utterance | {"text": text[first:stop].strip()})
        if isinstance(start, int | float) and isinstance(end, int | float):
            times = (round(start + (end - start) * place / len(text), 3) for place in (first, stop))
            parts[-1].update(zip(("start", "end"), times, strict=True))
    return parts or [utterance]


def joined(parts: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Where the parts differ in a field, it becomes the list of their values."""
    whole = dict(parts[0])
    for key in dict.fromkeys(key for part in parts for key in part):
        values = [part[key] for part in parts if part.get(key) is not None]
        if key == "text":
            gaps = [
                "" if _FULL_WIDTH.match(a[-1:]) and _FULL_WIDTH.match(b) else " "
                for a, b in pairwise(values)
            ]
            whole[key] = "".join(a + b for a, b in zip(values, [*gaps, ""], strict=False)).strip()
        elif values and key in ("speaker", "role", "turn", "start", "end", "event"):
            whole[key] = values[-1 if key == "end" else 0]
        elif values:
            items = (
                item for value in values for item in (value if isinstance(value, list) else [value])
            )
            distinct = list({label_key(item): item for item in items}.values())
            several = len(distinct) != 1 or isinstance(values[0], list)
            whole[key] = distinct if several else values[0]
    return whole


def recut(dialogue: Dialogue, unit: str) -> Dialogue:
    """A link moves to the first unit that is made of each end. Predictions no longer apply."""
    old = [Utterance({k: x for k, x in u.items() if k != "predicted"}) for u in dialogue.utterances]
    new: list[dict[str, Any]] = []
    places: list[int] = []
    if unit == "sentence":
        for utterance in old:
            places.append(len(new))
            new += [utterance] if utterance.event else sentences_of(utterance)
    else:
        for _, run in groupby(old, _holder):
            parts = list(run)
            places += [len(new)] * len(parts)
            new.append(joined(parts) if parts[1:] else parts[0])
    if len(new) == len(old):
        return dialogue
    raw = {key: x for key, x in dialogue.items() if key != "predicted"} | {"utterances": new}
    if dialogue.links is not None:
        moved = (Link(x, source=places[x.source], target=places[x.target]) for x in dialogue.links)
        raw["links"] = list({repr(x): x for x in moved if x.source != x.target}.values())
    result = Dialogue.parse(raw, dialogue.origin)
    result.source = dialogue.source._replace(markers={})
    return result


def _holder(utterance: Utterance) -> object:
    """Who holds the turn. Events and unknown speakers never share one."""
    names = [label_key(name or "") for name in (utterance.speaker, utterance.role)]
    return names if any(names) and not utterance.event else object()
