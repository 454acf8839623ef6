"""The flags of a study's runs: how they are written, and which settings they come to."""

import shlex
from collections.abc import Iterable, Iterator
from typing import Any

import yaml

from maskestra import configs
from maskestra.errors import InputError, foreign
from maskestra.studies.spec import Flags, Layer

_SET_BY_THE_STUDY = ("--out", "--ckpt_path", "--print_config")
_OF_FINE_TUNING = ("--model.heads", "--model.without", "--monitor", "--data.fraction")


def flags_in(given: Flags) -> list[str]:
    """Return each flag as one word, --name=value."""
    with foreign(f"The flags {given!r:.80} cannot be read"):
        words = iter(shlex.split(given) if isinstance(given, str) else given)
    flags = []
    for word in words:
        name, equals, value = word.partition("=")
        if name in _SET_BY_THE_STUDY:
            raise InputError(f"{name} is for the study to set in its runs.")
        if not equals:
            value = next(words, "--")
        lacks_value = not equals and value.startswith("--")
        if lacks_value or not name.startswith("--"):
            raise InputError(f"Expected a flag of maskestra fit with its value, not {word}.")
        flags.append(f"{name}={value}")
    return flags


def users_layer(words: list[str]) -> Layer:
    """Sort the flags of the command line by step.

    A flag goes to every step, unless it names one or is about fine-tuning.
    """
    everywhere = []
    by_step: dict[str, list[str]] = {"pretrain": [], "fit": []}
    for flag in flags_in(words):
        step, _, rest = flag.removeprefix("--").partition(".")
        if step in by_step:
            by_step[step].append(f"--{rest}")
        elif flag.startswith(_OF_FINE_TUNING):
            by_step["fit"].append(flag)
        else:
            everywhere.append(flag)
    return Layer(flags=everywhere, pretrain=by_step["pretrain"], fit=by_step["fit"])


def settings_in(flags: Iterable[str]) -> Iterator[tuple[str, Any]]:
    """Yield each setting by its dotted name, in order, with those inside each `--config`.

    A class is named as a flag names it: `model.encoder`, and `model.encoder.hidden` for its size.
    """
    for flag in flags:
        name, _, text = flag.removeprefix("--").partition("=")
        if name == "config":
            path = configs.find(text)
            with foreign(f"{text} is not YAML"):
                yield from _flattened("", yaml.safe_load(path.read_bytes()))
        elif text.startswith(("[", "{")):
            with foreign(f"--{name}: its list cannot be read"):
                yield from _flattened(name, yaml.safe_load(text))
        else:
            yield from _flattened(name, None if text == "null" else text)


def _flattened(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from _flattened(f"{name}.{key}", inner)
    else:
        parts = [part for part in name.split(".") if part not in ("", "class_path", "init_args")]
        yield ".".join(parts), value
