"""The shipped sets of rules, and how they and a user's are found."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path

from maskestra import plugins
from maskestra.errors import InputError, listed
from maskestra.files import digest
from maskestra.weak.rules import Rule

SETS = ("chat", "catan")
Source = str | PathLike[str] | Rule


def gather(sources: Iterable[Source]) -> list[Rule]:
    """Return the rules of shipped sets and Python files, each once and under a name of its own."""
    sources = list(sources)
    for source in sources:
        if not isinstance(source, Rule | str | PathLike):
            advice = "Name a set or a .py file, or decorate a function with @rule."
            raise InputError(f"{source!r:.60} is not a rule. {advice}")
    found = [rule for source in dict.fromkeys(sources) for rule in _rules_in(source)]
    if not found:
        raise InputError("--rules: name at least one set, file or rule.")

    times_named: Counter[str] = Counter()
    rules = []
    for rule in dict.fromkeys(found):
        times_named[rule.name] += 1
        number = times_named[rule.name]
        rules.append(rule if number == 1 else replace(rule, name=f"{rule.name}#{number}"))
    return rules


def file_of(name: str) -> Path:
    """Return the Python file of a shipped set, or the path that a user's `name` is."""
    return Path(__file__).with_name(f"{name}.py") if name in SETS else Path(name).expanduser()


def _rules_in(source: Source) -> list[Rule]:
    if isinstance(source, Rule):
        return [source]
    if source in SETS:
        module = import_module(f"{__name__}.{source}")
    elif Path(source).suffix == ".py":
        module = plugins.load(str(source), "--rules", f"rules_{digest(str(source))}")
    else:
        raise InputError(f"--rules: {source} is neither a .py file nor one of {listed(SETS)}.")
    rules = []
    for value in vars(module).values():
        items = value if isinstance(value, list | tuple) else [value]
        rules += [item for item in items if isinstance(item, Rule)]
    if not rules:
        raise InputError(f"--rules: {source} holds no function that is decorated with @rule.")
    return rules
