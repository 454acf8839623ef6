"""Everything that a run is told, as typed values. The command line and Python both make one."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import msgspec
import yaml

from maskestra.encoders import Encoder
from maskestra.errors import InputError, listed
from maskestra.formats.roles import roles_in
from maskestra.formats.settings import Columns, Reading, Unit
from maskestra.heads import Head
from maskestra.layers.component import Component

SPLITS = ("train", "val", "test")
# The settings of `DataConfig` that a model keeps, and those that make its schema.
READING = ("columns", "missing", "blank", "encoding", "unit", "drop_event_only")
SCHEMA = ("role_field", "window", "utterance_tokens", "most_windows")


@dataclass
class Source:
    """One entry of a list of data.

    Args:
        path: A file, a folder, or a catalogue split such as swda:train.
        weight: How many times it is read in an epoch. At 0.25, a new quarter each time.
        heads: The heads that are on for it. By default, all whose field it has.
        columns: As data.columns, for this entry.
        missing: As data.missing, for this entry.
        encoding: As data.encoding, for this entry.
        roles: As data.roles, for this entry.
        unit: As data.unit, for this entry.
        format: As data.format, for this entry.
    """

    path: str
    weight: float = 1.0
    heads: list[str] | None = None
    columns: dict[str, str] | None = None
    missing: list[str] | None = None
    encoding: str | None = None
    roles: str | None = None
    unit: Unit | None = None
    format: str | None = None


Sources = str | Source | list[str | Source] | None


@dataclass(frozen=True)
class DataConfig:
    """The dialogues of a run.

    Args:
        train: A file, a folder, a catalogue split, or a list of those.
        val: The same. Without it, dialogues are held out from train.
        test: The same. With it, fit ends by testing its best model.
        references: The file of reference texts. A catalogue corpus brings its own.
        role_field: The utterance's key that holds its role. By default init_from's, or role.
        holdout: The share of dialogues that is held out when there is no val. By default a
            tenth, and up to a quarter of little data.
        test_holdout: The share that is held out when there is no test. By default, none.
        group_by: A field whose dialogues are held out together.
        fraction: The share of the labelled dialogues to use, drawn by the seed.
        batch_tokens: The tokens in a batch on one device. Little data gets smaller batches.
        window: The most utterances that are read at once. By default init_from's, or 64.
        utterance_tokens: Where an utterance is cut. By default init_from's, or 256.
        most_windows: How many a head of whole dialogues reads. By default init_from's, or all.
        workers: The processes that make batches. At 0, the training process does.
        columns: A table's columns, where their names are not the usual ones.
        missing: The cells that mean "unlabelled", besides the empty one. By default, n/a.
        blank: The label that an empty cell stands for, in a dialogue that has any label.
        encoding: The files' text encoding.
        roles: A file with each speaker's role.
        unit: Cut the dialogues anew, into sentences or turns.
        drop_event_only: Whether to leave out dialogues in which nobody speaks.
        format: The files' format, such as otter. By default, each file's content tells.
        speakers: All the speakers of typed transcripts or captions, if a file leaves doubt.
    """

    train: Sources = None
    val: Sources = None
    test: Sources = None
    references: str | None = None
    role_field: str | None = None
    holdout: float | None = None
    test_holdout: float = 0.0
    group_by: str | None = None
    fraction: float = 1.0
    batch_tokens: int = 4096
    window: int | None = None
    utterance_tokens: int | None = None
    most_windows: int | None = None
    workers: int = 0
    columns: Columns = Columns()  # noqa: RUF009 (it is frozen)
    missing: Sequence[str] | None = None
    blank: str | None = None
    encoding: str = Reading.encoding
    roles: str | None = None
    unit: Unit | None = None
    drop_event_only: bool = False
    format: str | None = None
    speakers: Sequence[str] | None = None

    def __post_init__(self) -> None:
        for name in ("window", "utterance_tokens", "most_windows", "batch_tokens"):
            size = getattr(self, name)
            if size is not None and size < 1:
                raise InputError(f"data.{name} must be at least 1, not {size}.")
        holdout = 0.1 if self.holdout is None else self.holdout
        if not 0 < holdout < 1 or not 0 < self.fraction <= 1:
            raise InputError("data.holdout and data.fraction are shares: above 0, and up to 1.")
        if not 0 <= self.test_holdout < 1 - holdout:
            raise InputError("data.test_holdout is a share: from 0, and under 1 - data.holdout.")
        if self.blank is not None and not self.blank.strip():
            raise InputError("data.blank is the label of an empty cell, so it cannot be empty.")

    def sources(self, split: str) -> list[Source]:
        """The entries that are named for one side of the split."""
        named = getattr(self, split) or []
        entries = named if isinstance(named, list) else [named]
        return [Source(entry) if isinstance(entry, str) else entry for entry in entries]

    def reading(self) -> Reading:
        """The readers' settings."""
        return Reading(
            columns=self.columns,
            missing=Reading.missing if self.missing is None else tuple(self.missing),
            encoding=self.encoding,
            drop_event_only=self.drop_event_only,
            unit=self.unit,
            roles=roles_in(self.roles, self.encoding),
            format=self.format,
            speakers=tuple(self.speakers or ()),
        )

    def kept_by_model(self) -> dict[str, Any]:
        """The reading settings, as plain values."""
        return msgspec.to_builtins({name: getattr(self, name) for name in READING})

    def schema_settings(self) -> dict[str, Any]:
        """Those of the schema's settings that are named."""
        return {name: getattr(self, name) for name in SCHEMA if getattr(self, name) is not None}


