"""From a command line to a finished `fit`, `validate` or `test`."""

import re
from argparse import ArgumentError
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import yaml
from lightning_fabric.utilities.exceptions import MisconfigurationException

from maskestra import configs
from maskestra.encoders import DEFAULT, Encoder
from maskestra.errors import InputError, listed
from maskestra.heads import Head
from maskestra.kernels.hardware import keep_freed_memory
from maskestra.training.cli import MaskestraCLI, Parser
from maskestra.training.datamodule import DialogueData

_CONFIG = ("--config", "-c")


def launch(args: list[str]) -> MaskestraCLI:
    """`args` open with the command."""
    keep_freed_memory()
    with _briefly():
        return MaskestraCLI([args[0], *_with_config_paths(args[1:])])


def data_in(flags: Sequence[str]) -> DialogueData:
    """What some `--data` flags describe."""
    parser = Parser(exit_on_error=False)
    parser.add_class_arguments(DialogueData, "data")
    with _briefly():
        return parser.instantiate(parser.parse_args(flags)).data


@contextmanager
def _briefly() -> Iterator[None]:
    try:
        yield
    except (ArgumentError, MisconfigurationException) as error:
        raise InputError(_brief(str(error))) from None


def _brief(message: str) -> str:
    """jsonargparse lists every type that a value failed to be. The first reason is the one."""
    key = re.match(r'Parser key "(.*?)"', message)
    reason = re.search(r"\n +- (.*?)\n +(- |Given value)", message, re.DOTALL)
    if not (key and reason):
        return message
    known = {"model.encoder": Encoder.registry, "model.heads": Head.registry}.get(key[1])
    if known and (unknown := re.match("Expected a dot import path string: (.*)", reason[1])):
        return f"--{key[1]}: {unknown[1]} is not one of {listed(known)}, nor in a --plugin."
    return f"--{key[1]}: {' '.join(reason[1].split())}"


def _with_config_paths(args: list[str]) -> Iterator[str]:
    """`--config` takes a shipped name as well as a path. The encoder of a shipped one gives way to
    that of `init_from`, wherever that is given."""
    words = [*_resolved(args)]
    inherits = any(arg.startswith("--model.init_from") for arg in args) or any(
        _model_setting(path, "init_from") for _, path in words if path
    )
    for word, path in words:
        yield word
        if (
            path
            and inherits
            and path in configs.shipped().values()
            and _model_setting(path, "encoder")
        ):
            yield f"--model.encoder={DEFAULT.__name__}"  # which counts as none


def _resolved(args: list[str]) -> Iterator[tuple[str, Path | None]]:
    """Each word as the parser should get it, and the config that it names, if any."""
    for previous, arg in zip(["", *args], args, strict=False):
        option, equals, value = arg.partition("=")
        if previous in _CONFIG:
            yield str(path := configs.find(arg)), path
        elif equals and option in _CONFIG:
            yield f"--config={(path := configs.find(value))}", path
        else:
            yield arg, None


def _model_setting(config: Path, name: str) -> object:
    try:
        return yaml.safe_load(config.read_bytes())["model"][name]
    except (yaml.YAMLError, KeyError, TypeError):  # the parser will say what is wrong with it
        return None
