"""Make a `Config` from config files, flags and Python's overrides, with LightningCLI's parser."""

import argparse
import json
import random
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, fields, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import Namespace
from pytorch_lightning import Trainer
from pytorch_lightning.cli import LightningArgumentParser, LightningCLI

from maskestra import configs
from maskestra.encoders import DEFAULT, Encoder
from maskestra.errors import InputError, foreign, listed
from maskestra.heads import Head
from maskestra.model.folder import describe_model, opening
from maskestra.model.transfer import adopts
from maskestra.training.checkpoint import Checkpoint
from maskestra.training.config import Config, DataConfig, ModelConfig, class_spec

TRAINER_DEFAULTS = {
    "max_epochs": 20,
    "devices": 1,
    "gradient_clip_val": 1.0,
    "log_every_n_steps": 20,
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
    "use_distributed_sampler": False,  # the data shares its own batches out over ranks
}
_SECTIONS = {"model", "data", "trainer", "given"}  # the fields of `Config` that are no flag


@dataclass(frozen=True)
class Layer:
    """A config's settings or a run of flags. Each layer overrides those before it."""

    settings: dict[str, Any] | list[str]
    name: str = ""  # for messages
    shipped: bool = False


def parse_flags(flags: Sequence[str], command: str = "fit") -> Config:
    """The config of a command line, without the command's name."""
    layers: list[Layer] = []
    words = iter(flags)
    for word in words:
        option, equals, value = word.partition("=")
        if option in ("--config", "-c"):
            layers.append(config_layer(value if equals else next(words, "")))
        elif layers and isinstance(layers[-1].settings, list):
            layers[-1].settings.append(word)
        else:
            layers.append(Layer([word]))
    return ConfigParser(layers, command).result


def parse_overrides(config: Any, overrides: Mapping[str, Any], command: str = "fit") -> Config:
    """The config of a name, a path or a list of those, with values under the flags' names."""
    names = config if isinstance(config, list | tuple) else [config]
    if not all(isinstance(name, str | PathLike) for name in names):
        raise InputError(f"Expected the name or the path of a config, not {config!r:.60}.")
    layers = [config_layer(fspath(name)) for name in names]
    flags = [f"--{str(name).lstrip('-')}={_as_text(name, x)}" for name, x in overrides.items()]
    return ConfigParser([*layers, Layer(flags)], command).result


def _as_text(name: str, value: Any) -> str:
    """A Python value as the parser reads it, which checks and converts it by the flag's type."""

    def plain(part: Any) -> Any:
        if isinstance(part, PathLike):
            return fspath(part)
        if hasattr(part, "tolist"):  # numpy's numbers and arrays
            return part.tolist()
        raise InputError(f"overrides: {name} takes plain values as in YAML, not {part!r:.60}.")

    if isinstance(value, str | PathLike):
        return str(fspath(value))
    return json.dumps(value, default=plain, ensure_ascii=False)


def config_layer(name: str) -> Layer:
    """A file, or a shipped config. It is read as UTF-8, whatever the locale."""
    path = configs.find(name)
    with foreign(f"{name} is not a YAML config"):
        settings = yaml.safe_load(path.read_bytes()) or {}
    if not isinstance(settings, dict):
        raise InputError(f"{name}: a config holds settings under model, data and trainer.")
    return Layer(settings, name, shipped=path in configs.shipped().values())


