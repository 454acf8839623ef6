"""Turn numbers, and the gaps that they show in a dialogue of which rows were filtered out."""

from collections.abc import Mapping
from copy import copy
from math import gcd
from typing import Any

from maskestra.dialogue import Dialogue, Link, Utterance
from maskestra.formats.tables.cells import number
from maskestra.formats.units import LAST_TURN

MOST_TURN = 2**24  # larger numbers are times or ids, and a fingerprint cannot hold them exactly
FEWEST_FOR_A_STEP = 4  # differences, to tell numbering in tens from a filter that kept every tenth


def turn_numbers(dialogue: Dialogue) -> list[float] | None:
    """Each utterance's `turn`, if all have one and they never fall."""
    numbers: list[float] = []
    for utterance in dialogue.utterances:
        turn = number(utterance["turn"]) if "turn" in utterance else None
        if turn is None or abs(turn) > MOST_TURN or (numbers and turn < numbers[-1]):
            return None
        numbers.append(turn)
    return numbers


def gaps_in(dialogue: Dialogue) -> list[int]:
    """The utterances before which the turn numbers show that something is missing."""
    numbers = turn_numbers(dialogue)
    if not numbers or not all(turn.is_integer() for turn in numbers):
        return []
    ends = [
        number(utterance.get(LAST_TURN) or turn) or turn
        for utterance, turn in zip(dialogue.utterances, numbers, strict=True)
    ]
    steps = [max(int(after - end), 0) for end, after in zip(ends, numbers[1:], strict=False)]
    usual = gcd(*steps) if len(steps) >= FEWEST_FOR_A_STEP else 1
    return [index for index, step in enumerate(steps, 1) if step > usual]


class WithGaps:
    """A dialogue as a model should read it, with an empty utterance in each gap.

    The utterances on either side of a gap are then not taken for neighbours.
    """

    def __init__(self, original: Dialogue, wanted: bool = True) -> None:
        self.original = self.dialogue = original
        self.places: list[int] = []  # where each of the original's utterances is now
        gaps = set(gaps_in(original)) if wanted else set()
        if not gaps:
            return

        utterances = []
        for index, utterance in enumerate(original.utterances):
            if index in gaps:
                utterances.append(Utterance(text=""))
            self.places.append(len(utterances))
            utterances.append(utterance)
        self._renumber_replies(utterances)
        self.dialogue = copy(original)
        self.dialogue["utterances"] = utterances
        if original.links is not None:
            self.dialogue["links_annotated"] = list(original.links_annotated)
            self.dialogue.move_links(self.places)
        _copy_predictions(original, self.dialogue, dict(enumerate(self.places)))

    def _renumber_replies(self, utterances: list[Utterance]) -> None:
        """Put a renumbered copy in the place of each utterance with a reply or a thread."""
        recorded = {
            "reply_to": self.original.recorded_replies(),
            "thread": self.original.recorded_threads(),
        }
        for key, targets in recorded.items():
            for index, target in targets.items():
                place = self.places[index]
                utterances[place] = Utterance(utterances[place] | {key: self.places[target]})

    def hand_back(self) -> Dialogue:
        """The original, with the predictions that were added. A link into a gap is dropped."""
        if self.dialogue is not self.original:
            back = {place: index for index, place in enumerate(self.places)}
            _copy_predictions(self.dialogue, self.original, back)
            for utterance, place in zip(self.original.utterances, self.places, strict=True):
                if "predicted" in self.dialogue.utterances[place]:
                    utterance["predicted"] = self.dialogue.utterances[place]["predicted"]
        return self.original


def _copy_predictions(source: Dialogue, target: Dialogue, places: Mapping[int, int]) -> None:
    """Copy the predictions of the whole dialogue, and renumber their links."""
    if not source.predicted:
        return
    predicted: dict[str, Any] = dict(source.predicted)
    for key in ("links", "candidates"):
        links = source.predicted_links(key)
        if links is not None:
            predicted[key] = [
                Link(link, source=places[link.source], target=places[link.target])
                for link in links
                if link.source in places and link.target in places
            ]
    target["predicted"] = predicted
