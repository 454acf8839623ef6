"""The files, DataFrames or dialogues that hold the coders' labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from maskestra.corpora import read_sources
from maskestra.dialogue import CHAT_KEYS, Dialogue, Label, checked
from maskestra.errors import InputError
from maskestra.formats.settings import Reading
from maskestra.plain import is_frame

# The keys that Maskestra gives a meaning of its own, so they hold no coder's labels.
_NOT_LABELS = {"text", "speaker", "role", "turn", "last_turn", "start", "end", "event"}
_NOT_LABELS |= {"id", "utterances", "summary", "links", "links_annotated", "predicted", *CHAT_KEYS}


@dataclass(frozen=True)
class CodedSource:
    """The dialogues of one source."""

    name: str
    dialogues: list[Dialogue]
    missing_is_settled: bool  # whether the user has chosen which cells mean "unlabelled"

    @cached_property
    def fields(self) -> list[str]:
        """The fields in which some utterance or dialogue has a value that could be a label."""
        items = (item for one in self.dialogues for item in (one, *one.utterances))
        keys = (key for item in items for key, value in item.items() if _could_be_labels(value))
        return [key for key in dict.fromkeys(keys) if key not in _NOT_LABELS]


def _could_be_labels(value: Any) -> bool:
    return isinstance(value, Label | list | tuple) and value != ""


def read_coded(
    sources: Sequence[Any], reading: Reading, missing_is_settled: bool = False
) -> list[CodedSource]:
    """Read each path or DataFrame. Anything else must be dialogues, which are taken as they are."""
    if not sources:
        raise InputError("There is nothing to compare. Give each coder's file, or one with all.")
    coded = []
    paths: set[Path] = set()
    for number, source in enumerate(sources, 1):
        if isinstance(source, str | PathLike):
            dialogues = list(read_sources([source], reading))
            coded.append(CodedSource(str(source), dialogues, missing_is_settled))
            path = Path(source).expanduser().resolve()
            if path in paths:
                raise InputError(f"{source} is given twice. Give each coder's file once.")
            paths.add(path)
        elif is_frame(source):
            dialogues = list(read_sources([source], reading))
            coded.append(CodedSource(f"source {number}", dialogues, missing_is_settled))
        else:
            coded.append(CodedSource(f"source {number}", list(checked(source)), True))
    return coded