class ConfigParser(LightningCLI):
    """LightningCLI's flags and files. It only parses them: `result` is the config."""

    def __init__(self, layers: Sequence[Layer], command: str) -> None:
        self.layers, self.command = layers, command
        super().__init__(
            run=False,
            save_config_callback=None,
            seed_everything_default=0,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
            parser_kwargs={"prog": f"maskestra {command}", "exit_on_error": False},
        )

    def init_parser(self, **kwargs: Any) -> LightningArgumentParser:
        """Without jsonargparse's own `--print_config`, which would print one layer."""
        return super().init_parser(**kwargs, print_config=None)

    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        """Without sub-configs, or `--data.train=FILE` would load the user's data as YAML."""
        parser.add_argument("--print_config", action="store_true", help="Print it, and stop.")
        parser.add_argument(
            "--overwrite", type=bool, nargs="?", const=True, default=False, help="Replace a run."
        )
        parser.add_class_arguments(Config, skip={*_SECTIONS, "seed_everything", "overwrite"})
        parser.add_class_arguments(ModelConfig, "model", sub_configs=False)
        parser.add_class_arguments(DataConfig, "data", sub_configs=False)
        _add_trainer_arguments(parser)

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        """Once with all layers for the values, and once with the user's for what was given."""
        saved, is_init_from = _starting_encoder(self.layers, self.command)
        encoder = class_spec(saved) if saved else {"class_path": DEFAULT.__name__}
        layers = _keeping_users_encoder(self.layers)
        if saved:
            layers = [_giving_way(x, saved, is_init_from) if x.shipped else x for x in layers]
        everything = _stacked(parser, [Layer({"model": {"encoder": encoder}}), *layers])
        with _brief_errors(""):
            self.config = parser.parse_object(everything)

        only_class = Layer({"model": {"encoder": encoder["class_path"]}})
        users = [_classes_only(layer) if layer.shipped else layer for layer in layers]
        self.given = frozenset(_flag_names(_stacked(parser, [only_class, *users]).as_dict()))

    def _set_seed(self) -> None:
        """`fit` seeds the generators, and puts them back afterwards."""

    def instantiate_classes(self) -> None:
        """Make the typed config. The Trainer's arguments stay as they were written."""
        with _brief_errors(""):
            trainer = yaml.safe_load(self.parser.dump(self.config, skip_unset=False))["trainer"]
            without_trainer = self.config.clone()
            without_trainer["trainer"] = self.parser.get_defaults()["trainer"]
            made = self.parser.instantiate(without_trainer)
        own = {x.name: made[x.name] for x in fields(Config) if x.name not in _SECTIONS}
        config = Config(**own, model=made.model, data=made.data, trainer=trainer, given=self.given)
        if isinstance(config.seed_everything, bool):  # true asks for any seed
            seed = random.SystemRandom().randrange(2**32) if config.seed_everything else 0
            config = replace(config, seed_everything=seed)
        if not 0 <= config.seed_everything < 2**32:
            raise InputError("--seed_everything must be from 0 to 4294967295.")
        if made.print_config:
            print(config.to_yaml(), end="")
            raise SystemExit(0)
        self.result = config


