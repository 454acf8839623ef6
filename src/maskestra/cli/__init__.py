"""The `maskestra` command. Each subcommand is one module, imported only when it runs."""

import argparse
import gc
import logging
import os
import sys
from importlib import import_module
from typing import NoReturn

from maskestra.errors import InputError, printable

COMMANDS = {  # each command's module, and what it does
    "fit": ("train", "train a model as a config says"),
    "validate": ("train", "score a trained model on validation data"),
    "test": ("train", "score a trained model on test data"),
    "predict": ("predict", "annotate dialogues with a trained model"),
    "attach": ("attach", "link utterances by rules, without annotation"),
    "study": ("study", "run a grid of configs and seeds, and write its tables and plots"),
    "score": ("score", "compare predictions with the gold values beside them"),
    "agree": ("agree", "measure how far coders agree, and list their disagreements"),
    "show": ("show", "print dialogues with their predictions"),
    "convert": ("convert", "write any readable input as a dialogue file"),
    "inspect": ("inspect", "show what was understood of some files"),
    "corpus": ("corpus", "list or fetch the public corpora"),
    "config": ("config", "list or show the shipped configs"),
}


class Parser(argparse.ArgumentParser):
    """An argument parser that raises `InputError` where argparse would print and exit."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


def run(args: list[str]) -> None:
    """Run one command. A user's mistake raises `InputError`."""
    plugin_parser = _plugin_parser()
    options, args = plugin_parser.parse_known_args(args)
    command = _command_parser(plugin_parser).parse_args(args[:1] or ["--help"]).command
    for plugin in options.plugin:
        import_module("maskestra.plugins").load(plugin, "--plugin")

    module, purpose = COMMANDS[command]
    description = f"{purpose.capitalize()}."
    parser = Parser(f"maskestra {command}", description=description, allow_abbrev=False)
    parser.set_defaults(plugin=options.plugin)  # for the processes that a command starts
    import_module(f"maskestra.cli.{module}").run(parser, args[1:])


def _plugin_parser() -> Parser:
    """Reads `--plugin`, which may stand anywhere on the command line."""
    parser = Parser("maskestra", add_help=False, allow_abbrev=False)
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="FILE",
        help="load your own heads and encoders, with any command",
    )
    return parser


def _command_parser(plugin_parser: Parser) -> Parser:
    """Reads the command's name. Its module adds and reads the other arguments."""
    parser = Parser(
        "maskestra",
        description="Pretrain on raw transcripts, fine-tune on few labels, annotate new ones.",
        parents=[plugin_parser],
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (_, purpose) in COMMANDS.items():
        commands.add_parser(name, help=purpose)
    return parser


class _Printable(logging.Formatter):
    """Keeps escape codes in users' text from reaching the terminal."""

    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


class _Once(logging.Filter):
    """Drops repeated messages, since a file may be read several times."""

    def __init__(self) -> None:
        self.seen: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()
        is_new = message not in self.seen
        self.seen.add(message)
        return is_new


def _log_to_stderr() -> logging.Logger:
    handler = logging.StreamHandler()
    handler.setFormatter(_Printable())
    handler.addFilter(_Once())
    log = logging.getLogger("maskestra")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    return log


def main() -> None:
    """Run the command line. A user's mistake ends in one message and an exit status."""
    if sys.argv[1:2] != ["fit"]:
        gc.set_threshold(50_000)  # dialogues are many small objects, which live long
    log = _log_to_stderr()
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
