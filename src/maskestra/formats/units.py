"""Cut a dialogue anew, into sentences or into turns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any

from maskestra.dialogue import Dialogue, Utterance, label_key
from maskestra.formats.replies import move_replies

_ABBREVIATION = re.compile(
    r"(?:\b(?i:mr|mrs|ms|dr|prof|st|vs?|e\.g|i\.e|cf|art|sec|inc|ltd|jr|sr)|(?<![\w'’])[A-HJ-Z])\.$"
)
_CLOSERS = "\"'”’)\\]»」』"
_END = re.compile(
    rf"(?:[.!?…؟।](?![.!?])[{_CLOSERS}]*(?=\s|$)|[。！？](?![。！？])[{_CLOSERS}]*)\s*"
)
# Chinese and Japanese with their punctuation: no space goes between two of these.
_FULL_WIDTH = re.compile(r"[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
LAST_TURN = "last_turn"  # of joined utterances, so that their numbers are not taken for a gap
_TAKEN_FROM_FIRST = ("speaker", "role", "turn", "start", "time", "event")  # in joining


def _sentence_ends(text: str) -> Iterator[int]:
    for match in _END.finditer(text):
        before = text[max(match.start() - 6, 0) : match.start() + 1]
        after = text[match.end() : match.end() + 1]
        trails_off = before.endswith(("..", "…")) and after.islower()
        numbered = before.endswith("No.") and after.isdigit()
        if not (_ABBREVIATION.search(before) or trails_off or numbered):
            yield match.end()


def ends_sentence(text: str) -> bool:
    """Whether a sentence ends here. A whole remark in brackets, such as [laughter], counts too."""
    tail = text[-30:]
    in_brackets = text[:1] + text[-1:] in ("[]", "()")
    return in_brackets or len(tail) in _sentence_ends(tail)


def sentences_of(utterance: dict[str, Any], most: int = 0) -> list[dict[str, Any]]:
    """Cut an utterance into sentences, or into runs of them of at `most` so many characters.

    Each part keeps the utterance's fields, and takes its share of the time.
    """
    text = utterance["text"] or ""
    cuts = [0]
    previous_end = 0
    for sentence_end in [*_sentence_ends(text), len(text)]:
        if sentence_end - cuts[-1] > most and cuts[-1] < previous_end < len(text):
            cuts.append(previous_end)
        previous_end = sentence_end
    if len(cuts) == 1:
        return [utterance]
    start, end = utterance.get("start"), utterance.get("end")
    parts = []
    for first, stop in pairwise([*cuts, len(text)]):
        part = utterance | {"text": text[first:stop].strip()}
        if isinstance(start, int | float) and isinstance(end, int | float):
            part["start"] = round(start + (end - start) * first / len(text), 3)
            part["end"] = round(start + (end - start) * stop / len(text), 3)
        parts.append(part)
    return parts


def joined(parts: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Join utterances into one. A field in which they differ becomes the list of their values."""
    whole = dict(parts[0])
    for key in dict.fromkeys(key for part in parts for key in part):
        values = [part[key] for part in parts if part.get(key) is not None]
        if key == "text":
            whole[key] = _joined_text(values)
        elif not values:
            continue
        elif key in _TAKEN_FROM_FIRST:
            whole[key] = values[0]
        elif key in ("end", LAST_TURN):
            whole[key] = values[-1]
        else:
            whole[key] = _joined_labels(values)
    last_turn = parts[-1].get(LAST_TURN) or parts[-1].get("turn")
    if last_turn is not None and last_turn != whole.get("turn"):
        whole[LAST_TURN] = last_turn
    return whole


def _joined_text(texts: list[str]) -> str:
    pieces = texts[:1]
    for before, after in pairwise(texts):
        if not (_FULL_WIDTH.match(before[-1:]) and _FULL_WIDTH.match(after)):
            pieces.append(" ")
        pieces.append(after)
    return "".join(pieces).strip()


