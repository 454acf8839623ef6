"""`validate` and `test`: score a trained model on what it has not been trained on."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import yaml

from maskestra.errors import InputError, foreign
from maskestra.formats.settings import Columns
from maskestra.identity.record import Side
from maskestra.model.folder import load_model
from maskestra.model.network import Network
from maskestra.training import format1
from maskestra.training.assembly import seen_by
from maskestra.training.checkpoint import Checkpoint
from maskestra.training.cluster import Cluster
from maskestra.training.config import READING, SPLITS, Config, DataConfig
from maskestra.training.datamodule import DialogueData
from maskestra.training.folder import RunFolder
from maskestra.training.isolation import isolated
from maskestra.training.module import Maskestra
from maskestra.training.parsing import data_config
from maskestra.training.resuming import check_same_network, without_format1_placeholders
from maskestra.training.splits.recording import on_side
from maskestra.training.splits.split import Split, Survey, distinct
from maskestra.training.splits.subset import Subset, count_usable
from maskestra.training.totals import Results
from maskestra.training.trainer import make_trainer

_OF_SPLIT = ("holdout", "test_holdout", "group_by", "fraction")


def evaluate(config: Config, side: str) -> Results | None:
    """Score a checkpoint, else the best model of the run in `out`, else `model.init_from`.

    The data is read as the run read its own. Nothing is written. Of several processes, only the
    first gets the results.
    """
    with isolated():
        network, path, run = _trained(config)
        if network.record is None:
            config = without_format1_placeholders(config)
        check_same_network(config, network, str(path))
        data = _with_settings_of_run(config, network, run, side)

        if side == "val" and run is not None and _was_cross_validated(run, config, data):
            return Results.of_metrics(run.read_metrics(), side)

        survey = Survey(data, network.recipe.tasks, network.recipe.schema)
        if data.sources(side):
            subsets = distinct(survey.read(side), side)
        else:
            subsets = _held_out(survey, network, side)
        split = Split({side: subsets}, network.record or seen_by(network))

        trainer = make_trainer(config, Cluster.find(config.trainer).alone())
        module = Maskestra(network, config)
        loop = trainer.validate if side == "val" else trainer.test
        loop(module, DialogueData(split, network, data, config.seed_everything), verbose=False)
        return module.results[side] if trainer.is_global_zero else None


def _was_cross_validated(run: RunFolder, config: Config, data: DataConfig) -> bool:
    """Such a run has trained on all its labels, so only its folds can say how good it is."""
    has_other_data = data.val or data.holdout is not None or "data.train" in config.given
    return run.out_of_fold.exists() and not has_other_data


def _trained(config: Config) -> tuple[Network, Path, RunFolder | None]:
    """The network, where it was opened, and its run if that is at hand."""
    if config.ckpt_path is not None:
        path = Path(config.ckpt_path).expanduser()
        return Checkpoint(path).network(), path, RunFolder.holding(config.ckpt_path)
    if config.out is not None:
        run = RunFolder(Path(config.out).expanduser())
        return load_model(run.model), run.model, run
    if config.model.init_from is None:
        raise InputError("Name a model with --out=RUN, --model.init_from or --ckpt_path.")
    path = Path(config.model.init_from).expanduser()
    return load_model(path), path, RunFolder(path.parent) if path.name == "model" else None


def _with_settings_of_run(
    config: Config, network: Network, run: RunFolder | None, side: str
) -> DataConfig:
    """The given settings, and the run's for all the others."""
    saved: dict[str, Any] = dict(network.reading)
    if run is not None and run.config.is_file():
        with foreign(f"{run.config} is damaged"):
            written = yaml.safe_load(run.config.read_bytes())["data"]
            saved |= {name: written.get(name) for name in (*SPLITS, *_OF_SPLIT, *READING, "roles")}
            if f"data.{side}" not in config.given:  # other files have their own format and speakers
                saved |= {name: written.get(name) for name in ("format", "speakers")}
    own = data_config({name: value for name, value in saved.items() if value is not None})

    taken = {name: getattr(own, name) for name in saved if f"data.{name}" not in config.given}
    columns = vars(own.columns) | {k: x for k, x in vars(config.data.columns).items() if x}
    taken["columns"] = Columns.of(columns)
    data = replace(config.data, **taken)
    if not data.sources(side):
        _check_same_split(data, own, saved)
    return data


def _check_same_split(data: DataConfig, own: DataConfig, saved: Mapping[str, Any]) -> None:
    for name in (name for name in _OF_SPLIT if name in saved):
        given, kept = getattr(data, name), getattr(own, name)
        if given != kept and (name, given, kept) != ("holdout", 0.1, None):
            shown = msgspec.json.encode(kept).decode()
            raise InputError(
                f"data.{name} is {given}, but the run had {shown}, and another split would have "
                "dialogues that it was trained on. Leave the setting out to score the run's own "
                "split, or name other dialogues with --data.val or --data.test."
            )


def _held_out(survey: Survey, network: Network, side: str) -> list[Subset]:
    """The dialogues of `data.train` that the run held out for this side."""
    record, wanted = network.record, Side[side.upper()]
    kept_some = (
        survey.data.test_holdout or side == "val" if record is None else wanted in record.sides
    )
    if not kept_some or not survey.data.sources("train"):
        reason = "There is no data." if kept_some else "The run held no dialogues out for a test."
        raise InputError(f"{reason} Name a file or a folder with --data.{side}.")
    if record is None:
        _, val, test = format1.split_by_id(survey.read("train"), survey.data, seed=0)
        return val if side == "val" else test

    train = distinct(survey.read("train"), "train")
    subsets = [subset.held_out(on_side(subset, record, wanted)) for subset in train]
    if not count_usable(subsets):
        raise InputError(
            "data.train has none of the dialogues that the run held out. To score it, name it "
            f"with --data.{side}."
        )
    return subsets
