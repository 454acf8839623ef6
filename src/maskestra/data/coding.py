"""What the cells of a field of labels mean: markers for "unlabelled", and empty ones."""

from collections.abc import Sequence
from dataclasses import dataclass

from maskestra.data.schema import REFERENCES, Field
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.scoring.gold import Assumed, is_coded, without_markers


@dataclass(frozen=True)
class Coding:
    """How the coders filled in their files.

    Args:
        fields: The fields that the heads learn.
        missing: The labels that mean "unlabelled", in files of any format.
        blank: The label that an empty cell stands for, in a dialogue that has been coded.
    """

    fields: Sequence[Field] = ()
    missing: Sequence[str] = ()
    blank: str | None = None

    def apply(self, dialogue: Dialogue, tentative: bool = False) -> Dialogue:
        """Rewrite the dialogue so that its labels mean what they say.

        With `tentative`, the labels of empty cells are `Assumed`, as merging needs them.
        """
        for field in self.fields:
            if field.level == "link" or field == REFERENCES:
                continue
            try:
                if field.level == "dialogue":
                    self._of_dialogue(dialogue, field)
                elif self.missing or self.blank is not None:
                    self._of_utterances(dialogue, field.name, tentative)
            except InputError as error:
                raise InputError(f'{dialogue.origin}, field "{field.name}": {error}.') from None
        return dialogue

    def _of_dialogue(self, dialogue: Dialogue, field: Field) -> None:
        """A table has it on some row. On the dialogue itself, a later version can correct it."""
        value = dialogue.value(field.name)
        for utterance in dialogue.utterances if dialogue.get(field.name) is None else ():
            utterance.pop(field.name, None)
        if value is not None:
            dialogue[field.name] = without_markers(value, self.missing) if field.closed else value

    def _of_utterances(self, dialogue: Dialogue, name: str, tentative: bool) -> None:
        fills = self.blank is not None and is_coded(dialogue, name, self.missing)
        for index, utterance in enumerate(dialogue.utterances):
            value = utterance.get(name)
            if value is not None and value != "":
                utterance[name] = without_markers(value, self.missing)
            elif fills and (index, name) not in dialogue.source.markers:
                utterance[name] = Assumed(self.blank) if tentative else self.blank


def settled(dialogue: Dialogue) -> Dialogue:
    """Make its `Assumed` labels plain ones."""
    for utterance in dialogue.utterances:
        utterance.update({k: str(x) for k, x in utterance.items() if isinstance(x, Assumed)})
    return dialogue