def _joined_labels(values: list[Any]) -> Any:
    distinct = {}
    for value in values:
        for label in value if isinstance(value, list) else [value]:
            distinct[label_key(label)] = label
    if len(distinct) == 1 and not isinstance(values[0], list):
        return values[0]
    return list(distinct.values())


def recut(dialogue: Dialogue, unit: str) -> Dialogue:
    """The dialogue in sentences or in turns. With the unit "none", it stays as it is.

    A link moves to the first unit that is made of each end. Predictions no longer apply.
    """
    if unit == "none":
        return dialogue
    utterances = [Utterance(_without_predictions(u)) for u in dialogue.utterances]
    if unit == "sentence":
        units, places = _sentences(utterances)
    else:
        units, places = _turns(utterances, _turn_holders(dialogue))
    if len(units) == len(utterances):
        return dialogue
    move_replies(dialogue, units, places)
    moved = Dialogue(_without_predictions(dialogue), utterances=units)
    if dialogue.links is not None:
        moved.move_links(places)
        _mark_annotated(moved, dialogue, places)
    result = Dialogue.parse(moved, dialogue.origin)
    result.source = dialogue.source._replace(markers=_moved_markers(dialogue, units, places))
    return result


def _without_predictions(item: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in item.items() if key != "predicted"}


def _sentences(utterances: list[Utterance]) -> tuple[list[dict[str, Any]], list[int]]:
    """The sentences, and for each utterance the index of its first."""
    sentences: list[dict[str, Any]] = []
    places = []
    for utterance in utterances:
        places.append(len(sentences))
        sentences += [utterance] if utterance.event else sentences_of(utterance)
    return sentences, places


def _turns(
    utterances: list[Utterance], holders: Iterable[object]
) -> tuple[list[dict[str, Any]], list[int]]:
    """The turns, and for each utterance the index of the turn that it is in."""
    turns: list[dict[str, Any]] = []
    places = []
    for _, run in groupby(zip(holders, utterances, strict=True), itemgetter(0)):
        parts = [utterance for _, utterance in run]
        places += [len(turns)] * len(parts)
        turns.append(joined(parts) if len(parts) > 1 else parts[0])
    return turns, places


def _turn_holders(dialogue: Dialogue) -> Iterator[object]:
    """Adjacent utterances share a turn if these are equal. A reply or another thread opens one."""
    replies = dialogue.recorded_replies()
    threads = dialogue.recorded_threads()
    latest_reply = None
    for index, utterance in enumerate(dialogue.utterances):
        if index in replies:
            latest_reply = index
        yield _turn_holder(utterance), latest_reply, threads.get(index)


def _turn_holder(utterance: Utterance) -> object:
    """Who holds the turn. Events and unknown speakers never share one."""
    names = [label_key(name or "") for name in (utterance.speaker, utterance.role)]
    return names if any(names) and not utterance.event else object()


def _mark_annotated(new: Dialogue, old: Dialogue, places: list[int]) -> None:
    """Say which of the new units have known links.

    Nobody has said what an utterance's later sentences attach to. A turn is annotated if all of
    its utterances were, or if one of them gives it a parent.
    """
    were_annotated = set(old.links_annotated)
    with_gaps = {places[n] for n in range(1, len(places)) if n not in were_annotated}
    annotated = {places[n] for n in were_annotated} - with_gaps
    annotated |= {link.target for link in new.links or ()}
    if annotated.issuperset(range(1, len(new.utterances))):
        new.pop("links_annotated", None)
    else:
        new["links_annotated"] = sorted(annotated)


def _moved_markers(
    old: Dialogue, units: list[dict[str, Any]], places: list[int]
) -> dict[tuple[int, str], str]:
    """A cell that meant "unlabelled" stays with each unit that is made of its utterance."""
    stops = [*places[1:], len(units)]
    markers = {}
    for (number, field), marker in old.source.markers.items():
        first = places[number]
        for place in range(first, max(stops[number], first + 1)):
            if units[place].get(field) is None:
                markers[place, field] = marker
    return markers
