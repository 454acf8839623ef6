"""Pretrain on raw multi-party transcripts, fine-tune on few labels, and annotate new ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any

from maskestra.corpora import read
from maskestra.dialogue import Dialogue, Link, Utterance
from maskestra.errors import InputError
from maskestra.output import to_frame, write

if TYPE_CHECKING:
    from maskestra.model.predictor import Predictor

__all__ = [
    "Dialogue",
    "InputError",
    "Link",
    "Utterance",
    "attach",
    "load",
    "read",
    "to_frame",
    "write",
]


def attach(
    dialogues: Iterable[Mapping[str, Any]], rules: Any = None, **settings: Any
) -> Iterator[Dialogue]:
    """Yield a copy of each dialogue with links that rules have made.

    Args:
        dialogues: Dialogues, or plain dicts of the same shape.
        rules: Shipped sets, Python files or rules. By default, chat.
        settings: The others of `maskestra.weak.attacher.Attacher`, such as `dev`.
    """
    from maskestra.weak.attacher import Attacher  # reading and writing need no numpy

    return Attacher(rules, **settings).attach(dialogues)


def load(folder: str | PathLike[str], device: str = "auto", precision: str = "fp32") -> Predictor:
    """Open a model folder for prediction.

    Args:
        folder: A run's `model` folder, wherever it has been moved.
        device: A torch device; `auto` takes a GPU if there is one.
        precision: `fp32`, or `auto` for bf16 where the hardware has it.
    """
    from maskestra.model.predictor import Predictor  # reading and writing need no torch

    return Predictor.open(folder, device, precision)
