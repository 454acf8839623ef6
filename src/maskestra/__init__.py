"""Pretrain on raw multi-party transcripts, fine-tune on few labels, and annotate new ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from os import PathLike
from time import monotonic
from typing import TYPE_CHECKING, Any

from maskestra.corpora import read
from maskestra.dialogue import Dialogue, Link, Utterance, checked
from maskestra.errors import InputError
from maskestra.formats.settings import Reading
from maskestra.output import to_frame, write
from maskestra.plain import is_frame

if TYPE_CHECKING:
    from maskestra.model.predictor import Predictor
    from maskestra.training.run import Run

__all__ = [
    "Dialogue",
    "InputError",
    "Link",
    "Utterance",
    "agree",
    "attach",
    "fit",
    "load",
    "read",
    "score",
    "to_frame",
    "write",
]


def fit(
    config: str | PathLike[str] | Sequence[str | PathLike[str]],
    *,
    train: Any = None,
    val: Any = None,
    test: Any = None,
    out: str | PathLike[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> Run:
    """Train a model as `maskestra fit` does, and return the run.

    It leaves its arguments, the working folder, logging and the random generators as they were.

    Args:
        config: A shipped config such as "tag", a YAML file, or a list of those.
        train: A file, a folder, a catalogue split, a DataFrame, dialogues, or a list of those.
        val: The same. Without it, dialogues are held out from `train`.
        test: The same. With it, the run ends by testing its best model.
        out: The run's folder. By default, runs/run-N.
        overrides: Settings under the names of their flags, such as "model.heads.tag.field".
        overwrite: Whether to replace a finished run in `out`.
    """
    began = monotonic()
    if not isinstance(overrides, Mapping | None):
        raise InputError(f"overrides: expected a dict of flags and values, not {overrides!r:.60}.")
    if not isinstance(out, str | PathLike | None):
        raise InputError(f"out: expected the path of a folder, not {out!r:.60}.")
    settings = {**(overrides or {})}
    if out is not None:
        settings["out"] = out
    if overwrite:
        settings["overwrite"] = True

    from maskestra.training.isolation import isolated  # reading and writing need no torch

    with isolated():
        from maskestra.training import fit as training
        from maskestra.training.memory import sources_of
        from maskestra.training.parsing import parse_overrides

        parsed = parse_overrides(config, settings)
        given = {"train": train, "val": val, "test": test}
        sources: dict[str, Any] = {
            side: sources_of(data, side, parsed.data)
            for side, data in given.items()
            if data is not None
        }
        run = training.fit(replace(parsed, data=replace(parsed.data, **sources)), began)
        if run.metrics and parsed.trainer["enable_progress_bar"] is not False:
            run.report()
        return run


def score(results: Any) -> dict[str, float]:
    """Compare predictions with the gold values beside them, as `maskestra score --json` does.

    Labels that the model was trained on are left out, and counted in a warning.

    Args:
        results: Dialogues with predictions, or a file or a DataFrame of them.
    """
    from maskestra.scoring import results as scoring  # reading and writing need none of it

    if isinstance(results, str | PathLike) or is_frame(results):
        results = read(results)
    scores = scoring.score(checked(results), "The input")
    scoring.refuse_markers(scores, "The input")
    return scores.metrics


def agree(*sources: Any, fields: str | Sequence[str] | None = None) -> dict[str, Any]:
    """Measure how far coders agree, and return the dict of `maskestra agree --json`.

    Args:
        sources: A file, a folder, a DataFrame or dialogues for each coder, or one for them all.
        fields: The field to compare across the sources, or a field for each coder.
    """
    from maskestra.agreement.codings import codings_of  # reading and writing need no numpy
    from maskestra.agreement.figures import agreement_of
    from maskestra.agreement.sources import read_coded

    if not isinstance(fields, Iterable | None):
        raise InputError(f"fields: expected a name or a list of names, not {fields!r:.60}.")
    if isinstance(fields, str):
        fields = [fields]
    names = [] if fields is None else [str(field) for field in fields]
    codings = codings_of(read_coded(sources, Reading()), names)
    return asdict(agreement_of(codings))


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