@dataclass(frozen=True)
class ModelConfig:
    """One encoder and its heads.

    Args:
        encoder: The encoder, by its class name.
        heads: The heads, under names of your choice.
        without: The names of heads to leave out.
        init_from: A model folder that brings the tokenizer, the encoder and heads that fit.
        learning_rate: AdamW's rate.
        warmup_steps: The steps over which the rate rises from zero.
        weight_decay: AdamW's decay of the weight matrices.
    """

    encoder: Encoder | None = None
    heads: dict[str, Head] | None = None
    without: Sequence[str] = ()
    init_from: str | None = None
    learning_rate: float = 1e-3
    warmup_steps: int = 30
    weight_decay: float = 0.01

    def __post_init__(self) -> None:
        heads = self.heads or {}
        unknown = sorted(set(self.without) - set(heads))
        if unknown:
            raise InputError(f"model.without names {listed(unknown)}, not one of {listed(heads)}.")
        for name in ("learning_rate", "warmup_steps", "weight_decay"):
            if not getattr(self, name) >= 0:
                raise InputError(f"model.{name} must be at least 0, not {getattr(self, name)}.")


@dataclass(frozen=True)
class Config:
    """A job: what `fit`, `validate` and `test` take. They change nothing of it.

    Args:
        seed_everything: The seed of the weights, the masks and the order of the examples.
        out: The run's folder. By default, runs/run-N.
        ckpt_path: The checkpoint to resume from, or to score.
        monitor: The metric that picks the best model.
        patience: The validations without a better model after which training stops.
        grace_steps: Up to this step, the latest model counts as the best.
        averaging: The share of the steps so far that the weights are averaged over.
        solve_up_to: Up to this many labels, heads on fixed features are solved in one step and
            cross-validated. With more, or at 0, they are trained by gradient on one split.
        checkpoint_minutes: The time between checkpoints within an epoch.
        overwrite: Whether to replace a finished run in the folder.
    """

    seed_everything: int = 0
    out: str | None = None
    ckpt_path: str | None = None
    monitor: str = "val/loss"
    patience: int | None = 4
    grace_steps: int = 0
    averaging: float = 0.2
    solve_up_to: int = 4000
    checkpoint_minutes: float = 5.0
    overwrite: bool = False
    model: ModelConfig = field(default_factory=ModelConfig)
    data: DataConfig = field(default_factory=DataConfig)
    trainer: Mapping[str, Any] = field(default_factory=dict)  # the Trainer's arguments, as in YAML
    # The flags that the user set, such as "model.encoder.hidden". A shipped config's do not count.
    given: frozenset[str] = frozenset()

    def given_settings(self, prefix: str, component: Component) -> dict[str, Any]:
        """The settings that the user named for an encoder or a head, such as "model.encoder"."""
        return {k: x for k, x in component.settings().items() if f"{prefix}.{k}" in self.given}

    def to_yaml(self) -> str:
        """Every setting, as a file for `--config`."""
        model = {setting.name: getattr(self.model, setting.name) for setting in fields(self.model)}
        model["encoder"] = self.model.encoder and class_spec(self.model.encoder)
        model["heads"] = {name: class_spec(x) for name, x in (self.model.heads or {}).items()}
        settings = {setting.name: getattr(self, setting.name) for setting in fields(self)}
        settings |= {"model": model, "data": asdict(self.data), "trainer": dict(self.trainer)}
        del settings["given"]
        plain = msgspec.json.decode(msgspec.json.encode(settings))
        return yaml.safe_dump(plain, sort_keys=False, allow_unicode=True)


def class_spec(component: Component) -> dict[str, Any]:
    """An encoder or a head, as a config names it."""
    kind = type(component)
    path = f"{kind.__module__}.{kind.__qualname__}"
    if kind.__module__.startswith("maskestra."):
        path = kind.__name__
    return {"class_path": path, "init_args": msgspec.to_builtins(component.settings())}
