"""The items on which coders differ, as dialogues whose sheet has what it takes to settle them."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from maskestra.agreement.codings import Codings, Item
from maskestra.dialogue import Dialogue, Source, Utterance
from maskestra.formats.tables.cells import OF_DIALOGUE, SEVERAL
from maskestra.identity.turns import turn_numbers

BEFORE, AFTER = 3, 1  # utterances of context
MOST_CHARACTERS = 1000  # of each of them


def disagreements(codings: Codings) -> Iterator[Dialogue]:
    """Each dialogue's disputed utterances, or all of it if its own label is disputed."""
    columns = _columns(codings)
    disputed = (item for item in codings.items if item.is_disputed)
    for number, items in groupby(disputed, key=lambda item: item.dialogue):
        dialogue = codings.dialogues[number]
        rows = _rows(dialogue)
        result = Dialogue(id=dialogue.id, utterances=[])
        for item in items:
            given = _labels_by_column(item, codings.several)
            if item.utterance is None:
                result.update(given, utterances=rows)
            else:
                context = _context(rows, item.utterance)
                result.utterances.append(Utterance(rows[item.utterance] | context | given))
        result.origin = dialogue.origin
        result.source = Source(columns, {})
        yield result


def _columns(codings: Codings) -> dict[str, str]:
    """The sheet's columns in order, by key. The last is empty, for the label that is settled on."""
    keys = ["turn", "said_before", "speaker", "role", "text", "said_after"]
    prefix = ""
    if codings.level == "dialogue":
        keys = ["turn", "speaker", "role", "text"]
        prefix = OF_DIALOGUE
    for key in ("speaker", "role"):
        if not any(key in said for one in codings.dialogues for said in one.utterances):
            keys.remove(key)
    keys += [prefix + coder.column for coder in codings.coders]

    fields = {coder.field for coder in codings.coders}
    settled = fields.pop() if len(fields) == 1 else "settled"
    ending = SEVERAL if codings.several else ""
    # A sheet always has a column for the key "label", which gets this name instead.
    spare_key = settled if "label" in keys else "label"
    return {key: key for key in keys} | {spare_key: prefix + settled + ending}


def _rows(dialogue: Dialogue) -> list[Utterance]:
    """Its utterances without any labels. Turn numbers say where each belongs."""
    turns = turn_numbers(dialogue) or range(1, len(dialogue.utterances) + 1)
    rows = []
    for turn, utterance in zip(turns, dialogue.utterances, strict=True):
        said = {key: utterance[key] for key in ("speaker", "role", "text") if key in utterance}
        rows.append(Utterance(turn=int(turn) if turn == int(turn) else turn, **said))
    return rows


def _labels_by_column(item: Item, several: bool) -> dict[str, Any]:
    return {coder.column: given if several else given[0] for coder, given in item.labels.items()}


def _context(rows: Sequence[Utterance], index: int) -> dict[str, str]:
    before = rows[max(index - BEFORE, 0) : index]
    after = rows[index + 1 : index + 1 + AFTER]
    return {
        "said_before": "\n".join(map(_line, before)),
        "said_after": "\n".join(map(_line, after)),
    }


def _line(utterance: Utterance) -> str:
    text = utterance.text
    if len(text) > MOST_CHARACTERS:
        text = f"{text[: MOST_CHARACTERS // 2]} ... {text[-MOST_CHARACTERS // 2 :]}"
    who = utterance.role if utterance.speaker is None else utterance.speaker
    return text if who is None else f"{who}: {text}"