def trainer_arguments(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The Trainer's arguments, with new objects for the callbacks and loggers that they name."""
    parser = LightningArgumentParser(exit_on_error=False)
    _add_trainer_arguments(parser)
    with _brief_errors(""):
        made = parser.instantiate(parser.parse_object({"trainer": deepcopy(dict(settings))}))
    return dict(vars(made.trainer))


def data_config(settings: Mapping[str, Any]) -> DataConfig:
    """The `data` section of a config. It names no class, so reading it runs no code."""
    parser = LightningArgumentParser(exit_on_error=False)
    parser.add_class_arguments(DataConfig, "data", sub_configs=False)
    with _brief_errors(""):
        made: DataConfig = parser.instantiate(
            parser.parse_object({"data": deepcopy(dict(settings))})
        ).data
    return made


def _add_trainer_arguments(parser: LightningArgumentParser) -> None:
    parser.add_lightning_class_args(Trainer, "trainer")
    parser.set_defaults({f"trainer.{name}": value for name, value in TRAINER_DEFAULTS.items()})


def _stacked(parser: LightningArgumentParser, layers: Sequence[Layer]) -> Namespace:
    """What the layers say, without any default."""
    stacked = Namespace()
    for layer in layers:
        with _brief_errors(layer.name):
            if isinstance(layer.settings, list):
                stacked = parser.parse_args(layer.settings, stacked, defaults=False)
            else:
                stacked = parser.parse_object(deepcopy(layer.settings), stacked, defaults=False)
    return stacked


def _starting_encoder(layers: Sequence[Layer], command: str) -> tuple[Encoder | None, bool]:
    """The encoder of the checkpoint or the model that the job starts from, if there is one.

    It must be known before the rest is parsed, since it decides which encoder flags there are.
    The second result says whether it is only the `init_from` of a new run.
    """
    named = _named_in(layers, ["ckpt_path", "model.init_from", "out"])
    paths = {
        name: Path(str(named[name])).expanduser()
        for name in ("ckpt_path", "model.init_from", "out")
        if named.get(name) not in (None, "null")
    }

    is_init_from = False
    if "ckpt_path" in paths and paths["ckpt_path"].is_file():
        path = paths["ckpt_path"]
        description = Checkpoint(path).description
    else:
        scores_run = command != "fit" and "out" in paths
        folder = paths["out"] / "model" if scores_run else paths.get("model.init_from")
        if folder is None:
            return None, False
        is_init_from = command == "fit"
        path, description = folder, describe_model(folder)
    with opening(path):
        return Encoder.from_description(description["encoder"]), is_init_from


def _named_in(layers: Sequence[Layer], flags: Sequence[str]) -> dict[str, Any]:
    """These flags' values as they were written, among the settings of the configs."""
    finder = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in flags:
        finder.add_argument(f"--{flag}", default=argparse.SUPPRESS, nargs="?")
    named: dict[str, Any] = {}
    for layer in layers:
        if isinstance(layer.settings, list):
            named |= vars(finder.parse_known_args(layer.settings)[0])
        else:
            named |= _flattened(layer.settings)
    return named


def _flattened(settings: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        nested = isinstance(value, dict)
        flat |= _flattened(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def _flag_names(settings: Mapping[str, Any]) -> Iterator[str]:
    """Each setting's name, and those of the sections that it stands in."""
    for name in _flattened(settings):
        parts = [part for part in name.split(".") if part != "init_args"]
        if parts[-1] != "class_path":
            yield from (".".join(parts[:end]) for end in range(1, len(parts) + 1))


def _keeping_users_encoder(layers: Sequence[Layer]) -> list[Layer]:
    """A shipped config's encoder gives way to one that the user has named before it."""
    kept = []
    for number, layer in enumerate(layers):
        users = [earlier for earlier in layers[:number] if not earlier.shipped]
        named = _named_in(users, ["model.encoder"]).keys()
        has_encoder = named & {"model.encoder", "model.encoder.class_path"}
        kept.append(_without_encoder(layer) if layer.shipped and has_encoder else layer)
    return kept


def _giving_way(layer: Layer, saved: Encoder, is_init_from: bool) -> Layer:
    """It also gives way to the encoder of a saved model, unless it can adopt that."""
    assert isinstance(layer.settings, dict)
    named = layer.settings.get("model", {}).get("encoder")
    if named and is_init_from and adopts(Encoder.registry[_class_name(named)](), saved):
        return layer
    return _without_encoder(layer)


def _without_encoder(layer: Layer) -> Layer:
    assert isinstance(layer.settings, dict)
    model = {key: x for key, x in layer.settings.get("model", {}).items() if key != "encoder"}
    return replace(layer, settings=layer.settings | {"model": model})


def _class_name(spec: Any) -> Any:
    return spec["class_path"] if isinstance(spec, dict) else spec


def _classes_only(layer: Layer) -> Layer:
    """A config's encoder and heads without their settings, for later flags to refer to."""
    assert isinstance(layer.settings, dict)
    model = layer.settings.get("model", {})
    classes: dict[str, Any] = {}
    if "encoder" in model:
        classes["encoder"] = _class_name(model["encoder"])
    if "heads" in model:
        classes["heads"] = {name: _class_name(spec) for name, spec in model["heads"].items()}
    return replace(layer, settings={"model": classes})


@contextmanager
def _brief_errors(source: str) -> Iterator[None]:
    """Turn the parser's complaints into one line."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="jsonargparse|maskestra.training.parsing")
            yield
    except argparse.ArgumentError as error:
        message = _first_reason(str(error))
        raise InputError(f"{source}: {message}" if source else message) from None
    except InputError:
        raise
    except ValueError as error:  # a setting that a class refuses
        raise InputError(str(error.__cause__ or error)) from None


def _first_reason(message: str) -> str:
    """jsonargparse lists every type that a value failed to be. The first reason is the one."""
    key = re.match(r'Parser key "(.*?)"', message)
    reason = re.search(r"\n +- (.*?)\n +(- |Given value)", message, re.DOTALL)
    if not (key and reason):
        return message
    known = {"model.encoder": Encoder.registry, "model.heads": Head.registry}.get(key[1])
    unknown = re.match("Expected a dot import path string: (.*)", reason[1])
    refused = re.search(r"\.Frozen':\s+Option '(\w+)' is not accepted", reason[1])
    kinds: list[Any] = [DEFAULT, *Encoder.registry.values()]
    for kind in kinds:
        if refused and refused[1] in {setting.name for setting in fields(kind)}:
            return (
                f"--model.encoder.{refused[1]} is a setting of {kind.__name__}, and tag now has "
                "the encoder Frozen, which is more accurate with few labels. Leave the setting "
                f"out, or keep the old encoder with --model.encoder={kind.__name__} before it."
            )
    if known and unknown:
        return f"--{key[1]}: {unknown[1]} is not one of {listed(known)}, nor in a --plugin."
    return f"--{key[1]}: {' '.join(reason[1].split())}"
