"""DailyDialog: its validation and test files.

The large training file is not read, so the validation file is divided into train and val.
"""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from maskestra.dialogue import Dialogue, Utterance
from maskestra.files import draw

FILES = ["valid.json", "test.json"]
VAL_SHARE = 0.25


def dialogues(folder: Path) -> Iterator[tuple[str, Dialogue]]:
    """Yield each dialogue with its split. Two speakers take turns."""
    for name in FILES:
        lines = (folder / name).read_bytes().splitlines()
        for number, line in enumerate(lines, 1):
            utterances = [
                Utterance(
                    speaker="AB"[place % 2],
                    text=turn["text"].strip(),
                    act=turn["act"],
                    emotion=turn["emotion"],
                )
                for place, turn in enumerate(msgspec.json.decode(line)["dialogue"])
            ]
            id = f"{Path(name).stem}-{number}"
            yield _split_of(id), Dialogue(id=id, utterances=utterances)


def _split_of(id: str) -> str:
    if id.startswith("test"):
        return "test"
    return "val" if draw(f"dailydialog {id}") < VAL_SHARE else "train"
