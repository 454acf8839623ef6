"""The `maskestra` command. Each subcommand is one module, imported only when it runs."""

import argparse
import gc
import logging
import os
import sys
from importlib import import_module
from typing import NoReturn

from maskestra.errors import InputError, printable

COMMANDS = {
    "fit": ("train", "train a model as a config says"),
    "validate": ("train", "score a trained model on validation data"),
    "test": ("train", "score a trained model on test data"),
    "predict": ("predict", "annotate dialogues with a trained model"),
    "attach": ("attach", "link utterances by rules, without annotation"),
    "study": ("study", "run a grid of configs and seeds, and write its tables and plots"),
    "score": ("score", "compare predictions with the gold values beside them"),
    "show": ("show", "print dialogues with their predictions"),
    "convert": ("convert", "write any readable input as a dialogue file"),
    "inspect": ("inspect", "show what was understood of some files"),
    "corpus": ("corpus", "list or fetch the public corpora"),
    "config": ("config", "list or show the shipped configs"),
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


def run(args: list[str]) -> None:
    """Run one command. A user's mistake raises `InputError`."""
    plugins = Parser("maskestra", add_help=False, allow_abbrev=False)
    plugins.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="FILE",
        help="load your own heads and encoders, with any command",
    )
    known, args = plugins.parse_known_args(args)
    parser = Parser(
        "maskestra",
        description="Pretrain on raw transcripts, fine-tune on few labels, annotate new ones.",
        parents=[plugins],
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (_, about) in COMMANDS.items():
        commands.add_parser(name, help=about)
    command = parser.parse_args(args[:1] or ["--help"]).command
    for plugin in known.plugin:
        import_module("maskestra.plugins").load(plugin, "--plugin")
    module, about = COMMANDS[command]
    own = Parser(f"maskestra {command}", description=f"{about.capitalize()}.", allow_abbrev=False)
    own.set_defaults(plugin=known.plugin)  # for the processes that a command starts
    import_module(f"maskestra.cli.{module}").run(own, args[1:])


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


class _Once(logging.Filter):
    """A file may be read several times, but what it has to say is said once."""

    def __init__(self) -> None:
        self.said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        new = record.getMessage() not in self.said
        self.said.add(record.getMessage())
        return new


def main() -> None:
    if sys.argv[1:2] != ["fit"]:
        gc.set_threshold(50_000)  # dialogues are many small objects, which live long
    log, handler = logging.getLogger("maskestra"), logging.StreamHandler()
    handler.setFormatter(_Printable())
    handler.addFilter(_Once())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (InputError, OSError) as error:
        log.error(f"Error: {error}")
        sys.exit(1)
    except MemoryError:
        log.error("Error: there is not enough memory for this input.")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
