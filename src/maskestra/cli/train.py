from argparse import ArgumentError, ArgumentParser
from collections.abc import Iterator

from lightning_fabric.utilities.exceptions import MisconfigurationException

from maskestra import configs
from maskestra.errors import InputError
from maskestra.model.hardware import keep_freed_memory
from maskestra.training.cli import MaskestraCLI


def run(parser: ArgumentParser, args: list[str]) -> None:
    keep_freed_memory()
    try:
        MaskestraCLI([parser.prog.split()[-1], *_with_config_paths(args)])
    except (ArgumentError, MisconfigurationException) as error:
        raise InputError(str(error)) from None


def _with_config_paths(args: list[str]) -> Iterator[str]:
    """`--config` takes a shipped name as well as a path."""
    for previous, arg in zip(["", *args], args, strict=False):
        option, equals, value = arg.partition("=")
        if previous in ("--config", "-c"):
            yield str(configs.find(arg))
        elif equals and option in ("--config", "-c"):
            yield f"--config={configs.find(value)}"
        else:
            yield arg
